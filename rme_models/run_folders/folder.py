"""The folder of a training run: its settings, and the rule for going on from it."""

import dataclasses
import json
import shlex
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rme_models import stored
from rme_models.run_folders import checkpoint
from rme_models.run_folders.lineage import split_commands, with_inputs
from rme_models.run_folders.versions import versions
from uavradio_env.files.digests import content_digest
from uavradio_env.files.storage import read_json, read_record, write_json

FILE = "run.json"
FORMAT, FORMAT_VERSION = "uavradio-run", 1
Record = dict[str, Any]


def open_run(
    subcommand: str,
    settings: Any,
    may_change: Collection[str],
    progress: str = checkpoint.FILE,
    own_layers: str | None = None,
) -> Record:
    """Claim `settings.out`, or check that it holds this same run, and return the run's record.

    `progress` is the file that shows that there is work in the folder to go on from.
    `own_layers` describes the user's own network, which may have been edited since.
    """
    folder = Path(settings.out)
    record = new_record(subcommand, settings)
    if own_layers:
        record["own_layers"] = own_layers
    plain = record["settings"]
    sources = [plain["task"]["maps"]] if "task" in plain else plain.get("maps", [])
    record["data"] = {name: content_digest(name) for name in (*sources, *plain.get("rollouts", ()))}
    if (folder / FILE).exists():
        earlier = read_record(folder / FILE, FORMAT, FORMAT_VERSION, command=str, settings=dict)
        if earlier["command"].split()[1:2] != [subcommand]:
            raise FileExistsError(f"{folder} holds another kind of run. Choose another --out.")
        if (folder / progress).exists():
            _check_same_run(folder, earlier, record, as_json(type(settings)()), may_change)
            if "steps" in plain:
                record |= _continuation(folder, earlier, settings.steps)
        elif (folder / stored.WEIGHTS).exists():
            raise FileExistsError(
                f"{folder} holds weights but no checkpoint. Choose another --out."
            )
    elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise FileExistsError(f"{folder} holds other files. Choose a new or empty folder as --out.")
    write_json(folder / FILE, record)
    weights = plain.get("start_from"), plain.get("task", {}).get("estimator")
    return record | {"lineage": with_inputs(record["command"], weights, plain.get("rollouts", ()))}


def _check_same_run(
    folder: Path, earlier: Record, record: Record, usual: Record, may_change: Collection[str]
) -> None:
    """Refuse to go on from an `earlier` run whose settings, data or own network differ."""
    # A setting that is newer than the run was at its `usual` value, within its task too.
    before, now = usual | earlier["settings"], record["settings"]
    if "task" in usual and isinstance(before["task"], dict):
        before["task"] = usual["task"] | before["task"]
    if changed := [key for key in now if key not in may_change and before[key] != now[key]]:
        raise FileExistsError(
            f"{folder} holds a run with other settings ({', '.join(changed)}). Choose another "
            f"--out, or resume it with: {earlier['command']}"
        )
    digests = record["data"] | earlier.get("data", {})
    if stale := [name for name, digest in record["data"].items() if digests[name] != digest]:
        raise FileExistsError(
            f"{' and '.join(stale)} changed after {folder} began to learn from it. Choose "
            "another --out, with --start-from to keep what it has learnt."
        )
    if earlier.get("own_layers") != record.get("own_layers"):
        raise FileExistsError(
            f"Your network's layers have changed since {folder} was trained. Choose another "
            f"--out, or restore those in {folder / FILE}."
        )


def _continuation(folder: Path, earlier: Record, steps: int) -> Record:
    """What a run of so many `steps` keeps of the `earlier` run that it goes on from."""
    if steps < checkpoint.step_of(folder):
        raise ValueError(f"{folder} is already past step {steps:,}.")
    kept: Record = {key: earlier[key] for key in ("id", "earlier_commands") if key in earlier}
    # Other steps give other learning rates, so the weights owe something to both commands.
    if steps != earlier["settings"].get("steps"):
        kept["earlier_commands"] = [*kept.get("earlier_commands", []), earlier["command"]]
    return kept


def settings_as_begun(out: Path) -> Record:
    """A run keeps the settings that it began with, though a later release would choose others."""
    begun = read_json(out / FILE).get("settings") if (out / FILE).exists() else None
    return begun if isinstance(begun, dict) else {}


def new_record(subcommand: str, settings: Any) -> Record:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "id": uuid.uuid4().hex[:12],
        "command": shlex.join(["uavradio", subcommand, *flags_for(settings)]),
        "settings": as_json(settings),
        "versions": versions(),
    }


def provenance(record: Record, step: int) -> Record:
    """What is stored beside weights to say how they were made."""
    keys = "earlier_commands", "settings", "versions"
    kept = {key: record[key] for key in keys if key in record}
    return {"steps_done": step, "command": record["lineage"]} | kept


def origin_of(folder: Path) -> Record:
    """What is stored beside weights that began as this folder's."""
    config = read_json(folder / stored.CONFIG)
    made = {key: config[key] for key in ("command", "steps_done", "started_from") if key in config}
    if commands := split_commands(config.get("original_command", made.get("command"))):
        made["command"] = shlex.join(commands[-1])  # its inputs' would be repeated at every stage
    return {"started_from": {"weights": stored.weights_name(folder)} | made}


def flags_for(settings: Any) -> list[str]:
    """The command line's words that give this dataclass of settings."""
    return _flags(as_json(settings), as_json(_left_out(settings)))


def _left_out(settings: Any) -> Any:
    """The settings that an empty command line gives. A task's are those of its preset."""
    if hasattr(settings, "left_out"):
        return settings.left_out()
    own = {"task": _left_out(settings.task)} if hasattr(settings, "task") else {}
    return type(settings)(**own)


def as_json(settings: Any) -> Record:
    """A dataclass of settings as it is read back from JSON, with lists and text."""
    return json.loads(json.dumps(dataclasses.asdict(settings), default=str))


def _flags(plain: Record, usual: Record) -> list[str]:
    words = []
    for key, value in plain.items():
        if isinstance(value, dict):
            words += _flags(value, usual[key])
        elif value != usual[key]:
            words.append(f"--{'no-' * (value is False)}{key.replace('_', '-')}")
            if not isinstance(value, bool):
                words += map(str, value if isinstance(value, list) else [value])
    return words
