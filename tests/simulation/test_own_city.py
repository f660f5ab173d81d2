import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely

from tests.fieldwork.sites import never_called
from uavradio_env import SectorAntenna, open_maps, simulate_volume
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.vectors.footprints import height_m, read_footprints
from uavradio_env.fieldwork.vectors.masts import Mast, read_masts

PLANE = Plane.centred(48.1, 11.6)
# Within 120 m: a tower in the north-east, a house in the south-west, and a block with a courtyard.
BUILDINGS = [
    (shapely.box(30, 30, 60, 60), {"height": "50 m"}),
    (shapely.box(-60, -60, -40, -40), {"building:levels": "4"}),
    (shapely.box(-60, 10, -10, 60) - shapely.box(-46, 24, -24, 46), {"height": "82'"}),
]
SMALL = "--size 32 --altitudes-m 20 40 --out town.h5"


def in_degrees(shape):
    return shapely.transform(shape, lambda points: PLANE.degrees(points)[:, ::-1])


def geojson(path, pairs):
    features = [
        {"type": "Feature", "properties": tags, "geometry": in_degrees(shape).__geo_interface__}
        for shape, tags in pairs
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.fixture
def town(tmp_path):
    return geojson(tmp_path / "town.geojson", BUILDINGS)


@pytest.mark.parametrize(
    ("tags", "metres"),
    [
        *(({"height": text}, 12.5) for text in (12.5, "12.5 m", "12,5m", "~12.5", "10;12.5")),
        *(({"height": text}, 12.192) for text in ("40 ft", "40'", "39'12\"", "30-40 feet")),
        *(({"height": text, "building:levels": 3}, 9) for text in ("tall", "0", "-5", "9999")),
        ({"height": "1.25E+01"}, 12.5),
        ({"HEIGHT": "ca. 7 m", "building:levels": "9"}, 7),
        ({"building:levels": "2;5", "roof:levels": "1"}, 18),
        ({"building_l": "2", "roof:height": "4 m"}, 10),
        ({"height_ft": 100}, 30.48),
        ({"min_height": 5, "roof:height": 3, "building:levels": "yes"}, None),
    ],
)
def test_heights_as_people_write_them(tags, metres):
    assert height_m(tuple(tags.items())) == pytest.approx(metres)


def test_what_is_not_a_building_is_left_out_and_unknown_heights_are_usual(tmp_path):
    square = shapely.box(0, -50, 9, -41)
    others = [
        (square, {"building": "yes"}),
        (shapely.LineString(square.exterior), {"building": "yes", "height": 7}),
        (square, {"building": "parking", "location": "underground"}),
        (square, {"leisure": "park"}),
        (shapely.Point(0, 0), {"building": "yes"}),
    ]
    path = geojson(tmp_path / "a.json", BUILDINGS[:2] + others)
    with pytest.warns(UserWarning) as warned:  # noqa: PT030
        assert read_footprints(path)[1].tolist() == [50, 12, 12, 7]
    assert "1 of the 4 buildings" in str(warned[-1].message)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "suffix",
    [
        *("gpkg", "shp", "fgb", "gml", "sqlite", "mif", "tab", "gdb", "csv", "zip", "jml", "gmt"),
        *("mapml", "geojsonl", "geojsons", "json", "kmz"),
    ],
)
def test_every_format_gives_the_same_buildings(town, suffix):
    about, _, shapes, fields = pyogrio.raw.read(town)
    path = town.parent / "files" / f"town.{suffix.replace('zip', 'shp')}"
    path.parent.mkdir()
    drivers = {"gdb": "OpenFileGDB", "json": "JSONFG", "mapml": "MapML", "gmt": "OGR_GMT"}
    drivers["kmz"] = "LIBKML"
    options = {"GEOMETRY": "AS_WKT"} if suffix == "csv" else {"driver": drivers.get(suffix)}
    layout = {"crs": about["crs"], "geometry_type": "Polygon"}
    pyogrio.raw.write(path, shapes, fields, about["fields"], **layout, **options)
    if suffix == "zip":
        path = Path(shutil.make_archive(town.parent / "town", "zip", path.parent))
    (polygons, heights_m), expected = read_footprints(path), read_footprints(town)
    found, known = np.argsort(heights_m), np.argsort(expected[1])
    assert heights_m[found] == pytest.approx([12, 24.99, 50], abs=0.01)
    assert shapely.hausdorff_distance(polygons[found], expected[0][known]).max() < 1e-6


def test_a_drawing_takes_its_coordinate_system_from_beside_it(tmp_path):
    outline = shapely.box(690_000, 5_330_000, 690_030, 5_330_030).exterior
    drawn, path = shapely.to_wkb([shapely.LineString(outline)]), tmp_path / "plan.dxf"
    pyogrio.raw.write(path, drawn, [], [], crs="EPSG:32632", geometry_type="LineString")
    with pytest.raises(ValueError, match=r"Put plan\.prj beside it"):
        read_footprints(path)
    path.with_suffix(".prj").write_text("EPSG:32632\n")
    with pytest.warns(UserWarning, match="20 m high"):
        (polygon,), _ = read_footprints(path, 20)
    assert polygon.centroid.coords[0] == pytest.approx((11.552, 48.095), abs=0.002)


def test_topojson_and_esris_json(tmp_path):
    tower, path = in_degrees(BUILDINGS[0][0]), tmp_path / "town.json"
    ring = shapely.get_coordinates(tower).tolist()
    polygon = {"type": "Polygon", "arcs": [[0]], "properties": {"height": 50}}
    layers = {name: {"type": "GeometryCollection", "geometries": [polygon]} for name in "ab"}
    topology = {"type": "Topology", "arcs": [ring], "objects": layers | {"buildings": layers["a"]}}
    esri = {
        "geometryType": "esriGeometryPolygon",
        "spatialReference": {"wkid": 4326},
        "fields": [{"name": "HEIGHT", "type": "esriFieldTypeDouble"}],
        "features": [{"attributes": {"HEIGHT": 50}, "geometry": {"rings": [ring[::-1]]}}],
    }
    for content in (topology, esri):
        path.write_text(json.dumps(content))
        (found,), heights_m = read_footprints(path)
        assert (found.equals(tower), *heights_m) == (True, 50)
    path.write_text(json.dumps(esri | {"exceededTransferLimit": True}))
    with pytest.raises(ValueError, match="first page"):
        read_footprints(path)


def test_openstreetmaps_own_xml(tmp_path):
    corners = shapely.get_coordinates(in_degrees(BUILDINGS[0][0]))[:4]
    nodes = [f'<node id="{n}" lat="{y:.7f}" lon="{x:.7f}"/>' for n, (x, y) in enumerate(corners, 1)]
    way = "".join(f'<nd ref="{n}"/>' for n in (1, 2, 3, 4, 1))
    way = f'<way id="9">{way}<tag k="building" v="yes"/><tag k="building:levels" v="7"/></way>'
    path = tmp_path / "map.osm"
    path.write_text(f'<?xml version="1.0"?>\n<osm version="0.6">{"".join(nodes)}{way}</osm>')
    assert read_footprints(path)[1].tolist() == [21]


def test_nothing_that_a_file_names_is_fetched(tmp_path):
    with never_called() as address:
        link = {"type": "link", "properties": {"href": address}}
        linked = json.dumps({"type": "FeatureCollection", "crs": link, "features": []})
        layer = f'<OGRVRTLayer name="a"><SrcDataSource>{address}</SrcDataSource></OGRVRTLayer>'
        pointer = f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>"
        request = "SERVICE=WFS&amp;VERSION=1.1.0&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=a"
        schema = (
            '<wfs:FeatureCollection xmlns:gml="http://www.opengis.net/gml" '
            f'xsi:schemaLocation="a {address}?{request}"></wfs:FeatureCollection>'
        )
        point = {"type": "Point", "coordinates": [11, 48], "crs": link}
        objects = {"a": {"type": "GeometryCollection", "geometries": [point]}}
        topology = json.dumps({"type": "Topology", "crs": link, "arcs": [], "objects": objects})
        for name, text in [
            *((f"a.{suffix}", linked) for suffix in ("csv", "dxf", "parquet")),
            *((f"a.{root}", f"<{root}>{pointer}") for root in ("osm", "gpx")),
            *(
                (f"b.{root}", schema.replace("wfs:FeatureCollection", root))
                for root in ("osm", "gpx")
            ),
            ("a.gml", schema),
            ("a.topojson", topology),
            ("a.geojsonl", json.dumps(point)),
            ("a.tab", f'!table\nOpen Table "/vsicurl/{address}" Hide\nCreate View a As\n'),
        ]:
            (tmp_path / name).write_text(text)
            with pytest.raises(ValueError, match=name):
                read_footprints(tmp_path / name)


def test_lists_of_transmitters(tmp_path):
    path = tmp_path / "sites.csv"
    path.write_text(
        "Our sites\nName;Lat;Lon;Height (ft);Azimuth;Tilt\nA;48,1;11,6;100;120;4\n;;;;;\n"
    )
    assert read_masts(path) == [pytest.approx(Mast(11.6, 48.1, 30.48, None, 120, 4))]
    points = geojson(tmp_path / "a.geojson", [(shapely.Point(0, 0), {"height": "25 m", "x": 5})])
    assert read_masts(points) == [pytest.approx(Mast(11.6, 48.1, 25))]
    (gpx := tmp_path / "a.gpx").write_text('<gpx version="1.1"><wpt lat="48.1" lon="11.6"/></gpx>')
    with pytest.warns(UserWarning, match="no height_m"):
        assert read_masts(gpx) == [Mast(11.6, 48.1)]
    path.write_text("lat,lon,height,x,y,z\n48.1,11.6,25,693500,5330600,545")
    assert read_masts(path) == [Mast(11.6, 48.1, 25)]
    assert read_masts(path, in_scene=True)[0][:2] == (693500, 5330600)
    with pytest.raises(ValueError, match="as x and y"):
        read_masts(points, in_scene=True)
    for text, message in [
        ("lat,lon,power\n48.1,11.6,20000", "power_dbm must"),
        ("lat,lon,power_w\n48.1,11.6,20", "as power_dbm"),
        ("lat,lon,height\n48.1,11.6,5\n48.2,11.6,roof", "Transmitter 2 .* 'roof'"),
        ("48.1,11.6\n48.2,11.6", "needs a header"),
    ]:
        path.write_text(text)
        with pytest.raises(ValueError, match=message):
            read_masts(path)


def test_given_transmitters_are_put_in_their_places(uavradio, town):
    (north, east), mast = PLANE.degrees(np.array([[42.0, 38]]))[0], "48.1,11.6,8,30,90"
    Path("sites.csv").write_text(f"lat,lon,height_m,power_dbm,azimuth\n{north},{east},,,\n{mast}\n")
    assert "Packed 2 volumes" in uavradio(f"simulate {town} --transmitters sites.csv {SMALL}")
    on_roof, sector = open_maps("town.h5")
    assert on_roof.heights_m[[4, 28, 3, 7, 16], [27, 3, 3, 7, 16]].round().tolist() == [
        50,
        12,
        25,
        0,
        0,
    ]
    assert on_roof.transmitters[0] == pytest.approx([6, 26, 53], abs=0.02)
    expected = 30 + simulate_volume(sector.site, sector.transmitters[0], SectorAntenna(90))
    is_heard = sector.signal > 0
    assert sector.to_dbm(sector.signal)[is_heard] == pytest.approx(expected[is_heard], abs=0.01)

    uavradio(f"simulate {town} --transmitters sites.csv --together --overwrite {SMALL}")
    (both,) = open_maps("town.h5")
    assert (both.signal >= np.maximum(on_roof.signal, sector.signal) - 1e-5).all()
    assert "swapped" in uavradio(f"simulate {town} --at 11.6 48.1 9 --out b.h5", status=1)


def test_a_large_city_is_cut_into_layouts(uavradio, town):
    uavradio(f"simulate {town} --size 16 --per-window 2 --out town.h5")
    volumes = list(open_maps("town.h5"))
    assert [one.layout for one in volumes] == [f"town-{n}" for n in (0, 0, 1, 1)]
    assert [one.heights_m.max().round() for one in volumes[::2]] == [
        25,
        50,
    ]  # the others are too bare
    assert (volumes[0].transmitters != volumes[1].transmitters).any()


needs_sionna = pytest.mark.skipif(not find_spec("sionna"), reason="the sionna extra is absent")


def test_street_maps_of_several_towers(uavradio, town):
    command = f"simulate {town} --size 32 --map-at-m 1.5 --per-volume 3 --mount tower --limit 1"
    uavradio(f"{command} --out maps.h5")
    (one,) = open_maps("maps.h5")
    assert (one.shape, one.transmitters.shape) == ((32, 32), (3, 2))
    assert (one.blocked == (one.heights_m > 0)).all()
    assert "built up all over" in uavradio(f"{command} --inside --out inside.h5", status=1)


@pytest.fixture
def sionna():
    from uavradio_env.simulation.volume_physics.sionna_rt import import_sionna

    try:
        import_sionna()
    except OSError as error:
        pytest.skip(str(error))


@needs_sionna
@pytest.mark.usefixtures("sionna")
def test_sionna_agrees_with_our_model_on_footprints(uavradio, town):
    Path("sites.csv").write_text("lat,lon,height_m,azimuth,tilt\n48.0999,11.6001,12,60,-20\n")
    command = f"simulate {town} --transmitters sites.csv --size 32 --altitudes-m 30"
    uavradio(f"{command} --out ours.h5")
    uavradio(f"{command} --out traced.h5 --model sionna --rays 100000")
    ours, traced = (
        one.to_dbm(one.signal[0]) for one in (*open_maps("ours.h5"), *open_maps("traced.h5"))
    )
    assert np.median(np.abs(ours - traced)[ours > -60]) < 1.5
    assert np.median(traced[:1, 28:]) < traced[12, 28] - 15  # behind the tower


@needs_sionna
@pytest.mark.usefixtures("sionna")
def test_one_of_sionnas_scenes(uavradio):
    uavradio("simulate simple_street_canyon --at 0 0 10 --size 32 --out a.h5")
    (volume,) = open_maps("a.h5")
    row, col, _ = volume.transmitters[0].round().astype(int)
    assert (volume.heights_m[row, col], volume.heights_m.max().round()) == (0, 51)


@needs_sionna
@pytest.mark.parametrize(
    ("library", "message"), [("no-such-file.so", "found none"), ("libLLVM-15.so.1", "too old")]
)
def test_an_llvm_that_cannot_serve_is_named(library, message):
    import ctypes.util

    if "15" in library and not ctypes.util.find_library("LLVM-15"):
        pytest.skip("LLVM 15 is absent")
    code = "import uavradio_env.simulation.volume_physics.sionna_rt as rt; rt.import_sionna()"
    variables = os.environ | {"DRJIT_LIBLLVM_PATH": library, "CUDA_VISIBLE_DEVICES": ""}
    ended = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True
    )
    assert message in ended.stderr
    assert "DRJIT_LIBLLVM_PATH, such as" in ended.stderr
