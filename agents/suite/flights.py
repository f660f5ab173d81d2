"""Flying entries over the suite's episodes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from agents.evaluation import Outcome, fly_trials, grouped
from agents.registry import is_bound, make_agent, needs_of
from agents.suite.entries import Entries, identity_of, runs_on
from agents.suite.results import (
    BLIND_ROW,
    ORACLE_ROW,
    REFERENCES,
    Results,
    Run,
    TaskResult,
    packed,
    shipped_references,
)
from agents.suite.tasks import OURS, OWN, SEED, TASKS, conditions_of, suite_task
from agents.task import Task, estimator_from, make_env
from agents.trials import AgentLike, fixed_trials
from uavradio_env.arguments import naming
from uavradio_env.presets import task_name

ORACLE = "oracle"

Runs = dict[str, dict[str, AgentLike]]  # on one task, by [entry][a key of the run]


@dataclass(frozen=True)
class Suite:
    """The tasks and episodes to fly. By default they are the published ones.

    Attributes:
        changes: Fields of `Task`, such as `maps`, to set on every task.
        episodes: Of every task, in place of its own number.
        estimator: The entries' own, which scores them and puts them on the second track. The
            references are still scored by the task's.
        observe: The estimator that agents are shown, in place of the one that each asks for.
        training_steps: The steps that each run trained for, where its files do not say.
    """

    tasks: Sequence[str] = tuple(TASKS)
    changes: Mapping[str, Any] | None = None
    episodes: int | None = None
    seed: int = SEED
    estimator: str | None = None
    observe: str | None = None
    training_steps: int | None = None
    device: str = "cpu"
    workers: int = 0
    ray: str | None = None

    def task(self, name: str) -> Task:
        return suite_task(task_name(name), self.changes)

    def episodes_of(self, name: str) -> int:
        return TASKS[task_name(name)].episodes if self.episodes is None else self.episodes

    def conditions(self, name: str) -> dict[str, Any]:
        return conditions_of(self.task(name), self.episodes_of(name), self.seed)

    def fly(
        self,
        entries: Entries,
        measure_references: bool = False,
        progress: Callable[[int], object] = lambda episodes: None,
    ) -> Results:
        """Each task's result. The references are flown too, unless the shipped ones fit."""
        results = {}
        for name, runs in self._checked_runs(entries).items():
            task, conditions = self.task(name), self.conditions(name)
            shipped = None if measure_references else shipped_references(conditions)
            contenders = {key: run for some in runs.values() for key, run in some.items()}
            blind = [] if shipped else _blind_routes(task)
            contenders |= {word: word for word in ([] if shipped else [*blind, ORACLE])}
            track = OWN if self.estimator else OURS
            scorers = {} if shipped and self.estimator else {OURS: task.estimator}
            scorers[track] = (
                self.estimator if self.estimator and conditions["estimator"] else task.estimator
            )
            flown = self.outcomes(name, contenders, scorers, progress)
            result = shipped or self._references(task, conditions, flown, blind)
            own = [
                self._run(entry, run, task, flown[key, track])
                for entry, some in runs.items()
                for key, run in some.items()
            ]
            results[name] = replace(result, runs=own + result.runs)
        return results

    def outcomes(
        self,
        name: str,
        contenders: Mapping[str, AgentLike],
        scorers: Mapping[str, str],
        progress: Callable[[int], object],
    ) -> dict[tuple[str, str], list[Outcome]]:
        """Every episode of a task, by the keys of the contender and of the scorer."""
        arguments = self.task(name).test_arguments(scored=True) | {"device": self.device}
        trials = fixed_trials(len(arguments["maps"]), self.episodes_of(name), self.seed)
        estimators = {key: estimator_from(word) for key, word in scorers.items()}
        observed, flown = self.observe and estimator_from(self.observe), list[Outcome]()
        for outcomes in fly_trials(
            contenders, trials, arguments, (), estimators, observed, self.workers, self.ray
        ):
            flown += outcomes
            progress(1)
        return grouped(flown, attrgetter("agent", "scorer"))

    def _references(
        self,
        task: Task,
        conditions: dict[str, Any],
        flown: Mapping[Any, list[Outcome]],
        blind: list[str],
    ) -> TaskResult:
        routes = [self._run(BLIND_ROW, word, task, flown[word, OURS]) for word in blind]
        means = {run.agent: float(np.mean(run.errors)) for run in routes}
        best = min(routes, key=lambda run: means[run.agent])
        oracle = self._run(ORACLE_ROW, ORACLE, task, flown[ORACLE, OURS])
        _, layouts = np.unique([one.layout for one in flown[ORACLE, OURS]], return_inverse=True)
        unit = task.make_objective().unit
        return TaskResult(conditions, task.env_id, unit, layouts.tolist(), means, [best, oracle])

    def _run(self, entry: str, agent: AgentLike, task: Task, outcomes: list[Outcome]) -> Run:
        digest, steps = identity_of(agent, task)
        is_stated = steps is None or (outcomes[0].scorer == OWN and self.training_steps is not None)
        return Run(
            entry=entry,
            agent=getattr(agent, "__name__", "") if callable(agent) else os.fspath(agent),
            digest=digest,
            training_steps=self.training_steps if is_stated else steps,
            track=outcomes[0].scorer,
            estimator=outcomes[0].weights,
            decide_s=float(np.median([one.decide_s for one in outcomes])),
            errors=errors_of(outcomes),
            flights=[packed(one.actions) for one in outcomes],
        )

    def _checked_runs(self, entries: Entries) -> dict[str, Runs]:
        """Each task's runs. A mistake shows here, before anything is flown."""
        if taken := entries.keys() & set(REFERENCES):
            raise ValueError(f"An entry cannot be called {taken.pop()!r}.")
        runs: dict[str, Runs] = {}
        for name in map(task_name, self.tasks):
            arguments = self.task(name).test_arguments(scored=True)
            runs[name] = {entry: _keyed(entry, runs_on(name, entries[entry])) for entry in entries}
            every_run = [run for some in runs[name].values() for run in some.values()]
            for run in every_run:
                needs_of(run, arguments["observation"], name)
                if is_bound(run):
                    raise ValueError(f"{run} is a reference, which is always shown, and no entry.")
            if len(self.tasks) > 1:
                _check_task(name, arguments, every_run)
        return runs


def errors_of(outcomes: Sequence[Outcome]) -> list[float]:
    """As a file holds them: in the objective's unit, to five digits."""
    return [float(f"{one.error_in_unit:.5g}") for one in outcomes]


def _blind_routes(task: Task) -> list[str]:
    """The task's, less those that name a layer which its volumes lack."""
    layers, words = len(task.test_arguments(scored=True)["maps"][0].signal), TASKS[task.task].blind
    return [word for word in words if naming.with_options(word)[1].get("layer", 0) < layers]


def _keyed(entry: str, runs: Sequence[AgentLike]) -> dict[str, AgentLike]:
    """A named run is its own key, so two entries that share it fly it once."""
    return {run if isinstance(run, str) else f"{entry}, run {n}": run for n, run in enumerate(runs)}


def _check_task(name: str, arguments: dict[str, Any], runs: Sequence[AgentLike]) -> None:
    """Settings and policies that serve the other tasks may not serve this one."""
    try:
        make_env(**arguments).reset(seed=0)
        for run in runs:
            make_agent(
                run, make_env(**arguments | needs_of(run, arguments["observation"], name)), 0
            )
    except ValueError as error:
        raise ValueError(f"On {name}: {error} Or leave it out: --without {name}.") from error
