"""Networks by name. Each is imported when it is asked for, so torch loads late."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from uavradio_env import checks

if TYPE_CHECKING:
    import torch

NETWORKS: dict[str, tuple[str, dict[str, Any]]] = {
    "urban-net": ("rme_models.networks.fast.network:FastNetwork", {"scale_free": False}),
    "general-net": ("rme_models.networks.fast.network:FastNetwork", {"scale_free": True}),
}


def build_network(name: str) -> "torch.nn.Module":
    """An untrained network."""
    entry_point, options = NETWORKS[checks.one_of("network", name, NETWORKS)]
    return resolve_name(entry_point)(**options)
