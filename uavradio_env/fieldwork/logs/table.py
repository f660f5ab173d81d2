"""The table that a log of any format becomes, and the numbers in its cells."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs import columns

MAX_ROWS, MAX_COLUMNS = 10_000_000, 2000
MOST_LISTED, LONGEST_NAME = 8, 40  # of the columns that a message lists

_NUMBER = r"[-+]?\d+(?:[.,]\d+)?"
_WITH_UNIT = re.compile(rf"([NSEW]?)\s*({_NUMBER})\s*(?:dBm?|°|\ufffd)?\s*([NSEW]?)", re.IGNORECASE)
# A spreadsheet's column may have been given the format of money.
_PLAIN = str.maketrans({"−": "-", **dict.fromkeys("$€£¥")})

Asked = Mapping[str, str | None]  # the columns that the user named, by `read_log`'s option
Record = dict[str, Any]


@dataclass
class Table:
    """Named columns, each of which is read when it is first used.

    A column is known by its place, counted from 0, because names may repeat or be missing.
    """

    source: str  # the file and its format, for messages
    names: list[str]  # "" for a column that has no name
    read: Callable[[list[int]], Iterable[pd.Series]]  # gives the columns at these places
    asked: Asked
    examples: Sequence[str] = ()  # a row for messages to show, if the file has no header

    def __post_init__(self) -> None:
        check_size(self.source, columns=len(self.names))
        self.notes: list[str] = []  # how the file was read, for the summary
        self.doubts: list[str] = []  # what was assumed of the file, for the summary and warnings
        self._wanted, self._columns = set[int](), dict[int, pd.Series]()

    @classmethod
    def of_records(cls, source: str, records: Sequence[Record], asked: Asked) -> "Table":
        """Make a table with a row for each record, and a column for each key."""
        check_size(source, rows=len(records))
        keys = list(dict.fromkeys(chain.from_iterable(records)))

        def column(place: int) -> pd.Series:
            return pd.Series(map(dict.get, records, repeat(keys[place])), dtype=object)

        return cls(source, keys, lambda places: map(column, places), asked)

    @classmethod
    def of_frame(cls, source: str, frame: pd.DataFrame, asked: Asked) -> "Table":
        """Make a table of columns that have been read already."""
        check_size(source, rows=len(frame))
        return cls(source, list(frame), lambda places: (frame.iloc[:, p] for p in places), asked)

    def want(self, *places: Iterable[int]) -> None:
        """Announce columns that will be used, so that one pass over the file reads them all."""
        self._wanted.update(*places)

    def __getitem__(self, place: int) -> pd.Series:
        if place not in self._columns:
            places = sorted({place, *self._wanted} - self._columns.keys())
            self._columns.update(zip(places, self.read(places), strict=True))
        return self._columns[place]

    def name(self, place: int) -> str:
        """Return what messages call a column."""
        return self.names[place] or f"column {place + 1}"

    def all_of(self, kind: str, option: str = "") -> list[int]:
        """Return the column given as `option`, or else all of this kind, the likeliest first."""
        if self.asked.get(option):
            return [self.one(option)]
        return list(dict.fromkeys(chain(*columns.ranked(kind, self.names))))

    def one(self, option: str) -> int:
        """Return the column given as `option`, or else the only one with the likeliest name."""
        if (asked := self.asked.get(option)) is not None:
            found = columns.named(option, asked, self.names)
            problem = f"{asked[:LONGEST_NAME]!r} names {len(found)} columns"
        else:
            usual = columns.ranked(option, self.names)
            if option != "signal":
                usual = usual or columns.ranked("position", self.names)
            found = usual[0] if usual else []
            problem = f"no column has a usual name for the {option}"
            if found or self.examples:
                problem = f"several columns could be the {option}" if found else "it has no header"
        if len(found) != 1:
            raise self.unclear(option, problem, found)
        return found[0]

    def unclear(self, option: str, problem: str, places: Sequence[int] = ()) -> ValueError:
        """Make the error that asks for `option`, and lists these columns or else the likeliest."""
        shown = self.examples or self.names
        likely = among = list(places or range(len(shown)))
        if len(among) > MOST_LISTED:
            likely = [p for p in among if columns.resembles(option, shown[p])] or among
        if len(likely) > MOST_LISTED:
            likely = likely[: MOST_LISTED - 3] + likely[-3:]
        listed = ", ".join(f"{place + 1} {shown[place][:LONGEST_NAME]!r}" for place in likely)
        if len(likely) < len(among):
            listed += f", or {len(among) - len(likely)} more"
        remedy = (
            f"Give {option}= (or --{option.replace('_', '-')}) a name or number from: {listed}."
        )
        if option == "latitude" and not places and "signal" in self.asked:
            remedy += " If the positions are in another file, give that as --positions."
        elif option == "signal" and not places and columns.ranked("latitude", self.names):
            remedy += " If it holds only positions, give it as --positions."
        return ValueError(f"{self.source}: {problem}. {remedy}")


def check_size(source: str, rows: int = 0, columns: int = 0) -> None:
    """Refuse a table with too many rows or columns."""
    for count, most, kind in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > most:
            raise ValueError(f"{source} is over the limit of {most:,} {kind}. Split it.")


def number(text: str) -> float:
    """Read a number such as "-80,5", "−80 dBm" or "1.3° W". Return NaN for any other text."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", text).translate(_PLAIN).strip())
        if not found:
            return math.nan
        value = float(found[2].replace(",", "."))
        return -abs(value) if (found[1] or found[3]).upper() in ("S", "W") else value


def numbers(column: pd.Series, convert: Callable[[str], float] = number) -> np.ndarray:
    """Return a column as floats. `convert` reads its cells, unless all are plain numbers."""
    try:
        return column.to_numpy().astype(float)
    except (ValueError, OverflowError):
        return converted(column, convert, math.nan)


def converted(column: pd.Series, convert: Callable[[str], Any], blank: Any) -> np.ndarray:
    """Apply `convert` to a column, once for each distinct value. Missing cells become `blank`."""
    codes, values = pd.factorize(column.to_numpy())
    return np.array([*(convert(str(value)) for value in values.tolist()), blank])[codes]
