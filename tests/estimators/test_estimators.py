import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.interpolate import RBFInterpolator

from rme_models import build_network, load_estimator
from rme_models.metrics import bootstrapped_mean, interval, pooled_rmse
from rme_models.networks.saved import load_network, save_network
from rme_models.registry import SHIPPED, SHIPPED_FOLDER
from rme_models.stored import WEIGHTS, load_weights, weights_name
from tests.helpers import MAP_ESTIMATORS, ROOT, bare_env, fly_randomly
from uavradio_env import ENV_ID, VOLUME_ENV_ID, draw_samples, open_maps
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.maps.simulated import is_simulated


def readings(radio_map, sampler="random", n=50, seed=0):
    cells = draw_samples(sampler, radio_map, n, seed)
    return radio_map.blocked, cells, radio_map.signal[tuple(cells.T)]


def pooled(name, maps, sampler, flights=1):
    estimator = load_estimator(name)
    errors = [
        estimate_errors(estimator.estimate(*readings(m, sampler, seed=[index, flight])).mean, m)[0]
        for index, m in enumerate(maps)
        for flight in range(flights)
    ]
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("name", MAP_ESTIMATORS)
@pytest.mark.parametrize(
    "cells",
    [[], [[3, 4]], [[3, 4]] * 3, [[1, 1], [2, 2], [5, 5], [9, 9]], np.argwhere(np.ones((40, 30)))],
    ids=["none", "one", "repeated", "collinear", "many"],
)
@pytest.mark.usefixtures("quick_accurate")
def test_any_samples_give_a_finite_map_of_the_right_shape(name, cells, small_maps):
    truth = small_maps[0]
    values = [truth.signal[row, col] for row, col in cells]
    estimate = load_estimator(name).estimate(truth.blocked, cells, values)
    assert (estimate.mean.shape, estimate.mean.dtype) == ((40, 56), np.float32)
    assert np.abs(estimate.mean - 0.5).max() < 0.8
    assert (estimate.std is None) == name.startswith(("kriging", "cubic", "radiounet"))
    if estimate.std is not None:
        assert (estimate.std.shape, estimate.std.dtype) == ((40, 56), np.float32)
        assert (estimate.std >= 0).all()


@pytest.mark.parametrize("name", ["general-net", "kriging", "cubic", "gp"])
def test_the_prior_is_as_stated_and_one_sample_sets_the_level(name):
    estimator, blocked = load_estimator(name), np.zeros((9, 20), bool)
    np.testing.assert_allclose(estimator.estimate(blocked, [], []).mean, 0.35, atol=1e-6)
    np.testing.assert_allclose(estimator.estimate(blocked, [[1, 2]], [0.7]).mean, 0.7, atol=1e-6)


@pytest.mark.parametrize("name", ["general-net", "kriging", "gp"])
@pytest.mark.parametrize(("scale", "offset"), [(0.1, 0.5), (100, -130)])
def test_free_cells_follow_any_offset_and_scale(name, scale, offset, urban_maps):
    blocked, cells, values = readings(urban_maps[0], "st-tbs")
    estimator = load_estimator(name)
    plain = estimator.estimate(blocked, cells, values)
    moved = estimator.estimate(blocked, cells, values * scale + offset)
    np.testing.assert_allclose(
        (moved.mean[~blocked] - offset) / scale, plain.mean[~blocked], atol=1e-4
    )
    if plain.std is not None:
        np.testing.assert_allclose(moved.std[~blocked] / scale, plain.std[~blocked], atol=1e-4)


def test_kriging_is_the_linear_radial_basis_interpolant(small_maps):
    blocked, cells, values = readings(small_maps[0])
    grid = np.argwhere(np.ones(blocked.shape))
    expected = RBFInterpolator(cells, values, kernel="linear", degree=0)(grid)
    for name, mask in ("kriging-unmasked", 1), ("kriging", ~blocked.ravel()):
        mean = load_estimator(name).estimate(blocked, cells, values).mean
        np.testing.assert_allclose(mean.ravel(), expected * mask, atol=1e-6)


def test_cubic_follows_a_plane_inside_the_hull_and_the_median_outside():
    cells = np.array([[2, 2], [2, 12], [12, 2], [12, 12], [5, 6]])
    mean = load_estimator("cubic").estimate(np.zeros((20, 20)), cells, cells @ [0.01, 0.03]).mean
    assert (mean[8, 10], mean[19, 19]) == pytest.approx((0.38, 0.23), abs=1e-5)


def test_gp_is_surest_at_its_samples(small_maps):
    blocked, cells, values = readings(small_maps[0], "l-tbs", 20)
    estimate = load_estimator("gp").estimate(blocked, cells, values)
    np.testing.assert_allclose(estimate.mean[tuple(cells.T)], values, atol=0.01)
    assert estimate.std[tuple(cells.T)].max() < 0.3 * np.median(estimate.std)


@pytest.mark.parametrize(("sampler", "limit"), [("st-tbs", 0.068), ("random", 0.038)])
def test_urban_net_meets_its_figures_on_radiomapseer_maps(radiomapseer_maps, sampler, limit):
    assert pooled("urban-net", radiomapseer_maps, sampler, flights=4) <= limit


@pytest.mark.parametrize("sampler", ["st-tbs", "random"])
def test_general_net_beats_kriging_on_aerial_maps(sampler):
    maps = [m for m in open_maps("aerial", "test")[:80] if not m.blocked.any()]
    assert pooled("general-net", maps, sampler) < pooled("kriging", maps, sampler)


def test_urban_net_finds_radiomapseers_walls_better_than_the_mask_does(radiomapseer_maps):
    truth = radiomapseer_maps[0]
    mean = load_estimator("urban-net").estimate(*readings(truth)).mean
    assert estimate_errors(mean, truth)[0] < estimate_errors(mean * ~truth.blocked, truth)[0]


@pytest.mark.parametrize("name", [name for name in SHIPPED if "volume" not in name])
def test_a_silent_sample_beside_a_wall_does_not_drag_the_estimate_down(name, urban_maps):
    truth = urban_maps[0]
    blocked, cells, values = readings(truth, n=20)
    silent = np.argwhere((truth.signal == 0) & ~blocked)[200]
    estimator = load_estimator(name)
    without = estimator.estimate(blocked, cells, values).mean
    with_it = estimator.estimate(blocked, [*cells, silent], [*values, 0]).mean
    assert abs((with_it - without).mean()) < 0.01


@pytest.mark.parametrize(
    ("cells", "values", "message"),
    [
        ([[0, 99]], [0.5], "outside"),
        ([[0.5, 1]], [0.5], "whole numbers"),
        ([[0, 1]], [0.5, 0.6], "1 cells"),
        ([[0, 1]], [np.nan], "NaN"),
        ([[0, 1]], [-80.0], r"\[0, 1\] scale"),
    ],
)
def test_bad_samples_are_refused(cells, values, message):
    with pytest.raises(ValueError, match=message):
        load_estimator("urban-net").estimate(np.zeros((8, 8)), cells, values)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_are_small_and_say_how_they_were_made(name):
    config = json.loads((SHIPPED_FOLDER / name / "config.json").read_text())
    assert config["command"].split(" && ")[-1].startswith("uavradio train-rme")
    assert all(map(is_simulated, config["settings"]["maps"]))
    assert config["steps_done"] == config["settings"]["steps"]
    assert (SHIPPED_FOLDER / name / "weights.safetensors").stat().st_size < 8e6
    untrained = build_network(config["network"], **config["options"])
    assert untrained.state_dict().keys() == load_network(SHIPPED_FOLDER / name).state_dict().keys()


def test_damaged_weights_are_refused(tmp_path):
    folder = shutil.copytree(SHIPPED_FOLDER / "urban-net", tmp_path / "mine")
    shutil.copy(SHIPPED_FOLDER / "general-net/weights.safetensors", folder)
    with pytest.raises(ValueError, match="does not belong"):
        load_estimator(folder)
    (folder / "weights.safetensors").write_bytes(b"\x10\0\0\0\0\0\0\0{")
    with pytest.raises(ValueError, match="cut off"):
        load_estimator(folder)
    with pytest.raises(FileNotFoundError, match=r"config\.json"):
        load_estimator(tmp_path)


def test_weights_with_zeroed_bytes_are_refused(tmp_path):
    shipped = [*SHIPPED_FOLDER.iterdir(), *(ROOT / "agents" / "weights").iterdir()]
    save_network(tmp_path / "new", build_network("filter-net"), "filter-net", {})
    for folder in (*shipped, tmp_path / "new"):
        damaged = shutil.copytree(folder, tmp_path / "damaged", dirs_exist_ok=True)
        content = (folder / WEIGHTS).read_bytes()
        (damaged / WEIGHTS).write_bytes(content[:-6000] + bytes(2000) + content[-4000:])
        with pytest.raises(ValueError, match="is damaged"):
            load_weights(damaged, torch.nn.Module())


@pytest.mark.parametrize("name", ["family-net", "accurate-family", "accurate"])
def test_a_digest_covers_the_walls_of_filter_net(name, monkeypatch):
    def renamed(folder):
        return "filter-net@00000000" if folder.name == "filter-net" else weights_name(folder)

    before = load_estimator(name).name
    monkeypatch.setattr("rme_models.family_net.estimator.weights_name", renamed)
    monkeypatch.setattr(
        "rme_models.accurate.estimator._shipped_name", lambda one: renamed(SHIPPED_FOLDER / one)
    )
    assert load_estimator(name).name != before


@pytest.mark.parametrize("name", ["default", "urban-net", "accurate", "family-net"])
@pytest.mark.usefixtures("quick_accurate")
def test_torchs_default_dtype_changes_no_reward(name, small_maps):
    def errors():
        envs = [bare_env(small_maps[0], estimator=name, samples=2)]
        if name == "default":
            envs = [gym.make(env_id, samples=2) for env_id in (ENV_ID, VOLUME_ENV_ID)]
        return [fly_randomly(env)[-1][4]["error"] for env in envs]

    usual = errors()
    torch.set_default_dtype(torch.float64)
    try:
        assert errors() == pytest.approx(usual, abs=1e-6)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_errors_pool_by_cells_and_intervals_count_layouts_rather_than_maps():
    assert pooled_rmse([0.1, 0.3], [3, 1]) == pytest.approx(0.03**0.5)
    errors = np.random.default_rng(0).uniform(0.05, 0.15, 10)
    once = interval(bootstrapped_mean(errors**2, list("abcdefghij"))[1:] ** 0.5)
    copies = interval(bootstrapped_mean(np.tile(errors**2, 9), list("abcdefghij") * 9)[1:] ** 0.5)
    assert once[0] < pooled_rmse(errors, np.ones(10)) < once[1]
    assert copies == pytest.approx(once)
