"""One site in every format that surveyors hold."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pytest
import shapely

from tests.fieldwork.sites import never_called
from tests.fieldwork.test_zones import (
    HOME,
    SQUARE,
    ZONES,
    in_degrees,
    in_system,
    kml,
    opened,
    write,
)
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.vectors.footprints import read_buildings, stated_m
from uavradio_env.fieldwork.vectors.obstacles import read_obstacles
from uavradio_env.fieldwork.vectors.shapes import read_by_kind

YARD = shapely.box(130, 80, 170, 120)


def corners(shape):
    return [{"lat": y, "lon": x} for x, y in shapely.get_coordinates(in_degrees(shape)).tolist()]


def way(shape, name=1, **tags):
    return {"type": "way", "id": name, "tags": tags, "geometry": corners(shape)}


def saved(path, content):
    path.write_text(json.dumps(content))
    return path


def osm(path, shape, tags="", lost=None):
    """As an editor saves it: new elements have negative ids, and deleted ones stay."""
    nodes = [
        f"<node id='-{n}' lat='{one['lat']}' lon='{one['lon']}'/>"
        for n, one in enumerate(corners(shape)[:4], 1)
        if n != lost
    ]
    refs = "".join(f"<nd ref='-{n}'/>" for n in (1, 2, 3, 4, 1))
    ways = f"<way id='-7'>{refs}{tags}</way><way id='8' action='delete'><nd ref='5'/></way>"
    path.write_text(f"<?xml version='1.0'?><osm>{ways}{''.join(nodes)}</osm>")
    return path


def fence(path, *parts):
    shapes = {"polygons": [], "circles": []}
    for shape, is_inclusion, *radius in parts:
        points = [[one["lat"], one["lon"]] for one in corners(shape)]
        drawn = {"circle": {"center": points[0], "radius": radius[0]}} if radius else {}
        part = drawn or {"polygon": points[:-1]}
        shapes["circles" if radius else "polygons"].append(part | {"inclusion": is_inclusion})
    return saved(path, {"fileType": "Plan", "geoFence": shapes})


def square_kml(path, more=""):
    ring = " ".join(f"{one['lon']},{one['lat']}" for one in corners(SQUARE))
    ring = f"<outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates></LinearRing>"
    (pin,) = corners(SQUARE.centroid)
    pin = f"<Point><coordinates>{pin['lon']},{pin['lat']}</coordinates></Point>"
    polygon = f"<Polygon>{ring}</outerBoundaryIs></Polygon>"
    return kml(path, f"{more}<MultiGeometry>{pin}{polygon}</MultiGeometry>")


@pytest.mark.parametrize("kind", ["area", "buildings", ZONES])
def test_every_format_gives_the_same_shape(tmp_path, kind):
    (folder := tmp_path / "layer").mkdir()
    write(folder / "a.shp", in_system("EPSG:32630"), "EPSG:32630")
    shutil.make_archive(tmp_path / "a", "zip", folder)
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.write(square_kml(tmp_path / "a.xml"), "doc.kml")
    osm(tmp_path / "a.osm", SQUARE)
    osm(tmp_path / "map", SQUARE)
    saved(tmp_path / "interpreter", {"elements": [way(SQUARE, building="yes")]})
    if kind != "buildings":
        fence(tmp_path / "a.plan", (SQUARE, kind == "area"))
    for path in {*tmp_path.iterdir()} - {folder}:
        assert opened(path, kind).symmetric_difference(SQUARE).area < 1, path.name


def test_openstreetmaps_relations_masts_and_heights(tmp_path):
    halves = [shapely.LineString(SQUARE.exterior.coords[at : at + 3]) for at in (0, 2)]
    members = [{"type": "way", "ref": n, "role": "outer"} for n in (1, 2)]
    members.append({"type": "way", "ref": 3, "role": "inner", "geometry": corners(YARD)})
    tags = {"type": "multipolygon", "building": "yes", "height": "20"}
    elements = [
        {"type": "relation", "id": 1, "members": members, "tags": tags},
        *(way(half, n) for n, half in enumerate(halves, 1)),
        way(shapely.box(0, 0, 10, 10), 4, **{"building": "church", "building:levels": "1"}),
        {"type": "way", "id": 4, "nodes": [1, 2]},
        {"type": "node", "id": 9, "tags": {"man_made": "mast"}, **corners(YARD.centroid)[0]},
        {"type": "way", "id": 5, "nodes": [77], "tags": {"highway": "path"}},
    ]
    path = saved(tmp_path / "a.json", {"elements": elements})
    with pytest.warns(UserWarning, match="Left out 1 "):
        found = read_buildings(path, Plane.centred(*HOME), np.zeros(2))
    assert shapely.area(found.shapes) == pytest.approx([(SQUARE - YARD).area, 100, 0], abs=0.1)
    np.testing.assert_equal(found.heights_m, [20, 3, np.nan])
    with pytest.warns(UserWarning, match="Left out 1 "):
        obstacles = read_obstacles(path, Plane.centred(*HOME))
    np.testing.assert_equal(obstacles.tops_m, [20, np.nan, np.nan])
    np.testing.assert_equal(obstacles.footprints.heights_m, found.heights_m)
    assert shapely.equals(obstacles.footprints.shapes, found.shapes).all()
    with pytest.raises(ValueError, match="only the area's outline"):
        opened(path, "area")
    with pytest.raises(ValueError, match=r"Feature 1 .* only part"):
        opened(saved(path, {"elements": elements[:2]}))


def test_only_a_stated_height_is_one_to_fly_over():
    assert stated_m((("render_height", 5), ("levels", 2))) is None
    assert stated_m((("height", 4), ("building:levels", 10))) == 30
    assert stated_m((("height", 12), ("tower:height", 70))) == 70


def test_a_fence_gives_its_area_and_its_zones(tmp_path):
    path = fence(
        tmp_path / "a.plan",
        (SQUARE, True),
        (shapely.Point(100, 100), True, 80),
        (YARD, False),
        (shapely.Point(0, 0), False, 30),
    )
    found = read_by_kind(path, Plane.centred(*HOME), np.zeros(2), "area")
    assert found["area"][0].bounds == pytest.approx((100, 50, 180, 150), abs=0.1)
    assert shapely.total_bounds(found[ZONES]) == pytest.approx((-30, -30, 170, 120), abs=0.2)
    with pytest.raises(ValueError, match="no no-fly zones"):
        opened(fence(path, (SQUARE, True)))
    survey = {"polygon": [[one["lat"], one["lon"]] for one in corners(SQUARE)]}
    saved(path, {"fileType": "Plan", "mission": {"items": [{"command": 22}, survey]}})
    assert opened(path, "area").hausdorff_distance(SQUARE) < 0.05


def test_a_structure_scan_is_a_zone_and_no_area(tmp_path):
    survey, scan = (
        {"complexItemType": kind, "polygon": [[one["lat"], one["lon"]] for one in corners(shape)]}
        for kind, shape in (("survey", SQUARE), ("StructureScan", YARD))
    )
    path = saved(tmp_path / "a.plan", {"fileType": "Plan", "mission": {"items": [survey, scan]}})
    found = read_by_kind(path, Plane.centred(*HOME), np.zeros(2), "area")
    assert shapely.hausdorff_distance([*found["area"], *found[ZONES]], [SQUARE, YARD]).max() < 0.05
    with pytest.raises(ValueError, match="no area"):
        opened(saved(path, {"fileType": "Plan", "mission": {"items": [scan]}}), "area")


def obstacles(path, point_tags, *more):
    """Those of a file with a tagged point in the middle of SQUARE, and these other elements."""
    node = {"type": "node", "id": 9, "tags": point_tags, **corners(SQUARE.centroid)[0]}
    return read_obstacles(saved(path, {"elements": [node, *more]}), Plane.centred(*HOME))


TURBINE, MAST = {"power": "generator", "generator:source": "wind"}, {"man_made": "mast"}


@pytest.mark.parametrize(
    ("tags", "reach_m", "top_m"),
    [
        (TURBINE | {"height:hub": "90", "rotor:diameter": "120 m"}, 60, 150),
        (TURBINE | {"height": "30"}, 30, 60),
        (TURBINE, 90, np.nan),
        ({"man_made": "crane", "height": "40"}, 85, 125),
        ({"man_made": "crane", "height": "40", "radius": "50"}, 50, 90),
        ({"name": "Tower crane 2"}, 85, np.nan),
        (MAST | {"height": "60"}, 48, 60),
        (MAST | {"height": "60", "tower:construction": "freestanding"}, 15, 60),
        (MAST | {"tower:construction": "guyed_lattice"}, 240, np.nan),
        (MAST | {"height": "20", "location": "roof"}, 16, np.nan),  # on a roof that the file lacks
        (MAST | {"height": "20", "tower:type": "lighting"}, 0, 20),
        ({"power": "tower", "height": "45"}, 15, 45),
        ({"natural": "tree"}, 15, 35),
    ],
)
def test_an_obstacle_is_as_wide_and_tall_as_its_kind(tmp_path, tags, reach_m, top_m):
    road = way(shapely.box(0, 0, 9, 9), highway="path")
    with pytest.warns(UserWarning, match="Left out 1 "):
        (shape,), tops_m, _, bare = obstacles(tmp_path / "a.json", tags, road)
    assert shape.hausdorff_distance(SQUARE.centroid) == pytest.approx(reach_m, rel=0.01, abs=0.1)
    np.testing.assert_equal(tops_m, [top_m])
    assert len(bare.shapes) == ("natural" not in tags)


@pytest.mark.parametrize("more", [{}, {"location": "roof"}])
@pytest.mark.parametrize(("roof", "top_m"), [({"height": "30"}, 50), ({}, np.nan)])
def test_a_mast_on_a_roof_reaches_the_sum_of_their_heights(tmp_path, more, roof, top_m):
    mast, office = MAST | {"height": "20"} | more, way(SQUARE, building="office", **roof)
    np.testing.assert_equal(
        obstacles(tmp_path / "a.json", mast, office).tops_m, [top_m, top_m - 20]
    )


def test_a_building_that_an_export_cut_may_reach_further(tmp_path):
    path = osm(tmp_path / "a.osm", SQUARE, "<tag k='building' v='yes'/>", lost=3)
    with pytest.warns(UserWarning, match="lacks a part"):
        found = read_obstacles(path, Plane.centred(*HOME))
    assert shapely.total_bounds(found.shapes) == pytest.approx((-200, -250, 500, 450), abs=2)


def test_the_layer_that_is_named_for_the_kind_is_taken_with_a_warning(tmp_path):
    for layer, shape in ("survey_area", SQUARE), ("No-fly", YARD):
        path = write(tmp_path / "a.gpkg", in_degrees(shape), "EPSG:4326", layer=layer)
    with pytest.warns(UserWarning, match="left out survey_area"):
        assert opened(path).hausdorff_distance(YARD) < 0.05


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"elements": [], "remark": "timed out"}', "did not finish"),
        ("a.json", '{"elements": [{"type": "way", "center": {}}]}', "no shape"),
        ("a.json", '{"zones": []}', "GeoJSON: it lacks 'type'"),
        ("a.json", '{"type": "Feat', "JSON"),
        ("a.plan", '{"fileType": "Plan"}', "no geofence"),
        ("a.plan", '{"fileType": "Plan", "geoFence": {"circles": [{}]}}', "QGroundControl"),
        ("a.osm", "<osm><way>", "OpenStreetMap"),
        ("a.xml", "<html>Too many requests</html>", "XML of another kind"),
        ("a.dbf", "", r"Name its \.shp"),
        ("a.kmz", "x" * 9000, "as a zip"),
        ("a.txt", "x" * 9000, "GeoJSON, KML"),
    ],
)
def test_an_unreadable_file_gets_one_short_line(tmp_path, monkeypatch, name, text, message):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path.joinpath(name).relative_to(tmp_path)).write_text(text)
    with pytest.raises(ValueError, match=message) as raised:
        opened(path)
    assert len(str(raised.value)) < 160
    assert "Error" not in str(raised.value)


def test_a_way_that_lacks_a_corner_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"Feature -7 \('pad'\)"):
        opened(osm(tmp_path / "a.osm", SQUARE, "<tag k='name' v='pad'/>", lost=3))


def test_no_file_leads_to_another(tmp_path):
    with never_called() as address:
        links = (
            f'<styleUrl>{address}#a</styleUrl><ExtendedData><SchemaData schemaUrl="{address}#b"/>'
        )
        assert opened(square_kml(tmp_path / "a.kml", f"{links}</ExtendedData>")).area
    path = write(tmp_path / "a.gpkg", in_degrees(SQUARE), "EPSG:4326")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA writable_schema = ON")
        table = "CREATE VIRTUAL TABLE b USING VirtualOGR('a.kml')"
        database.execute("INSERT INTO sqlite_master VALUES ('table', 'b', 'b', 0, ?)", [table])
    with pytest.raises(ValueError, match="opens other files"):
        opened(path)
