"""The folder of a training run: its settings, and the rule for going on from it."""

import dataclasses
import json
import shlex
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rme_models import stored
from rme_models.runs import checkpoint
from rme_models.runs.versions import versions
from uavradio_env.storage import read_json, read_record, write_json

FILE = "run.json"
FORMAT, FORMAT_VERSION = "uavradio-run", 1


def open_run(
    subcommand: str, settings: Any, may_change: Collection[str], progress: str = checkpoint.FILE
) -> dict[str, Any]:
    """Claim `settings.out`, or check that it holds this same run, and return the run's record.

    `progress` is the file that shows that there is work in the folder to go on from.
    """
    folder = Path(settings.out)
    record = new_record(subcommand, settings)
    plain = record["settings"]
    if (folder / FILE).exists():
        earlier = read_record(folder / FILE, FORMAT, FORMAT_VERSION, command=str, settings=dict)
        if earlier["command"].split()[1:2] != [subcommand]:
            raise FileExistsError(f"{folder} holds another kind of run. Choose another --out.")
        changed = [
            key
            for key in plain
            if key not in may_change and earlier["settings"].get(key) != plain[key]
        ]
        has_checkpoint = (folder / progress).exists()
        if (folder / stored.WEIGHTS).exists() and not has_checkpoint:
            raise FileExistsError(
                f"{folder} holds weights but no checkpoint. Choose another --out."
            )
        if changed and has_checkpoint:
            raise FileExistsError(
                f"{folder} holds a run with other settings ({', '.join(changed)}). Choose another "
                f"--out, or resume it with: {earlier['command']}"
            )
        if has_checkpoint and "steps" in plain:
            record |= {key: earlier[key] for key in ("id", "earlier_commands") if key in earlier}
            if settings.steps < checkpoint.step_of(folder):
                raise ValueError(f"{folder} is already past step {settings.steps:,}.")
            if settings.steps != earlier["settings"].get(
                "steps"
            ):  # which changes the learning rates
                record["earlier_commands"] = [
                    *record.get("earlier_commands", []),
                    earlier["command"],
                ]
    elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise FileExistsError(f"{folder} holds other files. Choose a new or empty folder as --out.")
    write_json(folder / FILE, record)
    return record


def new_record(subcommand: str, settings: Any) -> dict[str, Any]:
    plain = json.loads(json.dumps(dataclasses.asdict(settings), default=str))
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "id": uuid.uuid4().hex[:12],
        "command": _command(subcommand, plain, type(settings)()),
        "settings": plain,
        "versions": versions(),
    }


def provenance(record: dict[str, Any], step: int) -> dict[str, Any]:
    """What is stored beside weights to say how they were made."""
    kept = ("command", "earlier_commands", "settings", "versions")
    return {"steps_done": step} | {key: record[key] for key in kept if key in record}


def origin_of(folder: Path) -> dict[str, Any]:
    """What is stored beside weights that began as this folder's."""
    config = read_json(folder / stored.CONFIG)
    made = {key: config[key] for key in ("command", "steps_done", "started_from") if key in config}
    return {"started_from": {"weights": stored.weights_name(folder)} | made}


def _command(subcommand: str, plain: dict[str, Any], defaults: Any) -> str:
    """The command line that gives these settings."""
    usual = json.loads(json.dumps(dataclasses.asdict(defaults), default=str))
    return shlex.join(["uavradio", subcommand, *_flags(plain, usual)])


def _flags(plain: dict[str, Any], usual: dict[str, Any]) -> list[str]:
    words = []
    for key, value in plain.items():
        if isinstance(value, dict):
            words += _flags(value, usual[key])
        elif value != usual[key]:
            words.append(f"--{'no-' * (value is False)}{key.replace('_', '-')}")
            if not isinstance(value, bool):
                words += map(str, value if isinstance(value, list) else [value])
    return words
