"""A user's list of transmitters: a table, or points in a vector file."""

import math
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import shapely

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.log_formats.delimited import read_delimited
from uavradio_env.fieldwork.log_formats.opening import read_text
from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.logs.table import number
from uavradio_env.fieldwork.vectors.footprints import length_m
from uavradio_env.fieldwork.vectors.shapes import parts_in_degrees, read_features

TABLES = (".csv", ".tsv", ".txt")
KEYS = {  # Of two columns for one field, that whose name comes first here is read.
    "east": ("longitude", "lon", "lng", "long", "x"),
    "north": ("latitude", "lat", "y"),
    "height_m": ("height", "antenna height", "agl", "z"),
    "power_dbm": ("power", "tx power"),
    "azimuth_deg": ("azimuth", "bearing", "direction"),
    "downtilt_deg": ("downtilt", "tilt"),
}
_DEGREES = ("lon", "lng", "lat")
_UNITS = {"height_m": ("m", "ft"), "power_dbm": ("dbm",)}  # the others are in degrees
_NAMES = {
    f"{name} {unit}".strip(): (field, unit)
    for field, names in KEYS.items()
    for name in names
    for unit in ("", *_UNITS.get(field, ("deg", "m")))
}


class Mast(NamedTuple):
    """A transmitter as it was listed. It has a sector antenna if it has an azimuth."""

    east: float  # longitude, or x in a Sionna scene
    north: float
    height_m: float | None = None  # above the ground
    power_dbm: float | None = None
    azimuth_deg: float | None = None
    downtilt_deg: float | None = None


def read_masts(path: Path, in_scene: bool = False) -> list[Mast]:
    """Read a list of transmitters. Positions are degrees, or x and y `in_scene` of Sionna's."""
    masts = []
    for place, row in enumerate(_rows(path) if path.suffix.lower() in TABLES else _points(path), 1):
        try:
            masts.append(_mast(row, in_scene))
        except ValueError as error:
            raise ValueError(f"Transmitter {place} of {path}: {str(error).rstrip('.')}.") from None
    if not masts:
        raise ValueError(f"{path} lists no transmitter.")
    if unknown := sum(mast.height_m is None for mast in masts):
        message = f"{unknown} transmitters of {path} have no height_m, and are given a usual one."
        warnings.warn(message, stacklevel=2)
    return masts


def _rows(path: Path) -> Iterator[dict[str, str]]:
    def score(names: Sequence[str]) -> int:
        return sum(words(name) in _NAMES for name in names)

    table = read_delimited(str(path), read_text(path), {}, score)
    if table.examples:
        raise ValueError(f"{path} needs a header, such as latitude,longitude,height_m.")
    table.want(places := range(len(table.names)))
    for values in zip(*(map(str, table[place].fillna("")) for place in places), strict=True):
        if any(map(str.strip, values)) and list(values) != table.names:
            yield dict(zip(table.names, values, strict=True))


def _points(path: Path) -> Iterator[dict[str, str]]:
    features = read_features(path, "transmitters")
    points, owners, _ = parts_in_degrees(path, features)
    if len(set(owners)) < len(features) or shapely.get_dimensions(points).any():
        raise ValueError(f"Every feature of {path} must be a point.")
    for point, owner in zip(points, owners, strict=True):
        tags = {key: str(value) for key, value in features[owner].tags}
        yield tags | {"_longitude": str(point.x), "_latitude": str(point.y)}  # last, so they win


def _mast(row: dict[str, str], in_scene: bool) -> Mast:
    said = {words(key): (key, text) for key, text in row.items() if text.strip()}
    for name, (key, _) in said.items():
        if name not in _NAMES and name.startswith(("power", "tx power")):
            raise ValueError(f"give its power as power_dbm, not as {key}")
    values = {}
    for name, (field, unit) in _NAMES.items():
        if name in said and field not in values and not (in_scene and name.startswith(_DEGREES)):
            key, text = said[name]
            value = length_m(text, unit or "m") if field == "height_m" else number(text)
            if value is None or not math.isfinite(value):
                raise ValueError(f"its {key}, {text!r}, cannot be read")
            values[field] = value
    if not {"east", "north"} <= values.keys():
        place = "place in the scene, as x and y" if in_scene else "latitude and longitude"
        raise ValueError(f"it has no {place}")
    checks.number("power_dbm", values.get("power_dbm", 0), -30, 100)
    return Mast(**values)
