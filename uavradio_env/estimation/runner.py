"""Keeping the beliefs of a batch up to date, and asking them no more often than is needed."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from uavradio_env.compiled.jit import kernel
from uavradio_env.estimation.belief import BatchBelief, Estimates
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.flight.state import State
from uavradio_env.maps.site import Site

NOT_BEGUN = -1  # in place of a count of readings: the belief has not been told the episode's site


class BeliefRunner:
    """One belief for each estimator in use, since "default" may differ from map to map."""

    def __init__(self, choice: EstimatorChoice, num_envs: int) -> None:
        self.choice = choice
        self._sites, self._belief_of = np.full((2, num_envs), None)
        self._beliefs: dict[SiteEstimator, BatchBelief] = {}
        self._told = np.full(num_envs, NOT_BEGUN)  # how many readings each belief has heard

    def begin(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        self._sites[envs], self._told[envs] = sites, NOT_BEGUN

    def estimate(self, env: int, state: State) -> Estimate:
        ((_, estimates),) = self.current(np.array([env]), state)
        return estimates[env]

    def current(self, envs: np.ndarray, state: State) -> Iterator[tuple[np.ndarray, Estimates]]:
        """For each belief: those of `envs` that it serves, and its up-to-date estimates."""
        for env in _not_begun(envs, self._told).tolist():
            estimator = self.choice.for_map(self._sites[env])
            if estimator not in self._beliefs:
                self._beliefs[estimator] = estimator.belief(len(self._told))
            self._belief_of[env] = self._beliefs[estimator]
        for belief in self._beliefs.values():
            some = envs if len(self._beliefs) == 1 else envs[self._belief_of[envs] == belief]
            if len(some):
                self._refresh(belief, some, state)
                yield some, belief.estimates

    def _refresh(self, belief: BatchBelief, envs: np.ndarray, state: State) -> None:
        fresh, stale, taken, *readings = _news(
            envs, self._told, state.flights, state.cells, state.values
        )
        if len(fresh):
            belief.reset(fresh, self._sites[fresh].tolist())
        if len(readings[0]):
            belief.update(*readings)
        if len(stale):
            belief.refresh(stale)
        self._told[stale] = taken

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy makes its beliefs anew, and tells them the readings so far."""
        return type(self), (self.choice, len(self._told)), {"_sites": self._sites}


@kernel
def _news(
    envs: np.ndarray, told: np.ndarray, flights: np.ndarray, cells: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The environments whose episodes are new, those whose estimates are stale, their counts of
    readings, and for each reading that has not been told: its environment, cell and value.

    The stale ones count as not begun, so that a belief which raises an error begins again.
    """
    stale = np.array([env for env in envs if told[env] < flights[env].taken], np.int64)
    new = [(env, at) for env in stale for at in range(max(told[env], 0), flights[env].taken)]
    whose, read = np.empty(len(new), np.int64), np.empty(len(new), values.dtype)
    places = np.empty((len(new), cells.shape[2]), np.int64)
    for row, (env, at) in enumerate(new):
        whose[row], read[row] = env, values[env, at]
        for axis in range(cells.shape[2]):
            places[row, axis] = cells[env, at, axis]
    fresh, taken = _not_begun(stale, told), np.empty(len(stale), np.int64)
    for row, env in enumerate(stale):
        taken[row], told[env] = flights[env].taken, NOT_BEGUN
    return fresh, stale, taken, whose, places, read


@kernel
def _not_begun(envs: np.ndarray, told: np.ndarray) -> np.ndarray:
    return np.array([env for env in envs if told[env] == NOT_BEGUN], np.int64)
