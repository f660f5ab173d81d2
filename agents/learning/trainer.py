"""Training a policy with Stable-Baselines3's PPO."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from agents.learning.exam import Exam
from agents.learning.policy import SurveyPolicy
from agents.learning.saved import save_policy
from agents.learning.settings import PolicyTraining
from agents.learning.vec_env import SurveyVecEnv
from rme_models.devices import choose_device
from rme_models.training.checkpoint import restore_checkpoint, save_checkpoint
from rme_models.training.run_folder import open_run, provenance
from rme_models.training.run_log import RunLog
from uavradio_env.maps.opening import open_validation
from uavradio_env.rendering.film import film_episode, save_video

MAY_CHANGE_ON_RESUME = ("out", "steps", "device", "checkpoint_every", "wandb")
REWARD_FACTOR = 0.1  # brings returns near 1, the scale at which these settings were chosen
LOGGED = ("train/entropy_loss", "train/approx_kl", "train/value_loss", "train/explained_variance")


def train_policy(settings: PolicyTraining) -> None:
    """Train, or go on training, and leave a folder that `make_agent` opens."""
    settings.check()
    per_update = settings.envs * settings.steps_per_update
    total = math.ceil(settings.steps / per_update) * per_update
    device = str(choose_device(settings.device))
    arguments: dict[str, Any] = settings.task.env_arguments() | {"device": device}
    env = SurveyVecEnv(settings.envs, REWARD_FACTOR, **arguments)
    held_out = open_validation(settings.task.maps, env.core.maps)
    exam = Exam(arguments | {"maps": held_out, "split": "all"}, settings.evaluation_episodes)
    model = _ppo(env, settings, device)

    record = open_run("train-policy", replace(settings, steps=total), MAY_CHANGE_ON_RESUME)
    state = (model.policy, [model.policy.optimizer])
    model.num_timesteps = done = restore_checkpoint(settings.out, *state)
    model.set_random_seed((settings.seed + done) % 2**32)  # a resumed run meets new episodes

    def export(step: int) -> None:
        made = provenance(record, step) | {"weights": exam.weights}
        save_policy(settings.out, model.policy, exam.choice.recorded, **made)

    if done:  # the last run may have stopped between its checkpoint and its weights
        export(done)
    with RunLog(record, done) as log:
        for step in range(done + per_update, total + 1, per_update):
            rate = settings.learning_rate * (total - step + per_update) / total
            figures = _update(model, per_update, rate)
            log.reached(step)
            if step < total and step % settings.checkpoint_every >= per_update:
                log.scalars(step, figures)
                continue

            episodes, errors = exam.sit(model.policy)
            log.scalars(step, figures | errors, show=(*errors, "return", "steps_per_s"))
            save_checkpoint(settings.out, step, *state)
            export(step)
            frames = list(film_episode(episodes[0], f"PPO after {step:,} steps", exam.choice))
            for name in ("flight.gif", "reconstruction.png"):
                save_video(frames, settings.out / name)
                log.media(step, settings.out / name)


def _ppo(env: SurveyVecEnv, settings: PolicyTraining, device: str) -> PPO:
    model = PPO(
        SurveyPolicy,
        env,
        n_steps=settings.steps_per_update,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        ent_coef=settings.entropy,
        seed=settings.seed,
        device=device,
    )
    model.set_logger(Logger(None, []))
    return model


def _update(model: PPO, steps: int, rate: float) -> dict[str, float]:
    """Gather one rollout, learn from it, and return the figures to log."""
    began = time.perf_counter()
    model.lr_schedule = ConstantSchedule(rate)
    model.learn(steps, reset_num_timesteps=False)
    figures = {key.removeprefix("train/"): model.logger.name_to_value[key] for key in LOGGED}
    if model.ep_info_buffer:
        figures["return"] = np.mean([episode["r"] for episode in model.ep_info_buffer]).item()
        figures["length"] = np.mean([episode["l"] for episode in model.ep_info_buffer]).item()
    return figures | {"steps_per_s": steps / (time.perf_counter() - began)}
