"""A log's signal levels: which of them are readings, their sign, and the transmit power."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs import columns
from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.logs.table import Table, numbers

RSRP_DBM = (-157, -30)  # all that LTE and 5G can report, with NR's marks for off the scale
RSSI_DBM = (-160, 30)
RSSI_BYTE = (0, 254)  # MAVLink keeps 255 for "unknown"
RSSI_10_BITS = 1023  # as in Betaflight and INAV
ANY_DB = (-199, 199)
# Each placeholder, and how many dB from every other reading it must lie to count as one.
USUAL_PLACEHOLDERS = {0: 5, -1: 10, 99: 10, 127: 10, -127: 10, -128: 10, -140: 10, -141: 10}
BELOW_LTE_SCALE = [-140, -141]
STRONGEST_DBM = 30  # no receiver hears a watt, so a level above this has lost its sign
HIGHEST_POWER_DBM = 49  # a larger transmit power is in milliwatts


def read_levels(table: Table, signal: int) -> np.ndarray:
    """Read the column `signal`, and restore the sign where Crossfire logs -82 dBm as 82."""
    levels, name = numbers(table[signal]), table.name(signal)
    says_dbm = re.search(r"^[12t]rss\b|\bdbm\b", words(name))
    if says_dbm and pd.Series(levels[levels != 0]).median() > STRONGEST_DBM > -np.nanmin(levels):
        table.doubts.append(f"{name} was taken to be dBm without the minus sign.")
        return -np.abs(levels)
    return levels


def is_reading(
    table: Table, signal: int, levels: np.ndarray, missing: Sequence[float] | None
) -> np.ndarray:
    """Mark the `levels` that are possible for the column `signal`, and are not placeholders.

    `missing` lists the placeholders. If it is None, they are inferred.
    """
    is_dbm, is_rsrp = (levels < -1).any(), is_cellular(table, signal, levels)
    low, high = RSRP_DBM if is_rsrp else ANY_DB
    if not is_rsrp and re.search(r"rssi?\b|dbm", words(table.name(signal))):
        low, high = RSSI_DBM if is_dbm else RSSI_BYTE
        if not is_dbm and np.mean((levels > 255) & (levels <= RSSI_10_BITS)) > 0.1:
            high = RSSI_10_BITS
    is_possible = (levels >= low) & (levels <= high)
    if missing is None:
        missing = _placeholders(levels[is_possible]) + is_rsrp * BELOW_LTE_SCALE
    return is_possible & ~np.isin(levels, missing)


def is_cellular(table: Table, signal: int, levels: np.ndarray) -> bool:
    """Say whether the column `signal` is an RSRP, or a phone's level in dBm."""
    name, is_dbm = table.name(signal), bool((levels < -1).any())
    return "rsrp" in words(name) or (is_dbm and columns.is_cellular_level(name, table.names))


def power_backoff_db(table: Table, signal: int, readings: pd.DataFrame) -> np.ndarray | float:
    """Return how many dB below its highest power each reading's transmitter was sending."""
    places = table.all_of("transmit power")
    is_link_back = re.search(r"^trss\b", words(table.name(signal)))
    if not places or is_link_back or columns.logs_own_power(table.names):
        return 0
    name, power = table.name(places[0]), pd.Series(numbers(table[places[0]]))
    if re.search(r"\b(m?w|tpwr$)\b", words(name)) or power.max() > HIGHEST_POWER_DBM:
        power = 10 * np.log10(power.where(power > 0))
    power = power.where(np.isfinite(power)).ffill().bfill().fillna(0)[readings["row"]]
    backoff_db = (power.groupby(readings["cell"].to_numpy()).transform("max") - power).to_numpy()
    if backoff_db.any():
        table.doubts.append(
            f"{name} varies by {backoff_db.max():.3g} dB. Readings are referred to its highest."
        )
    return backoff_db


def _placeholders(values: np.ndarray) -> list[float]:
    """Find the placeholders that stand apart from the readings. LoRa really does hear -127 dBm."""
    levels, counts = np.unique(values, return_counts=True)
    # A file that was cut off may end in the first digit of a reading.
    usual = USUAL_PLACEHOLDERS | {last: 20 for last in values[-1:] if -20 < last < 0}
    others = levels[~np.isin(levels, list(usual))]
    found = [one for one, gap in usual.items() if len(others) and np.abs(others - one).min() >= gap]
    if len(levels) > 10:  # a round figure that recurs far below readings with decimals
        is_round = levels == levels.round()
        if is_round[0] and is_round.mean() < 0.3 and counts[0] >= 5 and levels[1] - levels[0] > 3:
            found.append(levels[0])
    return found
