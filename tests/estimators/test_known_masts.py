from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import rasterio

from rme_models import load_estimator
from rme_models.comparison.scores import score_estimators
from rme_models.comparison.surveys import Sampling, Surveys
from rme_models.fieldwork.placing import with_mast
from tests.fieldwork.sites import HOMES, degrees, survey_of, write_log
from uavradio_env import ENV_ID, RadioMap, draw_samples, open_maps, read_samples
from uavradio_env.fieldwork.vectors.masts import Mast

pytestmark = pytest.mark.usefixtures("quick_accurate")


@pytest.mark.parametrize(
    ("name", "maps"),
    [
        ("filter-net", "urban,placement=anywhere"),
        ("family-net", "urban,placement=anywhere"),
        ("open-field", "urban,placement=anywhere"),
        ("accurate", "urban,placement=anywhere"),
        ("volume-net", "city,size=64"),
        ("accurate", "city,size=64"),
    ],
)
def test_a_known_mast_places_the_transmitter_and_lowers_the_error(name, maps):
    estimator, errors = load_estimator(name), []
    for truth in open_maps(maps, "val")[:2]:
        cells = draw_samples("l-tbs,interval=2", truth, 3, seed=0)
        found = [
            estimator.estimate(site, cells, read_samples(truth, cells))
            for site in (truth.site, truth.told())
        ]
        assert np.hypot(*(truth.transmitters[0] - found[1].transmitter)[:2]) < 6
        errors.append([np.square(one.mean - truth.signal)[truth.scored].mean() for one in found])
    untold, told = np.mean(errors, 0)
    assert told < 0.9 * untold


def test_the_readings_correct_a_mast_as_far_as_its_error_allows(urban_maps):
    truth = urban_maps[0]
    cells, wrong = draw_samples("random", truth, 50, seed=0), truth.transmitters + 25
    misses = []
    for error_m in (0.5, 40):
        site = replace(truth.site, known_transmitters=wrong, known_error_m=error_m)
        found = load_estimator("filter-net").estimate(site, cells, read_samples(truth, cells))
        misses.append(np.hypot(*(truth.transmitters[0] - found.transmitter)))
    assert misses[0] > 20 > 8 > misses[1]


@pytest.mark.parametrize("name", ["open-field", "family-net", "accurate"])
def test_a_mast_beyond_the_edge_slopes_the_map_towards_it(name):
    site = RadioMap(np.full((40, 40), 0.5), cell_m=10).site
    site = replace(site, known_transmitters=[(20, -15)])
    found = load_estimator(name).estimate(site, [(18, 20), (22, 20)], [0.5, 0.5])
    assert found.mean[20, 0] > found.mean[20, -1] + 0.03
    assert np.hypot(*np.subtract(found.transmitter, (20, -15))) < 2


def test_family_net_places_its_transmitter_at_a_known_mast(urban_maps):
    site = replace(urban_maps[0].site, known_transmitters=[(30, 200)], known_error_m=1)
    found = load_estimator("family-net").estimate(site, [(100, 100)], [0.4])
    assert np.hypot(*np.subtract(found.transmitter, (30, 200))) < 2


def test_three_known_masts_lower_the_error_among_buildings():
    maps = open_maps("urban,physics=masts,transmitters=3,cell_m=4,size=128", "val")
    sampled = list(Surveys(maps, 4).sampled(Sampling("st-tbs")))
    untold, told = (
        score_estimators({"it": "accurate"}, sampled, told=told)["it"].rmse()[0]
        for told in (False, True)
    )
    assert told < 0.9 * untold


def test_open_field_expects_the_mast_on_the_ground_that_a_campaign_covered():
    readings = np.full((40, 40, 1), np.nan)
    readings[:, :20] = -70
    site = RadioMap.from_readings(readings, dbm_range=(-125, 0)).site
    chances = load_estimator("open-field").estimate(site, [(20, 19)], [0.4]).transmitter_chances
    assert chances[2:-2, 2:18].sum() > 3 * chances[2:-2, 22:-2].sum()


def test_a_sector_is_louder_in_front():
    site = replace(RadioMap(np.full((41, 41), 0.5)).site, known_transmitters=[(20, 20, np.nan, 90)])
    mean = load_estimator("open-field").estimate(site, [(5, 20)], [0.5]).mean
    assert mean[20, 35] > mean[20, 5] + 0.08


@pytest.mark.parametrize("given", [[1], [[np.nan, 2]], [[1, 2, 3, 4, 5]], "here", [[1, 2, np.inf]]])
def test_a_bad_mast_is_refused(small_maps, given):
    with pytest.raises(ValueError, match="known_transmitters"):
        replace(small_maps[0].site, known_transmitters=given)


def test_only_an_environment_that_is_asked_tells_each_maps_own_transmitter():
    maps = open_maps("urban,maps_per_layout=2", "val")[:2]
    for is_known in (False, True):
        env = gym.make(ENV_ID, maps=maps, objective="locate", transmitters_known=is_known)
        for index, truth in enumerate(maps):
            _, info = env.reset(seed=0, options={"map": index})
            known = env.unwrapped.survey.site.known_transmitters
            assert (info["error"] < 5) == is_known
            assert np.array_equal(known, truth.transmitters) if is_known else known is None


def test_reconstruct_reads_a_short_flight_in_the_light_of_its_mast(uavradio):
    rng, home = np.random.default_rng(0), HOMES["north-west"]
    points = np.c_[
        np.linspace(-100, 100, 60), rng.normal(0, 1, 60)
    ]  # the mast may be on either side
    signal = -20 - 26 * np.log10(np.hypot(*(points - (0, 60)).T)) + rng.normal(0, 1, 60)
    write_log(Path("line.csv"), home, points, signal)
    longitude, latitude = degrees(home, [(0, 60)])[0]
    uavradio(
        f"reconstruct line.csv --estimator open-field --cell-m 4 --mast {latitude}, {longitude}"
    )
    with rasterio.open("line.tif") as raster:
        north, *_, south = raster.read(1)[:, raster.width // 2]
    assert north > south + 2
    said = uavradio(f"reconstruct line.csv --out b --mast {latitude - 3} {longitude}", status=1)
    assert "far from the site" in said


def test_a_masts_height_is_the_same_whether_a_map_becomes_a_volume_before_or_after():
    flat = replace(survey_of(np.array([[1, 1]]), np.array([-70.0]), (8, 8)), heights_m=(40.0,))
    latitude, longitude = flat.grid.plane.degrees(flat.points)[0]
    mast = Mast(longitude, latitude, 25.0)
    for told in (with_mast(flat, mast).as_volume(), with_mast(flat.as_volume(), mast)):
        assert told.site.masts[0, 2] == 25


def test_the_estimators_hold_on_measured_maps():
    surveys = Surveys(open_maps("measured", "val"), 16)
    estimators = {name: name for name in ("gp", "default", "open-field", "accurate")}
    for sampler, most in (("track", 1.0), ("random", 1.03)):
        scores = score_estimators(estimators, surveys.sampled(Sampling(sampler)))
        gp, *others = (one.rmse()[0] for one in scores.values())
        assert max(others) < most * gp
