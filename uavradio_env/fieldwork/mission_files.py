"""A round trip as the files that ground stations load. Heights are above the home point.

| The parameter file sets | ArduPilot Copter | PX4 |
| --- | --- | --- |
| A return height above obstacles | `RTL_ALT`, `RTL_ALT_M`, `RTL_ALT_TYPE` | `RTL_RETURN_ALT` |
| No cone, which would lower a near return | `RTL_CONE_SLOPE` | `RTL_CONE_ANG` |
| The fence and its failsafe | `FENCE_ENABLE`, `FENCE_TYPE`, `FENCE_ACTION` | `GF_ACTION` |
| A circle 10 m beyond the polygon | `FENCE_RADIUS` | `GF_MAX_HOR_DIST` |
| A ceiling 10 m above the route and the return | `FENCE_ALT_MAX` | `GF_MAX_VER_DIST` |

ArduPilot takes `RTL_ALT` in centimetres up to version 4.6, and `RTL_ALT_M` in metres from 4.7.
"""

import itertools
import json
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import shapely

WAYPOINT, LAND, TAKE_OFF, CHANGE_SPEED = 16, 21, 22, 178  # MAVLink's commands
FENCE_RETURN_POINT, FENCE_INCLUSION, FENCE_EXCLUSION = 5000, 5001, 5002
ABOVE_SEA, NO_PLACE, ABOVE_HOME = 0, 2, 3  # and its frames
AUTOPILOTS = {"ardupilot": 3, "px4": 12, "generic": 0}  # and its MAV_AUTOPILOT
QUADROTOR, RELATIVE_HEIGHTS, OVER_GROUND, SAME_THROTTLE = 2, 1, 1, -1
SPEED_M_S = 5.0  # PX4's default, and half of ArduPilot's
# For a breach of the fence: ArduPilot's FENCE_ACTION, and PX4's GF_ACTION, which cannot retrace
FAILSAFES = {"return": (1, 3), "land": (2, 5), "retrace": (5, 5)}
FENCE_SPARE_M = 10  # ArduPilot's FENCE_MARGIN is at most this, and lowers the return if it must
LEAST_RADIUS_M = 30  # that ArduPilot takes
INT32, REAL32 = 6, 9  # MAVLink's types of parameter
HOLD_S = 2  # at both ends of a climb or descent, or an autopilot would cut those corners


class Item(NamedTuple):
    """One of a mission's MAVLink commands."""

    frame: int
    command: int
    params: tuple[float, float, float]
    place: tuple[float, float, float]  # the latitude, longitude and height


class Mission(NamedTuple):
    """A round trip and its fence. Each leg keeps its height above the ground, or is vertical."""

    route: np.ndarray  # (n, 2) latitudes and longitudes, which begin and end at home
    heights_m: np.ndarray  # (n,) above the ground
    rises_m: np.ndarray  # (n,): the ground's height above home
    fence: list[np.ndarray]  # open rings of the same: one to stay in, then those to stay out of
    autopilot: str
    speed_m_s: float | None  # None leaves it to the autopilot
    failsafe: str
    return_m: int  # the least height above home of a failsafe's return
    reach_m: float  # of the fence, from home

    @property
    def radius_m(self) -> int:
        """The radius of the autopilot's circular fence, which holds the polygon."""
        return max(math.ceil(self.reach_m) + FENCE_SPARE_M, LEAST_RADIUS_M)

    @property
    def ceiling_m(self) -> int:
        """The fence's height above home, which clears the route and a failsafe's return."""
        return math.ceil(max(self.return_m, *self.heights_m + self.rises_m)) + FENCE_SPARE_M

    def items(self) -> list[Item]:
        """List the commands, from the take-off to the landing."""
        above_m = (self.heights_m + self.rises_m).round(2)
        above_m[above_m == 0] = 0.01  # ArduPilot takes 0 to mean the height that it is at
        home, *rest = map(tuple, np.column_stack([self.route, above_m]).tolist())
        items = [Item(ABOVE_HOME, TAKE_OFF, (0, 0, 0), home)]
        if self.speed_m_s:
            params = OVER_GROUND, self.speed_m_s, SAME_THROTTLE
            items.append(Item(NO_PLACE, CHANGE_SPEED, params, (0, 0, 0)))
        for place, hold_s in zip(rest, holds_s(self.route)[1:].tolist(), strict=True):
            items.append(Item(ABOVE_HOME, WAYPOINT, (hold_s, 0, 0), place))
        return [*items, Item(ABOVE_HOME, LAND, (0, 0, 0), (home[0], home[1], 0.0))]


def holds_s(places: np.ndarray) -> np.ndarray:
    """Return the seconds of waiting at each of (n, 2) waypoints: at the ends of vertical legs."""
    changes = ~np.diff(places, axis=0).any(1)
    return HOLD_S * (np.append(changes, False) | np.append(False, changes))


def level_runs(heights_m: np.ndarray) -> list[slice]:
    """Return the stretches of a route that keep to one height."""
    ends = [0, *(np.flatnonzero(np.diff(heights_m)) + 1).tolist(), len(heights_m)]
    return [slice(*pair) for pair in itertools.pairwise(ends)]


def _qgc_item(number: int, item: Item) -> dict[str, Any]:
    is_placed = item.frame == ABOVE_HOME
    written = {
        "type": "SimpleItem",
        "command": item.command,
        "frame": item.frame,
        "autoContinue": True,
        "doJumpId": number,
        "params": [*item.params, None if is_placed else 0, *item.place],
    }
    if is_placed:
        written.update(Altitude=item.place[2], AltitudeMode=RELATIVE_HEIGHTS)
        written["AMSLAltAboveTerrain"] = None
    return written


def qgc_plan(mission: Mission) -> str:
    """Write the mission and its fence as QGroundControl's .plan."""
    items = [_qgc_item(number, item) for number, item in enumerate(mission.items(), 1)]
    polygons = [
        {"version": 1, "inclusion": number == 0, "polygon": ring.tolist()}
        for number, ring in enumerate(mission.fence)
    ]
    plan = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "UAVRadioMap",
        "geoFence": {"version": 2, "circles": [], "polygons": polygons},
        "rallyPoints": {"version": 2, "points": []},
        "mission": {
            "version": 2,
            "firmwareType": AUTOPILOTS[mission.autopilot],
            "vehicleType": QUADROTOR,
            "globalPlanAltitudeMode": RELATIVE_HEIGHTS,
            "cruiseSpeed": mission.speed_m_s or SPEED_M_S,
            "hoverSpeed": mission.speed_m_s or SPEED_M_S,
            "plannedHomePosition": [*mission.route[0].tolist(), 0],
            "items": items,
        },
    }
    return json.dumps(plan, indent=2) + "\n"


def waypoint_list(mission: Mission) -> str:
    """Write the mission as Mission Planner's list. ArduPilot takes item 0 as the home point."""
    return _wpl([_on_the_ground(WAYPOINT, mission.route[0]), *mission.items()])


def fence_list(mission: Mission) -> str:
    """Write the fence as a list. Item 0 is the return point, which Mission Planner drops."""
    rows = [
        _on_the_ground(FENCE_EXCLUSION if number else FENCE_INCLUSION, corner, len(ring))
        for number, ring in enumerate(mission.fence)
        for corner in ring
    ]
    return _wpl([_on_the_ground(FENCE_RETURN_POINT, mission.route[0]), *rows])


def _on_the_ground(command: int, place: np.ndarray, param: int = 0) -> Item:
    return Item(ABOVE_SEA, command, (param, 0, 0), (place[0], place[1], 0.0))


def _wpl(rows: list[Item]) -> str:
    lines = (
        f"{index}\t{int(index == 0)}\t{frame}\t{command}\t{a:g}\t{b:g}\t{c:g}\t0\t"
        f"{north:.7f}\t{east:.7f}\t{up:g}\t1\n"
        for index, (frame, command, (a, b, c), (north, east, up)) in enumerate(rows)
    )
    return "QGC WPL 110\n" + "".join(lines)


def geojson_line(mission: Mission) -> str:
    """Write a feature for each level stretch. A third coordinate would be above the ellipsoid."""
    stretches, datum = [], "ground" if mission.rises_m.any() else "home"
    for run in level_runs(mission.heights_m):
        corners = mission.route[run, ::-1]
        shape = shapely.LineString(corners) if len(corners) > 1 else shapely.Point(corners[0])
        stretches.append((shape, {f"height_above_{datum}_m": mission.heights_m.item(run.start)}))
    return feature_collection(stretches)


def feature_collection(shapes: Iterable[tuple[shapely.Geometry, dict[str, Any]]]) -> str:
    """Write shapes in degrees, and the properties of each, as GeoJSON."""
    features = [
        {"type": "Feature", "properties": properties, "geometry": shapely.geometry.mapping(shape)}
        for shape, properties in shapes
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"


def ardupilot_parameters(mission: Mission) -> str:
    """Write Copter's failsafe parameters for Mission Planner. Unknown names are ignored there."""
    values = {
        "RTL_ALT": 100 * mission.return_m,  # centimetres, up to version 4.6
        "RTL_ALT_M": mission.return_m,  # from 4.7
        "RTL_ALT_TYPE": 0,  # above home
        "RTL_CONE_SLOPE": 0,  # or a return from near home would climb less
        "FENCE_ENABLE": 1,
        "FENCE_TYPE": 0b111,  # the polygons, the circle and the ceiling
        "FENCE_ACTION": FAILSAFES[mission.failsafe][0],
        "FENCE_RADIUS": mission.radius_m,
        "FENCE_ALT_MAX": mission.ceiling_m,
    }
    return "".join(f"{name},{value}\n" for name, value in values.items())


def px4_parameters(mission: Mission) -> str:
    """Write PX4's failsafe parameters for QGroundControl, for vehicle 1 and its component 1."""
    values = {
        "RTL_RETURN_ALT": (mission.return_m, REAL32),
        "RTL_CONE_ANG": (0, INT32),
        "GF_ACTION": (FAILSAFES[mission.failsafe][1], INT32),
        "GF_MAX_HOR_DIST": (mission.radius_m, REAL32),
        "GF_MAX_VER_DIST": (mission.ceiling_m, REAL32),
    }
    return "".join(f"1\t1\t{name}\t{value}\t{kind}\n" for name, (value, kind) in values.items())


WRITERS = {
    ".plan": qgc_plan,
    ".waypoints": waypoint_list,
    "-fence.waypoints": fence_list,
    "-ardupilot.param": ardupilot_parameters,
    "-px4.params": px4_parameters,
    ".geojson": geojson_line,
}
