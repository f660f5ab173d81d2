"""Sharing work among threads."""

import sys
import threading

import numba
import numpy as np
import pytest

from uavradio_env.compiled import threads

pytestmark = pytest.mark.usefixtures("three_threads")


def test_a_call_returns_once_every_thread_that_began_has_ended():
    together, ended, caller = threading.Barrier(3, timeout=30), [], threading.get_ident()

    def work(counter):
        together.wait()
        threading.Event().wait(0.05 * (threading.get_ident() != caller))
        ended.append(threading.get_ident())

    threads.in_threads(work, 8)
    assert len(set(ended)) == 3


def test_a_helpers_error_reaches_the_caller_and_the_helper_works_on():
    together, caller = threading.Barrier(3, timeout=30), threading.get_ident()

    def fail(counter):
        together.wait()
        if threading.get_ident() != caller:
            raise MemoryError("a helper's")

    for _ in range(2):
        with pytest.raises(MemoryError, match="a helper's"):
            threads.in_threads(fail, 3)


def test_a_kernel_keeps_no_hold_on_the_arrays_of_its_jobs():
    @numba.njit
    def work(counter, owners):
        total = sum([job for job in threads.jobs(counter, 3)])  # noqa: C416
        counter[:] = 0
        return total + sum([job for job in threads.grouped_jobs(counter, owners)])  # noqa: C416

    arrays = np.zeros(2, np.int64), np.arange(5)
    before = list(map(sys.getrefcount, arrays))
    assert work(*arrays) == 3 + 10
    assert list(map(sys.getrefcount, arrays)) == before
