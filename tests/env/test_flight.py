import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from tests.helpers import bare_env, drawn_map, fly_randomly, small_map
from uavradio_env import RadioMap
from uavradio_env.flight.actions import DOWN, LEFT, RIGHT, UP, encode_action

OPEN = RadioMap(np.full((80, 80), 0.5))
STREET = drawn_map("......#..", ".........", ".........")


def started(radio_map, start, **arguments):
    env = bare_env(radio_map, **({"samples": 3} | arguments))
    env.reset(seed=0, options={"start": start})
    return env


@pytest.mark.parametrize("action", range(48))
def test_an_action_is_a_direction_a_measurement_and_a_length(action):
    *_, info = started(OPEN, (40, 40)).step(action)
    move = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)][action % 4]) * 2 ** (action // 8)
    assert info["position"].tolist() == (40 + move).tolist()
    assert info["sampled"] == (action // 4 % 2 == 1)
    assert info["range_left_m"] == 1500 - 2 ** (action // 8)


def test_a_leg_stops_before_a_building_and_a_stuck_uav_pays_one_cell_and_no_sample():
    env = started(STREET, (0, 0), range_m=100)
    *_, info = env.step(encode_action(RIGHT, False, 5))
    assert (info["position"].tolist(), info["collided"], info["range_left_m"]) == ([0, 5], True, 95)
    *_, info = env.step(encode_action(UP, True, 2))
    assert (info["collided"], info["sampled"], info["range_left_m"]) == (True, False, 94)
    assert info["samples_left"] == 3


def test_a_cell_is_sampled_once():
    env = started(STREET, (1, 0))
    moves = [(RIGHT, True), (LEFT, False), (RIGHT, True), (DOWN, True)]
    assert [env.step(encode_action(*move))[4]["sampled"] for move in moves] == [1, 0, 0, 1]
    survey = env.unwrapped.survey
    assert survey.cells.tolist() == [[1, 1], [2, 1]]
    assert survey.values.tolist() == STREET.signal[1:, 1].tolist()
    assert survey.path.tolist() == [[1, 0], [1, 1], [1, 0], [1, 1], [2, 1]]


def test_limits_are_in_metres():
    coarse = RadioMap(OPEN.signal, cell_m=10)
    assert bare_env(coarse).reset(seed=0)[1]["range_left_m"] == 15_000
    env = started(coarse, (40, 40), range_m=200, max_leg_m=35, turn_cost_m=20)
    left = [env.step(encode_action(way, k=5))[4]["range_left_m"] for way in (UP, LEFT, RIGHT)]
    assert left == [200 - 30, 170 - 20 - 30, 120 - 40 - 30]
    _, _, terminated, _, info = env.step(encode_action(DOWN, k=5))
    assert (terminated, info["position"].tolist(), info["collided"]) == (True, [40, 40], False)


def test_fractions_of_a_metre_add_up():
    env = started(RadioMap(OPEN.signal, cell_m=0.1), (40, 40), range_m=0.3)
    assert [env.step(UP)[2] for _ in range(3)] == [False, False, True]


def test_a_pair_of_ranges_draws_one_for_each_episode():
    env = bare_env(OPEN, range_m=(250, 500))
    ranges = [env.reset(seed=seed)[1]["range_left_m"] for seed in range(200)]
    assert stats.kstest(ranges, stats.uniform(250, 250).cdf).pvalue > 0.01


def test_starts_are_uniform_over_regions_that_hold_the_samples():
    yards = drawn_map("..#...#.", "###...#.", "..#####.", "..#####.")
    env = bare_env(yards, samples=4)
    starts = [tuple(env.reset(seed=seed)[1]["position"]) for seed in range(1400)]
    cells, counts = np.unique(starts, axis=0, return_counts=True)
    assert len(cells) == 14
    assert [0, 0] not in cells.tolist()
    assert stats.chisquare(counts).pvalue > 0.01


def test_noise_has_the_stated_deviation_in_db():
    env = bare_env(OPEN, samples=2000, range_m=1e9, noise_db=3)
    readings = [step[4]["rss_dbm"] for step in fly_randomly(env)[1:] if step[4]["sampled"]]
    assert np.std(readings) == pytest.approx(3, rel=0.06)
    assert np.mean(readings) == pytest.approx(OPEN.to_dbm(0.5), abs=0.25)
    np.testing.assert_allclose(OPEN.to_dbm(env.unwrapped.survey.values), readings, atol=1e-4)


def plain_flight(radio_map, position, actions, samples, range_m, max_leg_m, turn_cost_m):
    """The rules, one cell at a time. Yields the position, range and samples after each step."""
    moves, heading, cells = [(-1, 0), (1, 0), (0, -1), (0, 1)], None, []
    free = set(map(tuple, np.argwhere(~radio_map.blocked).tolist()))
    for action in actions:
        move, flown = moves[action % 4], 0
        range_m -= turn_cost_m * (1 - np.dot(heading or move, move))
        while flown < 2 ** (action // 8) and (flown + 1) * radio_map.cell_m <= min(
            range_m, max_leg_m
        ):
            if (ahead := (position[0] + move[0], position[1] + move[1])) not in free:
                break
            position, flown = ahead, flown + 1
        heading, range_m = move, max(range_m - max(flown, 1) * radio_map.cell_m, 0)
        if action & 4 and flown and position not in cells:
            cells.append(position)
        yield position, range_m, cells, len(cells) == samples or range_m < radio_map.cell_m


@pytest.mark.parametrize("seed", range(25))
def test_the_compiled_rules_are_the_plain_rules(seed):
    rng = np.random.default_rng(seed)
    base = small_map(seed, tuple(rng.integers(20, 70, 2)))
    radio_map = RadioMap(base.signal, base.blocked, cell_m=rng.choice([0.5, 1, 4]))
    rules = {
        "samples": int(rng.integers(1, 90)),
        "range_m": rng.uniform(50, 3000),
        "max_leg_m": rng.uniform(4, 60),
        "turn_cost_m": rng.choice([0, 2.5]),
    }
    env, actions = bare_env(radio_map, **rules), rng.integers(48, size=7000)
    start = tuple(env.reset(seed=seed)[1]["position"].tolist())
    for action, expected in zip(
        actions, plain_flight(radio_map, start, actions, **rules), strict=True
    ):
        _, _, terminated, _, info = env.step(action)
        survey = env.unwrapped.survey
        cells = list(map(tuple, survey.cells.tolist()))
        assert (survey.position, pytest.approx(info["range_left_m"]), cells, terminated) == expected
        if terminated:
            break
    assert not radio_map.blocked[tuple(survey.path.T)].any()


def test_masks_rule_out_the_directions_that_are_shut():
    assert started(STREET, (0, 5)).unwrapped.action_masks().tolist() == [0, 1, 1, 0] * 12
    walled_in = drawn_map(".#...", "##...")
    assert started(walled_in, (0, 0)).unwrapped.action_masks().all()


@pytest.mark.parametrize("action", [-1, 48, 1.5, "up", [1, 2], None])
def test_a_bad_action_is_refused_and_changes_nothing(action):
    env = started(STREET, (1, 1))
    env.step(UP)
    with pytest.raises(ValueError, match="0 to 47"):
        env.step(action)
    assert env.unwrapped.survey.range_left_m == 1499


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ({"samples": 0}, {}, "samples must be"),
        ({"samples": 500}, {}, "too few for a flight of 500"),
        ({"sample": 5}, {}, "Did you mean 'samples'"),
        ({"range_m": (9, 3)}, {}, "range_m"),
        ({"range_m": "far"}, {}, "range_m"),
        ({"max_leg_m": 0.5}, {}, "cannot move"),
        ({"noise_db": float("nan")}, {}, "noise_db"),
        ({"reward": "finall"}, {}, "Did you mean 'final'"),
        ({"estimator": "krigging"}, {}, "Did you mean 'kriging'"),
        ({"estimator": 3}, {}, "method estimate"),
        ({}, {"start": (0, 6)}, "inside a building"),
        ({}, {"start": (-1, 0)}, "outside"),
        ({}, {"map": 1}, "from 0 to 0"),
        ({}, {"strat": (0, 0)}, "Did you mean 'start'"),
    ],
)
def test_bad_settings_are_refused(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        bare_env(STREET, **({"samples": 3} | arguments)).reset(options=options)


def test_stepping_needs_an_episode():
    env = bare_env(STREET, samples=1).unwrapped
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    last = fly_randomly(env)[-1]
    with pytest.warns(UserWarning, match="episode is over"):
        assert env.step(12)[4]["position"].tolist() == last[4]["position"].tolist()
