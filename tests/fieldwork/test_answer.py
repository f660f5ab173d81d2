"""Several logs and cells, coverage, the transmitter, and the files for a client."""

import io
import json
import re
import sys
import zipfile
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image
from scipy import ndimage

from rme_models.fieldwork.answer import answer
from rme_models.fieldwork.heights import follows_terrain
from rme_models.fieldwork.joining import join_logs, without_terrain
from rme_models.fieldwork.mapping.calibration import check_calibration
from rme_models.fieldwork.mapping.coverage import find_coverage
from rme_models.fieldwork.mapping.reconstruction import reconstruct
from rme_models.fieldwork.mapping.spread import Spread
from rme_models.fieldwork.mapping.validation import MOST_ROWS, thinned
from rme_models.fieldwork.outputs.bands import bands_of
from rme_models.fieldwork.placing import place_logs, read_site
from rme_models.fieldwork.transmitter.posterior import transmitter_posterior
from rme_models.fieldwork.writing import write_answer
from tests.fieldwork.sites import degrees, survey_of, write_shapes
from tests.fieldwork.test_terrain import write_terrain
from uavradio_env import Estimate, open_maps, read_log
from uavradio_env.fieldwork.earth import Grid, Plane
from uavradio_env.fieldwork.example import example_files, example_site
from uavradio_env.fieldwork.rasters.geographic import Geographic

HOME = (47, 8)
LANES = np.array(
    [(x, y) for y in range(0, 200, 40) for x in range(0, 301, 20)[:: 1 if y % 80 else -1]], float
)
CELLS = np.column_stack([LANES[:, 1] // 10 + 2, LANES[:, 0] // 10]).astype(int)
SHAPE = (21, 31)
KML = {"": "http://www.opengis.net/kml/2.2"}


def heard_from(place, points=LANES, up=10):
    return -20 - 12 * np.log10(np.square(points - place).sum(1) + up**2)


def write_cells(path, *flights):
    """Each flight is a cell's name, and its points and signal."""
    lines = ["lon,lat,pci,rsrp"]
    for cell, points, signal in flights:
        rows = zip(degrees(HOME, points), np.broadcast_to(cell, len(points)), signal, strict=True)
        lines += [f"{east:.7f},{north:.7f},{name},{one:.1f}" for (east, north), name, one in rows]
    Path(path).write_text("\n".join(lines), encoding="utf-8")
    return path


def write_towers(path):
    write_shapes(path, HOME, shapely.box(20, 45, 60, 75), shapely.box(200, 85, 260, 115))
    content = json.loads(Path(path).read_text())
    for feature, height_m in zip(content["features"], (20, 50), strict=True):
        feature["properties"] = {"height": height_m}
    Path(path).write_text(json.dumps(content))
    return path


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def test_two_logs_give_a_volume_of_one_cell_with_a_report_and_a_kmz(uavradio):
    cell, mast = "<b>&$x^$", (110, 60)
    low, high = (heard_from(mast, up=up) for up in (20, 60))
    write_cells("a&lt;.csv", (cell, LANES, low), ("7", LANES[:9], low[:9] - 9))
    write_cells("b.csv", ("8", LANES, high - 20), (cell, LANES[:-5], high[:-5]))
    write_towers(Path("b.json"))
    printed = uavradio(
        "reconstruct a&lt;.csv b.csv --flown-at-m 30 70 --buildings b.json --threshold-dbm -70 "
        "--estimator gp --cell-m 10 --out site --cell-id <b>&$x^$"
    )
    assert re.search(r"whole height held out it is [\d.]+ dB at 30 m and [\d.]+ dB at 70", printed)
    (volume,) = open_maps("site.tif")
    assert set(np.unique(volume.heights_m)) == {0, 20, 50}
    assert volume.blocked.sum((1, 2)).tolist() == [18, 0]
    assert volume.to_dbm(volume.signal.max((1, 2))) == pytest.approx([low.max(), high.max()], abs=1)
    with rasterio.open("site.tif") as file:
        assert file.tags()["cell_id"] == cell
        outage = file.read(file.descriptions.index("chance of outage at 70 m") + 1)
        assert (outage > 50).tolist() == (file.read(2) < -70).tolist()

    page = Page(Path("site.html").read_text("utf-8"))
    assert f"cell {cell}" in page.text
    assert "a&lt;.csv" in page.text
    assert "script" not in page.tags
    assert {link[:5] for link in page.links} == {"data:"}
    east, north = degrees(HOME, [mast])[0]
    placed = re.search(r"transmitter is ([\d.]+), ([\d.]+\d)", printed).groups()
    assert np.array(placed, float) == pytest.approx([north, east], abs=2e-4)
    assert ", ".join(placed) in page.text

    with zipfile.ZipFile("site.kmz") as kmz:
        root = ElementTree.fromstring(kmz.read(kmz.namelist()[0]))
        assert {one.text for one in root.iterfind(".//href", KML)} == set(kmz.namelist()[1:])
        overlay = root.find(".//GroundOverlay", KML)
        image = np.array(Image.open(io.BytesIO(kmz.read(overlay.findtext(".//href", "", KML)))))
    description = Page(root.findtext("Document/description", "", KML))
    assert (description.tags, cell in description.text) == ({"p"}, True)
    top, bottom, right, left = (float(one.text) for one in overlay.find("LatLonBox", KML))
    for point, is_clear in ((230, 100), True), ((70, 100), False), ((230, 60), False):
        east, north = degrees(HOME, [point])[0]
        shares = (top - north) / (top - bottom), (east - left) / (right - left)
        assert (image[*(shares * np.array(image.shape[:2])).astype(int), 3] == 0) == is_clear
    assert len(root.findall(".//Placemark/Point", KML)) == 2 * len(LANES) - 5


def test_a_picture_across_the_date_line_is_no_wider_than_its_site():
    plane = Plane.utm(-17, 179.999)
    frame = Geographic(Grid.round(plane, plane.points([-17, -17.0005], [179.99, -179.99])))
    assert 179.98 < frame.west < 180 < frame.east < 180.02


def test_a_cell_is_weak_where_the_log_does_not_list_it(tmp_path):
    """Cell 1's own readings are the stronger, so alone they would make it the best everywhere."""
    is_west = LANES[:, 0] < 150
    signal = np.where(is_west, -70, -80) + np.sin(LANES.sum(1) / 50)
    log = write_cells(tmp_path / "f.csv", (np.where(is_west, 1, 2), LANES, signal))
    found = answer(read_log(log, cell_id="every"), estimator="kriging", cell_m=10)
    servers, survey = found.servers, found.site_map.survey
    names = np.array([one.name for one in servers.mapped])[servers.best.take(survey.flat)]
    is_clear = np.abs(LANES[:, 0] - 150) > 40
    assert (names == np.where(is_west, "1", "2"))[is_clear].all()
    one, other = (server.rss_dbm for server in servers.mapped)
    np.testing.assert_allclose(servers.margin_db, np.abs(one - other))
    assert (servers.right_share > 0.75, servers.overlap_share) == (True, 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("a.csv b.csv --flown-at-m 30 40 50", "one for each log"),
        ("a.csv b.csv", "Give --flown-at-m one for each"),
        ("a.csv c.csv", "No cell is heard in all"),
        ("a.csv --height-m 30", "--flown-at-m"),
        ("a.csv --flown-at-m 30 --height-m 30 60", "Only 30 m has readings"),
        ("a.csv --estimator krigin", "Did you mean 'kriging'"),
        ("a.csv --threshold-dbm nan", "finite"),
        ("a.kmz --overwrite", "one of the inputs"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(uavradio, options, cause):
    for name, cell in ("a.csv", 1), ("b.csv", 1), ("c.csv", 2):
        write_cells(name, (cell, LANES, heard_from((0, 0))))
    assert cause in uavradio(f"reconstruct {options}", status=1)
    assert len(list(Path().iterdir())) == 3


def test_your_own_estimator_is_named_as_for_compare(uavradio, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    Path("level.py").write_text(
        "import numpy as np\nfrom uavradio_env import Estimate\n"
        "class Level:\n"
        "    def __init__(self, above=0): self.above = above\n"
        "    def estimate(self, blocked, cells, values):\n"
        "        return Estimate(np.full(blocked.shape, values.max() + self.above))\n"
    )
    write_cells("f.csv", (1, LANES, signal := heard_from((0, 0))))
    assert "Used Level" in uavradio(
        "reconstruct f.csv --cell-m 20 --estimator level:Level,above=0.1"
    )
    with rasterio.open("f.tif") as file:
        assert file.read(1) == pytest.approx(signal.max() + 10, abs=0.1)
    assert "scale of [0, 1]" in uavradio(
        "reconstruct f.csv --estimator level:Level,above=-80 --out g", status=1
    )


def log_at(path, points, height, signal):
    rows = np.c_[degrees(HOME, points), np.broadcast_to(height, len(points)), signal]
    np.savetxt(path, rows, "%.7f", ",", header="lon,lat,altitude,rssi", comments="")
    return read_log(path)


def test_a_drive_over_hills_is_one_map_and_levels_stay_levels(tmp_path):
    path, signal = tmp_path / "f.csv", heard_from((0, 0))
    drive = log_at(path, LANES, (400 + LANES @ (0.1, 0.2)) * (np.arange(80) % 9 > 0), signal)
    with pytest.warns(UserWarning, match="follow the terrain"):
        survey = answer(drive, estimator="kriging", cell_m=20).site_map.survey
    assert (survey.heights_m, len(survey)) == ((), len(LANES))
    assert len(join_logs([drive], [1.5])) == len(LANES)
    levels = log_at(path, LANES, 30 + LANES[:, 1] / 4, signal)
    assert without_terrain(levels) is levels
    lanes = np.array([(x, y) for y in range(0, 400, 30) for x in range(0, 400, 5)], float)
    noisy = 30 + 15 * (lanes[:, 1] // 140) + np.random.default_rng(0).normal(0, 3, len(lanes))
    assert not follows_terrain(lanes, noisy, 7.5)


def hill_m(points):
    return 500 + points @ (0.1, 0.05)


def with_take_off(path, ground_m, height):
    """Five rows on the ground at the first fix, a climb, and the lanes at these heights."""
    height = np.broadcast_to(height, len(LANES))
    start = np.append([ground_m] * 5, np.linspace(ground_m, height[0], 4)[1:3])
    points = np.concatenate([LANES[:1].repeat(len(start), 0), LANES])
    return log_at(path, points, np.append(start, height), heard_from((0, 0), points))


@pytest.mark.filterwarnings("ignore:Heights count from the take-off")
def test_heights_count_from_the_ground_or_the_user_is_asked(tmp_path):
    path, signal = tmp_path / "f.csv", heard_from((0, 0))
    hills, terrain = hill_m(LANES), write_terrain(tmp_path / "t.tif", HOME, hill_m)
    start_m, level = hills[0], log_at(path, LANES, 560, signal)
    low = replace(level, height=level.height - 500)
    for log, options, expected_m in (
        (level, {"ground_m": 520}, 40),
        (level, {"terrain": terrain}, 560 - hills),
        (low, {}, 60),
        (low, {"terrain": terrain, "ground_m": 0}, 60 + start_m - hills),
        (replace(low, height_name="alt_agl"), {"terrain": terrain}, 60),
        (with_take_off(path, 20, 60), {}, 40),
        (with_take_off(path, 490, 530), {}, 40),
        (with_take_off(path, 0, 40 + hills - start_m), {"terrain": terrain}, 40),
        (with_take_off(path, start_m + 48, 88 + hills), {"terrain": terrain}, 40),  # an ellipsoid's
    ):
        height = without_terrain(join_logs([log], **options)).height
        assert height[-len(LANES) :] == pytest.approx(expected_m, abs=0.6)
    for log, options, cause in (
        (level, {}, "from the sea.*--ground-m"),
        (replace(low, height_is_from_sea=True), {}, "from the sea"),
        (replace(level, height=level.height * (np.arange(80) > 3)), {}, "from the sea"),
        (replace(level, height=level.height - 200), {"terrain": terrain}, "lies under"),
        (low, {"terrain": terrain}, "take-off that is not in the log"),
    ):
        with pytest.raises(ValueError, match=cause):
            answer(log, **options)


def test_a_take_off_is_left_out_of_a_log_that_has_no_heights(tmp_path):
    points = np.concatenate([LANES[:1].repeat(30, 0), LANES, LANES[-1:].repeat(30, 0)])
    log = read_log(
        write_cells(tmp_path / "f.csv", (1, points, np.repeat([-99, -70, -99], [30, 80, 30])))
    )
    for flown_at_m in (), (50,):
        with pytest.warns(UserWarning, match="62 rows of a wait"):
            assert join_logs([log], flown_at_m).signal.tolist() == [-70] * 78
    assert len(join_logs([log], [1.5])) == len(log)


def test_logs_of_different_quantities_or_networks_are_not_pooled(tmp_path):
    log = log_at(tmp_path / "f.csv", LANES, 40, heard_from((0, 0)))
    with pytest.raises(ValueError, match="rssi and RSRP differ"):
        answer([log, replace(log, signal_name="RSRP")])
    with pytest.raises(ValueError, match="3G and 4G"):
        answer([replace(log, technology=one) for one in ("4G", "3G")])


def test_a_dead_zone_is_a_hole_and_leaves_the_rest_of_the_map_sure(tmp_path):
    is_dead = (np.abs(LANES - (200, 80)) < (70, 60)).all(1)
    signal = np.where(is_dead, -140, heard_from((0, 0)))
    log = read_log(write_cells(tmp_path / "f.csv", (1, LANES, signal)))
    log = replace(log, notes=("The clocks differ: give --clock-offset-s.",))
    found = answer(log, threshold_dbm=-110, estimator="gp", cell_m=10)
    site_map, survey, coverage = found.site_map, found.site_map.survey, found.coverage
    assert np.abs(coverage.outage_chances.take(survey.flat) - is_dead).max() < 0.15
    assert ((site_map.rss_dbm.take(survey.flat) < -140) == is_dead).all()
    assert site_map.error_db < 4
    (hole,), (share,) = coverage.holes, coverage.shares
    assert hole.measured_below == is_dead.sum()
    assert share.low < 1 - 140 * 120 / (320 * 180) < share.high < 0.85
    location = found.estimate.posterior.location
    assert location.region.contains(shapely.Point(survey.grid.plane.points(*HOME)[0]))
    assert location.reach_m < 100
    assert find_coverage(site_map, -160).shares[0].expected < 0.8
    low, high = survey.site.dbm_range
    assert (low + (high - low) * survey.samples()[1] < -140).sum() == is_dead.sum()

    write_answer(tmp_path / "f.tif", found)
    text = Page((tmp_path / "f.html").read_text("utf-8").partition("</style>")[2]).text
    assert "no service along 26% of the flight" in text
    assert "The clocks differ." in text
    assert "--" not in text
    for band in bands_of(found):
        red, green, blue, _ = band.scale.paint(band.values).reshape(-1, 4).T.astype(int)
        is_red = red > np.maximum(green, blue) + 120
        assert (coverage.outage_chances.ravel()[is_red] > 0.5).all()


def test_ground_that_another_cell_serves_is_no_hole(uavradio):
    west, east = heard_from((60, 80)), heard_from((330, 80))
    write_cells("f.csv", (np.where(west > east, 1, 2), LANES, np.maximum(west, east)))
    line = "reconstruct f.csv --threshold-dbm -76 --estimator gp --cell-m 10"
    printed = uavradio(line)
    assert re.search(r"Covered.*: (over 99|9\d)% of the area", printed)
    assert "position of the transmitter of cell 1 is" in printed
    with rasterio.open("f.tif") as file:
        assert (file.read(3) != file.nodata).sum() == len(LANES)


def test_a_threshold_in_another_unit_is_noticed(tmp_path):
    log = log_at(tmp_path / "f.csv", LANES, 30, heard_from((0, 0)))
    with pytest.raises(ValueError, match="threshold in dBm"):
        answer(log, threshold_dbm=100)
    with pytest.raises(ValueError, match="not in dBm"):
        answer(replace(log, signal=-log.signal, is_dbm=False), threshold_dbm=-80)


def test_a_height_that_was_not_flown_is_less_sure(tmp_path):
    logs = [
        read_log(write_cells(tmp_path / "f.csv", (1, LANES[::2], heard_from((0, 0))[::2] - drop)))
        for drop in (0, 20)
    ]
    survey = place_logs(join_logs(logs, (30, 90)), cell_m=20, heights_m=[30, 60, 90])
    site_map = reconstruct(survey, "kriging")
    assert site_map.height_errors_db == pytest.approx({30: 20, 90: 20}, abs=4)
    low, between, high = site_map.rss_dbm
    assert (low > between)[survey.area].all()
    assert (between > high)[survey.area].all()
    assert site_map.std_db[1].min() > 10 > site_map.std_db[0][survey.area].max()


def shadowed(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=SHAPE), 3, mode="wrap")
    return -90 + 6 * field / field.std() + rng.normal(0, 1, SHAPE)


def test_the_interval_of_the_covered_share_allows_for_errors_that_go_together():
    truth, flown = shadowed(0), CELLS[:32]
    site_map = reconstruct(survey_of(flown, truth[tuple(flown.T)], SHAPE), "gp")
    coverage = find_coverage(site_map, -90)
    (share,), chances = coverage.shares, coverage.outage_chances
    assert share.low < share.expected < share.high
    assert share.expected == pytest.approx(1 - chances.mean(), abs=0.05)
    if_independent = 2 * 1.645 * np.sqrt(np.mean(chances * (1 - chances)) / chances.size)
    assert 4 * if_independent < share.high - share.low < 0.9


class Sure:
    def estimate(self, blocked, cells, values):
        return Estimate(np.full(blocked.shape, values.mean()), np.full(blocked.shape, 1e-3))


def test_the_check_passes_a_spread_that_was_scaled_and_fails_one_that_was_not(monkeypatch):
    survey = survey_of(CELLS, np.random.default_rng(0).normal(-90, 5, len(CELLS)), SHAPE)
    scaled = check_calibration(survey, Sure())
    assert (0.8 < scaled.in_band < 0.97, scaled.gap < 0.05) == (True, True)
    monkeypatch.setattr(Spread, "std", lambda _, own: own)
    unscaled = check_calibration(survey, Sure())
    assert (unscaled.in_band < 0.2, unscaled.gap > 0.15) == (True, True)


@pytest.mark.parametrize(
    ("place", "is_placed"), [((210, 70), True), ((900, 500), False), (None, False)]
)
def test_a_transmitter_is_placed_only_if_the_readings_show_it(place, is_placed):
    signal = shadowed(1)[tuple(CELLS.T)]
    survey = survey_of(CELLS, signal, SHAPE)
    if place:
        place = np.multiply(place, (1, -1))
        survey = survey_of(CELLS, heard_from(place, survey.points) + (signal + 90) / 4, SHAPE)
    found, _, doubt = transmitter_posterior(survey)
    assert bool(doubt) != is_placed
    if is_placed:
        assert found.region.contains(shapely.Point(place))
        assert found.reach_m < 60


def test_the_estimate_carries_the_posterior_that_is_stated(tmp_path):
    mast = (110, 60)
    logs = [log_at(tmp_path / "f.csv", LANES, up, heard_from(mast, up=up - 12)) for up in (30, 60)]
    found = answer(logs, estimator="kriging", cell_m=10)
    estimate, grid = found.estimate, found.site_map.survey.grid
    assert estimate.posterior.location is found.locations[""]
    assert estimate.mean is found.site_map.rss_dbm
    *place, height_m = estimate.transmitter
    truth = grid.plane.points(*degrees(HOME, [mast])[0, ::-1])
    assert place == pytest.approx(grid.places(truth)[0], abs=1)
    assert height_m == pytest.approx(12, abs=5)


def test_a_few_readings_behind_a_wall_do_not_draw_the_transmitter_to_them():
    survey, mast = survey_of(CELLS, np.zeros(len(CELLS)), SHAPE), np.array([210, -70])
    signal = heard_from(mast, survey.points) + (shadowed(1)[tuple(CELLS.T)] + 90) / 4
    signal[[2, 50]] -= 45
    found = transmitter_posterior(survey_of(CELLS, signal, SHAPE)).location
    assert found.region.contains(shapely.Point(mast))
    assert found.reach_m < 60


def test_the_example_places_its_transmitter_beside_a_deep_shadow(tmp_path):
    for name, text in example_files(site := example_site()).items():
        (tmp_path / name).write_text(text)
    log = read_log(tmp_path / "flight.csv")
    shapes = read_site(log, tmp_path / "buildings.geojson", tmp_path / "area.geojson")
    found, _, doubt = transmitter_posterior(place_logs(log, shapes))
    mast = shapes.plane.points_of(site.plane, site.grid.points(site.truth.transmitters[:, :2]))
    assert not doubt
    assert np.linalg.norm(found.point - mast) < 15


def test_a_step_between_two_flights_is_no_sign_of_a_transmitter(tmp_path):
    """A step between heights looks like the pattern of an antenna that is near."""
    signal = (shadowed(2)[tuple(CELLS.T)] + 90) / 4 + heard_from((900, 80))
    logs = [log_at(tmp_path / "f.csv", LANES, up, signal - drop) for up, drop in ((50, 0), (75, 7))]
    survey = place_logs(join_logs(logs), cell_m=10)
    mast = survey.grid.plane.points(*degrees(HOME, [(900, 80)])[0, ::-1])[0]
    assert transmitter_posterior(survey).location.region.contains(shapely.Point(mast))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("heights_m", [(50,), (75,), (50, 75)])
def test_a_cellular_mast_lies_in_its_region(shared, heights_m):
    paths = [next((shared / "flight-logs").glob(f"uav_lte_{up}m_*")) for up in heights_m]
    survey = place_logs(join_logs([read_log(path) for path in paths], heights_m))
    mast = survey.grid.plane.points(2.92213, 101.77546)[0]
    assert transmitter_posterior(survey).location.region.contains(shapely.Point(mast))


def test_a_long_wait_does_not_crowd_the_flight_out_of_the_validation():
    cells = np.concatenate([CELLS[:1].repeat(10 * MOST_ROWS, 0), CELLS])
    fewer = thinned(survey_of(cells, np.full(len(cells), -90.0), SHAPE))
    assert len(fewer) < MOST_ROWS
    assert len(np.unique(fewer.flat)) == len(CELLS)


@pytest.mark.filterwarnings("ignore:Left out")
def test_the_powder_receiver_and_the_pilot_lie_in_their_regions(shared):
    folder, columns = shared / "flight-logs", {"latitude": "tx_x", "longitude": "tx_y"}
    for log, known in (
        (read_log(folder / "ground_powder_462mhz.csv", "honors", **columns), (40.7644, -111.83699)),
        (read_log(folder / "uav_edgetx_wing.csv"), (54.357206, -1.264146)),
    ):
        survey = place_logs(log)
        found, _, doubt = transmitter_posterior(survey)
        point = survey.grid.plane.points(*known)[0]
        assert not doubt
        assert found.region.contains(shapely.Point(point))
        assert np.linalg.norm(found.point - point) < 60
