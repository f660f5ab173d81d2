"""A network with its data and optimisers: everything that a training step needs."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import cast

import torch
from torch.utils.data import DataLoader

from rme_models.networks.fast.network import FastNetwork
from rme_models.networks.fast.objective import Objective, Target
from rme_models.networks.registry import build_network
from rme_models.training.batches import Batches
from rme_models.training.flights import Flights
from rme_models.training.muon import Muon
from rme_models.training.settings import EstimatorTraining
from rme_models.training.team import Team
from uavradio_env.estimation import default_estimator

WARM_UP_STEPS = 50
DECAY_SHARE = 0.6
WEIGHT_DECAY = 0.05

Batch = dict[str, torch.Tensor]


class Learner:
    def __init__(self, settings: EstimatorTraining, sources: Sequence[Flights], team: Team) -> None:
        self._settings, self._device = settings, team.device
        self.name = settings.network
        if self.name == "default":
            fitting = {default_estimator(source.load(0)[0]) for source in sources}
            self.name = fitting.pop() if len(fitting) == 1 else "general-net"
        torch.manual_seed(settings.seed)
        self.network = cast(FastNetwork, build_network(self.name)).to(team.device)
        self.optimisers = _optimisers(self.network, settings.learning_rate)
        self._objective = team.sharing_gradients(Objective(self.network))
        if settings.compile:
            self._objective.compile()
        make_target = partial(Target, scale_free=self.network.scale_free)
        self._batches = Batches(sources, make_target, settings, team.places(settings.batch_size))

    def batches(self, done: int) -> Iterable[Batch]:
        """Those of the steps that remain."""
        return DataLoader(
            self._batches,
            batch_size=None,
            sampler=range(done, self._settings.steps),
            num_workers=self._settings.workers,
            pin_memory=self._device.type == "cuda",
            multiprocessing_context="spawn" if self._settings.workers else None,
        )

    def learn(self, step: int, batch: Batch) -> torch.Tensor:
        """Take the step of this number, counted from 1, and return its loss without waiting."""
        batch = {key: tensor.to(self._device, non_blocking=True) for key, tensor in batch.items()}
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._device.type == "cuda"):
            loss = self._objective(batch)
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        steps = self._settings.steps
        share = min(step / min(WARM_UP_STEPS, steps), 1, (steps + 1 - step) / (DECAY_SHARE * steps))
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self._settings.learning_rate * share
            optimiser.step()
        return loss.detach()


def _optimisers(network: FastNetwork, rate: float) -> list[torch.optim.Optimizer]:
    hidden: list[torch.Tensor] = []
    others: list[torch.Tensor] = []
    for name, parameter in network.named_parameters():
        is_hidden = parameter.ndim == 4 and not name.startswith(("samples", "head"))
        (hidden if is_hidden else others).append(parameter)
    return [
        Muon(hidden, rate, WEIGHT_DECAY),
        torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True),
    ]
