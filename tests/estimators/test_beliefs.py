import dataclasses

import gymnasium as gym
import numpy as np
import pytest
import torch

from agents.evaluation import fly_trials
from agents.trials import Trial
from rme_models import build_network, load_estimator
from rme_models.networks.estimator import NetworkBelief
from rme_models.old_unets.estimator import SmallUNetBelief, outside_probs
from rme_models.old_unets.loss import SmallUNetExamples, SmallUNetLoss
from tests.helpers import MeanEstimator, assert_same, bare_env, fly_randomly, random_actions
from uavradio_env import ENV_ID, Estimate, draw_samples
from uavradio_env.estimation.belief import ReadingsBelief
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.estimation.fields import Walls
from uavradio_env.objectives.rmse import BatchRmse

CUDA = pytest.param("cuda", marks=pytest.mark.cuda)
# A GPU's convolutions round their inputs to ten bits.
TOLERANCE = {"cpu": 2e-5, "cuda": 1e-3}


def predictions(belief, maps):
    counts = [0, 1, 2, 30, 200]
    flights = [(m, draw_samples("st-tbs", m, count, seed=0)) for m in maps for count in counts]
    envs = np.arange(len(flights))[::-1].copy()
    belief.reset(envs, [truth.site for truth, _ in flights])
    for env, (truth, cells) in zip(envs, flights, strict=True):
        belief.update(np.full(len(cells), env), cells, truth.signal[tuple(cells.T)])
    found, truths = belief.predict(envs), np.array([truth for truth, _ in flights[::-1]])
    errors = BatchRmse(len(envs))(envs, belief.estimates, truths)
    return [(one.mean, one.std, both) for one, both in zip(found, errors, strict=True)]


@pytest.mark.parametrize("name", ["filter-net", "family-net", "urban-net"])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_a_networks_belief_agrees_with_full_size_estimates(
    name, device, urban_maps, small_maps, monkeypatch
):
    monkeypatch.setattr(SmallUNetBelief, "at_once_on_cpu", 6)
    monkeypatch.setattr(NetworkBelief, "at_once_on_cpu", 6)
    monkeypatch.setattr("rme_models.filter_net.estimator.MOST_AT_ONCE", 6)
    maps = [urban_maps[0], small_maps[1]]
    plain = predictions(ReadingsBelief(10, load_estimator(name).estimate), maps)
    found = predictions(load_estimator(name, device).belief(10), maps)
    assert_same(found, plain, atol=20 * TOLERANCE[device])
    assert_same(*([one[2] for one in some] for some in (found, plain)), atol=TOLERANCE[device])


@pytest.mark.parametrize("name", ["urban-net", "general-net"])
def test_no_tensor_is_left_behind_on_the_cpu(name, urban_maps):
    """Torch refuses to mix devices, and its meta device needs no hardware."""
    network, truth = build_network(name).to("meta"), urban_maps[0]
    if network.walls is not None:
        assert outside_probs(network.walls, truth.blocked, np.arange(9)).is_meta
    cells = draw_samples("random", truth, 5, seed=0)
    example = SmallUNetExamples(truth, network.scale_free).example(
        cells, np.ones(5), 8, np.random.default_rng(0)
    )
    batch = {
        key: tensor.to("meta")
        for key, tensor in torch.utils.data.default_collate([example]).items()
    }
    SmallUNetLoss(network)(batch).backward()
    assert all(weight.grad.is_meta for weight in network.parameters())


@pytest.mark.parametrize("name", ["filter-net", "family-net", "urban-net"])
def test_a_scene_is_kept_until_the_weights_change(name, small_maps):
    estimator, site = load_estimator(name), small_maps[0].site
    with torch.inference_mode():
        first = estimator.scene(site)
        assert estimator.scene(dataclasses.replace(site, blocked=site.blocked.copy())) is first
        assert estimator.scene(dataclasses.replace(site, blocked=~site.blocked)) is not first
        if name == "filter-net":  # whose weights are fixed
            estimator = load_estimator(name)
        else:
            next(estimator.network.parameters()).add_(0.01)
        assert estimator.scene(site) is not first


@pytest.mark.parametrize("name", ["filter-net", "family-net"])
def test_walls_are_offset_only_where_the_site_says_that_they_may_be(name, urban_maps):
    truth, estimator = urban_maps[0], load_estimator(name)
    cells = draw_samples("random", truth, 50, seed=0)
    for offset_walls in (True, False):
        site = dataclasses.replace(truth.site, offset_walls=offset_walls)
        mean = estimator.estimate(site, cells, truth.signal[tuple(cells.T)]).mean
        assert mean[truth.blocked].any() == offset_walls


@pytest.mark.cuda
def test_a_batch_on_the_gpu_flies_the_cpus_episodes(urban_maps):
    cpu, cuda = (gym.make_vec(ENV_ID, 8, maps=urban_maps, samples=5, device=d) for d in TOLERANCE)
    assert_same(cpu.reset(seed=0)[1], cuda.reset(seed=0)[1], atol=1e-3)
    for actions in random_actions(0, 30, 8):
        assert_same(cpu.step(actions)[1:], cuda.step(actions)[1:], atol=0.2)
    assert torch.cuda.memory_allocated() > 0


class RunningMean:
    """`MeanEstimator` as a belief. A reading that it was told twice, or never, would show."""

    def __init__(self):
        self.sites, self.values = {}, {}

    def reset(self, envs, sites):
        for env, site in zip(envs, sites, strict=True):
            self.sites[env], self.values[env] = site, []

    def update(self, envs, cells, values):
        for env, value in zip(envs, values, strict=True):
            self.values[env].append(value)

    def predict(self, envs):
        levels = (np.mean(self.values[env] or 0.5) for env in envs)
        shapes = (self.sites[env].shape for env in envs)
        return [Estimate(np.full(*pair, np.float32)) for pair in zip(shapes, levels, strict=True)]


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
@pytest.mark.parametrize("arguments", [{}, {"reward": "final", "observation": "vector"}])
def test_a_users_belief_is_told_each_reading_once(small_maps, mode, arguments):
    own, plain = (
        gym.make_vec(ENV_ID, 3, mode, maps=small_maps, samples=3, estimator=one, **arguments)
        for one in (RunningMean(), MeanEstimator())
    )
    assert_same(own.reset(seed=0), plain.reset(seed=0))
    for actions in random_actions(0, 30, 3):
        assert_same(own.step(actions), plain.step(actions), atol=1e-5)


def test_a_belief_is_handed_the_site_and_nothing_of_the_signal(urban_maps):
    belief, truth = RunningMean(), urban_maps[0]
    factory = type("Factory", (), {"belief": lambda self, num_envs: belief})()
    fly_randomly(bare_env(truth, estimator=factory, samples=2))
    site = belief.sites[0]
    assert (site.cell_m, site.dbm_range, site.frequency_mhz) == (1, truth.dbm_range, 5900)
    assert_same((site.blocked, site.roads), (truth.blocked, truth.roads))
    assert not {"signal", "transmitters", "name", "layout"} & set(dir(site))
    with pytest.raises(ValueError, match="read-only"):
        site.blocked[0, 0] = True


def test_a_belief_scores_a_comparison(small_maps):
    scorers = {"own": RunningMean(), "plain": MeanEstimator()}
    arguments = {"maps": small_maps, "samples": 3}
    ((own, plain),) = fly_trials({"random": "random"}, [Trial(0, 0)], arguments, scorers=scorers)
    assert own.rmse == pytest.approx(plain.rmse)


@pytest.mark.parametrize("squares", [(16, 24), (64, 64), (100, 90)])
def test_a_coarse_estimate_may_have_any_size(small_maps, squares):
    class Ramp(ReadingsBelief):
        def refresh(self, envs):
            field = np.linspace(0, 1, squares[0], dtype=np.float32)[:, None].repeat(squares[1], 1)
            self.estimates.write(envs, field[None], field[None] / 8)
            self.estimates.shapes[envs] = 1, *squares
            self.estimates.walls[envs] = Walls.of(truth.blocked, 0.9 * ~truth.blocked)

    truth = small_maps[0]
    env = bare_env(truth, estimator=Ramp(1, None))
    seen, info = env.reset(seed=0)
    full = estimate_errors(env.unwrapped.estimate.mean, truth)
    assert (info["rmse"], info["rmse_free"]) == pytest.approx(full, abs=1e-5)
    assert np.abs(seen["map"][3, :, 0] - np.linspace(0, 255, 64)).max() < 17  # a square of 16
