"""Giving each row of a log its time, and a position that may have been recorded apart from it.

`positions` is a second file, in any format of log. Each reading gets the position and height
between the two fixes around its time. AERPAW's vehicle and power logs have no header, and are known
by their layout. A single log whose positions and readings are on separate rows is joined to itself.

- `clock_offset_s` is added to the log's times. At 10 m/s, each second of error moves a reading by
  10 m.
- A time zone's offset is found, with a warning, where only one fits. Clocks that differ by seconds
  or a few minutes go unnoticed.
- Of several clocks in a file, the one that overlaps best is used. A time with no date is on the
  other file's day.
- A join is refused if under half of the times overlap, and the message suggests an offset.
- A reading is dropped if it lies beyond the track's ends, or in a gap of over three usual steps (5
  to 30 s).
"""

from itertools import product

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs.heights import read_heights
from uavradio_env.fieldwork.logs.positions import (
    Fixes,
    angles_of,
    is_position,
    is_stray,
    read_fixes,
)
from uavradio_env.fieldwork.logs.table import Table, numbers
from uavradio_env.fieldwork.logs.times import DAY_S, Clock, read_clocks, time_columns

GAP_STEPS, GAP_S = 3, (5, 30)  # a gap is over three of the usual steps, within these bounds
NEAR_S = 1  # a reading this near a fix has a position, even beside a gap
FULL_OVERLAP, LEAST_OVERLAP, LEAST_WITH_OFFSET = 0.9, 0.5, 0.1
ZONES_S = range(-14 * 3600, 14 * 3600 + 1, 1800)
TOGETHER_S = 5  # two recordings ran together if their starts, and their ends, are this close
SAMPLES = 1000


class Pairing:
    """A clock of the readings and a clock of the positions, which an offset may bring together."""

    def __init__(self, readings: Clock, track: Clock) -> None:
        self.readings, self.track = readings, track
        self.ticks = [readings.ticks(), track.ticks()]
        self.steps_s = [np.median(np.diff(one)) if len(one) > 1 else 0 for one in self.ticks]
        self.apart_s = self.ticks[1][[0, -1]] - self.ticks[0][[0, -1]]  # the starts, and the ends
        self.has_count = readings.is_count or track.is_count
        self.lacks_date = not (self.has_count or (readings.is_dated and track.is_dated))

    def with_days(self, offset_s: float) -> float:
        """Add the whole days that put a time with no date on the other file's day."""
        if not self.lacks_date:
            return offset_s
        return offset_s + DAY_S * round((self.apart_s.mean() - offset_s) / DAY_S)

    def overlap(self, offset_s: float) -> float:
        """Return the larger of the shares of each file's times that the other file covers."""
        shares = []
        for side, sign in enumerate((1, -1)):
            some = self.ticks[side][:: len(self.ticks[side]) // SAMPLES + 1]
            gap_s = max(GAP_STEPS * self.steps_s[1 - side], GAP_S[1])
            moved = some + sign * self.with_days(offset_s)
            shares.append(_is_covered(moved, self.ticks[1 - side], gap_s).mean())
        return float(max(shares))

    def zones_s(self) -> list[int]:
        """List the differences of time zone under which the files overlap fully."""
        zones_s = () if self.has_count else ZONES_S
        return [zone_s for zone_s in zones_s if self.overlap(zone_s) >= FULL_OVERLAP]

    def evident_offset_s(self) -> int:
        """Return the offset of a time zone where that is evident, and otherwise 0.

        It is evident if the files then start and end together, or if just one of them is in UTC
        and only one zone fits.
        """
        zones_s = list({self.with_days(zone_s): zone_s for zone_s in self.zones_s()}.values())
        for zone_s in zones_s:
            if np.abs(self.apart_s - self.with_days(zone_s)).max() <= TOGETHER_S:
                return zone_s
        is_zoned = self.readings.is_utc != self.track.is_utc
        return zones_s[0] if is_zoned and len(zones_s) == 1 and zones_s[0] % 3600 == 0 else 0


def locate_rows(log: Table, track: Table, signal: int, offset_s: float | None) -> Fixes:
    """Return the position and time of each row of `log`.

    Args:
        track: The table that holds the positions, which may be `log` itself.
        signal: The log's column of readings.
        offset_s: What to add to the log's times to give the track's, or None to look for that.
    """
    if track is not log:
        return _joined(log, track, offset_s)
    fixes, height_name, _ = read_fixes(log)
    clock = next(read_clocks(log, "time_column"), None)
    has_fix, has_reading = is_position(*angles_of(fixes)), np.isfinite(numbers(log[signal]))
    if clock and has_fix.any() and has_reading.any() and not (has_fix & has_reading).any():
        # Each row is a message of position or one of signal, so the log is joined to itself.
        pairing = _pairings(log, log, "time_column", fixes)[0]
        return Fixes(_interpolated(fixes, pairing, 0)[0], height_name)
    return Fixes(fixes.assign(time_s=clock.seconds if clock else np.nan), height_name)


def _joined(log: Table, track: Table, offset_s: float | None) -> Fixes:
    """Take the positions from a second file, and the heights too if it has any."""
    track.want(*time_columns(track, "positions_time_column"))
    log.want(heights := log.all_of("height"))
    fixes, height_name, _ = read_fixes(track)
    pairings = _pairings(log, track, "positions_time_column", fixes)
    pairing, found_s = _aligned(pairings, offset_s, f"{log.source} and {track.source}")
    rows, meanwhile = _interpolated(fixes, pairing, found_s)
    if not height_name:
        height_name, rows["height"] = read_heights(log, heights)
    log.notes.append(
        f"Positions are from {track.source}, whose {pairing.track.name} was matched to "
        f"{pairing.readings.name}" + (f" {found_s:+.10g} s." if found_s else ".")
    )
    overlap = pairing.overlap(found_s)
    if offset_s is None and (found_s or overlap < FULL_OVERLAP):
        doubt = "That offset is a guess" if found_s else f"Only {overlap:.0%} of them overlap"
        log.doubts.append(f"{doubt}: check the clocks, and give --clock-offset-s.")
    return Fixes(rows, height_name, meanwhile)


def _pairings(log: Table, track: Table, option: str, fixes: pd.DataFrame) -> list[Pairing]:
    """Pair each clock of the log with each clock of the track, at the track's valid `fixes`."""
    is_valid = is_position(*angles_of(fixes))
    is_valid &= ~is_stray(fixes, is_valid)
    if not is_valid.any():
        raise ValueError(f"{track.source} has no position in decimal degrees. Export it in WGS 84.")
    clocks = product(_clocks(log, "time_column", True), _clocks(track, option, is_valid))
    return [Pairing(*pair) for pair in clocks]


def _clocks(table: Table, option: str, rows: np.ndarray | bool) -> list[Clock]:
    """Return the clocks that count seconds, with NaN outside the `rows` that are marked."""
    whole = read_clocks(table, option)
    clocks = [one._replace(seconds=np.where(rows, one.seconds, np.nan)) for one in whole]
    # A spreadsheet may have cut the times to whole minutes.
    clocks = [clock for clock in clocks if (clock.seconds % 60 > 0).any()]
    if not clocks:
        raise table.unclear(option, "a join needs times to the second, and none were found")
    return clocks


def _aligned(pairings: list[Pairing], offset_s: float | None, files: str) -> tuple[Pairing, float]:
    """Choose the clocks and the offset that overlap best, or refuse files that hardly overlap.

    A log may have several clocks, such as a phone's and its companion computer's.
    """
    choices = [(one, one.evident_offset_s() if offset_s is None else offset_s) for one in pairings]

    def merit(choice: tuple[Pairing, float]) -> tuple[float, bool, bool]:
        return round(choice[0].overlap(choice[1]), 1), not choice[1], not choice[1] % 3600

    pairing, found_s = max(choices, key=merit)
    overlap = pairing.overlap(found_s)
    if overlap < (LEAST_OVERLAP if offset_s is None else LEAST_WITH_OFFSET):
        pairing = min(pairings, key=lambda one: abs(one.apart_s[0]))
        starts_s = (pairing.apart_s[0] - pairing.with_days(0)).round(1)
        hint = f"{starts_s:.12g} if they began together"
        if zones_s := pairing.zones_s():
            hint += f", or {min(zones_s, key=lambda one: abs(one - starts_s))} for a time zone"
        raise ValueError(
            f"The times of {files} hardly overlap ({overlap:.0%}). If they are of one flight, give "
            f"--clock-offset-s the seconds to add to {pairing.readings.name}: {hint}."
        )
    return pairing, found_s


def _interpolated(fixes: pd.DataFrame, pairing: Pairing, offset_s: float) -> list[pd.DataFrame]:
    """Return the fixes at the readings' times, and the track's own fixes during the readings."""
    time_s = pairing.readings.seconds + pairing.with_days(offset_s)
    timed = fixes.assign(time_s=pairing.track.seconds).dropna(subset="time_s")
    means = (
        timed.assign(longitude=np.unwrap(timed["longitude"], period=360)).groupby("time_s").mean()
    )
    gap_s = np.clip(GAP_STEPS * pairing.steps_s[1], *GAP_S)
    rows = pd.DataFrame({name: np.interp(time_s, means.index, means[name]) for name in means})
    rows.loc[~_is_covered(time_s, pairing.ticks[1], gap_s)] = np.nan
    meanwhile = means.loc[np.nanmin(time_s) : np.nanmax(time_s)].reset_index()
    for frame in rows, meanwhile:
        frame["longitude"] -= 360 * np.round(frame["longitude"] / 360)
    return [rows.assign(time_s=time_s), meanwhile]


def _is_covered(times_s: np.ndarray, ticks_s: np.ndarray, gap_s: float) -> np.ndarray:
    """Mark the times that lie between ticks at most `gap_s` apart, or very near a tick."""
    later, padded = ticks_s.searchsorted(times_s), np.r_[-np.inf, ticks_s, np.inf]
    before, after = padded[later], padded[later + 1]
    return (after - before <= gap_s) | (np.minimum(times_s - before, after - times_s) <= NEAR_S)
