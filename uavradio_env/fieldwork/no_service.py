"""Telling the fixes at which a radio heard nothing from other rows that have no reading."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from uavradio_env.fieldwork.table import Table
from uavradio_env.fieldwork.validity import on_the_globe

FLOOR_DBM, CELLULAR_FLOOR_DBM = -120, -140  # a placeholder at or below the first means no service
SAME_PLACE_M = 3
SILENT_STEPS = 3.5  # of the usual time between readings. A shorter gap is a missed sample or two
START_S, START_M = 60, 30  # a modem may take this long to start, or wait this near the first fix
PAUSE_S = 600  # between two recordings in one file


def is_unheard(fixes: pd.DataFrame) -> pd.Series:
    """Whether the radio was running at each fix, and heard nothing.

    Args:
        fixes: `latitude`, `longitude`, `height` and `time_s`; `is_heard`; `is_marked`, where the
            log says that there is no service; and `is_blank`, where it gives no reading.
    """
    fixes = fixes.sort_values("time_s", kind="stable")
    is_heard, time_s = fixes["is_heard"], fixes["time_s"]
    points = np.c_[on_the_globe(fixes["latitude"], fixes["longitude"]), fixes["height"].fillna(0)]
    recordings = (time_s.diff() > PAUSE_S).cumsum()
    times, heard = time_s.groupby(recordings), time_s.where(is_heard).groupby(recordings)

    before_s, after_s, first_s = heard.ffill(), heard.bfill(), times.transform("first")
    gap_s = after_s.fillna(times.transform("last")) - before_s.fillna(first_s)
    usual_s = time_s[is_heard].round().drop_duplicates().diff().median()
    is_silent = fixes["is_marked"] | (fixes["is_blank"] & (gap_s > SILENT_STEPS * usual_s))

    from_start_m = np.linalg.norm(points - points[recordings.searchsorted(recordings)], axis=1)
    is_under_way = (time_s - first_s > START_S) & (from_start_m > START_M) & after_s.notna()
    is_silent &= ~is_heard & (before_s.notna() | is_under_way)
    if is_silent.any():  # a reading at the same place shows that the silence was the radio's own
        tree = KDTree(np.unique(points[is_heard].round(1), axis=0))
        away_m, _ = tree.query(points[is_silent], distance_upper_bound=SAME_PLACE_M)
        is_silent[is_silent] = away_m > SAME_PLACE_M
    return is_silent.sort_index()


def logs_events(table: Table, rows: np.ndarray) -> bool:
    """Whether each row holds one kind of measurement, as Nemo's do. `rows` hold the signal."""
    filled = (table[place].notna() & (table[place] != "") for place in table.all_of("quality"))
    return any(one.any() and not one.iloc[rows].any() for one in filled)


def floor(readings: np.ndarray, is_cellular: bool) -> float:
    """The level that stands for no service. It is never above a reading."""
    in_dbm = CELLULAR_FLOOR_DBM if is_cellular else FLOOR_DBM
    return float(min(readings.min(), in_dbm if np.median(readings) < 0 else 0))
