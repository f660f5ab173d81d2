"""Sharing a kernel's jobs among threads.

Numba's own `prange` is not used: its thread pools either abort a forked worker or refuse callers
from two threads.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from uavradio_env.compiled.jit import in_place, inlined

GROUPS = 64
TAKEN, FINISHED = range(2)  # a counter's entries: of jobs, and of helping threads
SPINS = 20_000  # about 100 µs


def in_threads(kernel: Callable[..., None], most_threads: int, *arguments: Any) -> None:
    """Call `kernel(counter, *arguments)` on up to so many threads at once.

    The kernel takes its share by `for job in jobs(counter, count)`. Waking a thread takes about
    50 µs, so allow one for each 200 µs of work.
    """
    counter = np.zeros(2, np.int64)
    if most_threads < 2:
        return kernel(counter, *arguments)
    requests, threads = _pool(os.getpid())
    helpers = min(threads, most_threads) - 1
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
    calls = [partial(kernel, counter, *arguments)] * helpers
    for _ in range(helpers):
        requests.put((calls, outcomes, counter))
    try:
        kernel(counter, *arguments)
    finally:
        while _taken(calls):  # no helper has woken for this one, and none need now
            helpers -= 1
        _spin(counter, helpers)
        errors = [error for _ in range(helpers) if (error := outcomes.get())]
    if errors:
        raise errors[0]


@numba.njit(inline="always")
def jobs(counter: np.ndarray, count: int) -> Iterator[int]:
    """In a kernel: those numbers below `count` that no other thread has taken."""
    return _jobs(_borrowed(counter), count)


@numba.njit(inline="always")
def grouped_jobs(counter: np.ndarray, owners: np.ndarray) -> Iterator[int]:
    """`jobs` for the indices of `owners`, which must be an argument of the kernel. One thread takes
    all those of an owner, in order.
    """
    return _grouped_jobs(_borrowed(counter), _borrowed(owners))


@inlined
def _jobs(counter: np.ndarray, count: int) -> Iterator[int]:
    for _ in range(count):
        job = _add(counter, TAKEN, 1)
        if job >= count:
            return
        yield job


@inlined
def _grouped_jobs(counter: np.ndarray, owners: np.ndarray) -> Iterator[int]:
    for group in _jobs(counter, GROUPS):
        for job in range(len(owners)):
            if owners[job] % GROUPS == group:
                yield job


@in_place
def _spin(counter: np.ndarray, helpers: int) -> None:
    """Stay awake while the helpers finish their last jobs, which takes less time than waking."""
    for _ in range(SPINS):
        if _add(counter, FINISHED, 0) >= helpers:
            return


@intrinsic
def _borrowed(typing: Any, array: Any) -> Any:
    """The same array with no count of references. Numba never frees one that a generator holds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), generate


@intrinsic
def _add(typing: Any, counter: Any, entry: Any, amount: Any) -> Any:
    """Add to an entry atomically, and give its earlier value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(counter)(context, builder, arguments[0]).data
        count = builder.gep(first, [arguments[1]])
        return builder.atomic_rmw("add", count, arguments[2], "monotonic")

    return numba.int64(counter, numba.int64, numba.int64), generate


@cache
def _pool(process: int) -> tuple[SimpleQueue[Any], int]:
    """A process's queue of requests and its count of threads, since threads do not survive a fork.

    There is one for each core, or OMP_NUM_THREADS. Workers keep to one, or they fight for cores.
    """
    asked = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(asked) if asked.isdecimal() else numba.config.NUMBA_NUM_THREADS
    threads = 1 if multiprocessing.parent_process() else max(threads, 1)
    requests = SimpleQueue[Any]()  # a ThreadPoolExecutor's futures cost a batch 7% of its time

    def serve() -> None:
        while True:
            _help(*requests.get())

    for _ in range(threads - 1):
        Thread(target=serve, daemon=True).start()
    return requests, threads


def _help(calls: list[Any], outcomes: SimpleQueue[Any], counter: np.ndarray) -> None:
    if call := _taken(calls):
        try:
            outcomes.put(call())
        except BaseException as error:
            outcomes.put(error)
        counter[FINISHED] += 1


def _taken(calls: list[Any]) -> Any:
    with suppress(IndexError):
        return calls.pop()
