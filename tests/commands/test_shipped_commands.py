import json
import shlex
from pathlib import Path

import pytest

from rme_models.run_folders.lineage import split_commands, with_inputs
from tests.helpers import ROOT, STORED

SHIPPED = sorted(
    file for file in ROOT.glob("*/weights/*/config.json") if "@" not in file.parent.name
)
TINY = {
    "collect": "--episodes 1 --samples 2",
    "train-policy": "--steps 2 --envs 1 --workers 0 --steps-per-update 2 --batch-size 2 "
    "--samples 2 --evaluation-episodes 1",
    "train-rme": "--steps 1 --batch-size 1 --validation-maps 1 --workers 0 --no-compile",
}


def config_in(folder):
    return json.loads(Path(folder, "config.json").read_text())


def flat(settings):
    task = settings.get("task", {})
    return {key: value for key, value in settings.items() if key != "task"} | task


@pytest.mark.parametrize("folder", [file.parent for file in SHIPPED], ids=lambda path: path.name)
def test_the_command_of_shipped_weights_makes_their_like_in_an_empty_folder(
    folder, uavradio, request, quick_accurate
):
    if folder.name not in ("ppo-3d", "ppo-locate", "volume-net"):  # these draw in their own ways
        request.getfixturevalue("undrawn")
    shipped = config_in(folder)
    for line in shipped["command"].split(" && "):
        program, *words = shlex.split(line)
        assert program == "uavradio"
        uavradio("", *words, *TINY[words[0]].split())
    made = config_in(shipped["settings"]["out"])
    for key in ("network", "options", "architecture", "env_id"):
        assert made.get(key) == shipped.get(key)
    learnt_from = (
        [one.split("@")[0] for one in config.get("weights", [])] for config in (made, shipped)
    )
    assert next(learnt_from) == next(learnt_from)

    # A default that has moved since must be spelt out in the command.
    now, then = flat(made["settings"]), flat(shipped["settings"])
    moved = {key for key in then.keys() & now.keys() if then[key] not in (now[key], "default")}
    assert not {key for key in moved if f"-{key.replace('_', '-')} " not in TINY[words[0]] + " "}


@pytest.mark.usefixtures("undrawn")
def test_a_run_records_the_commands_that_made_its_inputs(uavradio, packed, tmp_path, monkeypatch):
    train = f"train-rme {TINY['train-rme']} --samples 2 2 --samplers random"
    uavradio(f"{train} --start-from general-net --out b --maps", packed)
    Path("b").rename("first try")
    uavradio(f"collect {TINY['collect']} --out a.h5 --estimator", "first try", "--maps", packed)
    uavradio(f"{train} --out b --rollouts a.h5 --start-from", "first try")
    commands = split_commands(config_in("b")["command"])
    assert [words[1] for words in commands] == ["train-rme", "collect", "train-rme"]

    (tmp_path / "clean").mkdir()
    monkeypatch.chdir(tmp_path / "clean")
    for words in commands:
        uavradio("", *words[1:])
    weights = "b/weights.safetensors"
    assert Path(weights).read_bytes() == (tmp_path / weights).read_bytes()


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("uavradio train-rme; echo $HOME", "uavradio 'train-rme;' --out sent echo '$HOME' && own"),
        ("echo a && uavradio train-rme", "uavradio train-rme --out sent && own"),
        ("uavradio 'train-rme", "own"),
        (7, "own"),
    ],
)
def test_an_inputs_record_stays_text_and_may_be_missing(stored, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in map(Path, ("sent", "ppo")):
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps({"command": stored}))
    assert with_inputs("own", ["sent", "ppo"], [STORED / "rollouts.h5"]) == expected
