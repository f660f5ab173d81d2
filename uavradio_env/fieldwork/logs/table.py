"""The table that a log of any format becomes, and the numbers in its cells."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs import columns

MAX_ROWS, MAX_COLUMNS = 10_000_000, 2000
MOST_LISTED, LONGEST_NAME = 8, 40  # in a message

_NUMBER = r"[-+]?\d+(?:[.,]\d+)?"
_WITH_UNIT = re.compile(rf"([NSEW]?)\s*({_NUMBER})\s*(?:dBm?|°|\ufffd)?\s*([NSEW]?)", re.IGNORECASE)
_PAIR = re.compile(r"[(\[]?([-+]?\d+[.,]\d+|0)\s*[ ,;]\s*([-+]?\d+[.,]\d+|0)[)\]]?")
# A spreadsheet's column may have been given the format of money.
_PLAIN = str.maketrans({"−": "-", **dict.fromkeys("$€£¥")})

Asked = Mapping[str, str | None]  # the columns that the user named, by option
Record = dict[str, Any]


class Table:
    """Named columns, which are read when first used.

    Args:
        source: The file and its format, for messages.
        names: "" for a column that has none.
        read: Gives the columns at these places, as text or numbers.
        examples: A row, which messages show where the file has no header.
    """

    def __init__(
        self,
        source: str,
        names: list[str],
        read: Callable[[list[int]], Iterable[pd.Series]],
        asked: Asked,
        examples: Sequence[str] = (),
    ) -> None:
        check_size(source, columns=len(names))
        self.source, self.names, self.asked, self.examples = source, names, asked, examples
        self.doubts: list[str] = []  # what was assumed of the file, to warn of
        self._read, self._wanted, self._columns = read, set[int](), dict[int, pd.Series]()

    @classmethod
    def of_records(
        cls,
        source: str,
        records: Sequence[Record],
        asked: Asked,
        rename: Callable[[list[str]], list[str]] = list,
    ) -> "Table":
        check_size(source, rows=len(records))
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        check_size(source, columns=len(keys))

        def read(places: list[int]) -> Iterable[pd.Series]:
            for key in (keys[place] for place in places):
                yield pd.Series([record.get(key) for record in records], dtype=object)

        return cls(source, rename(keys), read, asked)

    def want(self, *places: Iterable[int]) -> None:
        """Columns that are wanted beforehand are all read in one pass."""
        self._wanted.update(*places)

    def __getitem__(self, place: int) -> pd.Series:
        if place not in self._columns:
            places = sorted({place, *self._wanted} - self._columns.keys())
            self._columns.update(zip(places, self._read(places), strict=True))
        return self._columns[place]

    def name(self, place: int) -> str:
        return self.names[place] or f"column {place + 1}"

    def all_of(self, kind: str, option: str = "") -> list[int]:
        """The column given as `option`, or else those of this kind, the likeliest first."""
        if self.asked.get(option):
            return [self.one(option)]
        return list(dict.fromkeys(chain(*columns.ranked(kind, self.names))))

    def one(self, option: str) -> int:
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
        shown = self.examples or self.names
        among = list(places or range(len(shown)))
        likely = among
        if len(among) > MOST_LISTED:
            likely = [p for p in among if columns.resembles(option, shown[p])] or among
        if len(likely) > MOST_LISTED:
            likely = likely[: MOST_LISTED - 3] + likely[-3:]
        listed = ", ".join(f"{place + 1} {shown[place][:LONGEST_NAME]!r}" for place in likely)
        if len(likely) < len(among):
            listed += f", or {len(among) - len(likely)} more"
        flag = option.replace("_", "-")
        remedy = f"Give {option}= (or --{flag}) a name or number from: {listed}."
        if option == "latitude" and not places and "signal" in self.asked:
            remedy += " If the positions are in another file, give that as --positions."
        elif option == "signal" and not places and columns.ranked("latitude", self.names):
            remedy += " If it holds only positions, give it as --positions."
        return ValueError(f"{self.source}: {problem}. {remedy}")


def check_size(source: str, rows: int = 0, columns: int = 0) -> None:
    for count, most, kind in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > most:
            raise ValueError(f"{source} is over the limit of {most:,} {kind}. Split it.")


def number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", text).translate(_PLAIN).strip())
        if not found:
            return math.nan
        value = float(found[2].replace(",", "."))
        return -abs(value) if (found[1] or found[3]).upper() in ("S", "W") else value


def numbers(column: pd.Series, convert: Callable[[str], float] = number) -> np.ndarray:
    """NaN where there is no number. `convert` is for a column of more than plain numbers."""
    try:
        return column.to_numpy().astype(float)
    except (ValueError, OverflowError):
        return converted(column, convert, math.nan)


def converted(column: pd.Series, convert: Callable[[str], Any], blank: Any) -> np.ndarray:
    """Each different value is converted once."""
    codes, values = pd.factorize(column.to_numpy())
    return np.array([*(convert(str(value)) for value in values.tolist()), blank])[codes]


def part_of_pair(text: str, part: int) -> float:
    """Of a position written as two numbers in one field."""
    found = _PAIR.fullmatch(text.strip())
    return number(found[1 + part]) if found else math.nan
