"""Trained networks as folders."""

from pathlib import Path
from typing import Any, cast

import torch

from rme_models import stored
from rme_models.devices import choose_device
from rme_models.networks.fast.estimator import FastEstimator
from rme_models.networks.fast.network import FastNetwork
from rme_models.networks.registry import build_network

FORMAT, FORMAT_VERSION = "uavradio-estimator", 1


def save_network(folder: Path, network: FastNetwork, name: str, **provenance: Any) -> None:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "network": name}
    stored.save_weights(folder, network, header | provenance)


def load_network_estimator(folder: Path, device: str) -> FastEstimator:
    config = stored.read_config(folder, FORMAT, FORMAT_VERSION)
    # Loading must neither disturb the caller's seed nor take on the caller's inference mode.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        network = cast(FastNetwork, build_network(config.get("network", "")))
    stored.load_weights(folder, network)
    network.to(choose_device(device)).eval().requires_grad_(False)
    return FastEstimator(network, stored.weights_name(folder))
