"""Telling a log's readings and positions from the placeholders among them."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from uavradio_env.fieldwork.logs.columns import is_cellular_level, words

RSRP_DBM = (-157, -30)  # all that LTE and 5G can report, with NR's marks for off the scale
RSSI_DBM = (-160, 30)
RSSI_BYTE = (0, 254)  # MAVLink keeps 255 for "unknown"
RSSI_10_BITS = 1023  # as in Betaflight and INAV
ANY_DB = (-199, 199)
# Each with how many dB from every other reading it must lie to count as one.
USUAL_PLACEHOLDERS = {0: 5, -1: 10, 99: 10, 127: 10, -127: 10, -128: 10, -140: 10, -141: 10}
BELOW_LTE_SCALE = [-140, -141]
EARTH_RADIUS_M = 6_371_000
STRAY_M, STRAY_FACTOR = 5000, 10


def is_reading(
    name: str, names: Sequence[str], values: np.ndarray, missing: Sequence[float] | None
) -> np.ndarray:
    """`names` are the log's columns. `missing` lists the placeholders, unless they are inferred."""
    is_dbm = bool((values < -1).any())
    is_rsrp = is_cellular(name, names, values)
    low, high = RSRP_DBM if is_rsrp else ANY_DB
    if not is_rsrp and re.search(r"rssi?\b|dbm", words(name)):
        low, high = RSSI_DBM if is_dbm else RSSI_BYTE
        if not is_dbm and np.mean((values > 255) & (values <= RSSI_10_BITS)) > 0.1:
            high = RSSI_10_BITS
    possible = (values >= low) & (values <= high)
    if missing is None:
        missing = _placeholders(values[possible]) + is_rsrp * BELOW_LTE_SCALE
    return possible & ~np.isin(values, missing)


def is_cellular(name: str, names: Sequence[str], values: np.ndarray) -> bool:
    """Whether it is an RSRP, or a phone's level in dBm."""
    return "rsrp" in words(name) or (bool((values < -1).any()) and is_cellular_level(name, names))


def is_position(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    at_zero = (np.abs(latitude) < 1e-6) & (np.abs(longitude) < 1e-6)
    return (np.abs(latitude) <= 90) & (np.abs(longitude) <= 180) & ~at_zero


def is_stray(latitude: np.ndarray, longitude: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Fixes so far from nearly all the others that the receiver must have been wrong."""
    if not among.any():
        return among
    points = on_the_globe(latitude, longitude)
    # Each place counts once, or a long wait on the ground would make the flight itself look stray.
    _, once = np.unique(
        (latitude[among].round(4) * 1e4 * 4e6 + longitude[among].round(4) * 1e4), True
    )
    away_m = np.linalg.norm(points - np.median(points[among][once], 0), axis=1)
    usual_m = np.percentile(away_m[among][once], 90, method="lower")
    return away_m > max(STRAY_M, STRAY_FACTOR * usual_m)


def on_the_globe(latitude: ArrayLike, longitude: ArrayLike) -> np.ndarray:
    """(n, 3) metres from the centre of a spherical Earth."""
    with np.errstate(invalid="ignore"):
        north, east = np.radians(latitude), np.radians(longitude)
        axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return EARTH_RADIUS_M * np.column_stack(axes)


def _placeholders(values: np.ndarray) -> list[float]:
    """The usual ones count only if they stand apart: LoRa really does hear -127 dBm."""
    levels, counts = np.unique(values, return_counts=True)
    usual = USUAL_PLACEHOLDERS | {last: 20 for last in values[-1:] if -20 < last < 0}  # cut off
    others = levels[~np.isin(levels, list(usual))]
    found = [one for one, gap in usual.items() if len(others) and np.abs(others - one).min() >= gap]
    if len(levels) > 10:  # a round figure that recurs far below readings with decimals
        is_round = levels == levels.round()
        if is_round[0] and is_round.mean() < 0.3 and counts[0] >= 5 and levels[1] - levels[0] > 3:
            found.append(levels[0])
    return found
