"""Training a policy with Stable-Baselines3."""

import contextlib
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3 import DQN, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnv

from agents.learning.algorithms import DEFAULT, USUAL, Algorithm, algorithm_for
from agents.learning.policy import RANDOM_SHARE
from agents.learning.profile import Profile, TimedVecEnv
from agents.learning.saved import (
    algorithm_of,
    check_same_actions,
    learnt_estimators,
    read_policy_config,
    save_policy,
)
from agents.learning.settings import PolicyTraining
from agents.learning.validation import Validation, validation_maps
from agents.learning.workers import WorkersVecEnv
from agents.seeding import independent_seed
from agents.task import Task
from rme_models import stored
from rme_models.default import default_estimator
from rme_models.registry import SHIPPED, as_recorded
from rme_models.run_folders import checkpoint
from rme_models.run_folders.folder import FILE as RUN_FILE
from rme_models.run_folders.folder import open_run, origin_of, provenance, settings_as_begun
from rme_models.run_folders.log import RunLog
from uavradio_env.devices import choose_device
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.files.locks import claiming_folder
from uavradio_env.maps.opening import open_maps, open_training, open_validation
from uavradio_env.maps.reuse import is_reusable, with_many_transmitters
from uavradio_env.maps.source import MapSource
from uavradio_env.rendering.film import film, save_video, snapshots_of
from uavradio_env.rollouts import Episode

MAY_CHANGE_ON_RESUME = ("out", "steps", "workers", "device", "checkpoint_every", "wandb")
LOGGED = ("entropy_loss", "approx_kl", "value_loss", "explained_variance", "loss", "critic_loss")
EXPLORING_SHARE = 0.2  # of a DQN run
MAPS_TO_CHECK = 8


def train_policy(settings: PolicyTraining) -> Task:
    """Train, or go on training, and leave a folder that `make_agent` opens.

    Return the task that the policy flies.
    """
    begun = settings_as_begun(settings.out) if _step_reached(settings.out) else {}
    settings = replace(settings, algorithm=(name := _algorithm_name(settings, begun)))
    algorithm = algorithm_for(name, settings.task)
    usual = {**algorithm.usual, "envs": max(algorithm.usual["envs"], settings.workers)}
    if settings.envs and settings.envs < algorithm.usual["envs"]:  # they need longer rollouts
        usual["steps_per_update"] = USUAL["steps_per_update"]
    if _algorithm_begun(begun) == name:
        usual |= {key: begun[key] for key in begun.keys() & usual.keys() - {*MAY_CHANGE_ON_RESUME}}
    task = replace(settings.task, continuous=algorithm.continuous)
    full = replace(settings, task=task).completed(usual)
    per_update = full.envs * task.uavs * full.steps_per_update
    full = replace(full, steps=math.ceil(full.steps / per_update) * per_update)
    print(f"Training {name} on {task.env_id} for {full.steps:,} steps.")
    with claiming_folder(full.out):
        _set_up_and_train(algorithm, full)
    return task


def _algorithm_name(settings: PolicyTraining, begun: dict[str, Any]) -> str:
    """If none is named, that of the run to go on with, or of the weights to start from."""
    is_same = _algorithm_begun(vars(settings)) == _algorithm_begun(begun)
    if begun and (is_same or not settings.algorithm):
        return _algorithm_begun(begun)
    source = None if settings.algorithm else settings.start_from
    if settings.algorithm == "ppo" and settings.task.has_own_observation:
        return DEFAULT  # no shipped agent reads a user's observation
    source = "ppo" if settings.algorithm == "ppo" else source
    folder = settings.task.policy_folder(source) if source else None
    return algorithm_of(folder) if folder else settings.algorithm or DEFAULT


def _algorithm_begun(begun: dict[str, Any]) -> str:
    """A run of 0.2.0 calls leg-ppo "ppo". No later run is stored under that name."""
    return "leg-ppo" if begun.get("algorithm") == "ppo" else str(begun.get("algorithm"))


def _step_reached(out: Path) -> int:
    is_run = (out / RUN_FILE).exists() and (out / checkpoint.FILE).exists()
    return checkpoint.step_of(out) if is_run else 0


def _set_up_and_train(algorithm: Algorithm, full: Any) -> None:
    task, device = full.task, str(choose_device(full.device))
    training = open_training(source := open_maps(task.maps), task.split)
    held_out = open_validation(source, training)
    held_out = with_many_transmitters(held_out) if is_reusable(training) else held_out
    held_out = validation_maps(held_out, full.evaluation_episodes)
    arguments = task.env_arguments() | {"device": device, "maps": training, "split": "all"}
    arguments["observation"] = algorithm.observation or arguments["observation"]
    arguments["actions"] = algorithm.actions
    scorer = default_estimator(held_out[0]) if task.estimator == "default" else task.estimator
    if algorithm.design and scorer == "filter-net":  # a view reads each estimate on the host
        arguments["device"] = "cpu"
    if task.estimator in ("default", *SHIPPED):
        arguments["estimator"] = _estimator_as_begun(task.estimator, full.out, held_out)
    validation = Validation(arguments | {"maps": held_out}, full.evaluation_episodes)
    seed = independent_seed(full.seed, _step_reached(full.out))  # a resumed run meets new episodes
    make = partial(_make_envs, algorithm, arguments, full.envs, seed)
    envs = WorkersVecEnv(make, full.envs, full.workers) if full.workers else make(range(full.envs))
    with contextlib.closing(envs):
        model = algorithm.build(TimedVecEnv(envs), full, device)
        model.set_random_seed(seed)
        model.set_logger(Logger(None, []))
        origin = _start_from(full, algorithm, model) if full.start_from else {}
        _train(model, algorithm, full, validation, origin)


def _make_envs(
    algorithm: Algorithm, arguments: dict[str, Any], num_envs: int, seed: int, envs: range
) -> VecEnv:
    """These `envs` of a batch of `num_envs`."""
    batch: Any = algorithm.make_envs(len(envs), reuse_cities=True, **arguments)
    if window := batch.unwrapped.core.window:
        window.share(envs, num_envs, seed)
    return batch


def _estimator_as_begun(name: str, out: Path, maps: MapSource) -> str:
    """A run goes on with its estimator, even if the name now means other weights on its maps."""
    try:
        begun = set(learnt_estimators(read_policy_config(out)).values())
    except (OSError, ValueError):  # `open_run` says what else the folder holds
        return name
    now = set(map(as_recorded, map(EstimatorChoice(name).name_for, maps.spread(MAPS_TO_CHECK))))
    if begun <= now or now <= begun:
        return name
    if len(begun) > 1:
        raise ValueError(
            f"{out} learnt from {' and '.join(sorted(begun))}, which are no longer these maps' "
            f"defaults. Go on in another --out, with --start-from {out}."
        )
    return begun.pop()


def _start_from(full: Any, algorithm: Algorithm, model: BaseAlgorithm) -> dict[str, Any]:
    folder = full.task.policy_folder(name := full.start_from)
    if folder is None or algorithm_of(folder) != full.algorithm:
        raise ValueError(f"--start-from needs a policy of the same --algorithm, and {name} is not.")
    check_same_actions(folder, algorithm)
    stored.load_weights(folder, model.policy)
    return origin_of(folder)


def _train(
    model: Any, algorithm: Algorithm, settings: Any, validation: Validation, origin: dict[str, Any]
) -> None:
    total, per_update = settings.steps, model.n_envs * settings.steps_per_update
    is_same = _algorithm_begun(settings_as_begun(settings.out)) == settings.algorithm
    record = open_run("train-policy", settings, MAY_CHANGE_ON_RESUME + ("algorithm",) * is_same)
    learners = [model.actor, model.critic] if isinstance(model, SAC) else [model.policy]
    state = (model.policy, [learner.optimizer for learner in learners])
    model.num_timesteps = done = checkpoint.restore_checkpoint(settings.out, *state)

    def export(step: int) -> None:
        made = provenance(record, step) | {"weights": validation.weights} | origin
        made |= {"env_id": settings.task.env_id, "objective": settings.task.objective}
        estimator = validation.choice and validation.choice.recorded
        save_policy(settings.out, model.policy, algorithm, estimator, **made)

    if done:  # the last run may have stopped between its checkpoint and its weights
        export(done)
    with RunLog(record, done) as log:
        for step in range(done + per_update, total + 1, per_update):
            share_done = (step - per_update) / total
            figures = _update(model, per_update, settings.learning_rate, share_done)
            log.reached(step)
            if step < total and step % settings.checkpoint_every >= per_update:
                log.scalars(step, figures)
                continue

            episodes, errors = validation.evaluate(model.policy, algorithm)
            log.scalars(step, figures | errors, show=(*errors, "return", "steps_per_s"))
            checkpoint.save_checkpoint(settings.out, step, *state)
            export(step)
            _show(episodes[0], validation.choice, settings, step, log)


def _show(
    episode: Episode, choice: EstimatorChoice | None, settings: Any, step: int, log: RunLog
) -> None:
    """Save and log the film of a flight, and its last frame."""
    title = f"{settings.algorithm} after {step:,} steps"
    frames = list(film([snapshots_of(episode, choice)], [title]))
    for name in ("flight.gif", "reconstruction.png"):
        save_video(frames, settings.out / name)
        log.media(step, settings.out / name)


def _update(model: Any, steps: int, first_rate: float, share_done: float) -> dict[str, float]:
    """Take some steps, learn from them, and return the figures to log."""
    model.lr_schedule = ConstantSchedule(first_rate * (1 - share_done))
    if isinstance(model, DQN):
        exploring = max(1 - share_done / EXPLORING_SHARE, RANDOM_SHARE)
        model.exploration_schedule = ConstantSchedule(exploring)
    model.learn(steps, profile := Profile(), log_interval=None, reset_num_timesteps=False)
    logged = model.logger.name_to_value
    figures = {key: logged[f"train/{key}"] for key in LOGGED if f"train/{key}" in logged}
    if model.ep_info_buffer:
        figures["return"] = np.mean([episode["r"] for episode in model.ep_info_buffer]).item()
        figures["length"] = np.mean([episode["l"] for episode in model.ep_info_buffer]).item()
    return figures | profile.figures(steps)
