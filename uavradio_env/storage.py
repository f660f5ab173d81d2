"""What every stored file has in common: a format version, and no half-written state."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def check_format(header: Mapping[str, Any], kind: str, version: int, path: Path) -> None:
    """Refuse a file of another kind, or from a later release."""
    found = header.get("format")
    if found != kind:
        raise ValueError(f"{path} is not a {kind} file" + (f", but {found}." if found else "."))
    if header.get("format_version") not in range(1, version + 1):
        raise ValueError(
            f"{path} has format version {header.get('format_version')}, and this release reads up "
            f"to {version}. Upgrade UAVRadioMap."
        )


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is cut off or is not a JSON object: {error}") from error


def write_json(path: Path, content: Mapping[str, Any], indent: int | None = 2) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=indent) + "\n", encoding="utf-8")


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or pass --overwrite.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
