"""Keeping the strongest transmitter, where a log lists several at a time."""

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs.flight_log import FlightLog
from uavradio_env.fieldwork.logs.validity import EARTH_RADIUS_M

WINDOW_ROWS, ALTERNATING_SHARE = 11, 0.5
ONE_SCAN_M = 30


def is_strongest(log: FlightLog) -> np.ndarray:
    kept = np.zeros(len(log), bool)
    order = np.lexsort((-log.signal, log.row))
    best = order[np.diff(log.row[order], prepend=-1) != 0]  # of each row and its neighbours
    fix = ["latitude", "longitude", "height", "time_s"]
    rows = pd.DataFrame({name: getattr(log, name)[best] for name in ("signal", *fix)})
    fixes = rows.groupby(fix, dropna=False, sort=False).ngroup().to_numpy()
    if not log.cell_counts:
        kept[best] = _wins(rows.assign(transmitter=rows.index), fixes)
        return kept
    rows["transmitter"] = pd.factorize(log.cell[best])[0]
    kept[best] = _wins(rows, fixes) | _is_handover(rows["transmitter"].to_numpy(), fixes)
    if len(best) == len(log):
        kept &= _wins(rows, _scans(rows))
    return kept


def _wins(rows: pd.DataFrame, groups: np.ndarray) -> np.ndarray:
    means = rows["signal"].groupby([groups, rows["transmitter"].to_numpy()]).transform("mean")
    return (means == means.groupby(groups).transform("max")).to_numpy(copy=True)


def _is_handover(transmitters: np.ndarray, fixes: np.ndarray) -> np.ndarray:
    """A fix that lists the one cell of the fix before, and then the one cell of the fix after."""
    at = pd.Series(transmitters).groupby(fixes).agg(["nunique", "first", "last"])
    lone = at["first"].where(at["nunique"] == 1)
    is_between = (lone.shift(1) == at["first"]) & (lone.shift(-1) == at["last"])
    return (is_between & (at["nunique"] == 2) & (at["first"] != at["last"])).to_numpy()[fixes]


def _scans(rows: pd.DataFrame) -> np.ndarray:
    """Beacons and scanners give each row its own fix, and their transmitters take turns.

    A scan lasts until one of them comes round again. Handovers are too rare to look like this.
    """
    switches = (rows["transmitter"].diff() != 0).iloc[1:].reindex(rows.index).astype(float)
    share = switches.rolling(WINDOW_ROWS, WINDOW_ROWS // 2, center=True).mean().to_numpy()
    north, east = np.radians(rows[["latitude", "longitude"]].to_numpy()).T
    places = (EARTH_RADIUS_M * (np.unwrap(east) * np.cos(north[0]) + 1j * north)).tolist()
    transmitters, scans = rows["transmitter"].tolist(), np.arange(len(rows))
    first, heard = 0, set[int]()
    for row in np.flatnonzero(share > ALTERNATING_SHARE).tolist():
        goes_on = row == first + len(heard) and abs(places[row] - places[first]) < ONE_SCAN_M
        if transmitters[row] in heard or not goes_on:
            first, heard = row, set()
        heard.add(transmitters[row])
        scans[row] = first
    return scans
