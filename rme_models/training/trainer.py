"""The training loop for estimators."""

import time
from functools import partial
from typing import cast

import torch
from torch.utils.data import DataLoader

from rme_models.devices import choose_device
from rme_models.networks.fast.estimator import FastEstimator
from rme_models.networks.fast.network import FastNetwork
from rme_models.networks.fast.objective import Objective, Target
from rme_models.networks.saved import save_network
from rme_models.registry import build_network
from rme_models.training.batches import Batches
from rme_models.training.checkpoint import restore_checkpoint, save_checkpoint
from rme_models.training.data import open_flights
from rme_models.training.muon import Muon
from rme_models.training.run_folder import open_run
from rme_models.training.run_log import RunLog
from rme_models.training.settings import EstimatorTraining
from rme_models.training.validation import Validation
from uavradio_env.estimation import default_estimator

MAY_CHANGE_ON_RESUME = ("out", "steps", "device", "workers", "checkpoint_every", "wandb")
WARM_UP_STEPS = 50
DECAY_SHARE = 0.6
WEIGHT_DECAY = 0.05
LOG_EVERY = 50
VALIDATION_SAMPLES = 50


def train_estimator(settings: EstimatorTraining) -> None:
    """Train, or go on training, and leave a folder that `load_estimator` opens."""
    settings.check()
    device = choose_device(settings.device)
    sources, held_out = open_flights(settings)
    name = settings.network
    if name == "default":
        fitting = {default_estimator(source.load(0)[0]) for source in sources}
        name = fitting.pop() if len(fitting) == 1 else "general-net"
    torch.manual_seed(settings.seed)
    network = cast(FastNetwork, build_network(name)).to(device)
    objective, optimisers = Objective(network), _optimisers(network, settings.learning_rate)
    make_target = partial(Target, scale_free=network.scale_free)
    batches = Batches(sources, make_target, settings, range(settings.batch_size))
    fewest, most = settings.samples
    validation = Validation(
        held_out, settings.validation_maps, min(max(VALIDATION_SAMPLES, fewest), most)
    )

    record = open_run("train-rme", settings, MAY_CHANGE_ON_RESUME)
    done = restore_checkpoint(settings.out, network, optimisers)
    loader = DataLoader(
        batches,
        batch_size=None,
        sampler=range(done, settings.steps),
        num_workers=settings.workers,
        pin_memory=device.type == "cuda",
        multiprocessing_context="spawn" if settings.workers else None,
    )
    estimator, losses, since = FastEstimator(network, name), [], time.perf_counter()
    with RunLog(record, done) as log:
        for step, batch in enumerate(loader, done + 1):
            rate = settings.learning_rate * _schedule(step, settings.steps)
            batch = {key: tensor.to(device, non_blocking=True) for key, tensor in batch.items()}
            losses.append(_learn(objective, optimisers, batch, rate))
            log.reached(step)

            due = step % settings.checkpoint_every == 0 or step == settings.steps
            if due or step % LOG_EVERY == 0:
                figures = {
                    "loss": torch.stack(losses).mean().item(),
                    "examples_per_s": len(losses)
                    * settings.batch_size
                    / (time.perf_counter() - since),
                }
                figures |= validation.measure(estimator) if due else {}
                log.scalars(step, figures, show=figures if due else ())
                losses, since = [], time.perf_counter()
            if due:
                validation.draw(estimator, settings.out / "reconstructions.png")
                log.media(step, settings.out / "reconstructions.png")
                provenance = {key: record[key] for key in ("command", "settings", "versions")}
                save_network(settings.out, network, name, steps_done=step, **provenance)
                save_checkpoint(settings.out, step, network, optimisers)


def _learn(
    objective: torch.nn.Module,
    optimisers: list[torch.optim.Optimizer],
    batch: dict[str, torch.Tensor],
    rate: float,
) -> torch.Tensor:
    device = batch["signal"].device
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
        loss = objective(batch)
    objective.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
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


def _schedule(step: int, steps: int) -> float:
    return min(step / min(WARM_UP_STEPS, steps), 1, (steps + 1 - step) / (DECAY_SHARE * steps))
