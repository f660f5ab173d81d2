"""Telling the fixes at which a radio heard nothing from other rows that have no reading.

Such a fix stays in the log, for every cell, and is marked in `log.is_unheard`. Its `signal` is the
floor: −140 dBm for a phone, −120 dBm for another radio and 0 in raw units, or the weakest reading
if that is lower. `dead_zones=False` drops such fixes.

- A placeholder of −120 or less means no service.
- So does a blank, a placeholder such as 0 or 255, a fix of `positions`, or a phone's fall back to
  3G or 2G, but only in a gap that is long for this log. If the readings are regular, two running
  make such a gap.
- A row of another event, as in Nemo's files, does not. The summary counts those in long gaps, and
  `dead_zones=True` keeps them.
- Before the first reading, a fix does not count in the first minute or within 30 m of the start,
  when a modem may be starting. Blanks there also need a weak first reading.
- A fix within 3 m of a reading never counts.

A placeholder is an impossible level, or a whole number that recurs far below readings with
decimals. So are 0, −1, 99, 127, −127, −128, −140 and −141, unless readings come close to them.
`missing` replaces all but the impossible ones with your own list.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from uavradio_env.fieldwork.logs.positions import on_the_globe
from uavradio_env.fieldwork.logs.table import Table, numbers

FLOOR_DBM, CELLULAR_FLOOR_DBM = -120, -140  # a placeholder at or below the first means no service
SAME_PLACE_M = 3
# A gap is a silence if it exceeds so many of the median step between readings, plus so many of
# that step's spread. A shorter gap is a missed sample, or the wait for an irregular one.
SILENT_STEPS, SILENT_SPREADS = 2.5, 10
START_S, START_M = 60, 30  # a modem may take this long to start, or wait this near the first fix
PAUSE_S = 600  # between two recordings in one file


def unheard_fixes(
    table: Table, signal: int, fixes: pd.DataFrame, track: pd.DataFrame | None, wanted: bool | None
) -> pd.DataFrame:
    """Return the fixes at which the radio was running, and heard nothing.

    Args:
        fixes: By the table's row: `latitude`, `longitude`, `height`, `time_s`, `is_heard`, and the
            `level` that was logged, which may be a placeholder.
        track: The fixes of a second file. They are numbered on from the table's last row.
        wanted: Whether blanks count even in a log with one kind of event to a row.
    """
    if track is None and fixes["is_heard"].all():
        return fixes[:0]
    column = table[signal]
    if track is not None:
        track = track.set_axis(track.index + len(column)).assign(is_heard=False)
        fixes = pd.concat([fixes, track])
    times_s = fixes["time_s"]
    if not (times_s % 60 > 0).any():  # with no times to the second, rows are counted
        # A record that lacks the field altogether may then be a mere landmark.
        times_s = fixes.index.to_series()[column.notna()].astype(float)
    fixes = fixes.assign(clock_s=times_s).dropna(subset="clock_s")

    # Nemo gives each kind of measurement a row of its own, so most rows have no level.
    has_level = np.isfinite(numbers(column))
    has_events = False
    for place in table.all_of("quality"):
        is_filled = table[place].notna() & (table[place] != "")
        if is_filled.any() and not is_filled[has_level].any():
            has_events = True
            fixes = fixes.drop(np.flatnonzero(np.isfinite(numbers(table[place]))), errors="ignore")
    unheard = _silent(fixes.sort_values("clock_s", kind="stable"))
    if has_events and not wanted and (is_blank := unheard["level"].isna()).any():
        table.doubts.append(
            f"{is_blank.sum():,} rows of other events lie in long gaps between readings, and were "
            "left out. If there was no service there, give --dead-zones True."
        )
        return unheard[~is_blank]
    return unheard


def floor(readings: pd.Series, is_dbm: bool, is_cellular: bool) -> float:
    """Return the level that stands for no service, which is never above a reading."""
    in_dbm = CELLULAR_FLOOR_DBM if is_cellular else FLOOR_DBM
    return float(min(readings.min(), in_dbm if is_dbm else 0))


def _silent(fixes: pd.DataFrame) -> pd.DataFrame:
    """Keep those of the fixes, which are in the order of `clock_s`, that had no service."""
    is_heard, time_s, level = fixes["is_heard"], fixes["clock_s"], fixes["level"]
    points = np.c_[on_the_globe(fixes), fixes["height"].fillna(0)]
    scans_s = time_s[is_heard & ~time_s.where(is_heard).round().duplicated()]
    short_s, usual_s = scans_s.diff().quantile([0.25, 0.5])
    longest_s = SILENT_STEPS * usual_s + SILENT_SPREADS * (usual_s - short_s)
    recordings = (time_s.diff() > max(PAUSE_S, longest_s)).cumsum()
    times, heard = time_s.groupby(recordings), time_s.where(is_heard).groupby(recordings)

    before_s, after_s, first_s = heard.ffill(), heard.bfill(), times.transform("first")
    gap_s = after_s.fillna(times.transform("last")) - before_s.fillna(first_s)
    is_blank = ~(level < -1)  # also 0, 99, 255 and the like, which mean "unknown"
    is_silent = (level <= FLOOR_DBM) | (is_blank & (gap_s > longest_s))

    from_start_m = np.linalg.norm(points - points[recordings.searchsorted(recordings)], axis=1)
    is_under_way = (time_s - first_s > START_S) & (from_start_m > START_M) & after_s.notna()
    # Service that begins with a strong reading was there before the modem started.
    is_emerging = level.where(is_heard).bfill() < level[is_heard].median()
    is_under_way &= is_emerging | ~is_blank
    is_silent &= ~is_heard & (before_s.notna() | is_under_way)
    if not is_silent.any():
        return fixes[:0]
    # A reading at the same place shows that the silence was not the place's doing.
    tree = KDTree(pd.DataFrame(points[is_heard].round(1)).drop_duplicates())
    away_m, _ = tree.query(points[is_silent], distance_upper_bound=SAME_PLACE_M)
    return fixes[is_silent][away_m > SAME_PLACE_M]
