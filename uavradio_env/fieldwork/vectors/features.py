"""A feature of a vector file, and what its tags say: its radius, and whether it is a building."""

import math
import re
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely

from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.units import METRES_IN

WGS_84 = "EPSG:4326"
# OpenStreetMap's keys for what stands up, and for what lies on the ground or only names it.
STANDING = {"building", "building:part", "man_made", "power", "aerialway"}
GROUND = {
    *("highway", "railway", "waterway", "aeroway", "route", "public_transport", "barrier"),
    *("landuse", "natural", "leisure", "boundary", "place", "amenity", "shop", "tourism"),
    *("area:highway", "entrance", "addr:housenumber", "office", "craft", "traffic_sign"),
    *("crossing", "emergency", "admin_level", "parking", "sport", "water", "golf", "indoor"),
}
VEGETATION, TREES = {"natural", "landuse"}, {"tree", "tree_row", "wood", "forest"}
_RADIUS, _UNIT = {"radius", "buffer"}, {"unit", "units", "uom"}
_VERTICAL = re.compile(r"\b(alt|altitude|height|upper|lower|ceiling|floor|vertical|elev\w*)\b")
_LENGTH = re.compile(r"\s*([\d.]+(?:e[-+]?\d+)?)\s*([a-z _.]*)", re.IGNORECASE)

Kind = Literal["area", "buildings", "no-fly zones", "transmitters"]
Tags = tuple[tuple[str, Any], ...]  # none is empty, and a key may recur


class Feature(NamedTuple):
    """A shape of a vector file, in the coordinate system `crs`, and the tags that describe it."""

    number: int  # counted from 1, or OpenStreetMap's id
    shape: shapely.Geometry | None
    tags: Tags = ()
    crs: str = WGS_84
    kind: Kind | None = None  # where the file itself says what it is, as a geofence does
    is_cut: bool = False  # then its shape is only the part that the file holds

    @property
    def label(self) -> str:
        """What messages call the feature."""
        names = [value for key, value in self.tags if key.lower() == "name"]
        return f"Feature {self.number}" + (f" ({str(names[0])[:60]!r})" if names else "")


def is_wooded(tags: Tags) -> bool:
    """Say whether OpenStreetMap's tags describe a tree or a wood."""
    return any(key in VEGETATION and str(value) in TREES for key, value in tags)


def only_buildings(features: list[Feature], with_trees: bool) -> list[Feature]:
    """Leave out the roads and land use of an OpenStreetMap export. What is in doubt stays."""
    # A cadastre's footprints may have a `landuse` too.
    keys = {key.lower() for feature in features for key, _ in feature.tags}
    is_export = bool(keys & {"building", "building:part", "highway"})

    def is_ground(feature: Feature) -> bool:
        tags = {key.lower(): value for key, value in feature.tags}
        stated = [tags[key] for key in tags.keys() & STANDING]
        is_flat = all(value == "no" for value in stated) and bool(stated or tags.keys() & GROUND)
        # A monument or a big wheel may be tagged only as `tourism`.
        is_tall = re.match(r"[1-9]\d", str(tags.get("height"))) and not tags.keys() & VEGETATION
        return (is_export and is_flat and not is_tall) or tags.get("location") == "underground"

    return [one for one in features if not is_ground(one) or (with_trees and is_wooded(one.tags))]


def radius_m(tags: Tags) -> float | None:
    """Return the largest radius or buffer in the tags. A key such as roof:radius does not count."""
    named = [(words(key).split(), key, value) for key, value in tags if ":" not in key]
    radii = []
    for said, key, value in named:
        if _RADIUS.isdisjoint(said) or not _UNIT.isdisjoint(said):
            continue
        if not (found := _LENGTH.fullmatch(str(value))):
            raise ValueError(f"its {key}, {value!r}, is not a length")
        in_key = " ".join(word for word in said if word not in {*_RADIUS, "in"})
        units = {in_key, words(found[2])} - {""} or _units_beside(named)
        scales = {METRES_IN.get(unit) for unit in units} or {1.0}
        if len(scales) > 1 or not (scale := scales.pop()):
            raise ValueError(f"the unit of its {key} is unclear ({', '.join(sorted(units))})")
        if not math.isfinite(metres := float(found[1]) * scale):
            raise ValueError(f"its {key}, {value!r}, is not a length")
        radii.append(metres)
    return max(radii, default=None)


def _units_beside(named: list[tuple[list[str], str, Any]]) -> set[str]:
    """Return the units that other tags give, for a radius that states no unit."""
    stated = [(said, words(str(value))) for said, _, value in named if _UNIT & set(said)]
    if own := {unit for said, unit in stated if _RADIUS & set(said)}:
        return own
    units = {unit for said, unit in stated if not _VERTICAL.search(" ".join(said))}
    has_heights = any(_VERTICAL.search(" ".join(said)) for said, _, _ in named)
    if has_heights and any(METRES_IN.get(unit, 1) < 1 for unit in units):
        units.add("which may be that of its heights")  # airspace has those in feet
    return units


def single_parts(shapes: Any) -> tuple[np.ndarray, np.ndarray]:
    """Split shapes into points, lines and polygons. Also return the index of each one's shape."""
    parts, owners = shapely.get_parts(np.array(shapes, object), return_index=True)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, within = shapely.get_parts(parts, return_index=True)
        owners = owners[within]
    is_there = ~shapely.is_empty(parts)
    return parts[is_there], owners[is_there]


def kept_whole(shapes: Any) -> Any:
    """Make shapes valid, so that an outline that crosses itself keeps all that it encloses."""
    return shapely.make_valid(shapes, method="structure", keep_collapsed=True)
