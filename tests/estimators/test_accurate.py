import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from uavradio_cli.benchmarks.unusual_maps import CASES, NOISE_DB, unusual_map

from rme_models import load_estimator
from rme_models.accurate import fitted
from rme_models.accurate.hypothesis import TransmitterPosterior
from rme_models.physics import scene
from rme_models.stored import read_tensors
from tests.helpers import assert_same, small_map
from uavradio_env import RadioMap, draw_samples, open_maps, read_samples, simulate_signal
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.simulation.map_physics.dominant_path import simulate_paths


@pytest.fixture(scope="module")
def accurate():
    return load_estimator("accurate")


def survey(truth, sampler="random", n=50, seed=0, noise_db=0):
    cells = draw_samples(sampler, truth, n, seed)
    return truth.blocked, cells, read_samples(truth, cells, noise_db, seed)


def test_the_two_ways_make_up_the_simulated_field(urban_maps):
    walls, transmitter = urban_maps[0].signal == 0, urban_maps[0].transmitters[0]
    both = np.max(simulate_paths(walls, transmitter), 0)
    np.testing.assert_allclose(both, simulate_signal(walls, transmitter), atol=0.011)


def test_it_finds_the_transmitter_and_the_walls(accurate, urban_maps):
    for truth in urban_maps[:2]:
        found = accurate.estimate(*survey(truth))
        assert np.hypot(*(truth.transmitters[0] - found.transmitter)) < 3
        assert found.transmitter_chances.sum() == pytest.approx(1, abs=1e-3)
        masked = estimate_errors(found.mean * ~truth.blocked, truth)[0]
        assert estimate_errors(found.mean, truth)[0] < min(0.02, 0.7 * masked)


def test_it_beats_the_network_and_knows_its_error_on_radiomapseer(accurate, radiomapseer_maps):
    errors, inside, ranks = [], [], []
    for truth in radiomapseer_maps[3::3]:
        readings, free = survey(truth, "st-tbs"), ~truth.blocked
        found, rival = accurate.estimate(*readings), load_estimator("urban-net").estimate(*readings)
        errors.append([estimate_errors(one.mean, truth)[0] for one in (found, rival)])
        error = np.abs(found.mean - truth.signal)[free]
        inside.append(np.mean(error <= 1.645 * found.std[free]))
        ranks.append(stats.spearmanr(error[::9], found.std[free][::9])[0])
    assert np.less(*np.mean(np.square(errors), 0))
    assert 0.8 < np.mean(inside) < 0.97
    assert np.mean(ranks) > 0.35


def test_it_is_not_sure_and_wrong_after_a_flight_through_narrow_gaps(accurate, radiomapseer_maps):
    (truth,) = (one for one in radiomapseer_maps if one.name == "93_48")
    found = accurate.estimate(*survey(truth, "st-tbs", seed=[6, 7, 0]))
    assert np.mean((found.mean - truth.signal) ** 2) < 3**2 * np.mean(found.std**2)


@pytest.mark.parametrize("case", CASES)
def test_it_is_no_worse_than_gp_where_radiomapseers_habits_are_broken(accurate, case):
    truth = unusual_map(case, 1)
    readings = survey(truth, noise_db=NOISE_DB.get(case, 0))
    found, rival = (one.estimate(*readings).mean for one in (accurate, load_estimator("gp")))
    assert estimate_errors(found, truth)[1] < estimate_errors(rival, truth)[1]


@pytest.mark.usefixtures("quick_accurate")
def test_a_new_sample_repeats_no_simulation_and_gives_a_fresh_estimators_answer(monkeypatch):
    sources, accurate = [], load_estimator("accurate")
    monkeypatch.setattr(
        scene, "simulate_paths", lambda *a: sources.append(a[1]) or simulate_paths(*a)
    )
    blocked, cells, values = survey(small_map(), n=12)
    for count in (0, 1, 2, 11, 12):
        last = accurate.estimate(blocked, cells[:count], values[:count])
    assert len(set(sources)) == len(sources) > 0
    fresh = pickle.loads(pickle.dumps(accurate)).estimate(blocked, cells, values)
    assert_same(*((one.mean, one.std, one.posterior) for one in (fresh, last)))


@pytest.mark.usefixtures("quick_accurate")
def test_the_site_and_not_its_shape_says_whether_walls_lie_off_the_mask(accurate, urban_maps):
    for truth in (urban_maps[0], open_maps("urban,size=128", "test")[0]):
        _, cells, values = survey(truth, n=12)
        offset, on_mask = (
            accurate.estimate(replace(truth.site, offset_walls=stated), cells, values).mean
            for stated in (True, False)
        )
        assert not on_mask[truth.blocked].any()
        assert estimate_errors(offset, truth)[0] < estimate_errors(on_mask, truth)[0]


def test_dbm_on_a_large_grid_with_the_transmitter_outside(accurate):
    distance = np.hypot(*(np.indices((500, 700)) - np.array([200, -150])[:, None, None]))
    rss_dbm = -20 - 33 * np.log10(distance)
    cells = draw_samples("random", RadioMap(np.zeros(distance.shape)), 40, seed=0)
    found = accurate.estimate(np.zeros(distance.shape), cells, rss_dbm[tuple(cells.T)])
    assert np.abs(found.mean - rss_dbm).max() < 1
    assert np.hypot(*np.subtract(found.transmitter, (200, -150))) < 40
    assert found.transmitter_chances.sum() < 0.2


def test_ten_thousand_samples_improve_on_fifty(accurate, urban_maps):
    truth = RadioMap(urban_maps[0].signal[:128, :128] ** 2, urban_maps[0].blocked[:128, :128])
    few, many = (accurate.estimate(*survey(truth, n=n)).mean for n in (50, 10_000))
    assert estimate_errors(many, truth)[1] < estimate_errors(few, truth)[1]


def test_draws_follow_the_posterior():
    places = np.argwhere(np.ones((30, 30))) - 5
    transmitters = TransmitterPosterior(places, 0.0, -np.square(places - (4, 15)).sum(1) / 18)
    drawn, shares = transmitters.draws(48)
    assert shares @ places[drawn] == pytest.approx((4, 15), abs=0.3)
    assert shares @ np.square(places[drawn] - (4, 15)) == pytest.approx((9, 9), abs=1.5)


def test_the_fitted_evidence_is_a_students_t_density():
    cells, values = np.array([(0, 0), (0, 5), (7, 2), (3, 3)]), np.array([0.3, 0.35, 0.28, 0.4])
    apart = np.linalg.norm(cells[:, None] - cells, axis=2)
    evidence = fitted._log_evidence(values, np.zeros((4, 1)), np.exp(-apart / 6), 0.3)
    # With the level unknown, only differences between readings have a density.
    contrasts = np.diff(np.eye(4), axis=0)
    shape = contrasts @ (np.exp(-apart / 6) + 0.3 * np.eye(4)) @ contrasts.T
    spread = stats.multivariate_t(None, shape * fitted.PRIOR_VARIANCE / 1.3, fitted.PRIOR_SAMPLES)
    expected = spread.logpdf(contrasts @ values) - np.log(fitted.LEVEL_SPAN)
    assert evidence == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["accurate", "family-net"])
@pytest.mark.usefixtures("quick_accurate")
def test_fine_tuning_starts_from_the_shipped_weights(uavradio, packed, name, undrawn):
    tiny = "--steps 1 --batch-size 2 --validation-maps 1 --learning-rate 1e-5 --samples 5 5"
    uavradio(f"train-rme --start-from {name} {tiny} --out mine --maps", packed)
    tuned, shipped = read_tensors(Path("mine/weights.safetensors")), load_estimator(name)
    moves = [(tuned[key] - one).abs().max() for key, one in shipped.network.state_dict().items()]
    assert 0 < max(moves) < 1e-3
    assert shipped.name.partition("+")[0] in Path("mine/config.json").read_text()
    assert type(load_estimator("mine")) is type(shipped)


def test_it_keeps_to_the_model_on_a_large_urban_map_of_unknown_power(accurate):
    truth = open_maps("urban,size=384,placement=anywhere,power_std_db=6,shadowing_db=2", "test")[0]
    cells, free = draw_samples("random", truth, 12, 0), ~truth.blocked
    told, untold = (
        accurate.estimate(known, cells, read_samples(truth, cells))
        for known in (truth.site, truth.blocked)
    )
    errors = [np.sqrt(np.mean((one.mean - truth.signal)[free] ** 2)) for one in (told, untold)]
    assert errors[0] < 0.8 * errors[1]
    assert np.mean(abs(told.mean - truth.signal)[free] < 1.645 * told.std[free]) > 0.8
    assert np.isfinite(accurate.estimate(truth.site, cells[:0], []).mean).all()
