"""Finding the transmitter."""

import numpy as np

from uavradio_env.estimation.estimate import Draws, Estimate, estimated_transmitter
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.objective import Objective

WITHIN_A_SQUARE = 0.2  # the mean squared miss, in squares, when the square is the right one


class Locate(Objective):
    """The metres from the estimated transmitter to the nearest true one.

    That is the estimate's `transmitter` if it has one, and otherwise the peak of its mean. In a
    volume, a transmitter is (row, col, metres), and the miss in height counts too.
    """

    reward_scale, label, scores_transmitter = 0.1, "Metres off the transmitter", True

    def error(self, estimate: Estimate, truth: RadioMap) -> float:
        if truth.transmitters is None or not len(truth.transmitters):
            raise ValueError(f"The objective 'locate' needs transmitters, and {truth!r} has none.")
        guess = estimated_transmitter(estimate, getattr(truth, "altitudes_m", None))
        misses = (truth.transmitters - guess) / [1, 1, truth.cell_m][: truth.ndim]  # in cells
        return float(np.hypot.reduce(misses, axis=1).min()) * truth.cell_m

    def risk(self, estimate: Estimate) -> np.ndarray:
        """The chance of the transmitter in each square, times the level metres of that miss."""
        chances, site = estimate.square_chances, estimate.site
        if chances is None or site is None:
            raise ValueError("The risk of 'locate' needs an estimator with a posterior.")
        per_cell = np.divide(chances.shape, site.shape[-2:])
        row, col = (np.add(estimated_transmitter(estimate)[:2], 0.5) * per_cell - 0.5).tolist()
        down, across = np.arange(chances.shape[0]) - row, np.arange(chances.shape[1]) - col
        misses = np.sqrt(np.add.outer(down**2 + WITHIN_A_SQUARE, across**2))
        return (chances * misses * (site.cell_m / per_cell[0])).astype(chances.dtype)

    def expected_error(self, risk: np.ndarray) -> float:
        return float(risk.sum())

    def target(self, draws: Draws) -> np.ndarray:
        """(n, 2), or (n, 3) in a volume: the transmitters' positions in metres."""
        assert draws.site is not None
        cell_m = draws.site.cell_m
        return draws.positions * [cell_m, cell_m, 1][: draws.positions.shape[1]]

    def words(self, error: float, truth: RadioMap) -> str:
        return f"{error:,.0f} m"
