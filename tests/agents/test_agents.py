import dataclasses

import gymnasium as gym
import numpy as np
import pytest

from agents import make_agent
from agents.registry import AGENTS, needs_of
from tests.helpers import assert_same, bare_env, drawn_map
from uavradio_env import RadioMap
from uavradio_env.rollouts import record_episode

pytestmark = pytest.mark.filterwarnings("ignore:The policy learnt from")
ROUTED = ("lawnmower", "spiral", "coverage", "uncertainty", "planner", "ppo")


def flown(name, maps, seed=0, options=None, **arguments):
    env = bare_env(maps, **(needs_of(name) | arguments))
    return record_episode(env, make_agent(name, env, seed), seed, options)


@pytest.mark.parametrize("name", [*AGENTS, "a policy"])
@pytest.mark.parametrize("maps", ["small_maps", "urban_maps"])
def test_a_flight_does_not_depend_on_cells_that_were_never_sampled(name, maps, request):
    name = name if name in AGENTS else request.getfixturevalue("policy_folder")
    truth, arguments = request.getfixturevalue(maps)[0], {"samples": 4, "estimator": "default"}
    arguments |= {"range_m": 300}
    episode = flown(name, truth, **arguments)
    signal = np.random.default_rng(0).random(truth.shape)
    signal[tuple(episode.cells.T)] = episode.values
    other = dataclasses.replace(truth, signal=signal, transmitters=[(0, 0)])
    assert_same(flown(name, other, **arguments).actions, episode.actions)
    assert len(episode.cells) == 4


@pytest.mark.parametrize("name", ["st-tbs", "l-tbs"])
def test_the_papers_agents_move_one_cell_at_a_time(name, urban_maps):
    assert flown(name, urban_maps).actions.max() < 8


@pytest.mark.parametrize(
    "arguments",
    [{}, {"range_m": 500}, {"range_m": 60}, {"max_leg_m": 5, "turn_cost_m": 3}, {"samples": 3}],
)
@pytest.mark.parametrize("name", ["lawnmower", "spiral", "coverage"])
def test_a_pattern_spends_every_sample_and_hits_nothing(name, urban_maps, arguments):
    for seed in range(2):
        episode = flown(name, urban_maps, seed, **arguments)
        assert episode.infos["samples_left"][-1] == 0
        assert not episode.infos["collided"].any()


@pytest.mark.parametrize("name", ["st-tbs-fitted", "l-tbs-fitted", "uncertainty", "planner", "ppo"])
@pytest.mark.parametrize("range_m", [125, 300])
def test_it_spends_the_samples_and_the_range_together(name, range_m, small_maps):
    episode = flown(name, small_maps, range_m=range_m, samples=30)
    assert len(episode.cells) == 30
    assert episode.infos["range_left_m"][-1] < 0.15 * range_m


@pytest.mark.parametrize("name", ROUTED)
def test_only_the_adaptive_agents_heed_their_readings(name, small_maps):
    truth = small_maps[2]
    turned = dataclasses.replace(truth, signal=truth.signal[::-1, ::-1].clip(0.2))
    flights = (  # a planner may find its first route still the best, so there are three pairs
        [flown(name, one, seed, range_m=100, samples=12).cells for one in (truth, turned)]
        for seed in range(3)
    )
    is_blind = all(np.array_equal(*pair) for pair in flights)
    assert is_blind == (name in ("lawnmower", "spiral", "coverage"))


@pytest.mark.parametrize("name", ROUTED)
@pytest.mark.parametrize("shape", [(1, 30), (3, 3), (30, 400)])
def test_it_flies_maps_of_any_shape(name, shape):
    signal = np.random.default_rng(0).uniform(0.3, 0.6, shape)
    assert len(flown(name, RadioMap(signal, cell_m=2.5), samples=5).cells) == 5


def test_the_lawnmower_reaches_every_part_of_an_open_map():
    cells = flown("lawnmower", RadioMap(np.zeros((200, 300)))).cells
    assert len(np.unique(cells // [67, 100], axis=0)) == 9


@pytest.mark.parametrize("name", AGENTS)
def test_every_agent_ends_when_it_is_shut_in(name):
    yards = drawn_map(".#..#.....", "#####.....")
    for start in ((0, 0), (0, 2)):
        episode = flown(name, yards, options={"start": start}, samples=5, range_m=40)
        assert episode.infos["range_left_m"][-1] == 0


def test_unknown_names_and_options_are_refused(small_maps):
    with pytest.raises(ValueError, match="Did you mean 'lawnmower'"):
        make_agent("lawnmover", bare_env(small_maps))
    with pytest.raises(ValueError, match="Did you mean 'interval'"):
        make_agent("l-tbs,intervall=3", bare_env(small_maps))
    with pytest.raises(ValueError, match="needs an environment with an estimator"):
        make_agent("uncertainty", bare_env(small_maps))


def test_the_lawnmower_notices_a_new_episode_without_being_told(small_maps):
    env = bare_env(small_maps, samples=10)
    agent = make_agent("lawnmower", env)
    agent.reset = lambda: None
    assert [len(record_episode(env, agent, seed).cells) for seed in range(3)] == [10] * 3


@pytest.mark.parametrize("name", ROUTED)
def test_it_spends_its_samples_in_a_courtyard_and_under_costly_turns(name):
    blocked = np.zeros((96, 96), bool)
    blocked[:5, :5] = True
    blocked[:4, :4] = False
    truth = RadioMap(np.full(blocked.shape, 0.5), blocked)
    assert len(flown(name, truth, options={"start": (0, 0)}, samples=12).cells) == 12
    assert len(flown(name, truth, samples=12, range_m=300, turn_cost_m=4).cells) >= 11


@pytest.mark.parametrize("name", ROUTED)
def test_it_takes_over_a_flight_on_a_new_map_and_outlasts_its_end(name, small_maps):
    env = gym.wrappers.Autoreset(bare_env(small_maps, samples=2, range_m=30, **needs_of(name)))
    agent, maps = make_agent(name, env, 0), set()
    seen, _ = env.reset(seed=0)
    for action in range(40):
        if action % 7 == 0:
            seen = env.step(action % 4)[0]
        seen, *_, info = env.step(agent.act(seen))
        maps.add(info["map_index"])
    assert len(maps) > 1


def test_ppo_still_covers_the_map_with_range_to_spare(urban_maps):
    cells = flown("ppo", urban_maps[0], range_m=100_000).cells
    assert len(np.unique(cells // 64, axis=0)) >= 10


def test_an_agent_is_handed_what_its_uav_knows_and_no_more(small_maps):
    class Curious:
        def __init__(self, env, seed):
            self.env = env

        reset = act = lambda *_: None

    env = bare_env(small_maps, estimator="kriging")
    view = make_agent(Curious, env).env
    env.reset(seed=0)
    env.step(13)
    assert view.unwrapped.survey.position == env.unwrapped.survey.position
    assert view.estimate is env.unwrapped.estimate
    for holder in (view.unwrapped, view.survey, view.survey.rules, view.survey.site):
        assert not {"core", "radio_map", "maps", "signal", "transmitters"} & set(dir(holder))
    with pytest.raises(ValueError, match="only gives actions"):
        view.reset()


def test_a_pattern_takes_its_shape_from_its_options_or_its_task():
    def cells(name, **arguments):
        env = bare_env(RadioMap(np.zeros((256, 256))), **arguments)
        return record_episode(env, make_agent(name, env), 0, {"start": (64, 64)}).cells

    assert np.abs(cells("spiral,first=0.5,last=0.5") - 127.5).max(1) == pytest.approx(64, abs=1)
    assert set(cells("lawnmower,lanes=1,width=0.5,length=1")[:, 0]) == {64}
    for name, shape in (
        ("spiral", "rings=1.25,first=0.3,last=0.8"),
        ("lawnmower", "width=0.5,length=0.7"),
    ):
        assert_same(cells(name, task="locate"), cells(f"{name},{shape}", samples=12, range_m=600))
        assert_same(cells(name, task="locate", range_m=900), cells(name, samples=12, range_m=900))
    with pytest.raises(ValueError, match="Did you mean 'lanes'"):
        cells("lawnmower,lane=3")
    with pytest.raises(ValueError, match="first"):
        cells("spiral,first=2")
