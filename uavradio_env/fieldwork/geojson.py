"""Areas, buildings and no-fly zones from GeoJSON files."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uavradio_env.fieldwork.earth import Plane
from uavradio_env.storage import read_json

MAX_BYTES = 2**28
NEARBY_M = 100_000
RADIUS_UNITS_M = {"radius": 1, "radius_m": 1, "radius_km": 1000}


def read_shapes(path: Path, plane: Plane, near: np.ndarray) -> np.ndarray:
    """The file's shapes that lie within 100 km of the point `near`, in the plane's metres.

    Lines count with the ground that they enclose, and a `radius` widens a shape by as many
    metres. A file whose shapes all lie far away is refused, since its axes are probably swapped.
    """
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Crop it to the site.")
    if path.suffix.lower() in (".kml", ".kmz", ".shp", ".gpkg", ".gpx", ".osm"):
        raise ValueError(f"{path} is not GeoJSON. Convert it, with QGIS or ogr2ogr.")
    content = read_json(path)
    try:
        tags = [feature.get("properties") or {} for feature in content.get("features", [])]
        others = sum(not {"building", "building:part"} & set(some) for some in tags)
        found = [pair for pair in _shapes(content, 0.0) if not pair[0].is_empty]
    except (
        KeyError,
        TypeError,
        AttributeError,
        IndexError,
        ValueError,
        shapely.errors.ShapelyError,
    ) as error:
        raise ValueError(f"{path} is not valid GeoJSON ({error!r}).") from error
    if not found:
        warnings.warn(f"{path} holds no shapes.", stacklevel=2)
        return np.empty(0, object)
    if 0 < others < len(tags):
        message = f"{others:,} of the {len(tags):,} features in {path} have no building tag."
        warnings.warn(f"{message} They count all the same.", stacklevel=2)
    lines = [shape for shape, _ in found if shape.geom_type == "LineString"]
    widest_m = max(
        (radius_m for shape, radius_m in found if shape.geom_type == "LineString"), default=0
    )
    found += [(inside, widest_m) for inside in shapely.polygonize([shapely.union_all(lines)]).geoms]
    shapes, radii = map(np.array, zip(*found, strict=True))
    if not (np.abs(shapely.get_coordinates(shapes)) <= (180, 90)).all():
        raise ValueError(f"{path} must hold [longitude, latitude] in degrees (WGS 84).")
    shapes = _kept_whole(shapes)
    latitude, longitude = plane.degrees(near[None])[0]
    # Shapes on the far side of the globe have no place in the plane.
    reach = 2 * NEARBY_M / 111_000 / max(np.cos(np.radians(latitude)), 0.05)
    centres = shapely.multipoints([(longitude + turn, latitude) for turn in (-360, 0, 360)])
    close = shapely.dwithin(shapes, centres, reach)
    shapes, radii = plane.shapes(shapes[close]), radii[close]
    # The polygon that stands for a circle must lie outside it.
    shapes[radii > 0] = shapely.buffer(shapes[radii > 0], 1.005 * radii[radii > 0], quad_segs=8)
    shapes = _kept_whole(shapes)
    shapes = shapes[shapely.dwithin(shapes, shapely.Point(near), NEARBY_M)]
    if not len(shapes):
        raise ValueError(
            f"Nothing in {path} lies within {NEARBY_M // 1000} km of latitude {latitude:.4f}, "
            f"longitude {longitude:.4f}. If that is not your site, check --home, which takes the "
            "latitude first, or the log's columns. If it is: GeoJSON puts the longitude first."
        )
    return shapes


def _shapes(item: dict[str, Any], radius_m: float) -> Iterator[tuple[Any, float]]:
    if item["type"] == "FeatureCollection":
        for feature in item["features"]:
            yield from _shapes(feature, 0.0)
    elif item["type"] == "Feature":
        if item["geometry"]:
            yield from _shapes(item["geometry"], _radius_m(item.get("properties")))
    elif item["type"] == "GeometryCollection":
        for part in item["geometries"]:
            yield from _shapes(part, radius_m)
    else:
        radius_m = max(radius_m, _radius_m(item), _radius_m(item.get("extent")))
        flat = shapely.geometry.shape(
            {"type": item["type"], "coordinates": _flat(item["coordinates"])}
        )
        yield from ((part, radius_m) for part in shapely.get_parts(flat))


def _flat(coordinates: list[Any]) -> list[Any]:
    is_nested = coordinates and isinstance(coordinates[0], list)
    return list(map(_flat, coordinates)) if is_nested else coordinates[:2]


def _radius_m(properties: dict[str, Any] | None) -> float:
    radii = {
        key.lower(): value for key, value in (properties or {}).items() if "radius" in key.lower()
    }
    if unknown := radii.keys() - RADIUS_UNITS_M.keys():
        raise ValueError(f"the unit of {unknown.pop()} is unknown; give radius_m")
    return max((float(value or 0) * RADIUS_UNITS_M[key] for key, value in radii.items()), default=0)


def _kept_whole(shapes: np.ndarray) -> np.ndarray:
    """An outline that crosses itself keeps everything that it encloses."""
    return shapely.make_valid(shapes, method="structure", keep_collapsed=True)
