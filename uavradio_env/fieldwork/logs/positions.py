"""Where whatever flew was, at each row of a table."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from uavradio_env.fieldwork.logs import columns, validity
from uavradio_env.fieldwork.logs.heights import read_heights
from uavradio_env.fieldwork.logs.table import Table, converted, numbers, part_of_pair

HEMISPHERES = ("north or south", "east or west")
PLACE_DEGREES = 1e-4  # about 10 m, so that a fixed receiver's GPS error makes few places
MOVES_MORE = 3  # times as many places
MAVLINK_SCALE = 1e7
MAVLINK_FIXES = (3, 6)  # in three dimensions, and by RTK. On that scale 1 is no fix
NO_FIX = ("0", "0.0", "false", "no", "none", "no fix", "nofix", "no_fix", "invalid")

Pair = tuple[int, int]  # the columns of the latitude and the longitude, which may be one


class Fixes(NamedTuple):
    latitude: np.ndarray
    longitude: np.ndarray
    height: np.ndarray  # in metres, and NaN if there is no height_name
    height_name: str | None


def read_fixes(table: Table) -> Fixes:
    named = _pairs_by_name(table.names)
    pairs, heights = _candidates(table, named), table.all_of("height", "height_column")
    hemispheres = [table.all_of(kind)[:1] for kind in HEMISPHERES]
    table.want(heights, *hemispheres, *chain(*pairs), flags := table.all_of("fix")[:1])
    pair = _moving_pair(table, pairs)
    angles = _degrees(table, pair)
    for angle, places in zip(angles, hemispheres, strict=True):
        for place in places:
            is_negative = converted(table[place], lambda one: one.strip() in set("SWsw"), False)
            angle[is_negative] = -np.abs(angle[is_negative])
    for place in flags:  # without a fix, a receiver repeats its last position
        is_lost = converted(table[place], lambda one: one.strip().lower() in NO_FIX, False)
        kinds = numbers(table[place])
        if np.isin(kinds, MAVLINK_FIXES).any():  # or else 1 may mean yes, or NMEA's plain fix
            is_lost |= kinds == 1
        angles[0][is_lost & ~is_lost.all()] = np.nan
    if not table.asked.get("height_column"):
        heights = [p for p in heights if not _of_another_end(table.names, p, pair, named)]
    name, height = read_heights({table.name(place): table[place] for place in heights}) or (
        None,
        np.full(len(angles[0]), np.nan),
    )
    return Fixes(angles[0], angles[1], height, name)


def _candidates(table: Table, named: list[list[Pair]]) -> list[list[Pair]]:
    """The pairs that may be the latitude and the longitude, from the likeliest to the least."""
    is_open = named and not (table.asked["latitude"] or table.asked["longitude"])
    if is_open and named[0][0][0] in columns.ranked("latitude", table.names)[0]:
        return named
    north = table.one("latitude")
    if not table.asked["longitude"] and north in (partners := dict(chain(*named))):
        return [[(north, partners[north])]]
    return [[(north, table.one("longitude"))]]


def _pairs_by_name(names: Sequence[str]) -> list[list[Pair]]:
    """Latitudes whose longitudes are named alike, from the likeliest to the least."""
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
    """A log of a link may hold both of its ends. The likeliest name of those that move wins."""
    if sum(map(len, ranked)) == 1:
        return ranked[0][0]
    tracks = {pair: _degrees(table, pair) for pairs in ranked for pair in pairs}
    places = {pair: _places(*track) for pair, track in tracks.items()}
    moving = [
        [p for p in pairs if MOVES_MORE * places[p] >= max(places.values())] for pairs in ranked
    ]
    first, *others = next(pairs for pairs in moving if pairs)
    # A GPS and a filter, or a payload and its copy, may give the same track twice.
    apart = (np.abs(np.subtract(tracks[first], tracks[other])).max(0) for other in others)
    if any((one > PLACE_DEGREES).sum() > (one <= PLACE_DEGREES).sum() / 10 for one in apart):
        norths = [north for north, _ in (first, *others)]
        raise table.unclear("latitude", "several columns could be the latitude", norths)
    return max(first, *others, key=places.__getitem__) if others else first


def _degrees(table: Table, pair: Pair) -> list[np.ndarray]:
    if pair[0] == pair[1]:
        return [converted(table[pair[0]], partial(part_of_pair, part=n), np.nan) for n in (0, 1)]
    angles = np.array([numbers(table[place]) for place in pair])
    sizes = np.abs(angles[:, np.isfinite(angles).all(0) & angles.any(0)])
    if sizes.size and (sizes % 1 == 0).all():
        stated = re.search(r"\be([567])\b", columns.words(table.names[pair[0]]))
        # No grid's northing reaches 1e7 m.
        if stated or np.median(sizes.max(0)) > MAVLINK_SCALE:
            angles /= 10 ** int(stated[1]) if stated else MAVLINK_SCALE
            if not stated and (np.median(sizes, 1) <= (90e6, 180e6)).all():
                raise ValueError(
                    f"{table.name(pair[0])} of {table.source} could count 10⁻⁶ or 10⁻⁷ degrees. "
                    "Rename the columns lat_e6 and lon_e6, or lat_e7 and lon_e7."
                )
    return list(angles)


def _of_another_end(
    names: Sequence[str], place: int, chosen: Pair, ranked: list[list[Pair]]
) -> bool:
    """Whether a column, such as `rx elevation`, is named like a position that was not chosen."""
    said = {north: set(columns.words(names[north]).split()) for ps in ranked for north, _ in ps}
    others = set().union(*said.values()) - set(columns.words(names[chosen[0]]).split())
    return not others.isdisjoint(columns.words(names[place]).split())


def _places(latitude: np.ndarray, longitude: np.ndarray) -> int:
    valid = validity.is_position(latitude, longitude)
    return len(np.unique(((latitude[valid] + 1j * longitude[valid]) / PLACE_DEGREES).round()))
