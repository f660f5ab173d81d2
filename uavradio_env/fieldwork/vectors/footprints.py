"""Buildings' outlines and heights, from a vector file with OpenStreetMap's tags or the like.

Roads, land use and underground buildings are left out. Every building stands on flat ground and has
a flat roof, and `min_height` is ignored. Its height is the first of these:

1. `height`, `height_m`, `height_ft`, `building:height` or `est_height`. It may be written as `12`,
   `12,5 m`, `40 ft`, `40'6"` or `~12`. Of `10-12` or `10;12`, the larger counts.
2. `building:levels`, `levels`, `num_floors` or `floors`, at 3 m each, plus `roof:height` or
   `roof:levels`.
3. `--default-height-m`, or else the median of the others, or 10 m. A warning counts these
   buildings.
"""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.units import METRES_IN
from uavradio_env.fieldwork.vectors.features import Tags, single_parts
from uavradio_env.fieldwork.vectors.shapes import filled, parts_in_degrees, placed, read_features

LEVEL_M, USUAL_HEIGHT_M, TALLEST_M = 3.0, 10.0, 1000.0
# Keys as `words` spells them, the most trusted first. A Shapefile cuts them to ten letters.
HEIGHT_KEYS = (
    *("height", "height m", "height ft", "building height", "building h", "est height"),
    *("measured height", "render height", "bldg height", "hoehe", "hauteur"),
)
GUESSED_KEYS = ("est height", "render height")  # map tiles make up the second where none is known
TOP_KEYS = ("height max", "max height", "tower height")  # these may only raise a stated height
LEVEL_KEYS = (
    *("building levels", "building l", "levels", "num floors", "floors", "storeys", "stories"),
)
_NUMBER = r"\d+(?:[.,]\d+)?(?:e\+?\d+)?|\.\d+"
_FEET_AND_INCHES = re.compile(rf"({_NUMBER})\s*['\u2032\u2019]\s*(?:({_NUMBER})\s*(?:[\"″”]|'')?)?")
_ABOUT = re.compile(r"^(?:[~<>≈]|ca\b\.?|approx\b\.?|about)\s*")
_MEASURE = re.compile(rf"({_NUMBER})\s*([a-z]*)\.?")


class Buildings(NamedTuple):
    """A file's buildings, with an entry for each shape."""

    shapes: np.ndarray  # in a plane's metres. Masts and power lines are points and lines
    heights_m: np.ndarray  # stated, or reckoned from the levels; NaN if unknown


def read_buildings(path: Path, plane: Plane, near: np.ndarray) -> Buildings:
    """Return the shapes that `read_shapes` gives, with their heights."""
    shapes, features = placed(path, read_features(path, "buildings"), plane, near, "buildings")
    return Buildings(shapes, np.array([height_m(one.tags) or np.nan for one in features]))


def read_footprints(path: Path, default_m: float | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the buildings' polygons in WGS 84, and the height of each in metres.

    A building with neither a height nor levels gets `default_m`, or else the median of the others.
    """
    features = read_features(path, "buildings")
    shapes, owners, _ = parts_in_degrees(path, features)
    shapes, parts = single_parts(filled(shapes))
    is_outline = shapely.get_dimensions(shapes) == 2
    shapes, owners = shapes[is_outline], owners[parts][is_outline]
    if not len(shapes):
        raise ValueError(f"{path} holds no building's outline. Export the buildings as polygons.")
    kept, owners = np.unique(owners, return_inverse=True)
    if left_out := len(features) - len(kept):
        warnings.warn(f"Left out {left_out:,} features of {path} with no outline.", stacklevel=2)

    heights_m = np.array([height_m(features[index].tags) or np.nan for index in kept])
    if (is_unknown := np.isnan(heights_m)).any():
        usual_m = USUAL_HEIGHT_M if is_unknown.all() else float(np.nanmedian(heights_m))
        heights_m[is_unknown] = default_m or usual_m
        warnings.warn(
            f"{is_unknown.sum():,} of the {len(kept):,} buildings in {path} have no `height` or "
            f"`building:levels` that can be read, and are taken to be {default_m or usual_m:g} m "
            "high. --default-height-m changes that.",
            stacklevel=2,
        )
    return shapes, heights_m[owners]


def height_m(tags: Tags) -> float | None:
    """Return the stated height, or else that of the building's levels and roof, or else None."""
    said = said_in(tags)
    return next(filter(None, _heights_m(said).values()), None) or _of_levels_m(said)


def stated_m(tags: Tags) -> float | None:
    """Return the greatest height that the tags suggest, or None unless they state one.

    Levels alone are no height to fly over, since a church has only one.
    """
    heights_m = _heights_m(said := said_in(tags))
    if not any(metres for key, metres in heights_m.items() if key not in GUESSED_KEYS):
        return None
    tops_m = [length_m(said[key]) for key in TOP_KEYS if key in said]
    return max(filter(None, [*heights_m.values(), *tops_m, _of_levels_m(said)]))


def said_in(tags: Tags) -> dict[str, str]:
    """Return the tags as text, by their keys as `words` spells them."""
    return {words(key): str(value) for key, value in tags if not isinstance(value, dict | list)}


def _heights_m(said: dict[str, str]) -> dict[str, float | None]:
    keys = (key for key in HEIGHT_KEYS if key in said)
    return {key: length_m(said[key], "ft" if key.endswith(" ft") else "m") for key in keys}


def _of_levels_m(said: dict[str, str]) -> float | None:
    for key in LEVEL_KEYS:
        if levels := _levels(said.get(key, "")):
            roof_m = length_m(said.get("roof height", "")) or _levels(said.get("roof levels", ""))
            return levels + (roof_m or 0)
    return None


def length_m(text: str, unit: str = "m") -> float | None:
    """Read "12", "12,5 m", "40 ft", "40'6\\"" or "~12" as metres. "10-12" gives the larger."""
    text = _ABOUT.sub("", text.strip().lower())
    if found := _FEET_AND_INCHES.fullmatch(text):
        metres = (_number(found[1]) + _number(found[2] or "0") / 12) * METRES_IN["ft"]
    else:
        measures = _measures(text)
        last_unit = (measures[-1][1] if measures else "") or unit
        scaled = (number * METRES_IN.get(own or last_unit, 0) for number, own in measures)
        metres = max(scaled, default=0)
    return metres if 0 < metres < TALLEST_M else None


def _levels(text: str) -> float | None:
    """Read a count of levels as a height in metres."""
    measures = _measures(_ABOUT.sub("", text.strip().lower()).removesuffix("+"))
    metres = LEVEL_M * max((number for number, _ in measures), default=0)
    return metres if 0 < metres < TALLEST_M else None


def _measures(text: str) -> list[tuple[float, str]]:
    """Split a list or range into numbers and their units. It gives none if a part is unreadable."""
    found = [_MEASURE.fullmatch(part.strip()) for part in re.split(r"[;/–-]|,\s", text)]
    return [(_number(one[1]), one[2]) for one in found if one] if all(found) else []


def _number(text: str) -> float:
    return float(text.replace(",", "."))
