"""An entry is one algorithm: on each task, an agent for each of its training runs."""

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from agents.registry import is_built_in
from agents.task import Task
from agents.trials import AgentLike
from rme_models import stored
from uavradio_env.files.digests import code_digest, digest
from uavradio_env.files.storage import read_json

# In a name or folder, "{task}" is the task's short name, and * matches any number of folders.
Entries = Mapping[str, AgentLike | Sequence[AgentLike]]


def entries_from(words: Iterable[str]) -> dict[str, list[str]]:
    """Each entry's runs, from words such as "planner", "mine=runs/a+runs/b" and "mine=runs/*"."""
    entries: dict[str, list[str]] = {}
    for word in dict.fromkeys(words):
        name, runs = word, [word]
        if not Path(word).is_dir():
            if named := re.fullmatch(r"([\w .-]+)=(.+)", word):
                name, word = named.groups()
            runs = [word] if Path(word).is_dir() else re.split(r"(?<!\de)\+", word)  # not 1e+3
        if name in entries:
            raise ValueError(f"Two entries are called {name}. Join the runs of one with +.")
        entries[name] = runs
    return entries


def runs_on(task: str, entry: AgentLike | Sequence[AgentLike]) -> list[AgentLike]:
    """An entry's runs on one task, with "{task}" filled in and each * expanded."""
    runs: list[AgentLike] = []
    for run in entry if isinstance(entry, Sequence) and not isinstance(entry, str) else [entry]:
        if callable(run):
            runs.append(run)
        elif "*" not in (word := os.fspath(run).replace("{task}", task)):
            runs.append(word)
        else:
            pattern, comma, options = word.partition(",")
            found = glob.glob(str(Path(pattern).expanduser()))  # noqa: PTH207  (may be absolute)
            if not (folders := sorted(filter(os.path.isdir, found))):
                raise ValueError(f"No folder fits {pattern}.")
            runs += [folder + comma + options for folder in folders]
    if not runs or any(runs.count(run) > 1 for run in runs):
        raise ValueError(f"An entry needs one or more runs, each named once, not {runs}.")
    return runs


def identity_of(run: AgentLike, task: Task) -> tuple[str, int | None]:
    """A digest of an agent, and the steps that it trained for, or None where nothing says.

    A policy's steps include those of the weights that it started from.
    """
    if callable(run):
        return digest(repr(run)), None
    if folder := task.policy_folder(word := os.fspath(run)):
        made: Any = read_json(folder / stored.CONFIG)
        steps = 0
        while isinstance(made, dict):
            made, steps = made.get("started_from"), steps + made.get("steps_done", 0)
        return stored.weights_name(folder).rpartition("@")[2], steps
    if is_built_in(word):
        return digest(word), 0
    return code_digest("agent", word), None
