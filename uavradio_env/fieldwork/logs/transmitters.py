"""Which transmitter each row of a log is from."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.logs.table import converted, numbers

# With the largest values of 28, 31 and 63 bits, which phones write for "unavailable".
NO_CELL = (
    "",
    "-",
    "n/a",
    "na",
    "nan",
    "null",
    "none",
    "unavailable",
    "-1",
    *(str(2**n - 1) for n in (28, 31, 63)),
)
BAND_RATIO = 1.1  # frequencies that are closer than this are of one band
SERVING = {"1", "true", "t", "yes", "y", "serving", "primary", "pcell", "registered"}
NOT_SERVING = {"0", "false", "f", "no", "n", "neighbor", "neighbour", "secondary", "scell"}


def serving_flag(column: pd.Series) -> np.ndarray | None:
    """Whether each row is of the serving cell, if that is what this column says."""
    cleaned = cell_names(column)
    said = set(cleaned.dropna())
    is_serving = cleaned.isin(SERVING).to_numpy()
    return is_serving if is_serving.any() and said <= SERVING | NOT_SERVING else None


def connected_flag(ids: dict[str, pd.Series]) -> np.ndarray | None:
    """A list of cells may say which serves by a `connected_pci`. That is taken out of `ids`."""
    by_words = {words(name): name for name in ids}
    for spoken, name in by_words.items():
        for role in ("connected", "serving", "serv"):
            if twin := by_words.get(f"{role} {spoken}"):
                return (cell_names(ids.pop(twin)) == cell_names(ids[name])).to_numpy()
    return None


def identify(
    ids: Mapping[str, pd.Series],
    channels: Mapping[str, pd.Series],
    wanted: str | None,
    is_serving: np.ndarray,
) -> tuple[str | None, np.ndarray]:
    """The columns used, and each row's transmitter, or "" if it names none.

    The column that tells most transmitters apart names them, or else the one that holds `wanted`.
    Where another column or the channel divides one of its ids, that becomes "id/other". With no
    ids, each channel is a transmitter.
    """
    cleaned = {name: cell_names(column) for name, column in {**ids, **channels}.items()}
    filled = {name: column.notna().mean() for name, column in cleaned.items()}
    names = [name for name in ids if filled[name]]
    names = names or [name for name in channels if cleaned[name].nunique() > 1]
    fullest = max((filled[name] for name in names), default=0)
    names.sort(key=lambda name: (filled[name] < 0.8 * fullest, -cleaned[name].nunique()))
    if not names:
        return None, np.full(len(is_serving), "", object)
    asked = [wanted, wanted.partition("/")[0]] if wanted else []
    main = next((name for name in names if cleaned[name].isin(asked).any()), names[0])
    # Some loggers name the transmitter only when it changes.
    labels, used = cleaned[main], [main]
    if main != names[0]:  # a phone gives its neighbours a PCI, but no cell identity
        known = labels.groupby(cleaned[names[0]])
        labels = labels.fillna(known.ffill()).fillna(known.bfill())
    if filled[main] < 0.5:
        labels = labels.fillna(labels[is_serving].ffill())
    for name, column in cleaned.items():
        if name != main and filled[name] >= 0.5 * fullest:
            column = column.groupby(labels).ffill().groupby(labels).bfill()
            if (is_divided := column.groupby(labels).transform("nunique") > 1).any():
                labels = labels.mask(is_divided, labels + "/" + column)
                used.append(name)
    return " / ".join(used), labels.fillna("").to_numpy()


def bands(name: str, column: pd.Series) -> pd.Series:
    """A transmitter may hop, so each frequency is replaced by the lowest of its band."""
    if "freq" not in words(name):
        return column
    frequencies = pd.Series(numbers(column), column.index).sort_values().dropna()
    is_hop = frequencies <= BAND_RATIO * frequencies.shift()
    return frequencies.mask(is_hop).ffill().reindex(column.index)


def cell_name(text: str) -> str | None:
    """A spreadsheet may have turned 173 into 173.0."""
    text = text.strip().casefold()
    whole, _, decimals = text.replace(",", ".").partition(".")
    text = (whole.lstrip("0") or "0") if whole.isdigit() and not decimals.strip("0") else text
    return None if text in NO_CELL else text


def counted(labels: np.ndarray, is_serving: np.ndarray) -> dict[str, int]:
    """The rows of each. The one that serves most often comes first, and then the commonest."""
    codes, names = pd.factorize(labels)
    counts = np.bincount(codes)
    order = np.lexsort((-counts, -np.bincount(codes, is_serving)))
    return {str(names[code]): int(counts[code]) for code in order if names[code]}


def cell_names(column: pd.Series) -> pd.Series:
    return pd.Series(converted(column, cell_name, None), column.index, object)
