"""Sharing a kernel's jobs among threads.

Numba's own `prange` is not used: its thread pools either abort a forked worker or refuse callers
from two threads.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from uavradio_env.compiled.jit import inlined

GROUPS = 64


def in_threads(kernel: Callable[..., None], most_threads: int, *arguments: Any) -> None:
    """Call `kernel(counter, *arguments)` on up to so many threads at once.

    The kernel takes its share by `for job in jobs(counter, count)`. Waking a thread takes about
    50 µs, so allow one for each 200 µs of work.
    """
    counter = np.zeros(1, np.int64)
    if most_threads < 2:
        return kernel(counter, *arguments)
    pool, threads = _pool(os.getpid())
    others = [
        pool.submit(kernel, counter, *arguments) for _ in range(min(threads, most_threads) - 1)
    ]
    try:
        kernel(counter, *arguments)
    finally:
        for other in others:
            if not other.cancel():
                other.result()


@inlined
def jobs(counter: np.ndarray, count: int) -> Iterator[int]:
    """In a kernel: those numbers below `count` that no other thread has taken."""
    for _ in range(count):
        job = _increment(counter)
        if job >= count:
            return
        yield job


@inlined
def grouped_jobs(counter: np.ndarray, owners: np.ndarray) -> Iterator[int]:
    """`jobs` for the indices of `owners`. One thread takes all those of an owner, in order."""
    for _ in range(GROUPS):
        group = _increment(counter)
        if group >= GROUPS:
            return
        for job in range(len(owners)):
            if owners[job] % GROUPS == group:
                yield job


@intrinsic
def _increment(typing: Any, counter: Any) -> Any:
    """Add 1 to a counter atomically, and give its earlier value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", count, context.get_constant(numba.int64, 1), "monotonic")

    return numba.int64(counter), generate


@cache
def _pool(process: int) -> tuple[ThreadPoolExecutor, int]:
    """A process's pool and its count of threads, since threads do not survive a fork.

    There is one for each core, or OMP_NUM_THREADS. Workers keep to one, or they fight for cores.
    """
    asked = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(asked) if asked.isdecimal() else numba.config.NUMBA_NUM_THREADS
    threads = 1 if multiprocessing.parent_process() else max(threads, 1)
    return ThreadPoolExecutor(threads), threads
