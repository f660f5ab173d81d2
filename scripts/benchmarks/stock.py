"""What Stable-Baselines3 learns in five minutes, on one `gym.make` and with no setting changed."""

import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace
from typing import Any

import gymnasium
import stable_baselines3

from agents.trials import AgentLike, AgentSpec, fixed_trials
from rme_models import metrics
from rme_models.comparison.scores import value_and_interval
from rme_models.comparison.summary import written
from uavradio_env import ENV_ID
from uavradio_env.presets import V1_IDS

OPTIONS = {"actions": "waypoints", "observation": "features", "reward": "log"}
BLIND = ["lawnmower", "spiral", "coverage"]
# The algorithm, the id, and the agents whose best it is compared with
CASES = [("PPO", V1_IDS[name], BLIND) for name in ("locate", "sparse", "outage")]
CASES += [("PPO", ENV_ID, ["st-tbs"]), ("SAC", V1_IDS["locate"], ["random"])]
SEEDS, TRAINING_TIME = 3, 100  # so that the usual three seconds stand for five minutes


def stock_rows(seconds: float, episodes: int) -> Iterator[tuple[str, ...]]:
    """Train each seed in a new process, and fly it on the same test episodes as its rivals."""
    layouts = list(map(str, range(episodes)))  # each test map has its own
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as new:
        for algorithm, env_id, rivals in CASES:
            flown = [(_errors(name, env_id, episodes), name) for name in rivals]
            errors, best = min(flown, key=lambda pair: sum(pair[0]))
            rival = metrics.bootstrapped_mean(errors, layouts)
            for seed in range(SEEDS):
                run = algorithm, env_id, seed, TRAINING_TIME * seconds, episodes
                steps, errors = new.submit(_learnt, *run).result()
                own = metrics.bootstrapped_mean(errors, layouts)
                change = written(value_and_interval(own / rival - 1), "+.0%")
                name = f"{algorithm} on {env_id}, seed {seed}, {steps:,} steps"
                yield name, change, f"{own[0]:.3g} against {best}'s {rival[0]:.3g}"


def _learnt(
    algorithm: str, env_id: str, seed: int, seconds: float, episodes: int
) -> tuple[int, list[float]]:
    """The steps that there was time for, and the policy's errors."""
    end = time.perf_counter() + seconds
    env = gymnasium.make(env_id, **OPTIONS)  # type: ignore[arg-type]
    model = getattr(stable_baselines3, algorithm)("MlpPolicy", env, seed=seed, device="cpu")
    model.learn(10**9, lambda *_: time.perf_counter() < end)
    agent: Any = SimpleNamespace(
        reset=lambda: None, act=lambda seen: model.predict(seen, deterministic=True)[0]
    )
    return model.num_timesteps, _errors(lambda *_: agent, env_id, episodes)


def _errors(agent: AgentLike, env_id: str, episodes: int) -> list[float]:
    """The walk flies in legs, as in the paper."""
    options = {} if agent == "st-tbs" else OPTIONS
    spec = AgentSpec(agent, {"task": env_id, "split": "test", **options})
    trials = fixed_trials(len(spec.env.unwrapped.core.maps), episodes, 0)
    return [float(spec.fly(one).infos["error"][-1]) for one in trials]
