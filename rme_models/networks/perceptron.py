"""A small fully connected network, of which the filters' learnt parts are made."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional


class Perceptron(nn.Module):
    """Layers of these `widths` with ReLUs, and a linear head whose outputs begin near `initial`."""

    def __init__(self, widths: Sequence[int], initial: Sequence[float]) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(map(nn.Linear, widths, widths[1:]))
        self.head = nn.Linear(widths[-1], len(initial))
        with torch.no_grad():
            self.head.weight.mul_(0.1)
            self.head.bias.copy_(torch.tensor(initial))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        # For one survey, calling each layer as a module would take longer than its arithmetic.
        for layer in self.hidden:
            inputs = functional.linear(inputs, layer.weight, layer.bias).relu_()  # type: ignore[arg-type]
        return functional.linear(inputs, self.head.weight, self.head.bias)
