"""What a waypoint policy is paid for."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rme_models.conditioning import invert_cholesky
from uavradio_env import Site
from uavradio_env.compiled.jit import kernel

# Near how the error on `city` correlates, but heights count far more: they also fix the mast's.
LENGTH_M, HEIGHT_STRETCH, NOISE = 70, 9, 0.5
SQUARES = 16  # a side, over which the risk is pooled
LATEST_SAMPLES = 100  # earlier ones are left out of the kriging


def logarithm(shares: np.ndarray) -> np.ndarray:
    """log(share) plus a constant, but linear within 1% of 0, so any error has a finite value."""
    return np.arcsinh(100 * shares)


def root(shares: np.ndarray) -> np.ndarray:
    """The square root, with the sign of a user's error, which may be negative."""
    return np.sign(shares) * np.sqrt(np.abs(shares))


class Reward(NamedTuple):
    """A step earns the rise in a potential, which is 0 at the start of an episode:

        error_weight sqrt(done) (f(usual) - (1 - s) f(true) - s f(expected))

    `done` is the share of the episode that has been flown, f is `curve`, and s `expected_share`.
    The true and the expected error are shares of the error that was expected before any reading,
    so easy maps count as much as hard ones. The expected error is far less noisy. The true one
    keeps the policy from seeking readings that only make the estimator overconfident.

    A sample also earns `explained_weight` times its `explained_share` of the risk.
    """

    curve: Callable[[np.ndarray], np.ndarray]
    usual: float  # about where a flight ends, which keeps the returns near 0
    expected_share: float = 0.8
    error_weight: float = 8  # gives the critic its say in the layers that it shares with the actor
    explained_weight: float = 0

    def potential(self, done: np.ndarray, true: np.ndarray, expected: np.ndarray) -> np.ndarray:
        mixed = (1 - self.expected_share) * self.curve(true)
        mixed += self.expected_share * self.curve(expected)
        return self.error_weight * np.sqrt(done) * (self.curve(np.array(self.usual)) - mixed)


def explained_share(risk: np.ndarray, site: Site, cells: np.ndarray, new: int) -> float:
    """The share of a volume's (layers, h, w) risk that the `new` last of (n, 3) `cells` explain.

    The error is taken for a Gaussian process with the correlation 1 / (1 + distance / LENGTH_M),
    so the share is known before the samples are read.
    """
    assert site.altitudes_m is not None
    heights, cell = site.altitudes_m * HEIGHT_STRETCH / LENGTH_M, site.cell_m / LENGTH_M
    sides = site.shape[1] * cell, site.shape[2] * cell
    return _explained(risk, cells[-LATEST_SAMPLES:], new, heights, cell, sides)


@kernel
def _explained(
    risk: np.ndarray, cells: np.ndarray, new: int, heights: np.ndarray, cell: float, sides: Any
) -> float:
    """`explained_share`, with lengths in units of LENGTH_M."""
    (layers, rows, cols), count, one = risk.shape, len(cells), np.float32(1)
    pooled = np.zeros((layers, SQUARES, SQUARES), np.float32)
    for layer, r, c in np.ndindex(layers, rows, cols):
        pooled[layer, r * SQUARES // rows, c * SQUARES // cols] += risk[layer, r, c]
    # The coordinates of the squares, and after them those of the samples
    squares = np.arange(pooled.size)
    z, y, x = np.empty((3, pooled.size + count), np.float32)
    z[:-count], z[-count:] = heights[squares // SQUARES**2], heights[cells[:, 0]]
    y[:-count] = (squares // SQUARES % SQUARES + 0.5) * (sides[0] / SQUARES)
    x[:-count] = (squares % SQUARES + 0.5) * (sides[1] / SQUARES)
    y[-count:], x[-count:] = (cells[:, 1] + 0.5) * cell, (cells[:, 2] + 0.5) * cell
    correlations = np.empty((count, len(z)), np.float32)
    for index, at in enumerate(range(pooled.size, len(z))):
        for to in range(len(z)):
            squared = (z[to] - z[at]) ** 2 + (y[to] - y[at]) ** 2 + (x[to] - x[at]) ** 2
            correlations[index, to] = one / (one + np.sqrt(squared))
    total = 0.0
    for weights in invert_cholesky(correlations[:, -count:] + NOISE * np.eye(count))[-new:]:
        innovation = np.zeros(pooled.size, np.float32)
        for index in range(count):
            innovation += np.float32(weights[index]) * correlations[index][:-count]
        total += (pooled.ravel() * innovation * innovation).sum()
    return total / (pooled.sum() + 1e-12)
