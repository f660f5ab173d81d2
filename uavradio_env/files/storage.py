"""What every stored file has in common: a format version, and no half-written state."""

import errno
import glob
import json
import os
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import psutil

from uavradio_env.arguments import checks

PICTURES = (".png", ".jpg", ".pdf", ".svg")
MAX_JSON_BYTES = 256 * 2**20

_postponed: ContextVar[set[Path] | None] = ContextVar("postponed", default=None)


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
    write_text(path, json.dumps(content, indent=indent) + "\n")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8, which appears at `path` only once it is whole."""
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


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
        _put_in_place(partial, path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Make room, and run the same command again."
            raise OSError(f"Cannot write {path}: {error.strerror}. {remedy}") from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def waiting_copy(path: Path) -> Path:
    """Where new content waits while another program keeps `path` from being replaced."""
    return path.with_name(f"{path.name}.new")


@contextmanager
def postponing_open_files(expendable: Collection[str]) -> Iterator[None]:
    """Windows cannot replace a file that is open, as a log is in Excel. In this block such a write
    is put off until the next one, or the end. Then it is an error, unless its suffix is
    `expendable`."""
    paths: set[Path] = set()
    token = _postponed.set(paths)
    try:
        yield
    finally:
        _postponed.reset(token)
        for path in sorted(paths):
            with suppress(OSError):
                waiting_copy(path).replace(path)
                paths.remove(path)
    if needed := sorted(path for path in paths if path.suffix not in expendable):
        raise PermissionError(" ".join(map(_still_open, needed)))


def _put_in_place(partial: Path, path: Path) -> None:
    postponed = _postponed.get()
    try:
        partial.replace(path)
    except PermissionError as error:
        partial.replace(waiting_copy(path))
        if postponed is None:
            raise PermissionError(_still_open(path)) from error
        if path not in postponed:
            warnings.warn(_still_open(path), stacklevel=1)
        postponed.add(path)
    else:
        if postponed is not None:
            postponed.discard(path)
            waiting_copy(path).unlink(missing_ok=True)


def _still_open(path: Path) -> str:
    return (
        f"{path} cannot be replaced, perhaps because another program has it open. Its new content "
        f"is in {waiting_copy(path).name}."
    )


def _remove_abandoned(path: Path) -> None:
    """A process that is killed leaves its temporary file, which may be large."""
    for partial in path.parent.glob(f".{glob.escape(path.stem)}.*.partial{path.suffix}"):
        process = partial.name.removeprefix(f".{path.stem}.").partition(".")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            partial.unlink(missing_ok=True)
