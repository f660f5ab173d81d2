"""Finding the transmitter."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.compiled.fast_math import f32
from uavradio_env.compiled.jit import kernel
from uavradio_env.estimation.estimate import Draws, Estimate, estimated_transmitter
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.objective import Objective

WITHIN_A_SQUARE = 0.2  # the mean squared miss, in squares, when the square is the right one


@dataclass(frozen=True)
class Locate(Objective):
    """The metres from the estimated transmitter to the nearest true one, up to any `cap_m`.

    That is the estimate's `transmitter` if it has one, and otherwise the peak of its mean. In a
    volume, a transmitter is (row, col, metres), and the miss in height counts too. A lower
    `reward_scale` makes the reward "log" more nearly linear, so that far misses weigh more.
    """

    cap_m: float | None = None
    reward_scale: float = 0.1
    label, unit, scores_transmitter = "Metres off the transmitter", "m", True

    def __post_init__(self) -> None:
        checks.positive("reward_scale", self.reward_scale)
        if self.cap_m is not None:
            checks.positive("cap_m", self.cap_m)

    def error(self, estimate: Estimate, truth: RadioMap) -> float:
        guess = estimated_transmitter(estimate, getattr(truth, "altitudes_m", None))
        return self.error_of_guess(guess, truth)

    def error_of_guess(self, guess: Any, truth: RadioMap) -> float:
        return min(miss_m(guess, truth), self.cap_m or math.inf)

    def risk(self, estimate: Estimate) -> np.ndarray:
        """The chance of the transmitter in each square, times the level metres of that miss."""
        chances, site = estimate.square_chances, estimate.site
        if chances is None or site is None:
            raise ValueError("The risk of 'locate' needs an estimator with a posterior.")
        cell = np.array(estimated_transmitter(estimate)[:2], float)
        size = np.array([*site.shape[-2:], site.cell_m], float)
        return miss_risk(chances.astype(f32, "C"), np.array(chances.shape), cell, size)[0]

    def expected_error(self, risk: np.ndarray) -> float:
        return float(risk.sum())

    def target(self, draws: Draws) -> np.ndarray:
        """(n, 2), or (n, 3) in a volume: the transmitters' positions in metres."""
        assert draws.site is not None
        cell_m = draws.site.cell_m
        return draws.positions * [cell_m, cell_m, 1][: draws.positions.shape[1]]

    def words(self, error: float, truth: RadioMap) -> str:
        return f"{error:,.0f} m"


def miss_m(guess: Any, truth: RadioMap) -> float:
    if truth.transmitters is None or not len(truth.transmitters):
        raise ValueError(f"The objective 'locate' needs transmitters, and {truth!r} has none.")
    metres = (truth.cell_m, truth.cell_m, 1)[: truth.ndim]  # to a unit of each coordinate
    return min(
        math.hypot(
            *[
                (true - guessed) * unit
                for true, guessed, unit in zip(one, guess, metres, strict=True)
            ]
        )
        for one in truth.transmitters.tolist()
    )


@kernel
def miss_risk(
    chances: np.ndarray, squares: np.ndarray, cell: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, float]:
    """From one row of `Locations`: its `Locate.risk`, and the sum of that."""
    risk, total, misses = np.empty_like(chances), 0.0, np.empty(chances.shape[1], np.float32)
    down, across = squares[0] / size[0], squares[1] / size[1]
    row, col = (cell[0] + 0.5) * down - 0.5, f32((cell[1] + 0.5) * across - 0.5)
    side_m = f32(size[2] / down)
    for r in range(len(chances)):
        squared = f32((r - row) ** 2 + WITHIN_A_SQUARE)
        for c in range(len(misses)):
            misses[c] = side_m * np.sqrt(squared + (f32(np.int32(c)) - col) ** 2)
            risk[r, c] = chances[r, c] * misses[c]
        total += np.dot(misses, chances[r])
    return risk, total
