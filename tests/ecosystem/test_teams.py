import itertools
import json
import pickle
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from scipy.spatial.distance import cdist, pdist
from stable_baselines3 import PPO

from agents import make_agent, make_vec_env
from agents.registry import AGENTS, needs_of
from agents.routing.follower import RouteFollower
from agents.routing.plan import evenly_along
from agents.routing.teamwork import territory
from tests.helpers import STORED, MeanEstimator, assert_same, drawn_map, maps_for, random_actions
from uavradio_env import CONTINUOUS_ENV_ID, ENV_ID, VOLUME_ENV_ID, Estimate, RadioMap, parallel_env
from uavradio_env.flight.actions import DOWN, RIGHT, UP, encode_action
from uavradio_env.rendering.painters import UAV_COLOURS
from uavradio_env.rollouts import Rollouts, record_episode, write_rollouts

pytestmark = pytest.mark.filterwarnings("ignore:The policy learnt from")
both_ids = pytest.mark.parametrize("env_id", [ENV_ID, CONTINUOUS_ENV_ID])
all_ids = pytest.mark.parametrize("env_id", [ENV_ID, CONTINUOUS_ENV_ID, VOLUME_ENV_ID])


def team_env(maps, env_id=ENV_ID, **arguments):
    return parallel_env(
        env_id, maps=maps_for(env_id, maps), **({"uavs": 3, "estimator": None} | arguments)
    )


def random_steps(env, seed):
    for uav, space in enumerate(env.action_spaces.values()):
        space.seed(10 * seed + uav)
    yield env.reset(seed=seed)
    while env.agents:
        yield env.step({name: env.action_space(name).sample() for name in env.agents})


@all_ids
def test_pettingzoos_own_tests_pass_with_no_warning(env_id, small_maps):
    def make():
        return team_env(small_maps, env_id, samples=3, estimator=MeanEstimator(), noise_db=1)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(make())
        parallel_seed_test(make)


@all_ids
def test_one_uav_flies_exactly_the_gymnasium_episode(env_id, small_maps):
    budget = {"battery_j": (1e3, 9e3)} if env_id == VOLUME_ENV_ID else {"range_m": (40, 200)}
    arguments = {"samples": 5, "estimator": MeanEstimator(), "noise_db": 2, **budget}
    team = team_env(small_maps, env_id, uavs=1, **arguments)
    single = gym.make(env_id, maps=maps_for(env_id, small_maps), **arguments)
    for seed in range(2):
        single.action_space.seed(10 * seed)
        for step, results in enumerate(random_steps(team, seed)):
            alone = single.step(single.action_space.sample()) if step else single.reset(seed=seed)
            assert_same([result["uav_0"] for result in results], alone)


def test_a_team_shares_its_samples_its_belief_and_its_reward(small_maps):
    env = team_env(small_maps, samples=3, estimator="kriging", return_home=True)
    (_, first), *steps = random_steps(env, 0)
    for seen, rewards, ended, _, _ in steps:
        assert len(set(rewards.values())) == len(set(ended.values())) == 1
        assert all(one in env.observation_space(name) for name, one in seen.items())
        assert_same(seen["uav_0"]["map"][[0, 1, 3]], seen["uav_2"]["map"][[0, 1, 3]])
    assert len(np.unique(env.surveys["uav_1"].cells, axis=0)) == 9
    drop = first["uav_0"]["error"] - steps[-1][4]["uav_0"]["error"]
    assert sum(step[1]["uav_2"] for step in steps) == pytest.approx(100 * drop)
    assert env.state() in env.state_space
    assert_same(env.state()[2:36:4], env.surveys["uav_0"].values)


def test_each_uav_sees_its_teammates():
    env = team_env(RadioMap(np.zeros((64, 64))), render_mode="rgb_array")
    seen, _ = env.reset(options={"start": [(10, 10), (10, 30), (50, 40)]})
    position = seen["uav_1"]["map"][2]
    assert (position[10, 10], position[10, 30], position[50, 40]) == (64, 255, 64)
    assert_same(seen["uav_1"]["teammates"] * 64, np.array([50.5, 40.5, 64, 10.5, 10.5, 64]))
    assert seen["uav_1"]["state"][10] * 32 == 15  # leftwards, up to 5 m from uav_0
    assert all((env.render() == colour).all(2).any() for colour in UAV_COLOURS[:3])


@both_ids
@pytest.mark.parametrize("return_home", [False, True])
def test_no_actions_break_the_separation(env_id, return_home):
    nearest = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        truth = RadioMap(rng.random((24, 30)), rng.random((24, 30)) < 0.03, rng.choice([0.5, 1, 7]))
        cells, limits = rng.uniform(0.5, 5), {"range_m": 150 * truth.cell_m}
        limits |= {"separation_m": cells * truth.cell_m, "return_home": return_home}
        env, flown = team_env(truth, env_id, uavs=4, observation="vector", **limits), [1] * 4
        for _ in random_steps(env, seed):
            team = list(env.surveys.values())
            nearest.append(pdist(team[0].positions).min() / cells)
            if env_id == ENV_ID and not return_home:  # nor do whole legs, however they are timed
                legs = [one.path[start - 1 :] for one, start in zip(team, flown, strict=True)]
                nearest += [cdist(*two).min() / cells for two in itertools.combinations(legs, 2)]
                flown = [len(one.path) for one in team]
        assert not any(truth.blocked[tuple(one.path.T)].any() for one in team)
        assert all(one.home in (None, one.position) for one in team)
    assert 1 <= min(nearest) < 1.2


@all_ids
def test_no_flight_home_passes_a_teammate_that_is_still_flying(env_id, small_maps):
    nearest_m = []
    budget = {"battery_j": 6000} if env_id == VOLUME_ENV_ID else {"range_m": 120}
    rules = {"samples": 4, "separation_m": 10, "return_home": True, "observation": "vector"}
    env = team_env(small_maps, env_id, uavs=4, **rules, **budget)

    def metres(survey, cells):
        level_m = np.array(cells)[:, -2:] * survey.cell_m
        altitudes_m = survey.site.altitudes_m
        return (
            level_m if altitudes_m is None else np.c_[level_m, altitudes_m[np.array(cells)[:, 0]]]
        )

    for seed in range(30):
        flown = [1] * 4
        for _ in random_steps(env, seed):
            team = list(env.surveys.values())
            flying = [one.position for one in team if not one.landed]
            for one, start in zip(team, flown, strict=True):
                if one.landed and flying and len(one.path) > start:
                    ways = metres(one, one.path[start:]), metres(one, flying)
                    nearest_m.append(cdist(*ways).min())
            flown = [len(one.path) for one in team]
        assert all(one.position == one.home and one.range_left_m >= 0 for one in team)
    assert 10 <= min(nearest_m) < 13


def test_a_uav_waits_until_a_teammate_has_left_its_way_home():
    street = drawn_map("." * 21, *["#" * 10 + "." + "#" * 10] * 12)
    env = team_env(street, uavs=2, samples=1, separation_m=4, return_home=True)
    env.reset(options={"start": [(0, 0), (12, 10)]})

    def places(first, second):
        actions = encode_action(*first), encode_action(*second)
        infos = env.step(dict(zip(env.agents, actions, strict=True)))[4]
        return [tuple(info["position"]) for info in infos.values()]

    assert places((RIGHT, False, 4), (DOWN,)) == [(0, 16), (12, 10)]
    assert places((RIGHT,), (UP, False, 4)) == [(0, 17), (0, 10)]
    assert places((RIGHT, True), (UP,)) == [(0, 18), (0, 10)]
    assert places((UP,), (DOWN, False, 2)) == [(0, 0), (4, 10)]


def test_copies_that_were_never_seeded_fly_their_own_maps(small_maps):
    team, sb3 = team_env(small_maps), make_vec_env(1, maps=small_maps, estimator=None, uavs=3)
    teams = [pickle.loads(pickle.dumps(team)).reset()[0]["uav_0"]["state"] for _ in range(4)]
    batches = [pickle.loads(pickle.dumps(sb3)).reset()["state"][0] for _ in range(4)]
    assert min(len(np.unique(states, axis=0)) for states in (teams, batches)) > 1


def test_two_that_fly_head_on_stop_at_the_separation():
    env = team_env(drawn_map("." * 30), uavs=2, samples=2, separation_m=4)
    env.reset(options={"start": [(0, 0), (0, 29)]})
    infos = env.step({"uav_0": 3 + 8 * 4, "uav_1": 2 + 8 * 4})[4]
    assert [(one["position"][1], one["collided"]) for one in infos.values()] == [(16, 0), (20, 1)]
    assert env.action_masks()["uav_0"][:4].tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda maps: gym.make(ENV_ID, uavs=3), "use parallel_env"),
        (lambda maps: parallel_env("CartPole-v1"), "not one of"),
        (lambda maps: team_env(maps, uavs=0), "uavs must be"),
        (lambda maps: team_env(maps, separation_m=500).reset(), "Lower separation_m"),
        (lambda maps: team_env(maps).reset(options={"start": (1, 1)}), "for each UAV"),
        (lambda maps: team_env(maps).reset(options={"start": [(1, 1)] * 3}), "far apart"),
        (lambda maps: team_env(maps).reset(options={"strat": 0}), "Did you mean"),
    ],
)
def test_a_mistake_is_named(small_maps, mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(small_maps[0])


@both_ids
def test_a_team_is_recorded_replayed_and_copied(env_id, small_maps, tmp_path):
    env = team_env(small_maps, env_id, samples=3, estimator="kriging", noise_db=1)
    write_rollouts(
        [record_episode(env, make_agent("random", env, 0), 0, observations=True)], tmp_path / "r.h5"
    )
    for episode in (
        *Rollouts(tmp_path / "r.h5"),
        *Rollouts(STORED.with_name("v2") / "rollouts.h5"),
    ):
        results = list(episode.replay(again := episode.make_env()))
        assert_same([step[1]["uav_1"] for step in results[1:]], list(episode.rewards), atol=1e-4)
        assert_same(
            [one[0]["uav_2"]["state"] for one in results],
            list(episode.observations["state"][:, 2]),
            atol=1e-6,
        )
        assert_same(again.surveys["uav_0"].cells, episode.cells)
    assert_same(list(random_steps(pickle.loads(pickle.dumps(env)), 1)), list(random_steps(env, 1)))


def test_sb3_sees_each_uav_of_each_team_as_an_environment(small_maps):
    arguments = {"uavs": 2, "samples": 2, "estimator": "kriging"}
    batch, team = (
        make_vec_env(2, 7, maps=small_maps, **arguments),
        team_env(small_maps, **arguments),
    )
    assert batch.num_envs == 4
    assert_same(
        list(batch.reset()["map"][2:]), [one["map"] for one in team.reset(seed=8)[0].values()]
    )
    ends = 0
    for actions in random_actions(0, 30, 4):
        seen, rewards, dones, _ = batch.step(actions)
        own, paid, ended, *_ = team.step(dict(zip(team.agents, actions[2:], strict=True)))
        assert_same(
            (list(rewards[2:]), list(dones[2:])),
            (list(paid.values()), list(ended.values())),
            atol=1e-5,
        )
        own, ends = (team.reset()[0], ends + 1) if dones[2] else (own, ends)
        assert_same(seen["map"][3], own["uav_1"]["map"])
    assert ends > 1


@pytest.mark.parametrize("uavs", [2, 3, 7])
def test_the_territories_divide_the_free_cells_evenly(urban_maps, uavs):
    env = team_env(urban_maps[0], uavs=uavs)
    env.reset(seed=0)
    owned = np.array([territory(survey) for survey in env.surveys.values()])
    assert (owned.sum(0) == 1).all()
    free = (owned & ~urban_maps[0].blocked).sum((1, 2))
    assert free.min() > 0.9 * free.max()


@both_ids
@pytest.mark.parametrize("name", AGENTS)
def test_every_agent_flies_as_a_team(name, env_id, small_maps):
    env = team_env(small_maps[2], env_id, samples=4, range_m=150, **needs_of(name))
    episode = record_episode(env, make_agent(name, env, 0), 0)
    assert len(episode.cells) >= 9
    if name in ("lawnmower", "spiral", "coverage"):
        for uav, survey in enumerate(env.surveys.values()):
            last = episode.infos["position"][episode.infos["sampled"][:, uav], uav][-2:]
            assert territory(survey)[tuple(last.T)].any()


def test_a_route_goes_round_a_teammate_that_has_landed_on_it():
    env = team_env(RadioMap(np.zeros((21, 64))), uavs=2, samples=4, range_m=100)
    options = {"start": [(10, 0), (10, 30)]}

    class Straight(RouteFollower):
        def plan(self, survey, observation):
            end = (10, 63) if survey.uav == 0 else (10, 34)
            return evenly_along(self.router(survey).joining([end]), survey)

    episode = record_episode(env, make_agent(Straight, env, 0), 0, options)
    assert episode.infos["collided"].any()
    assert episode.infos["position"][-1].tolist() == [[10, 63], [10, 34]]
    assert len(episode.cells) == 8


def test_three_uavs_with_100_m_each_beat_one(uavradio):
    errors = []
    for uavs in (1, 3):
        line = f"evaluate --agents spiral --range-m 100 --episodes 8 --samples {24 // uavs}"
        uavradio(line, "--uavs", uavs, "--out", f"{uavs}.json")
        errors.append(json.loads(Path(f"{uavs}.json").read_text())["boards"][0]["agents"]["spiral"])
    assert errors[1]["rmse"] < 0.9 * errors[0]["rmse"]
    assert 250 < errors[1]["flown_m"] <= 300


@pytest.mark.parametrize("algorithm", ["ppo", "waypoint-ppo"])
def test_the_commands_train_record_and_show_a_team(uavradio, packed, undrawn, algorithm):
    task = f"--maps {packed} --uavs 2 --samples 2 --range-m 40 --estimator kriging"
    tiny = "--steps 32 --envs 2 --steps-per-update 8 --batch-size 8 --evaluation-episodes 1"
    assert "--uavs 2" in uavradio(f"train-policy --algorithm {algorithm} {tiny} {task}")
    assert json.loads(Path("runs/ppo/config.json").read_text())["steps_done"] == 32
    uavradio(f"collect --agent runs/ppo --episodes 1 {task}")
    assert Rollouts("rollouts.h5")[0].actions.shape[1:] == (2,)
    assert "Saved" in uavradio("fly --rollout rollouts.h5 --save team.png")
    assert "one UAV" in uavradio(f"collect --minari uav/team-v0 {task}", status=1)


def test_one_shared_policy_learns_from_the_teams_reward():
    """Episodes last one step. The team earns 10 for each UAV that measures: untrained, half do."""

    class Counting:
        def estimate(self, blocked, cells, values):
            return Estimate(np.full(blocked.shape, 0.1 * len(cells)))

    task = {"uavs": 3, "samples": 1, "range_m": 1, "observation": "vector", "estimator": Counting()}
    envs = make_vec_env(8, maps=RadioMap(np.full((30, 30), 0.3)), **task)
    options = {"n_steps": 8, "batch_size": 96, "n_epochs": 8, "learning_rate": 3e-3, "vf_coef": 0}
    model = PPO("MultiInputPolicy", envs, seed=0, **options).learn(1920)
    assert np.mean([episode["r"] for episode in model.ep_info_buffer]) > 22
