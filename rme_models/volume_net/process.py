"""The coefficients of a Gaussian process for a guess's error, from that error at the readings."""

import math
from collections.abc import Sequence

import torch
from torch import nn

from rme_models.networks.perceptron import Perceptron

POOLED = 24


class LearntProcess(nn.Module):
    """For guesses with so many `terms` and a `summary` so long. Coefficients begin as `initial`."""

    def __init__(self, terms: int, summary: int, initial: Sequence[float]) -> None:
        super().__init__()
        self.readings = Perceptron([terms + 5, 32], [0] * (POOLED + 1))
        self.process = Perceptron([summary + POOLED, 64], list(map(math.log, initial)))
        self.one = nn.Buffer(torch.ones(()), persistent=False)
        self.nearness = nn.Buffer(torch.tensor([[2e-3, 2e-3, 1.5]]), persistent=False)

    def near(self, apart: torch.Tensor) -> torch.Tensor:
        """(B, n, n), from the (B, 3, n, n) squared offsets on the frame and in log altitude."""
        return self.nearness.matmul(apart.flatten(2)).add_(self.one).pow_(-2).view_as(apart[:, 0])

    def coefficients(
        self,
        summary: torch.Tensor,
        terms: torch.Tensor,
        errors: torch.Tensor,
        counted: torch.Tensor,
        apart: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The process's coefficients, which are positive, and a factor on each reading's noise.

        `errors`, `counted` and the factors are (B, n, 1).
        """
        both = torch.cat([errors, counted], 2)
        total, crowding = both.baddbmm(self.near(apart), both, beta=-1).split(1, 2)  # of the others
        others = total / (crowding + 0.2)
        seen = torch.cat([terms / 3, errors, errors.abs(), others, errors * others, crowding], 2)
        pooled, distrust = self.readings.forward(3 * (seen / 3).tanh()).split([POOLED, 1], 2)
        pooled = (10 * counted / (counted.sum(1, keepdim=True) + 2)).mT.bmm(pooled)[:, 0]
        given = self.process.forward(torch.cat([summary, pooled], 1))
        return given.clamp(-11, 7).exp(), distrust.clamp(-3, 4).exp()

    @staticmethod
    def factored(covariance: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """The Cholesky factor, with (B, n, 1) noise and enough more for float32. It overwrites."""
        diagonal = covariance.diagonal(0, 1, 2)
        diagonal += noise[..., 0] + 1e-4 * diagonal.detach()
        return torch.linalg.cholesky_ex(covariance).L
