"""Delimited text as people save it: titles above, notes below, and ragged rows between."""

import csv
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import filterfalse, pairwise

import pandas as pd

from uavradio_env.fieldwork.logs.columns import header_score
from uavradio_env.fieldwork.logs.table import Asked, Table, check_size, number

DELIMITERS = ("\t", ";", "|", ",", " ")
LINES_TO_INSPECT, LINES_IN_A_CELL = 200, 20

_DECIMAL = re.compile(r"[.,](?<=\d.)\d")  # a search is quicker if it begins with the mark
_DEGREES = re.compile(r"-?\d{1,3}\.\d{4,}")
_TWO_DEGREES = re.compile(r"\d[.,]\d{3,}\D.*\d[.,]\d{3}")
# What a field of a file with no header may be.
_KINDS = {
    "T": r"\[?(\d+[-/.]\d+[-/.]\d+[ T_])?\d+:\d\d:\d\d.*|1\d{9}(\d{3})?(\.\d+)?",
    "D": r"\[?\d+[-/.]\d+[-/.]\d+",
    "I": r"\d+(\.0+)?",
    "N": r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?",
    "?": r".*",
}
_STAMPS = {"T": "time", "D": "date"}

Score = Callable[[Sequence[str]], int]  # how much a row looks like the header


def read_delimited(source: str, text: str, asked: Asked, score: Score | None = None) -> Table:
    """Find the delimiter and the header, and return a table that reads its columns on demand."""
    check_size(source, rows=max(text.count("\n"), text.count("\r")))
    score = score or partial(header_score, asked=asked)
    lines = [line for line in text.replace("\r", "\n").split("\n") if line.strip(" \t,;|\0")]
    start = lines[:LINES_TO_INSPECT]
    delimiter = max(DELIMITERS, key=lambda one: _fitness(start, one, score))
    if '"' in text:
        lines = list(_whole_rows(lines, delimiter))
    rows = _rows(lines[:LINES_TO_INSPECT], delimiter)
    if not any(map(_numbers_in, rows)):
        raise ValueError(f"{source} holds no delimited rows of numbers. Export it as CSV.")
    header = _header(rows, score)
    examples = max(rows, key=_numbers_in) if header is None else []
    names = _names_by_layout(examples) if header is None else rows[header]
    body = lines[0 if header is None else header + 1 :]
    if header is not None:
        _check_breaks(source, names, rows[header + 1 :])
        _check_widths(source, names, rows[header + 1 :], delimiter)
        wordy = list(set(filterfalse(_DECIMAL.search, body)))[:LINES_TO_INSPECT]
        for row in _rows(wordy, delimiter):
            if row != names and score(row) >= max(score(names), 2):
                raise ValueError(f"{source} has a second, different header. Split it there.")
    if delimiter == " ":
        body = [" ".join(line.split()) for line in body]
    heading = delimiter.join(map(str, range(len(names))))
    data = "\n".join([heading, *(line for line in body if delimiter in line)]).encode()

    # Text keeps ids whole, but pandas is far quicker at turning degrees into numbers.
    degrees = {place for place, field in enumerate(rows[-1]) if _DEGREES.fullmatch(field)}

    def read(places: list[int]) -> list[pd.Series]:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                io.BytesIO(data),
                sep=delimiter,
                usecols=places,
                index_col=False,
                dtype={str(place): object for place in places if place not in degrees},
                na_filter=False,
                skipinitialspace=True,
                lineterminator="\n",
            )
        return [frame[str(place)] for place in places]

    table = Table(source, _plain_names(names), read, asked, examples)
    if "longitude" in names and examples and not asked.get("latitude"):
        table.doubts.append(
            f"{source} has no header. As in AERPAW's logs, columns 2 to 4 were taken for the "
            "longitude, latitude and altitude."
        )
    return table


def _whole_rows(lines: list[str], delimiter: str) -> Iterator[str]:
    """Join a quoted cell's lines, and drop a stray quotation mark, which would swallow rows."""

    def is_unclosed(line: str) -> bool:
        rows = csv.reader([line, ""], delimiter=delimiter, skipinitialspace=True)
        return len(line) > csv.field_size_limit() or len(list(rows)) < 2

    closing = re.compile(rf'((?:[^"]|"")*+)"(?:{re.escape(delimiter)}|$)')
    place = 0
    while place < len(lines):
        line, place = lines[place], place + 1
        if '"' in line and is_unclosed(line):
            joined, line = line, line.replace('"', "")
            for count, more in enumerate(lines[place : place + LINES_IN_A_CELL], 1):
                found = closing.match(more)
                is_stray = not found and '"' in more.replace('""', "")
                if is_stray or _TWO_DEGREES.search(found[1] if found else more):  # the next row
                    break
                joined += f" {more}"
                if found and not is_unclosed(joined):
                    line, place = joined, place + count
                    break
        if line.strip(' \t,;|"'):
            yield line


def _rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    short = (line[: csv.field_size_limit()] for line in lines)
    if delimiter == " ":
        short = (" ".join(line.lstrip("#% ").split()) for line in short)
    rows = (next(csv.reader([one], delimiter=delimiter, skipinitialspace=True)) for one in short)
    return [[field.strip() for field in row] for row in rows]


def _fitness(lines: Sequence[str], delimiter: str, score: Score) -> tuple[int, ...]:
    """Rate a delimiter. Spaces come last, since they also occur inside other files' fields."""
    rows = _rows(lines, delimiter)
    count = sum(map(_numbers_in, rows))
    has_header = any(len(row) > 1 and score(row) > 1 for row in rows if not _numbers_in(row))
    return count > 0, has_header, 2 * count >= len(rows) and delimiter != " ", count


def _check_breaks(source: str, names: list[str], rows: list[list[str]]) -> None:
    """Refuse lines that end one field early, as those of Meshtastic's range test do."""
    shapes = [[re.sub(r"\d+", "0", field) for field in row] for row in rows if any(row)]
    if len(shapes) < 3 or len(shapes[0]) != len(names) - 1:
        return

    def agreement(row: list[str]) -> int:
        return sum(map(str.__eq__, row, shapes[0]))

    slipped = sum(len(row) == len(names) and agreement(row[1:]) > agreement(row) for row in shapes)
    alone = sum(
        len(row) == len(names) - 1 and [*filter(None, after)] == ["-0"]
        for row, after in pairwise(shapes)
    )
    if 2 * slipped > len(shapes) or 3 * alone > len(shapes):
        raise ValueError(
            f"{source} has a line break before the last field of each row, so {names[-1]!r} is on "
            "the next line. Move each such value back to the end of its row."
        )


def _check_widths(source: str, names: list[str], rows: list[list[str]], delimiter: str) -> None:
    """Refuse a header that fits no row, since its names may have slipped. Rows may be ragged."""
    widths = {len(row) - (row[-1] == "") for row in rows if _numbers_in(row)}
    is_shifted = len(widths) == 1 and len(names) not in widths
    if is_shifted and (delimiter == " " or widths == {len(names) + 1}):
        raise ValueError(
            f"The header of {source} has {len(names)} names, but its rows have {widths.pop()} "
            "fields. Give every field one name."
        )


def _numbers_in(row: Sequence[str]) -> int:
    return sum(math.isfinite(number(field)) for field in row) if len(row) > 1 else 0


def _header(rows: list[list[str]], score: Score) -> int | None:
    """Find the row with most usual names, or else a full row above the first row of numbers."""
    scores = [score(row) if len(row) > 1 else 0 for row in rows]
    if max(scores) > 1:
        return scores.index(max(scores))
    counts = list(map(_numbers_in, rows))
    first = next(place for place, count in enumerate(counts) if 2 * count > max(counts))
    above = [
        place
        for place in range(first)
        if 2 * sum(map(bool, rows[place])) > sum(map(bool, rows[first]))
        and "T" not in _kinds(rows[place])
    ]
    return max(above, key=lambda place: (scores[place], place), default=None)


def _kinds(row: Sequence[str]) -> str:
    """Spell a row with a letter of `_KINDS` for each field."""
    return "".join(next(k for k in _KINDS if re.fullmatch(_KINDS[k], one, re.S)) for one in row)


def _plain_names(names: list[str]) -> list[str]:
    """Rename a time that a logger stamped on the header, and a blackbox's numbered coordinates."""
    known = {"GPS_coord[0]": "GPS latitude", "GPS_coord[1]": "GPS longitude"}
    if "GPS_coord[0]" in names and "GPS_fixType" not in names:  # Betaflight's; INAV's has metres
        known["GPS_altitude"] = "GPS_altitude (dm)"
    stamps = (_STAMPS.get(kind) for kind in _kinds(names))
    return [stamp or known.get(name, name) for name, stamp in zip(names, stamps, strict=True)]


def _names_by_layout(row: list[str]) -> list[str]:
    """Name the columns of a file with no header: times by their look, AERPAW's by their layout."""
    kinds = _kinds(row)
    names = [_STAMPS.get(kind, "") for kind in kinds]
    if re.match("I[IN]{3}.*T", kinds) and "N" in kinds[1:3]:  # a counter comes first
        names[1:4] = "longitude", "latitude", "altitude"
    elif re.fullmatch("D?TI?[IN]", kinds):
        names[-1] = "power (dB)"
    return names
