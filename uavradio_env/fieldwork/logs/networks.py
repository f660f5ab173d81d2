"""One operator and one technology of a log, since the levels of several do not make one map."""

import re

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs.table import Table, converted
from uavradio_env.fieldwork.logs.transmitters import cell_name

POOLED = "all"
TECHNOLOGIES = {
    "5G": r"5g|nr|nsa|en.?dc",
    "4G": r"4g|lte|e.?utran?",
    "3G": r"3g|umts|w?cdma|hs[du]?pap?|utran?|evdo",
    "2G": r"2g|gsm|e?gprs|edge|geran",
    "Wi-Fi": r"wi.?fi|wlan",
    "Bluetooth": r"bt|ble|bluetooth",
}
# A phone turns to these where the better network gives it no service. It goes from 5G to 4G also
# to save power, so that shows nothing.
FALLBACKS = {"5G": ["3G", "2G"], "4G": ["3G", "2G"], "3G": ["2G"]}


def keep_one(
    table: Table, kind: str, is_valid: np.ndarray, preferred: np.ndarray, asked: str | None
) -> tuple[str | None, pd.Series]:
    """The "operator" or "technology" to keep, and the name in each row that is of another.

    Unless one is `asked` for, it is the commonest in the valid rows that are `preferred`.
    """
    name_of = technology if kind == "technology" else cell_name
    places = [one for one in table.all_of(kind) if one not in table.all_of("cell", "cell_column")]
    found = (pd.Series(converted(table[place], name_of, None)) for place in places)
    labels = next((one for one in found if one[is_valid].notna().any()), None)
    if labels is None or asked == POOLED:
        return None, pd.Series(None, range(len(is_valid)), object)
    counts = labels[is_valid].value_counts()
    usual = [*labels[is_valid & preferred].value_counts().index, *counts.index]
    name = usual[0] if asked is None else name_of(asked)
    listed = ", ".join(f"{one[:40]} ({count:,} rows)" for one, count in counts.head(8).items())
    if name not in counts:
        raise ValueError(f"{table.source} has no {kind} {asked}. It has {listed}.")
    if len(counts) > 1 and asked is None:
        table.doubts.append(f"Of {listed}, only {name} is mapped. See --{kind}.")
    return name, labels.where(labels.isin(counts.index.drop(name)))


def technology(text: str) -> str | None:
    """The family of a name such as LTE-A or HSPA+."""
    fits = (re.search(rf"(?<![a-z])({one})(?![a-z])", text, re.I) for one in TECHNOLOGIES.values())
    return next((name for name, fit in zip(TECHNOLOGIES, fits, strict=True) if fit), None)
