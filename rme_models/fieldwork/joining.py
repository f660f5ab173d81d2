"""Several logs of one site as one, with heights that count from the ground."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rme_models.fieldwork.heights import (
    WITHIN_M,
    above_ground,
    flown_levels,
    follows_terrain,
    is_above_ground,
    points_of,
    without_launch_site,
)
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.logs.flight_log import FlightLog, is_called

GIVEN = "--flown-at-m"


def cells_differ(logs: Sequence[FlightLog]) -> bool:
    """Say whether the logs were read for different cells."""
    cells = sorted({log.cell_id for log in logs if log.cell_id}, key=len)
    return not all(is_called(one, cells[0]) for one in cells)


def common_cell(logs: Sequence[FlightLog]) -> str | None:
    """Return the highest-ranking cell that all the logs name, or None if they name no cells."""
    named = [list(log.cell_counts) for log in logs if log.cell_counts]
    if not named:
        return None
    ranks = {}
    for cell in dict.fromkeys([*named[0], *(one.partition("/")[0] for one in named[0])]):
        places = [[is_called(one, cell) for one in cells] for cells in named]
        if all(map(any, places)):
            counts = (log.cell_counts.get(cell, 0) for log in logs)
            ranks[cell] = sum(one.index(True) for one in places), -sum(counts)
    if not ranks:
        raise ValueError(
            "No cell is heard in all of these logs. If they cover different ground, give --cell-id "
            "all. If each was locked to one cell, give --cell-id every, or only one cell's logs."
        )
    return min(ranks, key=lambda cell: ranks[cell])


def join_logs(
    logs: Sequence[FlightLog],
    flown_at_m: Sequence[float] = (),
    ground_m: float | None = None,
    within_m: float = WITHIN_M,
    terrain: Path | str | None = None,
) -> FlightLog:
    """Join logs one after another, with their heights counted from the ground.

    Args:
        flown_at_m: Each log's height above the ground, or one for all. A log that has heights of
            its own then keeps only the rows `within_m` of its main level.
        ground_m: The height of the ground at each log's first fix, as its own column counts. By
            default the log must show it, or `terrain` give it.
        terrain: A GeoTIFF of elevations. Without one, the ground is taken to be flat.
    """
    if not logs or len(flown_at_m) not in (0, 1, len(logs)):
        raise ValueError(f"Give at least one log, and to {GIVEN} one height, or one for each log.")
    if flown_at_m:
        heights_m = [checks.number(GIVEN, one, 0, 1e4) for one in flown_at_m] * len(logs)
        logs = [_at_height(*pair, within_m) for pair in zip(logs, heights_m, strict=False)]
    elif not all(log.height_name for log in logs):
        if len(logs) > 1:
            raise ValueError(
                f"Not all of these logs have heights. Give {GIVEN} one for each, or one for all."
            )
        logs = [without_launch_site(logs[0])]
    elif len(logs) > 1 or terrain or ground_m is not None or not _is_hilly(logs[0], within_m):
        logs = [above_ground(log, ground_m, terrain, within_m) for log in logs]
    if len(logs) == 1:
        return logs[0]
    _check_alike(logs)

    counts = sum((Counter(log.cell_counts) for log in logs), Counter[str]())
    # A log in which 173 is on one channel does not call it 173/1850, as another may.
    fuller = {one.partition("/")[0]: one for one, _ in counts.most_common()[::-1] if "/" in one}
    arrays = {name: np.concatenate([getattr(log, name) for log in logs]) for name in logs[0].ARRAYS}
    for short in fuller.keys() & counts.keys():
        arrays["cell"][arrays["cell"] == short] = fuller[short]
        counts[fuller[short]] += counts.pop(short)
    firsts = np.cumsum([0, *(log.row[-1] + 1 for log in logs[:-1])])
    arrays["row"] = arrays["row"] + firsts.repeat([len(log) for log in logs])
    return replace(
        next((log for log in logs if log.cell_counts), logs[0]),
        **arrays,  # type: ignore[arg-type]
        cell_counts=dict(counts.most_common()),
        dropped=dict(sum((Counter(log.dropped) for log in logs), Counter[str]())),
        notes=tuple(dict.fromkeys(note for log in logs for note in log.notes)),
    )


def without_terrain(log: FlightLog, within_m: float = WITHIN_M) -> FlightLog:
    """Drop the log's heights if they are those of hills: a drive is one map, not a volume."""
    if not _is_hilly(log, within_m):
        return log
    warnings.warn(
        f"{log.height_name} seems to follow the terrain, so all rows are taken to be at one "
        f"height. Give that as {GIVEN}, or any levels that were flown as --height-m.",
        stacklevel=3,
    )
    return without_launch_site(replace(log, height=np.full(len(log), np.nan), height_name=None))


def _is_hilly(log: FlightLog, within_m: float) -> bool:
    if log.height_name is None or is_above_ground(log):
        return False
    return follows_terrain(points_of(log), log.height, within_m)


def _at_height(log: FlightLog, height_m: float, within_m: float) -> FlightLog:
    if log.height_name and not _is_hilly(log, within_m):
        level_m = flown_levels(points_of(log), log.height, within_m)[0]
        if (is_apart := np.abs(log.height - level_m) > within_m).any():
            warnings.warn(
                f"Of the log flown at {height_m:g} m, left out {is_apart.sum():,} rows that are "
                f"over {within_m:g} m from {level_m:g} in {log.height_name}. See --within-m.",
                stacklevel=3,
            )
            log = log.without(is_apart)
    elif height_m > within_m:
        log = without_launch_site(log)
    return replace(log, height=np.full(len(log), height_m), height_name=GIVEN)


def _check_alike(logs: Sequence[FlightLog]) -> None:
    for kind in ("operator", "technology"):
        if len(named := {getattr(log, kind) for log in logs} - {None}) > 1:
            raise ValueError(f"The logs are of {' and '.join(sorted(named))}. Choose one {kind}.")
    if len({log.is_dbm for log in logs}) > 1:
        raise ValueError("Some of the logs are in dBm and some are not. Map them apart.")
    names = {log.signal_name.casefold(): log.signal_name for log in logs}
    if len(set(re.findall("rsrp|rscp|rssi|rsrq|si?nr", " ".join(names)))) > 1:
        raise ValueError(f"{' and '.join(names.values())} differ. Choose one with --signal.")
    if len(names) > 1:
        warnings.warn(f"Took {' and '.join(names.values())} to be one quantity.", stacklevel=3)
