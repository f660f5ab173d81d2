import dataclasses

import numpy as np
import pytest

from agents import make_agent
from agents.evaluation import fixed_trials, fly_trials, summarise
from agents.registry import AGENTS
from tests.helpers import assert_same, bare_env, drawn_map
from uavradio_env import RadioMap
from uavradio_env.rollouts import record_episode


def flown(name, maps, seed=0, options=None, **arguments):
    env = bare_env(maps, **arguments)
    return record_episode(env, make_agent(name, env, seed), seed, options)


@pytest.mark.parametrize("name", [*AGENTS, "a policy"])
def test_a_flight_does_not_depend_on_cells_that_were_never_sampled(name, small_maps, request):
    name = name if name in AGENTS else request.getfixturevalue("policy_folder")
    truth, arguments = small_maps[0], {"samples": 8, "estimator": "default"}
    episode = flown(name, truth, **arguments)
    signal = np.random.default_rng(0).random(truth.shape)
    signal[tuple(episode.cells.T)] = episode.values
    other = dataclasses.replace(truth, signal=signal)
    assert_same(flown(name, other, **arguments).actions, episode.actions)
    assert len(episode.cells) == 8


@pytest.mark.parametrize("name", ["st-tbs", "l-tbs"])
def test_the_papers_agents_move_one_cell_at_a_time(name, urban_maps):
    assert flown(name, urban_maps).actions.max() < 8


@pytest.mark.parametrize(
    "arguments",
    [{}, {"range_m": 500}, {"range_m": 60}, {"max_leg_m": 5, "turn_cost_m": 3}, {"samples": 3}],
)
def test_the_lawnmower_spends_every_sample_and_hits_nothing(urban_maps, arguments):
    for seed in range(4):
        episode = flown("lawnmower", urban_maps, seed, **arguments)
        assert episode.infos["samples_left"][-1] == 0
        assert not episode.infos["collided"].any()


def test_the_lawnmower_reaches_every_part_of_an_open_map():
    cells = flown("lawnmower", RadioMap(np.zeros((200, 300)))).cells
    assert len(np.unique(cells // [67, 100], axis=0)) == 9


@pytest.mark.parametrize("name", AGENTS)
def test_every_agent_ends_when_it_is_shut_in(name):
    yards = drawn_map(".#..#.....", "#####.....")
    for start in ((0, 0), (0, 2)):
        episode = flown(name, yards, options={"start": start}, samples=5, range_m=40)
        assert episode.infos["range_left_m"][-1] == 0


def test_agents_meet_the_same_episodes_and_twice_give_the_same_figures(small_maps):
    starts = []

    def own_agent(env, seed):
        return make_agent("random", env, seed)

    def evaluate():
        arguments = {"maps": small_maps, "samples": 9, "estimator": "kriging"}
        contenders = {"l-tbs": "l-tbs", "random": "random", "own": own_agent}
        trials = fixed_trials(3, 9, seed=1)
        return {name: list(fly_trials(one, trials, arguments)) for name, one in contenders.items()}

    outcomes = evaluate()
    assert outcomes == evaluate()
    assert outcomes["own"] == outcomes["random"]
    assert [one.map for one in outcomes["l-tbs"]] == [one.map for one in outcomes["random"]]
    for name in ("l-tbs", "random"):
        episodes = [flown(name, small_maps, seed, {"map": i}) for i, seed in fixed_trials(3, 4, 1)]
        starts.append([episode.infos["position"][0].tolist() for episode in episodes])
    assert starts[0] == starts[1]

    summary = summarise(outcomes)
    assert summary["own"]["change"]["random"] == {"share": 0, "interval": (0, 0)}
    change = summary["random"]["change"]["l-tbs"]["share"]
    assert change == pytest.approx(summary["random"]["rmse"] / summary["l-tbs"]["rmse"] - 1)


def test_unknown_names_and_options_are_refused(small_maps):
    with pytest.raises(ValueError, match="Did you mean 'lawnmower'"):
        make_agent("lawnmover", bare_env(small_maps))
    with pytest.raises(ValueError, match="Did you mean 'interval'"):
        make_agent("l-tbs", bare_env(small_maps), intervall=3)


def test_the_lawnmower_notices_a_new_episode_without_being_told(small_maps):
    env = bare_env(small_maps, samples=10)
    agent = make_agent("lawnmower", env)
    agent.reset = lambda: None
    assert [len(record_episode(env, agent, seed).cells) for seed in range(3)] == [10] * 3
