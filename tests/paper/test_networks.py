import json

import gymnasium as gym
import numpy as np
import pytest
import torch

from rme_models import build_network, load_estimator
from rme_models.networks.paper.examples import as_images, network_inputs
from rme_models.stored import read_tensors
from rme_models.training import trainer
from rme_models.training.optimisers import Optimisers
from rme_models.training.settings import EstimatorTraining
from rme_models.training.validation import Validation
from tests.helpers import fly_randomly, small_map
from uavradio_env import ENV_ID, RadioMap, draw_samples, pack_maps, read_samples
from uavradio_env.estimation.estimate import estimate_errors

NETWORKS = ("radiounet", "radiownet", "unet", "cbam", "pmnet", "radiodun", "radioformer")
pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("radiounet", {}, 10_921_405),
        ("radiounet", {"inputs": 3}, 10_921_984),
        ("radiownet", {}, 13_274_031),
        ("radiownet", {"inputs": 3}, 13_275_315),
        ("unet", {}, 223_911),
        ("unet", {"inputs": 3}, 224_245),
        ("cbam", {}, 229_296),
        ("cbam", {"inputs": 3}, 229_630),
        ("pmnet", {}, 33_340_353),
        ("pmnet", {"inputs": 3}, 33_344_065),
        ("radiodun", {}, 17_713_750),
        ("radiodun", {"shape": (128, 128)}, 15_256_150),
        ("radioformer", {}, 2_944_409),
    ],
)
def test_parameter_counts(name, options, count):
    with torch.device("meta"):
        assert sum(p.numel() for p in build_network(name, **options).parameters()) == count


@pytest.mark.parametrize("name", NETWORKS)
def test_every_parameter_takes_part_at_full_width(name):
    network = build_network(name, **({"shape": (64, 128)} if name == "radiodun" else {}))
    images, samples = torch.rand(2, 2, 64, 128), torch.ones(2, 5, 4)
    network.loss(network.outputs(images, samples), images[:, :1]).backward()
    assert all(parameter.grad is not None for parameter in network.parameters())
    assert network(images, samples).shape == (2, 1, 64, 128)


def train(out, maps, **changes):
    small = {"width": 0.125, "batch_size": 4, "samples": (20, 20), "validation_maps": 1}
    small |= {"samplers": ("random",), "noise_db": 0, "device": "cpu"}
    trainer.train_estimator(EstimatorTraining(out, maps=(str(maps),), **small | changes), True)
    return load_estimator(out, network=changes.get("network"))


@pytest.mark.parametrize("name", NETWORKS)
def test_each_learns_and_then_scores_an_environment(name, tmp_path):
    maps = [small_map(seed, (32, 32)) for seed in range(26)]
    pack_maps(maps[:20], tmp_path / "maps.h5")
    # Over several seeds, each ends at 0.5 to 0.85 of the limit below.
    quick = {"steps": {"radiownet": 80, "radiodun": 60, "pmnet": 50}.get(name, 45)}
    quick["learning_rate"] = 0.005 if name == "pmnet" else 0.015
    estimator = train(
        tmp_path / "run", tmp_path / "maps.h5", network=name, optimiser="muon", **quick
    )
    errors, flat = [], []
    for truth in maps[20:]:
        cells = draw_samples("random", truth, 20, seed=0)
        mean = estimator.estimate(truth.blocked, cells, read_samples(truth, cells)).mean
        errors.append(estimate_errors(mean, truth)[0])
        flat.append(truth.signal.std())
    assert np.mean(errors) < np.mean(flat)  # the best constant, which needs the true map

    env = gym.make(ENV_ID, maps=maps[-1], estimator=tmp_path / "run", samples=4)
    _, *steps = fly_randomly(env)
    assert np.isfinite([step[1] for step in steps]).all()
    assert any(step[1] for step in steps)


def test_an_untrained_radiodun_passes_its_sparse_map_on_and_adds_no_noise():
    torch.manual_seed(0)
    network, truth = build_network("radiodun", width=0.25, shape=(32, 32)), small_map(0, (32, 32))
    cells = draw_samples("random", truth, 20, seed=0)
    inputs = network_inputs(truth.blocked, cells, read_samples(truth, cells), (32, 32), 20)
    site, samples = (torch.from_numpy(array)[None] for array in inputs.values())
    images = as_images(site, samples)
    with torch.no_grad():
        field = network(images, samples)
        assert field.equal(network(images, samples.flip(1)))
        images[:, 0] = images[:, 0].flip(1)
        assert (network(images, samples) - field).std() > 0.5 * field.std()


def test_radioduns_projection_learns_slowly():
    network = build_network("radiodun", width=0.1, shape=(16, 16), samples=2)
    before = network.mix.weight.clone()
    for weight in network.parameters():
        weight.grad = torch.ones_like(weight)
    Optimisers("adamw", network.stages(), 0.01, steps=10).step(1)
    assert 0 < network.projection.abs().max() < 0.05 * (network.mix.weight - before).abs().min()


def test_a_sample_mask_is_a_third_channel_for_built_in_networks_and_ones_own(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "third.py").write_text(
        "import torch\nclass Net(torch.nn.Module):\n    def forward(self, x): return x[:, 2:]\n"
    )
    images, samples = torch.zeros(1, 2, 64, 64), torch.zeros(1, 1, 4)
    images[0, 0, 5, 7] = 0.3
    mask = build_network("third:Net", sample_mask=True)(images, samples)
    assert mask.nonzero().tolist() == [[0, 0, 5, 7]]
    network = build_network("unet", width=0.1, coarsen=2, sample_mask=True)
    assert network(images, samples).shape == (1, 1, 64, 64)
    with pytest.raises(ValueError, match="no sample mask"):
        build_network("radioformer", sample_mask=True)


def test_a_coarse_map_is_stretched_bilinearly():
    network = build_network("unet", width=0.1, coarsen=4)
    coarse, images = torch.rand(2, 1, 8, 16), torch.zeros(2, 2, 32, 64)
    stretched = network._restored(coarse, images) / network._restored(coarse * 0 + 1, images)
    expected = torch.nn.functional.interpolate(coarse, (32, 64), mode="bilinear")
    torch.testing.assert_close(stretched, expected)


def test_the_second_u_waits_for_the_first_which_is_then_frozen(packed, tmp_path, monkeypatch):
    seen = []

    def look(self, estimator, path):
        halves = (estimator.network.first, estimator.network.second)
        seen.append(
            [
                torch.nn.utils.parameters_to_vector(map(torch.flatten, half.parameters()))
                for half in halves
            ]
        )

    monkeypatch.setattr(Validation, "draw", look)
    train(tmp_path, packed, network="radiownet", steps=4, checkpoint_every=1)
    moved = [[not a.equal(b) for a, b in zip(*seen[i : i + 2], strict=True)] for i in range(3)]
    assert moved == [[True, False], [False, True], [False, True]]


@pytest.mark.parametrize("name", ["radiodun", "radioformer"])
def test_padding_in_the_list_of_samples_changes_nothing(name):
    truth = small_map()
    cells = draw_samples("random", truth, 7, seed=0)
    network = build_network(name, width=0.2, **({"shape": (48, 64)} if name == "radiodun" else {}))
    if name == "radiodun":
        torch.nn.init.normal_(network.projection, std=0.02)

    def run(values, length):
        inputs = network_inputs(truth.blocked, cells, values, (48, 64), length)
        site, samples = (torch.from_numpy(array)[None].double() for array in inputs.values())
        return network.double()(as_images(site, samples), samples)

    values = read_samples(truth, cells)
    torch.testing.assert_close(run(values, 7), run(values, 30))
    assert not run(values, 7).equal(run(values / 2, 7))


def test_the_sparse_map_holds_each_reading_and_padding_hides_none():
    inputs = network_inputs(np.eye(3, dtype=bool), np.array([[0, 0], [1, 2]]), [1, 0.5], (3, 4), 9)
    sparse, built = as_images(*(torch.from_numpy(array)[None] for array in inputs.values()))[0]
    assert sparse.tolist() == [[1, 0, 0, 0], [0, 0, 0.5, 0], [0, 0, 0, 0]]
    assert built.tolist() == [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]]


def test_radiodun_says_what_it_is_tied_to(packed, tmp_path):
    estimator = train(tmp_path, packed, network="radiodun", steps=1, coarsen=2)
    with pytest.raises(ValueError, match="up to 20 samples"):
        estimator.estimate(np.zeros((40, 56)), np.argwhere(np.ones((5, 5))), np.zeros(25))


def test_the_best_checkpoint_is_kept_when_asked(packed, tmp_path, monkeypatch):
    errors = iter([0.3, 0.1, 0.2, 0.2])
    monkeypatch.setattr(Validation, "measure", lambda *_: (next(errors), {}))
    for _ in range(2):  # the second run finds the first finished
        train(tmp_path, packed, network="unet", steps=3, checkpoint_every=1, keep="best")
        assert json.loads((tmp_path / "config.json").read_text())["steps_done"] == 2


def test_a_users_network_trains_but_a_folder_never_chooses_an_import(packed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_net.py").write_text("import torch\nmake = lambda: torch.nn.Conv2d(2, 1, 1)\n")
    train(tmp_path / "run", packed, network="own_net:make", steps=2, width=1.0)
    assert read_tensors(tmp_path / "run/weights.safetensors")["module.weight"].shape == (1, 2, 1, 1)

    monkeypatch.setattr("own_net.make", lambda: torch.nn.Conv2d(2, 1, 1, bias=False))
    with pytest.raises(FileExistsError, match="layers have changed"):
        train(tmp_path / "run", packed, network="own_net:make", steps=2, width=1.0)

    config = tmp_path / "run/config.json"
    for named, message in (("own", "your own network"), ("own_net:make", "Unknown network")):
        config.write_text(json.dumps(json.loads(config.read_text()) | {"network": named}))
        with pytest.raises(ValueError, match=message):
            load_estimator(tmp_path / "run")


READS_TERRAIN = """
import torch

class Net(torch.nn.Conv2d):
    site_channels = ("terrain", "cell_m")

    def __init__(self):
        super().__init__(4, 2, 1)
"""


def test_a_users_network_reads_more_channels_and_learns_its_std(uavradio, tmp_path, monkeypatch):
    """The signal is the terrain plus noise, so only a network that reads it gets near the noise."""
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "hilly.py").write_text(READS_TERRAIN)
    rng, maps = np.random.default_rng(0), []
    for _ in range(20):
        terrain = rng.uniform(-1, 1, (64, 64))
        maps.append(RadioMap(0.5 + terrain / 4 + rng.normal(0, 0.03, (64, 64)), terrain=terrain))
    pack_maps(maps, "maps.h5")
    quick = {"steps": 300, "learning_rate": 0.05, "width": 1.0}
    estimator = train(tmp_path / "run", "maps.h5", network="hilly:Net", **quick)

    env = gym.make(ENV_ID, maps=maps[0], estimator=estimator, samples=2)
    assert fly_randomly(env)[-1][4]["rmse"] == pytest.approx(0.03, rel=0.3)
    assert env.unwrapped.estimate.std.mean() == pytest.approx(0.03, rel=0.3)
    assert "0.03" in uavradio(
        "compare --estimators run,network=hilly:Net --maps maps.h5 --flights 2"
    )
    with pytest.raises(ValueError, match=r"radio_map\.site"):
        estimator.estimate(maps[0].blocked, [], [])
    with pytest.raises(ValueError, match="reads terrain"):
        estimator.estimate(small_map().site, [], [])

    coarse = build_network("hilly:Net", coarsen=2)
    assert coarse(torch.rand(1, 4, 8, 8), torch.zeros(1, 1, 4)).shape == (1, 2, 8, 8)
