"""Checking a stored result: its flights are flown and scored again, with no code of the agent's."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any, ClassVar

import numpy as np

from agents.registry import member_seed
from agents.suite.flights import Suite, errors_of
from agents.suite.results import REFERENCES, Run, TaskResult, packed, shipped_references, unpacked
from agents.suite.tasks import OURS
from agents.task import Task
from agents.trials import fixed_trials
from rme_models.registry import NAMES, as_recorded
from uavradio_env.arguments import naming
from uavradio_env.envs.view import UavView

# Of a run's mean error. Another processor's rounding may move an estimated transmitter.
TOLERANCE = 0.005


class Recorded:
    """An agent that repeats a run's actions. It knows each episode and UAV by its seed."""

    needs: ClassVar = {"observation": "vector", "estimator": None}

    def __init__(self, run: Run, seed: int, uavs: int) -> None:
        seeds = [trial.seed for trial in fixed_trials(1, len(run.flights), seed)]
        self._entry, self._uavs = run.entry, uavs
        self._flights = {
            member_seed(one, uav): (flight, uav)
            for one, flight in zip(seeds, run.flights, strict=True)
            for uav in range(uavs)
        }

    def __call__(self, env: UavView, seed: int) -> "_Repeater":
        (flight, uav), space = self._flights[seed], env.action_space
        actions = unpacked(flight).reshape(-1, self._uavs, *space.shape or ())[:, uav]
        return _Repeater(iter(actions.astype(space.dtype)), self._entry)


class _Repeater:
    def __init__(self, actions: Iterator[Any], entry: str) -> None:
        self._actions, self._entry = actions, entry

    def reset(self) -> None:
        pass

    def act(self, observation: Any) -> Any:
        if (action := next(self._actions, None)) is None:
            raise ValueError(f"A flight of {self._entry} stops before its episode ends.")
        return action


def replayed(
    result: TaskResult,
    given: Suite = Suite(),  # noqa: B008  (it is frozen)
    progress: Callable[[int], object] = lambda episodes: None,
) -> TaskResult:
    """The result with the errors that its flights give today. A difference is a `ValueError`.

    `given` has what no file may name: an entry's own `estimator`, and as `changes` a user's
    `objective` or the place of the `maps`. It also says where to run.
    """
    name = result.conditions["task"]
    suite = _suite_of(result, given)
    now = suite.conditions(name)
    moved = {"maps"} if now["maps_digest"] else set()  # a dataset is known by its contents
    if other := [key for key in now.keys() - moved if result.conditions.get(key) != now[key]]:
        raise ValueError(f"{name} was flown with another {', '.join(sorted(other))} than is here.")
    shipped = shipped_references(result.conditions)
    for run in result.runs:
        if shipped and run.entry in REFERENCES:
            if run.errors != shipped.reference(run.entry).errors:
                raise ValueError(f"On {name}, the {run.entry} is not the published one.")
        elif not run.flights:
            raise ValueError(f"On {name}, {run.row} has no flights to check.")

    runs = {str(number): run for number, run in enumerate(result.runs) if run.flights}
    if not runs:
        raise ValueError(f"There is no flight of {name} to check.")
    words = {key: _scorer(run, suite.task(name), given.estimator) for key, run in runs.items()}
    agents = {key: Recorded(run, suite.seed, now["uavs"]) for key, run in runs.items()}
    flown = suite.outcomes(name, agents, {word: word for word in words.values()}, progress)
    checked = list(result.runs)
    for key, run in runs.items():
        outcomes = flown[key, words[key]]
        errors, said = errors_of(outcomes), np.mean(run.errors)
        if outcomes[0].weights != run.estimator:
            raise ValueError(f"{run.row} was scored by {run.estimator}, not {outcomes[0].weights}.")
        if [packed(one.actions) for one in outcomes] != run.flights:
            raise ValueError(f"On {name}, a flight of {run.row} goes on after its episode ends.")
        if abs(np.mean(errors) - said) > TOLERANCE * abs(said):
            raise ValueError(
                f"On {name}, the flights of {run.row} give a mean error of {np.mean(errors):.4g} "
                f"{result.unit}, and the file says {said:.4g}."
            )
        checked[int(key)] = replace(run, errors=errors)
    return replace(result, runs=checked)


def _suite_of(result: TaskResult, given: Suite) -> Suite:
    """A name in a file is never imported, so only built-in ones are taken from it."""
    stored, name = result.conditions, result.conditions["task"]
    changes = {one.name: stored[one.name] for one in fields(Task) if one.name in stored}
    changes = {key: tuple(one) if isinstance(one, list) else one for key, one in changes.items()}
    changes["estimator"] = _built_in(stored["estimator"]) or "default"
    if naming.is_own(str(changes["objective"]).partition(",")[0]) and "objective" not in (
        given.changes or {}
    ):
        raise ValueError(
            f"{name} has the objective {changes['objective']}. Give it as --objective."
        )
    del changes["task"]
    changes |= given.changes or {}
    return replace(given, changes=changes, episodes=stored["episodes"], seed=stored["seed"])


def _scorer(run: Run, task: Task, own: str | None) -> str:
    if run.track == OURS or task.estimator == "none":
        return task.estimator
    if word := _built_in(run.estimator) or own:
        return word
    raise ValueError(f"{run.row} was scored by {run.estimator}. Give that as --estimator.")


def _built_in(weights: str) -> str | None:
    """The word that loads an estimator which a file names, if it is one of ours."""
    return (
        "none" if not weights else as_recorded(weights) if as_recorded(weights) in NAMES else None
    )
