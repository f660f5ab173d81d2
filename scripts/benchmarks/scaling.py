"""Memory, and how it and time grow with the job. Each case runs in a new process."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import psutil

from uavradio_env import ENV_ID, RadioMap, open_maps

from .stepping import stepper
from .timing import rate_of

# For each case: the environments, the samples, and the cells along a side.
GROWTH = {
    "16 envs, 50 samples, 256 × 256 cells": (16, 50, 256),
    "10 × the envs": (160, 50, 256),
    "10 × the samples": (16, 500, 256),
    "10 × the cells": (16, 50, 810),
}
LEAK_STEPS = 1_000_000


def scaling_rows(seconds: float) -> Iterator[tuple[str, ...]]:
    """Measure a large batch's peak memory, any leak, and the costs of a job ten times as large."""
    yield "1,024 envs, all defaults", f"{_apart(_peak_of_a_large_batch):,.0f} MB at most", ""
    for name, estimator in {"no estimator": None, "neural reward": "default"}.items():
        steps = LEAK_STEPS if estimator is None else LEAK_STEPS // 20
        growth = _apart(_growth_over, steps, estimator)
        yield f"{steps:,} steps on fresh maps, {name}", f"{growth:+.1f} MB", ""
        costs = [_apart(_cost, seconds, estimator, *size) for size in GROWTH.values()]
        for case, (step_ms, megabytes) in zip(GROWTH, costs, strict=True):
            ratios = f"{step_ms / costs[0][0]:.1f} ×, {megabytes / costs[0][1]:.1f} ×"
            yield f"{name}: {case}", f"{step_ms:.3g} ms a batch step, {megabytes:,.0f} MB", ratios


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call the function in a new process, whose memory holds nothing else."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _resident_mb() -> float:
    return psutil.Process().memory_info().rss / 1e6


def _peak_of_a_large_batch() -> float:
    """Step for more than an episode, so that every environment has changed its map."""
    work, peak = stepper(ENV_ID, 1024, warm_up=False), 0.0
    for _ in range(130):
        work()
        peak = max(peak, _resident_mb())
    return peak


def _growth_over(steps: int, estimator: str | None) -> float:
    work = stepper(ENV_ID, maps="aerial", estimator=estimator)
    for _ in range(100):
        work()
    before, done = _resident_mb(), 0
    while done < steps:
        done += work()
    return _resident_mb() - before


def _cost(
    seconds: float, estimator: str | None, envs: int, samples: int, side: int
) -> tuple[float, float]:
    """Return the milliseconds of a batch's step, and the MB that it adds to a warm process."""
    town = open_maps("urban")[0]
    stepper(ENV_ID, maps=town, estimator=estimator)
    before = _resident_mb()
    tiles = np.ix_(*[np.arange(side) % town.shape[0]] * 2)
    maps = [RadioMap(town.signal[tiles], town.blocked[tiles]) for _ in range(envs)]
    budgets: dict[str, Any] = {"samples": samples, "range_m": 30 * samples}
    work = stepper(ENV_ID, envs, maps=maps, estimator=estimator, **budgets)
    return 1000 * envs / rate_of(work, seconds), _resident_mb() - before
