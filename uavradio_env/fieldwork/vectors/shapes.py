"""`read_shapes`: an area, buildings or no-fly zones from a vector file, in metres.

A feature is understood, or the file is refused with the feature's number and name.

- Coordinates are in the system that the file names. No-fly zones grow by the stated error of the
  change to WGS 84.
- A line counts with the ground that it encloses. A no-fly line is closed if its ends are nearer
  than 0.6 of its length.
- A `radius` or `buffer` widens a point or line, and a no-fly polygon that is not already its
  circle. It is in metres, or in the unit given by `radius_km`, "0.5 NM", or a `units` or `uom`
  beside it. A no-fly point must have one, which may be 0.
- Every zone of an ED-269 file is a no-fly zone, at all heights and times. Its radius is taken as
  metres.
- In an OpenStreetMap export, roads, land use, fences and the like are left out, unless they have a
  `height` of 10 or more. `plan` keeps trees and woods.
- A QGroundControl plan gives its geofence, whether it is the `--area` or the `--no-fly`. The area
  is the overlap of its inclusions, or else its survey patterns. Exclusions and Structure Scans are
  no-fly zones.
"""

import math
import re
import warnings
from pathlib import Path

import numpy as np
import pyproj
import shapely

from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.refusals import check_bytes, refusing
from uavradio_env.fieldwork.vectors.features import (
    WGS_84,
    Feature,
    Kind,
    kept_whole,
    only_buildings,
    radius_m,
    single_parts,
)
from uavradio_env.fieldwork.vectors.gis_files import read_vector_file

MAX_BYTES = 2**28
NEARBY_M = 100_000
STRAIGHT_M = 1000  # an edge this short in one projection is straight in any other
METRES_IN_A_DEGREE = 111_000
MOST_GAP = 0.6  # of a line's length. Three sides of a square leave a third
_NAMES_A_FILE = re.compile(r"(?:grids|init|file)=\S*[/\\]|FILE\[[^\]]*[/\\]")  # for PROJ to open


def read_shapes(path: Path, plane: Plane, near: np.ndarray, kind: Kind = "area") -> np.ndarray:
    """Return the file's shapes that lie within 100 km of the point `near`, in the plane's metres.

    Lines count with the ground that they enclose, and a radius widens a shape. A file whose shapes
    all lie far away is refused, since its axes are probably swapped.
    """
    return read_by_kind(path, plane, near, kind)[kind]


def read_by_kind(path: Path, plane: Plane, near: np.ndarray, kind: Kind) -> dict[Kind, np.ndarray]:
    """Read as `read_shapes` does, but keep both kinds that a geofence holds: area and zones."""
    groups: dict[Kind, list[Feature]] = {kind: []}
    for feature in read_features(path, kind):
        groups.setdefault(feature.kind or kind, []).append(feature)
    return {group: placed(path, some, plane, near, group)[0] for group, some in groups.items()}


def placed(
    path: Path, features: list[Feature], plane: Plane, near: np.ndarray, kind: Kind
) -> tuple[np.ndarray, list[Feature]]:
    """Return the features' shapes in the plane's metres, and the feature that each came from.

    Ground that several lines enclose together is added, as a feature with no tags.
    """
    if not features:
        warnings.warn(f"{path} holds no shapes.", stacklevel=3)
        return np.empty(0, object), []
    shapes, owners, datum_error_m = parts_in_degrees(path, features)
    if lost := sorted(set(range(len(features))) - set(owners.tolist())):
        raise ValueError(
            f"{features[lost[0]].label} of {path} has no shape, or only part of one. Draw it, "
            "export it whole, or delete it."
        )
    pairs = zip(owners, shapes, strict=True)
    radii = np.array([_widening_m(path, kind, features[owner], shape) for owner, shape in pairs])
    if kind == "no-fly zones":
        # A line that ends near its start outlines a zone, and was not quite closed.
        gaps = shapely.distance(shapely.get_point(shapes, 0), shapely.get_point(shapes, -1))
        is_outline = (radii == 0) & (gaps > 0) & (gaps < MOST_GAP * shapely.length(shapes))
        shapes[is_outline] = [shapely.LinearRing(line.coords) for line in shapes[is_outline]]
        radii += datum_error_m
    is_line = shapely.get_dimensions(shapes) == 1
    enclosed = shapely.get_parts(shapely.polygonize([shapely.union_all(shapes[is_line])]))
    shapes = filled(shapes)
    inside = shapely.STRtree(shapes[is_line]).query(shapely.point_on_surface(enclosed), "within")
    enclosed = np.delete(enclosed, inside[0])
    shapes, owners = np.append(shapes, enclosed), np.append(owners, np.full(len(enclosed), -1))
    radii = np.append(radii, [radii[is_line].max(initial=0)] * len(enclosed))

    latitude, longitude = plane.degrees(near[None])[0]
    # Shapes on the far side of the globe have no place in the plane.
    reach = (2 * NEARBY_M + radii) / METRES_IN_A_DEGREE / max(np.cos(np.radians(latitude)), 0.05)
    centres = shapely.multipoints([(longitude + turn, latitude) for turn in (-360, 0, 360)])
    close = shapely.dwithin(shapes, centres, reach)
    shapes, radii, owners = plane.shapes(shapes[close]), radii[close], owners[close]
    shapes = kept_whole(widened(shapes, radii))
    close = shapely.dwithin(shapes, shapely.Point(near), NEARBY_M)
    if not close.any():
        raise ValueError(
            f"Nothing in {path} lies within {NEARBY_M // 1000} km of latitude {latitude:.4f}, "
            f"longitude {longitude:.4f}. If that is not your site, check --home, which takes the "
            "latitude first, or the log's columns. If it is: GeoJSON puts the longitude first."
        )
    return shapes[close], [features[one] if one >= 0 else Feature(0, None) for one in owners[close]]


def widened(shapes: np.ndarray, radii_m: np.ndarray) -> np.ndarray:
    """Grow each shape by its radius. The polygon that stands for a circle lies outside it."""
    shapes, is_wide = shapes.copy(), radii_m > 0
    shapes[is_wide] = shapely.buffer(shapes[is_wide], 1.005 * radii_m[is_wide], quad_segs=8)
    return shapes


def read_features(path: Path, kind: Kind, with_trees: bool = False) -> list[Feature]:
    """Read a file's features of this `kind`. Of buildings, roads and the like are left out."""
    check_bytes(path, path.stat().st_size, MAX_BYTES, "Crop it to the site")
    features = read_vector_file(path, kind)
    if features and all(one.kind not in (None, kind) for one in features):
        raise ValueError(
            f"{path} is a plan with no {kind}. A survey or a fence with Inclusion ticked is an "
            "area. Other fences and Structure Scans are no-fly zones."
        )
    kept = only_buildings(features, with_trees) if kind == "buildings" else features
    if left_out := len(features) - len(kept):
        message = f"Left out {left_out:,} features of {path} that are tagged as roads, land use"
        warnings.warn(f"{message} or the like, and not as buildings.", stacklevel=3)
    return kept


def filled(shapes: np.ndarray) -> np.ndarray:
    """Return valid shapes, with a polygon in place of each closed line."""
    is_ring = shapely.is_closed(shapes) & (shapely.get_num_points(shapes) > 3)
    shapes = shapes.copy()
    shapes[is_ring] = [shapely.Polygon(ring.coords) for ring in shapes[is_ring]]
    return kept_whole(shapes)


def parts_in_degrees(
    path: Path, features: list[Feature]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split features into points, lines and polygons in WGS 84.

    Returns:
        The parts, the index of each one's feature, and the metres by which the change of datum may
        have misplaced each.
    """
    shapes, owners = single_parts([feature.shape for feature in features])
    systems, error_m = np.array([features[one].crs for one in owners]), np.zeros(len(shapes))
    for name in set(systems.tolist()) - {WGS_84}:
        these = systems == name
        try:
            crs = pyproj.CRS.from_user_input("" if _NAMES_A_FILE.search(name) else name)
            change = pyproj.Transformer.from_crs(
                crs.to_2d(), WGS_84, always_xy=True, allow_ballpark=False
            )
        except pyproj.exceptions.ProjError:
            raise ValueError(
                f"The coordinate system of {path} ({name[:80]}) is unknown, or cannot be tied to "
                "WGS 84. Export the file as EPSG:4326."
            ) from None
        if crs.is_projected and np.ptp(shapely.total_bounds(shapes[these])) < 1e8:
            shapes[these] = shapely.segmentize(shapes[these], STRAIGHT_M)
        shapes[these] = shapely.transform(shapes[these], change.transform, interleaved=False)
        if change.accuracy < 0 and "unavailable" in change.description:  # it chose among several
            change = change.get_last_used_operation()
        error_m[these] = max(change.accuracy, 0)
    if not (np.abs(shapely.get_coordinates(shapes)) <= (180, 90)).all():
        raise ValueError(
            f"{path} must hold [longitude, latitude] in degrees (WGS 84), or name its own system."
        )
    return shapes, owners, error_m


def _widening_m(path: Path, kind: Kind, feature: Feature, degrees: shapely.Geometry) -> float:
    """Return the radius by which one part of a feature is to be widened."""
    is_polygon = isinstance(degrees, shapely.Polygon)
    if is_polygon and kind != "no-fly zones":
        return 0.0
    with refusing(f"{feature.label} of {path}", "Give radius_m instead"):
        radius = radius_m(feature.tags)
    is_bare = radius is None and kind == "no-fly zones" and isinstance(degrees, shapely.Point)
    if is_bare and not shapely.area(single_parts([feature.shape])[0]).any():  # or it is a label
        raise ValueError(
            f"{feature.label} of {path} is a point with no radius. Give it radius_m, which may be "
            "0 if the clearance is enough."
        )
    if radius and is_polygon:  # programs that draw a circle as a polygon note its radius
        east_scale = math.cos(math.radians(degrees.centroid.y))
        metres = shapely.transform(degrees, lambda xy: xy * (east_scale, 1) * METRES_IN_A_DEGREE)
        round_it = shapely.minimum_bounding_radius(metres)
        if math.isclose(round_it, radius, rel_tol=0.01) and metres.area > 3 * round_it**2:
            return 0.0
    return radius or 0.0
