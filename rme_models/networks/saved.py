"""Trained networks as folders, and as estimators."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from rme_models import stored
from rme_models.filter_net.estimator import FilterEstimator
from rme_models.networks.registry import NETWORKS, build_network
from uavradio_env.arguments import checks, naming
from uavradio_env.devices import choose_device, device_named
from uavradio_env.estimation.estimator import SiteEstimator

FORMAT, FORMAT_VERSION = "uavradio-estimator", 1
OWN = "own"  # a file must not choose which module is imported


def save_network(
    folder: Path, network: Any, name: str, options: dict[str, Any], **provenance: Any
) -> None:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    built = {"network": OWN if naming.is_own(name) else name, "options": options}
    stored.save_weights(folder, network, header | built | provenance)


def read_network_config(folder: Path) -> dict[str, Any]:
    return stored.read_config(folder, FORMAT, FORMAT_VERSION, network=str, options=dict)


def load_network(folder: Path, own: str | None = None) -> Any:
    """Load a folder's network. If that is the user's own module, `own` must name it."""
    config = read_network_config(folder)
    name = checks.one_of(f"network in {folder}:", config["network"], [*NETWORKS, OWN])
    if name == OWN:
        if own is None:
            raise ValueError(
                f"{folder} holds the weights of your own network. Open it with "
                "load_estimator(folder, network='my_module:MyNet'), as --estimator "
                "FOLDER,network=my_module:MyNet, or with --start-from and --network."
            )
        if not naming.is_own(own):
            raise ValueError(f"Name your network as the text 'my_module:MyNet', not {own!r}.")
        name = own
    import torch

    # Loading must neither disturb the caller's seed nor take on the caller's inference mode.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        network = build_network(name, **config["options"])
    stored.load_weights(folder, network)
    return network


def load_network_estimator(folder: Path, device: str, own: str | None = None) -> SiteEstimator:
    config = read_network_config(folder)
    options = config.get("estimator_options", {})
    if config["network"] == "filter-net":  # which has no need of torch on the CPU
        weights, name = stored.read_weights(folder, "numpy"), stored.weights_name(folder)
        return checks.call(name, FilterEstimator, weights, name, device_named(device), **options)
    network = load_network(folder, own).to(choose_device(device)).eval().requires_grad_(False)
    return as_estimator(network, stored.weights_name(folder), **options)


def as_estimator(network: Any, name: str, **options: Any) -> SiteEstimator:
    return checks.call(name, resolve_name(str(network.estimator_class)), network, name, **options)
