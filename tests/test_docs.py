import re
import shlex
import sys
from functools import partialmethod
from importlib import import_module
from inspect import getdoc
from pathlib import Path
from pkgutil import resolve_name

import gymnasium as gym
import pytest
from stable_baselines3 import PPO
from uavradio_cli.main import parse_settings

from tests.helpers import ROOT
from uavradio_env.presets import TASK_OF_ID, V1_IDS

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda one: one.relative_to(ROOT).as_posix())

TINY = {
    "collect": "--episodes 3 --samples 3",
    "compare": "--flights 1 --samples 3",
    "curves": "",
    "evaluate": "--episodes 1 --samples 2 --range-m 60 --workers 0",
    "example": "",
    "fly": "--samples 2 --range-m 60",
    "grid": "--cell-m 4",
    "leaderboard": "",
    "maps": "--limit 2",
    "plan": "--range-m 600",
    "reconstruct": "--cell-m 12 --estimator gp",
    "simulate": "--size 24 --cell-m 16 --limit 2",
    "train-policy": "--steps 4 --envs 1 --steps-per-update 4 --batch-size 4 --samples 2 "
    "--evaluation-episodes 1",
    "train-rme": "--steps 1 --batch-size 2 --validation-maps 1 --workers 0",
    "verify": "",
}
# These are only parsed here. Other tests run them, because they are slow or need a cluster.
ELSEWHERE = {"bench", "demo", "reproduce", "train-joint", "--ray"}


def text_of(page):
    """The page, with each docstring in place of the line that names it."""
    text = page.read_text("utf-8")
    return re.sub(r"^::: (.*)", lambda found: getdoc(resolve_name(found[1])), text, flags=re.M)


def commands_in(text):
    lines = re.findall(r"^uavradio (.*)", text.replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]


@each_page
@pytest.mark.usefixtures("undrawn", "quick_accurate")
def test_its_examples_and_commands_run_in_turn(page, uavradio, packed, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    monkeypatch.setattr(PPO, "__init__", partialmethod(PPO.__init__, n_steps=64))
    names = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text_of(page), re.S):
        if named := re.match(r"# (\w+\.py)\n", code):
            Path(named[1]).write_text(code)
        if language == "python" and not code.startswith("# needs "):
            exec(compile(re.sub(r"learn\(\d+_000", "learn(1", code), page.name, "exec"), names)
        for words in commands_in(code.replace("path/to/RadioMapSeer", str(packed))):
            if ELSEWHERE.isdisjoint(words):
                assert uavradio("", *words, *TINY[words[0]].split())


@pytest.mark.parametrize("library", ["torchrl", "supersuit"])
def test_the_example_for_another_library_runs(library):
    pytest.importorskip(library)
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    (code,) = re.findall(rf"```python\n# needs {library}\n(.*?)```", manual, re.S)
    exec(compile(code, library, "exec"), {})


@each_page
def test_every_command_that_it_mentions_has_those_options(page):
    text = text_of(page).replace("&& ", "\n")
    mentioned = [line.split() for line in re.findall(r"`uavradio (\w[^`]* [^-` ][^` ]*)`", text)]
    for command, *options in commands_in(text) + mentioned:
        settings = import_module(f"uavradio_cli.{command.replace('-', '_')}").Args
        assert isinstance(parse_settings(settings, command, options), settings)


@each_page
def test_every_id_that_it_mentions_is_registered(page):
    assert set(re.findall(r"UAVRadio\w*-v\d+", text_of(page))) <= set(gym.registry)


@each_page
def test_its_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.parametrize("env_id", TASK_OF_ID)
def test_a_tasks_page_is_the_help_of_its_environment(env_id):
    env = gym.make(gym.spec(env_id)).unwrapped
    (page,) = [one for one in MANUAL if one.parent.name == "tasks" and getdoc(env) in text_of(one)]
    headings = re.findall(r"^## (?!Information)(\w+)", text_of(page), re.M)
    order = "Description Action Observation Rewards Starting Episode Arguments Version"
    assert headings == order.split()
    described = gym.make(getdoc(env).split("`")[1]).unwrapped
    assert described.spec.id in (env_id, V1_IDS.get(TASK_OF_ID[env_id]))
    for space in (described.action_space, described.observation_space):
        if isinstance(space, gym.spaces.Box):
            assert f"Box({space.low.min():g}, {space.high.max():g}, {space.shape})" in getdoc(env)


def test_the_readme_and_the_manual_stay_short():
    guides = [text_of(one) for one in MANUAL if one.parent.name != "reference"]
    assert len((ROOT / "README.md").read_text("utf-8").split()) <= 900
    assert len(" ".join(guides).split()) <= 22_000
