"""Keeping an estimate the same, whatever range of dBm its map's [0, 1] scale stands for.

The networks and the propagation model read the level of a sample, and not only its differences. So
they work on a range that follows from the readings in dBm, and their estimate is scaled back.

With a `Site`, every estimator takes samples on its [0, 1] scale or in dBm, and answers in the same
unit. Given any other unit, `accurate`, `family-net` and the classical baselines leave out the
samples' level, which costs accuracy, and the others refuse them.

`accurate`, `family-net` and `filter-net` work on RadioMapSeer's range, or on SpectrumNet's for the
family "aerial". They move or widen it in steps of 25 dB to hold the readings. The site's own floor
counts once a reading lies on it, and from the start on the fixed scales of the simulated
"multipath" and "diffraction". `volume-net` works in dB, and always takes the floor for what a
silent cell holds. The RadioUNets read the [0, 1] scale as it is.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uavradio_env import Site
from uavradio_env.estimation.belief import BatchBelief
from uavradio_env.estimation.samples import Scale
from uavradio_env.maps.radio_map import AERIAL_DBM_RANGE, URBAN_DBM_RANGE, has_urban_scale

STEP_DB, SLACK_DB = 25.0, 6.0  # the range moves in such steps, once a reading lies so far outside
SILENT_DB = 0.5  # a reading this near the site's floor heard nothing
# Those of the simulated `multipath` and `diffraction`, whose shadows do reach their deep floors
RAY_TRACED_RANGES = ((-174.84, -24.84), (-205.84, -24.84))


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


class OnWorkingRange(BatchBelief):
    """A belief that runs another on the `working_range`, and tells it everything again whenever a
    reading moves that range. On a site that has its usual range, it only passes the calls on.
    """

    def __init__(self, belief: BatchBelief) -> None:
        self._belief, self.estimates = belief, belief.estimates
        self._flights: dict[int, _Flight] = {}  # on other ranges

    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        working = list(sites)
        for index, (env, site) in enumerate(zip(envs.tolist(), sites, strict=True)):
            self._flights.pop(env, None)
            if site.dbm_range != usual_range(site):
                self._flights[env] = _Flight(site)
                working[index] = self._flights[env].working
        self._belief.reset(envs, working)
        self.estimates.floors[envs] = 0

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        if not self._flights:
            return self._belief.update(envs, cells, values)
        told: list[tuple[int, np.ndarray, float]] = []
        for env in np.unique(envs).tolist():
            new, scale = list(zip(cells[envs == env], values[envs == env], strict=True)), Scale()
            if flight := self._flights.get(env):
                if flight.add(new):
                    self._belief.reset(np.array([env]), [flight.working])
                    new = flight.readings
                scale = flight.scale
            told += [(env, cell, scale.inner(value)) for cell, value in new]
        return self._belief.update(*map(np.array, zip(*told, strict=True)))

    def refresh(self, envs: np.ndarray) -> None:
        self._belief.refresh(envs)
        estimates = self.estimates
        for env in self._flights.keys() & envs.tolist() if self._flights else ():
            flight, (field, std) = self._flights[env], estimates.fields[env]
            field[:], std[:] = flight.scale.outer(field).clip(0, 1), flight.scale.gain * std
            # Offset walls cover free cells, which hold the working range's floor.
            estimates.floors[env] = max(flight.scale.level, 0.0) * estimates.walls[env].are_offset
            estimates.sites[env] = flight.site


class _Flight:
    """The readings of one episode, and its `site` again as the site on their `working` range."""

    def __init__(self, site: Site) -> None:
        self.site, self.working, self.scale = site, site, Scale()
        self.readings: list[tuple[np.ndarray, float]] = []
        self.add([])

    def add(self, readings: list[tuple[np.ndarray, float]]) -> bool:
        """Whether they have moved the working range."""
        self.readings += readings
        dbm_range = working_range(self.site, [value for _, value in self.readings])
        if has_moved := dbm_range != self.working.dbm_range:
            self.working = replace(self.site, dbm_range=dbm_range)
            self.scale = Scale.between(dbm_range, self.site.dbm_range)
        return has_moved
