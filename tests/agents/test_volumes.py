import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from uavradio_cli import clean_ppo

from agents import make_agent
from agents.learning.own_estimate import OwnEstimate
from agents.learning.waypoints.choices import RISES, Choices
from agents.planning.lattice import Lattice
from agents.planning.planner import SEARCHES
from agents.registry import AGENTS, needs_of
from agents.routing.budget import budgeted, length_m
from agents.routing.leg_pilot import legs_along
from agents.routing.routes import Router
from agents.task import make_env
from tests.helpers import assert_same, bare_env, small_volume
from uavradio_env import pack_maps
from uavradio_env.flight.ways import CheapestWays
from uavradio_env.presets import VOLUME
from uavradio_env.rollouts import Rollouts, record_episode

pytestmark = pytest.mark.filterwarnings("ignore:The policy learnt from")
ROUTED = ("lawnmower", "spiral", "coverage", "uncertainty", "planner", "ppo")
CITY = small_volume(0, (30, 36), (10, 18, 24, 40))


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr("agents.planning.lattice.SQUARES", 16)
    for searches in SEARCHES.values():
        monkeypatch.setattr(searches["volume"], "edits", 200)
        monkeypatch.setattr(searches["volume"], "first_edits", 600)


def volume_env(truth=CITY, **arguments):
    usual = {"samples": 6, "battery_j": 8000, "estimator": None}
    return make_env(task=VOLUME, maps=truth, **usual | arguments)


def flown(name, truth=CITY, seed=0, **arguments):
    env = volume_env(truth, **needs_of(name, task=VOLUME) | arguments)
    return record_episode(env, make_agent(name, env, seed), seed), env.unwrapped.core


def test_a_way_is_the_cheapest_but_for_rounding_and_its_legs_fly_it():
    rng, climbed = np.random.default_rng(0), 0
    for seed in range(12):
        truth = small_volume(seed, altitudes_m=(10, 14, 25, 40))
        env = volume_env(truth, battery_j=1e5, max_leg_m=30)
        env.reset(seed=seed)
        router = Router(survey := env.unwrapped.survey)
        moves = router.moves_from([survey.position])
        end = rng.choice(np.argwhere(moves > 0))
        least = CheapestWays(survey, end).energy_j[survey.position] / survey.rules.costs.level_j_m
        way = router.way(survey.position, end)
        changes = np.count_nonzero(np.diff(way[:, 0]))
        for cost_m in (length_m(way, survey), moves[tuple(end)] * survey.cell_m):
            assert -1e-6 < cost_m - least < changes * survey.cell_m + 1e-6
        for action in legs_along(way, 30 / survey.cell_m):
            env.step(action)
        after, climbed = env.unwrapped.survey, climbed + changes
        assert (after.path.tolist(), after.cells.tolist()) == (way.tolist(), [end.tolist()])
        spent_m = budgeted(survey).range_left_m - budgeted(after).reach_m
        assert spent_m == pytest.approx(length_m(way, survey))
    assert climbed > 12


def test_the_lattice_charges_for_climbs():
    env = volume_env(small_volume(0, (48, 48), range(8, 60, 9)))
    env.reset(seed=0)
    lattice, router = Lattice(env.unwrapped.survey), Router(env.unwrapped.survey)
    assert len(set(lattice.cells[:, 0])) == 4
    places = lattice.cells[some := lattice.reachable[::40]]
    true = np.array([router.moves_from([one])[tuple(places.T)] for one in places])
    assert np.abs(lattice.moves[np.ix_(some, some)] - (true + true.T) / 2).max() < 12


def test_each_choice_is_in_its_layer_and_within_the_battery():
    env, offered = volume_env(battery_j=5000, return_home=True), set()
    for seed in range(6):
        env.reset(seed=seed, options={"start": np.argwhere(~CITY.blocked[:, 20:])[seed * 250]})
        choices = Choices(survey := budgeted(env.unwrapped.survey), horizon=2)
        for choice in np.flatnonzero(choices.cells[..., 0] >= 0):
            way = choices.way_to(choice)
            offered.add(rise := RISES[choice % len(RISES)])
            assert way[-1, 0] - way[0, 0] == rise
            assert Router(survey).cost_m(way) < survey.range_left_m + 20
    assert offered == {-1, 0, 1}


@pytest.mark.parametrize("name", AGENTS)
def test_a_flight_does_not_depend_on_cells_that_were_never_sampled(name):
    episode, _ = flown(name, estimator="default")
    signal = np.random.default_rng(0).random(CITY.shape)
    signal[tuple(episode.cells.T)] = episode.values
    other = dataclasses.replace(CITY, signal=signal, transmitters=[(0, 0, 30)])
    assert_same(flown(name, other, estimator="default")[0].actions, episode.actions)
    assert len(episode.cells)


@pytest.mark.parametrize("name", ROUTED)
@pytest.mark.parametrize(
    ("truth", "rules"),
    [
        (CITY, {"turn_cost_m": 2, "max_leg_m": 9}),
        (CITY, {"return_home": True, "ceiling_m": 30, "clearance_m": 9}),
        (dataclasses.replace(CITY, no_fly=np.tri(30, 36, -8, bool)), {"samples": 50}),
        (small_volume(1, (70, 9), (25,)), {}),
        (small_volume(2, (9, 12), range(8, 60, 5), cell_m=20), {}),
    ],
)
def test_it_spends_its_samples_and_hits_nothing(name, truth, rules):
    episode, core = flown(name, truth, **rules)
    assert len(episode.cells) >= (13 if "samples" in rules else 6)  # hovering for 14 takes 60%
    assert not episode.infos["collided"][:-1].any()
    assert core.survey(0).home in (None, core.survey(0).position)


@pytest.mark.parametrize("name", AGENTS)
def test_it_flies_as_a_team(name):
    episode, _ = flown(name, uavs=3, samples=4, separation_m=16)
    assert len(episode.cells) >= (11 if name in ROUTED else 1)


@pytest.mark.parametrize("name", ["st-tbs-fitted", "l-tbs-fitted"])
def test_a_fitted_walk_climbs_and_ends_its_samples_with_its_battery(name):
    flights = [flown(name, seed=seed, samples=20, battery_j=20_000) for seed in range(4)]
    assert np.mean([len(episode.cells) for episode, _ in flights]) > 17.5
    assert np.mean([core.survey(0).energy_left_j for _, core in flights]) < 2000
    assert {layer for episode, _ in flights for layer in episode.cells[:, 0]} == {0, 1, 2, 3}


@pytest.mark.parametrize("name", ["lawnmower", "spiral"])
def test_a_pattern_is_stacked_or_keeps_to_one_layer(name, small_maps):
    def layers(options):
        return flown(f"{name},{options}", samples=12, battery_j=30_000)[0].cells[:, 0].tolist()

    assert layers("layer=2") == [2] * 12
    assert set(stacked := layers("bottom=1,top=3,passes=3")) == {1, 2, 3}
    assert (stacked[1], stacked[-1]) == (1, 3)
    with pytest.raises(ValueError, match="layer must be"):
        layers("layer=4")
    with pytest.raises(ValueError, match="option 'layer'"):
        make_agent(f"{name},layer=0", bare_env(small_maps))


@pytest.mark.parametrize("name", ["lawnmower", "coverage", "planner", "oracle"])
def test_only_the_adaptive_agents_heed_their_readings(name):
    turned = dataclasses.replace(CITY, signal=CITY.signal[:, ::-1, ::-1].clip(0.2))
    one, other = (flown(name, truth)[0].cells for truth in (CITY, turned))
    assert np.array_equal(one, other) == (name in ("lawnmower", "coverage"))


def test_the_planner_serves_each_objective_in_its_own_way():
    objectives = ("map", "locate", "outage,threshold_dbm=-70")
    flights = [flown("planner", objective=one)[0].cells for one in objectives]
    assert [len(cells) for cells in np.unique(flights, axis=0)] == [6] * 3


def test_a_policys_own_estimate_is_drawn_as_the_environment_draws_it():
    env = volume_env(small_volume(0, (64, 64)), estimator="gp")
    env.reset(seed=0)
    for action in (4, 13, 50, 14):
        picture = env.step(action)[0]["map"]
    blank = picture * (np.arange(len(picture)) < 5)[:, None, None]
    assert_same(OwnEstimate("gp").redrawn(blank, env.unwrapped.survey), picture, 1)


@pytest.fixture(scope="module")
def volumes(tmp_path_factory):
    path = tmp_path_factory.mktemp("volumes") / "volumes.h5"
    some = [dataclasses.replace(small_volume(seed), layout=str(seed)) for seed in range(10)]
    pack_maps(some, path)
    return path


@pytest.mark.parametrize(
    "algorithm", ["feature-ppo", "leg-ppo", "maskable-ppo", "dqn", "waypoint-ppo"]
)
def test_the_commands_train_record_and_compare(uavradio, volumes, undrawn, algorithm):
    task = f"--task 3d --maps {volumes} --samples 2 --battery-j 2000 --estimator kriging"
    tiny = "--steps 16 --envs 2 --steps-per-update 8 --batch-size 8 --evaluation-episodes 1"
    uavradio(f"train-policy --algorithm {algorithm} {tiny} {task}")
    assert json.loads(Path("runs/ppo/config.json").read_text())["steps_done"] == 16
    uavradio(f"collect --agent runs/ppo --episodes 1 {task}")
    assert Rollouts("rollouts.h5")[0].cells.shape[1] == 3
    assert "2,000 J" in uavradio(f"evaluate --agents runs/ppo --episodes 1 {task}")
    assert "flies volumes" in uavradio("evaluate --agents runs/ppo --episodes 1", status=1)


def test_what_cannot_fly_volumes_says_so(uavradio, policy_folder):
    for algorithm in ("sac", "posterior-ppo"):
        assert "for 3d" in uavradio(f"train-policy --task 3d --algorithm {algorithm}", status=1)
    with pytest.raises(ValueError, match="no volumes"):
        make_agent(policy_folder, volume_env())


def test_the_one_file_ppo_trains_and_flies(volumes, tmp_path):
    sizes = {"num_envs": 2, "num_steps": 4, "num_minibatches": 1, "total_timesteps": 8}
    clean_ppo.train(clean_ppo.Args(VOLUME, str(volumes), tmp_path / "own", **sizes))
    assert len(flown(f"uavradio_cli.clean_ppo:Agent,weights={tmp_path / 'own'}")[0].cells)
