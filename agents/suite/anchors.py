"""The two ends of a task's score: the best blind route is 0, and the oracle 1."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rme_models.run_folders.versions import versions
from uavradio_env.files.storage import read_record, write_json

FORMAT, FORMAT_VERSION = "uavradio-anchors", 1
SHIPPED = Path(__file__).with_name("anchors.json")
ORACLE = "oracle"


@dataclass(frozen=True)
class Anchors:
    """The errors of the best blind route and of the oracle on one task's episodes."""

    conditions: dict[str, Any]  # all that they depend on, as JSON holds it
    blind: str  # the candidate with the lowest mean error
    candidates: dict[str, float]  # each one's mean error
    blind_errors: list[float]  # on each episode, so that intervals can be paired
    oracle_errors: list[float]

    @classmethod
    def of(cls, conditions: dict[str, Any], errors: Mapping[str, Sequence[float]]) -> "Anchors":
        means = {name: float(np.mean(errors[name])) for name in conditions["blind"]}
        best = min(means, key=means.__getitem__)
        return cls(conditions, best, means, list(errors[best]), list(errors[ORACLE]))


def shipped_anchors(conditions: Mapping[str, Any]) -> Anchors | None:
    """The shipped anchors that were measured under exactly these conditions, or None."""
    if not SHIPPED.exists():
        return None
    stored = read_record(SHIPPED, FORMAT, FORMAT_VERSION, anchors=list)["anchors"]
    return next((Anchors(**one) for one in stored if one["conditions"] == conditions), None)


def write_anchors(path: Path, anchors: Iterable[Anchors], command: str) -> None:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "command": command}
    write_json(path, header | {"versions": versions(), "anchors": list(map(vars, anchors))}, None)
