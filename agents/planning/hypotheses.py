"""The few places of the transmitter that stand for `filter-net`'s posterior in a plan."""

from typing import NamedTuple

import numpy as np
import torch

from agents.routing.teamwork import territory
from rme_models.filter_net.draws import LUCK
from rme_models.filter_net.squares import GRID, LOWEST, STEP
from rme_models.filter_net.tables import Table, tables_on
from rme_models.transmitters import priority_sample
from uavradio_env.flight.survey import Survey

ELSEWHERE = 0.05  # how much a teammate's territory counts, beside the UAV's own
RIVALS_WITHIN_M = 10.0  # half of an oracle's rivals are drawn by 1 / (distance² + this²)


class Hypotheses(NamedTuple):
    cells: np.ndarray  # (n, 2), with fractions
    fields: np.ndarray  # uint8 (n, GRID²)
    weights: np.ndarray  # (n,): their shares of the estimator's posterior
    truths: np.ndarray  # the chance that each of the first few is the true one

    def levels(self, squares: np.ndarray) -> np.ndarray:
        """(n, squares) on the signal's scale, and negative below its floor."""
        return self.fields[:, squares] * np.float32(STEP) + np.float32(LOWEST)


class Grid:
    """A survey's site on the filter's squares."""

    def __init__(self, table: Table, survey: Survey) -> None:
        self.table, self._survey = table, survey
        self._scale = np.divide(table.shape, survey.site.shape)
        self._own = territory(survey) if survey.rules.uavs > 1 else None

    def squares(self, cells: np.ndarray) -> np.ndarray:
        return ((cells + 0.5) * self._scale).astype(int) @ (GRID, 1)

    def beside(self, squares: np.ndarray, step: tuple[int, int]) -> np.ndarray:
        """The squares one (row, col) step away. At the edge, a square is its own neighbour."""
        moved = np.stack(np.divmod(squares, GRID), 1) + step
        return moved.clip(0, np.subtract(self.table.shape, 1)) @ (GRID, 1)

    def concern(self, cells: np.ndarray) -> np.ndarray:
        """How much these cells are this UAV's business."""
        if self._own is None:
            return np.ones(len(cells))
        return ELSEWHERE + self._own[tuple(cells.astype(int).T)]

    def draw(self, chances: np.ndarray, count: int) -> Hypotheses:
        """From the (GRID²,) posterior. Any of them may be the true one."""
        squares, weights = priority_sample(chances, count, LUCK)
        return self._hypotheses(squares, weights, weights * self.concern(self._cells(squares)))

    def draw_rivals(self, chances: np.ndarray, count: int, transmitter: np.ndarray) -> Hypotheses:
        """The true square, and those for which the estimator might mistake it."""
        on_the_map = transmitter.clip(0, np.subtract(self._survey.site.shape, 1))
        true = self.table.nearest_open[self.squares(on_the_map)]
        apart_m = (self._cells(np.arange(GRID**2)) - transmitter) * self._survey.cell_m
        nearness = 1 / (np.square(apart_m).sum(1) + RIVALS_WITHIN_M**2)
        favour = 1 + nearness / (nearness @ chances)
        squares, weights = priority_sample(chances * favour, count - 1, LUCK)
        weights *= (squares != true) / favour[squares]
        weights = np.append(chances[true] + 1e-6, weights)
        return self._hypotheses(np.append(true, squares), weights, np.ones(1))

    def _cells(self, squares: np.ndarray) -> np.ndarray:
        return (np.stack(np.divmod(squares, GRID), 1) + 0.5) / self._scale - 0.5

    def _hypotheses(self, squares: np.ndarray, *shares: np.ndarray) -> Hypotheses:
        fields = tables_on(torch.device("cpu")).fields([self.table], squares[None])[0, :-1]
        weights, truths = ((one / one.sum()).astype(np.float32) for one in shares)
        return Hypotheses(self._cells(squares), fields.numpy(), weights, truths)
