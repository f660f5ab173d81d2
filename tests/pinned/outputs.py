"""The outputs that must not move by accident.

`OMP_NUM_THREADS=1 python -m tests.pinned.outputs` records them anew, rounded as the tests round.
A commit that changes outputs.json says why each of them moved. Before a refactor on another kind of
processor than the last, record them and the anchors first, so that the searches are pinned too.
"""

import json
import re
import zlib
from functools import cache, partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch

from agents.registry import needs_of
from agents.trials import AgentSpec, Trial
from rme_models import load_estimator
from rme_models.registry import ESTIMATORS
from uavradio_env import draw_samples, open_maps, read_samples
from uavradio_env.presets import PAPER, PRESETS, TASK_OF_ID, VOLUME

RECORDED = Path(__file__).with_name("outputs.json")
STEPS, PROBES = 24, 12
SHORT = {PAPER: {"samples": 8, "range_m": 200.0}, VOLUME: {"samples": 8, "battery_j": 8000.0}}
ON_EVERY_TASK = ("coverage", "planner", "ppo")
ON_THE_PAPERS = ("st-tbs", "l-tbs", "lawnmower", "spiral", "uncertainty")
OTHER_MAPS = {
    "aerial": ("accurate", "family-net"),
    "urban,physics=multipath,size=128": ("accurate", "family-net"),
    "city": ("accurate", "volume-net", "gp"),
}


def episode(env_id):
    """Random actions with the default reward."""
    env = gym.make(env_id)
    env.action_space.seed(0)
    observation, info = env.reset(seed=0)
    steps = {"positions": [], "rss_dbm": [], "errors": [info["error"]], "rewards": []}
    for _ in range(STEPS):
        observation, reward, terminated, _, info = env.step(env.action_space.sample())
        values = info["position"].tolist(), info["rss_dbm"], info["error"], reward
        for column, value in zip(steps.values(), values, strict=True):
            column.append(value)
        if terminated:
            break
    if not isinstance(observation, dict):
        return steps | {"features": observation.tolist()}
    return steps | {"channel_means": (observation["map"].mean((1, 2)) / 255).tolist()}


def flight(agent, task):
    arguments = {"task": task, "split": "test"} | SHORT.get(task, {}) | needs_of(agent, task=task)
    return {"cells": AgentSpec(agent, arguments).fly(Trial(0, 0)).cells.tolist()}


def estimate(name, source):
    truth = first_map(source)
    cells = draw_samples("st-tbs", truth, 20, seed=0)
    found = load_estimator(name).estimate(truth.site, cells, read_samples(truth, cells))
    probes = tuple(draw_samples("random", truth, PROBES, seed=1).T)
    outputs = {"mean": found.mean[probes].tolist()}
    if found.std is not None:
        outputs["std"] = found.std[probes].tolist()
    if getattr(found, "transmitter", None) is not None:
        outputs["transmitter"] = np.array(found.transmitter).tolist()
    return outputs


def rounding():
    """A checksum of how this processor and these libraries round sums and exponentials."""
    matrix = np.random.default_rng(0).random((96, 96), np.float32)
    tensor = torch.from_numpy(matrix)
    results = matrix @ matrix, np.exp(matrix), (tensor @ tensor).numpy(), tensor.exp().numpy()
    # Two processors may agree on those, and still round other functions in their own way.
    vectors = torch.backends.cpu.get_cpu_capability()
    return zlib.crc32(np.array(results).tobytes() + vectors.encode())


@cache
def first_map(source):
    return open_maps(source, "test")[0]


def _cases():
    flights = [(agent, task) for task in PRESETS for agent in ON_EVERY_TASK]
    flights += [(agent, PAPER) for agent in ON_THE_PAPERS]
    estimates = [(name, "urban") for name in ESTIMATORS if not re.search("volume|unmasked", name)]
    estimates += [(name, source) for source, names in OTHER_MAPS.items() for name in names]
    return (
        {f"episode of {env_id}": partial(episode, env_id) for env_id in TASK_OF_ID}
        | {"flight of {} on {}".format(*one): partial(flight, *one) for one in flights}
        | {"estimate by {} on {}".format(*one): partial(estimate, *one) for one in estimates}
    )


CASES = _cases()

if __name__ == "__main__":
    rounded = partial(json.loads, parse_float=lambda text: round(float(text), 5))
    lines = (
        f"{json.dumps(name)}: {json.dumps(rounded(json.dumps(case())))}"
        for name, case in (CASES | {"rounding": rounding}).items()
    )
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
