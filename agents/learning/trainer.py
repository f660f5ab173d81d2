"""Training a policy with Stable-Baselines3's PPO."""

import dataclasses
import math
import time
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from agents.evaluation import Trial, fixed_trials
from agents.learning.policy import SurveyPolicy
from agents.learning.policy_agent import PolicyAgent
from agents.learning.saved import save_policy
from agents.learning.settings import PolicyTraining
from agents.learning.vec_env import SurveyVecEnv
from rme_models.devices import choose_device
from rme_models.metrics import pooled_rmse
from rme_models.training.checkpoint import restore_checkpoint, save_checkpoint
from rme_models.training.run_folder import open_run, provenance
from rme_models.training.run_log import RunLog
from uavradio_env import ENV_ID
from uavradio_env.rendering.film import film_episode, save_video
from uavradio_env.rollouts import Episode, record_episode

MAY_CHANGE_ON_RESUME = ("out", "steps", "device", "checkpoint_every", "wandb")
LOGGED = ("train/entropy_loss", "train/approx_kl", "train/value_loss", "train/explained_variance")


def train_policy(settings: PolicyTraining) -> None:
    """Train, or go on training, and leave a folder that `make_agent` opens."""
    settings.check()
    device = str(choose_device(settings.device))
    arguments: dict[str, Any] = settings.task.env_arguments() | {"device": device}
    env = SurveyVecEnv(settings.envs, **arguments)
    held_out = settings.task.held_out("val") if env.core.maps.split == "train" else env.core.maps
    arguments.update(maps=held_out, split="all")
    exam_env = gymnasium.make(ENV_ID, **arguments)
    exam_env.reset(seed=0)  # so that a bad map or estimator is reported before a folder is made
    trials = fixed_trials(len(held_out), settings.evaluation_episodes, seed=0)
    model = _ppo(env, settings, device)

    per_update = settings.envs * settings.steps_per_update
    total = math.ceil(settings.steps / per_update) * per_update
    record = open_run(
        "train-policy", dataclasses.replace(settings, steps=total), MAY_CHANGE_ON_RESUME
    )
    learner = (model.policy, [model.policy.optimizer])
    model.num_timesteps = done = restore_checkpoint(settings.out, *learner)
    model.set_random_seed((settings.seed + done) % 2**32)  # a resumed run meets new episodes
    with RunLog(record, done) as log:
        for step in range(done + per_update, total + 1, per_update):
            began = time.perf_counter()
            rate = settings.learning_rate * (total - step + per_update) / total
            model.lr_schedule = lambda _, rate=rate: rate  # type: ignore[misc]
            model.learn(per_update, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
            log.reached(step)
            figures = _training_figures(model) | {
                "steps_per_s": per_update / (time.perf_counter() - began)
            }
            if step < total and step % settings.checkpoint_every >= per_update:
                log.scalars(step, figures)
                continue

            episodes = _examine(model, exam_env, trials)
            weights = sorted({episode.weights for episode in episodes})
            made = provenance(record, step) | {"weights": weights}
            save_policy(settings.out, model.policy, settings.task.estimator, **made)
            log.scalars(
                step,
                figures | _exam_figures(episodes),
                show=("eval/rmse", "eval/rmse_free", "return", "steps_per_s"),
            )
            save_checkpoint(settings.out, step, *learner)
            frames = list(film_episode(episodes[0], f"PPO after {step:,} steps", device=device))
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


def _training_figures(model: PPO) -> dict[str, float]:
    figures = {key.removeprefix("train/"): model.logger.name_to_value[key] for key in LOGGED}
    if model.ep_info_buffer:
        figures["return"] = np.mean([episode["r"] for episode in model.ep_info_buffer]).item()
        figures["length"] = np.mean([episode["l"] for episode in model.ep_info_buffer]).item()
    return figures


def _examine(model: PPO, env: gymnasium.Env[Any, Any], trials: list[Trial]) -> list[Episode]:
    return [
        record_episode(
            env, PolicyAgent(env, np.random.default_rng(seed), model.policy), seed, {"map": index}
        )
        for index, seed in trials
    ]


def _exam_figures(episodes: list[Episode]) -> dict[str, float]:
    blocked = [episode.radio_map.blocked for episode in episodes]
    cells = {"rmse": [mask.size for mask in blocked], "rmse_free": [(~m).sum() for m in blocked]}
    return {
        f"eval/{key}": pooled_rmse([episode.infos[key][-1] for episode in episodes], counts)
        for key, counts in cells.items()
    }
