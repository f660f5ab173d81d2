"""The network of which each of the filter's learnt parts has one."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional


class Perceptron(nn.Module):
    """Its outputs begin near `initial`."""

    def __init__(self, widths: Sequence[int], initial: Sequence[float]) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(map(nn.Linear, widths, widths[1:]))
        self.head = nn.Linear(widths[-1], len(initial))
        with torch.no_grad():
            self.head.weight.mul_(0.1)
            self.head.bias.copy_(torch.tensor(initial))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        # For one survey, going through each layer's module would take longer than its arithmetic.
        parts: Any = self._modules
        for layer in parts["hidden"]._modules.values():
            inputs = functional.linear(inputs, *layer._parameters.values()).relu_()
        return functional.linear(inputs, *parts["head"]._parameters.values())
