"""Which maps stay in memory, and that no episode depends on it."""

import copy
import dataclasses
import weakref

import gymnasium as gym
import numpy as np
import pytest

from tests.helpers import assert_same, bare_env, random_actions
from uavradio_env import ENV_ID, RadioMap
from uavradio_env.envs import bank, slots
from uavradio_env.maps.source import MapSource

SIDE = 40
MAP_BYTES = 8 * SIDE**2


class Counted(MapSource):
    """Layouts of four maps each, on grids of the sides given."""

    description = "counted"

    def __init__(self, count, sides=(SIDE,)):
        self.count, self.sides, self.reads = count, sides, []

    def __len__(self):
        return self.count

    @property
    def most_layouts(self):
        return self.count // 4

    def read(self, index):
        self.reads.append(index)
        shape = (self.sides[index // 4 % len(self.sides)],) * 2
        blocked = np.random.default_rng(index // 4).random(shape) < 0.1
        return RadioMap(np.random.default_rng(index).random(shape), blocked)


@pytest.fixture(autouse=True)
def no_other_environments(monkeypatch):
    monkeypatch.setattr(slots, "_everyones", weakref.WeakValueDictionary())


def visit(env, *indices):
    sites = []
    for index in indices:
        env.reset(options={"map": index})
        sites.append(env.unwrapped.survey.site)
    return sites


def test_a_pool_is_read_once_and_a_layouts_maps_share_a_site():
    source = Counted(12)
    sites = visit(bare_env(source), *range(12), *range(12))
    assert source.reads == list(range(12))
    assert all(site is sites[place % 12 // 4 * 4] for place, site in enumerate(sites))
    assert len(set(map(id, sites))) == 3


def test_maps_that_differ_in_more_than_signal_do_not_share_a_site():
    plain = Counted(4)[0]
    changes = [{"cell_m": 2}, {"no_fly": np.eye(SIDE)}, {"roads": np.eye(SIDE)}, {}]
    sites = visit(
        bare_env([plain, *(dataclasses.replace(plain, **c) for c in changes)]), 0, 1, 2, 3, 4
    )
    assert [site is sites[0] for site in sites[1:]] == [False, False, False, True]
    assert len(set(map(id, sites))) == 4


def test_the_least_recently_used_map_makes_room(monkeypatch):
    monkeypatch.setattr(slots, "KEPT_BYTES", 3 * MAP_BYTES)
    source = Counted(4)
    visit(bare_env(source), 0, 1, 2, 0, 3, 0, 2, 1)
    assert source.reads == [0, 1, 2, 3, 1]


def test_the_cap_holds_for_all_environments_together(monkeypatch):
    monkeypatch.setattr(slots, "KEPT_BYTES", 6 * MAP_BYTES)
    envs = [bare_env(Counted(4)) for _ in range(2)]
    for env in envs:
        visit(env, 0, 1, 2, 3)
    assert [len(env.unwrapped.core.bank.maps) for env in envs] == [4, 2]


def test_a_large_dataset_keeps_its_layouts_but_not_its_maps(monkeypatch):
    monkeypatch.setattr(slots, "KEPT_BYTES", 8 * MAP_BYTES)
    source = Counted(40)
    sites = visit(bare_env(source), 0, 4, 8, 0, 5)
    assert source.reads == [0, 4, 8, 0, 5]
    assert sites[3:] == sites[:2]


@pytest.mark.parametrize("kept_maps", [0, 5, 20])
def test_episodes_do_not_depend_on_what_is_kept(kept_maps, monkeypatch):
    def run(mode):
        source = Counted(48, sides=(20, 20, 20, 20, 20, 20, 20, 20, 20, 30, 30, SIDE))
        envs = gym.make_vec(ENV_ID, 3, mode, maps=source, samples=2, estimator=None)
        steps = [envs.reset(seed=0, options={"map": 0})]
        for step, actions in enumerate(random_actions(0, 200, 3)):
            envs = copy.deepcopy(envs) if step == 100 and mode is None else envs
            steps += envs.step(actions), [m.signal.sum() for m in envs.call("radio_map")]
        return steps

    all_kept = run("sync")
    monkeypatch.setattr(slots, "KEPT_BYTES", kept_maps * MAP_BYTES)
    monkeypatch.setattr(bank, "OUT_OF_REACH", 1000)
    assert_same(run(None), all_kept)
