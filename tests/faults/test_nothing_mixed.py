import os
import shutil
import sys
from pathlib import Path

import pytest

from agents import collection
from tests.helpers import STORED, small_map
from uavradio_env import open_maps, pack_maps
from uavradio_env.files.digests import code_digest, maps_digest
from uavradio_env.files.locks import claiming, claiming_folder
from uavradio_env.maps import packed as packing
from uavradio_env.rollouts import Rollouts


@pytest.mark.parametrize(
    "line",
    [
        "maps --limit 1 --overwrite --pack out/a.h5",
        "maps --overwrite --show out/a.png",
        "collect --overwrite --out out/a.h5",
        "evaluate --overwrite --out out/a.json",
        "evaluate --overwrite --plot out/a.png",
        "fly --overwrite --save out/a.gif",
        "demo --save out/a.gif",
        "train-policy --out out/a",
        "train-joint --judges gp --out out/a",
    ],
)
def test_a_second_run_on_one_output_is_refused(uavradio, line):
    out = Path(line.split()[-1]).absolute()
    with claiming(out, overwrite=False) if out.suffix else claiming_folder(out):
        for _ in range(2):  # the first refusal must leave the lock in place
            assert "Another run is writing" in uavradio(line, status=1)
    assert not any(Path().iterdir())


def test_a_result_that_is_not_written_yet_keeps_its_name(uavradio, packed):
    with claiming(Path("leaderboard.png"), overwrite=False):
        line = "evaluate --agents random --episodes 1 --samples 2 --estimator cubic --maps"
        assert "leaderboard-2.png" in uavradio(line, packed)


AGENT = """
import lab_tools

class Agent:
    def __init__(self, env, seed):
        if seed == 1 and lab_tools.STOP.exists():
            raise KeyboardInterrupt

    def reset(self):
        pass

    def act(self, observation):
        return 4 + lab_tools.TURN
"""
TOOLS = "import pathlib\nSTOP, TURN = pathlib.Path('stop'), 0"


@pytest.mark.parametrize("changed", ["lab_agent.py", "lab_tools.py", "maps.h5"])
def test_a_collection_never_goes_on_from_other_code_or_maps(uavradio, monkeypatch, changed):
    monkeypatch.setattr(collection, "EPISODES_PER_PART", 1)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(Path.cwd())

    def collect(*more, status=0):
        try:
            line = "collect --agent lab_agent:Agent --episodes 2 --samples 2 --estimator none"
            return uavradio(line, "--maps", "maps.h5", *more, status=status)
        finally:
            del sys.modules["lab_agent"], sys.modules["lab_tools"]

    for name, text in (("lab_agent.py", AGENT), ("lab_tools.py", TOOLS), ("stop", "")):
        Path(name).write_text(text)
    pack_maps([small_map(0)], "maps.h5")
    collect(status=130)
    Path("stop").unlink()
    if changed == "maps.h5":
        pack_maps([small_map(1)], changed, overwrite=True)
    else:
        Path(changed).write_text(
            Path(changed).read_text().replace("4 +", "5 +").replace(", 0", ", 1")
        )
    assert "changed since" in collect(status=1)
    collect("--overwrite")
    flown = {(one.radio_map.layout, one.actions[0]) for one in Rollouts("rollouts.h5")}
    assert flown == {("small-1", 4) if changed == "maps.h5" else ("small-0", 5)}


def test_packing_never_goes_on_from_other_maps(uavradio, monkeypatch):
    monkeypatch.setattr(packing, "MAPS_PER_PART", 1)
    pack_maps([small_map(0), small_map(1)], "source.h5")
    with monkeypatch.context() as failing:
        failing.setattr(packing.Parts, "discard", lambda parts: None)
        uavradio("maps source.h5 --pack maps.h5")
    pack_maps([small_map(2), small_map(3)], "source.h5", overwrite=True)
    uavradio("maps source.h5 --pack maps.h5 --overwrite")
    assert [m.layout for m in open_maps("maps.h5")] == ["small-2", "small-3"]


def test_a_datasets_digest_follows_its_maps_through_links_and_ignores_results(tmp_path):
    (tmp_path / "elsewhere/DPM").mkdir(parents=True)
    (tmp_path / "seer").mkdir()
    (tmp_path / "seer/gain").symlink_to(tmp_path / "elsewhere")
    (gain := tmp_path / "elsewhere/DPM/0_0.png").touch()
    before = maps_digest(tmp_path / "seer")
    for name in ("leaderboard.png", "settings.json", "rollouts.h5"):
        (tmp_path / "seer" / name).touch()
    assert maps_digest(tmp_path / "seer") == before
    os.utime(gain, (0, 0))
    assert maps_digest(tmp_path / "seer") != before


def test_a_names_digest_follows_weights_and_the_files_that_its_options_name(tmp_path):
    shutil.copytree(STORED / "policy", tmp_path / "policy")
    (tmp_path / "model.pt").write_text("one")
    words = [f"{tmp_path}/policy,deterministic=true", f"json:loads,file={tmp_path}/model.pt"]
    before = [code_digest("agent", word) for word in words]
    (tmp_path / "policy/log.csv").touch()
    assert [code_digest("agent", word) for word in words] == before
    (tmp_path / "policy/weights.safetensors").write_text("trained further")
    (tmp_path / "model.pt").write_text("another")
    assert not {code_digest("agent", word) for word in words} & set(before)
    assert code_digest("agent", "l-tbs,interval=9") == "l-tbs,interval=9"


@pytest.mark.parametrize(
    "line",
    [
        "train-rme --network general-net --batch-size 2 --validation-maps 1 --samples 5 5",
        "train-policy --estimator cubic --samples 2 --envs 1 --steps-per-update 2 --batch-size 2 "
        "--evaluation-episodes 1",
    ],
)
def test_training_goes_on_from_a_copy_of_its_maps_but_not_from_others(uavradio, line, undrawn):
    line += " --maps maps.h5 --out run --steps"
    pack_maps([small_map(seed) for seed in range(10)], "first.h5")
    pack_maps([small_map(seed) for seed in range(1, 11)], "other.h5")
    for steps in (2, 4):
        shutil.copy("first.h5", "maps.h5")
        uavradio(line, steps)
    Path("other.h5").replace("maps.h5")
    assert "maps.h5 changed after run began" in uavradio(line, 6, status=1)
