"""A geofence that fits in an autopilot. Points are metres east and north of home.

It is one polygon to stay in, and its holes to stay out of. Given several to stay in, ArduPilot
keeps to their overlap, and PX4 to any one of them.
"""

import numpy as np
import shapely

HOME = shapely.Point(0, 0)
HOME_ROOM_M = 2.5  # over the 2 m that ArduPilot keeps from a fence
WIDE_CORRIDOR_M = 50.0  # to either side
POCKET_SHARE = 0.01  # of the largest piece of ground: a smaller one leads nowhere
LEAST_KEPT = 0.8  # of the open ground, by a fence with fewer points


def inset(shape: shapely.Geometry, metres: float) -> shapely.Geometry:
    """Shrink a shape by this distance, and keep its corners."""
    return shape.buffer(-metres, join_style="mitre", mitre_limit=1.5)


def way_from_home(target: shapely.Geometry, half_width_m: float) -> shapely.Geometry:
    """Return a straight strip from home to the nearest of `target`, which must not be empty."""
    parts = shapely.get_parts(target)
    parts = parts[shapely.area(parts) >= POCKET_SHARE * shapely.area(parts).max()]
    line = shapely.shortest_line(HOME, shapely.union_all(parts))
    return (line if line.length else HOME).buffer(half_width_m, cap_style="square")


def with_approach(
    area: shapely.Geometry, obstacles: np.ndarray, clearance_m: float
) -> shapely.Geometry:
    """Add a corridor to the area from a home point that is outside it or on its edge."""
    inner = inset(area, clearance_m)
    if inner.is_empty:
        raise ValueError(
            f"No part of the area is {clearance_m:g} m from its edge. Widen it, or lower "
            "--clearance-m."
        )
    if area.contains(way_from_home(inner, HOME_ROOM_M)):
        return area
    outlines = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(area)))
    holes = shapely.union_all(outlines) - area
    corridor = way_from_home(inner, clearance_m + HOME_ROOM_M)
    if shapely.dwithin(np.append(obstacles, holes), corridor, clearance_m).any():
        corridor = way_from_home(inner, max(WIDE_CORRIDOR_M, 4 * clearance_m))
    return area | (corridor if holes.contains(HOME) else corridor - holes)


def geofence(
    allowed: shapely.Geometry, no_fly: shapely.Geometry, clearance_m: float, most_points: int
) -> shapely.Polygon:
    """Return the part of `allowed` outside the zones that holds home, shrunk to few corners."""
    exact = _around_home(allowed - no_fly.buffer(0.1, cap_style="square", join_style="mitre"))
    if exact.is_empty:
        raise ValueError("The home point lies on the edge of a no-fly zone or a hole. Move it.")
    tolerance_m, fewest = 0.05, shapely.get_num_coordinates(exact)
    while True:
        fence = inset(exact, 1.2 * tolerance_m + 0.02).simplify(tolerance_m)
        if fence.area < LEAST_KEPT * exact.area:
            raise ValueError(
                f"The geofence needs {fewest} points, over the limit of {most_points}. Raise "
                "--most-fence-points if your autopilot holds more, or take a smaller area."
            )
        inner = inset(fence, clearance_m)
        if not (inner.is_empty or fence.contains(way_from_home(inner, HOME_ROOM_M))):
            fence |= way_from_home(inner, clearance_m + HOME_ROOM_M) & inset(exact, 0.05)
        fence = _around_home(fence)
        if fence.area >= LEAST_KEPT * exact.area and exact.contains(fence):
            points = shapely.get_num_coordinates(fence) - 1 - len(fence.interiors)
            if points <= most_points:
                return fence
            fewest = min(fewest, points)
        tolerance_m *= 1.3


def _around_home(shape: shapely.Geometry) -> shapely.Polygon:
    parts = (part for part in shapely.get_parts(shape) if part.area and part.contains(HOME))
    return next(parts, shapely.Polygon())
