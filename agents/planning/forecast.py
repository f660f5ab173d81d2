"""What readings at a lattice's places would say, and what is at stake.

A reading is its hypothesis's field, cut off at the floor, plus a Gaussian residual that all
hypotheses share: the unknown power, and shadowing. Levels are in dB above the floor.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from agents.planning.hypotheses import Grid, Hypotheses
from agents.planning.lattice import Lattice
from rme_models.conditioning import Conditional
from rme_models.filter_net.draws import LUCK
from rme_models.transmitters import priority_sample
from uavradio_env.flight.survey import Survey
from uavradio_env.objectives.locate import Locate
from uavradio_env.objectives.objective import Objective
from uavradio_env.objectives.outage import Outage

POWER_DB, SHADOWING_DB, SHADOWING_M, MODEL_ERROR_DB = 6.0, 3.0, 30.0, 1.5
EDGE_DB = 3.0  # how soft the floor and an outage's threshold are taken to be
TARGETS, MOST_READINGS = 128, 64


class Tuning(NamedTuple):
    hypotheses: int = 64
    edits: int = 900  # for each plan, and twice as many for the first
    thrift: float = 0.1  # see `best_stops`
    roughness: float = 0.5  # the share of a field's local variance that counts as noise
    nearness: float = 0.3  # the weight of what is too fine for the hypotheses to show
    near_m: float = 60.0  # a reading any nearer to the transmitter tells little more of that
    residual: float = 0.6  # the weight of the residual's variance


class Forecast(NamedTuple):
    """The terms of the expected error in `agents.planning.stops`."""

    rows: np.ndarray  # for each place: each hypothesis's level, then the covariance with targets
    covariance: np.ndarray  # the residual's, between the places
    noise: np.ndarray  # a reading's variance at each place
    nearness: np.ndarray  # (places, truths)
    near: np.ndarray  # its sum over the readings so far
    weights: np.ndarray
    truths: np.ndarray
    losses: np.ndarray  # (hypotheses, truths): half the squared error of taking one for the other
    variance: float  # the residual's, summed over the targets


class Forecaster:
    def __init__(
        self, survey: Survey, lattice: Lattice, grid: Grid, objective: Objective, tuning: Tuning
    ) -> None:
        self._grid, self._objective, self._tuning = grid, objective, tuning
        self._places, self._squares = lattice.cells, grid.squares(lattice.cells)
        areas = lattice.areas * grid.concern(lattice.cells)
        self._areas, self._cell_m = (areas / areas.sum()).astype(np.float32), survey.cell_m
        self._site, self._span_db = survey.site, np.ptp(survey.site.dbm_range)
        self._noise = survey.rules.noise_db**2 + MODEL_ERROR_DB**2
        self._prior = self._covariance(lattice.cells, lattice.cells)

    def forecast(self, drawn: Hypotheses, cells: np.ndarray, values: np.ndarray) -> Forecast:
        """After the readings `values` at `cells`."""
        tuning, count = self._tuning, len(drawn.truths)
        levels, covariance = self._conditioned(drawn, cells, values)
        is_heard, levels = special.expit(levels / EDGE_DB), levels.clip(0)
        # Below the floor, a reading holds none of the residual.
        heard = np.sqrt(drawn.truths @ is_heard[:count]) + 1e-3
        rows, noise = levels.T / heard[:, None], self._noise + self._roughness(drawn)
        losses = apart = self._squared_m(drawn.cells[:count], drawn.cells) / 2
        variance = 0.0
        if not isinstance(self._objective, Locate):
            scored, slopes = self._scored(levels, is_heard)
            scored = scored * np.sqrt(self._areas)
            norms = np.square(scored).sum(1) / 2
            losses = (norms[:count, None] + norms - scored[:count] @ scored.T).clip(0)
            stakes = tuning.residual * drawn.truths @ np.square(slopes[:count]) * self._areas
            targets, stakes = priority_sample(stakes, TARGETS, LUCK[self._squares])
            variance = stakes @ (covariance.diagonal()[targets] + MODEL_ERROR_DB**2)
            rows = np.concatenate([rows, covariance[:, targets] * np.sqrt(stakes)], 1)
        loss, squared_m = (drawn.truths @ one @ drawn.weights + 1e-9 for one in (losses, apart))
        nearness, near = (
            squared_m
            / loss
            / tuning.nearness
            / (self._squared_m(some, drawn.cells[:count]) + tuning.near_m**2)
            for some in (self._places, cells)
        )
        arrays = rows, covariance, noise / heard**2, nearness, near.sum(0), *drawn[2:], losses.T
        return Forecast._make([*(np.asarray(one, "f4", "C") for one in arrays), float(variance)])

    def _conditioned(
        self, drawn: Hypotheses, cells: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each hypothesis's levels at the places, with its kriged residuals, and the covariance."""
        levels = self._levels(drawn, self._squares)
        if not len(cells):
            return levels, self._prior
        every = math.ceil(len(cells) / MOST_READINGS)
        cells, read = cells[::every], values[::every] * self._span_db
        heard = np.clip(read / (2 * EDGE_DB), 0.1, 1)
        given = Conditional(self._covariance(cells, cells), self._noise / heard**2)
        cross = given.whiten(self._covariance(cells, self._places))
        residuals = read - self._levels(drawn, self._grid.squares(cells)).clip(0)
        kriged = given.whiten(residuals.T.astype(np.float32)).T @ cross
        return levels + kriged, self._prior - cross.T @ cross

    def _scored(self, levels: np.ndarray, is_heard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the objective compares at each place, and its slope in the level."""
        if not isinstance(self._objective, Outage):
            return levels, is_heard
        threshold_db = self._objective.threshold_on(self._site) - self._site.dbm_range[0]
        above = special.expit((levels - threshold_db) / EDGE_DB)
        return above, above * (1 - above) / EDGE_DB

    def _roughness(self, drawn: Hypotheses) -> np.ndarray:
        """At a shadow's edge, a field on squares foretells a reading badly."""
        likely = drawn._replace(fields=drawn.fields[: len(drawn.truths)])
        here, *beside = (
            self._levels(likely, self._grid.beside(self._squares, step)).clip(0)
            for step in ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))
        )
        return self._tuning.roughness * drawn.truths @ np.square(beside - here).mean(0)

    def _levels(self, drawn: Hypotheses, squares: np.ndarray) -> np.ndarray:
        return drawn.levels(squares) * np.float32(self._span_db)

    def _squared_m(self, cells: np.ndarray, others: np.ndarray) -> np.ndarray:
        return cdist(cells, others, "sqeuclidean") * self._cell_m**2

    def _covariance(self, cells: np.ndarray, others: np.ndarray) -> np.ndarray:
        apart_m = np.sqrt(self._squared_m(cells, others), dtype=np.float32)
        return POWER_DB**2 + SHADOWING_DB**2 * np.exp(apart_m / -SHADOWING_M)
