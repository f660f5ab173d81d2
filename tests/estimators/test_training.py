import csv
import dataclasses
from pathlib import Path

import pytest
import torch

from rme_models import load_estimator
from rme_models.stored import read_tensors
from rme_models.training import trainer
from rme_models.training.batches import SHELVES, Batches
from rme_models.training.data import open_flights
from rme_models.training.settings import EstimatorTraining


@pytest.fixture
def settings(packed, tmp_path):
    tiny = {"steps": 6, "batch_size": 4, "checkpoint_every": 2, "validation_maps": 1}
    return EstimatorTraining(tmp_path / "run", maps=(str(packed),), samples=(0, 12), **tiny)


def logged(folder, column):
    with (folder / "log.csv").open() as file:
        return [float(row[column]) for row in csv.DictReader(file) if row[column]]


def weights(folder):
    return read_tensors(folder / "weights.safetensors")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_network_learns(settings, device):
    changes = {"steps": 60, "batch_size": 8, "checkpoint_every": 20, "network": "urban-net"}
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
    trainer.train_estimator(dataclasses.replace(settings, workers=2))
    assert logged(settings.out, "step") == [2, 4, 6]
    torch.testing.assert_close(
        weights(settings.out), weights(tmp_path / "straight"), atol=0, rtol=0
    )

    with pytest.raises(FileExistsError, match=r"other settings \(seed\)"):
        trainer.train_estimator(dataclasses.replace(settings, seed=1))


def test_a_folder_of_other_files_is_left_alone(settings):
    settings.out.mkdir()
    (settings.out / "config.json").write_text("mine")
    with pytest.raises(FileExistsError, match="other files"):
        trainer.train_estimator(settings)
    assert (settings.out / "config.json").read_text() == "mine"


def test_every_example_is_a_fresh_flight_of_any_length_on_a_training_map(settings):
    class Recorder:
        def __init__(self, radio_map):
            self.layout = radio_map.layout

        def example(self, cells, *_):
            flights.append((self.layout, cells.tobytes(), len(cells)))
            return {}

    flights = []
    sources, held_out = open_flights(settings)
    batches = Batches(sources, Recorder, settings, range(4))
    for step in range(3 * SHELVES):
        batches[step]
    assert {count for _, _, count in flights} == set(range(13))
    long = [flight for flight in flights if flight[2] > 1]
    assert len(set(long)) == len(long)
    trained = {layout for layout, _, _ in flights}
    assert len(trained) == 10
    assert not trained & {held_out["val/random"].load(index)[0].layout for index in range(2)}


def test_it_trains_on_collected_rollouts(uavradio, packed):
    uavradio("collect --episodes 12 --samples 6 --estimator none --maps", packed)
    printed = uavradio("train-rme --rollouts rollouts.h5 --steps 2 --batch-size 2 --samples 0 6")
    assert "rmse/val/rollouts" in printed
    assert "scored by estimator@" in uavradio(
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
