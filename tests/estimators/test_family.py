import dataclasses

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from rme_models import load_estimator
from rme_models.family_net import summary
from rme_models.family_net.frame import GRID
from rme_models.family_net.loss import FamilyExamples
from rme_models.family_net.rays import RayLayer
from rme_models.filter_net.walls import free_quarters
from uavradio_env import RadioMap, draw_samples, open_maps, read_samples
from uavradio_env.estimation.belief import estimate_by
from uavradio_env.estimation.estimate import estimate_errors

MASTS = "urban,physics=masts,constants=drawn,transmitters=3,cell_m=4,placement=anywhere,size=128"


def survey(radio_map, sampler="random", n=50):
    cells = draw_samples(sampler, radio_map, n, seed=0)
    return radio_map.blocked, cells, read_samples(radio_map, cells)


@pytest.fixture(scope="module")
def masts():
    return list(open_maps(MASTS, "test")[:4])


@pytest.mark.cuda
@pytest.mark.parametrize("name", ["accurate-family", "accurate"])
def test_cuda_is_as_accurate_as_the_cpu(name, masts):
    """Rounding may move a drawn transmitter, so single cells can differ."""
    means = [load_estimator(name, on).estimate(*survey(masts[0])).mean for on in ("cpu", "cuda")]
    cpu, cuda = (estimate_errors(mean, masts[0])[1] for mean in means)
    assert cuda == pytest.approx(cpu, rel=0.03)
    assert np.abs(means[0] - means[1]).mean() < 0.003


def test_the_summary_kriges_as_a_gaussian_process_does_in_any_order():
    rng = np.random.default_rng(0)
    places, values = rng.random((70, 2)), rng.random(70)
    readings, both = np.c_[places, values], summary.Summaries(2)
    both.add(np.array([1]), np.array([[*places[3], 1 - values[3]]]))
    both.clear(1)
    for at, shuffled in enumerate([0, *rng.permutation(69) + 1]):  # past a growth of its buffers
        both.add(np.arange(2), readings[[at, shuffled]])
    images, scalars, scales = both.describe(np.arange(2))
    level, spread = scales[0]
    assert scales[1] == pytest.approx((level, spread))
    np.testing.assert_allclose(images[0], images[1], atol=0.01)
    np.testing.assert_allclose(scalars[0], scalars[1], atol=1e-5)

    def kernel(distances):
        return np.exp(-distances / summary.LENGTH) + summary.LEVEL_VARIANCE

    grid = (np.argwhere(np.ones((GRID, GRID))) + 0.5) / GRID
    among = kernel(cdist(places, places)) + summary.NUGGET * np.eye(70)
    cross = kernel(np.sqrt(cdist(grid, places) ** 2 + summary.BLUR))
    expected = values[0] + cross @ np.linalg.solve(among, values - values[0])
    np.testing.assert_allclose(level + spread * images[0, 0].ravel(), expected, atol=1e-3)


def test_a_ray_measures_the_building_on_its_way():
    built = torch.zeros(1, 1, 128, 128)
    built[..., 10:50, 60:70] = 1
    ways = RayLayer(64, 1, 1).ways(built, torch.tensor([[[30 / 128, 20 / 128]]]))
    lengths = ways[0, 0, :, 0].view(64, 64).expm1()
    assert lengths[15, 50] == pytest.approx(10, abs=0.7)
    assert lengths[15, 25] == lengths[50, 15] == 0


def test_an_example_keeps_its_buildings_readings_and_transmitter_together(urban_maps):
    truth = urban_maps[0]
    examples, (_, cells, values) = FamilyExamples(truth, 64), survey(truth)
    for seed in range(6):
        one = examples.example(cells, values, 50, np.random.default_rng(seed))
        probes, readings = one["probes"], one["readings"][one["readings"][:, 0] >= 0]
        for places in probes, readings:
            assert one["occupancy"][tuple((128 * places[:, :2]).astype(int).T)].mean() < 25
        assert np.hypot(*(probes[probes[:, 2].argmax(), :2] - one["transmitters"][0])) < 0.04
    flush = dataclasses.replace(truth, signal=~truth.blocked * 0.5)
    assert [FamilyExamples(one, 0)._is_offset for one in (truth, flush)] == [True, False]


@pytest.mark.parametrize("name", ["family-net", "accurate"])
def test_it_finds_several_transmitters_on_an_oblong_map(name):
    places = np.array([(20, 25), (75, 70), (30, 130)])
    distances = cdist(np.argwhere(np.ones((96, 160))), places).clip(2)
    truth = RadioMap(1 + 0.1 * np.log10((distances**-3.0).sum(1)).reshape(96, 160))
    found = load_estimator(name).estimate(*survey(truth, n=80))
    assert len(found.transmitters) == 3
    assert cdist(places, found.transmitters).min(1).max() < 8
    assert cdist(places, [found.transmitter]).min() < 8


@pytest.mark.parametrize(("name", "share"), [("family-net", 0.92), ("accurate", 0.88)])
def test_it_beats_gp_and_knows_its_error_among_masts(name, share, masts):
    estimator, gp, rows = load_estimator(name), load_estimator("gp"), []
    for truth in masts:
        found, rival = (one.estimate(*survey(truth)) for one in (estimator, gp))
        grids = np.abs(found.mean - truth.signal), np.abs(rival.mean - truth.signal), found.std
        rows.append(np.stack(grids)[:, ~truth.blocked])
    error, rival_error, std = np.concatenate(rows, 1)
    assert np.linalg.norm(error) < share * np.linalg.norm(rival_error)
    assert 0.82 < np.mean(error <= 1.645 * std) < 0.96


def test_it_beats_gp_on_the_multipath_maps(shared):
    maps, estimators = (
        open_maps(shared / "multipath", "all", offset_walls=True),
        ("family-net", "gp"),
    )
    own, rival = (
        np.linalg.norm([estimate_errors(one.estimate(*survey(m)).mean, m)[1] for m in maps])
        for one in map(load_estimator, estimators)
    )
    assert own < 0.8 * rival


def test_readings_off_the_unit_scale_may_have_any_offset_and_gain(masts):
    estimator, (blocked, cells, values) = load_estimator(), survey(masts[0])
    dbm = estimator.estimate(blocked, cells, 100 * values - 130)
    grey = estimator.estimate(blocked, cells, 255 * values)
    np.testing.assert_allclose(2.55 * (dbm.mean + 130)[~blocked], grey.mean[~blocked], atol=0.05)
    np.testing.assert_allclose(2.55 * dbm.std[~blocked], grey.std[~blocked], atol=0.05)
    watts = estimator.estimate(blocked, cells, 1e-9 * (1 + values))
    np.testing.assert_allclose(255e9 * watts.mean[~blocked] - 255, grey.mean[~blocked], atol=0.05)
    assert dbm.mean[blocked] == pytest.approx((100 * values - 130).min())


def test_a_reading_inside_an_offset_wall_shows_that_the_walls_lie_on_the_mask(urban_maps):
    estimator, (blocked, cells, values) = load_estimator("family-net"), survey(urban_maps[0])
    covered = np.argwhere(~blocked & (free_quarters(blocked) == 1))[::7]
    before = estimator.estimate(blocked, cells, values).mean[tuple(covered[4:].T)]
    heard = np.r_[cells, covered[:4]], np.r_[values, [0.3] * 4]
    after = estimator.estimate(blocked, *heard).mean[tuple(covered[4:].T)]
    assert before.mean() < 0.3 * after.mean()


def test_a_long_flight_goes_on_past_the_readings_that_are_kriged(masts, monkeypatch):
    monkeypatch.setattr(summary, "MOST_KRIGED", 64)
    belief, truth = load_estimator("family-net").belief(1), masts[0]
    found = estimate_by(belief, truth.site, *survey(truth, n=150)[1:])
    assert estimate_errors(found.mean, truth)[1] < truth.signal[~truth.blocked].std()


def test_accurate_follows_dense_samples_and_exact_flat_ones(masts):
    accurate, truth = load_estimator("accurate"), masts[1]
    readings = survey(truth, n=1400)
    own, rival = (one.estimate(*readings).mean for one in (accurate, load_estimator("gp")))
    assert estimate_errors(own, truth)[1] < estimate_errors(rival, truth)[1]
    flat = accurate.estimate(truth.blocked, readings[1][:200], np.full(200, -80.0))
    assert np.abs(flat.mean + 80).max() < 5


def test_an_urban_site_keeps_accurate_to_its_model_under_noise(urban_maps):
    accurate, truth = load_estimator("accurate"), urban_maps[0]
    cells = draw_samples("st-tbs", truth, 20, seed=0)
    values = read_samples(truth, cells, noise_db=4, seed=0)
    told, untold = (accurate.estimate(one, cells, values) for one in (truth.site, truth.blocked))
    assert estimate_errors(told.mean, truth)[1] < estimate_errors(untold.mean, truth)[1]
