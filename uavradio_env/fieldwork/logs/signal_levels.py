"""Making a log's levels mean what a map says: more is stronger, and the power is constant."""

import re

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.logs.table import Table, numbers

STRONGEST_DBM = 30  # no receiver hears a watt, so a level above this has lost its sign
HIGHEST_POWER_DBM = 49  # a larger figure is in milliwatts


def read_levels(table: Table, signal: int) -> np.ndarray:
    """Crossfire logs -82 dBm as 82, under the names 1RSS, 2RSS and TRSS."""
    values, name = numbers(table[signal]), table.name(signal)
    says_dbm = re.search(r"^[12t]rss\b|\bdbm\b", words(name))
    if says_dbm and pd.Series(values[values != 0]).median() > STRONGEST_DBM > -np.nanmin(values):
        table.doubts.append(f"{name} was taken to be dBm without the minus sign.")
        return -np.abs(values)
    return values


def power_backoff_db(table: Table, signal: int, readings: pd.DataFrame) -> np.ndarray | float:
    """How far below its highest power each reading's transmitter was sending."""
    places = table.all_of("transmit power")
    if not places or re.search(r"^trss\b", words(table.name(signal))):  # that is the link back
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
