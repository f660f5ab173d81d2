"""The rules of `UAVRadioMap3D-v0`. The tests of the contract run over it too."""

import dataclasses
import itertools

import gymnasium as gym
import numpy as np
import pytest
from scipy.sparse import dok_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from tests.helpers import MeanEstimator, bare_env, fly_randomly, small_map, small_volume
from uavradio_env import CONTINUOUS_ENV_ID, ENV_ID, VOLUME_ENV_ID, RadioVolume, parallel_env
from uavradio_env.flight.actions import CLIMB, DESCEND, LEFT, RIGHT, encode_action
from uavradio_env.flight.power import RotaryWing
from uavradio_env.flight.ways import CheapestWays

MOVES = np.array([(0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1), (1, 0, 0), (-1, 0, 0)])
HOVER_W, CRUISE_W = 79.86 + 88.63, 126.02  # the published constants, and the paper's P(10 m/s)


def wall(height_m=17.0, **attributes):
    """A street of 4 m cells with a wall across it, under layers at 10, 20, 30 and 150 m."""
    heights_m = np.zeros((1, 12))
    heights_m[0, 6] = height_m
    signal = np.linspace(0.1, 0.9, 48).reshape(4, 1, 12)
    known = {"heights_m": heights_m, "altitudes_m": [10, 20, 30, 150]} | attributes
    return RadioVolume(signal, cell_m=4, **known)


def started(volume, start, **arguments):
    env = bare_env(volume, VOLUME_ENV_ID, **({"samples": 3} | arguments))
    env.reset(seed=0, options={"start": start})
    return env


def test_the_power_is_the_papers():
    speed = np.linspace(0, 40, 401)
    induced = np.sqrt(np.sqrt(1 + speed**4 / (4 * 4.03**4)) - speed**2 / (2 * 4.03**2))
    parasite = 0.6 * 1.225 * 0.05 * 0.503 * speed**3 / 2
    published = 79.86 * (1 + 3 * speed**2 / 120**2) + 88.63 * induced + parasite
    np.testing.assert_allclose(RotaryWing().power_w(speed), published, rtol=2e-4)
    assert RotaryWing().power_w(0, [3, -3]) == pytest.approx([HOVER_W + 60, HOVER_W], abs=0.01)


def test_time_and_energy_add_up_over_a_wall():
    env = started(wall(), (0, 0, 2))
    flown = [(RIGHT, 0, 5), (CLIMB, 1), (RIGHT,), (CLIMB,), (CLIMB,), (RIGHT, 1, 1), (DESCEND,)]
    infos = [env.step(encode_action(*action))[4] for action in flown]
    assert [info["altitude_m"] for info in infos] == [10, 20, 20, 30, 30, 30, 20]
    assert [info["collided"] for info in infos] == [1, 0, 1, 0, 1, 0, 0]  # wall, clearance, ceiling
    level_s, climb_s, descent_s, hover_s = 7 * 4 / 10, 20 / 3, 10 / 3, 2 * 2
    spent_j = CRUISE_W * level_s + HOVER_W * (climb_s + descent_s + hover_s) + 20 * 20
    assert infos[-1]["time_s"] == pytest.approx(level_s + climb_s + descent_s + hover_s)
    assert infos[-1]["energy_j"] == pytest.approx(spent_j, rel=1e-4)
    assert infos[-1]["energy_left_j"] == pytest.approx(40_000 - infos[-1]["energy_j"])
    survey = env.unwrapped.survey
    assert survey.cells.tolist() == [[1, 0, 5], [2, 0, 7]]
    assert (survey.flown_m, survey.time_s) == (50, infos[-1]["time_s"])


@pytest.mark.parametrize(
    ("volume", "arguments", "closed"),
    [
        (wall(), {}, [1, 1, 0, 1]),
        (wall(), {"clearance_m": 3, "ceiling_m": 150}, [1, 0, 0, 0]),
        (wall(), {"no_fly": np.eye(1, 12, 6)}, [1, 1, 1, 1]),
    ],
)
def test_the_limits_close_cells_but_open_ground_needs_no_clearance(volume, arguments, closed):
    assert (
        started(volume, (0, 0, 0), **arguments).unwrapped.survey.obstacles[:, 0, 6].tolist()
        == closed
    )


@pytest.mark.parametrize(
    ("lowest_m", "clearance_m", "open_ground", "over_the_wall"),
    [(10, 5, [1, 0, 0], [1, 1, 0]), (10, 11, [1, 1, 0], [1, 1, 1]), (1.5, 5, [0, 0, 0], [1, 1, 0])],
)
def test_an_unknown_roof_is_as_high_as_the_layers_allow(
    lowest_m, clearance_m, open_ground, over_the_wall
):
    volume = wall(blocked=wall().blocked, heights_m=None, altitudes_m=[lowest_m, 20, 30, 150])
    closed = started(volume, (2, 0, 0), clearance_m=clearance_m).unwrapped.survey.obstacles[:3, 0]
    assert [closed[:, 0].tolist(), closed[:, 6].tolist()] == [open_ground, over_the_wall]


def test_no_flight_nears_a_true_roof_whose_height_is_unknown():
    for seed in range(6):
        truth = small_volume(seed, altitudes_m=(10, 18, 30, 40, 60))
        env = bare_env(dataclasses.replace(truth, heights_m=None), VOLUME_ENV_ID, battery_j=9000)
        fly_randomly(env, seed)
        layers, rows, cols = env.unwrapped.survey.path.T
        assert (truth.altitudes_m[layers] - truth.heights_m[rows, cols]).min() >= 5


def plain_flight(volume, cell, actions, rules):
    """The rules in joules, one cell at a time."""
    altitudes_m, (level, climb, descent, sample) = volume.altitudes_m, rules.costs
    above = altitudes_m[:, None, None] - np.where(volume.heights_m > 0, volume.heights_m, -99)
    is_free = (above >= rules.clearance_m) & (altitudes_m <= rules.ceiling_m)[:, None, None]
    free, cells, left = set(map(tuple, np.argwhere(is_free).tolist())), [], rules.battery_j
    for action in actions:
        way, measure, length = action % 4, action & 4, 2 ** (action // 8)
        if action >= 48:
            way, measure, length = 4 + action % 2, action >= 50, 1
        flown = 0
        while flown < length and (ahead := tuple(cell + MOVES[way])) in free:
            rise_m = altitudes_m[ahead[0]] - altitudes_m[cell[0]]
            cost = max(rise_m * climb, -rise_m * descent) or level * volume.cell_m
            if cost + sample > left:
                break
            cell, flown, left = ahead, flown + 1, left - cost
        left -= 0 if flown else level * volume.cell_m
        if measure and flown and cell not in cells:
            cells, left = [*cells, cell], left - sample
        yield (
            cell,
            left,
            cells,
            len(cells) == rules.samples or left < sample + level * volume.cell_m,
        )


def drawn_survey(seed):
    rng = np.random.default_rng(seed)
    altitudes_m = 8 + rng.uniform(1, 20, rng.integers(1, 7)).cumsum()
    volume = small_volume(seed, tuple(rng.integers(15, 40, 2)), altitudes_m, rng.choice([1, 4, 30]))
    limits = {"battery_j": (3e3, 6e4), "hover_s": (0, 3), "climb_m_s": (1, 6), "weight_n": (5, 40)}
    limits |= {"speed_m_s": (3, 20), "clearance_m": (0, 9), "ceiling_m": (30, 90)}
    rules = {name: rng.uniform(*ends) for name, ends in limits.items()}
    actions = np.where(
        rng.random(9000) < 0.3, rng.integers(48, 52, 9000), rng.integers(48, size=9000)
    )
    return volume, rules | {"samples": int(rng.integers(1, 60))}, actions


@pytest.mark.parametrize("seed", range(20))
def test_the_compiled_rules_are_the_plain_rules(seed):
    volume, rules, actions = drawn_survey(seed)
    env = bare_env(volume, VOLUME_ENV_ID, **rules).unwrapped
    start = tuple(env.reset(seed=seed)[1]["position"].tolist())
    assert start[0] == 0
    expected = plain_flight(volume, start, actions, env.survey.rules)
    for action, plain in zip(actions, expected, strict=True):
        is_open, before = env.action_masks(), env.survey.position
        seen, _, terminated, _, info = env.step(action)
        survey = env.survey
        cells = list(map(tuple, survey.cells.tolist()))
        assert (survey.position, pytest.approx(info["energy_left_j"]), cells, terminated) == plain
        assert is_open[action] == (survey.position != before)
        if terminated:
            break
    assert seen in env.observation_space
    assert (survey.values == volume.signal[tuple(survey.cells.T)]).all()


@pytest.mark.parametrize("seed", range(12))
def test_no_actions_strand_a_uav_that_must_return(seed):
    volume, rules, actions = drawn_survey(seed)
    rules |= {"samples": 100, "battery_j": 9000, "turn_cost_m": seed % 2 * 3}
    env = bare_env(volume, VOLUME_ENV_ID, return_home=True, **rules).unwrapped
    env.reset(seed=seed)
    steps = next(number for number, action in enumerate(actions, 1) if env.step(action)[2])
    survey = env.survey
    path, costs = survey.path, survey.rules.costs
    assert survey.position == survey.home
    assert not survey.obstacles[tuple(path.T)].any()
    moves = np.abs(np.diff(path[:, 1:], axis=0)).sum(1) * volume.cell_m
    flown_j = costs.of_move(moves, np.diff(volume.altitudes_m[path[:, 0]])).sum()
    least_j = flown_j + len(survey.cells) * costs.sample_j
    wasted_j = steps * volume.cell_m * costs.level_j_m  # at most, on moves that were blocked
    assert least_j - 1e-6 <= survey.energy_j <= (9000.001 if seed % 2 else least_j + wasted_j)


def test_the_way_home_is_kept_in_hand_over_a_wall():
    costs = RotaryWing().costs(10, 3, 2)
    there_and_back_j = 2 * (costs.of_move(8, 20) + costs.of_move(0, -20))
    lowest = []
    for spare_j in (1, -1):
        battery_j = there_and_back_j + costs.sample_j + spare_j
        env = started(wall(), (0, 0, 5), return_home=True, battery_j=battery_j)
        for action in ((CLIMB,), (CLIMB,), (RIGHT, 0, 1), (DESCEND,)):
            env.step(encode_action(*action))
        lowest.append((env.unwrapped.action_masks()[49], env.step(49)[4]["position"].tolist()))
    assert lowest == [(True, [0, 0, 7]), (False, [0, 0, 5])]


def test_the_cheapest_ways_are_dijkstras():
    volume = small_volume(3, (12, 14))
    env = bare_env(volume, VOLUME_ENV_ID).unwrapped
    env.reset(seed=0)
    survey, numbers = env.survey, np.arange(volume.signal.size).reshape(volume.shape)
    free, costs = set(map(tuple, np.argwhere(~survey.obstacles).tolist())), survey.rules.costs
    towards = dok_array((numbers.size,) * 2)
    for cell, move in itertools.product(free, MOVES):
        if (to := tuple(cell + move)) in free:
            rise_m = volume.altitudes_m[to[0]] - volume.altitudes_m[cell[0]]
            towards[numbers[to], numbers[cell]] = costs.of_move(4 * (not rise_m), rise_m)
    ways = CheapestWays(survey, survey.position)
    expected = dijkstra(towards.tocsr(), indices=numbers[survey.position])
    np.testing.assert_allclose(ways.energy_j.ravel(), expected)
    path = ways.path_from(far := max(free))
    rises_m = np.diff(volume.altitudes_m[path[:, 0]])
    assert costs.of_move(4 * (rises_m == 0), rises_m).sum() == pytest.approx(ways.energy_j[far])
    assert tuple(path[-1]) == survey.position


def test_no_actions_break_a_teams_separation_in_space():
    nearest, on_map = [], []
    for seed in range(8):
        volume, rng = small_volume(seed, (10, 10), (10, 14, 21, 50)), np.random.default_rng(seed)
        limits = {"separation_m": rng.uniform(5, 12), "clearance_m": 0, "samples": 20}
        env = parallel_env(VOLUME_ENV_ID, maps=volume, uavs=3, estimator=None, **limits)
        env.reset(seed=seed)
        flown = [1] * 3
        while env.agents:
            env.step({name: rng.choice([*range(16), *[48, 49, 50, 51] * 2]) for name in env.agents})
            team = list(env.surveys.values())
            legs = [one.path[start - 1 :] for one, start in zip(team, flown, strict=True)]
            legs = [np.c_[volume.altitudes_m[leg[:, 0]], 4 * leg[:, 1:]] for leg in legs]
            for one, other in itertools.combinations(legs, 2):
                nearest.append(cdist(one, other).min() / limits["separation_m"])
                on_map.append(cdist(one[:, 1:], other[:, 1:]).min())
            flown = [len(one.path) for one in team]
        assert env.state() in env.state_space
    assert 1 <= min(nearest) < 1.1
    assert min(on_map) == 0  # one passes over another


@pytest.mark.parametrize("objective", ["map", "outage", "locate", lambda _, truth: truth.ndim])
def test_every_objective_scores_a_volume(objective):
    volume = dataclasses.replace(wall(), dbm_range=(-110, -10), transmitters=[(0, 1.5, 40)])
    env = bare_env(volume, VOLUME_ENV_ID, samples=4, estimator=MeanEstimator(), objective=objective)
    (_, first), *steps = fly_randomly(env)
    signal, level = volume.signal[~volume.blocked], env.unwrapped.survey.values.mean()
    expected = {
        "map": np.sqrt(np.mean((signal - level) ** 2)),
        "outage": np.mean((signal < 0.2) != (level < 0.2)),
        "locate": np.hypot(4 * 4, 52.5 - 40),  # a flat estimate peaks in the middle
    }
    assert steps[-1][4]["error"] == pytest.approx(expected.get(objective, 3))
    if objective == "map":
        assert sum(step[1] for step in steps) == pytest.approx(
            100 * (first["error"] - expected["map"]), abs=1e-4
        )


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: bare_env(wall()).reset(), "Fly it in UAVRadioMap3D-v0"),
        (lambda: bare_env(wall(), CONTINUOUS_ENV_ID).reset(), r"volume.layer\(0\)"),
        (lambda: started(small_map(), None), "has no layers"),
        (lambda: gym.make(ENV_ID, battery_j=9e3), "no battery_j. UAVRadioMap3D-v0 has"),
        (lambda: gym.make(VOLUME_ENV_ID, range_m=500), "no range_m"),
        (lambda: gym.make(VOLUME_ENV_ID, battery_j=None), "battery_j must be"),
        (lambda: gym.make(CONTINUOUS_ENV_ID, task="3d"), "no continuous form"),
        (lambda: started(wall(), None, battery_j=77), "watt-hour"),
        (lambda: started(wall(), None, ceiling_m=9), "under ceiling_m=9"),
        (lambda: started(wall(), (0, 0)), r"\[layer, row, col\]"),
        (lambda: started(wall(), (1, 0, 6)), "within clearance_m"),
        (lambda: started(wall(), (4, 0, 0)), "outside"),
        (lambda: started(wall(), None).step(52), "0 to 51"),
        (lambda: CheapestWays(started(wall(), None).unwrapped.survey, (3, 0, 0)), "may not enter"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_a_new_battery_and_weight_hold_from_the_next_reset():
    env = started(wall(), (0, 0, 5)).unwrapped
    env.battery_j, env.weight_n = 9000, 40
    assert env.step(LEFT)[4]["energy_j"] == pytest.approx(0.4 * CRUISE_W, rel=1e-4)
    env.reset(options={"start": (0, 0, 5)})
    assert env.step(LEFT)[4]["energy_left_j"] == pytest.approx(
        9000 - 0.4 * RotaryWing(40).power_w(10)
    )
