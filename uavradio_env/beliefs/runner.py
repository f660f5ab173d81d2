"""Keeping the beliefs of a batch up to date, and asking them no more often than is needed."""

from collections import defaultdict
from typing import Any

import numpy as np

from uavradio_env.beliefs.belief import Belief, EstimatorBelief, make_belief
from uavradio_env.beliefs.coarse import is_coarse
from uavradio_env.estimation import Estimate, EstimatorChoice, checked_estimate
from uavradio_env.flight.state import State
from uavradio_env.maps.site import Site


class BeliefRunner:
    """One belief for each estimator in use, since "default" may differ from map to map."""

    def __init__(self, choice: EstimatorChoice, num_envs: int) -> None:
        self.choice = choice
        self._sites: dict[int, Site] = {}
        self._beliefs: dict[int, Belief] = {}  # by the estimator's id
        self._keys: dict[int, int] = {}  # that id, for each environment
        self._latest: dict[int, Estimate] = {}  # once the belief has been told the episode's site
        self._told = np.zeros(num_envs, np.int64)  # readings

    def begin(self, env: int, site: Site) -> None:
        self._sites[env] = site
        self._latest.pop(env, None)
        self._keys.pop(env, None)

    def estimates(self, envs: list[int], state: State) -> list[Estimate]:
        taken, stale = state.flights["taken"], defaultdict(list)
        for env in envs:
            if env not in self._latest or self._told[env] < taken[env]:
                stale[self._keys.get(env) or self._choose(env)].append(env)
        for key, some in stale.items():
            self._refresh(self._beliefs[key], some, state)
        return [self._latest[env] for env in envs]

    def _choose(self, env: int) -> int:
        estimator = self.choice.for_map(self._sites[env])
        key = self._keys[env] = id(estimator)
        if key not in self._beliefs:
            self._beliefs[key] = make_belief(estimator, len(self._told))
        return key

    def _refresh(self, belief: Belief, envs: list[int], state: State) -> None:
        if fresh := [env for env in envs if self._latest.pop(env, None) is None]:
            belief.reset(np.array(fresh), [self._sites[env] for env in fresh])
            self._told[fresh] = 0
        taken, told = state.flights["taken"], self._told
        if new := [(env, index) for env in envs for index in range(told[env], taken[env])]:
            whose, indices = map(np.array, zip(*new, strict=True))
            cells = state.cells[whose, indices].astype(np.int64)
            belief.update(whose, cells, state.values[whose, indices])
        for env, estimate in zip(envs, belief.predict(np.array(envs)), strict=True):
            if not is_coarse(estimate) and type(belief) is not EstimatorBelief:
                estimate = checked_estimate(estimate, self._sites[env].shape)
            self._latest[env], told[env] = estimate, taken[env]

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its beliefs anew, and tells them the readings so far."""
        return self.__dict__ | {"_beliefs": {}, "_keys": {}, "_latest": {}}
