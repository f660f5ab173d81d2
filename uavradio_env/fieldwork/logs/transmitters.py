"""Which transmitter each row of a log is from, and on which operator's network and technology."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs.columns import is_part, words
from uavradio_env.fieldwork.logs.flight_log import cell_name
from uavradio_env.fieldwork.logs.table import Table, converted, numbers

BAND_RATIO = 1.1  # frequencies that are closer than this are of one band
SERVING = {"1", "true", "t", "yes", "y", "serving", "primary", "pcell", "registered"}
NOT_SERVING = {"0", "false", "f", "no", "n", "neighbor", "neighbour", "secondary", "scell"}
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

Names = dict[str, pd.Series]  # columns by their names, each cleaned by `cell_names`


class CellColumns(NamedTuple):
    """The columns of a row's own reading, and of the ids and channels of its transmitter."""

    signal: int
    ids: list[int]
    channels: list[int]


def identify(
    table: Table, cell: CellColumns, rows: np.ndarray, wanted: str | None
) -> tuple[str | None, pd.DataFrame]:
    """Name the transmitter of each of these rows, by the kind of id that `wanted` is.

    Returns:
        The names of the columns that were used, and a frame of each `row`, its `cell` ("" if it
        names none) and whether it `is_serving`.
    """

    def names_in(place: int) -> pd.Series:
        return cell_names(table[place].iloc[rows])

    roles = {place: names_in(place) for place in table.all_of("serving")}
    roles = {place: said for place, said in roles.items() if _is_serving_flag(said)}
    flags = [said.isin(SERVING) for said in roles.values()]
    for said in map(names_in, table.all_of("neighbour")):
        if said.isin(["true", "false"]).all():  # a number may be a count of neighbours
            flags.append(said == "false")
    ids = {table.name(place): names_in(place) for place in cell.ids if place not in roles}
    channels = {table.name(place): names_in(place) for place in cell.channels}
    for place in [] if table.asked["cell_column"] else table.all_of("band"):
        channels[table.name(place)] = _bands(table.name(place), table[place].iloc[rows])
    if not any(is_part(role, table.names[cell.signal]) for role in ("serving", "connected")):
        flags += _connected_flags(ids)
    is_serving = flags[0].to_numpy() if flags else np.ones(len(rows), bool)
    used, labels = _labels(ids, channels, wanted, is_serving)
    return used, pd.DataFrame({"row": rows, "cell": labels, "is_serving": is_serving})


def keep_one(
    table: Table, kind: str, is_valid: np.ndarray, is_preferred: np.ndarray, asked: str | None
) -> tuple[str | None, pd.Series]:
    """Choose one "operator" or "technology", since the levels of several do not make one map.

    Unless one is `asked` for, the commonest in the rows that are valid and preferred is chosen.

    Returns:
        Its name, and a series that holds the name of each row that is of another one.
    """
    name_of = technology_of if kind == "technology" else cell_name
    places = [one for one in table.all_of(kind) if one not in table.all_of("cell", "cell_column")]
    found = (pd.Series(converted(table[place], name_of, None)) for place in places)
    labels = next((one for one in found if one[is_valid].notna().any()), None)
    if labels is None or asked == POOLED:
        return None, pd.Series(None, range(len(is_valid)), object)
    counts = labels[is_valid].value_counts()
    usual = [*labels[is_valid & is_preferred].value_counts().index, *counts.index]
    name = usual[0] if asked is None else name_of(asked)
    listed = ", ".join(f"{one[:40]} ({count:,} rows)" for one, count in counts.head(8).items())
    if name not in counts:
        raise ValueError(f"{table.source} has no {kind} {asked}. It has {listed}.")
    if len(counts) > 1 and asked is None:
        table.doubts.append(f"Of {listed}, only {name} is mapped. See --{kind}.")
    return name, labels.where(labels.isin(counts.index.drop(name)))


def technology_of(text: str) -> str | None:
    """Return the family, such as "4G", of a name such as LTE-A or HSPA+."""
    fits = (re.search(rf"(?<![a-z])({one})(?![a-z])", text, re.I) for one in TECHNOLOGIES.values())
    return next((name for name, fit in zip(TECHNOLOGIES, fits, strict=True) if fit), None)


def cell_counts(readings: pd.DataFrame) -> dict[str, int]:
    """Count each cell's readings. Those that serve most often come first, then the commonest."""
    codes, names = pd.factorize(readings["cell"].to_numpy())
    counts = np.bincount(codes)
    order = np.lexsort((-counts, -np.bincount(codes, readings["is_serving"])))
    return {str(names[code]): int(counts[code]) for code in order if names[code]}


def cell_names(column: pd.Series) -> pd.Series:
    """Clean a column of ids as `cell_name` does. A row that names no cell gets None."""
    return pd.Series(converted(column, cell_name, None), column.index, object)


def _is_serving_flag(column: pd.Series) -> bool:
    """Say whether a cleaned column tells serving cells from others, as a `type` may or may not."""
    said = set(column.dropna())
    return bool(said & SERVING) and said <= SERVING | NOT_SERVING


def _connected_flags(ids: Names) -> list[pd.Series]:
    """Mark the rows whose `pci` is the `connected_pci`, if any, and drop that column from `ids`."""
    by_words = {words(name): name for name in ids}
    for spoken, name in by_words.items():
        for role in ("connected", "serving", "serv"):
            if twin := by_words.get(f"{role} {spoken}"):
                return [ids.pop(twin) == ids[name]]
    return []


def _labels(
    ids: Names, channels: Names, wanted: str | None, is_serving: np.ndarray
) -> tuple[str | None, pd.Series]:
    """Return the names of the columns used, and each row's transmitter.

    The column that holds `wanted` names the transmitters, or else the one that tells most apart.
    Where another column or the channel divides one of its ids, that becomes "id/other". With no
    ids, each channel is a transmitter.
    """
    columns = ids | channels
    filled = {name: column.notna().mean() for name, column in columns.items()}
    names = [name for name in ids if filled[name]]
    names = names or [name for name in channels if columns[name].nunique() > 1]
    if not names:
        return None, pd.Series("", range(len(is_serving)), object)
    fullest = max(filled[name] for name in names)
    names.sort(key=lambda name: (filled[name] < 0.8 * fullest, -columns[name].nunique()))
    asked = [wanted, wanted.partition("/")[0]] if wanted else []
    main = next((name for name in names if columns[name].isin(asked).any()), names[0])
    labels, used = columns.pop(main), [main]
    if main != names[0]:  # a phone gives its neighbours a PCI, but no cell identity
        known = labels.groupby(columns[names[0]])
        labels = labels.fillna(known.ffill()).fillna(known.bfill())
    if filled[main] < 0.5:  # some loggers name the transmitter only when it changes
        labels = labels.fillna(labels[is_serving].ffill())
    for name in [name for name in columns if filled[name] >= 0.5 * fullest]:
        column = columns[name].groupby(labels).ffill().groupby(labels).bfill()
        if (is_divided := column.groupby(labels).transform("nunique") > 1).any():
            labels = labels.mask(is_divided, labels + "/" + column)
            used.append(name)
    return " / ".join(used), labels.fillna("").astype(object).reset_index(drop=True)


def _bands(name: str, column: pd.Series) -> pd.Series:
    """Name each row's band. A transmitter may hop, so a band is named by its lowest frequency."""
    if "freq" in words(name):
        frequencies = pd.Series(numbers(column), column.index).sort_values().dropna()
        is_hop = frequencies <= BAND_RATIO * frequencies.shift()
        column = frequencies.mask(is_hop).ffill().reindex(column.index)
    return cell_names(column)
