import gymnasium as gym
import numpy as np
import pytest
import torch

from rme_models import build_network, load_estimator
from rme_models.networks.fast.frozen.scorer import FrozenScorer
from rme_models.networks.fast.objective import Objective, Target
from rme_models.networks.fast.scorer import FastScorer
from tests.helpers import assert_same, random_actions
from uavradio_env import ENV_ID, draw_samples
from uavradio_env.envs.referee import PlainScorer

CUDA = pytest.param("cuda", marks=pytest.mark.cuda)
# A GPU's convolutions round their inputs to ten bits.
TOLERANCE = {"cpu": 2e-5, "cuda": 1e-3}


def scores(scorer, maps):
    counts = [0, 1, 2, 30, 200]
    flights = [(m, draw_samples("st-tbs", m, count, seed=0)) for m in maps for count in counts]
    for slot, (truth, _) in enumerate(flights):
        scorer.begin(slot, truth)
    surveys = [(m.blocked, cells, m.signal[tuple(cells.T)]) for m, cells in flights]
    return scorer.score(np.arange(len(flights))[::-1].copy(), surveys[::-1], True)


@pytest.mark.parametrize("name", ["urban-net", "general-net"])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_fast_scorers_agree_with_full_size_estimates(name, device, urban_maps, small_maps):
    maps, reference = [urban_maps[0], small_maps[1]], load_estimator(name)
    plain = scores(PlainScorer(reference), maps)
    on_device = scores(FastScorer(load_estimator(name, device).network, 10), maps)
    frozen = scores(FrozenScorer(reference.network, 10), maps)
    np.testing.assert_allclose(on_device.errors, plain.errors, atol=TOLERANCE[device])
    np.testing.assert_allclose(frozen.errors, plain.errors, atol=TOLERANCE["cpu"])
    np.testing.assert_allclose(
        frozen.pictures, on_device.pictures * 1.0, atol=1 + 2 * (device != "cpu")
    )


def test_threads_do_not_change_the_scores(urban_maps, monkeypatch):
    network = load_estimator("urban-net").network
    alone = scores(FrozenScorer(network, 10), urban_maps[:2])
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert_same(vars(scores(FrozenScorer(network, 10), urban_maps[:2])), vars(alone))


@pytest.mark.parametrize("name", ["urban-net", "general-net"])
def test_no_tensor_is_left_behind_on_the_cpu(name, urban_maps):
    """Torch refuses to mix devices, and its meta device needs no hardware."""
    network, truth = build_network(name).to("meta"), urban_maps[0]
    FastScorer(network, 1).begin(0, truth)
    cells = draw_samples("random", truth, 5, seed=0)
    example = Target(truth, network.scale_free).example(
        cells, np.ones(5), 8, np.random.default_rng(0)
    )
    batch = {
        key: tensor.to("meta")
        for key, tensor in torch.utils.data.default_collate([example]).items()
    }
    Objective(network)(batch).backward()
    assert all(weight.grad.is_meta for weight in network.parameters())


@pytest.mark.cuda
def test_a_batch_on_the_gpu_flies_the_cpus_episodes(urban_maps):
    cpu, cuda = (gym.make_vec(ENV_ID, 8, maps=urban_maps, samples=5, device=d) for d in TOLERANCE)
    assert_same(cpu.reset(seed=0)[1], cuda.reset(seed=0)[1], atol=1e-3)
    for actions in random_actions(0, 30, 8):
        assert_same(cpu.step(actions)[1:], cuda.step(actions)[1:], atol=0.2)
    assert torch.cuda.memory_allocated() > 0
