"""A delimited text file as people save it: titles above, notes below, and ragged rows between."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 2**30, 10_000_000, 2000
DELIMITERS = ("\t", ";", "|", ",", " ")
LINES_TO_INSPECT = 200

_NUMBER = r"[-+]?\d+(?:[.,]\d+)?"
_WITH_UNIT = re.compile(rf"([NSEW]?)\s*({_NUMBER})\s*(?:dBm?|°|\ufffd)?\s*([NSEW]?)", re.IGNORECASE)
_DECIMAL = re.compile(r"\d[.,]\d")
_PAIR = re.compile(r"[(\[]?([-+]?\d+[.,]\d+|0)\s*[ ,;]\s*([-+]?\d+[.,]\d+|0)[)\]]?")


class Table:
    """`score` says how much a row looks like the header. Without a header, `names` are examples."""

    def __init__(self, path: Path, score: Callable[[Sequence[str]], int]) -> None:
        lines = _lines(path)
        start = lines[:LINES_TO_INSPECT]
        self._delimiter = max(DELIMITERS, key=lambda one: _fitness(start, one, score))
        rows = _rows(start, self._delimiter)
        if not any(map(_numbers_in, rows)):
            raise ValueError(f"{path} holds no delimited rows of numbers.")
        header = _header(rows, score)
        self.has_header = header is not None
        self.names = max(rows, key=_numbers_in) if header is None else rows[header]
        if len(self.names) > MAX_COLUMNS:
            raise ValueError(f"{path} has more than {MAX_COLUMNS:,} columns.")
        body = lines[0 if header is None else header + 1 :]
        if header is not None:
            _check_widths(path, self.names, rows[header + 1 :], self._delimiter)
            wordy = list({line for line in body if not _DECIMAL.search(line)})[:LINES_TO_INSPECT]
            for row in _rows(wordy, self._delimiter):
                if row != self.names and score(row) >= max(score(self.names), 2):
                    raise ValueError(f"{path} has a second, different header. Split it there.")
        if self._delimiter == " ":
            body = [" ".join(line.split()) for line in body]
        # A stray quotation mark would swallow the rows after it.
        self._body = [
            line.replace('"', "") if '"' in line and self._is_unclosed(line) else line
            for line in body
            if self._delimiter in line
        ]

    def _is_unclosed(self, line: str) -> bool:
        rows = csv.reader([line, ""], delimiter=self._delimiter, skipinitialspace=True)
        return len(line) > csv.field_size_limit() or len(list(rows)) < 2

    def read(self, places: Sequence[int]) -> dict[int, pd.Series]:
        """These columns, as text."""
        heading = self._delimiter.join(map(str, range(len(self.names))))
        frame = pd.read_csv(
            io.BytesIO("\n".join([heading, *self._body]).encode()),
            sep=self._delimiter,
            usecols=sorted(set(places)),
            index_col=False,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            lineterminator="\n",
        )
        return {place: frame[str(place)] for place in places}


def numbers(column: pd.Series, convert: Callable[[str], float] | None = None) -> np.ndarray:
    """NaN where there is no number."""
    codes, texts = pd.factorize(column)
    return np.array([*map(convert or number, texts), math.nan])[codes]


def number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", text).strip().replace("−", "-"))
        if not found:
            return math.nan
        value = float(found[2].replace(",", "."))
        return -abs(value) if (found[1] or found[3]).upper() in ("S", "W") else value


def part_of_pair(text: str, part: int) -> float:
    """Of a position written as two numbers in one field."""
    found = _PAIR.fullmatch(text.strip())
    return number(found[1 + part]) if found else math.nan


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES >> 20:,} MB. Split it.")
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), "replace")
    if text.startswith(("PK\x03\x04", "{", "<?xml")) or "\0" in text[:1000]:
        raise ValueError(f"{path} is not delimited text. Export it as CSV.")
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise ValueError(f"{path} is over the limit of {MAX_ROWS:,} rows. Split it.")
    return [line for line in text.replace("\r", "\n").split("\n") if line.strip(' \t,;|"\0')]


def _rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    short = (line[: csv.field_size_limit()] for line in lines)
    if delimiter == " ":
        short = (" ".join(line.lstrip("#% ").split()) for line in short)
    rows = (next(csv.reader([one], delimiter=delimiter, skipinitialspace=True)) for one in short)
    return [[field.strip() for field in row] for row in rows]


def _fitness(
    lines: Sequence[str], delimiter: str, score: Callable[[Sequence[str]], int]
) -> tuple[int, ...]:
    """Spaces come last, because they also occur inside the fields of any other kind of file."""
    rows = _rows(lines, delimiter)
    count = sum(map(_numbers_in, rows))
    has_header = any(len(row) > 1 and score(row) > 1 for row in rows if not _numbers_in(row))
    return count > 0, has_header, 2 * count >= len(rows) and delimiter != " ", count


def _check_widths(path: Path, names: list[str], rows: list[list[str]], delimiter: str) -> None:
    """Rows may be ragged, but if none matches the header then the names may have slipped."""
    widths = {len(row) - (row[-1] == "") for row in rows if _numbers_in(row)}
    is_shifted = len(widths) == 1 and len(names) not in widths
    if is_shifted and (delimiter == " " or widths == {len(names) + 1}):
        raise ValueError(
            f"The header of {path} has {len(names)} names, but its rows have {widths.pop()} "
            "fields. Give every field one name."
        )


def _numbers_in(row: Sequence[str]) -> int:
    return sum(math.isfinite(number(field)) for field in row) if len(row) > 1 else 0


def _header(rows: list[list[str]], score: Callable[[Sequence[str]], int]) -> int | None:
    scores = [score(row) if len(row) > 1 else 0 for row in rows]
    if max(scores) > 1:
        return scores.index(max(scores))
    counts = list(map(_numbers_in, rows))
    first = next(place for place, count in enumerate(counts) if 2 * count > max(counts))
    above = [place for place in range(first) if 2 * len(rows[place]) > len(rows[first])]
    return max(above, key=lambda place: (scores[place], place), default=None)
