"""From the rows of a dense log to a measured map."""

import dataclasses
from typing import Any

import numpy as np

from uavradio_env.maps.radio_map import RadioMap

MOST_READINGS = 16  # that a cell keeps for its sensor


def measured_map(
    shape: tuple[int, ...], cells: np.ndarray, readings_db: np.ndarray, **attributes: Any
) -> RadioMap:
    """The map of (n,) readings in (n, 2) cells. `attributes` are `RadioMap.from_readings`'s.

    A cell's signal is the mean of all its readings, and it keeps some, evenly spaced in time.
    """
    flat = np.ravel_multi_index(tuple(cells.T), shape)
    counts = np.bincount(flat, minlength=np.prod(shape))
    in_order, firsts = readings_db[flat.argsort(kind="stable")], counts.cumsum() - counts
    slots = np.arange(min(counts.max(), MOST_READINGS))
    kept = firsts[:, None] + slots * np.maximum(counts[:, None], len(slots)) // len(slots)
    readings = np.where(slots < counts[:, None], in_order.take(kept, mode="clip"), np.nan)
    found = RadioMap.from_readings(readings.reshape(*shape, -1), **attributes)
    levels = np.interp(readings_db, found.dbm_range, (0, 1))
    means = np.bincount(flat, levels, len(counts)) / counts.clip(1)
    return dataclasses.replace(found, signal=means.reshape(shape) * found.scored)
