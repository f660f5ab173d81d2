"""The files in `v1` were written by version 0.1.0. Never write them again: every release must open
them as they are. A new format version gets a folder of its own.
"""

import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agents import make_agent
from agents.evaluation import Outcome
from agents.leaderboard import Board, summarise
from agents.task import Task, make_env
from rme_models import load_estimator
from rme_models.comparison import summary
from rme_models.comparison.scores import Scores
from rme_models.physics.constants import read_constants
from rme_models.reproduction.report import claim_folder
from rme_models.reproduction.study import Study
from rme_models.run_folders.folder import open_run
from tests.helpers import STORED, assert_same, small_map
from uavradio_env import ENV_ID, open_maps
from uavradio_env.rollouts import Rollouts


@pytest.fixture
def copies(uavradio):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def test_packed_maps():
    full, plain = open_maps(STORED / "maps.h5")
    truth = small_map(0, (16, 20))
    assert_same((full.signal, full.blocked), (truth.signal, truth.blocked))
    assert (full.name, full.cell_m, full.dbm_range, full.family) == ("é", 2.5, (-99, -9), "aerial")
    assert_same((full.roads, full.no_fly), (np.eye(16, 20), np.eye(16, 20, 18)))
    assert_same((full.terrain, full.transmitters), (np.full((16, 20), -1.5), np.array([[3, 4]])))
    assert (plain.signal == np.float32(0.123)).all()


def test_packed_maps_of_version_2():
    (stored,) = open_maps(STORED.with_name("v2") / "maps.h5")
    site = stored.site
    assert_same((site.heights_m, site.frequency_mhz), (12.5 * stored.blocked, 868))


def test_packed_volumes_of_version_3():
    (stored,) = open_maps(STORED.with_name("v3") / "maps.h5")
    assert_same(stored.signal, np.linspace(0, 1, 40).reshape(2, 4, 5), atol=1e-7)
    assert (stored.altitudes_m.tolist(), stored.transmitters.tolist()) == (
        [10, 30.5],
        [[1, 2.5, 28]],
    )
    assert (np.argwhere(stored.blocked).tolist(), stored.heights_m[1, 2]) == ([[0, 1, 2]], 25)
    assert_same(stored.no_fly, np.eye(4, 5))


@pytest.mark.parametrize(
    ("version", "expected"), [("v3", [True, True, False]), ("v4", [False, True, True])]
)
def test_offset_walls_are_stated_from_version_4_and_follow_the_old_rule_before(version, expected):
    maps = open_maps(STORED.with_name(version) / "walls.h5")
    kinds = [("custom", (256, 256)), ("urban", (4, 5)), ("custom", (4, 5))]
    assert [(one.family, one.shape) for one in maps] == kinds
    assert [one.site.offset_walls for one in maps] == expected


@pytest.mark.parametrize(("version", "expected"), [("v3", True), ("v4", False)])
def test_rollouts_on_a_users_map_of_256_cells_replay_with_the_walls_they_had(version, expected):
    (episode,) = Rollouts(STORED.with_name(version) / "walls-rollouts.h5")
    assert (episode.radio_map.family, episode.radio_map.site.offset_walls) == ("custom", expected)
    _, *steps = episode.replay(episode.make_env())
    assert_same([step[4]["error"] for step in steps], episode.infos["error"][1:], atol=2e-5)


@pytest.mark.parametrize("index", [0, 1])
def test_rollouts_replay(index):
    episode = Rollouts(STORED / "rollouts.h5")[index]
    first, *steps = episode.replay(episode.make_env())
    assert_same([step[1] for step in steps], episode.rewards, atol=2e-3)
    assert_same(
        [first[1]["position"], *(s[4]["position"] for s in steps)], episode.infos["position"]
    )


@pytest.mark.parametrize("index", range(3), ids=["filter-net", "family-net", "volume-net"])
def test_rollouts_are_scored_again_by_weights_that_have_since_been_replaced(index):
    episode = Rollouts(STORED.with_name("v3") / "scored-rollouts.h5")[index]
    _, *steps = episode.replay(episode.make_env())
    assert_same([step[4]["error"] for step in steps], episode.infos["error"][1:], atol=2e-5)


def test_rollouts_of_version_3_replay_a_flight_through_a_volume():
    """If only the replay fails, the rules of `UAVRadioMap3D-v0` have changed, and need a -v1."""
    (episode,) = Rollouts(STORED.with_name("v3") / "rollouts.h5")
    assert episode.radio_map.altitudes_m.tolist() == [10, 18, 40]
    for step, (seen, *_, info) in enumerate(episode.replay(episode.make_env())):
        assert_same(seen, {key: rows[step] for key, rows in episode.observations.items()}, 1e-6)
        assert_same(info, {key: rows[step] for key, rows in episode.infos.items()}, 1e-4)
    assert step == len(episode.actions) > 5


def test_v0_still_gives_the_recorded_episode_from_its_seed():
    """If this fails, the simulator, the rules or the weights have changed, and need a -v1."""
    episode = Rollouts(STORED / "rollouts.h5")[0]
    env = gym.make(ENV_ID, samples=6, noise_db=1, estimator="urban-net")
    results = [env.reset(seed=episode.seed), *map(env.step, episode.actions)]
    assert env.unwrapped.estimator_name == episode.weights
    assert (env.unwrapped.radio_map.blocked == episode.radio_map.blocked).all()
    assert np.abs(env.unwrapped.radio_map.signal - episode.radio_map.signal).mean() < 1e-4
    for step, result in enumerate(results):
        assert_same(
            result[0], {key: rows[step] for key, rows in episode.observations.items()}, 1e-4
        )
        assert result[-1].pop("error") == result[-1]["rmse_free"]
        assert_same(result[-1], {key: rows[step] for key, rows in episode.infos.items()}, 1e-4)
    assert results[-1][2]


def test_an_estimator_and_a_policy_give_their_answers():
    answers, truth = json.loads((STORED / "answers.json").read_text()), small_map(0, (16, 20))
    estimate = load_estimator(STORED / "estimator").estimate(truth.blocked, [[0, 0]], [0.7])
    assert_same(estimate.mean[0], answers["estimator"], atol=1e-5)
    env = make_env(True, maps=truth, estimator=None, observation="vector")
    seen, _ = env.reset(seed=0)
    action = make_agent(STORED / "policy", env, deterministic=True).act(seen)
    assert_same(action, answers["policy"], atol=1e-5)


@pytest.mark.usefixtures("copies")
def test_a_run_goes_on(uavradio):
    command = json.loads(Path("estimator/run.json").read_text())["command"]
    assert "step 3" in uavradio(command.removeprefix("uavradio"), "--steps", 3)
    assert [row[0] for row in Path("estimator/log.csv").read_text().split()] == ["s", "2", "3"]


def test_a_comparison():
    report = json.loads((STORED / "evaluation.json").read_text())
    (board,) = summarise([[Outcome(**episode) for episode in report["episodes"]]])
    assert board.agents["spiral"]["rmse"] == report["boards"][0]["agents"]["spiral"]["rmse"]


def test_comparisons_of_version_2():
    folder = STORED.with_name("v2")
    report = json.loads((folder / "evaluation.json").read_text())
    (board,) = summarise([[Outcome(**episode) for episode in report["episodes"]]])
    assert_same(vars(board), report["boards"][0], atol=1e-9)
    for stored in json.loads((folder / "joint-report.json").read_text())["boards"]:
        assert len(Board(**stored).rows()[1:]) == 2


@pytest.mark.usefixtures("copies")
def test_a_study_is_known_by_its_settings():
    claim_folder(Study("smoke", "study"))
    with pytest.raises(FileExistsError, match=r"other settings \(seed\)"):
        claim_folder(Study("smoke", "study", seed=1))


def test_a_study_of_version_2(tmp_path):
    folder = shutil.copytree(STORED.with_name("v2") / "study", tmp_path / "study")
    own = {"networks": "lab:network", "samplers": "lab:first_cells", "estimators": "lab:Zero"}
    claim_folder(Study("smoke", folder, **own))
    with pytest.raises(FileExistsError, match=r"other settings \(seed\)"):
        claim_folder(Study("smoke", folder, seed=1, **own))


def test_an_estimator_comparison_holds_the_flights_behind_its_figures():
    report = json.loads((STORED.with_name("v2") / "comparison.json").read_text())
    (result,) = report["results"]
    scores = {name: Scores(own, report["layouts"]) for name, own in result["flights"].items()}
    assert_same(summary.summarise(scores), result["estimators"], atol=1e-9)


def test_a_site_map():
    (site,) = open_maps(STORED / "site.tif")
    assert site.cell_m == 40
    assert -120 < site.to_dbm(site.signal).min() < site.to_dbm(site.signal).max() < -30


def test_a_site_map_of_several_heights():
    (site,) = open_maps(STORED.with_name("v3") / "site.tif")
    assert (site.altitudes_m.tolist(), site.heights_m.max()) == ([30, 70], 20)
    assert site.to_dbm(site.signal.max((1, 2))) == pytest.approx([-53, -63], abs=3)


@dataclass
class Run:
    out: Path = Path()
    task: Task = field(default_factory=Task)


def test_a_policy_run_goes_on_though_tasks_have_new_settings(tmp_path):
    stored = json.loads((STORED / "policy/config.json").read_text())
    record = {"format": "uavradio-run", "format_version": 1, "command": stored["command"]}
    (tmp_path / "run.json").write_text(json.dumps(record | {"settings": stored["settings"]}))
    (tmp_path / "begun").touch()
    task = Task(**stored["settings"].pop("task"))
    others = list(stored["settings"])
    with pytest.raises(FileExistsError, match=r"other settings \(task\)"):
        open_run("train-policy", Run(tmp_path, replace(task, uavs=2)), others, "begun")
    assert open_run("train-policy", Run(tmp_path, task), others, "begun")["settings"]["task"][
        "uavs"
    ]


def test_accurates_constants():
    constants = read_constants(STORED.with_name("v3") / "constants.json")
    assert (constants.likelihood.tempering, constants.likelihood_errors.roof) == (0.3495, 0.03299)
