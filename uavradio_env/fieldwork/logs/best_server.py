"""Keeping the strongest transmitter, where a log lists several at a time."""

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.units import EARTH_RADIUS_M

WINDOW_ROWS, ALTERNATING_SHARE = 11, 0.5
ONE_SCAN_M = 30


def is_strongest(readings: dict[str, np.ndarray]) -> np.ndarray:
    """Mark the readings of the strongest cell at each fix. The arrays are a `FlightLog`'s."""
    order = np.lexsort((-readings["signal"], readings["row"]))
    best = order[np.diff(readings["row"][order], prepend=-1) != 0]  # of a row and its neighbours
    fix = ["latitude", "longitude", "height", "time_s"]
    rows = pd.DataFrame({name: readings[name][best] for name in ("signal", *fix)})
    fixes = rows.groupby(fix, dropna=False, sort=False).ngroup().to_numpy()
    kept = np.zeros(len(order), bool)
    if (readings["cell"] == "").all():  # with no ids, each row may be of another transmitter
        kept[best] = _wins(rows.assign(transmitter=rows.index), fixes)
        return kept
    rows["transmitter"] = pd.factorize(readings["cell"][best])[0]
    kept[best] = _wins(rows, fixes) | _is_handover(rows["transmitter"], fixes)
    if len(best) == len(order):
        kept &= _wins(rows, _scans(rows))
    return kept


def _wins(rows: pd.DataFrame, groups: np.ndarray) -> np.ndarray:
    """Mark the rows of the transmitter whose mean signal is the highest in their group."""
    means = rows["signal"].groupby([groups, rows["transmitter"].to_numpy()]).transform("mean")
    return (means == means.groupby(groups).transform("max")).to_numpy(copy=True)


def _is_handover(transmitters: pd.Series, fixes: np.ndarray) -> np.ndarray:
    """Mark the fixes that list the only cell of the fix before, then that of the fix after."""
    at = transmitters.groupby(fixes).agg(["nunique", "first", "last"])
    lone = at["first"].where(at["nunique"] == 1)
    is_between = (lone.shift(1) == at["first"]) & (lone.shift(-1) == at["last"])
    return (is_between & (at["nunique"] == 2) & (at["first"] != at["last"])).to_numpy()[fixes]


def _scans(rows: pd.DataFrame) -> np.ndarray:
    """Number the scans of beacons, which take turns, so that each row has a fix to itself.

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
