"""A log's times in seconds, however they are written."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.logs.table import Table, numbers

DAY_S = 86_400
SINCE_1970_S = (1e9, 4e9)  # the years 2001 to 2096
SERIAL_1970, LONGEST_STEP_DAYS = 25_569, 0.005  # a spreadsheet counts days from the end of 1899
MOST_CLOCKS, MOST_DATES, SAMPLE_ROWS, LONGEST_TIME = 4, 5000, 200, 48

_UNITS = {r"\b(us|usec|micro\w*)\b": 1e-6, r"\b(ms|msec|milli\w*)\b": 1e-3, r"\b(ns|nano\w*)": 1e-9}
_STAMP = re.compile(
    rb"\[?(?P<date>.*?)[ T_,-]*(?<![\d:])(?P<hours>\d\d?)([:._-])(?P<minutes>\d\d)\3"
    rb"(?P<seconds>\d\d)(?:[.,:](?P<decimals>\d+))?[ ?]?(?P<half>[AP]M)? ?"
    rb"(?P<zone>Z|UTC|GMT|[-+](?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?\]? *",
    re.IGNORECASE,
)


class Clock(NamedTuple):
    """A column of times, in seconds."""

    name: str
    seconds: np.ndarray  # since 1970 if the dates are known, and NaN where a row has no time
    is_utc: bool  # or else it may be local time
    is_count: bool = False  # from a zero of its own, such as the logger's start

    @property
    def is_dated(self) -> bool:
        return bool((self.seconds > SINCE_1970_S[0]).any())

    def ticks(self) -> np.ndarray:
        """Return the distinct times, in order."""
        return np.unique(self.seconds[np.isfinite(self.seconds)])


def time_columns(table: Table, option: str) -> tuple[list[int], list[int]]:
    """Return the columns of times, and the column of dates if there is one."""
    return table.all_of("time", option)[:MOST_CLOCKS], table.all_of("date")[:1]


def read_clocks(table: Table, option: str) -> Iterator[Clock]:
    """Yield a table's clocks: first those with dates, and then those that tick fastest."""
    places, date_places = time_columns(table, option)

    def clock(place: int, rows: slice) -> Clock:
        name, column = table.name(place), table[place].iloc[rows]
        sample = [str(one).strip() for one in column.iloc[_spread(column)].dropna() if one != ""]
        if 2 * np.isfinite(numbers(pd.Series(sample, dtype=object))).sum() > len(sample):
            return _counted(name, numbers(column))
        return _written(name, column, [table[p].iloc[rows] for p in date_places if p != place])

    def merit(place: int) -> tuple[bool, int, float]:
        ticks = (sample := clock(place, _spread(table[place]))).ticks()
        return sample.is_dated, len(ticks), -np.diff(ticks).sum()  # a counter seems to span years

    for place in sorted(places, key=merit, reverse=True) if len(places) > 1 else places:
        if np.isfinite((found := clock(place, slice(None))).seconds).any():
            yield found


def _spread(column: pd.Series) -> slice:
    """Return a sample of rows from all along a column."""
    return slice(None, None, len(column) // SAMPLE_ROWS + 1)


def _is_date(seconds: np.ndarray) -> np.ndarray:
    return (seconds > SINCE_1970_S[0]) & (seconds < SINCE_1970_S[1])


def _counted(name: str, counts: np.ndarray) -> Clock:
    """Read times that are numbers: a spreadsheet's days, or s, ms, µs or ns from some zero."""
    counts = np.where(np.isfinite(counts), counts, np.nan)
    stated = [unit for pattern, unit in _UNITS.items() if re.search(pattern, words(name))]
    serial_s = ((counts - SERIAL_1970) * DAY_S).round(2)
    # Seconds since midnight can be as large as a spreadsheet's days, but take longer steps.
    if not stated and pd.Series(np.unique(counts)).diff().median() < LONGEST_STEP_DAYS:
        if (_is_date(serial_s) | np.isnan(counts)).all():
            return Clock(name, serial_s, "utc" in words(name))
        if not ((counts < 0) | (counts >= 1)).any():
            return Clock(name, (counts * DAY_S).round(2), "utc" in words(name))
    for unit_s in stated or (1, *_UNITS.values()):
        if 2 * (is_dated := _is_date(counts * unit_s)).sum() > (counts > 0).sum():
            return Clock(name, np.where(is_dated, counts * unit_s, np.nan), True)
    return Clock(name, counts * (stated or [1])[0], False, is_count=True)


def _written(name: str, column: pd.Series, dates: list[pd.Series]) -> Clock:
    """Read times that are written out, with their own dates or those of a column of `dates`.

    For speed, each layout, such as 0:00:00.0, is parsed once, and its digits are read by place.
    """
    texts = [str(one).encode("ascii", "replace")[:LONGEST_TIME] for one in column.tolist()]
    letters = np.array(texts, bytes)
    digits = letters.view(np.uint8).reshape(len(letters), letters.itemsize) - np.uint8(ord("0"))
    layouts = (letters.view(np.uint8) - (digits * (digits < 10)).ravel()).view(letters.dtype)
    of_day, days, is_utc = np.full(len(texts), np.nan), np.zeros_like(letters), "utc" in words(name)
    for layout, rows in column.groupby(layouts.astype(object), sort=False).indices.items():
        if found := _STAMP.fullmatch(layout):
            of_day[rows] = _seconds_of_day(found, digits[rows])
            days[rows] = letters[rows].astype(f"S{found.end('date')}") if found["date"] else b""
            is_utc |= bool(found["zone"])
    midnights = _midnights(dates[0].to_numpy() if dates and not days.any() else days.astype(object))
    if midnights is None:
        known = np.isfinite(of_day)
        of_day[known] = np.unwrap(of_day[known], period=DAY_S)
    return Clock(name, of_day + (0 if midnights is None else midnights), is_utc)


def _seconds_of_day(layout: re.Match[bytes], digits: np.ndarray) -> np.ndarray:
    """Read the (rows, characters) digits of one layout as seconds since midnight, less its zone."""

    def value(part: str) -> np.ndarray:
        own = digits[:, slice(*layout.span(part))]
        return own @ 10.0 ** np.arange(own.shape[1])[::-1]

    hours = value("hours")
    if layout["half"]:
        hours = hours % 12 + 12 * (layout["half"].upper() == b"PM")
    ahead_minutes = 60 * value("zone_hours") + value("zone_minutes")
    minutes = value("minutes") + ahead_minutes * (1 if b"-" in (layout["zone"] or b"") else -1)
    decimals = value("decimals") / 10.0 ** len(layout["decimals"] or b"")
    return 3600 * hours + 60 * minutes + value("seconds") + decimals


def _midnights(dates: np.ndarray) -> np.ndarray | None:
    """Return each date's midnight in seconds since 1970, or None if the dates are unclear.

    01/02/2030 is read in whichever order of day and month makes the log shorter.
    """
    codes, values = pd.factorize(dates)
    if len(values) > MOST_DATES:
        return None
    plain = (one.decode() if isinstance(one, bytes) else str(one) for one in values)
    texts = pd.Series([one.strip("[] ").replace("_", "-") for one in plain], dtype=object)
    orders = (False,) if texts.str.match(r"\d{4}").any() else (False, True)
    readings = [_since_1970(texts, day_first) for day_first in orders]
    spans = [np.ptp(days[known]) for days in readings if (known := np.isfinite(days)).any()]
    is_clear = len(set(spans)) > 1 or np.array_equal(readings[0], readings[-1], equal_nan=True)
    if len(spans) < len(readings) or not is_clear:
        return None
    return np.append(readings[np.argmin(spans)] // DAY_S * DAY_S, np.nan)[codes]


def _since_1970(dates: pd.Series, day_first: bool) -> np.ndarray:
    moments = pd.to_datetime(dates, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return (moments.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
