import dataclasses

import numpy as np
import pytest

from rme_models import load_estimator
from rme_models.old_unets.estimator import SmallUNetEstimator
from tests.helpers import MeanEstimator, assert_same, bare_env, fly_randomly
from uavradio_env import Estimate, RadioMap, open_maps
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.flight.actions import RIGHT, encode_action


@pytest.mark.parametrize("estimator", ["filter-net", "urban-net", "family-net", "kriging"])
def test_the_return_is_the_first_error_minus_the_last(estimator, urban_maps, small_maps):
    for radio_map in (urban_maps[0], *small_maps[:2]):
        env = bare_env(radio_map, estimator=estimator, samples=8)
        first, *steps = fly_randomly(env)
        survey = env.unwrapped.survey
        estimate = load_estimator(estimator).estimate(survey.blocked, survey.cells, survey.values)
        last = steps[-1][4]
        expected = estimate_errors(estimate.mean, radio_map)
        assert (last["rmse"], last["rmse_free"]) == pytest.approx(expected, abs=2e-5)
        drop = first[1]["rmse_free"] - last["rmse_free"]
        assert sum(step[1] for step in steps) == pytest.approx(100 * drop)
        assert not any(step[1] for step in steps if not step[4]["sampled"])


@pytest.mark.parametrize(("observation", "calls"), [("map", 9), ("vector", 2)])
def test_final_pays_the_same_sum_at_the_end(small_maps, observation, calls):
    arguments = {"samples": 8, "observation": observation}
    estimator = MeanEstimator()
    final = fly_randomly(bare_env(small_maps, estimator=estimator, reward="final", **arguments))
    assert estimator.calls == calls
    gradual = fly_randomly(bare_env(small_maps, estimator=estimator, **arguments))
    assert estimator.calls == calls + 9
    assert not any(step[1] for step in final[1:-1])
    assert final[-1][1] == pytest.approx(sum(step[1] for step in gradual[1:]))


def test_the_bare_simulator_pays_nothing_and_shows_no_estimate(small_maps):
    _, *steps = fly_randomly(bare_env(small_maps))
    assert not any(step[1] for step in steps)
    assert steps[-1][0]["map"].shape == (3, 64, 64)
    assert "rmse" not in steps[-1][4]


def test_default_follows_each_maps_family(urban_maps, small_maps):
    env = bare_env([urban_maps[0], open_maps("aerial")[0], small_maps[0]], estimator="default")
    for index, name in enumerate(["filter-net", "family-net", "family-net"]):
        _, info = env.reset(options={"map": index})
        named = bare_env(env.unwrapped.radio_map, estimator=name)
        assert info["rmse"] == named.reset()[1]["rmse"]


@pytest.mark.parametrize("observation", ["map", "vector"])
@pytest.mark.parametrize("estimator", ["filter-net", "urban-net", "family-net", "gp"])
def test_nothing_observed_depends_on_unsampled_cells(urban_maps, estimator, observation):
    arguments = {"estimator": estimator, "observation": observation, "samples": 5, "noise_db": 1}
    env = bare_env(urban_maps[0], **arguments)
    original = fly_randomly(env)
    sampled = tuple(env.unwrapped.survey.cells.T)
    signal = np.random.default_rng(0).random((256, 256))
    signal[sampled] = urban_maps[0].signal[sampled]
    other = dataclasses.replace(urban_maps[0], signal=signal, transmitters=[[1, 1]])
    changed = fly_randomly(bare_env(other, **arguments))
    assert_same([step[0] for step in original], [step[0] for step in changed])
    assert original[-1][4]["rmse"] != changed[-1][4]["rmse"]


def test_each_entry_means_what_the_docs_say():
    blocked = np.zeros((64, 128), bool)
    blocked[8:12, 48:52] = True
    radio_map = RadioMap(np.full(blocked.shape, 0.6), blocked, cell_m=2)
    seen = {}
    for kind in ("map", "vector"):
        env = bare_env(radio_map, samples=10, range_m=1000, observation=kind, estimator="kriging")
        env.reset(options={"start": (10, 24)})
        seen[kind] = env.step(encode_action(RIGHT, True, 4))[0]

    row, col = 10.5 / 64, 40.5 / 128
    state = [row, col, 0, 0, 0, 1, 9 / 50, 0.484, 10 / 32, 1, 1, 7 / 32]
    np.testing.assert_allclose(seen["map"]["state"], state, rtol=1e-6)
    np.testing.assert_allclose(seen["map"]["rss"], [0.6])
    np.testing.assert_allclose(seen["vector"]["samples"], [row, col, 0.6, 1] + [0] * 36)
    buildings, samples, position, mean, std = seen["map"]["map"]
    np.testing.assert_array_equal(buildings, blocked[:, ::2] * 255)
    assert (np.argwhere(samples).tolist(), samples.max()) == ([[10, 20]], round(64 + 191 * 0.6))
    assert np.argwhere(position == 255).tolist() == [[10, 20]]
    np.testing.assert_array_equal(mean, 153 * ~blocked[:, ::2])
    assert not std.any()


def test_no_channel_or_state_entry_is_dead(urban_maps):
    env = bare_env(urban_maps, estimator="default", samples=10)
    seen = [step[0] for seed in range(3) for step in fly_randomly(env, seed)]
    assert all(observation in env.observation_space for observation in seen)
    assert np.ptp([observation["map"] for observation in seen], axis=0).any((1, 2)).all()
    assert np.ptp([observation["state"] for observation in seen], axis=0).all()


def test_every_start_is_on_a_fresh_map():
    env = bare_env("aerial")
    env.reset(seed=0)
    layouts = {env.reset()[1]["map_index"]: env.unwrapped.radio_map.layout for _ in range(8)}
    assert len(layouts) == 8
    assert all(open_maps("aerial", "train").layout(i) == name for i, name in layouts.items())


def test_the_reward_follows_a_subclass_and_weights_that_change(small_maps):
    class Silent(SmallUNetEstimator):
        def estimate(self, blocked, cells, values):
            return Estimate(np.zeros(blocked.shape))

    tuned = load_estimator("urban-net")
    for estimator in (Silent(tuned.network, "silent"), tuned):
        env = bare_env(small_maps[0], estimator=estimator)
        env.reset()
        tuned.network.head.bias.add_(0.5)
        expected = estimate_errors(
            estimator.estimate(small_maps[0].blocked, [], []).mean, small_maps[0]
        )
        assert env.reset()[1]["rmse"] == pytest.approx(expected[0], abs=1e-4)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.zeros((40, 56)), "must return Estimate"),
        (Estimate(np.zeros((56, 40))), "mean must be"),
        (Estimate(np.zeros((40, 56)), np.full((40, 56), np.nan)), "std must be finite"),
    ],
)
def test_a_bad_estimate_is_refused(small_maps, answer, message):
    estimator = MeanEstimator()
    estimator.estimate = lambda *_: answer
    with pytest.raises(ValueError, match=message):
        bare_env(small_maps[0], estimator=estimator).reset()
