"""Training episodes that reuse cities."""

from collections import Counter
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from tests.helpers import small_map
from uavradio_env import ENV_ID, open_maps
from uavradio_env.maps import reuse
from uavradio_env.maps.splits import split_of

URBAN = reuse.with_many_transmitters(open_maps("urban", "train"))


def drawn(window, episodes, envs=1):
    places = np.random.default_rng(0).integers(reuse.MAPS, size=(episodes, envs))
    return np.array([window.indices(np.arange(envs), row) for row in places])


def test_maps_and_layouts_are_shared_but_never_come_back():
    indices = drawn(reuse.Window(URBAN, 1), 30_000)[:, 0]
    layouts = indices // reuse.MAPS_PER_LAYOUT
    assert {split_of(URBAN.layout(index)) for index in np.unique(indices).tolist()} == {"train"}
    assert 2500 < len(set(indices)) < 3100
    assert max(Counter(indices).values()) < 50
    assert not {*indices[:10_000]} & {*indices[15_000:]}
    assert [len(set(some)) for some in (layouts[:200], layouts[-200:])] == [17, 17]
    assert 25 <= len(set(layouts)) <= 29


def test_a_learners_seeds_and_workers_have_layouts_of_their_own():
    def layouts(envs, seed):
        window = reuse.Window(URBAN, len(envs))
        window.share(envs, 64, seed)
        return {*(drawn(window, 100, len(envs)) // reuse.MAPS_PER_LAYOUT).flat}

    assert not layouts(range(32), 5) & layouts(range(32, 64), 5)
    assert not layouts(range(64), 5) & layouts(range(64), 2**31)


def test_a_layouts_maps_need_not_lie_together():
    maps = open_maps([replace(small_map(), layout=str(index % 40)) for index in range(800)])
    indices = drawn(reuse.Window(maps, 1), 10_000)[:, 0]
    assert len(set(indices[:20] % 40)) < 20
    assert len(set(indices[:300] % 40)) < 36 < len(set(indices % 40))
    assert len(set(indices)) > 700


@pytest.mark.parametrize(
    ("maps", "split", "is_reused"),
    [("", "auto", True), ("", "test", False), ("", "val", False), (",layouts=300", "auto", False)],
)
def test_only_an_endless_train_split_is_reused(maps, split, is_reused):
    task = {"maps": f"urban,size=64{maps}", "split": split, "estimator": None}
    env = gym.make(ENV_ID, reuse_cities=True, **task)
    first, layouts = env.reset(seed=0)[1]["map_index"], set()
    for _ in range(40):
        env.reset()
        layouts.add(env.unwrapped.radio_map.layout)
    assert (len(layouts) <= reuse.LAYOUTS + 1) == is_reused
    assert env.reset(seed=0)[1]["map_index"] == first


def test_seeding_every_episode_does_not_hold_the_window_still():
    env = gym.make(ENV_ID, maps="urban,size=64", estimator=None, reuse_cities=True)
    early, late = (
        {env.reset(seed=first + seed)[1]["map_index"] for seed in range(60)} for first in (0, 3000)
    )
    assert not early & late
