"""Whether the shipped policies owe their lead to their readings, or to their estimator's flaws."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from agents.registry import needs_of
from agents.suite.flights import Suite
from agents.suite.results import BLIND_ROW, shipped_references
from agents.task import Task
from agents.trials import AgentSpec, Trial
from rme_models import load_estimator, metrics
from rme_models.comparison.scores import value_and_interval
from rme_models.comparison.summary import written
from uavradio_env import open_maps
from uavradio_env.estimation.estimator import estimate_once
from uavradio_env.objectives.objective import error_of
from uavradio_env.objectives.registry import make_objective

TASKS = ("locate", "sparse", "outage")
# For each row: the estimator that scores, and whether the flight heard another transmitter.
CASES = {
    "as in the suite": ("filter-net", False),
    "given another map's readings": ("filter-net", True),
    "scored by accurate": ("accurate", False),
}


def lead_rows(flights: int) -> Iterator[tuple[str, ...]]:
    """Compare each task's shipped policy with its best blind route, in each of the `CASES`."""
    for name in TASKS:
        task, anchors = Task(task=name), shipped_references(Suite().conditions(name))
        assert anchors, "the tests check that the shipped anchors fit"
        route = anchors.reference(BLIND_ROW).agent
        policy, blind = (_errors(agent, task, flights) for agent in ("ppo", route))
        layouts = [str(index // 2) for index in range(flights)]
        for case in CASES:
            own, other = (metrics.bootstrapped_mean(one[case], layouts) for one in (policy, blind))
            change = written(value_and_interval(own / other - 1), "+.0%")
            yield f"{name}: ppo {case}", change, f"against {route}'s {other[0]:.3g}"


def _errors(agent: str, task: Task, flights: int) -> dict[str, list[float]]:
    """A test layout has two maps. The other is read at the same cells, with the same noise."""
    maps = open_maps(task.maps, "test", maps_per_layout=2)
    arguments = task.env_arguments() | {"maps": maps} | needs_of(agent, task=task.task)
    spec, objective = AgentSpec(agent, arguments), make_objective(task.objective)
    estimators = {name: load_estimator(name) for name, _ in CASES.values()}
    errors = defaultdict(list)
    for index in range(flights):
        episode = spec.fly(Trial(index, seed=index))
        cells, heard = episode.cells.astype(np.int64), episode.radio_map
        noise = episode.values - heard.signal[tuple(cells.T)]
        for case, (name, is_misled) in CASES.items():
            truth = maps[index ^ 1] if is_misled else heard
            values = truth.signal[tuple(cells.T)] + noise
            estimate = estimate_once(estimators[name], truth.site, cells, values)
            errors[case].append(error_of(objective, estimate, cells, truth))
    return errors
