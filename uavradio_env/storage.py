"""What every stored file has in common: a format version, and no half-written state."""

import errno
import glob
import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from uavradio_env import checks

PICTURES = (".png", ".jpg", ".pdf", ".svg")
MAX_JSON_BYTES = 256 * 2**20


def check_format(header: Mapping[str, Any], kind: str, version: int, path: Path) -> None:
    """Refuse a file of another kind, or from a later release."""
    found, number = (str(header.get(key, "")) for key in ("format", "format_version"))
    if found != kind:
        raise ValueError(f"{path} is not a {kind} file" + (f", but {found}." if found else "."))
    if number not in map(str, range(1, version + 1)):
        raise ValueError(
            f"{path} has format version {number or 'none'}, and this release reads up to "
            f"{version}. Upgrade UAVRadioMap."
        )


def read_json(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_JSON_BYTES // 2**20} MB for JSON.")
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{path} is cut off or is not a JSON object: {error}") from error


def read_record(path: Path, kind: str, version: int, **types: type) -> dict[str, Any]:
    """One of our JSON files, which must have these keys with values of these types."""
    record = read_json(path)
    check_format(record, kind, version, path)
    for key, wanted in types.items():
        if not isinstance(record.get(key), wanted):
            raise ValueError(f"{path} has no proper {key!r}. Undo any edit, or make it again.")
    return record


def write_json(path: Path, content: Mapping[str, Any], indent: int | None = 2) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=indent) + "\n", encoding="utf-8")


def check_output(path: Path, overwrite: bool, suffixes: Collection[str] = ()) -> None:
    """Call this before the work, so that none is lost to a bad name."""
    if suffixes:
        checks.one_of("file type", path.suffix.lower(), suffixes)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or pass --overwrite.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Make room, and run the same command again."
            raise OSError(f"Cannot write {path}: {error.strerror}. {remedy}") from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def _remove_abandoned(path: Path) -> None:
    """A process that is killed leaves its temporary file, which may be large."""
    for partial in path.parent.glob(f".{glob.escape(path.stem)}.*.partial{path.suffix}"):
        process = partial.name.removeprefix(f".{path.stem}.").partition(".")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            partial.unlink(missing_ok=True)
