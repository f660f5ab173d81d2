"""The commands behind a file, from those that made its inputs to its own, joined by &&."""

import itertools
import shlex
from collections.abc import Iterable
from pathlib import Path

from rme_models.registry import NAMES
from rme_models.stored import CONFIG
from uavradio_env.files.storage import read_json
from uavradio_env.rollouts.files import recorded_command

SHIPPED_NAMES = (*NAMES, "ppo")  # these never mean a folder of the same name


def with_inputs(command: str, weights: Iterable[str | None], rollouts: Iterable[str] = ()) -> str:
    """`command`, after those that make its inputs again. Shipped and unknown ones add nothing."""
    recorded = {}
    for word in filter(None, weights):
        name = word if Path(word).expanduser().is_dir() else word.partition(",")[0]  # no options
        if name not in SHIPPED_NAMES and (config := Path(name, CONFIG).expanduser()).is_file():
            recorded[name] = read_json(config).get("command")
    recorded |= {name: recorded_command(name) for name in rollouts}
    commands = []
    for name, line in recorded.items():
        if steps := split_commands(line):
            commands += [*steps[:-1], _writing_to(name, steps[-1])]  # it may have been moved
    return " && ".join(dict.fromkeys([*map(shlex.join, commands), command]))


def split_commands(line: object) -> list[list[str]]:
    """The words of each command. A file may hold anything, so only our own commands count."""
    try:
        words = shlex.split(line) if isinstance(line, str) else []
    except ValueError:
        return []
    groups = (list(group) for _, group in itertools.groupby(words, "&&".__eq__))
    return [group for group in groups if group[0] == "uavradio"]


def _writing_to(out: str, words: list[str]) -> list[str]:
    rest = words[4:] if words[2:3] == ["--out"] else words[2:]  # it is always the first option
    return [*words[:2], "--out", str(Path(out)), *rest]
