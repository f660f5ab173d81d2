"""From a site, a budget and what earlier flights measured, to the next flight."""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np
import shapely

from agents.missions.airspace import Airspace
from agents.missions.budget import Budget
from agents.missions.earlier import at_levels
from agents.missions.forecasts import Informed, even_forecast
from agents.missions.grounds import Grounds
from agents.missions.mast import clear_of, located
from agents.missions.places import Places
from agents.missions.route import best_route
from rme_models.fieldwork.placing import place_logs, with_mast
from uavradio_env.estimation.samples import as_site
from uavradio_env.fieldwork.logs.flight_log import ALL_CELLS, FlightLog
from uavradio_env.fieldwork.mission_files import Mission
from uavradio_env.fieldwork.vectors.masts import Mast
from uavradio_env.objectives.objective import Objective
from uavradio_env.objectives.registry import make_objective

ANY_SITE = as_site(np.zeros((2, 2), bool))  # an objective has a threshold on every site or on none


@dataclass(frozen=True, eq=False)
class Plan:
    """A checked mission. Shapes and points are in metres east and north of home."""

    mission: Mission
    grounds: Grounds  # with the masts that a log has placed
    route: np.ndarray  # (k, 3), with heights above the ground
    flown: np.ndarray  # the same, with heights above home
    fence: shapely.Polygon
    clearance_m: float  # from what is in the way at each height; infinite if nothing is
    above_roofs_m: float  # the least, over the buildings that it passes; infinite if it passes none
    failsafe_crosses: list[str]  # what a straight return from somewhere on the route would meet
    earlier: np.ndarray | None = None  # (n, 3): the readings that were heeded


def plan_flight(
    grounds: Grounds,
    budget: Budget,
    log: FlightLog | None = None,
    objective: str | Objective = "map",
    has_mast: bool = True,
    mast: Mast | None = None,
) -> Plan:
    """Plan a round trip that serves the objective at the mission's heights.

    The log's heights count from the ground. Of several cells, the best server is mapped, and the
    usual one is located. Without a log, the route covers the area evenly.
    `has_mast` is False if the transmitter has none, or if that is among the buildings.
    A known `mast` informs the estimate, unless that is the best server's of several cells.
    """
    objective, range_m = make_objective(objective), budget.level_m(grounds.heights_m[0])
    if objective.has_flight_error:
        raise ValueError("A mission is planned for an estimate: for map, locate or outage.")
    earlier, informed = None, None
    if log:
        cell_id = None if objective.scores_transmitter else ALL_CELLS
        near, levels_m = at_levels(log.of_cell(cell_id), grounds)
        with warnings.catch_warnings():  # the model's guess at a height is not the route's
            warnings.filterwarnings("ignore", ".* buildings have no height")
            survey = place_logs(near, grounds.shapes, heights_m=levels_m).as_volume()
        survey = with_mast(
            survey, None if near.cell_id == ALL_CELLS and len(log.cell_counts) > 1 else mast
        )
        earlier = np.column_stack([survey.points, near.height])
        if survey.is_enough and log.is_dbm:
            transmitters = located(log, grounds)
            grounds = clear_of(transmitters, grounds) if has_mast else grounds
            informed = Informed(grounds, survey, (grounds.masts or transmitters)[0].region)
    has_threshold = objective.threshold_on(ANY_SITE) is not None
    if not informed and (objective.scores_transmitter or has_threshold):
        raise ValueError(
            "That objective needs a --log with readings in dBm from ten places or more. Plan the "
            "first flight for the map."
        )
    if log and not informed:
        message = "The log's readings are few, all alike or not in dBm, so only their places count."
        warnings.warn(message, stacklevel=2)

    airspace = Airspace(grounds.regions, grounds.heights_m, budget.vertical_cost)
    places = Places(airspace, grounds.inner, range_m)
    if informed:
        forecast = informed.forecast(places, objective)
    else:
        forecast = even_forecast(grounds, places, earlier)
    route = best_route(places, forecast, budget, grounds.relief)
    return replace(checked_plan(grounds, budget, route), earlier=earlier)


def checked_plan(grounds: Grounds, budget: Budget, route: np.ndarray) -> Plan:
    """Refuse a route unless the very coordinates that will be written keep every limit."""
    plane, limits, rings = grounds.plane, grounds.limits, shapely.get_rings(grounds.fence)
    route, rises_m = grounds.relief.followed(route)
    outlines = [np.array(ring.coords[:-1]) for ring in rings]
    written = [plane.degrees(one).round(7) for one in (route, *outlines)]
    points, outline, *holes = (plane.points(*one.T) for one in written)
    route, fence = np.column_stack([points, route[:, 2]]), shapely.Polygon(outline, holes)
    flown = route + np.outer(rises_m, (0, 0, 1))
    # The take-off and the landing are legs too. A climb is judged at its foot.
    corners = np.pad(route, [(1, 1), (0, 0)])
    ends = np.stack([corners[:-1], corners[1:]], 1)
    legs, heights_m = _hulls(ends[..., :2]), ends[..., 2].min(1)
    nearest_m = min(_apart_m(grounds, legs, heights_m).values())
    is_fenced = shapely.contains(fence, legs).all() and not fence.intersects(grounds.no_fly)
    is_sloping = (shapely.length(legs) > 0.05) & (np.ptp(ends[..., 2], axis=1) > 0)
    return_m, crossed = _straight_return(grounds, fence, route)
    if (
        nearest_m < limits.clearance_m
        or budget.share(flown) > 1
        or not is_fenced
        or is_sloping.any()
        or (crossed and limits.failsafe == "return")
    ):
        raise ValueError(
            "No route was found that keeps the clearance, the budget, the fence and a way home."
        )
    mission = Mission(
        route=written[0],
        heights_m=route[:, 2],
        rises_m=rises_m,
        fence=written[1:],
        autopilot=limits.autopilot.lower(),
        speed_m_s=budget.commanded_m_s,
        failsafe=limits.failsafe,
        return_m=return_m,
        reach_m=float(np.hypot(*outline.T).max()),
    )
    if (items := len(mission.items()) + 1) > limits.most_waypoints:  # and the home point
        raise ValueError(
            f"The mission has {items} items, over the limit of {limits.most_waypoints}. Plan a "
            "shorter flight, or raise --most-waypoints if your autopilot holds more."
        )
    leg, passed = shapely.STRtree(grounds.buildings).query(legs, "dwithin", limits.clearance_m)
    above_m = heights_m[leg] - grounds.lowest_m[passed] + limits.above_roofs_m
    return Plan(
        mission, grounds, route, flown, fence, nearest_m, above_m.min(initial=math.inf), crossed
    )


def _straight_return(
    grounds: Grounds, fence: shapely.Polygon, route: np.ndarray
) -> tuple[int, list[str]]:
    """Return the height at which a failsafe must fly straight home from the route.

    The list names what a return from some point of the route would meet even so.
    """
    clearance_m = grounds.limits.clearance_m
    ends = np.stack([route[:-1, :2], route[1:, :2], np.zeros_like(route[1:, :2])], 1)
    swept = _hulls(ends)
    passed = shapely.STRtree(grounds.buildings).query(swept, "dwithin", clearance_m)[1]
    lowest_m = grounds.lowest_m[passed]
    height_m = lowest_m[lowest_m <= grounds.highest_return_m].max(initial=route[:, 2].max())
    apart_m = _apart_m(grounds, swept, np.full(len(swept), height_m))
    crossed = [name for name, metres in apart_m.items() if metres < clearance_m]
    crossed += ["the geofence"] * (not shapely.covers(fence, swept).all())
    below = shapely.union_all(shapely.buffer(swept, clearance_m)) & fence
    return math.ceil(height_m + grounds.relief.highest_m(below)), crossed


def _hulls(corners: np.ndarray) -> np.ndarray:
    return shapely.convex_hull(shapely.multipoints(corners))


def _apart_m(grounds: Grounds, shapes: np.ndarray, heights_m: np.ndarray) -> dict[str, float]:
    """Return the least distance of these shapes from what is in the way at each one's height."""

    def nearest_m(obstacles: np.ndarray, some: np.ndarray) -> float:
        found = shapely.STRtree(obstacles).query_nearest(some, return_distance=True)[1]
        return float(found.min(initial=math.inf))

    buildings_m = (nearest_m(grounds.in_the_way(h), shapes[heights_m == h]) for h in {*heights_m})
    zones_m = nearest_m(shapely.get_parts(grounds.no_fly), shapes)
    return {"a building": min(buildings_m), "a no-fly zone": zones_m}
