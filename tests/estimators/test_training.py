import contextlib
import csv
import dataclasses
from pathlib import Path

import numpy as np
import pytest
import torch

from rme_models import build_network, load_estimator
from rme_models.networks.mirroring import mirrored
from rme_models.networks.precision import has_native_bfloat16
from rme_models.parallel.distributed import join_processes
from rme_models.run_folders.folder import settings_as_begun
from rme_models.stored import read_tensors
from rme_models.training import trainer
from rme_models.training.batches import Batches
from rme_models.training.data import open_flights
from rme_models.training.learner import check_trains_on_mps
from rme_models.training.settings import EARLIER_FLIGHTS, EstimatorTraining
from tests.helpers import small_map
from uavradio_env import RadioMap, draw_samples, open_maps, pack_maps
from uavradio_env.devices import choose_device
from uavradio_env.files.locks import claiming_folder


@pytest.fixture
def settings(packed, tmp_path, undrawn):
    tiny = {"steps": 6, "batch_size": 4, "checkpoint_every": 2, "validation_maps": 1}
    return EstimatorTraining(tmp_path / "run", maps=(str(packed),), samples=(0, 12), **tiny)


def logged(folder, column):
    with (folder / "log.csv").open() as file:
        return [float(row[column]) for row in csv.DictReader(file) if row[column]]


def weights(folder):
    return read_tensors(folder / "weights.safetensors")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_network_learns(settings, device):
    changes = {"steps": 60, "batch_size": 8, "checkpoint_every": 10, "network": "urban-net"}
    trainer.train_estimator(dataclasses.replace(settings, device=device, **changes))
    losses = logged(settings.out, "loss")
    assert losses[-1] < losses[0] - 1
    assert load_estimator(settings.out).name.startswith("run@")


def test_an_interrupted_run_resumes_to_the_same_weights(settings, tmp_path, monkeypatch):
    settings = dataclasses.replace(settings, device="cpu")
    trainer.train_estimator(dataclasses.replace(settings, out=tmp_path / "straight"))

    def stop_at_five(self, step):
        if step == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(trainer.RunLog, "reached", stop_at_five)
        with pytest.raises(KeyboardInterrupt):
            trainer.train_estimator(settings)
    assert logged(settings.out, "step") == [2, 4]
    trainer.train_estimator(dataclasses.replace(settings, workers=1))
    assert logged(settings.out, "step") == [2, 4, 6]
    torch.testing.assert_close(
        weights(settings.out), weights(tmp_path / "straight"), atol=0, rtol=0
    )

    with pytest.raises(FileExistsError, match=r"other settings \(seed\)"):
        trainer.train_estimator(dataclasses.replace(settings, seed=1))


@pytest.mark.parametrize("samplers", [("random",), EARLIER_FLIGHTS], ids=["custom", "earlier"])
def test_resuming_without_samplers_keeps_only_the_earlier_default(settings, samplers):
    settings = dataclasses.replace(settings, network="radiounet", width=0.01, steps=1)
    trainer.train_estimator(dataclasses.replace(settings, samplers=samplers))
    longer = dataclasses.replace(settings, steps=2)
    if samplers == EARLIER_FLIGHTS:
        trainer.train_estimator(longer)
        assert logged(settings.out, "step") == [1, 2]
    else:
        with pytest.raises(FileExistsError, match=r"other settings \(samplers\)"):
            trainer.train_estimator(longer)
    assert tuple(settings_as_begun(settings.out)["samplers"]) == samplers


def test_a_folder_of_other_files_is_left_alone(settings):
    settings.out.mkdir()
    (settings.out / "config.json").write_text("mine")
    with pytest.raises(FileExistsError, match="other files"):
        trainer.train_estimator(settings)
    assert (settings.out / "config.json").read_text() == "mine"


def examples_of(settings, steps, mirror=False):
    """For each step, each example's map and cells."""

    class Recorder:
        def __init__(self, radio_map):
            self.radio_map = radio_map

        def example(self, cells, *_):
            seen[-1].append((self.radio_map, cells))
            return {}

    seen = []
    batches = Batches(
        open_flights(settings)[0], Recorder, settings, range(settings.batch_size), mirror
    )
    for step in range(steps):
        seen.append([])
        batches[step]
    return seen, batches


def test_every_example_is_a_fresh_flight_of_any_length_on_a_training_map(settings, packed):
    examples = [example for step in examples_of(settings, 72)[0] for example in step]
    assert {len(cells) for _, cells in examples} == set(range(13))
    long = [(truth.layout, cells.tobytes()) for truth, cells in examples if len(cells) > 1]
    assert len(set(long)) == len(long)
    assert {truth.layout for truth, _ in examples} == {m.layout for m in open_maps(packed, "train")}


@pytest.mark.parametrize("flights_per_map", [1, 8, 64])
def test_a_simulated_map_is_met_in_one_step_only(flights_per_map):
    settings = EstimatorTraining(batch_size=8, flights_per_map=flights_per_map, samples=(1, 1))
    steps, batches = examples_of(settings, 3 if flights_per_map == 1 else 26, mirror=True)
    layouts = [{truth.layout for truth, _ in step} for step in steps]
    assert {len(some) for some in layouts} == {8 if flights_per_map == 1 else 4}
    assert len(set().union(*layouts)) == sum(map(len, layouts))
    latest = batches.latest_maps(2, source=0, count=len(layouts[1]))
    assert set(map(open_maps("urban", "train").layout, latest)) == layouts[1]


@pytest.mark.parametrize(("layouts", "images"), [(8, 4 * 8), (1, 8)])
def test_a_dataset_returns_mirrored_if_buildings_tell_its_maps_apart(layouts, images, tmp_path):
    maps = [dataclasses.replace(small_map(i), layout=f"a{i % layouts}") for i in range(8)]
    pack_maps(maps, tmp_path / "maps.h5")
    settings = EstimatorTraining(
        maps=(str(tmp_path / "maps.h5"),), split="all", batch_size=8, samplers=("random",)
    )
    examples = [one for step in examples_of(settings, 40, mirror=True)[0] for one in step]
    assert len({truth.signal.tobytes() for truth, _ in examples}) == images
    assert not any(truth.blocked[tuple(cells.T)].any() for truth, cells in examples)


def test_a_mirrored_city_keeps_its_readings_and_the_side_that_its_walls_lie_on(urban_maps):
    def walls_beside_the_mask(radio_map):
        silent = (radio_map.signal == 0) & ~radio_map.blocked
        shifts = ((-1, 0), (1, 0), (0, -1), (0, 1))
        return np.array([(silent & np.roll(radio_map.blocked, s, (0, 1))).sum() for s in shifts])

    truth, rng = urban_maps[0], np.random.default_rng(0)
    cells = draw_samples("st-tbs", truth, seed=0)
    images = [mirrored(truth, cells, rng) for _ in range(64)]
    assert len({image.signal.tobytes() for image, _ in images}) == 8
    for image, moved in [(truth, cells), *images]:
        assert np.array_equal(image.signal[tuple(moved.T)], truth.signal[tuple(cells.T)])
        above, below, left, right = walls_beside_the_mask(image)
        assert above + right > 2 * (below + left)


MEMORISER = """
import torch
from torch import nn

def network():  # wide enough to learn a hundred small maps by heart
    return nn.Sequential(
        *(nn.AvgPool2d(8), nn.Flatten(), nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 64)),
        *(nn.Unflatten(1, (1, 8, 8)), nn.Upsample(scale_factor=8)),
    )
"""


@pytest.mark.usefixtures("undrawn")
def test_training_and_validation_error_part_only_if_maps_can_be_recalled(tmp_path, monkeypatch):
    """Each map is flat, at a level that nothing but memory can tell."""

    class Riddles:
        def __len__(self):
            return self.count

        def __getitem__(self, index):
            rng = np.random.default_rng(index)
            blocked = np.kron(rng.random((8, 8)) < 0.3, np.ones((8, 8), bool))
            return RadioMap(
                np.full((64, 64), rng.uniform(0.1, 1)), blocked, layout=f"riddle-{index}"
            )

    def errors(count):
        riddles = Riddles()
        riddles.count = count
        monkeypatch.setattr(
            "rme_models.training.data.open_training", lambda *_: open_maps(riddles, "all")[64:]
        )
        monkeypatch.setattr(
            "rme_models.training.data.open_validation", lambda *_: open_maps(riddles, "all")[:64]
        )
        quick = {"samplers": ("random",), "samples": (1, 1), "batch_size": 4, "steps": 400}
        settings = EstimatorTraining(
            tmp_path / str(count), "memoriser:network", flights_per_map=64, device="cpu", **quick
        )
        trainer.train_estimator(dataclasses.replace(settings, learning_rate=3e-3), quiet=True)
        return [logged(settings.out, f"rmse/{part}/random")[-1] for part in ("train", "val")]

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "memoriser.py").write_text(MEMORISER)
    training, validation = errors(10_000)
    assert training > 0.75 * validation
    training, validation = errors(64 + 2)
    assert training < 0.5 * validation


def test_a_second_run_on_one_folder_is_refused(settings):
    with claiming_folder(settings.out), pytest.raises(FileExistsError, match="Another run"):
        trainer.train_estimator(settings)


def test_auto_never_takes_mps_and_mps_refuses_what_it_gets_wrong(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    check_trains_on_mps(build_network("radiounet", width=0.1))
    with pytest.raises(ValueError, match="batch norm"):
        check_trains_on_mps(build_network("unet", width=0.1))
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.9.1"))
    with pytest.raises(ValueError, match=r"2\.13"):
        check_trains_on_mps(build_network("urban-net"))
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr("rme_models.parallel.distributed.choose_device", torch.device)
    with pytest.raises(ValueError, match="not on mps"), join_processes("mps"):
        pass


@pytest.mark.parametrize(("major", "is_used"), [(7, False), (8, True)])
def test_bfloat16_is_kept_from_cards_that_only_emulate_it(major, is_used, monkeypatch):
    card = type("Card", (), {"major": major})
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda _: True)
    assert has_native_bfloat16(torch.device("cuda")) == is_used


def test_it_trains_on_collected_rollouts(uavradio, packed):
    uavradio("collect --episodes 12 --samples 6 --estimator none --maps", packed)
    printed = uavradio("train-rme --rollouts rollouts.h5 --steps 2 --batch-size 2 --samples 0 6")
    assert "rmse/train/rollouts" in printed
    assert "rmse/val/rollouts" in printed
    assert "scored by runs/estimator (estimator@" in uavradio(
        "evaluate --agents random --episodes 1 --estimator runs/estimator --maps", packed
    )
    assert Path("runs/estimator/reconstructions.png").exists()


def test_weights_are_kept_when_their_checkpoint_is_gone_or_the_steps_are_lowered(settings):
    trainer.train_estimator(dataclasses.replace(settings, steps=2))
    before = weights(settings.out)
    with pytest.raises(ValueError, match="already past"):
        trainer.train_estimator(dataclasses.replace(settings, steps=1))
    (settings.out / "checkpoint.safetensors").unlink()
    with pytest.raises(FileExistsError, match="no checkpoint"):
        trainer.train_estimator(settings)
    torch.testing.assert_close(weights(settings.out), before)
