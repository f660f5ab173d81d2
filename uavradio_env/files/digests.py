"""Digests of what unfinished or stored work depends on, so that none is reused once it is stale."""

import ast
import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from uavradio_env.arguments import naming
from uavradio_env.maps.opening import map_files, source_path
from uavradio_env.maps.simulated import generator_version, is_simulated


def digest(*parts: Any) -> str:
    """A digest of plain values, and of this release's version."""
    text = json.dumps([version("uavradiomap"), *parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def maps_digest(maps: str | os.PathLike[str]) -> str:
    """A digest that changes whenever one of a map source's files is added, removed or written."""
    if is_simulated(maps):
        return f"{maps} {generator_version(maps)}"
    return digest(_stamps(map_files(source_path(maps).resolve())))


def content_digest(maps: str | os.PathLike[str]) -> str:
    """A digest of a map source or a rollout file, which stays the same when they are copied.

    It covers every file's size, and the contents of evenly spaced files, of about a gigabyte.
    """
    if is_simulated(maps):
        return maps_digest(maps)
    files = sorted(filter(Path.is_file, map_files(source_path(maps))))
    sizes = [file.stat().st_size for file in files]
    text = json.dumps([sizes, _contents(files[:: sum(sizes) // 2**30 + 1])])
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def code_digest(kind: str, word: str) -> str:
    """A digest of an agent, estimator, network or sampler, as a command line names it.

    It changes with the user's module and the modules beside it that it imports, with a trained
    folder's weights, and with any file that an option names. A built-in name stands for itself.
    """
    name, *options = word.split(",")
    values = [option.partition("=")[2] for option in options]
    code = {file for one in (name, *values) if naming.is_own(one) for file in _own_files(kind, one)}
    folders = [Path(one).expanduser() for one in (word, name, *values) if one]
    weights = [file for folder in folders for file in sorted(folder.glob("weights.safetensors"))]
    named = sorted(path for value in values if (path := Path(value).expanduser()).is_file())
    if not (code or weights or named):
        return word
    return digest(word, _contents([*sorted(code), *weights, *named]))


def package_digest(*packages: str) -> str:
    """A digest of the code and shipped weights of our packages, which may be edited in place."""
    folders = [Path(import_module(package).__path__[0]) for package in packages]
    patterns = ("*.py", "*.safetensors")
    return digest([_contents(sorted(one.rglob(kind))) for one in folders for kind in patterns])


def _own_files(kind: str, name: str) -> set[Path]:
    """The source file of a user's "module:attribute", and the modules beside it that it imports."""
    found: set[Path] = set()
    for module in (name.partition(":")[0], getattr(naming.own(kind, name), "__module__", "")):
        if file := getattr(sys.modules.get(module), "__file__", None):
            path = Path(file).absolute()
            root = path.parents[module.count(".") + (path.stem == "__init__")]
            # Beside an installed package lie all the others.
            is_installed = root.name.endswith("-packages") or root == Path(os.__file__).parent
            within = root / module.split(".")[0] if is_installed else root
            _follow_imports(path, root, within, found)
    return found


def _follow_imports(file: Path, root: Path, within: Path, found: set[Path]) -> None:
    """Add a file to `found`, and in turn each file below `within` that it imports."""
    found.add(file)
    for stem in _imports(file, root) if file.suffix == ".py" else ():
        for path in (stem.with_suffix(".py"), stem / "__init__.py"):
            if path not in found and path.is_relative_to(within) and path.is_file():
                _follow_imports(path, root, within, found)


def _imports(file: Path, root: Path) -> Iterator[Path]:
    """Where each thing that a file imports would lie, if that were a module below `root`."""
    try:
        nodes = ast.walk(ast.parse(file.read_bytes()))
    except SyntaxError:  # so it is never imported
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (root.joinpath(*alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[node.level - 1] if node.level else root
            module = start.joinpath(*(node.module or "").split("."))
            yield from (module, *(module / one.name for one in node.names if one.name != "*"))


def _stamps(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    """The name, size and time of each file, for those that may be too large to read."""
    return sorted((str(file), (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files)


def _contents(files: Iterable[Path]) -> list[str]:
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests
