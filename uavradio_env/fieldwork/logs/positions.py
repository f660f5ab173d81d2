"""The position of whatever flew, at each row of a table."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs import columns
from uavradio_env.fieldwork.logs.heights import read_heights
from uavradio_env.fieldwork.logs.table import Table, converted, number, numbers
from uavradio_env.fieldwork.units import EARTH_RADIUS_M

PLACE_DEGREES = 1e-4  # about 10 m, so that a fixed receiver's GPS error makes few places
MOVES_MORE = 3  # a track is of a fixed station if another visits this many times as many places
MAVLINK_SCALE = 1e7
MAVLINK_FIXES = (3, 6)  # in three dimensions, and by RTK. On that scale 1 is no fix
NO_FIX = ("0", "0.0", "false", "no", "none", "no fix", "nofix", "no_fix", "invalid")
STRAY_M, STRAY_FACTOR = 5000, 10
_BOTH_ANGLES = re.compile(r"[(\[]?([-+]?\d+[.,]\d+|0)\s*[ ,;]\s*([-+]?\d+[.,]\d+|0)[)\]]?")

Pair = tuple[int, int]  # the columns of the latitude and the longitude, which may be the same


class Fixes(NamedTuple):
    """The `latitude` and `longitude` in degrees, `height` in metres and `time_s` of each row."""

    rows: pd.DataFrame  # NaN stands for what is not known
    height_name: str | None
    track: pd.DataFrame | None = None  # a second file's own fixes, while the log was running


def read_fixes(table: Table) -> Fixes:
    """Read the position and height of each row. The times are left for the caller to add."""
    named = _pairs_by_name(table.names)
    pairs, heights = _candidates(table, named), table.all_of("height", "height_column")
    hemispheres = [table.all_of(kind)[:1] for kind in ("north or south", "east or west")]
    table.want(heights, *hemispheres, *chain(*pairs), flags := table.all_of("fix")[:1])
    pair = _moving_pair(table, pairs)
    north, east = _degrees(table, pair)
    for angle, places in zip((north, east), hemispheres, strict=True):
        for place in places:
            is_negative = converted(table[place], lambda one: one.strip() in set("SWsw"), False)
            angle[is_negative] = -np.abs(angle[is_negative])
    for place in flags:  # without a fix, a receiver repeats its last position
        is_lost = converted(table[place], lambda one: one.strip().lower() in NO_FIX, False)
        kinds = numbers(table[place])
        if np.isin(kinds, MAVLINK_FIXES).any():  # or else 1 may mean yes, or NMEA's plain fix
            is_lost |= kinds == 1
        north[is_lost & ~is_lost.all()] = np.nan
    if not table.asked.get("height_column"):
        # `rx elevation` is not the height if `rx lat` was the latitude that lost.
        said = [set(columns.words(name).split()) for name in table.names]
        of_other_ends = set().union(*(said[place] for place, _ in chain(*named))) - said[pair[0]]
        heights = [place for place in heights if of_other_ends.isdisjoint(said[place])]
    name, height = read_heights(table, heights)
    return Fixes(pd.DataFrame({"latitude": north, "longitude": east, "height": height}), name)


def is_position(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Mark the fixes that lie on the globe, and not at the placeholder 0, 0."""
    at_zero = (np.abs(latitude) < 1e-6) & (np.abs(longitude) < 1e-6)
    return (np.abs(latitude) <= 90) & (np.abs(longitude) <= 180) & ~at_zero


def is_stray(fixes: pd.DataFrame, among: np.ndarray) -> np.ndarray:
    """Mark the fixes so far from most that `among` marks that the receiver must have been wrong."""
    if not among.any():
        return among
    points = on_the_globe(fixes)
    north, east = angles_of(fixes)[:, among].round(4)
    # Each place counts once, or a long wait on the ground would make the flight itself look stray.
    _, once = np.unique(north * 4e10 + east * 1e4, return_index=True)
    away_m = np.linalg.norm(points - np.median(points[among][once], 0), axis=1)
    usual_m = np.percentile(away_m[among][once], 90, method="lower")
    return away_m > max(STRAY_M, STRAY_FACTOR * usual_m)


def angles_of(fixes: pd.DataFrame) -> np.ndarray:
    """Return the (2, n) latitudes and longitudes in degrees."""
    return np.array([fixes[name].to_numpy() for name in ("latitude", "longitude")])


def on_the_globe(fixes: pd.DataFrame) -> np.ndarray:
    """Return the fixes as (n, 3) metres from the centre of a spherical Earth."""
    with np.errstate(invalid="ignore"):
        north, east = np.radians(angles_of(fixes))
        axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return EARTH_RADIUS_M * np.column_stack(axes)


def _candidates(table: Table, named: list[list[Pair]]) -> list[list[Pair]]:
    """Return the pairs that may be the position, in groups from the likeliest to the least."""
    is_open = named and not (table.asked["latitude"] or table.asked["longitude"])
    if is_open and named[0][0][0] in columns.ranked("latitude", table.names)[0]:
        return named
    north = table.one("latitude")
    if not table.asked["longitude"] and north in (partners := dict(chain(*named))):
        return [[(north, partners[north])]]
    return [[(north, table.one("longitude"))]]


def _pairs_by_name(names: Sequence[str]) -> list[list[Pair]]:
    """Pair each latitude with the longitude that is named like it, and group them by rank."""
    spoken = list(map(columns.words, names))
    easts = [re.sub(rf"\b{columns.LONGITUDE}\b", "*", name) for name in spoken]

    def partners(north: int) -> list[Pair]:
        """Where there are both, lat goes with lon and latitude with longitude."""
        stem = re.sub(rf"\b{columns.LATITUDE}\b", "*", spoken[north])
        alike = [place for place, east in enumerate(easts) if east == stem and "*" in stem]
        alike.sort(key=lambda p: (abs(len(spoken[p]) - len(spoken[north])) > 1, abs(p - north - 1)))
        return [(north, east) for east in alike[:1]]

    found, seen = [], set[int]()
    for places in columns.ranked("latitude", names):
        found.append([pair for place in places if place not in seen for pair in partners(place)])
        seen.update(places)
    return [pairs for pairs in found if pairs]


def _moving_pair(table: Table, ranked: list[list[Pair]]) -> Pair:
    """Choose the likeliest of the pairs that move, since a link's log may hold both of its ends."""
    if sum(map(len, ranked)) == 1:
        return ranked[0][0]
    tracks = {pair: _degrees(table, pair) for pair in chain(*ranked)}
    places = {pair: _places_visited(*track) for pair, track in tracks.items()}
    least = max(places.values()) / MOVES_MORE
    moving = ([pair for pair in pairs if places[pair] >= least] for pairs in ranked)
    first, *others = next(filter(None, moving))
    # A GPS and a filter, or a payload and its copy, may give the same track twice.
    apart = (np.abs(tracks[first] - tracks[other]).max(0) for other in others)
    if any((one > PLACE_DEGREES).sum() > (one <= PLACE_DEGREES).sum() / 10 for one in apart):
        norths = [north for north, _ in (first, *others)]
        raise table.unclear("latitude", "several columns could be the latitude", norths)
    return max([first, *others], key=places.__getitem__)


def _degrees(table: Table, pair: Pair) -> np.ndarray:
    """Read a pair as (2, n) degrees. Whole numbers may count 10⁻⁵ to 10⁻⁷ degrees."""
    if pair[0] == pair[1]:
        return converted(table[pair[0]], _both_angles, (np.nan, np.nan)).T
    angles = np.array([numbers(table[place]) for place in pair])
    sizes = np.abs(angles[:, np.isfinite(angles).all(0) & angles.any(0)])
    if not sizes.size or (sizes % 1).any():
        return angles
    if stated := re.search(r"\be([567])\b", columns.words(table.names[pair[0]])):
        return angles / 10 ** int(stated[1])
    if np.median(sizes.max(0)) <= MAVLINK_SCALE:  # no grid's northing reaches 1e7 m
        return angles
    if (np.median(sizes, 1) <= (90e6, 180e6)).all():
        raise ValueError(
            f"{table.name(pair[0])} of {table.source} could count 10⁻⁶ or 10⁻⁷ degrees. "
            "Rename the columns lat_e6 and lon_e6, or lat_e7 and lon_e7."
        )
    return angles / MAVLINK_SCALE


def _both_angles(text: str) -> tuple[float, float]:
    """Read a latitude and a longitude that share one field."""
    found = _BOTH_ANGLES.fullmatch(text.strip())
    return (number(found[1]), number(found[2])) if found else (np.nan, np.nan)


def _places_visited(latitude: np.ndarray, longitude: np.ndarray) -> int:
    valid = is_position(latitude, longitude)
    return len(np.unique(((latitude[valid] + 1j * longitude[valid]) / PLACE_DEGREES).round()))
