"""Steps a second, with random actions and resets included."""

import functools
import itertools
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium

from uavradio_env import ENV_ID, VOLUME_ENV_ID, open_maps
from uavradio_env.flight.actions import ACTIONS
from uavradio_env.presets import HUNT, LOCATE, PRESETS, V1_IDS

from .timing import Work, rate_of, rates, settles

PEER = "CartPole-v1"
POOL = "urban,layouts=32,maps_per_layout=16"
BUILT_POOL = "urban,layouts=8,maps_per_layout=8,physics=any"
VOLUME_POOL = "city,layouts=8,maps_per_layout=16"
MAPS_IN_MEMORY, LARGE_BATCH = 64, 4096
STEPS_AT_ONCE = 50
WARM_UP_STEPS = 200  # long enough for the episodes of a batch to end at different times
COLD_TIME = 40  # so that the usual three seconds stand for a process's first two minutes
REWARD_TIME = 4  # the cases with a reward take this many times longer, to span enough episodes


def stepper(env_id: str, envs: int = 1, warm_up: bool = True, **arguments: Any) -> Work:
    """Return work that takes random steps in one environment, or in a batch of `envs`."""
    make = gymnasium.make if envs == 1 else functools.partial(gymnasium.make_vec, num_envs=envs)
    spec = gymnasium.registry.get(env_id, env_id)  # by its id, a -v0 would be called out of date
    env, steps = make(spec, **arguments), STEPS_AT_ONCE if envs == 1 else 1
    env.reset(seed=0)
    env.action_space.seed(0)

    def work() -> int:
        for _ in range(steps):
            _, _, terminated, truncated, _ = env.step(env.action_space.sample())
            if envs == 1 and (terminated or truncated):  # a batch resets itself
                env.reset()
        return steps * envs

    for _ in range(WARM_UP_STEPS // steps if warm_up else 0):
        work()
    return work


def stepping_rows(seconds: float, device: str) -> Iterator[tuple[str, ...]]:
    """Time the environment over maps, beside CartPole and MiniGrid."""
    urban, aerial = (list(open_maps(one, "train")[:MAPS_IN_MEMORY]) for one in ("urban", "aerial"))
    sizes, built = [64, 1], list(open_maps(BUILT_POOL, "train"))
    bare: dict[str, Any] = {"env_id": ENV_ID, "maps": urban, "estimator": None}
    plain = {"MiniGrid-FourRooms-v0": stepper("minigrid:MiniGrid-FourRooms-v0")}
    plain |= _cases("no estimator, map observation", [1], **bare)
    plain |= _cases("no estimator, vector observation", [1, 1024], **bare, observation="vector")
    pooled = _cases("a pool of 32 layouts", sizes, ENV_ID, maps=POOL, device=device)
    fresh = _cases("all defaults", [1], ENV_ID, device=device)
    fresh |= _cases("aerial maps in memory", sizes, ENV_ID, maps=aerial, device=device)
    fresh |= _cases("other physics among buildings", [64], ENV_ID, maps=built, device=device)
    fresh |= _cases("urban-net", [16], ENV_ID, estimator="urban-net", device=device)
    yield from _rows(plain, pooled, fresh, seconds)


def volumes_rows(seconds: float, device: str) -> Iterator[tuple[str, ...]]:
    """Time volumes apart from maps, whose estimators' tables would share one memory cap."""
    volumes = list(open_maps("city", "train")[:MAPS_IN_MEMORY])
    bare: dict[str, Any] = {"env_id": VOLUME_ENV_ID, "maps": volumes, "estimator": None}
    usual: dict[str, Any] = {"env_id": VOLUME_ENV_ID, "device": device}
    plain = _cases("3-D, no estimator, map observation", [1], **bare)
    plain |= _cases("3-D, no estimator, vector observation", [1024], **bare, observation="vector")
    pooled = _cases("3-D, a pool of 8 layouts", [64, 1], **usual, maps=VOLUME_POOL)
    yield from _rows(plain, pooled, _cases("3-D, all defaults", [1], **usual), seconds)


def waypoints_rows(seconds: float) -> Iterator[tuple[str, ...]]:
    """Time Locate's -v1 and Hunt from cold, each case in a new process. A step is one decision."""
    for env_id, envs in itertools.product((V1_IDS[LOCATE], PRESETS[HUNT].env_id), (1, 64)):
        name, case = env_id + f", {envs} batched" * (envs > 1), (env_id, envs, COLD_TIME * seconds)
        code = f"from {__name__} import from_cold; print(*from_cold{case})"
        rate, peer = map(float, subprocess.check_output([sys.executable, "-c", code]).split())
        yield name, f"{rate:,.0f} steps/s", f"{rate / peer:.3g} × CartPole"


def from_cold(env_id: str, envs: int, seconds: float) -> tuple[float, float]:
    """The rate from `gym.make` on, and CartPole's before and after."""
    peer, steps = stepper(PEER), 0
    before, began = rate_of(peer, seconds / 50), time.perf_counter()
    work = stepper(
        env_id, envs, warm_up=False, **{"autoreset_mode": "SameStep"} if envs > 1 else {}
    )
    while (spent := time.perf_counter() - began) < seconds or not steps:
        steps += work()
    return steps / spent, (before + rate_of(peer, seconds / 50)) / 2


def tensors_rows(seconds: float, device: str) -> Iterator[tuple[str, ...]]:
    """Time a large batch that takes and gives tensors, as a policy on the device would use it."""
    import torch

    env = gymnasium.make_vec(ENV_ID, LARGE_BATCH, maps=POOL, device=device, arrays="torch")
    env.reset(seed=0)

    def work() -> int:
        env.step(torch.randint(ACTIONS, (LARGE_BATCH,), device=device))  # this waits for the last
        return LARGE_BATCH

    for _ in range(WARM_UP_STEPS):
        work()
    yield from _rows({}, {f"a pool of 32 layouts, {LARGE_BATCH:,} batched": work}, {}, seconds)


def _cases(name: str, sizes: Iterable[int], env_id: str, **arguments: Any) -> dict[str, Work]:
    """Return the work for each size of batch, under the name of its row."""
    names = {envs: name if envs == 1 else f"{name}, {envs:,} batched" for envs in sizes}
    return {row: stepper(env_id, envs, **arguments) for envs, row in names.items()}


def _rows(
    plain: dict[str, Work], pooled: dict[str, Work], fresh: dict[str, Work], seconds: float
) -> Iterator[tuple[str, ...]]:
    """Time the cases in turns. The `plain` have no reward, and the `pooled` are warmed up first."""
    plain, rewarded = {PEER: stepper(PEER)} | plain, pooled | fresh
    cold = [name for name, work in pooled.items() if not settles(work, 2 * seconds)]
    times = dict.fromkeys(plain, seconds) | dict.fromkeys(rewarded, REWARD_TIME * seconds)
    measured = rates(plain | rewarded, times)
    for name, rate in measured.items():
        ratio = f"{rate / measured[PEER]:.3g} × CartPole" + ", still warming up" * (name in cold)
        yield name, f"{rate:,.0f} steps/s", ratio
