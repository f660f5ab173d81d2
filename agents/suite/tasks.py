"""What the suite flies, and the rules of an entry."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from agents.task import Task, estimator_from
from agents.trials import TRIALS_VERSION
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.files.digests import content_digest
from uavradio_env.flight.rules import VOLUME_RULES
from uavradio_env.maps.simulated import is_simulated
from uavradio_env.presets import HUNT, LOCATE, MEASURED, PAPER, V1_IDS, V1_SETTINGS, VOLUME

SUITE_VERSION = 2  # raise it with any change to `TASKS`, to their presets or to their estimators
SEED = 0
# Which estimator scores an entry, and the most steps that one of its runs may have trained for
OURS, OWN = "our estimator", "own estimator"
BUDGETS = {OURS: 100_000_000, OWN: 200_000_000}
PATTERNS = ("lawnmower", "spiral")


class SuiteTask(NamedTuple):
    episodes: int  # enough for an interval within 3 points, or 5 on Locate
    blind: tuple[str, ...] = (
        *PATTERNS,
        "coverage",
    )  # the one with the least error is the reference


TASKS = {
    LOCATE: SuiteTask(1500),
    "sparse": SuiteTask(400),
    "outage": SuiteTask(1000),
    VOLUME: SuiteTask(
        2400, (*PATTERNS, *(f"{one},layer={at}" for one in PATTERNS for at in (1, 2)))
    ),
    HUNT: SuiteTask(1000),
    PAPER: SuiteTask(200),
    MEASURED: SuiteTask(300),
}
# On the first every good route is level, and the second has few sites.
NOT_IN_AGGREGATE = (PAPER, MEASURED)


def suite_task(name: str, changes: Mapping[str, Any] | None = None) -> Task:
    """A task as the suite flies it: with its id's defaults, by waypoints."""
    return Task(task=V1_IDS.get(name, name), **V1_SETTINGS | dict(changes or {}))


def conditions_of(task: Task, episodes: int, seed: int) -> dict[str, Any]:
    """All that makes two results of a task comparable, as JSON holds it."""
    first = task.test_arguments(scored=True)["maps"][0]
    estimator = estimator_from(task.estimator)
    unused = ["reward", "observation", *(() if task.task == VOLUME else VOLUME_RULES)]
    unused += () if task.transmitters_known else ("transmitters_known",)
    conditions = {key: value for key, value in vars(task).items() if key not in unused} | {
        "estimator": EstimatorChoice(estimator).name_for(first) if estimator else "",
        "maps_digest": "" if is_simulated(task.maps) else content_digest(task.maps),
        "episodes": episodes,
        "seed": seed,
        "suite": SUITE_VERSION,
        "trials": TRIALS_VERSION,
    }
    return json.loads(json.dumps(conditions))


def is_standard(conditions: Mapping[str, Any]) -> bool:
    """Whether a task was flown as it is published."""
    name = conditions["task"]
    return conditions == conditions_of(suite_task(name), TASKS[name].episodes, SEED)
