"""A log's heights in metres, and the levels at which it was flown."""

import re
from functools import partial

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.logs.table import Table, number, numbers
from uavradio_env.fieldwork.units import METRES_IN

HOLD_M = 2.5  # how well a UAV holds its height
GROUND_M = 5  # the side of the squares in which ground is counted
HIGHEST_M, HIGHEST_ABOVE_HOME_M = 10_000, 1000
_WITH_UNIT = re.compile(r"(.*\d)\s*([a-z]+)", re.IGNORECASE)


def read_heights(table: Table, places: list[int]) -> tuple[str | None, np.ndarray | float]:
    """Return the name and the metres of the first of these columns that holds more than zeros.

    A gap keeps the last height. If there is no such column, the result is None and NaN.
    """
    for name, text in {table.name(place): table[place] for place in places}.items():
        stated = [METRES_IN[word] for word in words(name).split() if word in METRES_IN]
        unit_m = stated[0] if stated else 1
        metres = pd.Series(unit_m * numbers(text, partial(_in_unit, unit_m=unit_m)))
        metres = metres.where(np.isfinite(metres))
        is_mavlink = words(name).endswith("relative alt") and not (metres % 1).any()
        most_m = HIGHEST_ABOVE_HOME_M if is_mavlink else HIGHEST_M
        if not stated and metres.quantile(0.9) > most_m:  # then they are MAVLink's millimetres
            metres /= 1000
        if metres.any():
            return name, metres.ffill().bfill().to_numpy()
    return None, np.nan


def is_from_sea(name: str | None) -> bool | None:
    """Say whether a column's name puts zero height at sea level, or None if it does not tell."""
    if re.search(r"\b(rel|agl|above (home|take ?off|ground))", words(name or "")):
        return False
    return True if re.search(r"\b(a?msl|asl|sea|ele|gps|gnss)\b", words(name or "")) else None


def main_level_m(points: np.ndarray, height: np.ndarray) -> float:
    """Return the height at which most ground was covered, however long the waits.

    Of equals, the lowest is taken. `points` (n, 2) and `height` (n,) are the fixes, in metres.
    """
    visits = pd.DataFrame(np.column_stack([points // GROUND_M, height // (2 * HOLD_M)]))
    once = np.sort(height[~visits.duplicated().to_numpy()])
    ends = once.searchsorted(once + 2 * HOLD_M, "right")
    first = int((ends - np.arange(len(once))).argmax())
    return float(np.median(once[first : ends[first]]))


def _in_unit(text: str, unit_m: float) -> float:
    """Read a cell such as "100 ft" in the column's unit, which is `unit_m` metres."""
    found = _WITH_UNIT.fullmatch(text.strip())
    if found and found[2].lower() in METRES_IN:
        return number(found[1]) * METRES_IN[found[2].lower()] / unit_m
    return number(text)
