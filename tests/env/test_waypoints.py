"""Flight by waypoints, against shortest ways that scipy finds."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

from tests.helpers import assert_same, bare_env, drawn_map, small_map, small_volume
from uavradio_env import CONTINUOUS_ENV_ID, ENV_ID, VOLUME_ENV_ID, RadioMap, parallel_env
from uavradio_env.flight.places import ring, waypoint_action
from uavradio_env.flight.ways import CheapestWays
from uavradio_env.presets import V1_IDS
from uavradio_env.rollouts import Rollouts, record_episode, write_rollouts

OPEN = RadioMap(np.full((200, 200), 0.5))


def by_waypoints(maps, env_id=ENV_ID, **arguments):
    return bare_env(maps, env_id, **{"actions": "waypoints"} | arguments)


def moves_from(blocked, cell):
    number = np.arange(blocked.size).reshape(blocked.shape)
    pairs = np.hstack([[one[:-1].ravel(), one[1:].ravel()] for one in (number, number.T)])
    pairs = pairs[:, ~blocked.take(pairs).any(0)]
    graph = csr_array((np.ones(pairs.shape[1]), tuple(pairs)), (blocked.size,) * 2)
    return csgraph.dijkstra(graph, False, number[cell]).reshape(blocked.shape)


@pytest.mark.parametrize(
    ("action", "offset"),
    [((0, 0.75), (0, 45)), ((-0.5, -0.5), (-10, -10)), ((1, 0), (25, 0)), ((0, -7), (0, -25))],
)
def test_an_action_names_the_place_that_the_manual_says(action, offset):
    env = by_waypoints(OPEN, samples=10, range_m=200)
    env.reset(seed=0, options={"start": (100, 100)})
    info = env.step(np.array(action))[-1]
    assert_same(info["position"], np.add(100, offset))
    assert (info["sampled"], info["range_left_m"]) == (True, 200 - np.abs(offset).sum())


@pytest.mark.parametrize("seed", range(4))
def test_it_reaches_any_named_cell_by_a_shortest_way(seed):
    radio_map, rng = small_map(seed), np.random.default_rng(seed)
    env = by_waypoints(radio_map, samples=30, range_m=10_000)
    env.reset(seed=seed)
    for _ in range(30):
        before = env.unwrapped.survey
        moves = moves_from(radio_map.blocked, before.position)
        moves[tuple(before.cells.T)] = np.inf
        cell = rng.choice(np.argwhere((moves > 0) & (moves < 96)))
        info = env.step(waypoint_action(before, cell))[-1]
        assert_same(info["position"], cell)
        assert before.range_left_m - info["range_left_m"] == moves[tuple(cell)]
    assert not radio_map.blocked[tuple(env.unwrapped.survey.path.T)].any()


def test_in_a_volume_the_way_is_the_cheapest():
    env, rng = by_waypoints(small_volume(), VOLUME_ENV_ID, battery_j=1e6), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(20):
        before = env.unwrapped.survey
        free = ~before.obstacles
        free[tuple(before.cells.T)] = free[before.position] = False
        cell = rng.choice(np.argwhere(free))
        least_j = CheapestWays(before, cell).energy_j[before.position]
        info = env.step(waypoint_action(before, cell))[-1]
        if least_j < np.inf:
            assert_same(info["position"], cell)
            flying_j = info["energy_j"] - before.energy_j - before.rules.costs.sample_j
            # The search rounds each climb and its descent up to a whole cell.
            assert flying_j == pytest.approx(least_j, abs=before.rules.costs.of_move(4))


def test_a_place_that_it_cannot_use_gives_way_to_the_nearest():
    env = by_waypoints(drawn_map("......###", "......#.#", "......###"), samples=3, range_m=99)
    env.reset(options={"start": (1, 0)})
    for _ in range(3):
        assert env.step(waypoint_action(env.unwrapped.survey, (1, 7)))[-1]["sampled"]
    assert sorted(env.unwrapped.survey.cells.tolist()) == [[0, 5], [1, 5], [2, 5]]


RULES = [{}, {"turn_cost_m": 3}, {"return_home": True}, {"return_home": True, "turn_cost_m": 2}]


@pytest.mark.parametrize("actions", ["waypoints", "ring"])
@pytest.mark.parametrize("rules", RULES, ids=str)
@pytest.mark.parametrize("env_id", [ENV_ID, VOLUME_ENV_ID])
@pytest.mark.parametrize("uavs", [1, 3])
def test_every_step_measures_and_keeps_the_rules(uavs, env_id, rules, actions):
    no_fly = np.zeros((40, 56), bool)
    no_fly[15:25, 20:24] = True
    task = {"maps": small_map(), "range_m": (60, 200), "no_fly": no_fly}
    task = task if env_id == ENV_ID else {"maps": small_volume(), "battery_j": (6000, 20_000)}
    env = parallel_env(
        env_id, uavs=uavs, samples=8, estimator=None, actions=actions, **task, **rules
    )
    for seed in range(8):
        env.reset(seed=seed)
        space, wasted = env.action_space("uav_0"), dict.fromkeys(env.agents, 0)
        space.seed(seed)
        while env.agents:
            before = env.surveys
            env.step({name: space.sample() * (seed > 0) for name in env.agents})
            for name, survey in env.surveys.items():
                is_wasted = survey.samples_left == before[name].samples_left
                wasted[name] += is_wasted and survey.landed and not before[name].landed
                if is_wasted and not survey.landed:  # it waits where a teammate shuts it in
                    others = [*before.values(), *env.surveys.values()]
                    gaps = [math.dist(one.position, survey.position) for one in others]
                    assert survey.position == before[name].position
                    assert min(filter(None, gaps)) < survey.rules.separation_m + 1
        for survey in env.surveys.values():
            assert not survey.obstacles[tuple(survey.path.T)].any()
            assert survey.flown_m <= survey.range_m - survey.range_left_m + 1e-6
            assert survey.home in (None, survey.position)
            if env_id == ENV_ID:
                moves = np.diff(survey.path, axis=0)
                turns = (1 - (moves[1:] * moves[:-1]).sum(1)).sum()
                spent_m = len(moves) + turns * survey.rules.turn_cost_m
                assert spent_m == pytest.approx(survey.range_m - survey.range_left_m)
            assert len(np.unique(survey.cells, axis=0)) == len(survey.cells) > uavs
        assert max(wasted.values()) <= 1


def test_a_uav_flies_round_its_teammate():
    env = parallel_env(maps=OPEN, uavs=2, samples=4, estimator=None, actions="waypoints")
    env.reset(options={"start": [(100, 80), (100, 100)]})
    env.step({"uav_0": waypoint_action(env.surveys["uav_0"], (100, 120)), "uav_1": [0, 0]})
    path = env.surveys["uav_0"].path
    assert path[-1].tolist() == [100, 120]
    assert np.hypot(*(path - 100).T).min() >= 5
    assert len(path) - 1 == 40 + 2 * 5


def test_a_uav_that_is_shut_in_waits_for_its_teammate():
    corridor = RadioMap(np.full((1, 60), 0.5))
    env = parallel_env(V1_IDS["locate"], maps=corridor, uavs=2, samples=5, estimator=None)
    env.reset(options={"start": [(0, 0), (0, 5)]})
    while env.agents:
        env.step({"uav_0": [0, 0.3], "uav_1": [0, 0.4]})
    assert len(env.surveys["uav_0"].cells) == 10


@pytest.mark.parametrize("layers", [2, 4, 13])
def test_the_ring_climbs_and_descends_one_layer(layers):
    volume = small_volume(altitudes_m=100 + np.arange(layers))
    env = by_waypoints(volume, VOLUME_ENV_ID, actions="ring", battery_j=1e5, ceiling_m=200)
    env.reset(options={"start": (0, 10, 10)})
    heights = [env.step(action)[-1]["position"][0] for action in [48] * (layers - 1) + [72]]
    assert heights == [*range(1, layers), layers - 2]


def test_on_a_small_battery_a_stride_spends_it_with_the_samples_that_it_pays_for():
    volume = small_volume(shape=(200, 200), altitudes_m=(100,))
    env = by_waypoints(volume, VOLUME_ENV_ID, battery_j=10_000)
    env.reset(options={"start": (0, 100, 0)})
    while not env.step([0, 0.5, 0])[2]:
        pass
    survey = env.unwrapped.survey
    assert len(survey.cells) * survey.rules.costs.sample_j == pytest.approx(6000, rel=0.1)


def test_the_ring_is_waypoints_by_number(small_maps):
    numbered, named = (by_waypoints(small_maps, actions=one) for one in ("ring", "waypoints"))
    assert_same(numbered.reset(seed=1), named.reset(seed=1))
    for action in range(0, 48, 5):
        assert_same(numbered.step(action), named.step(ring(2)[action]))
    with pytest.raises(ValueError, match="from 0 to 47"):
        numbered.step(-1)
    for wrong in ([0, np.nan], [0, 0, 1], 3):
        with pytest.raises(ValueError, match="two finite numbers"):
            named.step(wrong)


def test_momentum_plays_no_part(small_maps):
    one, other = (by_waypoints(small_maps, env_id) for env_id in (ENV_ID, CONTINUOUS_ENV_ID))
    assert_same((one.reset(seed=0), one.step([1, 0])), (other.reset(seed=0), other.step([1, 0])))


def test_a_batch_gives_the_episodes_of_single_environments():
    task = {"maps": "urban,size=64,placement=anywhere", "samples": 3}
    batch = gym.make_vec(V1_IDS["locate"], 48, **task)
    singles = gym.make_vec(V1_IDS["locate"], 3, vectorization_mode="sync", **task)
    assert_same(batch.reset(seed=5)[0][:3], singles.reset(seed=5)[0])
    for actions in np.random.default_rng(0).uniform(-1, 1, (12, 48, 2)).astype(np.float32):
        assert_same([one[:3] for one in batch.step(actions)[:3]], singles.step(actions[:3])[:3])


@pytest.mark.parametrize("task", V1_IDS)
def test_a_v1_has_the_test_episodes_of_its_v0(task):
    ids = V1_IDS[task], V1_IDS[task].replace("-v1", "-v0")
    budgets = {"samples": 50, "battery_j": 40_000.0} if task == "3d" else {}  # these differ there
    new, old = (gym.make(one, split="test", estimator=None, **budgets) for one in ids)
    assert_same(new.reset(seed=4)[1], old.reset(seed=4)[1])
    assert new.unwrapped.survey.rules == old.unwrapped.survey.rules
    assert_same(new.unwrapped.radio_map.signal, old.unwrapped.radio_map.signal)


@pytest.mark.parametrize("uavs", [1, 2])
def test_a_rollout_replays(uavs, located, tmp_path):
    from agents import make_agent

    env = parallel_env(V1_IDS["locate"], maps=located, uavs=uavs, samples=3)
    flown = record_episode(env, make_agent("random", env, 0), 3, observations=True)
    write_rollouts([flown], tmp_path / "one.h5")
    (episode,) = Rollouts(tmp_path / "one.h5")
    assert episode.env_id == V1_IDS["locate"]
    again = episode.make_env()
    seen = [one[0] if uavs == 1 else list(one[0].values()) for one in episode.replay(again)]
    assert_same(np.array(seen), episode.observations["observation"])
