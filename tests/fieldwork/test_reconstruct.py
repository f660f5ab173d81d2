from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely
from rasterio.transform import Affine

from rme_models import load_estimator
from rme_models.fieldwork.cross_validation import Readings, held_out
from rme_models.fieldwork.reconstruction import reconstruct
from rme_models.fieldwork.stretches import stretches
from tests.fieldwork.sites import HOMES, degrees, write_log, write_shapes
from tests.helpers import fly_randomly
from uavradio_env import ENV_ID, Estimate, open_maps, read_log

LANES = shapely.LineString([(0, 0), (600, 0), (600, 90), (0, 90), (0, 180), (300, 180)])
TRACK = shapely.get_coordinates(LANES.interpolate(np.linspace(0, 1, 240), normalized=True))


def level(points):
    return -100 + np.asarray(points) @ (0.03, 0.08)


def at(file, home, points):
    places = rasterio.warp.transform("EPSG:4326", file.crs, *degrees(home, points).T)
    return np.array(list(file.sample(zip(*places, strict=True))))


@pytest.mark.parametrize("place", HOMES)
def test_the_geotiff_puts_each_value_where_it_was_read(uavradio, tmp_path, place):
    home = HOMES[place]
    write_log(tmp_path / "f.csv", home, TRACK, level(TRACK))
    write_shapes(tmp_path / "b.json", home, shapely.box(400, 20, 460, 50))
    line = "reconstruct f.csv --buildings b.json --estimator kriging --cell-m 5"
    assert "random rows held out" in uavradio(line)
    with rasterio.open("f.tif") as file:
        assert (file.dtypes, file.res, file.crs.linear_units) == (("float32",) * 2, (5, 5), "metre")
        assert file.transform.e < 0
        assert file.width > 2 * file.height
        corners = [(0, 0), (600, 0), (0, 180), (300, 180), (150, 45)]
        signal, std = at(file, home, corners).T
        np.testing.assert_allclose(signal, level(corners), atol=0.5)
        assert 0 < std[0] < at(file, home, [(600, 200)])[0, 1]
        walled = at(file, home, [(405, 25), (455, 45), (430, 58), (392, 35)])[:, 0] == file.nodata
        assert walled.tolist() == [True, True, False, False]
    assert Path("f.png").stat().st_size > 10_000
    assert "exists" in uavradio(line, status=1)

    (site,) = open_maps("f.tif")
    assert (site.cell_m, site.blocked.sum()) == (5, pytest.approx(60 * 30 / 25, abs=12))
    assert fly_randomly(gym.make(ENV_ID, maps="f.tif", samples=5))[-1][4]["rmse"] > 0


def test_stretches_are_equal_in_length_however_long_the_uav_waits():
    waiting = np.concatenate([TRACK[:1].repeat(500, 0), TRACK])
    labels = stretches(waiting)
    assert (np.diff(labels) >= 0).all()
    assert np.bincount(labels[500:]) == pytest.approx([24] * 10, abs=1)


def test_shuffled_rows_are_held_out_by_patches_of_ground():
    shuffled = np.random.default_rng(0).permutation(TRACK)
    labels = stretches(shuffled)
    assert max(np.ptp(shuffled[labels == one], axis=0).max() for one in set(labels)) < 300


def test_a_stretch_is_never_judged_by_a_second_lap_beside_it():
    class Recall:
        def estimate(self, blocked, cells, values):
            mean = np.zeros(blocked.shape)
            mean[tuple(cells.T)] = values
            return Estimate(np.maximum(mean, mean[::-1]))

    lap = np.argwhere(np.ones((1, 20)))
    readings = Readings(np.zeros((2, 20), bool), np.r_[lap, np.add(lap, (1, 0))], np.ones(40))
    parts = np.arange(40) // 4
    assert not held_out(Recall(), readings, parts, apart=1.5).mean.any()
    assert held_out(Recall(), readings, parts, apart=None).mean.all()


@pytest.mark.parametrize("name", ["kriging", "gp"])
def test_a_few_cells_get_the_whole_maps_values(name):
    estimator, survey = (
        load_estimator(name),
        (np.zeros((9, 7)), [(0, 1), (5, 5), (8, 0)], [1, 4, 2]),
    )
    few = estimator.estimate_at(*survey, np.array([3, 40]))
    np.testing.assert_allclose(few.mean, estimator.estimate(*survey).mean.take([3, 40]), 1e-6)


def test_a_log_from_one_spot_is_refused(uavradio, tmp_path):
    write_log(tmp_path / "f.csv", (10, 10), np.zeros((50, 2)), -np.arange(50, 100))
    assert "too few" in uavradio("reconstruct f.csv", status=1)


def write_tiff(path, values, crs, transform):
    shape = {"height": values.shape[0], "width": values.shape[1], "count": 1, "dtype": "float32"}
    with rasterio.open(path, "w", "GTiff", crs=crs, transform=transform, **shape) as file:
        file.write(values.astype(np.float32), 1)
    return path


@pytest.mark.parametrize(
    ("crs", "transform", "cell_m", "shape"),
    [
        ("EPSG:4326", Affine(1e-4, 0, 10, 0, -1e-4, 60), 7.88, (56, 42)),
        ("EPSG:3857", Affine(10, 0, 1e6, 0, -10, 8_399_738), 5.01, (40, 60)),
        ("EPSG:2263", Affine(10, 0, 1e6, 0, -10, 2e5), 3.048, (40, 60)),
        ("EPSG:32632", Affine(4, 0, 5e5, 0, 4, 5e6), 4, (40, 60)),
        (None, Affine(4, 0, 0, 0, 4, 0), 4, (40, 60)),
    ],
    ids=["degrees", "web mercator", "feet", "south up", "no system"],
)
def test_any_geotiff_opens_north_up_in_true_metres(tmp_path, crs, transform, cell_m, shape):
    values = np.full((40, 60), -90.0)
    values[:10, :20], values[30:, 50:] = -50, np.nan
    path = write_tiff(tmp_path / "a.TIF", values[:: -1 if transform.e > 0 else 1], crs, transform)
    (site,) = open_maps(path)
    assert (site.cell_m, *site.shape) == pytest.approx((cell_m, *shape), rel=0.03)
    assert site.to_dbm(site.signal[[2, 2], [2, -3]]) == pytest.approx([-50, -90], abs=1e-3)
    assert site.blocked[-3, -3]


def test_path_loss_and_other_formats_are_refused(tmp_path):
    with pytest.raises(ValueError, match="not in dBm"):
        open_maps(write_tiff(tmp_path / "a.tif", np.full((4, 4), 110), None, Affine.scale(2, -2)))
    (tmp_path / "b.tif").write_text('<VRTDataset rasterXSize="4" rasterYSize="4"></VRTDataset>')
    with pytest.raises(OSError, match=r"b\.tif"):
        open_maps(tmp_path / "b.tif")


def test_a_wait_on_the_ground_makes_no_hole_in_the_map(tmp_path):
    lanes = np.mgrid[0:200:40, 0:200:10].reshape(2, -1).T
    points = np.concatenate([np.zeros((80, 2)), lanes])
    height, signal = np.repeat([(545, -115), (585, -90)], (80, len(lanes)), 0).T
    rows = np.c_[degrees((47, 8), points), height, signal + points[:, 0] / 100]
    np.savetxt(tmp_path / "f.csv", rows, "%.7f", ",", header="lon,lat,Alt (m),rsrp", comments="")
    with pytest.warns(UserWarning, match="80 rows of take-off"):
        site = reconstruct(read_log(tmp_path / "f.csv"), cell_m=10, estimator="kriging")
    assert site.rss_dbm.min() > -91
