"""Weights on disk: a folder with `weights.safetensors` and `config.json`. Nothing is pickled."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from uavradio_env.storage import check_format, read_json, replacing, write_json

WEIGHTS, CONFIG = "weights.safetensors", "config.json"


def save_weights(folder: Path, module: torch.nn.Module, config: Mapping[str, Any]) -> None:
    write_tensors(folder / WEIGHTS, module.state_dict())
    write_json(folder / CONFIG, config)


def read_config(folder: Path, kind: str, version: int) -> dict[str, Any]:
    if not (folder / CONFIG).is_file():
        raise FileNotFoundError(f"{folder} has no {CONFIG}. Name a folder that training wrote.")
    config = read_json(folder / CONFIG)
    check_format(config, kind, version, folder / CONFIG)
    return config


def load_weights(folder: Path, module: torch.nn.Module) -> None:
    try:
        module.load_state_dict(read_tensors(folder / WEIGHTS))
    except RuntimeError as error:
        raise ValueError(f"{folder / WEIGHTS} does not belong with its {CONFIG}.") from error


def weights_name(folder: Path) -> str:
    """The folder's name and a digest of its weights, such as "urban-net@1f0c9a7e"."""
    digest = hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()
    return f"{folder.resolve().name}@{digest[:8]}"


def write_tensors(path: Path, tensors: Mapping[str, torch.Tensor]) -> None:
    # Copies, because safetensors takes neither channels-last tensors nor ones that share memory.
    plain = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    with replacing(path) as partial:
        partial.write_bytes(safetensors.torch.save(plain))


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        return safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is cut off or is not a safetensors file: {error}") from error
