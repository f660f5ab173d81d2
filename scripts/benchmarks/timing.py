"""Timing several things fairly on a machine whose speed drifts."""

import time
from collections.abc import Callable, Mapping

import numpy as np

ROUNDS = 8
WARM_UP_SPELLS = 4
RISE = 1.05  # a smaller gain is taken for noise

Work = Callable[[], int]  # does a little, and returns how many units that was


def rates(works: Mapping[str, Work], seconds: Mapping[str, float]) -> dict[str, float]:
    """Return units a second. The works take turns, so that a slow spell hits them all alike."""
    totals = {name: np.zeros(2) for name in works}
    for work in works.values():
        work()
    for _ in range(ROUNDS):
        for name, work in works.items():
            units, began = 0, time.perf_counter()
            while (spent := time.perf_counter() - began) < seconds[name] / ROUNDS or not units:
                units += work()
            totals[name] += units, spent
    return {name: units / spent for name, (units, spent) in totals.items()}


def rate_of(work: Work, seconds: float) -> float:
    """Return the units a second of one work."""
    return rates({"": work}, {"": seconds})[""]


def settles(work: Work, seconds: float) -> bool:
    """Work until the rate stops rising, as caches fill, and say whether it did.

    The first spell takes `seconds` and each later one twice the last, so that a slow rise shows.
    """
    last = 0.0
    for spell in range(WARM_UP_SPELLS):
        rate = rate_of(work, seconds * 2**spell)
        if rate < RISE * last:
            return True
        last = rate
    return False
