"""Weights on disk: a folder with `weights.safetensors` and `config.json`. Nothing is pickled.

Torch is imported only for its own tensors, since `filter-net` starts twice as fast without it.

The formats are `uavradio-estimator`, version 1, and `uavradio-policy`, version 2. The JSON holds
the `command`, `settings` and package `versions` that made the weights, `steps_done`, and the
`earlier_commands` of a run that was extended. `command` begins with the commands that made the
run's inputs, joined by `&&`. Shipped weights whose command had to be rewritten keep their
`original_command`.

An estimator's JSON also names its `network`, the `options` that build it, its `validation_rmse`,
and how the weights that it `started_from` were made. A user's network is recorded only as `own`. An
image network's `estimator_options` say which maps it `serves`.

A policy's JSON names its `architecture`, `env_id` and `objective`, what it `observes`, and the
estimator `weights` that it was trained with. A version 1 policy that observes `default`, and learnt
from `urban-net` on a file or folder of maps, is shown `urban-net`.

Every safetensors file has `tensors_sha256` in its metadata, a checksum of the tensors in the order
of their names. A file that fails it is refused. Shipped weights that are older than the checksum
have it in their JSON. `clean_ppo` writes one safetensors file, whose metadata has the format
`uavradio-clean-ppo`, version 1, and the `env_id`.
"""

import hashlib
import math
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import safetensors

from uavradio_env.files.storage import read_json, read_record, replacing, write_json

WEIGHTS, CONFIG = "weights.safetensors", "config.json"
CHECKSUM = "tensors_sha256"
MAX_BYTES = 16 * 2**30


def save_weights(folder: Path, module: Any, config: Mapping[str, Any]) -> None:
    """Write a folder of weights, in the module's `stored_dtype` if the module names one."""
    dtype = getattr(module, "stored_dtype", None)
    tensors = {key: one.to(dtype) for key, one in module.state_dict().items()}
    write_tensors(folder / WEIGHTS, tensors)
    write_json(folder / CONFIG, config)


def read_config(folder: Path, kind: str, version: int, **types: type) -> dict[str, Any]:
    if not (folder / CONFIG).is_file():
        raise FileNotFoundError(f"{folder} has no {CONFIG}. Name a folder that training wrote.")
    return read_record(folder / CONFIG, kind, version, **types)


def read_weights(folder: Path, library: str = "torch") -> dict[str, Any]:
    """A folder's weights by name, as the arrays of "torch" or of "numpy"."""
    # Shipped files that are older than the checksum have it beside them, to keep their digests.
    tensors = read_tensors(folder / WEIGHTS, read_json(folder / CONFIG).get(CHECKSUM), library)
    if not all((abs(one * 1.0) < math.inf).all() for one in tensors.values()):
        raise ValueError(f"{folder / WEIGHTS} holds NaN or infinity. Copy or train it again.")
    return tensors


def load_weights(folder: Path, module: Any) -> None:
    tensors = read_weights(folder)
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        raise ValueError(f"{folder / WEIGHTS} does not belong with its {CONFIG}.") from error


def weights_name(folder: Path) -> str:
    """The folder's name and a digest of its weights, such as "urban-net@1f0c9a7e"."""
    digest = hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()[:8]
    return f"{folder.resolve().name.removesuffix(f'@{digest}')}@{digest}"


def weights_fingerprint(module: Any) -> int:
    """A number that changes with the weights, by which a cache can tell that training went on."""
    import torch

    return hash(tuple(torch.stack([weight.sum() for weight in module.parameters()]).tolist()))


def write_tensors(path: Path, tensors: Mapping[str, Any], **metadata: str) -> None:
    import torch
    from safetensors.torch import save

    # Copies, because safetensors takes neither channels-last tensors nor ones that share memory.
    plain = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    with replacing(path) as partial:
        partial.write_bytes(save(plain, metadata | {CHECKSUM: _checksum(save(plain))}))


def read_tensors(path: Path, expected: str | None = None, library: str = "torch") -> dict[str, Any]:
    """Read tensors, which must match the file's checksum, or `expected` if the file has none."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES // 2**30} GB for weights.")
    try:
        found = _checksum(content := path.read_bytes())
        tensors = import_module(f"safetensors.{library}").load(content)
        with safetensors.safe_open(path, "numpy") as file:
            expected = (file.metadata() or {}).get(CHECKSUM, expected)
    except (safetensors.SafetensorError, KeyError) as error:
        raise ValueError(f"{path} is cut off or is not a safetensors file: {error}") from error
    if expected not in (None, found):
        raise ValueError(
            f"{path} is damaged, or does not belong with its {CONFIG}: its checksum differs. Copy "
            "or train it again."
        )
    return tensors


def _checksum(content: bytes) -> str:
    """Of the tensors' bytes in a safetensors file, in the order of their names."""
    digest = hashlib.sha256()
    for _, tensor in sorted(safetensors.deserialize(content)):
        digest.update(tensor["data"])
    return digest.hexdigest()
