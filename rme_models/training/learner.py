"""A network with its data and optimisers: everything that a training step needs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from torch.utils.data import DataLoader

from rme_models.default import fits_urban_net
from rme_models.networks.loss import Batch, Loss
from rme_models.networks.paper.base import ImageNetwork
from rme_models.networks.paper.estimator import served_by
from rme_models.networks.paper.examples import padded_shape
from rme_models.networks.paper.radiodun import RadioDUN
from rme_models.networks.precision import has_native_bfloat16
from rme_models.networks.registry import NETWORKS, build_network
from rme_models.networks.saved import as_estimator, load_network, read_network_config
from rme_models.old_unets.network import SmallUNet
from rme_models.parallel.batch_statistics import batch_norms
from rme_models.parallel.distributed import DistributedContext
from rme_models.registry import weights_folder
from rme_models.run_folders import checkpoint
from rme_models.run_folders.folder import origin_of
from rme_models.stored import CONFIG
from rme_models.training.batches import Batches
from rme_models.training.flights import Flights
from rme_models.training.optimisers import Optimisers
from rme_models.training.settings import EstimatorTraining
from uavradio_env import RadioMap
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.files.storage import read_json


class Learner:
    """It builds or loads the network that the settings name, on the context's device.

    Attributes:
        name, options: What `build_network` takes to build the network again.
        notes: What is stored beside the weights: where they started, and which maps they serve.
    """

    def __init__(
        self, settings: EstimatorTraining, sources: Sequence[Flights], context: DistributedContext
    ) -> None:
        self.settings, self.context = settings, context
        first_maps = [source.load(0)[0] for source in sources]
        torch.manual_seed(settings.seed)
        self.notes = {}
        if settings.start_from:
            folder = weights_folder(settings.start_from)
            self.name, self.options, network = _trained(settings, folder)
            self.notes = origin_of(folder)
        else:
            self.name, self.options, network = _untrained(settings, first_maps)
        _check_dimensions(as_estimator(network, self.name), self.name, first_maps)
        if isinstance(network, ImageNetwork) and (serves := served_by(first_maps)):
            self.notes["estimator_options"] = {"serves": serves}
        elif hasattr(network, "estimator_options"):
            self.notes["estimator_options"] = network.estimator_options
        if context.device.type == "mps":
            check_trains_on_mps(network)
        self.network = network.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

        loss: Loss = resolve_name(str(network.loss_class))(network)
        if not loss.skips_unknown and any(one.readings is not None for one in first_maps):
            raise ValueError(
                f"{self.name} learns from whole maps, and these are known only in some cells. "
                "family-net and accurate-family learn from those."
            )
        self._bfloat16 = has_native_bfloat16(context.device) and not loss.needs_float32
        kind = loss.optimiser if settings.optimiser == "auto" else settings.optimiser
        self.optimisers = Optimisers(kind, loss.stages(), settings.learning_rate, settings.steps)
        self._loss = context.sharing_gradients(loss)
        if settings.compile:
            self._loss.compile()
        prepare, places = loss.examples_of(first_maps[0]), context.places(settings.batch_size)
        self.data = Batches(sources, prepare, settings, places, loss.mirrors_maps)

    @property
    def estimator(self) -> SiteEstimator:
        """The network as an estimator, with its present weights."""
        return as_estimator(self.network, self.name)

    def batches(self, done: int) -> Iterable[Batch]:
        """The batches of the steps that remain."""
        return DataLoader(
            self.data,
            batch_size=None,
            sampler=range(done, self.settings.steps),
            num_workers=self.settings.workers,
            pin_memory=self.context.device.type == "cuda",
            multiprocessing_context="spawn" if self.settings.workers else None,
        )

    def learn(self, step: int, batch: Batch) -> torch.Tensor:
        """Take the step of this number, counted from 1, and return its loss without waiting."""
        device = self.context.device
        is_pinned = device.type == "cuda"  # other memory may be freed before it is copied
        tensors = {key: one for key, one in batch.items() if torch.is_tensor(one)}
        batch = batch | {
            key: one.to(device, non_blocking=is_pinned) for key, one in tensors.items()
        }
        self.network.train()
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16):
            loss = self._loss(batch)
        self.network.zero_grad()
        loss.backward()
        self.optimisers.step(step)
        return loss.detach()


def check_trains_on_mps(network: torch.nn.Module) -> None:
    if batch_norms(network):
        raise ValueError(
            "On MPS, torch can give batch norm wrong gradients, and this network has batch norm. "
            "Use --device cpu."
        )
    if isinstance(network, SmallUNet) and torch.__version__ < "2.13":
        raise ValueError("On MPS, this network needs torch 2.13 or later. Or use --device cpu.")


def _check_dimensions(estimator: SiteEstimator, name: str, maps: Sequence[RadioMap]) -> None:
    """A network cannot learn from a site that its estimator refuses, or hands to another."""
    for one in maps:
        with suppress(ValueError):
            if estimator.for_site(one.site) is estimator:
                continue
        raise ValueError(
            f"{name} cannot learn from {one!r}. volume-net learns from volumes, such as "
            "--maps city, and the other networks from maps."
        )


def _untrained(
    settings: EstimatorTraining, maps: Sequence[RadioMap]
) -> tuple[str, dict[str, Any], torch.nn.Module]:
    name = settings.network
    is_resumed = all((settings.out / file).exists() for file in (checkpoint.FILE, CONFIG))
    if name == "default" and is_resumed:  # a run goes on with the network that it began with
        began = read_json(settings.out / CONFIG).get("network")
        name = began if began in ("urban-net", "family-net", "general-net") else name
    if name == "default":
        name = "urban-net" if all(map(fits_urban_net, maps)) else "family-net"
        name = "volume-net" if all(one.ndim == 3 for one in maps) else name
    sizes = {"width": settings.width, "coarsen": settings.coarsen}
    options: dict[str, Any] = {key: value for key, value in sizes.items() if value != 1}
    if settings.sample_mask:
        options["sample_mask"] = True
    if name == "radiodun":
        padded = padded_shape(maps[0].shape, RadioDUN.side_multiple * settings.coarsen)
        shape = [side // settings.coarsen for side in padded]
        options |= {"shape": shape, "samples": settings.samples[1]}
    return name, options, build_network(name, **options)


def _trained(
    settings: EstimatorTraining, folder: Path
) -> tuple[str, dict[str, Any], torch.nn.Module]:
    config = read_network_config(folder)
    name = config["network"] if config["network"] in NETWORKS else settings.network
    is_reshaped = (settings.width, settings.coarsen, settings.sample_mask) != (1, 1, False)
    if settings.network not in ("default", name) or is_reshaped:
        raise ValueError(f"--start-from already sets the network ({name}), its size and inputs.")
    return name, config["options"], load_network(folder, None if name == "default" else name)
