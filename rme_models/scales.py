"""Keeping an estimate the same, whatever range of dBm its map's [0, 1] scale stands for.

The networks and the propagation model read the level of a sample, and not only its differences. So
they work on a range that follows from the readings in dBm, and their estimate is scaled back.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rme_models.inputs import is_unit_scale
from uavradio_env import Site
from uavradio_env.beliefs.belief import Belief
from uavradio_env.beliefs.coarse import CoarseEstimate
from uavradio_env.estimation import has_urban_scale
from uavradio_env.maps.radio_map import AERIAL_DBM_RANGE, URBAN_DBM_RANGE

STEP_DB, SLACK_DB = 25.0, 6.0  # the range moves in such steps, once a reading lies so far outside
SILENT_DB = 0.5  # a reading this near the site's floor heard nothing
MOST_NOISE_DB = 15.0
# Those of the simulated `multipath` and `diffraction`, whose shadows do reach their deep floors
RAY_TRACED_RANGES = ((-174.84, -24.84), (-205.84, -24.84))


class Scale(NamedTuple):
    """outer = level + gain × inner."""

    level: float = 0.0
    gain: float = 1.0

    @classmethod
    def between(cls, inner: tuple[float, float], outer: tuple[float, float]) -> "Scale":
        """From the [0, 1] scale of one range of dBm to that of another."""
        span_db = outer[1] - outer[0]
        return cls((inner[0] - outer[0]) / span_db, (inner[1] - inner[0]) / span_db)

    def inner(self, values: Any) -> Any:
        return (values - self.level) / self.gain

    def outer(self, values: Any) -> Any:
        return self.level + self.gain * values

    def applied_to(self, estimate: Any) -> Any:
        """Scales the arrays of an estimate that owns them, in place."""
        estimate.mean[:], estimate.std[:] = self.outer(estimate.mean), self.gain * estimate.std
        return estimate


def units_of(known: Any, values: np.ndarray) -> Scale:
    """From a site's [0, 1] scale to dBm, if the values are dBm in its range. Else the identity."""
    if not isinstance(known, Site) or is_unit_scale(values):
        return Scale()
    low, high = known.dbm_range
    is_covered = low - MOST_NOISE_DB < values.min() and values.max() < high + MOST_NOISE_DB
    return Scale(low, high - low) if is_covered else Scale()


def usual_range(site: Site) -> tuple[float, float]:
    """The range of dBm on which the networks have learnt maps of this family."""
    low, high = site.dbm_range
    if has_urban_scale(site) or (round(low, 2), round(high, 2)) in RAY_TRACED_RANGES:
        return site.dbm_range
    return AERIAL_DBM_RANGE if site.family == "aerial" else URBAN_DBM_RANGE


def working_range(site: Site, values: Any) -> tuple[float, float]:
    """The usual range, moved or widened to hold these readings on the site's [0, 1] scale.

    The site's floor counts only once a reading lies on it, which shows that the signal ends there.
    """
    (floor, top), (low, high) = site.dbm_range, usual_range(site)
    ends = (min(values), max(values)) if len(values) else (0.5, 0.5)
    weakest, strongest = (floor + (top - floor) * min(max(float(one), 0), 1) for one in ends)
    raised = _steps_db(strongest - high)
    if weakest < floor + SILENT_DB:
        return floor, max(high + raised, floor + high - low) if floor > low else high + raised
    return low + raised - _steps_db(low + raised - weakest), high + raised


def _steps_db(excess_db: float) -> float:
    return STEP_DB * math.ceil(max(excess_db - SLACK_DB, 0) / STEP_DB)


class OnWorkingRange:
    """A belief that runs another on the `working_range`, and tells it everything again whenever a
    reading moves that range. On a site that has its usual range, it only passes the calls on.
    """

    def __init__(self, belief: Belief) -> None:
        self._belief = belief
        self._flights: dict[int, _Flight] = {}  # on other ranges

    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        for env, site in zip(envs.tolist(), sites, strict=True):
            self._flights.pop(env, None)
            if site.dbm_range != usual_range(site):
                self._flights[env] = _Flight(site)
        self._belief.reset(envs, sites)

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        if not self._flights:
            return self._belief.update(envs, cells, values)
        told: list[tuple[int, np.ndarray, float]] = []
        for env in np.unique(envs).tolist():
            new, scale = list(zip(cells[envs == env], values[envs == env], strict=True)), Scale()
            if flight := self._flights.get(env):
                if flight.add(new):
                    self._belief.reset(np.array([env]), [flight.site])
                    new = flight.readings
                scale = flight.scale
            told += [(env, cell, scale.inner(value)) for cell, value in new]
        return self._belief.update(*map(np.array, zip(*told, strict=True)))

    def predict(self, envs: np.ndarray) -> list[Any]:
        found: Any = self._belief.predict(envs)
        return [
            _scaled_back(estimate, self._flights[env].scale) if env in self._flights else estimate
            for env, estimate in zip(envs.tolist(), found, strict=True)
        ]


class _Flight:
    def __init__(self, site: Site) -> None:
        self.site, self.scale = site, Scale()
        self.readings: list[tuple[np.ndarray, float]] = []
        self.add([])

    def add(self, readings: list[tuple[np.ndarray, float]]) -> bool:
        """Whether they have moved the working range."""
        self.readings += readings
        working = working_range(self.site, [value for _, value in self.readings])
        before, self.scale = self.scale, Scale.between(working, self.site.dbm_range)
        return self.scale != before


def _scaled_back(estimate: CoarseEstimate, scale: Scale) -> CoarseEstimate:
    """Offset walls cover free cells, which hold the working range's floor, as RadioMapSeer's do."""
    field, std = scale.outer(estimate.field).clip(0, 1), scale.gain * estimate.field_std
    floor = max(scale.level, 0.0) * estimate.walls.are_offset
    vars(estimate).update(field=field, field_std=std, floor=floor)
    return estimate
