"""Digests of everything that a stored result depends on, so that none is reused wrongly."""

import hashlib
import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from uavradio_env import naming
from uavradio_env.maps.simulated import GENERATOR_VERSION, SIMULATORS


def digest(*parts: Any) -> str:
    text = json.dumps([version("uavradiomap"), *parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def maps_identity(maps: str) -> str:
    """It changes when a file is added, removed or written."""
    if maps in SIMULATORS:
        return f"{maps} {GENERATOR_VERSION}"
    root = Path(maps).expanduser().resolve()
    files = sorted(path for path in (root, *root.rglob("*")) if path.is_file())
    return digest([(str(path), (s := path.stat()).st_size, s.st_mtime_ns) for path in files])


def code_identity(kind: str, name: str) -> str:
    """For the user's own code, it changes with the text of the files that name and define it."""
    if not naming.is_own(name):
        return name
    modules = (getattr(naming.own(kind, name), "__module__", ""), name.partition(":")[0])
    files = (getattr(sys.modules.get(module), "__file__", None) for module in modules)
    return digest(name, [Path(file).read_bytes().hex() for file in files if file])
