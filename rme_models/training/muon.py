"""Muon (Jordan et al., 2024) for convolutions; torch's own takes two-dimensional weights only.

It steps along the momentum with its singular values levelled.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            alike = defaultdict(list)  # a GPU waits for each call, so like weights go together
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[min(len(weight), weight[0].numel())].append(weight)
            for weights in alike.values():
                self._step(weights, group["lr"], group["weight_decay"])

    def _step(self, weights: list[Any], rate: float, decay: float) -> None:
        matrices = [self._nesterov(weight).flatten(1) for weight in weights]
        wide = [one.T if len(one) > one.shape[1] else one for one in matrices]
        # The iteration runs on the Gram matrices, which for a convolution are many times smaller.
        levellers = _levellers(torch.stack([one @ one.T for one in wide]))
        for weight, matrix, leveller in zip(weights, matrices, levellers, strict=True):
            direction = matrix @ leveller.T if len(matrix) > matrix.shape[1] else leveller @ matrix
            # This size matches AdamW's steps, so that both can share a learning rate.
            size = 0.2 * max(direction.shape) ** 0.5
            weight.mul_(1 - rate * decay).add_(direction.reshape(weight.shape), alpha=-rate * size)

    def _nesterov(self, weight: Any) -> torch.Tensor:
        """Update a weight's momentum, and return the gradient as Nesterov's method looks ahead."""
        state = self.state[weight]
        if "momentum" not in state:
            state["momentum"] = torch.zeros_like(weight)
        return weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)


def _levellers(grams: torch.Tensor) -> torch.Tensor:
    """From a stack of M Mᵀ, the matrices P for which P M has singular values near 1."""
    a, b, c = NEWTON_SCHULZ
    norms = grams.diagonal(0, 1, 2).sum(1)[:, None, None].sqrt() + 1e-12
    identity = torch.eye(grams.shape[1], dtype=grams.dtype, device=grams.device)
    grams, products = grams / norms**2, identity / norms
    for _ in range(5):
        factors = a * identity + b * grams + c * grams @ grams
        products, grams = factors @ products, factors @ grams @ factors
    return products
