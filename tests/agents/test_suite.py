import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from agents import make_agent, registry
from agents.routing.follower import RouteFollower
from agents.routing.plan import evenly_along
from agents.suite import anchors, report
from agents.suite.entries import entries_from, runs_on
from agents.suite.flights import Suite, TaskResult
from agents.suite.scores import BLIND_ROW, ORACLE_ROW, THRESHOLDS, standings
from rme_models import metrics
from tests.helpers import STORED, assert_same
from uavradio_env import ENV_ID
from uavradio_env.presets import PRESETS


class StandIn(RouteFollower):
    """A bound that flies to the transmitter."""

    def __init__(self, env, rng, transmitters):
        super().__init__(env, rng)
        self.transmitters = transmitters

    def plan(self, survey, observation):
        return evenly_along(self.router(survey).through(self.transmitters()), survey)


@pytest.fixture
def tiny(monkeypatch, tmp_path, located):
    """The words of a small suite."""
    monkeypatch.setitem(registry.BOUNDS, "oracle", f"{__name__}:StandIn")
    monkeypatch.setattr(anchors, "SHIPPED", tmp_path / "anchors.json")
    for name, preset in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, replace(preset, blind=("random", "l-tbs")))
    return f"evaluate --maps {located} --split all --samples 3 --estimator kriging --episodes 4"


def result(errors, blind, oracle):
    ends = anchors.Anchors({}, "spiral", {}, list(blind), list(oracle))
    return TaskResult("", ends, False, list(map(str, range(len(blind)))), errors, {})


def test_the_aggregates_are_agarwals():
    scores = np.random.default_rng(0).normal([0, 0.2, 0.5, 0.9], 0.2, (5, 4))  # [run, task]
    tasks = {
        str(n): result({"a": [[10 - 8 * score] * 2 for score in runs]}, [10, 10], [2, 2])
        for n, runs in enumerate(scores.T)
    }
    own = standings(tasks)["a"]
    assert own["iqm"]["value"] == pytest.approx(np.sort(scores, None)[5:15].mean())
    assert_same(own["profile"]["value"], [np.mean(scores > tau) for tau in THRESHOLDS], 1e-9)

    def iqm(*tasks, axis):
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis)

    peer = stats.bootstrap(scores.T, iqm, method="percentile", random_state=0).confidence_interval
    assert_same(own["iqm"]["interval_over_runs"], tuple(peer), 0.01)
    drawn = metrics.resampled_runs(scores[None])
    assert all(np.isin(drawn[..., task], scores[:, task]).all() for task in range(4))


def test_scores_lie_between_the_anchors_and_intervals_are_paired():
    rng = np.random.default_rng(0)
    blind = rng.uniform(1, 99, 50)
    mine = 0.95 * blind + rng.normal(0, 1, 50)
    board = standings({"t": result({"a": [mine]}, blind, blind / 2)})
    assert [board[row]["iqm"]["value"] for row in (BLIND_ROW, ORACLE_ROW)] == [0, 1]
    own = board["a"]["tasks"]["t"]
    assert own["score"]["value"] == pytest.approx(2 * (1 - mine.mean() / blind.mean()))
    assert own["error"]["interval"][1] > blind.mean()  # alone, it cannot be told from the blind one
    assert own["change"]["interval"][0] < -0.05 < own["change"]["interval"][1] < 0
    assert own["score"]["interval"][0] > 0
    assert own["score"]["interval_over_runs"] is None


def test_there_is_no_score_where_the_oracle_loses():
    board = standings({"t": result({"a": [[1, 1]]}, [2, 2], [3, 3])})
    assert board["a"]["iqm"] is board["a"]["tasks"]["t"]["score"] is None
    assert report.error_rows(board)[1] == ["a", "1.00, -50% [-50%, -50%]"]


def test_entries_as_they_are_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("lr=1+2", "runs/locate/1", "runs/locate/0", "runs/outage/0"):
        Path(folder).mkdir(parents=True)
    words = ["l-tbs,interval=1e+1", "lr=1+2", "a=spiral+m:f,x=2", "b=runs/{task}/*,deterministic=1"]
    entries = entries_from(words)
    assert {name: runs_on("locate", one) for name, one in entries.items()} == {
        words[0]: words[:1],
        words[1]: words[1:2],
        "a": ["spiral", "m:f,x=2"],
        "b": ["runs/locate/0,deterministic=1", "runs/locate/1,deterministic=1"],
    }
    with pytest.raises(ValueError, match="No folder fits runs/sparse"):
        runs_on("sparse", entries["b"])
    assert report.markdown([["a|b", "[x](y) <i>"]]).startswith(r"| a\|b | [x]\(y) \<i\> |")


def test_a_setting_that_the_3d_task_cannot_take_names_the_remedy(uavradio):
    assert "--without 3d" in uavradio("evaluate --suite --range-m 60 --agents random", status=1)


def test_the_suite_uses_shipped_anchors_only_where_they_fit(uavradio, tiny):
    def run(*more):
        printed = uavradio(tiny, "--suite", "--out", "s.json", "--overwrite", *more)
        return printed, json.loads(Path("s.json").read_text())

    line = ["--task", "locate", "--agents", "two=random+l-tbs", "l-tbs", "oracle"]
    printed, flown = run(*line, "--markdown", "s.md", "--plot", "s.pdf")
    assert "were flown now" in printed
    assert "| oracle (bound) | 1.00 | 1.00 |" in Path("s.md").read_text()
    assert b"/Type3" not in Path("s.pdf").read_bytes()
    (task,) = flown["results"]["kriging"].values()
    assert task["anchors"]["blind_errors"] == min(task["errors"]["two"], key=np.mean)
    assert (task["env_id"], flown["is_standard"]) == ("UAVRadioLocate-v0", False)

    _, written = run("--write-anchors", anchors.SHIPPED)  # flat maps leave out the 3-D task
    assert [*written["results"]["kriging"], "3d"] == list(PRESETS)
    assert json.loads(anchors.SHIPPED.read_text())["command"].startswith(f"uavradio {tiny}")
    printed, again = run(*line)
    assert "are shipped" in printed
    assert again["standings"] == flown["standings"]

    task = task["anchors"]["conditions"]["task"]
    changes = {key: task[key] for key in ("maps", "split", "samples", "estimator")}
    same = Suite(changes=changes, episodes=4)
    others = [replace(same, episodes=3), replace(same, changes=changes | {"maps": "urban"})]
    asked = [one.conditions("locate", "kriging") for one in (same, *others)]
    asked.append(same.conditions("locate", "gp"))
    assert [bool(anchors.shipped_anchors(one)) for one in asked] == [True, False, False, False]


def test_a_typed_option_holds_on_every_task_even_at_the_papers_value(uavradio, tiny):
    uavradio(f"{tiny} --suite --without 3d --noise-db=0 --episodes 1", "--write-anchors", "a.json")
    stored = json.loads(Path("a.json").read_text())["anchors"]
    assert [one["conditions"]["task"]["noise_db"] for one in stored] == [0] * 4


def test_only_a_bound_is_told_the_transmitter(uavradio, tiny, located):
    env = gym.make(ENV_ID, maps=located, estimator=None)
    bound = make_agent("oracle", env)
    for index in (0, 1):
        env.reset(options={"map": index})
        assert_same(bound.transmitters(), env.unwrapped.radio_map.transmitters)
    with pytest.raises(ValueError, match="No agent may use it"):
        make_agent(lambda view, seed: make_agent("oracle", view), env)
    assert "no entry" in uavradio(tiny, "--suite", "--agents", "mine=oracle", status=1)
    assert "oracle (bound)" in uavradio(tiny, "--task", "locate", "--agents", "random", "oracle")


@pytest.mark.parametrize("task", PRESETS)
def test_the_shipped_anchors_fit_the_suite(task):
    """If this fails, measure them again by the command that they hold."""
    assert anchors.shipped_anchors(Suite().conditions(task, Suite().task(task).estimator))


def test_stored_results_give_their_standings():
    stored = json.loads((STORED.with_name("v2") / "suite.json").read_text())
    for scorer, tasks in stored["results"].items():
        for one in tasks.values():
            one["anchors"] = anchors.Anchors(**one["anchors"])
        board = standings({name: TaskResult(**one) for name, one in tasks.items()})
        assert_same(board, stored["standings"][scorer], 1e-9)
