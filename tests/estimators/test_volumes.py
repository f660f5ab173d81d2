import dataclasses
import json
import pickle

import numpy as np
import pytest
import torch

from rme_models import load_estimator
from rme_models.accurate.volumes import estimator as accurate_volumes
from rme_models.training.settings import EstimatorTraining
from rme_models.training.trainer import train_estimator
from rme_models.volume_net import draws, horizons
from rme_models.volume_net.filtering import Filter
from tests.helpers import small_volume
from uavradio_env import RadioVolume, draw_samples, open_maps, read_samples
from uavradio_env.compiled.fast_math import quick_exp, quick_log
from uavradio_env.estimation.belief import estimate_by
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.estimation.estimator import estimate_once
from uavradio_env.objectives.rmse import BatchRmse

PHYSICAL = ("volume-net", "accurate")
SMALL = "city,size=48,cell_m=6"


@pytest.fixture(scope="module")
def cities():
    return list(open_maps("city", "test")[:8])


@pytest.fixture(autouse=True)
def few_runs(monkeypatch):
    monkeypatch.setattr(accurate_volumes, "DRAWS", 12)


def survey(volume, sampler="random", count=50, seed=0):
    cells = draw_samples(sampler, volume, count, seed)
    return volume.site, cells, read_samples(volume, cells)


def scored(name, volumes, sampler="random", count=50):
    """The RMSE in dB over free cells, the share in the 90% band, and the estimates."""
    estimator = load_estimator(name)
    found = [estimator.estimate(*survey(v, sampler, count, seed)) for seed, v in enumerate(volumes)]
    pairs = list(zip(found, volumes, strict=True))
    errors = [estimate_errors(e.mean, v)[1] * v.span_db for e, v in pairs]
    inside = [(abs(e.mean - v.signal) <= 1.645 * e.std)[~v.blocked].mean() for e, v in pairs]
    return np.sqrt(np.mean(np.square(errors))), np.mean(inside), found


@pytest.mark.parametrize(("sampler", "limit"), [("st-tbs", 8.2), ("random", 7.0)])
def test_they_meet_their_figures_on_ray_traced_volumes(shared, sampler, limit):
    volumes = list(open_maps(shared / "traced-3d")[::3])
    (quick, quick_band, _), (best, band, _) = (scored(name, volumes, sampler) for name in PHYSICAL)
    assert best < limit
    assert quick < limit + 1
    assert 0.84 < min(band, quick_band) <= max(band, quick_band) < 0.97  # of so few flights


def test_they_beat_the_process_and_find_the_transmitter(cities):
    volumes = cities[:4]
    limit = 0.85 * scored("gp", volumes)[0]
    for name in PHYSICAL:
        error, _, found = scored(name, volumes)
        misses = [
            (v.transmitters[0] - e.transmitter) * (4, 4, 1)
            for v, e in zip(volumes, found, strict=True)
        ]
        assert error < limit
        assert (np.median(np.abs(misses), 0) < (12, 12, 5)).all()
        for volume, estimate in zip(volumes, found, strict=True):
            apart = np.hypot(*(np.indices(volume.shape[1:]).T - volume.transmitters[0, :2]).T)
            assert estimate.transmitter_chances.sum() == pytest.approx(1, abs=1e-4)
            assert estimate.transmitter_chances[apart < 12].sum() > 0.5


@pytest.mark.parametrize(
    "options", ["transmitters=4", "antenna=sector", "power_dbm=50,frequency_mhz=700,floor_dbm=-90"]
)
def test_other_transmitters_leave_them_about_as_good_as_the_process(options):
    volumes = list(open_maps(f"{SMALL},{options}", "test")[:3])
    assert max(scored(name, volumes)[0] for name in PHYSICAL) < 1.05 * scored("gp", volumes)[0]


def test_more_readings_lower_the_error(cities):
    errors = [scored("volume-net", cities, "random", count)[0] for count in (0, 6, 30, 300)]
    assert errors == sorted(errors, reverse=True)


@pytest.mark.parametrize("name", [*PHYSICAL, "default", "gp", "kriging"])
def test_any_volume_and_samples_give_a_finite_estimate(name):
    masks = dataclasses.replace(small_volume(2, (20, 40), range(8, 60, 9)), heights_m=None)
    silent = RadioVolume(np.zeros((1, 3, 70)), altitudes_m=[100], cell_m=50)
    for volume, count in ((small_volume(), 0), (masks, 1), (masks, 300), (silent, 9)):
        site, cells, values = survey(volume, count=count)
        estimate = load_estimator(name).estimate(site, [*cells, *cells[:1]], [*values, *values[:1]])
        assert (estimate.mean.shape, estimate.mean.dtype) == (volume.shape, np.float32)
        assert np.abs(estimate.mean - 0.5).max() < 0.6
        assert name == "kriging" or ((estimate.std >= 0) & (estimate.std < 0.5)).all()
        if count > 1:
            assert estimate_errors(estimate.mean, volume)[1] < 0.03


def test_accurate_takes_dbm_within_the_sites_range():
    site, cells, values = survey(volume := small_volume(), count=9)
    estimator = load_estimator("accurate")
    plain, in_dbm = (
        estimator.estimate(site, cells, one) for one in (values, volume.to_dbm(values))
    )
    np.testing.assert_allclose(in_dbm.mean, volume.to_dbm(plain.mean), atol=0.05)
    np.testing.assert_allclose(in_dbm.std, volume.span_db * plain.std, atol=0.05)
    with pytest.raises(ValueError, match="dbm_range"):
        estimator.estimate(site, cells, 255 * values)


def test_the_process_heeds_the_layers_altitudes():
    volume = small_volume(altitudes_m=(50, 51, 400))
    cells = [[0, 5, 5], [2, 5, 5]]
    mean = load_estimator("kriging").estimate(volume.site, cells, [0.2, 0.8]).mean
    assert mean[1, 5, 5] == pytest.approx(0.2 + 0.6 / 350)
    assert (
        load_estimator("kriging").estimate(volume.blocked, cells, [0.2, 0.8]).mean[1, 5, 5] == 0.5
    )
    std = estimate_once(
        load_estimator("gp"), volume.site, np.array(cells), np.array([0.2, 0.8])
    ).std
    assert std[1, 5, 5] < 1.2 * std[0, 5, 6]


def test_what_cannot_be_estimated_is_refused(small_maps):
    volume = small_volume()
    for name in ("cubic", "filter-net", "general-net", "radiounet-random"):
        with pytest.raises(ValueError, match="not a volume"):
            load_estimator(name).estimate(*survey(volume, count=3))
    for name in ("filter-net", "urban-net"):
        with pytest.raises(ValueError, match="not a volume"):
            load_estimator(name).belief(1).reset(np.zeros(1, int), [volume.site])
    for name in PHYSICAL:
        with pytest.raises(ValueError, match=r"volume\.site"):
            load_estimator(name).estimate(volume.blocked, [], [])
        with pytest.raises(ValueError, match=r"\[layer, row, col\]"):
            load_estimator(name).estimate(volume.site, [[1, 2]], [0.5])
    with pytest.raises(ValueError, match="takes volumes"):
        load_estimator("volume-net").estimate(small_maps[0].site, [], [])
    with pytest.raises(ValueError, match="not a volume"):
        draw_samples("road-random", volume)


@pytest.mark.parametrize("name", ["cubic", "gp", "general-net"])
def test_a_site_stands_for_a_maps_mask(name, small_maps):
    (site, *readings), estimator = survey(small_maps[0], count=9), load_estimator(name)
    by_site, by_mask = (estimator.estimate(one, *readings).mean for one in (site, site.blocked))
    np.testing.assert_array_equal(by_site, by_mask)


def test_results_name_the_weights_that_served_the_volume():
    names = [
        EstimatorChoice(one).name_for(small_volume()).partition("@")[0]
        for one in ("default", load_estimator(), "accurate")
    ]
    assert names == ["volume-net", "volume-net", "accurate-volumes"]


def test_a_batch_a_reading_at_a_time_gives_what_each_gives_at_once(cities):
    volumes = [cities[0], small_volume(), cities[1], small_volume(2, (20, 40), range(8, 60, 9))]
    estimator, counts = load_estimator("volume-net"), np.array([12, 70, 3, 9])
    sites, cells, values = zip(*(survey(v, "st-tbs", 70) for v in volumes), strict=True)
    belief, cells, values = estimator.belief(4), np.array(cells), np.array(values)
    belief.reset(np.arange(4), sites)
    before = belief.predict(np.arange(4))[0]
    for turn in range(70):
        envs = np.flatnonzero(counts > turn)
        belief.update(envs, cells[envs, turn], values[envs, turn])
    assert before.square_chances.std() < 1e-9  # an estimate does not change with its belief
    belief = pickle.loads(pickle.dumps(belief))
    for env, found in enumerate(belief.predict(np.arange(4))):
        whole = estimator.estimate(
            sites[env], cells[env, : counts[env]], values[env, : counts[env]]
        )
        np.testing.assert_allclose(found.mean, whole.mean, atol=1e-3)
        quick = BatchRmse(4)(np.array([env]), belief.estimates, np.array(volumes))[0]
        assert quick == pytest.approx(estimate_errors(found.mean, volumes[env]), abs=1e-4)


@pytest.mark.cuda
@pytest.mark.parametrize("name", PHYSICAL)
def test_cuda_gives_what_the_cpu_gives(name, cities):
    means = (load_estimator(name, on).estimate(*survey(cities[0])).mean for on in ("cpu", "cuda"))
    np.testing.assert_allclose(*means, atol=5e-3)


def test_accurate_gains_from_more_readings_than_it_can_krige(cities, monkeypatch):
    monkeypatch.setattr(accurate_volumes, "KRIGED", 150)
    few, many = (scored("accurate", cities[:1], count=count)[0] for count in (30, 2000))
    assert many < few


def test_the_draws_fields_resemble_the_estimate(cities):
    estimate = load_estimator("volume-net").from_samples(*survey(cities[0]))
    drawn, free = estimate.draw(64), estimate.free_shares > 0.5
    mean = np.tensordot(drawn.weights, drawn.fields.clip(0), 1)
    assert (len(drawn.weights), drawn.weights.sum()) == (64, pytest.approx(1))
    assert np.abs(mean - estimate.field)[free].mean() < 0.04
    assert np.abs(drawn.weights @ drawn.positions - estimate.transmitter).max() < 3


def test_a_wall_casts_the_shadow_that_geometry_says():
    heights_m = np.zeros((horizons.FRAME,) * 2)
    heights_m[:, 40:43] = 30
    found = horizons.shadow(
        horizons.framed(heights_m), 64, 20, np.float32(10), 1, np.array([20, 60.0])
    )
    edge_m, _, low, high = found.reshape(4, *heights_m.shape)
    assert edge_m[64, 80] == pytest.approx(10 + 60 / 20 * 19.5)
    assert (low[64, 80], high[64, 80], high[64, 60]) == (3, 3, 0)
    assert low[104, 60] == pytest.approx(3 * 2**0.5)
    assert edge_m[:, :40].max() < 10
    assert not low[:, :40].any()


def test_the_compiled_filter_is_the_one_that_learns(cities):
    estimator, (site, cells, values) = load_estimator("volume-net"), survey(cities[2], count=8)
    likelihood, values[3] = estimator.network.likelihood, 0
    running = Filter(likelihood, 1)
    running.reset(0, estimator.scene(site)[0])
    state = torch.tensor(running.state)
    running.readings.add(np.zeros(8, int), cells, values)
    for count in range(1, 9):
        row, paths = (torch.tensor(one)[None] for one in running.hear(0, count))
        state = likelihood(state, likelihood.coefficients(row), paths)
    np.testing.assert_allclose(running.state, state, atol=0.02)
    assert state[0, 0].std() > 1


@pytest.mark.parametrize("name", ["volume-net", "volume-net@a0532a08"])
def test_the_compiled_correction_is_the_one_that_learns(name, cities):
    estimator, counts = load_estimator(name), np.array([0, 1, 30, 300])
    for volume in (cities[0], small_volume(2, (20, 40), range(8, 60, 9))):
        (site, cells, values), envs = survey(volume, count=300), np.arange(len(counts))
        cells[:2, 1:] = (0, 0), np.subtract(site.shape[1:], 1)  # beyond the outermost squares
        belief, running = estimator.belief(len(envs)), Filter(estimator.network.likelihood, 4)
        belief.reset(envs, [site] * len(envs))
        for env, count in enumerate(counts):
            running.reset(env, estimator.scene(site)[0])
            for one in (belief, running):
                one.update(np.full(count, env), cells[:count], values[:count])
        learning = estimator.network(running.readings, envs, counts, running.state)
        np.testing.assert_allclose(belief.fields(envs), learning, atol=2e-4)


def test_threads_and_earlier_episodes_change_no_estimate(cities, three_threads):
    estimator, envs = load_estimator("volume-net"), np.arange(12)
    belief, volumes = estimator.belief(len(envs)), [cities[0], small_volume(), small_volume(2)]
    flights = [survey(volumes[env % 3], count=4, seed=env) for env in envs]
    alone = [estimator.from_samples(*flight) for flight in flights]
    sites, cells, values = zip(*flights, strict=True)
    belief.reset(envs, [small_volume(seed, (20, 24)).site for seed in envs])
    belief.reset(envs[::-1], sites[::-1])
    belief.update(np.tile(envs, 4), np.stack(cells, 1).reshape(-1, 3), np.ravel(values, "F"))
    for found, expected in zip(belief.predict(envs), alone, strict=True):
        np.testing.assert_allclose(found.mean, expected.mean, atol=1e-6)
        np.testing.assert_array_equal(found.square_chances, expected.square_chances)


@pytest.mark.parametrize("part", ["likelihood", "correction"])
def test_a_belief_takes_up_new_weights_at_its_next_episode(part):
    estimator, flight = load_estimator("volume-net"), survey(small_volume(), count=5)
    belief = estimator.belief(1)
    before = estimate_by(belief, *flight).mean
    for weight in getattr(estimator.network, part).parameters():
        weight.mul_(0.9)
    after = estimate_by(belief, *flight).mean
    np.testing.assert_array_equal(after, estimator.from_samples(*flight).mean)
    assert np.abs(after - before).max() > 0.01


@pytest.mark.parametrize("layer", [-1, 3])
def test_a_belief_refuses_a_layer_that_its_site_lacks(layer):
    belief, site = load_estimator("volume-net").belief(1), small_volume().site
    with pytest.raises(ValueError, match="site's layers"):
        estimate_by(belief, site, np.array([[layer, 0, 0]]), np.ones(1))


def test_quick_functions_are_as_exact_as_they_say():
    for value in np.linspace(-60, 60, 501, dtype=np.float32):
        assert quick_exp(value) == pytest.approx(np.exp(value), rel=3e-4)
        assert quick_log(np.exp(value)) == pytest.approx(value, abs=2e-3)


def test_a_sharp_posterior_is_drawn_exactly():
    chances = np.full((2, 64, 64), 1e-20, np.float32)
    chances[1, 10:12, 20:23] = np.arange(1, 7).reshape(2, 3) / 21
    candidates, weights = draws.draw(np.log(chances).ravel(), 64)
    np.testing.assert_allclose(weights, chances.take(candidates), atol=1e-3)
    assert len(set(candidates)) == 16


@pytest.mark.parametrize("sampler", ["st-tbs", "l-tbs", "hybrid", "varied-tbs", "patterned"])
def test_samplers_fly_through_a_volume(sampler):
    volume = small_volume(shape=(50, 40))
    cells = np.array([draw_samples(sampler, volume, 30, seed) for seed in range(6)])
    assert set(cells[..., 0].ravel()) == {0, 1, 2}
    assert not volume.blocked[tuple(cells.T)].any()
    assert all(len(np.unique(one, axis=0)) == 30 for one in cells)


def test_a_walk_moves_one_cell_or_layer_at_a_time():
    cells = draw_samples("l-tbs,interval=1", small_volume(shape=(90, 90)), 40, 0)
    steps = np.abs(np.diff(cells, axis=0))
    assert np.median(steps.sum(1)) == 1
    assert steps.any(0).all()


def test_compare_scores_volumes_over_their_free_cells(uavradio, tmp_path):
    uavradio(f"compare --maps {SMALL} --estimators gp default --flights 3 --out a.json")
    report = json.loads((tmp_path / "a.json").read_text())
    figures = report["results"][0]["estimators"]
    assert report["headline"] == "rmse_free"
    assert figures["default"]["rmse_free"]["value"] < figures["gp"]["rmse_free"]["value"]
    assert 0 < figures["default"]["ssim"]["value"] < 1


@pytest.mark.parametrize("network", ["default", "accurate-volumes"])
@pytest.mark.usefixtures("undrawn")
def test_training_moves_every_part(network, tmp_path):
    maps = ("city,size=24,cell_m=8,layouts=4", "city,size=24,layouts=4,altitudes_m=10/30")
    settings = EstimatorTraining(
        tmp_path, network, maps=maps, samples=(0, 8), batch_size=2, validation_maps=1
    )
    runs = [dataclasses.replace(settings, out=tmp_path / str(n), steps=n) for n in (1, 3)]
    for run in runs:
        train_estimator(dataclasses.replace(run, optimiser="adamw"), quiet=True)
    first, last = (load_estimator(run.out).network.state_dict() for run in runs)
    assert all((first[key] - last[key]).abs().max() > 1e-4 for key in first)
    with pytest.raises(ValueError, match="cannot learn from"):
        train_estimator(dataclasses.replace(settings, network="filter-net"))


def test_volume_net_beats_gp_on_a_site_that_is_nearly_silent():
    volumes = open_maps("city,floor_dbm=-60,size=64,maps_per_layout=1", "val")[:12]
    own, baseline = (scored(name, volumes, "random")[0] for name in ("default", "gp"))
    assert own < baseline


def test_volume_net_finds_a_mast_from_ten_readings_round_it(cities):
    estimator, rng, misses = load_estimator("volume-net"), np.random.default_rng(0), []
    for volume in cities:
        free, mast = np.argwhere(~volume.blocked), volume.transmitters[0, :2]
        near = free[np.hypot(*(free[:, 1:] - mast).T) * volume.cell_m <= 12]
        for _ in range(8):
            cells = rng.choice(near, 10, replace=False)
            found = estimator.estimate(volume.site, cells, read_samples(volume, cells, 2.0, rng))
            misses.append(np.hypot(*(found.transmitter[:2] - mast)) * volume.cell_m)
    assert np.mean(misses) < 10
