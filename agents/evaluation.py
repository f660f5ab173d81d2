"""Flying several agents over the same episodes, and scoring their samples."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from agents.registry import needs_of
from agents.trials import AgentLike, AgentSpec, Trial, in_groups
from rme_models.parallel.jobs import spread
from uavradio_env import Estimator
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.maps.opening import open_held_out
from uavradio_env.objectives.objective import error_of
from uavradio_env.presets import PAPER, with_preset

TRIALS_PER_GPU_JOB = 8  # Ray starts a new process for each job that has a GPU

EstimatorLike = str | os.PathLike[str] | Estimator
Specs = dict[tuple[str, float | None], AgentSpec]  # by the name of the agent, and any range
Scorers = dict[str, EstimatorChoice | None]


@dataclass(frozen=True)
class Outcome:
    """One flight, as one estimator scored it. Without one, it has only the objective's error."""

    agent: str
    range_m: float
    scorer: str
    weights: str
    map: str
    layout: str
    seed: int
    rmse: float | None
    rmse_free: float | None
    error_db: float | None  # rmse_free in dB
    cells: int
    free_cells: int
    samples: int  # this and the metres are the whole team's
    flown_m: float
    decide_s: float = field(compare=False)
    headline: str = "rmse"  # the map's, or "error" under any but the paper's objective and task
    is_swept: bool = True  # whether the comparison set the range, and not the environment
    error: float | None = None  # the objective's
    error_in_unit: float = math.nan  # the same in the objective's `unit`
    actions: np.ndarray = field(default_factory=lambda: np.empty(0), compare=False, repr=False)

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "actions"}


def fly_trials(
    contenders: Mapping[str, AgentLike],
    trials: Sequence[Trial],
    arguments: Mapping[str, Any],
    ranges_m: Sequence[float] = (),
    scorers: Mapping[str, EstimatorLike | None] | None = None,
    observed: EstimatorLike | None = None,
    workers: int = 0,
    ray: str | None = None,
) -> Iterator[list[Outcome]]:
    """For each trial, the outcome of every contender at every range by every scorer.

    Args:
        arguments: The environment's, but the split "auto" means held-out maps. Their estimator
            scores, unless `scorers` names others.
        observed: The estimator that agents are shown, in place of the one that each asks for.
            Agents that read no estimate are shown none.
        workers: Processes to fly in. `ray` is the address of a Ray cluster instead.
    """
    arguments = with_preset(arguments)
    maps = open_held_out(arguments.get("maps", "urban"), arguments.get("split", "auto"))
    arguments = {**arguments, "maps": maps, "split": "all"}
    if any((trial.map_index or 0) >= len(maps) for trial in trials):
        raise ValueError(
            f"The trials are for more maps than {maps!r}. Name the split when you open the maps, "
            "and make the trials for that many."
        )
    if not scorers:
        own = arguments.get("estimator", "default")
        scorers = {str(getattr(own, "name", own)): own}
    specs = {}
    ranges: list[float | None] = [*ranges_m] or [None]
    for (name, contender), range_m in itertools.product(contenders.items(), ranges):
        needs = needs_of(contender, arguments.get("observation", "map"), arguments["task"])
        needs |= {"estimator": observed} if observed and needs["estimator"] else {}
        needs |= {} if range_m is None else {"range_m": range_m}
        specs[name, range_m] = AgentSpec(contender, {**arguments, **needs})
    device = arguments.get("device", "cpu")
    choices = {
        name: None if one is None else EstimatorChoice(one, device) for name, one in scorers.items()
    }
    wants_gpu = ray is not None and str(device) != "cpu"
    jobs = in_groups(trials, TRIALS_PER_GPU_JOB if wants_gpu else 1)
    fly = partial(_fly_group, specs, choices)
    return itertools.chain.from_iterable(spread(fly, jobs, ray, wants_gpu, workers))


def grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], Any]) -> dict[Any, list[Outcome]]:
    """The outcomes that share each value of `key`, in the order in which those first appear."""
    groups: dict[Any, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(key(outcome), []).append(outcome)
    return groups


def _fly_group(specs: Specs, scorers: Scorers, trials: Sequence[Trial]) -> list[list[Outcome]]:
    return [list(_outcomes(specs, scorers, trial)) for trial in trials]


def _outcomes(specs: Specs, scorers: Scorers, trial: Trial) -> Iterator[Outcome]:
    for (agent, range_m), spec in specs.items():
        episode = spec.fly(trial)
        truth, core = episode.radio_map, spec.env.unwrapped.core
        team = [core.survey(0, uav) for uav in range(core.settings.uavs)]
        is_papers = (core.settings.task, core.settings.objective) == (PAPER, "map")
        for scorer, choice in scorers.items():
            estimate, rmse, rmse_free = None, None, None
            if choice:
                estimate = episode.estimate(choice.for_map(truth))
                rmse, rmse_free = estimate_errors(estimate.mean, truth)
            elif not core.objective.has_flight_error:
                raise ValueError("This objective needs an estimator other than none to score it.")
            error = error_of(core.objective, estimate, episode.cells, truth)
            yield Outcome(
                agent=agent,
                range_m=team[0].range_m,
                scorer=scorer,
                weights=choice.name_for(truth) if choice else "",
                map=truth.name,
                layout=truth.layout,
                seed=trial.seed,
                rmse=rmse,
                rmse_free=rmse_free,
                error_db=rmse_free and rmse_free * truth.span_db,
                cells=truth.blocked.size,
                free_cells=int(truth.scored.sum()),
                samples=len(episode.cells),
                flown_m=sum(survey.flown_m for survey in team),
                decide_s=spec.decide_s,
                headline=truth.headline if is_papers else "error",
                error=error,
                error_in_unit=core.objective.in_unit(error, truth),
                actions=episode.actions,
                is_swept=range_m is not None,
            )
