"""The coefficients of a Gaussian process for a guess's error, from that error at the readings."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from rme_models.networks.dense import Layers, dense_layers
from rme_models.networks.perceptron import Perceptron
from uavradio_env.compiled.formulas import ONE, at_least, at_most, exp, f32, formula, tanh

POOLED, READING_INPUTS = 24, 5
LOG_COEFFICIENTS, LOG_DISTRUST = (f32(-11), f32(7)), (f32(-3), f32(4))  # the bounds of each
TERM_UNIT = 3.0  # bels
JITTER = 1e-4  # the share that is added to the covariance's diagonal, for float32


class LearntProcess(nn.Module):
    """For guesses with so many `terms` and a `summary` so long. Coefficients begin as `initial`."""

    def __init__(self, terms: int, summary: int, initial: Sequence[float]) -> None:
        super().__init__()
        self.readings = Perceptron([terms + READING_INPUTS, 32], [0] * (POOLED + 1))
        self.process = Perceptron([summary + POOLED, 64], list(map(math.log, initial)))
        self.one = nn.Buffer(torch.ones(()), persistent=False)

    def near(self, apart: torch.Tensor) -> torch.Tensor:
        """(B, n, n), from the (B, 3, n, n) squared offsets on the frame and in log altitude."""
        return nearness(apart.unbind(1))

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
        seen = torch.cat([terms / TERM_UNIT, *reading_inputs(errors, total, crowding)], 2)
        pooled, distrust = self.readings.forward(squashed(seen)).split([POOLED, 1], 2)
        pooled = (counted * pooling_weight(counted.sum(1, keepdim=True))).mT.bmm(pooled)[:, 0]
        given = self.process.forward(torch.cat([summary, pooled], 1))
        return positive(given, LOG_COEFFICIENTS), positive(distrust, LOG_DISTRUST)

    @staticmethod
    def factored(covariance: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """The Cholesky factor, with (B, n, 1) noise and enough more for float32. It overwrites."""
        diagonal = covariance.diagonal(0, 1, 2)
        diagonal += noise[..., 0] + JITTER * diagonal.detach()
        return torch.linalg.cholesky_ex(covariance).L


def layers_of(perceptron: Perceptron) -> Layers:
    """A copy of its present weights for kernels, whichever device it is on."""
    weights = {key: one.cpu() for key, one in perceptron.state_dict(prefix="own.").items()}
    return dense_layers(weights, "own")


@formula
def nearness(apart: Any) -> Any:
    """Of two readings, from their three squared offsets. It is 1 at the same place."""
    farness = ONE + f32(2e-3) * (apart[0] + apart[1]) + f32(1.5) * apart[2]
    return ONE / (farness * farness)


@formula
def reading_inputs(error: Any, total: Any, crowding: Any) -> Any:
    """From a reading's error, and the others' sums of nearness × error and of nearness."""
    others = total / (crowding + f32(0.2))
    return error, abs(error), others, error * others, crowding


@formula
def squashed(value: Any) -> Any:
    return f32(3) * tanh(value / f32(3))


@formula
def pooling_weight(count: Any) -> Any:
    return f32(10) / (count + f32(2))


@formula
def positive(log: Any, bounds: tuple[f32, f32]) -> Any:
    return exp(at_most(at_least(log, bounds[0]), bounds[1]))
