"""Missions at several heights, on a battery, and after a log. They are judged by their files."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from pymavlink import mavwp
from uavradio_cli.benchmarks import survey_loop

from agents.missions.budget import Budget
from agents.missions.grounds import Grounds
from agents.missions.limits import Limits
from agents.missions.mast import with_given_mast
from agents.missions.planning import checked_plan, plan_flight
from rme_models import load_estimator
from rme_models.fieldwork.placing import place_logs, read_site
from rme_models.fieldwork.transmitter.posterior import transmitter_posterior
from tests.fieldwork.sites import HOMES, degrees, metres, write_log, write_shapes
from tests.fieldwork.test_plan import write_buildings
from tests.fieldwork.test_terrain import write_terrain
from uavradio_env import open_maps, read_log
from uavradio_env.fieldwork.example import SimulatedSite
from uavradio_env.fieldwork.mission_files import waypoint_list

HOME, FIELD = HOMES["north-west"], shapely.box(-250, -250, 250, 250)
FLAT = Limits(flat_ground=True)

pytestmark = pytest.mark.usefixtures("short_search")


def flown(path):
    """The items, and the (k, 3) metres from the ground to the ground."""
    loader = mavwp.MAVWPLoader()
    items = list(map(loader.wp, range(loader.load(str(path)))))
    placed = np.array([(one.y, one.x, one.z) for one in items if one.command != 178])
    return items, np.column_stack([metres(HOME, *placed.T[:2]), placed[:, 2]])


@pytest.mark.parametrize("seed", range(6))
def test_any_town_is_flown_safely_at_any_heights(tmp_path, seed):
    rng = np.random.default_rng(seed)
    spots = [one for one in rng.uniform(-150, 300, (40, 2)) if np.hypot(*one) > 55]
    houses = [shapely.MultiPoint(one + rng.normal(0, 11, (5, 2))).convex_hull for one in spots]
    stated_m = np.where(rng.random(len(houses)) < 0.7, rng.uniform(3, 45, len(houses)), np.inf)
    tags = [{"height": one} if one < np.inf else {"building:levels": 1} for one in stated_m]
    area = shapely.box(-150, -150, 300, 300) - shapely.box(150, 150, 200, 220)
    zone = shapely.Point(rng.uniform(80, 250, 2)).buffer(30, 2)
    heights_m = rng.choice([12, 20, 30, 45, 70], 1 + seed % 3, replace=False).tolist()
    files = (
        write_buildings(tmp_path / "b", HOME, houses, tags),
        write_shapes(tmp_path / "n", HOME, zone),
    )
    grounds = Grounds(write_shapes(tmp_path / "a", HOME, area), HOME, heights_m, *files, FLAT)
    range_m, battery_wh, mass_kg = rng.uniform((900, 25, 1), (4000, 50, 2))
    budget = Budget(range_m) if seed % 2 else Budget(battery_wh=battery_wh, mass_kg=mass_kg)
    plan = plan_flight(grounds, budget)
    (tmp_path / "m").write_text(waypoint_list(plan.mission))
    items, route = flown(tmp_path / "m")

    np.testing.assert_allclose(route[[0, -1]], 0, atol=0.02)
    assert set(route[1:-1, 2]) <= set(heights_m)
    level_m, rises_m = np.hypot(*np.diff(route[:, :2], axis=0).T), np.diff(route[:, 2])
    assert not level_m[rises_m != 0].any()
    holds_s = np.array([one.param1 for one in items if one.command != 178])
    changes = np.flatnonzero(rises_m)[1:-1]
    assert holds_s[[*changes, *(changes + 1)]].all()
    points = np.concatenate(np.linspace(route[:-1], route[1:], 60))
    apart_m = shapely.distance(shapely.points(points[:, :2])[:, None], houses)
    assert ((apart_m >= 10) | (points[:, 2:] >= stated_m + 15)).all()
    line = shapely.LineString(route[:, :2])
    assert line.distance(zone) >= 10
    assert shapely.contains([area.buffer(-9.9), plan.fence], line).all()
    returns = shapely.shortest_line(shapely.points(points[:, :2]), shapely.Point(0, 0))
    too_high = shapely.union_all([zone, *np.extract(stated_m + 15 > plan.mission.return_m, houses)])
    assert shapely.distance(returns, too_high).min() >= 10
    assert shapely.covers(plan.fence, returns).all()
    if seed % 2:
        assert 0.6 < (level_m.sum() + np.abs(rises_m).sum()) / range_m <= 0.8
    else:
        (speed,) = (one.param2 for one in items if one.command == 178)
        flown_s = 0.9 * level_m.sum() / speed + np.abs(rises_m).sum() / 1.5 + holds_s.sum()
        assert 0.5 < 200 * mass_kg * flown_s / 3600 / battery_wh <= 0.8


def test_a_wall_is_crossed_only_if_it_is_known_to_be_low(uavradio, tmp_path):
    write_shapes(tmp_path / "a", HOME, shapely.box(-40, -40, 400, 40))
    line = "plan --area a --buildings b --height-m 20 40 --range-m 2000 --overwrite"
    for tags, more, is_crossed in [
        ({"height": 25}, "--flat-ground", True),
        ({"height": 25.5}, "--flat-ground", False),
        ({"building:levels": 1}, "--flat-ground", False),
        ({"height": 3}, "--flat-ground --above-roofs-m inf", False),
        ({"height": 3}, "", False),
    ]:
        write_buildings(tmp_path / "b", HOME, [shapely.box(100, -90, 110, 90)], [tags])
        printed = uavradio(f"{line} {more} --home", *HOME)
        route = flown("mission.waypoints")[1]
        assert (route[:, 0].max() > 100) == is_crossed == ("at least 15 m above" in printed)
        if is_crossed:
            assert set(route[route[:, 0] > 110, 2]) == {20, 40}
            assert "A straight return at 40 m above home is clear" in printed
            stretches = json.loads(Path("mission.geojson").read_text())["features"]
            assert {one["properties"]["height_above_home_m"] for one in stretches} == {20, 40}


def test_the_last_check_refuses_any_unsafe_route(tmp_path):
    sheds = [
        shapely.box(50, -20, 60, 20),
        shapely.box(-30, -5, -20, 5),
        shapely.box(-5, -60, 5, -50),
    ]
    buildings = write_buildings(tmp_path / "b", HOME, sheds, [{"height": 10}, {"height": 2}, {}])
    site = write_shapes(tmp_path / "a", HOME, FIELD), HOME, [20, 30], buildings, None
    grounds, budget = Grounds(*site, FLAT), Budget(1000)
    over = np.array([(0, 0, 30), (100, 0, 30), (0, 0, 30.0)])
    assert checked_plan(grounds, budget, over).above_roofs_m == 20
    for route in (
        over - (0, 0, 10),
        over * (3, 1, 1),
        [
            (0, 0, 30),
            (60, -100, 30),
            (-60, -100, 30),
            (0, 0, 30),
        ],  # round the third, with no way home
        [(0, 0, 30), (0, 100, 20), (0, 0, 20)],
        [(0, 0, 30), (45, 0, 30), (45, 0, 20), (0, 0, 20)],
        [(0, 0, 30), *[(0, 200, 30), (0, 0, 30)] * 2],
    ):
        with pytest.raises(ValueError, match="No route"):
            checked_plan(grounds, budget, np.array(route, float))
    with pytest.raises(ValueError, match="lacks room"):  # the low shed is beside the take-off
        Grounds(*site, Limits(clearance_m=21))


def test_the_route_follows_the_terrain_and_pays_for_it(uavradio, tmp_path):
    def ground_m(points):
        """A hill 60 m high, on a slope that falls to the west."""
        return 400 + 0.1 * points[:, 0] + 60 * np.exp(-np.square((points - (130, 0)) / 70).sum(1))

    write_terrain(tmp_path / "t.tif", HOME, ground_m)
    write_shapes(tmp_path / "a", HOME, shapely.box(-400, -50, 250, 50))
    # Its roof is 5 m above its uphill end, and so 25 m above its downhill one.
    hall = shapely.box(-300, 0, -100, 60)
    write_buildings(tmp_path / "b", HOME, [hall], [{"height": 5}])
    line = "plan --area a --buildings b --terrain t.tif --height-m 25 --range-m 2500 --home"
    printed = uavradio(line, *HOME)
    items, route = flown("mission.waypoints")
    points = np.concatenate(np.linspace(route[1:-2], route[2:-1], 40))
    home_m = ground_m(np.zeros((1, 2)))[0]
    above_m = points[:, 2] + home_m - ground_m(points[:, :2])
    assert 24.8 < above_m.min() < above_m.max() < 38  # at 10 m to the side, the hill is 8 m higher
    assert route[:, 2].min() < 0 < 80 < route[:, 2].max()
    assert shapely.LineString(route[:, :2]).distance(hall) >= 10
    assert 1800 < np.linalg.norm(np.diff(route, axis=0), axis=1).sum() <= 2000
    assert not any(item.param1 for item in items)  # a slope is no climb to wait at
    assert "A straight return at 112 m" in printed  # the hilltop's 71.3 m, and 40 m for the hall


def test_the_battery_promises_no_more_than_a_real_multirotor_gives():
    for speed_m_s in (2, 5, 8, 12, 20):
        budget = Budget(None, 0, 263, 3.77, speed_m_s, hover_minutes=36)
        minutes = 263 * 60 / budget.costs.level_j_m / speed_m_s
        assert 36 / 2 - 1e-9 <= minutes <= 36 / 0.9 + 1e-9
        assert minutes * 60 * speed_m_s <= 36 * 60 * 10 + 1e-6
    route, battery = np.array([(0, 0, 30), (500, 0, 30), (0, 0, 30.0)]), (100, 20 / 9.81)
    guess, model = (Budget(None, 0.2, *battery, 8, minutes) for minutes in (None, 6000 / 168.5))
    # 125 s level, 198.5 W up and 168.5 W down for 20 s each, and 29.6 s of stops and landing
    expected_wh = ((0.9 * 125 + 29.6) * 168.5 + 7340) / 3600
    assert model.energy_wh(route) == pytest.approx(expected_wh, rel=1e-3)
    assert guess.energy_wh(route) == pytest.approx(expected_wh * 200 * battery[1] / 168.5, rel=1e-3)


def free_space_log(path, points, height_m, transmitter):
    away_m = np.hypot(np.linalg.norm(points - transmitter, axis=1), height_m - 10)
    rows = np.c_[degrees(HOME, points), np.full(len(points), height_m), -23 - 20 * np.log10(away_m)]
    np.savetxt(path, rows, "%.7f", ",", header="lon,lat,height,rsrp", comments="")
    return read_log(path)


@pytest.fixture
def field(tmp_path):
    return Grounds(write_shapes(tmp_path / "a", HOME, FIELD), HOME, [30], None, None, FLAT)


def along(plan):
    line = shapely.LineString(plan.route[:, :2])
    return shapely.get_coordinates(line.interpolate(np.linspace(0, 1, 200), normalized=True))


RING = shapely.get_coordinates(shapely.Point(0, 0).buffer(120, 16))
TRANSMITTERS = [(140, 60), (-60, -140)]
QUICK_SCORER = "volume-net@a0532a08"  # the filter inside `accurate`, which scores the real loop
LANES = np.mgrid[-240:250:60, -240:250:30].reshape(2, -1).T


@pytest.mark.parametrize("transmitter", TRANSMITTERS)
def test_the_same_places_with_other_readings_give_another_route(tmp_path, field, transmitter):
    log = free_space_log(tmp_path / "f.csv", RING, 30, transmitter)
    plan = plan_flight(field, Budget(1000), log, "locate")
    survey = place_logs(log, read_site(log, area=tmp_path / "a"))
    point, region = transmitter_posterior(survey).location

    def from_home(points):
        return metres(HOME, *survey.grid.plane.degrees(points).T[::-1])

    np.testing.assert_allclose(plan.grounds.masts[0].point, from_home(point[None])[0], atol=0.1)
    assert np.hypot(*plan.grounds.masts[0].point - transmitter) < 35
    assert np.median(np.linalg.norm(along(plan) - transmitter, axis=1)) < 125  # home is at 152
    line = shapely.LineString(plan.route)
    assert line.distance(shapely.transform(region, from_home)) >= 10
    assert line.distance(shapely.Point(transmitter)) > 24


def test_a_mast_that_may_stand_at_home_is_asked_for(uavradio, tmp_path, field):
    free_space_log(tmp_path / "f.csv", LANES, 30, (15, 0))
    line = f"plan --area a --log f.csv --height-m 30 --range-m 900 --home {HOME[0]} {HOME[1]}"
    assert "Give the mast's latitude" in uavradio(line, status=1)
    assert "where a mast may reach" not in uavradio(f"{line} --mast none")


def test_a_network_is_planned_by_its_best_server_and_clear_of_each_mast(uavradio, tmp_path, field):
    masts, rows = {7: (150, 90), 8: (-150, -120)}, []
    for time_s, (point, (east, north)) in enumerate(zip(LANES, degrees(HOME, LANES), strict=True)):
        for cell, mast in masts.items():
            dbm = -23 - 20 * np.log10(np.hypot(np.linalg.norm(point - mast), 20))
            rows.append(f"{time_s},{north:.7f},{east:.7f},30,{cell},{dbm:.1f}\n")
    Path("f.csv").write_text("time_s,lat,lon,height,pci,rsrp\n" + "".join(rows))
    printed = uavradio("plan --area a --log f.csv --height-m 30 --range-m 2500 --home", *HOME)
    assert re.search("It heeds 15[34] earlier", printed)  # one at each fix, and two at a tie
    assert printed.count("where a mast may reach") == 2
    line = shapely.LineString(flown("mission.waypoints")[1])
    assert line.distance(shapely.MultiPoint(list(masts.values()))) > 30


def test_fixes_with_no_service_lead_the_route_to_the_edge_of_the_hole(tmp_path, field):
    heard = free_space_log(tmp_path / "f.csv", LANES, 30, (140, 60))
    is_dead = (LANES < (-100, 0)).all(1)
    dead = replace(heard, signal=np.where(is_dead, -140, heard.signal), is_unheard=is_dead)
    plans = [
        plan_flight(field, Budget(1000), log, "outage,threshold_dbm=-110") for log in (heard, dead)
    ]
    assert [len(plan.earlier) for plan in plans] == [len(LANES)] * 2
    hole = shapely.box(-250, -250, -100, 0)
    heard_m, dead_m = (hole.exterior.distance(shapely.points(along(plan))).mean() for plan in plans)
    assert dead_m < min(50, heard_m / 3)


def test_the_height_of_a_log_without_any_is_asked_for_where_it_matters(uavradio, tmp_path, field):
    write_log(tmp_path / "f.csv", HOME, RING, np.full(len(RING), -80))
    line = "plan --area a --log f.csv --height-m 30 60 --range-m 900 --home"
    assert "--flown-at-m" in uavradio(line, *HOME, status=1)


@pytest.mark.parametrize(("height", "reach_m", "lowest_m"), [((), 80, 115), ((20,), 16, 35)])
def test_a_given_mast_is_kept_clear_of_with_its_guys(tmp_path, field, height, reach_m, lowest_m):
    grounds = with_given_mast(field, *degrees(HOME, [(140, 60)])[0, ::-1], *height)
    apart_m = grounds.regions[0].distance(shapely.Point(140, 60))
    assert reach_m + 10 <= apart_m < reach_m + 12
    assert grounds.lowest_m.tolist() == [lowest_m]
    office = write_buildings(tmp_path / "b", HOME, [shapely.box(99, 9, 199, 99)], [{"height": 90}])
    grounds = Grounds(tmp_path / "a", HOME, [30], office, None, FLAT)
    grounds = with_given_mast(grounds, *degrees(HOME, [(140, 60)])[0, ::-1], *height)
    assert grounds.roofs_m.tolist() == [90, 110]


def test_an_outage_is_sought_where_the_signal_is_near_the_threshold(tmp_path, field):
    log, away_m = free_space_log(tmp_path / "f.csv", RING, 30, (140, 60)), []
    for threshold_dbm in (-58, -76):  # at 50 m and 450 m
        plan = plan_flight(field, Budget(1000), log, f"outage,threshold_dbm={threshold_dbm}")
        away_m.append(np.linalg.norm(along(plan) - (140, 60), axis=1).mean())
    assert away_m[0] + 20 < away_m[1]


def test_readings_count_at_their_own_height(tmp_path):
    grounds = Grounds(
        write_shapes(tmp_path / "a", HOME, FIELD), HOME, [30, 90], None, None, Limits()
    )
    everywhere = np.mgrid[-240:250:30, -240:250:30].reshape(2, -1).T
    for read_m, unread_m in (30, 90), (90, 30):
        log = free_space_log(tmp_path / "f.csv", everywhere, read_m + 1, (140, 60))
        route = plan_flight(grounds, Budget(1500), log).route
        level_m = np.hypot(*np.diff(route[:, :2], axis=0).T)
        assert level_m[route[1:, 2] == unread_m].sum() > 0.7 * level_m.sum()


def test_a_geofence_given_as_the_area_keeps_its_zones_outside_it(tmp_path):
    inside, beside = shapely.box(60, -50, 200, 50), shapely.box(20, -15, 40, 15)
    polygons = [
        {
            "inclusion": one is inside,
            "polygon": degrees(HOME, one.exterior.coords)[:, ::-1].tolist(),
        }
        for one in (inside, beside)
    ]
    (path := tmp_path / "a.plan").write_text(
        json.dumps({"fileType": "Plan", "geoFence": {"polygons": polygons}})
    )
    with pytest.raises(ValueError, match="straight return"):
        Grounds(path, HOME, [30], None, None, FLAT)
    plan = plan_flight(Grounds(path, HOME, [30], None, None, Limits(failsafe="land")), Budget(900))
    assert shapely.LineString(plan.route).distance(beside) >= 10
    assert not plan.fence.intersects(beside)


@pytest.mark.filterwarnings("ignore:The log.s readings")
def test_the_loop_is_flown_against_lawnmowers_of_its_length(tmp_path, monkeypatch):
    monkeypatch.setattr(survey_loop, "load_estimator", lambda _: load_estimator(QUICK_SCORER))
    options = {"size": 32, "cell_m": 16, "kind": "suburb", "altitudes_m": survey_loop.HEIGHTS_M}
    errors = survey_loop.Loop(SimulatedSite(open_maps("city", **options)[0]), tmp_path).errors()
    del errors["no second flight"]
    for own in errors.values():
        assert 1400 < own["length"] <= 1500
        assert own["map"] < 0.08
        assert own["locate"] < 40
