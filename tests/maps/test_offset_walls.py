import copy
import dataclasses
import pickle

import numpy as np
import pytest

from tests.helpers import bare_env, small_map
from uavradio_env import RadioMap, open_maps, pack_maps


def test_no_shape_implies_offset_walls_but_the_family_urban_does():
    signal = np.zeros((256, 256))
    assert RadioMap(signal).site.offset_walls is False
    assert RadioMap(signal, offset_walls=True).site.offset_walls is True
    assert RadioMap(signal[:9], family="urban").site.offset_walls is True
    assert RadioMap(signal, family="urban", offset_walls=False).site.offset_walls is False
    for unclear in ("no", 0.5, [True, False]):
        with pytest.raises(ValueError, match="offset_walls must be true or false"):
            RadioMap(signal, offset_walls=unclear)


@pytest.mark.parametrize("options", ["", ",physics=multipath", ",walls=flush", ",physics=masts"])
def test_a_simulated_map_states_whether_its_signal_enters_the_mask(options):
    maps = list(open_maps(f"urban,size=64,dense=true{options}")[:3])
    enters = any(one.signal[one.blocked].any() for one in maps)
    assert {one.offset_walls for one in maps} == {enters} == {options in ("", ",physics=multipath")}


def test_offset_walls_survive_copies_packing_and_an_environment(tmp_path):
    offset = dataclasses.replace(small_map(), offset_walls=True)
    flush = dataclasses.replace(offset, family="urban", offset_walls=False)
    pack_maps([offset, flush], tmp_path / "maps.h5")
    env = bare_env([offset, flush], samples=2, no_fly=np.eye(40, 56))
    for index, given in enumerate([offset, flush]):
        env.reset(options={"map": index})
        copies = [
            copy.deepcopy(given),
            pickle.loads(pickle.dumps(given)),
            dataclasses.replace(given, signal=given.signal[:9], blocked=given.blocked[:9]),
            open_maps(tmp_path / "maps.h5")[index],
            env.unwrapped.radio_map,
        ]
        assert {one.site.offset_walls for one in copies} == {given.offset_walls}


def test_an_npz_states_offset_walls_or_is_opened_with_them(uavradio):
    np.savez("plain.npz", signal=np.zeros((256, 256)))
    assert not open_maps("plain.npz")[0].offset_walls
    assert open_maps(".", offset_walls=True)[0].offset_walls
    uavradio("maps plain.npz --offset-walls --pack maps.h5")
    assert open_maps("maps.h5")[0].offset_walls
    np.savez("two.npz", signal=np.zeros((2, 4, 5)), offset_walls=[1, 0])
    assert [one.offset_walls for one in open_maps("two.npz")] == [True, False]
    assert [one.offset_walls for one in open_maps("two.npz", offset_walls=False)] == [False] * 2
