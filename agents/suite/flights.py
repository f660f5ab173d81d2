"""Flying entries over the suite's episodes."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from agents.evaluation import Outcome, fly_trials, grouped
from agents.registry import is_bound, make_agent, needs_of
from agents.suite.anchors import ORACLE, Anchors, shipped_anchors
from agents.suite.entries import Entries, runs_on
from agents.task import Task, estimator_from, make_env
from agents.trials import TRIALS_VERSION, AgentLike, fixed_trials
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.flight.rules import VOLUME_RULES
from uavradio_env.maps.simulated import generator_version
from uavradio_env.presets import PRESETS, VOLUME, task_name

SUITE_VERSION = 1  # raise it with any change to `PRESETS`, or to these two
EPISODES, SEED = 200, 0

Runs = dict[str, dict[str, AgentLike]]  # on one task, by [entry][a key of the run]


@dataclass(frozen=True)
class TaskResult:
    """One task's flights, as one estimator scored them."""

    env_id: str
    anchors: Anchors
    anchors_are_shipped: bool
    layouts: list[str]  # of each episode
    errors: dict[str, list[list[float]]]  # the objective's, by [entry][run][episode]
    decide_s: dict[str, float]  # each entry's median for an episode


@dataclass(frozen=True)
class Suite:
    """The tasks and episodes to fly. By default they are the published ones.

    Attributes:
        changes: Fields of `Task`, such as `maps`, to set on every task.
        also_score: More estimators to score the same flights, beside each task's.
        observe: The estimator that agents are shown, in place of the one that each asks for.
    """

    tasks: Sequence[str] = tuple(PRESETS)
    changes: Mapping[str, Any] | None = None
    episodes: int = EPISODES
    seed: int = SEED
    also_score: Sequence[str] = ()
    observe: str | None = None

    def task(self, name: str) -> Task:
        return Task(task=name, **{**PRESETS[task_name(name)].in_suite, **(self.changes or {})})

    @property
    def is_standard(self) -> bool:
        """Whether its scores compare with the published ones."""
        is_same = list(map(self.task, self.tasks)) == list(map(Suite().task, PRESETS))
        return is_same and (self.episodes, self.seed, self.observe) == (EPISODES, SEED, None)

    def conditions(self, name: str, scorer: str) -> dict[str, Any]:
        """All that a task's anchors depend on under one scorer, as JSON holds it."""
        task = self.task(name)
        first = task.test_arguments(scored=True)["maps"][0]
        unused = ["reward", *(() if task.task == VOLUME else VOLUME_RULES)]
        conditions = {
            "suite": SUITE_VERSION,
            "trials": TRIALS_VERSION,
            "generator": generator_version(task.maps),
            "episodes": self.episodes,
            "seed": self.seed,
            "task": {k: v for k, v in vars(task).items() if k not in unused}
            | {"estimator": scorer},
            "weights": EstimatorChoice(estimator_from(scorer)).name_for(first),
            "observed": self.observe,
            "blind": PRESETS[task.task].blind,
        }
        return json.loads(json.dumps(conditions, default=str))

    def fly(
        self,
        entries: Entries,
        measure_anchors: bool = False,
        device: str = "cpu",
        workers: int = 0,
        ray: str | None = None,
        progress: Callable[[int], object] = lambda episodes: None,
    ) -> dict[str, dict[str, TaskResult]]:
        """The results by [scorer][task]. Anchors are flown too, unless the shipped ones fit."""
        results: dict[str, dict[str, TaskResult]] = {}
        for name, runs in self._checked_runs(entries).items():
            task = self.task(name)
            scorers = {word: estimator_from(word) for word in (task.estimator, *self.also_score)}
            conditions = {word: self.conditions(name, word) for word in scorers}
            to_look_up = () if measure_anchors else scorers
            shipped = {word: shipped_anchors(conditions[word]) for word in to_look_up}
            contenders = {key: run for some in runs.values() for key, run in some.items()}
            if measure_anchors or not all(shipped.values()):
                contenders |= {word: word for word in (*PRESETS[name].blind, ORACLE)}
            arguments = task.test_arguments(scored=True) | {"device": device}
            trials = fixed_trials(len(arguments["maps"]), self.episodes, self.seed)
            observed = self.observe and estimator_from(self.observe)
            flying = fly_trials(contenders, trials, arguments, (), scorers, observed, workers, ray)
            flown: list[Outcome] = []
            for outcomes in flying:
                flown += outcomes
                progress(1)
            for word, scored in grouped(flown, attrgetter("scorer")).items():
                result = _result(task, runs, scored, conditions[word], shipped.get(word))
                results.setdefault(word, {})[name] = result
        return results

    def _checked_runs(self, entries: Entries) -> dict[str, Runs]:
        """Each task's runs. A mistake shows here, before anything is flown."""
        runs: dict[str, Runs] = {}
        for name in map(task_name, self.tasks):
            arguments = self.task(name).test_arguments(scored=True)
            runs[name] = {entry: _keyed(entry, runs_on(name, entries[entry])) for entry in entries}
            every_run = [run for some in runs[name].values() for run in some.values()]
            for run in every_run:
                needs_of(run, arguments["observation"], name)
                if is_bound(run):
                    raise ValueError(f"{run} is a bound, which is always shown, and no entry.")
            if name == VOLUME and len(self.tasks) > 1:
                _check_volumes(arguments, every_run)
        for entry in entries:
            counts = {name: len(own[entry]) for name, own in runs.items()}
            if len(set(counts.values())) > 1:
                raise ValueError(f"{entry} needs as many runs on every task, but has {counts}.")
        return runs


def _keyed(entry: str, runs: Sequence[AgentLike]) -> dict[str, AgentLike]:
    """A named run is its own key, so two entries that share it fly it once."""
    return {run if isinstance(run, str) else f"{entry}, run {n}": run for n, run in enumerate(runs)}


def _check_volumes(arguments: dict[str, Any], runs: Sequence[AgentLike]) -> None:
    """Settings and policies that serve every other task may not serve this one."""
    try:
        make_env(**arguments).reset(seed=0)
        for run in runs:
            needs = needs_of(run, arguments["observation"], VOLUME)
            make_agent(run, make_env(**arguments | needs), 0)
    except ValueError as error:
        raise ValueError(f"On {VOLUME}: {error} Or leave it out: --without {VOLUME}.") from error


def _result(
    task: Task, runs: Runs, outcomes: list[Outcome], conditions: Any, shipped: Anchors | None
) -> TaskResult:
    flights = grouped(outcomes, attrgetter("agent"))
    errors: dict[str, Any] = {key: [one.error for one in some] for key, some in flights.items()}
    return TaskResult(
        env_id=task.env_id,
        anchors=shipped or Anchors.of(conditions, errors),
        anchors_are_shipped=shipped is not None,
        layouts=[one.layout for one in next(iter(flights.values()))],
        errors={entry: [errors[key] for key in keys] for entry, keys in runs.items()},
        decide_s={
            entry: float(np.median([one.decide_s for one in outcomes if one.agent in keys]))
            for entry, keys in runs.items()
        },
    )
