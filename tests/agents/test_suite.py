import json
import re
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from agents import make_agent, registry
from agents.routing.follower import RouteFollower
from agents.routing.plan import evenly_along
from agents.suite import report, results
from agents.suite.entries import entries_from, identity_of, runs_on
from agents.suite.flights import Suite
from agents.suite.results import BLIND_ROW, ORACLE_ROW, Run, TaskResult, merged, read_results
from agents.suite.scores import THRESHOLDS, standings
from agents.suite.tasks import BUDGETS, OURS, TASKS, is_standard
from rme_models.stored import weights_name
from tests.helpers import ROOT, STORED, assert_same
from uavradio_env import ENV_ID
from uavradio_env.maps.simulated import GENERATOR_VERSION, LAST_CHANGED

ENTRIES = sorted((ROOT / "docs" / "entries").glob("*.json"))
OWN_CODE = """
import numpy as np
from uavradio_env import Estimate

class Drifter:
    def __init__(self, env, seed):
        self.rng = np.random.default_rng(seed)
    def reset(self):
        pass
    def act(self, obs):
        return self.rng.uniform(-1, 1, 2)

class Flat:
    def estimate(self, blocked, cells, values):
        return Estimate(np.full(blocked.shape, values.mean(), np.float32))
"""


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
    monkeypatch.setattr(results, "ANCHORS", tmp_path / "anchors.json")
    for name, task in TASKS.items():
        monkeypatch.setitem(TASKS, name, task._replace(blind=("random", "l-tbs")))
    return f"evaluate --maps {located} --split all --samples 3 --episodes 4"


def result(errors, blind, objective="map", steps=0):
    rows = errors | {BLIND_ROW: [blind], ORACLE_ROW: [np.divide(blind, 2)]}
    runs = [
        Run(entry, "", "", steps, OURS, "", 0, list(one), [])
        for entry, some in rows.items()
        for one in some
    ]
    return TaskResult({"objective": objective}, "", "m", list(range(len(blind))), {}, runs)


def edited(change, path="s.json"):
    """A copy of a result whose standings follow from its changed contents."""
    record = json.loads(Path(path).read_text())
    change(next(iter(record["tasks"].values())))
    Path("edited.json").write_text(json.dumps(record))
    record["standings"] = standings(read_results(Path("edited.json")))
    Path("edited.json").write_text(json.dumps(record))
    return "edited.json"


def test_the_aggregates_are_agarwals_and_leave_out_the_papers_task():
    scores = np.random.default_rng(0).normal([0.3, 0.5, 0.8, 1], 0.1, (5, 4))  # [run, task]
    tasks = {
        str(n): result({"a": [[10 * score] * 2 for score in runs]}, [10, 10])
        for n, runs in enumerate(scores.T)
    }
    own = standings(tasks | {"paper": result({"a": [[99, 99]]}, [1, 1])})["a"]
    assert own["tasks"]["paper"]["score"]["value"] == 99
    assert own["iqm"]["value"] == pytest.approx(np.sort(scores, None)[5:15].mean(), abs=1e-6)
    assert_same(own["profile"]["value"], [np.mean(scores < tau) for tau in THRESHOLDS], 1e-9)

    def iqm(*tasks, axis):
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis)

    peer = stats.bootstrap(scores.T, iqm, method="percentile", random_state=0).confidence_interval
    assert_same(own["iqm"]["interval_over_runs"], tuple(peer), 0.01)


def test_each_task_weighs_the_same_however_many_runs_it_has():
    tasks = {"x": result({"a": [[2, 2]] * 3, "b": [[5, 5]]}, [10, 10])}
    board = standings(tasks | {"y": result({"a": [[8, 8]]}, [10, 10])})
    assert (board["a"]["iqm"]["value"], board["b"]["iqm"]) == (0.5, None)


def test_entries_are_ranked_by_iqm_and_those_with_none_follow():
    first = {"one task": [[3, 3]], "worse": [[9, 9]], "one, better": [[1, 1]], "best": [[5, 5]]}
    second = {name: first[name] for name in ("worse", "best")}
    board = standings({"x": result(first, [10, 10]), "y": result(second, [10, 10])})
    assert list(board)[:5] == ["best", "worse", "one, better", "one task", "best blind route"]


def test_a_score_is_a_share_of_the_blind_routes_error_with_a_paired_interval():
    rng = np.random.default_rng(0)
    blind = rng.uniform(1, 99, 50)
    mine = 0.95 * blind + rng.normal(0, 1, 50)
    board = standings({"t": result({"a": [mine], "b": [blind / 10]}, blind, "locate")})
    rows = BLIND_ROW, ORACLE_ROW, "b"  # the oracle is no ceiling
    assert [board[row]["tasks"]["t"]["score"]["value"] for row in rows] == [1, 0.5, 0.1]
    own = board["a"]["tasks"]["t"]
    assert own["score"]["value"] == pytest.approx(mine.mean() / blind.mean(), abs=1e-6)
    assert own["error"]["interval"][1] > blind.mean()  # alone, it cannot be told from the blind one
    assert own["score"]["interval"][0] < 0.95 < own["score"]["interval"][1] < 1
    assert own["score"]["interval_over_runs"] is None
    assert (own["median"], own["share_near"]) == (np.median(mine), np.mean(mine <= 10))


def test_the_tables_have_units_and_show_a_broken_budget():
    tasks = {"t": result({"a": [[1, 1]]}, [0, 0], steps=BUDGETS[OURS] + 10**6)}
    scores, errors, training = report.tables(tasks, standings(tasks))
    assert [scores[1], errors[1]] == [["a", "undefined"], ["a", "1.00 m"]]
    assert training[1:] == [["a", "1 × 101.0 million, over budget"]]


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


def test_the_suite_uses_shipped_references_only_where_they_fit(uavradio, tiny, located):
    def run(*more):
        uavradio(tiny, "--suite", "--out", "s.json", "--overwrite", *more)
        return read_results(Path("s.json"))

    line = ["--task", "locate", "--agents", "two=random+l-tbs", "l-tbs", "oracle"]
    flown = run(*line, "--markdown", "s.md", "--plot", "s.pdf")["locate"]
    assert "| best blind route | 100% |" in Path("s.md").read_text()
    assert "not as published on locate" in Path("s.md").read_text()
    assert b"/Type3" not in Path("s.pdf").read_bytes()
    blind = flown.reference(BLIND_ROW)
    assert blind.errors == min((one.errors for one in flown.runs[:2]), key=np.mean)
    assert (flown.env_id, len(blind.flights)) == ("UAVRadioLocate-v1", 4)
    assert json.loads(Path("s.json").read_text())["is_standard"] is False
    assert re.findall(r'"generator": (\d+)', Path("s.json").read_text()) == [str(GENERATOR_VERSION)]

    written = run("--write-anchors", results.ANCHORS)  # other flat maps leave out two tasks
    assert written.keys() == TASKS.keys() - {"3d", "measured"}
    assert json.loads(results.ANCHORS.read_text())["command"].startswith(f"uavradio {tiny}")
    again = run(*line)["locate"]
    assert again.reference(BLIND_ROW).flights == []
    assert standings({"t": again}) == standings({"t": flown})
    assert "Verified" in uavradio("verify s.json")
    weaker = edited(lambda task: task["runs"][-2].update(errors=[99] * 4))
    assert "not the published one" in uavradio("verify", weaker, status=1)

    changes = {"maps": str(located), "split": "all", "samples": 3}
    same = Suite(changes=changes, episodes=4)
    others = [replace(same, episodes=3), replace(same, changes=changes | {"maps": "urban"})]
    others.append(replace(same, changes=changes | {"estimator": "gp"}))
    asked = [one.conditions("locate") for one in (same, *others)]
    assert [bool(results.shipped_references(one)) for one in asked] == [True, False, False, False]


def test_a_typed_option_holds_on_every_task_even_at_the_papers_value(uavradio, tiny):
    uavradio(f"{tiny} --suite --without 3d --noise-db=0 --episodes 1", "--write-anchors", "a.json")
    assert [one.conditions["noise_db"] for one in read_results(Path("a.json")).values()] == [0] * 5


@pytest.mark.parametrize("more", ["--task hunt --uavs 2", "--task sparse --actions ring"])
def test_verify_flies_teams_and_discrete_actions_again(uavradio, tiny, more):
    printed = uavradio(f"{tiny} --suite {more} --agents spiral --out s.json")
    assert printed.split("Drew")[0] == uavradio("verify s.json").split("Verified")[0]


def test_verify_needs_none_of_the_agents_code_and_finds_what_was_changed(uavradio, tiny, located):
    Path("entrant.py").write_text(OWN_CODE)
    uavradio(
        f"{tiny} --suite --task locate --agents entrant:Drifter --training-steps 7 --out s.json"
    )
    before = identity_of("entrant:Drifter", Suite().task("locate"))
    Path("entrant.py").write_text("raise SystemExit")
    (run, *_) = read_results(Path("s.json"))["locate"].runs
    assert (run.digest, run.training_steps) == (before[0], 7)
    assert before != identity_of("entrant:Drifter", Suite().task("locate"))
    assert "the 12 flights give" in uavradio("verify s.json")

    def with_run(**changes):
        return edited(lambda task: task["runs"][0].update(changes))

    def refusal(path):
        return uavradio("verify", path, status=1)

    first = results.unpacked(run.flights[0])
    assert "the file says" in refusal(with_run(errors=[0.98 * one for one in run.errors]))
    assert "the file says" in refusal(with_run(flights=run.flights[::-1]))
    assert "no flights" in refusal(with_run(flights=[]))
    assert "stops before" in refusal(
        with_run(flights=[results.packed(first[:2]), *run.flights[1:]])
    )
    longer = results.packed(np.tile(first, 2))
    assert "goes on after" in refusal(with_run(flights=[longer, *run.flights[1:]]))
    assert "scored by gp" in refusal(with_run(estimator="gp"))
    named = edited(lambda task: task["conditions"].update(objective="entrant:Flat"))
    assert "Give it as --objective" in refusal(named)
    Path("edited.json").write_text(Path("s.json").read_text().replace('"value": ', '"value": -'))
    assert "do not follow" in refusal("edited.json")

    moved = edited(lambda task: task["conditions"].update(maps="elsewhere.h5"))
    assert "elsewhere.h5" in refusal(moved)
    assert "Verified" in uavradio("verify", moved, "--maps", located)


def test_an_own_estimator_is_a_track_whose_references_stay_ours(uavradio, tiny):
    Path("rival.py").write_text(OWN_CODE)
    line = f"{tiny} --suite --task sparse --agents spiral --out"
    uavradio(f"{line} ours.json")
    uavradio(f"{line} own.json --estimator rival:Flat")
    uavradio(f"{line} gp.json --estimator gp")
    ours, own = (read_results(Path(name))["sparse"] for name in ("ours.json", "own.json"))
    assert own.reference(BLIND_ROW).errors == ours.reference(BLIND_ROW).errors
    assert own.runs[0].flights == ours.runs[0].flights
    assert own.runs[0].errors != ours.runs[0].errors
    assert "spiral (own estimator)" in uavradio("leaderboard ours.json own.json")
    assert "Give that as --estimator" in uavradio("verify own.json", status=1)
    assert "Verified" in uavradio("verify own.json --estimator rival:Flat")
    assert "Verified" in uavradio("verify gp.json")


def test_files_join_into_one_table(uavradio, tiny):
    for name, more in {
        "a": "hunt --agents mine=spiral",
        "b": "hunt --agents mine=spiral+random other=l-tbs",
        "c": "outage --agents mine=spiral",
        "d": "hunt --agents mine=spiral --seed 1",
    }.items():
        uavradio(f"{tiny} --suite --out {name}.json --task {more}")
    board = standings(merged(map(Path, ["a.json", "b.json", "c.json"])))
    assert [*board] == ["mine", "other", BLIND_ROW, ORACLE_ROW]
    assert {name: one["runs"] for name, one in board["mine"]["tasks"].items()} == {
        "outage": 1,
        "hunt": 2,
    }
    assert "IQM of 2" in uavradio("leaderboard a.json b.json c.json --plot p.png --markdown t.md")
    assert "another seed" in uavradio("leaderboard a.json d.json", status=1)
    assert "exists" in uavradio("leaderboard a.json --markdown t.md", status=1)


@pytest.mark.parametrize("command", ["verify", "leaderboard"])
def test_a_file_that_is_old_or_damaged_is_named(uavradio, command, monkeypatch):
    assert "kept no flights" in uavradio(command, STORED.with_name("v2") / "suite.json", status=1)
    text = results.ANCHORS.read_text()
    for damaged in (text[:999], text.replace('"errors": [', '"errors": [1, '), '{"tasks": 1}'):
        Path("s.json").write_text(damaged)
        assert "s.json" in uavradio(command, "s.json", status=1)
    monkeypatch.setitem(LAST_CHANGED, "urban", GENERATOR_VERSION + 1)
    assert "maps have changed" in uavradio(command, results.ANCHORS, status=1)


def test_only_a_bound_is_told_the_transmitter(uavradio, tiny, located):
    env = gym.make(ENV_ID, maps=located, estimator=None)
    bound = make_agent("oracle", env)
    for index in (0, 1):
        env.reset(options={"map": index})
        assert_same(bound.transmitters(), env.unwrapped.radio_map.transmitters)
    with pytest.raises(ValueError, match="No agent may use it"):
        make_agent(lambda view, seed: make_agent("oracle", view), env)
    assert "no entry" in uavradio(tiny, "--suite", "--agents", "mine=oracle", status=1)
    assert "oracle (reference)" in uavradio(
        tiny, "--task", "locate", "--agents", "random", "oracle"
    )


@pytest.mark.parametrize("task", TASKS)
def test_the_shipped_references_fit_the_suite(task):
    """If this fails, measure them again, as CONTRIBUTING.md says."""
    assert results.shipped_references(Suite().conditions(task))


def test_the_manuals_leaderboard_is_that_of_its_files():
    """If this fails, run `make leaderboard`."""
    joined = merged(ENTRIES)
    assert all(is_standard(one.conditions) for one in joined.values())
    page = (ROOT / "docs" / "standings.md").read_text("utf-8")
    assert page.endswith(report.page(joined, standings(joined)))


@pytest.mark.parametrize("name", TASKS)
def test_the_leaderboard_has_the_policy_that_ships(name):
    """If this fails, fly that file of docs/entries again by the command that it holds."""
    folder = Suite().task(name).policy_folder("ppo")
    digests = [run.digest for run in merged(ENTRIES)[name].runs if run.entry == "ppo"]
    assert weights_name(folder).partition("@")[2] in digests
