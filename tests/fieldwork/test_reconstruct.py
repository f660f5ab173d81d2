from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely

from rme_models import load_estimator
from rme_models.fieldwork.mapping.candidates import Candidates
from rme_models.fieldwork.mapping.reconstruction import reconstruct
from rme_models.fieldwork.mapping.validation import held_out, stretches
from rme_models.fieldwork.placing import place_logs
from tests.fieldwork.sites import HOMES, degrees, survey_of, write_log, write_shapes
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
        assert (file.dtypes, file.res, file.crs.linear_units) == (("float32",) * 3, (5, 5), "metre")
        assert file.transform.e < 0
        assert "height_m" not in file.tags()
        assert file.width > 2 * file.height
        corners = [(0, 0), (600, 0), (0, 180), (300, 180), (150, 45)]
        signal, std, measured = at(file, home, corners).T
        np.testing.assert_allclose(measured[0], level(corners[0]), atol=0.5)
        assert measured[4] == file.nodata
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
    labels = stretches(waiting, np.zeros(len(waiting), int))
    assert (np.diff(labels) >= 0).all()
    assert np.bincount(labels[500:]) == pytest.approx([24] * 10, abs=1)


def test_shuffled_rows_are_held_out_by_patches_of_ground():
    shuffled = np.random.default_rng(0).permutation(TRACK)
    labels = stretches(shuffled, np.zeros(len(shuffled), int))
    assert max(np.ptp(shuffled[labels == one], axis=0).max() for one in set(labels)) < 300


def test_a_stretch_is_never_judged_by_a_second_lap_beside_it():
    class Recall:
        def estimate(self, blocked, cells, values):
            mean = np.zeros(blocked.shape)
            mean[tuple(cells.T)] = values
            return Estimate(np.maximum(mean, mean[::-1]), mean)

    survey = survey_of(np.argwhere(np.ones((2, 40))), np.full(80, -70.0), (2, 40))
    candidates, folds = Candidates(survey, Recall()), np.arange(80) // 8
    for buffered, recalled in (True, survey.site.dbm_range[0]), (False, -70):
        found = held_out(candidates, ["Recall"], survey, folds, buffered)["Recall"]
        assert found.mean == pytest.approx(recalled, abs=1e-4)


@pytest.mark.parametrize("name", ["kriging", "gp"])
def test_a_few_cells_get_the_whole_maps_values(name):
    estimator, cells = load_estimator(name), np.array([(0, 1), (5, 5), (8, 0)])
    survey = np.zeros((9, 7)), cells, np.array([1.0, 4, 2])
    few = estimator.estimate_at(*survey, np.array([3, 40]))
    np.testing.assert_allclose(few.mean, estimator.estimate(*survey).mean.take([3, 40]), 1e-6)


def test_a_log_from_one_spot_is_refused(uavradio, tmp_path):
    write_log(tmp_path / "f.csv", (10, 10), np.zeros((50, 2)), -np.arange(50, 100))
    assert "too few" in uavradio("reconstruct f.csv", status=1)


def test_a_wait_on_the_ground_makes_no_hole_in_the_map(tmp_path):
    lanes = np.mgrid[0:200:40, 0:200:10].reshape(2, -1).T
    points = np.concatenate([np.zeros((80, 2)), lanes])
    height, signal = np.repeat([(0, -115), (40, -90)], (80, len(lanes)), 0).T
    rows = np.c_[degrees((47, 8), points), height, signal + points[:, 0] / 100]
    np.savetxt(tmp_path / "f.csv", rows, "%.7f", ",", header="lon,lat,Alt (m),rsrp", comments="")
    with pytest.warns(UserWarning, match="Left out 80 of 180 rows"):
        survey = place_logs(read_log(tmp_path / "f.csv"), cell_m=10)
    assert (survey.heights_m, survey.signal.min()) == ((40,), -90)


def write_levels(path, heights, signal):
    """The same lanes at each height, and twice at the second."""
    lanes = np.mgrid[0:100:20, 0:100:20].reshape(2, -1).T
    flights = [np.c_[degrees((47, 8), lanes), np.full(25, up), signal(lanes, up)] for up in heights]
    rows = np.concatenate([*flights, *flights[1:2]])
    np.savetxt(path, rows, "%.7f", ",", header="lon,lat,altitude,rsrp", comments="")
    return path


def test_each_height_gets_a_band_and_one_may_be_chosen(uavradio, tmp_path):
    write_levels(tmp_path / "f.csv", (30, 40), lambda lanes, up: level(lanes) - up / 5)
    line = "reconstruct f.csv --estimator kriging --cell-m 5 --overwrite"
    assert "kriging at 30 and 40 m" in uavradio(line)
    with rasterio.open("f.tif") as file:
        assert at(file, (47, 8), [(0, 0)])[0, :2] == pytest.approx([-106, -108], abs=0.01)
        bounds = file.bounds
    assert open_maps("f.tif")[0].altitudes_m.tolist() == [30, 40]
    assert "kriging at 40 m" in uavradio(f"{line} --height-m 40")
    with rasterio.open("f.tif") as file:
        assert at(file, (47, 8), [(0, 0)])[0, 0] == pytest.approx(-108, abs=0.01)
        assert (float(file.tags()["height_m"]), file.bounds) == (40, bounds)
    assert "50 near 40 m" in uavradio(f"{line} --height-m 70", status=1)


@pytest.mark.parametrize("has_trend", [True, False])
def test_random_rows_are_called_optimistic_only_if_they_are(tmp_path, has_trend):
    wave = np.sin(np.arange(len(TRACK)) / 8) if has_trend else np.arange(len(TRACK)) % 2 - 0.5
    write_log(tmp_path / "f.csv", (47, 8), TRACK, -90 + 10 * wave)
    survey = place_logs(read_log(tmp_path / "f.csv"), cell_m=4)
    assert reconstruct(survey, "kriging").random_rows_are_optimistic == has_trend
