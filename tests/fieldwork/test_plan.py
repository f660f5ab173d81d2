import json
import re
from pathlib import Path

import numpy as np
import pytest
import shapely
from pymavlink import mavparm, mavwp
from pymavlink.dialects.v20 import common as mavlink

from agents.missions.budget import Budget, length_m
from agents.missions.geofence import geofence, with_approach
from agents.missions.grounds import Grounds
from agents.missions.limits import Limits
from agents.missions.planning import plan_flight
from tests.fieldwork.sites import HOMES, degrees, metres, write_log, write_shapes
from uavradio_env.fieldwork.mission_files import WRITERS
from uavradio_env.files.locks import claiming

AREA = shapely.Polygon([(-30, -30), (700, -30), (700, 150), (250, 150), (250, 400), (-30, 400)])
BUILDINGS = [shapely.box(60, -40, 60.5, 120), shapely.box(100, 200, 220, 260)]
NO_FLY = shapely.Point(450, 40).buffer(45)
HOME = HOMES["south-east"]
pytestmark = pytest.mark.usefixtures("short_search")


def planned(area, home, budget, buildings=None, no_fly=None, **limits):
    limits = Limits(flat_ground=True, **limits)
    return plan_flight(Grounds(area, home, [10], buildings, no_fly, limits), budget)


def write_buildings(path, home, shapes, tags):
    content = json.loads(write_shapes(path, home, *shapes).read_text())
    for feature, own in zip(content["features"], tags, strict=True):
        feature["properties"] = own
    path.write_text(json.dumps(content))
    return path


def command(folder, home, area=AREA):
    write_shapes(folder / "area.geojson", home, area)
    write_shapes(folder / "b.geojson", home, *BUILDINGS)
    write_shapes(folder / "n.geojson", home, NO_FLY)
    files = "--area area.geojson --buildings b.geojson --no-fly n.geojson"
    return f"plan {files} --home {home[0]} {home[1]} --height-m 35"


@pytest.mark.parametrize("place", HOMES)
def test_all_the_files_hold_one_safe_round_trip(uavradio, tmp_path, place):
    home = HOMES[place]
    options = "--range-m 3125 --clearance-m 8 --autopilot PX4 --failsafe land"
    printed = uavradio(f"{command(tmp_path, home)} {options}")
    loader = mavwp.MAVWPLoader()
    first, *items = map(loader.wp, range(loader.load("mission.waypoints")))
    assert (first.frame, first.x, first.y) == (0, pytest.approx(home[0]), pytest.approx(home[1]))
    assert [item.command for item in items] == [22, *[16] * (len(items) - 2), 21]
    assert {(item.frame, item.z) for item in items[:-1]} == {(3, 35)}

    route = metres(home, *np.array([(item.y, item.x) for item in items]).T)
    line = shapely.LineString(route)
    np.testing.assert_allclose(route[[0, -2, -1]], 0, atol=0.02)
    assert 2200 < line.length + 2 * 35 <= 0.8 * 3125
    assert 8 <= shapely.distance(line, [*BUILDINGS, NO_FLY]).min() < 12
    assert AREA.buffer(-8).covers(line)
    assert "could meet a building, a no-fly zone and the geofence" in printed
    assert (route.max(0) > (550, 300)).all()  # it goes down both arms

    plan = json.loads(Path("mission.plan").read_text())
    assert (plan["fileType"], plan["mission"]["plannedHomePosition"]) == ("Plan", [*home, 0])
    written = [
        [one["command"], one["frame"], *one["params"][4:]] for one in plan["mission"]["items"]
    ]
    np.testing.assert_allclose(
        written, [[i.command, i.frame, i.x, i.y, i.z] for i in items], 0, 1e-7
    )
    assert plan["mission"]["firmwareType"] == mavlink.MAV_AUTOPILOT_PX4
    inclusion, exclusion = polygons = plan["geoFence"]["polygons"]
    assert [(one["version"], one["inclusion"]) for one in polygons] == [(1, True), (1, False)]
    inside, outside = (
        shapely.Polygon(metres(home, *np.transpose(one["polygon"])[::-1])) for one in polygons
    )
    assert shapely.covers([AREA, inside], [inside, AREA.buffer(-1)]).all()
    assert shapely.covers([NO_FLY.buffer(1), outside], [outside, NO_FLY]).all()
    first, *corners = map(loader.wp, range(loader.load("mission-fence.waypoints")))
    assert (first.command, first.x) == (mavlink.MAV_CMD_NAV_FENCE_RETURN_POINT, home[0])
    assert [(one.command, one.param1, one.x, one.y) for one in corners] == [
        (command, len(one["polygon"]), *corner)
        for command, one in (
            (mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION, inclusion),
            (mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION, exclusion),
        )
        for corner in one["polygon"]
    ]
    (feature,) = json.loads(Path("mission.geojson").read_text())["features"]
    drawn = metres(home, *np.transpose(feature["geometry"]["coordinates"]))
    np.testing.assert_allclose(drawn, route[:-1], atol=0.02)


@pytest.mark.parametrize("side", [-1, 1])
def test_it_goes_where_the_earlier_flight_did_not(uavradio, tmp_path, side):
    write_shapes(tmp_path / "a.json", HOME, shapely.box(-300, -100, 300, 100))
    flown = np.mgrid[0:300:20, -100:100:20].reshape(2, -1).T * (side, 1)
    write_log(tmp_path / "f.csv", HOME, flown, np.full(len(flown), -80))
    uavradio("plan --area a.json --log f.csv --height-m 20 --range-m 900 --home", *HOME)
    (feature,) = json.loads(Path("mission.geojson").read_text())["features"]
    east = side * metres(HOME, *np.transpose(feature["geometry"]["coordinates"]))[:, 0]
    assert east.min() < -200
    assert east.max() < 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--range-m 60", "too short"),
        ("--range-m 900 --clearance-m 70", "home point"),
        ("--range-m 2500 --most-waypoints 6", "over the limit of 6"),
        ("--range-m 900 --out area --overwrite", "one of the inputs"),
        ("--range-m 900 --reserve 20", "such as 0.2"),
        ("--range-m 900 --most-fence-points 5", "--most-fence-points"),
        ("--range-m 9000 --home -33.88 151.21", "1,079 m outside the area"),
        ("--range-m 900 --height-m 19", "below 20 m"),
        ("--range-m 900 --terrain b.geojson --flat-ground", "not both"),
        ("--range-m 900 --failsafe hover", "retrace"),
        ("--range-m 900 --mast 151.21 -33.87", "latitude comes first"),
        ("--range-m 900 --mast -33.87", "any height"),
        ("--range-m 900 --mast -33.8702 151.21 40", "guys"),
        ("--range-m nan", "range_m"),
        ("--battery-wh 80", "--mass-kg"),
        ("--battery-wh 2 --mass-kg 2", "too short"),
        ("--range-m 900 --above-roofs-m 0", "above_roofs_m"),
        ("--range-m 900 --objective locate", "needs a --log"),
        ("--range-m 900 --objective outage", "--threshold-dbm"),
        ("--range-m 900 --objective hunt", "planned for an estimate"),
        ("--range-m 2", "climb and descent take"),
        ("--range-m 900 --home -70.6, -33.4", "takes the latitude first"),
        ("--range-m 900 --home 47,39 8,54", "a latitude and a longitude"),
    ],
)
def test_an_impossible_plan_is_refused_and_writes_nothing(uavradio, tmp_path, options, message):
    assert message in uavradio(f"{command(tmp_path, HOME)} {options}", status=1)
    assert len(list(tmp_path.iterdir())) == 3


def plan_round(tmp_path, geometry, properties=None):
    feature = {"type": "Feature", "geometry": geometry, "properties": properties}
    (tmp_path / "n").write_text(json.dumps(feature))
    area = write_shapes(tmp_path / "a", (47, 8), shapely.box(-20, -150, 400, 150))
    return shapely.LineString(planned(area, (47, 8), Budget(3000), no_fly=tmp_path / "n").route)


def test_circles_and_closed_lines_are_zones(tmp_path):
    point = {"type": "Point", "coordinates": [*degrees((47, 8), [(200, 0)])[0], 12]}
    assert plan_round(tmp_path, point, {"Radius": 90}).distance(shapely.Point(200, 0)) >= 100
    geozone = point | {"extent": {"subType": "Circle", "radius": 90}}
    assert plan_round(tmp_path, geozone).distance(shapely.Point(200, 0)) >= 100
    ring = shapely.box(-15, -15, 15, 15).exterior.coords
    with pytest.raises(ValueError, match="home point"):
        plan_round(
            tmp_path,
            {
                "type": "MultiLineString",
                "coordinates": [degrees((47, 8), half).tolist() for half in (ring[:3], ring[2:])],
            },
        )


@pytest.mark.parametrize(
    ("coordinates", "message"),
    [([47.001, 8.001], "longitude first"), ([4e5, 5e6], "in degrees"), ("here", "not valid")],
)
def test_a_zone_that_would_be_missed_is_refused(tmp_path, coordinates, message):
    with pytest.raises(ValueError, match=message):
        plan_round(tmp_path, {"type": "Point", "coordinates": coordinates}, {"radius": 5})


def test_the_stated_clearance_counts_far_obstacles_and_a_lost_polygon_is_named(tmp_path):
    strips = (shapely.box(-20, -20, 400, 20), shapely.box(0, -90, 100, -60))
    zone = shapely.box(-100, 60, 600, 80)
    area, zones = (
        write_shapes(tmp_path / "a", HOME, *strips),
        write_shapes(tmp_path / "n", HOME, zone),
    )
    with pytest.warns(UserWarning, match="1 of the area's 2 polygons"):
        plan = planned(area, HOME, Budget(900), no_fly=zones)
    assert plan.clearance_m == pytest.approx(zone.distance(shapely.LineString(plan.route)), abs=0.1)


def test_a_far_home_is_flown_from_if_asked_in_legs_that_px4_takes(tmp_path):
    area = write_shapes(tmp_path / "a", HOME, shapely.box(2000, -50, 2100, 50))
    plan = planned(area, HOME, Budget(4400, reserve=0), approach_m=2001)
    route = metres(HOME, *plan.mission.route[:, ::-1].T)
    assert 4200 < length_m(plan.route) <= 4400
    assert np.linalg.norm(np.diff(route, axis=0), axis=1).max() < 900
    assert plan.fence.contains(shapely.LineString(route).buffer(9))


def test_a_home_near_the_edge_is_left_at_once_and_a_safe_return_is_called_safe(tmp_path):
    field = shapely.box(-4, -4, 150, 100)
    area = write_shapes(tmp_path / "a", HOME, field)
    shed = write_shapes(tmp_path / "b", HOME, shapely.box(-30, 0, -20, 10))
    plan = planned(area, HOME, Budget(500), shed)
    assert (shapely.LineString(plan.route) - shapely.Point(0, 0).buffer(10)).within(
        field.buffer(-10)
    )
    assert field.covers(plan.fence)
    assert not plan.failsafe_crosses
    assert plan.grounds.stranded_share == pytest.approx(0, abs=1e-6)


def test_by_default_every_place_on_the_route_has_a_straight_way_home(uavradio, tmp_path):
    field, zone = shapely.box(-20, -100, 400, 100), shapely.box(110, -40, 130, 40)
    write_shapes(tmp_path / "a", HOME, field)
    write_shapes(tmp_path / "n", HOME, zone)
    printed = uavradio("plan --area a --no-fly n --height-m 30 --range-m 3000 --home", *HOME)
    (feature,) = json.loads(Path("mission.geojson").read_text())["features"]
    line = shapely.LineString(metres(HOME, *np.transpose(feature["geometry"]["coordinates"])))
    returns = shapely.shortest_line(shapely.points(line.segmentize(1).coords), shapely.Point(0, 0))
    assert 10 <= shapely.distance(returns, zone).min() < 13
    # With its clearance the zone is 40 × 100 m, and 100 m away. It hides 290 × 180 m, less itself
    # and two triangles of 80 × 40 m. The open area is 400 × 180 m, less the zone: that makes 66%.
    assert re.search("avoids the 6[67]% of the open area", printed)


def test_a_home_on_the_rim_of_a_hole_is_refused(tmp_path):
    area = shapely.box(-150, -150, 300, 300) - shapely.box(0.6, -9, 40, 9)
    with pytest.raises(ValueError, match="home point"):
        planned(write_shapes(tmp_path / "a", HOME, area), HOME, Budget(900))


@pytest.mark.parametrize(("tower_m", "return_m"), [(90, 105), (110, 40)])
def test_the_parameter_files_hold_a_return_that_clears_a_tower(tmp_path, tower_m, return_m):
    area = write_shapes(tmp_path / "a", HOME, shapely.box(-20, -150, 600, 150))
    tower = shapely.box(100, -20, 140, 20)
    buildings = write_buildings(tmp_path / "b", HOME, [tower], [{"height": tower_m}])
    grounds = Grounds(area, HOME, [40], buildings, None, Limits(flat_ground=True))
    plan = plan_flight(grounds, Budget(2500))
    line = shapely.LineString(plan.route).segmentize(1)
    returns = shapely.shortest_line(shapely.points(line.coords), shapely.Point(0, 0))
    # Over the taller one, a return would break the usual ceiling of 120 m.
    assert (shapely.distance(returns, tower).min() >= 10) == (tower_m == 110)

    def loaded(mission):
        (path := tmp_path / "m.param").write_text(WRITERS["-ardupilot.param"](mission))
        values = mavparm.MAVParmDict()
        values.load(str(path), use_excludes=False)
        return dict(values)

    assert loaded(plan.mission) == {
        **{"RTL_ALT": 100 * return_m, "RTL_ALT_M": return_m, "RTL_ALT_TYPE": 0},
        **{"RTL_CONE_SLOPE": 0, "FENCE_ENABLE": 1, "FENCE_TYPE": 7, "FENCE_ACTION": 1},
        **{"FENCE_RADIUS": 629, "FENCE_ALT_MAX": return_m + 10},  # the far corner is at 618.5 m
    }
    assert loaded(plan.mission._replace(failsafe="land"))["FENCE_ACTION"] == 2
    real, whole = mavlink.MAV_PARAM_TYPE_REAL32, mavlink.MAV_PARAM_TYPE_INT32
    rows = [row.split("\t") for row in WRITERS["-px4.params"](plan.mission).splitlines()]
    assert {name: (int(value), int(kind)) for _, _, name, value, kind in rows} == {
        "RTL_RETURN_ALT": (return_m, real),
        "RTL_CONE_ANG": (0, whole),
        "GF_ACTION": (3, whole),
        "GF_MAX_HOR_DIST": (629, real),
        "GF_MAX_VER_DIST": (return_m + 10, real),
    }


@pytest.mark.parametrize("seed", range(12))
def test_a_fence_fits_its_limit_and_never_opens_a_zone(seed):
    rng = np.random.default_rng(seed)
    area = shapely.Point(rng.uniform(280, 340), 0).buffer(300, quad_segs=50)
    zones = shapely.union_all(shapely.buffer(shapely.points(rng.uniform(90, 450, (7, 2))), 25))
    allowed = with_approach(area, shapely.get_parts(zones), 10)
    fence = geofence(allowed, zones, 10, 60)
    assert sum(len(ring.coords) - 1 for ring in shapely.get_rings(fence)) <= 60
    assert shapely.covers([allowed, fence], [fence, shapely.Point(0, 0).buffer(2)]).all()
    assert not fence.intersects(zones)
    assert fence.area > 0.85 * (area - zones).area


@pytest.mark.parametrize(
    ("line", "out"),
    [
        ("plan --area a --home 1 2 --height-m 9 --range-m 900", "mission-fence.waypoints"),
        ("reconstruct f.csv", "f.tif"),
    ],
)
def test_a_second_run_on_one_output_is_refused(uavradio, tmp_path, line, out):
    with claiming(tmp_path / out, overwrite=False):
        assert "Another run is writing" in uavradio(line, status=1)
