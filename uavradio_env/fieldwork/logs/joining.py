"""Giving a log's readings the positions that were recorded apart from them, by time."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs import validity
from uavradio_env.fieldwork.logs.positions import Fixes
from uavradio_env.fieldwork.logs.table import Table
from uavradio_env.fieldwork.logs.times import DAY_S, Clock, read_clocks

GAP_STEPS, GAP_S = 3, (5, 30)  # a gap is over three of the usual steps, within these bounds
NEAR_S = 1  # a reading this near a fix has a position, even beside a gap
FULL_OVERLAP, LEAST_OVERLAP, LEAST_WITH_OFFSET = 0.9, 0.5, 0.1
ZONES_S = range(-14 * 3600, 14 * 3600 + 1, 1800)
TOGETHER_S = 5  # of two recordings' starts, and of their ends
SAMPLES = 1000


class Joined(NamedTuple):
    fixes: Fixes  # for each row of the log, and NaN where there is none
    time_s: np.ndarray  # on the positions' clock
    notes: list[str]
    track: pd.DataFrame | None = None  # a second file's own fixes, while the log was running


class Pairing:
    """A clock of the readings, and one of the positions."""

    def __init__(self, readings: Clock, track: Clock) -> None:
        self.readings, self.track = readings, track
        self.ticks = [np.unique(one.seconds[np.isfinite(one.seconds)]) for one in (readings, track)]
        self.steps_s = [np.median(np.diff(one)) if len(one) > 1 else 0 for one in self.ticks]
        self.apart_s = self.ticks[1][[0, -1]] - self.ticks[0][[0, -1]]  # the starts, and the ends
        self.has_count = readings.is_count or track.is_count
        self.lacks_date = not (self.has_count or (readings.is_dated and track.is_dated))

    def with_days(self, offset_s: float) -> float:
        """A time with no date is taken to be on the other file's day."""
        if not self.lacks_date:
            return offset_s
        return offset_s + DAY_S * round((self.apart_s.mean() - offset_s) / DAY_S)

    def overlap(self, offset_s: float) -> float:
        """The larger of the shares of each file's times that the other file covers."""
        shares = []
        for own, sign in enumerate((1, -1)):
            some = self.ticks[own][:: len(self.ticks[own]) // SAMPLES + 1]
            gap_s = max(GAP_STEPS * self.steps_s[1 - own], GAP_S[1])
            moved = some + sign * self.with_days(offset_s)
            shares.append(_is_covered(moved, self.ticks[1 - own], gap_s).mean())
        return float(max(shares))

    def zones_s(self) -> list[int]:
        """The differences of time zone under which the files overlap fully."""
        zones_s = () if self.has_count else ZONES_S
        return [zone_s for zone_s in zones_s if self.overlap(zone_s) >= FULL_OVERLAP]

    def evident_offset_s(self) -> int:
        """A time zone's, if the files then start and end together, or one is in UTC and only one
        zone fits. Otherwise 0."""
        zones_s = list({self.with_days(zone_s): zone_s for zone_s in self.zones_s()}.values())
        for zone_s in zones_s:
            if np.abs(self.apart_s - self.with_days(zone_s)).max() <= TOGETHER_S:
                return zone_s
        is_zoned = self.readings.is_utc != self.track.is_utc
        return zones_s[0] if is_zoned and len(zones_s) == 1 and zones_s[0] % 3600 == 0 else 0


def join(log: Table, track: Table, fixes: Fixes, offset_s: float | None) -> Joined:
    """`fixes` are the rows of `track`. `offset_s` is added to the log's times."""
    valid = validity.is_position(fixes.latitude, fixes.longitude)
    valid &= ~validity.is_stray(fixes.latitude, fixes.longitude, valid)
    if not valid.any():
        raise ValueError(f"{track.source} has no position in decimal degrees. Export it in WGS 84.")
    option = "time_column" if track is log else "positions_time_column"
    clocks = product(_clocks(log, "time_column", True), _clocks(track, option, valid))
    pairings = [Pairing(own, other) for own, other in clocks]
    if track is log:
        pairing, found_s = pairings[0], 0.0
    else:
        pairing, found_s = _aligned(pairings, offset_s, f"{log.source} and {track.source}")
    time_s = pairing.readings.seconds + pairing.with_days(found_s)

    known = np.isfinite(pairing.track.seconds)
    rows = {
        "latitude": fixes.latitude[known],
        "longitude": np.unwrap(fixes.longitude[known], period=360),
        "height": fixes.height[known],
    }
    means = pd.DataFrame(rows).groupby(pairing.track.seconds[known]).mean()
    gap_s = np.clip(GAP_STEPS * pairing.steps_s[1], *GAP_S)
    covered_s = np.where(_is_covered(time_s, pairing.ticks[1], gap_s), time_s, np.nan)
    north, east, height = (np.interp(covered_s, means.index, means[one]) for one in means)
    north = np.where(np.isnan(covered_s), np.nan, north)  # np.interp repeats a lone fix
    east -= 360 * np.round(east / 360)

    notes, own = [], None
    if track is not log:
        own = means.loc[np.nanmin(time_s) : np.nanmax(time_s)].reset_index(names="time_s")
        own["longitude"] -= 360 * np.round(own["longitude"] / 360)
        notes.append(
            f"Positions are from {track.source}, whose {pairing.track.name} was matched to "
            f"{pairing.readings.name}" + (f" {found_s:+.10g} s." if found_s else ".")
        )
        overlap = pairing.overlap(found_s)
        if offset_s is None and (found_s or overlap < FULL_OVERLAP):
            doubt = "That offset is a guess" if found_s else f"Only {overlap:.0%} of them overlap"
            log.doubts.append(f"{doubt}: check the clocks, and give --clock-offset-s.")
    return Joined(Fixes(north, east, height, fixes.height_name), time_s, notes, own)


def _clocks(table: Table, option: str, rows: np.ndarray | bool) -> list[Clock]:
    clocks = [
        clock._replace(seconds=np.where(rows, clock.seconds, np.nan))
        for clock in read_clocks(table, option)
    ]
    # A spreadsheet may have cut the times to whole minutes.
    clocks = [clock for clock in clocks if (clock.seconds % 60 > 0).any()]
    if not clocks:
        raise table.unclear(option, "a join needs times to the second, and none were found")
    return clocks


def _aligned(pairings: list[Pairing], offset_s: float | None, files: str) -> tuple[Pairing, float]:
    """A log may have several clocks, such as a phone's own and its companion computer's."""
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


def _is_covered(times_s: np.ndarray, ticks_s: np.ndarray, gap_s: float) -> np.ndarray:
    later = ticks_s.searchsorted(times_s)
    before = np.where(later > 0, ticks_s.take(later - 1, mode="clip"), -np.inf)
    after = np.where(later < len(ticks_s), ticks_s.take(later, mode="clip"), np.inf)
    return (after - before <= gap_s) | (np.minimum(times_s - before, after - times_s) <= NEAR_S)
