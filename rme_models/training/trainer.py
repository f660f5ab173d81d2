"""The training loop for estimators."""

import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch

from rme_models.networks.saved import read_network_config, save_network
from rme_models.parallel.distributed import join_processes
from rme_models.run_folders.checkpoint import FILE as CHECKPOINT
from rme_models.run_folders.checkpoint import restore_checkpoint, save_checkpoint
from rme_models.run_folders.folder import open_run, provenance, settings_as_begun
from rme_models.run_folders.log import RunLog
from rme_models.stored import CONFIG
from rme_models.training.data import open_flights
from rme_models.training.learner import Learner
from rme_models.training.settings import EARLIER_FLIGHTS, MIXED_FLIGHTS, EstimatorTraining
from rme_models.training.validation import Validation
from uavradio_env.arguments.naming import is_own
from uavradio_env.files.locks import claiming_folder

MAY_CHANGE_ON_RESUME = ("out", "steps", "device", "workers", "compile", "checkpoint_every", "wandb")
LOG_EVERY = 50


def train_estimator(settings: EstimatorTraining, quiet: bool = False) -> None:
    """Train, or go on training, and leave a folder that `load_estimator` opens.

    Under `torchrun` or `accelerate launch`, each process takes a share of every batch, and the
    first alone validates and writes.
    """
    settings.check()
    if settings.samplers == MIXED_FLIGHTS and (settings.out / CHECKPOINT).exists():
        began_earlier = settings_as_begun(settings.out).get("samplers") == list(EARLIER_FLIGHTS)
        settings = replace(settings, samplers=EARLIER_FLIGHTS) if began_earlier else settings
    with join_processes(settings.device) as context:
        sources, monitored = open_flights(settings)
        learner = Learner(settings, sources, context)
        if context.rank == 0:
            with claiming_folder(settings.out):
                _lead(learner, Validation(monitored, settings), quiet)
            return
        done = restore_checkpoint(settings.out, learner.network, learner.optimisers.all)
        for _ in _train(learner, done, lambda step: None):
            pass


def _lead(learner: Learner, validation: Validation, quiet: bool) -> None:
    """Train as the first process, which also validates and writes the run's folder."""
    settings, state = learner.settings, (learner.network, learner.optimisers.all)
    layers = re.sub(r" at 0x\w+", "", repr(learner.network)) if is_own(learner.name) else None
    record = open_run("train-rme", settings, MAY_CHANGE_ON_RESUME, own_layers=layers)
    done = restore_checkpoint(settings.out, *state)

    def validate(step: int) -> tuple[float, dict[str, float]]:
        learner.network.eval()
        return validation.measure(learner.estimator, partial(learner.data.latest_maps, step))

    def export(step: int, error: float) -> None:
        has_rival = settings.keep == "best" and (settings.out / CONFIG).exists()
        if not (has_rival and read_network_config(settings.out)["validation_rmse"] < error):
            made = provenance(record, step) | {"validation_rmse": error} | learner.notes
            save_network(settings.out, learner.network, learner.name, learner.options, **made)

    if done:  # the last run may have stopped between its checkpoint and its weights
        export(done, validate(done)[0])
    with RunLog(record, done, quiet) as log:
        for step, figures in _train(learner, done, log.reached):
            if not _is_checkpoint(step, settings):
                log.scalars(step, figures)
                continue
            error, errors = validate(step)
            log.scalars(step, figures | errors, show=figures | errors)
            save_checkpoint(settings.out, step, *state)
            export(step, error)
            validation.draw(learner.estimator, settings.out / "reconstructions.png")
            log.media(step, settings.out / "reconstructions.png")


def _train(
    learner: Learner, done: int, reached: Callable[[int], None]
) -> Iterator[tuple[int, dict[str, float]]]:
    """Take the steps after `done`, and yield a step and its figures when they are to be logged."""
    settings, context = learner.settings, learner.context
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
