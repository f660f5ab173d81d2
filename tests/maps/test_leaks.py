import json
from pathlib import Path

import numpy as np
import pytest

from agents.evaluation import fly_trials
from agents.learning import trainer
from agents.learning.settings import PolicyTraining
from agents.task import Task
from agents.trials import fixed_trials
from tests.helpers import bare_env
from uavradio_env import open_maps, pack_maps
from uavradio_env.maps.opening import is_held_out, open_held_out
from uavradio_env.maps.splits import split_of


def splits_in(maps):
    return {split_of(maps.layout(index)) for index in range(min(len(maps), 20))}


@pytest.mark.parametrize("name", ["packed", "urban"])
def test_a_source_with_no_split_named_behaves_as_its_path(name, packed):
    path = packed if name == "packed" else name
    source = open_maps(path)
    for maps in (path, source, open_maps(source), source[:15], source.spread(15)):
        assert splits_in(bare_env(maps).unwrapped.maps) == {"train"}
        assert splits_in(open_held_out(maps)) == {"test"}
    for maps in (open_maps(path, "all"), open_maps(source, "all"), open_maps(path, "all")[:15]):
        assert len(bare_env(maps).unwrapped.maps) == len(open_held_out(maps)) == len(maps)
    assert splits_in(source) == {"train", "val", "test"}
    assert splits_in(bare_env(source).unwrapped.maps) == {"train"}
    assert splits_in(bare_env(open_maps(path, "test")).unwrapped.maps) == {"test"}


def test_trials_are_flown_on_held_out_maps(packed):
    arguments = {"maps": open_maps(packed), "samples": 2, "estimator": "kriging"}
    flown = fly_trials({"random": "random"}, fixed_trials(8, 4, 0), arguments)
    assert {split_of(outcome.layout) for (outcome,) in flown} == {"test"}
    with pytest.raises(ValueError, match="Name the split"):
        fly_trials({"random": "random"}, fixed_trials(20, 20, 0), arguments)


def test_a_packed_split_serves_the_other_purpose_only_if_asked(uavradio, packed):
    for split in ("train", "test"):
        pack_maps(open_maps(packed, split), f"{split}.h5")
    line = "evaluate --agents random --episodes 1 --samples 2 --range-m 9 --estimator cubic --maps"
    assert "--split train" in uavradio(line, "train.h5", status=1)
    assert "split train" in uavradio(line, "train.h5", "--split", "train")
    assert "split test" in uavradio(line, "test.h5")
    for command in ("train-policy", "train-joint"):
        assert "held out for testing" in uavradio(command, "--maps", "test.h5", status=1)


def test_train_rme_suggests_no_maps_that_it_has_seen(uavradio, packed, monkeypatch):
    monkeypatch.setattr("rme_models.training.trainer.train_estimator", lambda settings: None)
    pack_maps(open_maps(packed, "train"), "train.h5")
    assert uavradio("train-rme --maps", packed).endswith(f"--maps {packed}\n")
    assert uavradio("train-rme --maps city,size=16").endswith("--task 3d\n")
    for seen in (["train.h5"], [packed, "--split", "all"], [packed, "--split", "test"]):
        assert uavradio("train-rme --maps", *seen).endswith("--maps UNSEEN_MAPS\n")
    assert not is_held_out(open_maps(packed)[:1], "auto")


def test_runs_with_neighbouring_seeds_fly_other_episodes(tmp_path, packed, monkeypatch):
    starts = []

    def noting(model, *_):
        starts.append({tuple(state) for state in np.round(model.env.reset(), 4)})
        raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "_update", noting)
    task = Task(str(packed), estimator="kriging")
    for seed in (1, 1, 2):
        with pytest.raises(KeyboardInterrupt):
            trainer.train_policy(PolicyTraining(tmp_path, task=task, envs=6, seed=seed))
    assert starts[0] == starts[1]
    assert not starts[0] & starts[2]


def test_joint_runs_with_neighbouring_seeds_record_other_flights(uavradio, packed, monkeypatch):
    seeds = []
    monkeypatch.setattr("agents.learning.joint.collect", lambda job: seeds.append(job.seed))
    for stage in ("train_estimator", "train_policy"):
        monkeypatch.setattr(f"agents.learning.joint.{stage}", lambda settings: None)
    monkeypatch.setattr("agents.learning.joint._compare", lambda *_: [])
    line = f"train-joint --judges kriging --maps {packed}"
    for seed in (1, 2):
        uavradio(line, "--seed", seed)
    assert len(set(seeds)) == 4

    begun = Path("runs/joint/round-1/estimator/run.json")
    begun.parent.mkdir(parents=True)
    begun.write_text(json.dumps({"settings": {"seed": 3}}))
    uavradio(line, "--seed", 2)
    assert seeds[4:] == [3, seeds[3]]
