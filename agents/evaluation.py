"""Flying several agents over the same episodes, and scoring them with one estimator."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from agents.registry import make_agent, needs_of
from agents.task import make_env
from rme_models.metrics import interval, pooled_rmse, resampled_rmse
from rme_models.spreading import spread
from uavradio_env import checks
from uavradio_env.agent import Agent
from uavradio_env.estimation import EstimatorChoice
from uavradio_env.rollouts import record_episode

# A name, a policy's folder, or a function of (env, seed) that makes the user's own agent.
Contender = str | os.PathLike[str] | Callable[[gymnasium.Env[Any, Any], int], Agent]

TRIALS_PER_JOB = 4


class Trial(NamedTuple):
    """With the environment's settings, this fixes the map, start, range and noise of an episode."""

    map_index: int
    seed: int


@dataclass(frozen=True)
class Outcome:
    map: str
    layout: str
    seed: int
    weights: str
    rmse: float
    rmse_free: float
    error_db: float  # rmse_free in dB
    cells: int
    free_cells: int
    samples: int
    flown_m: float


def fixed_trials(maps: int, episodes: int, seed: int) -> list[Trial]:
    """Every map is flown once before any is flown again, and a longer list extends a shorter."""
    checks.whole_number("episodes", episodes, 1, 10_000_000)
    checks.whole_number("seed", seed, 0, 2**31)
    order = np.random.default_rng(seed).permutation(maps)
    return [Trial(int(order[number % maps]), (seed << 32) + number) for number in range(episodes)]


def fly_trials(
    contender: Contender,
    trials: Sequence[Trial],
    arguments: Mapping[str, Any],
    ray: str | None = None,
) -> Iterator[Outcome]:
    """`arguments` are the environment's, and their estimator is the one that scores.

    A named agent observes what it needs, so scripted ones fly without running any estimator. `ray`
    is the address of a Ray cluster to fly on.
    """
    for outcomes in spread(_Examiner(contender, arguments), in_groups(trials, TRIALS_PER_JOB), ray):
        yield from outcomes


def in_groups(trials: Sequence[Trial], size: int) -> list[Sequence[Trial]]:
    return [trials[start : start + size] for start in range(0, len(trials), size)]


class _Examiner:
    def __init__(self, contender: Contender, arguments: Mapping[str, Any]) -> None:
        self._contender, self._arguments = contender, dict(arguments)
        self._scoring = EstimatorChoice(
            arguments.get("estimator", "default"), arguments.get("device", "cpu")
        )
        if not callable(contender):
            self._arguments |= {"estimator": None, "observation": "vector"} | needs_of(contender)

    @cached_property
    def _env(self) -> gymnasium.Env[Any, Any]:
        return make_env(**self._arguments)

    def __call__(self, trials: Sequence[Trial]) -> list[Outcome]:
        return [self._fly(*trial) for trial in trials]

    def _fly(self, map_index: int, seed: int) -> Outcome:
        env, contender = self._env, self._contender
        agent = contender(env, seed) if callable(contender) else make_agent(contender, env, seed)
        episode = record_episode(env, agent, seed, {"map": map_index})
        truth = episode.radio_map
        rmse, rmse_free = episode.errors(self._scoring.for_map(truth))
        return Outcome(
            map=truth.name,
            layout=truth.layout,
            seed=seed,
            weights=self._scoring.name_for(truth),
            rmse=rmse,
            rmse_free=rmse_free,
            error_db=rmse_free * truth.span_db,
            cells=truth.blocked.size,
            free_cells=int((~truth.blocked).sum()),
            samples=len(episode.cells),
            flown_m=env.get_wrapper_attr("survey").flown_m,
        )


def summarise(outcomes: Mapping[str, Sequence[Outcome]]) -> dict[str, dict[str, Any]]:
    """Each agent's pooled figures, and under "change" its `rmse` relative to every other's.

    Intervals are 95%, bootstrapped over layouts and paired between agents. They are None when there
    is only one layout to resample.
    """
    summary, resampled = {}, {}
    for name, flights in outcomes.items():
        column = {key: np.array([vars(f)[key] for f in flights]) for key in vars(flights[0])}
        resampled[name] = resampled_rmse(column["rmse"], column["cells"], list(column["layout"]))
        has_spread = len(set(column["layout"])) > 1
        summary[name] = {
            "rmse": pooled_rmse(column["rmse"], column["cells"]),
            "rmse_interval": interval(resampled[name]) if has_spread else None,
            "rmse_free": pooled_rmse(column["rmse_free"], column["free_cells"]),
            "error_db": pooled_rmse(column["error_db"], column["free_cells"]),
            "samples": column["samples"].mean().item(),
            "flown_m": column["flown_m"].mean().item(),
        }
    for name, figures in summary.items():
        figures["change"] = {
            other: {
                "share": figures["rmse"] / summary[other]["rmse"] - 1,
                "interval": figures["rmse_interval"]
                and interval(resampled[name] / resampled[other] - 1),
            }
            for other in summary
            if other != name and resampled[other].all()
        }
    return summary
