"""What a flight must keep clear of: a file's buildings, masts and trees, at their full size.

A map marks a turbine, a crane or a guyed mast with one point. Where the file does not give the
size of the rotor, the jib or the guys, the worst that is usual for the kind is assumed.

A height is known only if the file states it, as `height` or the like. Levels and estimates are not
enough. An obstacle's kind comes from OpenStreetMap's tags, from a `type`, `kind`, `class` or
`category`, or from a bare point's name.

- **A mast** reaches out by 80% of its height for guys, unless `tower:construction` says that it has
  none. With no height it reaches 80 m, or 240 m if it is known to be guyed, or 16 m on a roof.
- **A wind turbine** reaches out by half of `rotor:diameter`, or else by the hub's height up to
  90 m. Its top is that much above `height:hub`, or else above `height`.
- **A crane** reaches out by its `radius`, or else 85 m. Its top is that much above its height.
- **A tree or wood** reaches 15 m from a point or row. With no height, it is 35 m tall.
- **A pylon, cable, chimney or other point or line** reaches 15 m, and a pole nothing.
- What stands on a roof has the sum of both heights. What an OpenStreetMap export has cut reaches
  300 m further.
"""

import math
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.vectors.features import Tags, is_wooded, radius_m
from uavradio_env.fieldwork.vectors.footprints import (
    Buildings,
    height_m,
    length_m,
    said_in,
    stated_m,
)
from uavradio_env.fieldwork.vectors.shapes import placed, read_features, widened

MAST_M, GUYED_MAST_M, ROOF_MAST_M, TREE_M = 100.0, 300.0, 20.0, 35.0  # the tallest that are usual
GUYS_SHARE = 0.8  # of a mast's height: how far from its foot the guys are anchored
BLADE_M, JIB_M = 90.0, 85.0
BODY_M = 15.0  # from the point or line that stands for a pylon, a chimney, a cable or a tree
CUT_M = 300.0  # how far the rest of an outline may reach, where an export has cut it
KIND_KEYS = (
    *("man made", "power", "aerialway", "generator source", "generator method", "tower type"),
    *("type", "kind", "class", "category"),
)
MASTS = {"mast", "antenna", "communication"}
SLENDER = {"pole", "minor", "flagpole", "surveillance", "lighting", "cabinet"}


class Obstacles(NamedTuple):
    """What stands on a site, with an entry for each shape.

    `footprints` is what casts a radio shadow, so it has no guys, rotors or trees.
    """

    shapes: np.ndarray = np.empty(0, object)  # in a plane's metres
    tops_m: np.ndarray = np.empty(0)  # above the ground, and NaN if unknown
    is_rigid: np.ndarray = np.empty(0, bool)  # False for a wood, whose top follows the ground
    footprints: Buildings = Buildings(np.empty(0, object), np.empty(0))


def read_obstacles(path: Path, plane: Plane) -> Obstacles:
    """Read the obstacles near the plane's origin, each as wide and as tall as its kind may be."""
    if path.suffix.lower() == ".pbf":
        raise ValueError(f"No masts or power lines are read from {path}. Save it as .osm.")
    features = read_features(path, "buildings", with_trees=True)
    shapes, features = placed(path, features, plane, np.zeros(2), "buildings")
    tags = [feature.tags for feature in features]
    is_outline = shapely.get_dimensions(shapes) == 2
    is_rigid = np.array([not is_wooded(one) for one in tags], bool)
    sizes = np.array([size_m(*pair) for pair in zip(tags, is_outline, strict=True)])
    reaches_m, tops_m, is_mounted = sizes.reshape(-1, 3).T

    # Mappers count the height of what stands on a roof from that roof, or from the ground.
    mounted = np.flatnonzero(is_mounted)
    roofs = np.flatnonzero(is_outline & is_rigid & (is_mounted == 0))
    feet = shapely.point_on_surface(shapes[mounted])
    upper, lower = shapely.STRtree(shapes[roofs]).query(feet, "dwithin", 1)
    bases_m = np.zeros(len(shapes))
    with np.errstate(invalid="ignore"):
        np.maximum.at(bases_m, mounted[upper], tops_m[roofs[lower]])
    bases_m[(bases_m == 0) & np.array([_is_on_roof(one) for one in tags], bool)] = np.nan

    if (is_cut := np.array([feature.is_cut for feature in features])).any():
        warnings.warn(
            f"{path} lacks a part of {is_cut.sum():,} features, such as "
            f"{features[is_cut.argmax()].label}. They are taken to reach {CUT_M:g} m further.",
            stacklevel=2,
        )
    heights_m = np.array([height_m(one) or np.nan for one in tags])
    bare = Buildings(shapes[is_rigid], heights_m[is_rigid])
    return Obstacles(widened(shapes, reaches_m + CUT_M * is_cut), bases_m + tops_m, is_rigid, bare)


def size_m(tags: Tags, is_outline: bool = False) -> tuple[float, float, bool]:
    """Return an obstacle's reach beyond its shape, its height, and whether it may be on a roof."""
    said, height_m = said_in(tags), stated_m(tags)
    named = [said[key] for key in KIND_KEYS if key in said]
    if not (named or is_outline or "building" in said):
        named = [said.get("name", "")]
    kind = set(words(" ".join(named)).split())
    rotor_m, hub_m = (length_m(said.get(key, "")) for key in ("rotor diameter", "height hub"))
    if is_wooded(tags):
        return BODY_M * (not is_outline), height_m or TREE_M, False
    if kind & {"wind", "turbine", "windmill"} or rotor_m or hub_m:
        hub_m = hub_m or height_m  # which mappers often give as the height
        blade_m = rotor_m / 2 if rotor_m else min(BLADE_M, hub_m or BLADE_M)
        return blade_m, max(hub_m + blade_m, height_m or 0) if hub_m else math.nan, True
    if "crane" in kind:  # a luffing jib rises by its own length
        jib_m = radius_m(tags)  # which has already widened its point
        return 0 if jib_m else JIB_M, (height_m or math.nan) + (jib_m or JIB_M), True
    build = said.get("tower construction", "")
    if "guyed" in build or (kind & MASTS and not (build or kind & SLENDER or "building" in said)):
        usual_m = ROOF_MAST_M if _is_on_roof(tags) else GUYED_MAST_M if build else MAST_M
        return GUYS_SHARE * (height_m or usual_m), height_m or math.nan, True
    is_bulky = bool(named) and not (is_outline or kind & SLENDER)
    is_mounted = not is_outline or _is_on_roof(tags) or bool(kind & {*MASTS, "chimney"})
    return BODY_M * is_bulky, height_m or math.nan, is_mounted


def _is_on_roof(tags: Tags) -> bool:
    return "roof" in said_in(tags).get("location", "")
