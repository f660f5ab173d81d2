"""A feature of a vector file is understood or refused, never shrunk or dropped."""

import json

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely

from tests.fieldwork.sites import degrees, never_called
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.vectors.shapes import read_shapes

HOME, ZONES = (51.5, -0.1), "no-fly zones"
CENTRE = {"type": "Point", "coordinates": HOME[::-1]}
SQUARE = shapely.box(100, 50, 200, 150)


def in_degrees(shape):
    return shapely.transform(shape, lambda points: degrees(HOME, points))


def in_system(crs):
    change = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    return shapely.transform(in_degrees(SQUARE), change.transform, interleaved=False)


def feature(geometry, tags=None):
    if isinstance(geometry, shapely.Geometry):
        geometry = shapely.geometry.mapping(in_degrees(geometry))
    return {"type": "Feature", "geometry": geometry, "properties": tags}


def opened(path, kind=ZONES):
    return shapely.union_all(read_shapes(path, Plane.centred(*HOME), np.zeros(2), kind))


@pytest.fixture
def read(tmp_path):
    def read(*features, kind=ZONES, **members):
        content = {"type": "FeatureCollection", "features": features, **members}
        (tmp_path / "a.json").write_text(json.dumps(content))
        return opened(tmp_path / "a.json", kind)

    return read


def write(path, shape, crs, **options):
    wkb = shapely.to_wkb([shape])
    pyogrio.raw.write(path, wkb, [], [], crs=crs, geometry_type=shape.geom_type, **options)
    return path


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:4277", "EPSG:27700", "EPSG:3857"])
@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "shp"])
def test_a_zone_lies_where_its_coordinate_system_says(tmp_path, crs, suffix):
    path = write(tmp_path / f"a.{suffix}", in_system(crs), crs)
    assert opened(path, "area").hausdorff_distance(SQUARE) < 0.05
    datum_error_m = 2 if crs in ("EPSG:4277", "EPSG:27700") else 0
    assert opened(path).bounds == pytest.approx(SQUARE.buffer(datum_error_m).bounds, abs=0.05)


def test_a_single_shape_may_name_its_system(read):
    crs = {"type": "EPSG", "properties": {"code": 4277}}
    shape = shapely.geometry.mapping(in_system("EPSG:4277")) | {"crs": crs}
    assert read(feature(shape), kind="area").hausdorff_distance(SQUARE) < 0.05


@pytest.mark.parametrize("name", ["EPSG:999999", "site grid", "+proj=longlat +ellps=airy"])
def test_an_unknown_system_is_not_taken_for_wgs_84(read, name):
    with pytest.raises(ValueError, match="coordinate system"):
        read(feature(SQUARE), crs={"type": "name", "properties": {"name": name}})


@pytest.mark.parametrize(
    ("tags", "metres"),
    [
        ({"radius": 0.3, "units": "kilometers"}, 300),
        ({"radius": 0.065, "uom": "NM"}, 120.4),
        ({"Radius": "0.5 nmi"}, 926),
        ({"radiusKm": 2}, 2000),
        ({"RADIUS_FT": "1000"}, 304.8),
        ({"radius": 1, "radius_unit": "mi", "uom": "FT", "upper": 400}, 1609.3),
        ({"radius": 80, "altitude_unit": "ft"}, 80),
        ({"radius_m": 80, "unit": "fire brigade", "roof:radius": 3}, 80),
        ({"buffer_m": 70}, 70),
    ],
)
def test_a_radius_is_read_in_its_unit(read, tags, metres):
    edge_m = read(feature(CENTRE, tags)).exterior.distance(shapely.Point(0, 0))
    assert edge_m == pytest.approx(metres, rel=1e-3)


def test_a_radius_widens_a_polygon_unless_that_is_already_its_circle(read):
    assert read(feature(SQUARE, {"radius": 30})).bounds[0] == pytest.approx(70, abs=0.2)
    circle = feature(shapely.Point(0, 0).buffer(500), {"radius": 0.5, "units": "kilometers"})
    assert read(circle).bounds[0] == pytest.approx(-500, abs=0.2)


def test_a_zone_counts_however_far_its_centre_is(read):
    far = feature(shapely.Point(0, 400_000), {"radius_km": 401})
    assert read(feature(SQUARE), far).contains(shapely.Point(0, 0))


@pytest.mark.parametrize(
    ("geometry", "tags", "message"),
    [
        (None, {"name": "pad"}, r"Feature 2 \('pad'\) .* no shape"),
        ({"type": "Polygon", "coordinates": []}, None, "no shape"),
        ({"type": "GeometryCollection", "geometries": [CENTRE, None]}, None, "no shape"),
        ({"type": "Circle", "coordinates": HOME[::-1]}, None, "not valid"),
        (CENTRE, {"diameter": 300}, "no radius"),
        (CENTRE, {"radius": 3, "units": "leagues"}, "leagues"),
        (CENTRE, {"radius": 3, "units": "km", "uom": "NM"}, "km, nm"),
        (CENTRE, {"radius": 500, "uom": "FT", "upperLimit": 400}, "its heights"),
        (CENTRE, {"radius_km": "3 NM"}, "unclear"),
        (CENTRE, {"radius": "1,500"}, "not a length"),
        (CENTRE, {"radius": -5}, "not a length"),
    ],
)
def test_a_zone_that_is_not_understood_is_refused(read, geometry, tags, message):
    with pytest.raises(ValueError, match=message):
        read(feature(SQUARE), feature(geometry, tags))


def test_roads_and_land_use_are_not_buildings_but_masts_and_sketches_are(read):
    ground = shapely.box(-50, -50, 500, 500)
    others = [{"natural": "wood", "height": 20}, {"building": "no"}, {"tags": {"leisure": "park"}}]
    with pytest.warns(UserWarning, match="Left out 4 features"):
        found = read(
            feature(SQUARE, {"building": "church", "roof:radius": "4 m", "amenity": "x"}),
            feature(shapely.LineString(ground.exterior), {"highway": "service"}),
            *(feature(ground, tags) for tags in others),
            feature(shapely.Point(9, 9), {"man_made": "mast", "tourism": "viewpoint"}),
            feature(shapely.box(0, 20, 10, 30), {"name": "crane"}),
            feature(shapely.Point(9, 19), {"tourism": "attraction", "height": "60 m"}),
            kind="buildings",
        )
    assert (found.area, len(found.geoms)) == (pytest.approx(SQUARE.area + 100), 4)
    cadastre = feature(SQUARE, {"landuse": "residential"})
    assert read(cadastre, kind="buildings").area == pytest.approx(SQUARE.area)


def test_a_line_that_nearly_closes_outlines_a_zone(read):
    three_sides, two_sides = (shapely.LineString(SQUARE.exterior.coords[:n]) for n in (4, 3))
    assert read(feature(three_sides)).area == pytest.approx(SQUARE.area)
    assert read(feature(two_sides)).area == 0


@pytest.mark.parametrize("key", ["UASZoneList", "features"])
def test_an_official_european_zone_has_all_its_volumes(tmp_path, key):
    circle = {"type": "Circle", "center": HOME[::-1], "radius": 80}
    volumes = [
        {"uomDimensions": "M", "upperLimit": 120, "horizontalProjection": one}
        for one in (circle, feature(SQUARE)["geometry"])
    ]
    zone = {"name": "yard", "type": "COMMON", "restriction": "PROHIBITED", "geometry": volumes}
    (path := tmp_path / "a.json").write_text(json.dumps({key: [zone]}))
    assert opened(path).area == pytest.approx(np.pi * 80**2 + SQUARE.area, rel=0.005)
    path.write_text(json.dumps({key: [zone, zone | {"geometry": []}]}))
    with pytest.raises(ValueError, match=r"Feature 2 .* no shape"):
        opened(path)


def kml(path, *placemarks):
    folders = "".join(f"<Folder><Placemark>{one}</Placemark></Folder>" for one in placemarks)
    path.write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
    )
    return path


def test_every_folder_of_a_kml_file_counts(tmp_path):
    corners = " ".join(f"{x},{y}" for x, y in in_degrees(SQUARE).exterior.coords)
    ring = f"<LinearRing><coordinates>{corners}</coordinates></LinearRing>"
    square = f"<Polygon><outerBoundaryIs>{ring}</outerBoundaryIs></Polygon>"
    radius = '<ExtendedData><Data name="radius"><value>40 m</value></Data></ExtendedData>'
    circle = f"{radius}<Point><coordinates>{HOME[1]},{HOME[0]}</coordinates></Point>"
    found = opened(kml(tmp_path / "a.KML", square, circle))
    assert found.bounds == pytest.approx((-40, -40, 200, 150), abs=0.3)
    buffer = '<SchemaData><SimpleData name="buffer_m">50</SimpleData></SchemaData>'
    found = opened(kml(tmp_path / "a.kml", f"<ExtendedData>{buffer}</ExtendedData>{square}"))
    assert found.bounds == pytest.approx((50, 0, 250, 200), abs=0.3)
    unclosed = square.replace(corners, corners.rpartition(" ")[0])
    path = kml(tmp_path / "a.kml", unclosed.replace("<Polygon", '<Polygon xsi:type="a"'))
    assert opened(path).area == pytest.approx(SQUARE.area, rel=1e-3)
    for broken in (
        "<name>b</name>",
        f"<MultiGeometry>{square}<Polygon>{ring}</Polygon></MultiGeometry>",
    ):
        with pytest.raises(ValueError, match="no shape"):
            opened(kml(tmp_path / "a.kml", square, broken))


def test_files_that_do_not_say_enough_are_refused(tmp_path):
    path = write(tmp_path / "a.shp", in_system("EPSG:4277"), "EPSG:4277")
    path.with_suffix(".prj").unlink()
    with pytest.raises(ValueError, match=r"\.prj"):
        opened(path)
    for layer in ("area", "zones"):
        path = write(tmp_path / "a.gpkg", in_degrees(SQUARE), "EPSG:4326", layer=layer)
    with pytest.raises(ValueError, match="2 layers"):
        opened(path)


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_file_that_is_cut_off_is_refused(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", in_degrees(SQUARE), "EPSG:4326")
    whole = path.read_bytes()
    for share in (0, 0.1, 0.5, 0.9):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(ValueError, match=path.name):
            opened(path)


def test_nothing_that_a_file_names_is_fetched(read, tmp_path):
    with never_called() as address:
        with pytest.raises(ValueError, match="link to http"):
            read(feature(SQUARE), crs={"type": "link", "properties": {"href": address}})
        layer = f'<OGRVRTLayer name="a"><SrcDataSource>{address}</SrcDataSource></OGRVRTLayer>'
        for suffix in ("geojson", "kml", "gpkg", "shp", "vrt"):
            (path := tmp_path / f"a.{suffix}").write_text(
                f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>"
            )
            with pytest.raises(ValueError, match="is not"):
                opened(path)
        link = f"<kml><NetworkLink><Link><href>{address}</href></Link></NetworkLink></kml>"
        (path := tmp_path / "b.kml").write_text(link)
        with pytest.raises(ValueError, match="not fetched"):
            opened(path)
