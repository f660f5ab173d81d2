"""From an area, its obstacles and an earlier flight, to the next flight."""

import itertools
import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from agents.missions.airspace import Airspace
from agents.missions.tour import Ignorance, tours
from uavradio_env import checks
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.geojson import read_shapes
from uavradio_env.fieldwork.log import FlightLog
from uavradio_env.fieldwork.mission_files import ITEMS_BESIDE_THE_ROUTE, Mission

CANDIDATES, EARLIER_POINTS, ROUTE_POINTS = 400, 600, 400
LENGTH_SHARE = 0.25  # the field's correlation length, as a share of the area's width
APPROACH_M = 50.0
LEAST_REACHABLE = 0.05
MOST_RANGE_M, MOST_HEIGHT_M = 500_000, 3000
USUAL_CEILING_M = 120


@dataclass(frozen=True, eq=False)
class Plan:
    """Shapes and points are in metres east and north of home."""

    mission: Mission
    route: np.ndarray
    zones: dict[str, shapely.Geometry]
    earlier: np.ndarray
    length_m: float  # with the climb and the descent
    clearance_m: float  # infinite if there are no obstacles
    reachable_share: float  # of the area outside the obstacles


def plan_flight(
    area: Path,
    home: tuple[float, float],
    height_m: float,
    range_m: float,
    buildings: Path | None = None,
    no_fly: Path | None = None,
    log: FlightLog | None = None,
    clearance_m: float = 10.0,
    most_waypoints: int = 500,
) -> Plan:
    """A round trip from `home`, a (latitude, longitude). Buildings are flown round, never over."""
    checks.number("The home point's latitude, which comes first,", home[0], -90, 90)
    checks.number("The home point's longitude", home[1], -180, 180)
    checks.number("height_m", height_m, 1, MOST_HEIGHT_M)
    checks.number("range_m", range_m, 1, MOST_RANGE_M)
    checks.number("clearance_m", clearance_m, 0.5, 10_000)
    checks.whole_number("most_waypoints", most_waypoints, 1)
    if range_m <= 2 * height_m + 1:
        raise ValueError(
            f"A range of {range_m:g} m is too short: the climb and descent take {2 * height_m:g} m."
        )
    if height_m > USUAL_CEILING_M:
        message = f"The height counts from the home point, and {height_m:g} m is above the"
        warnings.warn(f"{message} {USUAL_CEILING_M} m that many countries allow.", stacklevel=2)
    plane = Plane.centred(*home)
    files = {"area": area, "buildings": buildings, "no-fly zones": no_fly}
    zones = {
        name: shapely.union_all(read_shapes(path, plane, np.zeros(2)) if path else [])
        for name, path in files.items()
    }
    parts = [part for part in shapely.get_parts(zones["area"]) if part.area]
    if not parts:
        raise ValueError(f"{area} holds no polygon to survey.")
    zones["area"] = shapely.union_all(parts)
    allowed = _with_approach(zones["area"], clearance_m)
    obstacles = shapely.get_parts([zones["buildings"], zones["no-fly zones"]])
    obstacles = obstacles[~shapely.is_empty(obstacles)]
    near = obstacles[shapely.dwithin(obstacles, allowed, 3 * clearance_m)]
    airspace = Airspace(allowed, near, clearance_m)
    open_area = zones["area"] - shapely.union_all(near).buffer(clearance_m)
    reachable = (airspace.region & zones["area"]).area / max(open_area.area, 1e-9)
    if reachable < LEAST_REACHABLE:
        raise ValueError(
            f"Only {reachable:.0%} of the area can be reached from the home point: obstacles or "
            "gaps between its polygons are in the way. Widen the area, or lower --clearance-m."
        )
    if apart := sum(not airspace.region.intersects(part) for part in parts):
        warnings.warn(
            f"{apart} of the area's {len(parts)} polygons cannot be reached.", stacklevel=2
        )
    if any(zone.geom_type == "Point" for zone in shapely.get_parts(zones["no-fly zones"])):
        warnings.warn(
            f"{no_fly} has points with no radius. They get only the clearance.", stacklevel=2
        )
    earlier = plane.points(log.latitude, log.longitude) if log else np.empty((0, 2))
    reach = zones["area"].envelope.buffer(math.sqrt(zones["area"].area))
    earlier = earlier[shapely.contains_xy(reach, *earlier.T)]
    if log and not len(earlier):
        raise ValueError("No sample of the earlier log lies near the area.")

    level_m = range_m - 2 * height_m - 1
    degrees = plane.degrees(_best_route(airspace, zones["area"], earlier, level_m)).round(7)
    # What follows judges the coordinates that are written, whatever led to them.
    route = plane.points(*degrees.T)
    line = shapely.LineString(route)
    nearest_m = shapely.distance(line, obstacles).min(initial=math.inf)
    if nearest_m < clearance_m or line.length + 2 * height_m > range_m:
        raise ValueError("No route was found that keeps both the clearance and the range.")
    if len(route) + ITEMS_BESIDE_THE_ROUTE > most_waypoints:
        raise ValueError(
            f"The mission has {len(route) + ITEMS_BESIDE_THE_ROUTE} items, over the limit of "
            f"{most_waypoints}. Shorten --range-m, or raise --most-waypoints if yours holds more."
        )
    length_m = line.length + 2 * height_m
    return Plan(Mission(degrees, height_m), route, zones, earlier, length_m, nearest_m, reachable)


def _with_approach(area: shapely.Geometry, clearance_m: float) -> shapely.Geometry:
    """A home point outside the area is joined to it by a corridor."""
    home = shapely.Point(0, 0)
    if area.contains(home.buffer(1)):
        return area
    holes = (
        shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(area))))
        - area
    )
    corridor = shapely.shortest_line(home, area).buffer(max(APPROACH_M, 4 * clearance_m))
    return area | (corridor if holes.covers(home) else corridor - holes)


def _best_route(
    airspace: Airspace, area: shapely.Geometry, earlier: np.ndarray, range_m: float
) -> np.ndarray:
    (from_home,), _ = airspace.ways_from(np.array([0]))
    nodes, is_inside = airspace.nodes, shapely.contains_xy(area, *airspace.nodes.T)
    usable = np.flatnonzero(is_inside & (from_home > 0) & (2 * from_home <= range_m))
    if not len(usable):
        raise ValueError(
            "The range is too short to climb, reach the area round the obstacles and come back. "
            f"The area is {area.distance(shapely.Point(0, 0)):,.0f} m from the home point."
        )
    stops = np.append(0, usable[_spread(nodes[usable], CANDIDATES)])
    metres, before = airspace.ways_from(stops)
    length_m = LENGTH_SHARE * math.sqrt(area.area)
    ignorance = Ignorance(nodes[stops], earlier[_spread(earlier, EARLIER_POINTS)], length_m)

    def flown(tour: list[int]) -> np.ndarray:
        legs = [nodes[:1]]
        for start, end in itertools.pairwise(tour):
            way = [stops[start]]
            while way[-1] != stops[end]:
                way.append(before[end, way[-1]])
            legs.append(airspace.straightened(nodes[way])[1:])
        return shapely.get_coordinates(shapely.LineString(np.concatenate(legs)).simplify(0.01))

    def unknown(route: np.ndarray) -> float:
        along = shapely.LineString(route).interpolate(
            np.linspace(0, 1, ROUTE_POINTS), normalized=True
        )
        return ignorance.after(shapely.get_coordinates(along)).trace()

    return min(map(flown, tours(ignorance.covariance, metres[:, stops], range_m)), key=unknown)


def _spread(points: np.ndarray, most: int) -> np.ndarray:
    """The indices of up to `most` points: the nearest to the middle of each square of a grid."""
    if len(points) <= most:
        return np.arange(len(points))
    side = np.ptp(points, axis=0).max() / most + 1e-9
    while True:
        squares, within = np.divmod(points - points.min(0), side)
        if len(np.unique(labels := squares @ (2 * most, 1))) <= most:
            order = np.linalg.norm(within - side / 2, axis=1).argsort()
            return order[np.unique(labels[order], return_index=True)[1]]
        side *= 1.2
