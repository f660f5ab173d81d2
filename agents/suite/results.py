"""Results of the suite, their files, and joining several.

A file is JSON of the format `uavradio-suite`, version 2. It has the `command`, the `versions`, the
`standings`, the `tasks`, and `is_standard`, which is true if every task was flown as published.
Each of the `tasks` has:

- `conditions`: the task's settings, its `estimator` with a digest, a `maps_digest` for a dataset,
  the `episodes`, the `seed`, and the versions of the `suite` and of its `trials`.
- `env_id`, and the `unit` of the errors.
- `layouts`: a number for each episode. Episodes in one city share it.
- `candidates`: the mean error of each blind route.
- `runs`: the entries' runs, and then the two references. Each has its `entry`, `agent`, `digest`,
  `training_steps`, `track`, the `estimator` that scored it, `decide_s`, and for each episode one of
  the `errors` and one of the `flights`.

A flight is its actions as little-endian float32, in the order [step, UAV, part], in base64. A
policy's `digest` is that of its weights. That of a user's agent covers its module, the modules
beside it that it imports, and the files that its options name.

`standings[entry]` has the `iqm`, the `profile` at each 2% from 0 to 150%, and under `tasks` each
one's `runs`, `training_steps`, `is_within_budget`, `error` and `score`. A task that locates adds
the `median` and `share_near`. The aggregates, the error and the score are null, or have a `value`,
an `interval`, and an `interval_over_runs`, which resamples the runs alone.

The references' errors ship in `agents/suite/anchors.json`, in the same format but with no flights.
Under any other conditions they are flown anew, at about a second of one core for each episode.
Version 1 kept no flights, so it can be neither verified nor joined.
"""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from agents.suite.tasks import BUDGETS, OURS, TASKS
from rme_models.run_folders.versions import versions
from uavradio_env.arguments import checks
from uavradio_env.files.storage import check_format, read_json, write_json
from uavradio_env.maps.simulated import generator_version, is_simulated

FORMAT, FORMAT_VERSION = "uavradio-suite", 2
ANCHORS = Path(__file__).with_name("anchors.json")
BLIND_ROW, ORACLE_ROW = REFERENCES = "best blind route", "oracle (reference)"


@dataclass(frozen=True)
class Run:
    """One agent's flights over one task's episodes. An entry has a run for each training seed."""

    entry: str
    agent: str
    digest: str  # of the agent's weights, or of its code and the files that its options name
    training_steps: int | None  # None if it was not stated
    track: str
    estimator: str  # the name and digest of the one that scored, or "" if none did
    decide_s: float  # the median for an episode
    errors: list[float]  # of each episode, in the task's unit
    flights: list[str]  # each episode's `packed` actions. The shipped references keep none

    @property
    def row(self) -> str:
        return self.entry if self.track == OURS else f"{self.entry} ({self.track})"


@dataclass(frozen=True)
class TaskResult:
    """The runs on one task. The two `REFERENCES` are among them."""

    conditions: dict[str, Any]
    env_id: str
    unit: str
    layouts: list[int]  # episodes with the same number share a city
    candidates: dict[str, float]  # the mean error of each blind route
    runs: list[Run]

    def reference(self, row: str) -> Run:
        return next(run for run in self.runs if run.entry == row)

    @property
    def references(self) -> list[Run]:
        return list(map(self.reference, REFERENCES))


Results = dict[str, TaskResult]  # by the task's short name


def packed(actions: np.ndarray) -> str:
    return base64.b64encode(actions.astype("<f4").tobytes()).decode()


def unpacked(flight: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(flight), "<f4")


def write_results(path: Path, results: Results, command: str, **more: Any) -> None:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "command": command}
    tasks = {name: asdict(one) for name, one in results.items()}
    write_json(path, header | {"versions": versions()} | more | {"tasks": tasks}, None)


def write_anchors(path: Path, results: Results, command: str) -> None:
    """Write the references without their flights, as they ship. The file keeps its other tasks."""
    light = {
        name: replace(one, runs=[replace(run, flights=[]) for run in one.references])
        for name, one in results.items()
    }
    kept = read_results(path) if path.exists() else {}
    write_results(path, kept | light, command)


def read_results(path: Path) -> Results:
    """The results in a file. It is refused if its simulated maps have changed since."""
    check_format(record := read_json(path), FORMAT, FORMAT_VERSION, path)
    if record["format_version"] == 1:
        raise ValueError(f"{path} is of suite 1, which kept no flights. Fly its agents again.")
    try:
        results = {name: _checked(name, one) for name, one in record["tasks"].items()}
        sources = [one.conditions["maps"] for one in results.values()]
        changed = max(map(generator_version, filter(is_simulated, sources)), default=0)
        is_outdated = changed > record["versions"]["generator"]
    except (KeyError, TypeError, AttributeError, StopIteration, ValueError) as error:
        raise ValueError(
            f"{path} is damaged ({error!r}). Undo any edit, or make it again."
        ) from error
    if is_outdated:
        raise ValueError(f"The simulated maps have changed since {path} was made. Fly it again.")
    return results


def _checked(name: str, stored: Mapping[str, Any]) -> TaskResult:
    result = TaskResult(**{**stored, "runs": [Run(**run) for run in stored["runs"]]})
    conditions, episodes = result.conditions, len(result.layouts)
    if name not in TASKS or (conditions["task"], conditions["episodes"]) != (name, episodes):
        raise ValueError(f"{name} is not the task of its conditions")
    checks.whole_number("seed", conditions["seed"], 0)
    words = [result.unit, *(conditions[key] for key in ("maps", "objective", "estimator"))]
    for run in [*result.runs, *result.references]:
        words += [run.entry, run.digest, run.estimator, *run.flights]
        checks.one_of("track", run.track, BUDGETS)
        checks.whole_number("training_steps", run.training_steps or 0, 0)
        is_whole = np.shape(run.errors) == (episodes,) and len(run.flights) in (0, episodes)
        if not (is_whole and episodes and np.isfinite(run.errors).all()):
            raise ValueError(f"{run.entry} lacks an error and a flight for each episode")
    if not all(isinstance(word, str) for word in words):
        raise ValueError("a name or a flight is not text")
    return result


def shipped_references(conditions: Mapping[str, Any]) -> TaskResult | None:
    """The best blind route and the oracle, if they ship for exactly these conditions."""
    shipped = read_results(ANCHORS).get(conditions["task"]) if ANCHORS.exists() else None
    return shipped if shipped and shipped.conditions == conditions else None


def merged(files: Iterable[Path]) -> Results:
    """Several files as one. Runs under one name are one entry, and a repeated run counts once."""
    results: Results = {}
    for path in files:
        for name, result in read_results(path).items():
            first = results.setdefault(name, result)
            if other := [k for k, v in first.conditions.items() if result.conditions.get(k) != v]:
                raise ValueError(
                    f"{path} flew {name} with another {', '.join(other)} than an earlier file, so "
                    "their scores do not compare."
                )
            known = {(run.row, run.digest, run.estimator) for run in first.runs}
            new = [run for run in result.runs if (run.row, run.digest, run.estimator) not in known]
            new = [run for run in new if run.entry not in REFERENCES]
            results[name] = replace(first, runs=first.runs + new)
    return {name: results[name] for name in TASKS if name in results}
