"""The training loop for estimators."""

import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from rme_models.networks.saved import as_estimator, read_network_config, save_network
from rme_models.parallel.distributed import DistributedContext, join_processes
from rme_models.run_folders.checkpoint import FILE as CHECKPOINT
from rme_models.run_folders.checkpoint import restore_checkpoint, save_checkpoint
from rme_models.run_folders.folder import open_run, provenance, settings_as_begun
from rme_models.run_folders.log import RunLog
from rme_models.stored import CONFIG
from rme_models.training.data import Monitored, open_flights
from rme_models.training.learner import Learner
from rme_models.training.settings import MIXED_FLIGHTS, EstimatorTraining
from rme_models.training.validation import Validation
from uavradio_env.arguments.naming import is_own
from uavradio_env.files.locks import claiming_folder

MAY_CHANGE_ON_RESUME = ("out", "steps", "device", "workers", "compile", "checkpoint_every", "wandb")
LOG_EVERY = 50
VALIDATION_SAMPLES = 50


def train_estimator(settings: EstimatorTraining, quiet: bool = False) -> None:
    """Train, or go on training, and leave a folder that `load_estimator` opens.

    Under `torchrun` or `accelerate launch`, each process takes a share of every batch, and the
    first alone validates and writes.
    """
    settings.check()
    if settings.samplers == MIXED_FLIGHTS and (settings.out / CHECKPOINT).exists():
        settings = replace(
            settings, samplers=settings_as_begun(settings.out).get("samplers", MIXED_FLIGHTS)
        )
    with join_processes(settings.device) as context:
        sources, monitored = open_flights(settings)
        learner = Learner(settings, sources, context)
        if context.rank > 0:
            done = restore_checkpoint(settings.out, learner.network, learner.optimisers.all)
            for _ in _train(learner, context, settings, done, lambda step: None):
                pass
            return

        with claiming_folder(settings.out):
            _lead(learner, context, settings, monitored, quiet)


def _lead(
    learner: Learner,
    context: DistributedContext,
    settings: EstimatorTraining,
    monitored: dict[str, Monitored],
    quiet: bool,
) -> None:
    state = (learner.network, learner.optimisers.all)
    fewest, most = settings.samples
    samples = min(max(VALIDATION_SAMPLES, fewest), most)
    validation = Validation(monitored, settings.validation_maps, samples)
    estimator = as_estimator(learner.network, learner.name)
    layers = re.sub(r" at 0x\w+", "", repr(learner.network)) if is_own(learner.name) else None
    record = open_run("train-rme", settings, MAY_CHANGE_ON_RESUME, own_layers=layers)
    done = restore_checkpoint(settings.out, *state)

    def validate(step: int) -> tuple[float, dict[str, float]]:
        learner.network.eval()
        return validation.measure(estimator, partial(learner.data.latest_maps, step))

    if done:  # the last run may have stopped between its checkpoint and its weights
        _export(learner, settings, provenance(record, done), validate(done)[0])
    with RunLog(record, done, quiet) as log:
        for step, figures in _train(learner, context, settings, done, log.reached):
            if not _is_checkpoint(step, settings):
                log.scalars(step, figures)
                continue
            error, errors = validate(step)
            log.scalars(step, figures | errors, show=figures | errors)
            save_checkpoint(settings.out, step, *state)
            _export(learner, settings, provenance(record, step), error)
            validation.draw(estimator, settings.out / "reconstructions.png")
            log.media(step, settings.out / "reconstructions.png")


def _export(
    learner: Learner, settings: EstimatorTraining, made: dict[str, Any], error: float
) -> None:
    has_rival = settings.keep == "best" and (settings.out / CONFIG).exists()
    if has_rival and read_network_config(settings.out)["validation_rmse"] < error:
        return
    made = made | {"validation_rmse": error} | learner.origin
    if learner.serves:
        made["estimator_options"] = {"serves": learner.serves}
    save_network(settings.out, learner.network, learner.name, learner.options, **made)


def _train(
    learner: Learner,
    context: DistributedContext,
    settings: EstimatorTraining,
    done: int,
    reached: Callable[[int], None],
) -> Iterator[tuple[int, dict[str, float]]]:
    """Takes the remaining steps, and yields figures whenever they are to be logged."""
    context.check_same_step(done)
    losses, since = [], time.perf_counter()
    for step, batch in enumerate(learner.batches(done), done + 1):
        losses.append(learner.learn(step, batch))
        reached(step)
        if step % LOG_EVERY == 0 or _is_checkpoint(step, settings):
            loss = context.mean(torch.stack(losses).mean())
            if not math.isfinite(loss):
                raise ValueError(f"Training diverged by step {step:,}. Lower --learning-rate.")
            rate = len(losses) * settings.batch_size / (time.perf_counter() - since)
            yield step, {"loss": loss, "examples_per_s": rate}
            losses, since = [], time.perf_counter()


def _is_checkpoint(step: int, settings: EstimatorTraining) -> bool:
    return step % settings.checkpoint_every == 0 or step == settings.steps
