import pickle
import zlib

import gymnasium as gym
import numpy as np
import pytest

from uavradio_env import ENV_ID, open_maps, pack_maps, simulate_signal
from uavradio_env.files.digests import maps_digest
from uavradio_env.maps.opening import open_held_out, open_training, open_validation
from uavradio_env.simulation.cities.city import City, generate_city
from uavradio_env.simulation.map_physics.dominant_path import SPAN_DB
from uavradio_env.simulation.shadowing import shadowing
from uavradio_env.simulation.urban import Urban

POOL = "urban,layouts=32,maps_per_layout=16"


def layouts(maps):
    return set(map(maps.layout, range(len(maps))))


@pytest.mark.parametrize(
    ("split", "digest", "grey_sum"),
    [("train", 649609998, 20957821), ("test", 2650551058, 19772725)],
)
def test_plain_urban_gives_the_released_maps(split, digest, grey_sum):
    maps, found = list(open_maps("urban", split)[:4]), 0
    for m in maps:
        for part in (m.blocked, m.roads, m.transmitters, (m.name + m.layout).encode()):
            found = zlib.crc32(part, found)
    assert found == digest
    # Another processor may round a few cells to the next grey level.
    assert sum(np.round(m.signal * 255.0).sum(dtype=int) for m in maps) == pytest.approx(
        grey_sum, abs=20
    )


def test_a_pool_shares_cities_and_begins_each_with_the_plain_map():
    pool, plain = open_maps("urban", layouts=32, maps_per_layout=16), open_maps("urban")[1]
    assert (len(pool), len(layouts(pool))) == (512, 32)
    last, first = pool[31], pool[16]
    assert first.blocked is last.blocked
    assert first.layout == last.layout == pool.layout(20) != pool.layout(32)
    assert first.name != last.name
    assert (first.transmitters != last.transmitters).any()
    np.testing.assert_array_equal(first.signal, plain.signal)
    np.testing.assert_array_equal(pool[16].signal, plain.signal)
    assert len(pickle.dumps(pool)) < 2000
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pool))[31].signal, last.signal)
    assert len(open_maps("urban,maps_per_layout=3", "val")) == 300_000


@pytest.mark.parametrize(
    ("name", "count"), [(POOL, 32), ("urban, layouts=1", 1), ("aerial,layouts=3", 3)]
)
def test_each_split_of_a_pool_has_layouts_of_its_own(name, count):
    training = open_training(name)
    sources = [training, open_validation(name, training), open_held_out(name)]
    assert [len(layouts(source)) for source in sources] == [count] * 3
    assert len(set().union(*map(layouts, sources))) == 3 * count
    flown = gym.make_vec(ENV_ID, 2, maps=name, estimator=None).unwrapped.core.maps
    assert layouts(flown) == layouts(training)
    assert f"layouts={count}" in flown.description
    assert maps_digest(name) != maps_digest(name.partition(",")[0])


@pytest.mark.parametrize(("side", "count"), [(64, 60), (512, 8)])
def test_streets_are_as_dense_at_any_size(side, count):
    roads = [generate_city(np.random.default_rng(seed), side).roads for seed in range(count)]
    assert np.mean(roads) == pytest.approx(0.0205, rel=0.3)


def test_placement():
    def cells(placement):
        m = open_maps("urban", size=64, transmitters=64, placement=placement)[0]
        assert not m.blocked[tuple(m.transmitters.T)].any()
        return m.transmitters

    assert 13 <= cells("middle").min() < cells("middle").max() < 50
    assert np.ptp(cells("anywhere")) > 55


def test_powers_add_in_milliwatts_even_from_below_the_floor():
    walls = np.ones((400, 400), bool)
    walls[100, 100] = False  # the one place for a transmitter
    walls[:, 320:] = False
    city, rng = City(walls, walls, walls), np.random.default_rng(0)
    four = Urban(size=400, transmitters=4).radio_map(city, rng, "", "").signal
    doubled_twice = simulate_signal(walls, (100, 100), gain_db=10 * np.log10(4))
    np.testing.assert_allclose(four, doubled_twice, atol=0.51 / 255)
    assert not four[walls].any()


def test_power_and_shadowing_have_the_spread_asked_for():
    def gains_db(**options):
        plain, changed = (open_maps("urban", size=64, **one)[:40] for one in ({}, options))
        for before, after in zip(plain, changed, strict=True):
            assert (after.transmitters == before.transmitters).all()
            assert not after.signal[before.blocked & (before.signal == 0)].any()
            unclipped = (before.signal > 0.2) & (before.signal < 0.8)
            yield (after.signal - before.signal)[unclipped] * SPAN_DB

    gains = list(gains_db(power_std_db=5))
    assert max(gain.std() for gain in gains) < 0.3
    assert np.std([gain.mean() for gain in gains]) == pytest.approx(5, rel=0.3)
    shadows = np.concatenate(list(gains_db(shadowing_db=4, shadowing_m=5)))
    assert shadows.std() == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize("length", [4, 30])
def test_shadowing_has_unit_variance_and_exponential_correlation(length):
    rng = np.random.default_rng(0)
    fields = np.array([shadowing(rng, 256, length) for _ in range(100)])
    assert np.mean(fields**2) == pytest.approx(1, abs=0.06)
    for lag in (length // 2, length, 2 * length, 250):
        along = np.mean(fields[:, lag:] * fields[:, :-lag])
        across = np.mean(fields[..., lag:] * fields[..., :-lag])
        assert (along + across) / 2 == pytest.approx(np.exp(-lag / length), abs=0.08)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("urban,layout=3", "Did you mean 'layouts'"),
        ("urban,layouts=0", "layouts must be a whole number from 1"),
        ("urban,maps_per_layout=2.5", "maps_per_layout must be a whole number"),
        ("urban,size=9999", "from 64 to 2,048"),
        ("urban,placement=edge", "middle, anywhere"),
        ("urban,shadowing_db=-1", "shadowing_db must be"),
        ("urban,size", "size=VALUE"),
        ("urban,physics=rays", "multipath"),
        ("urban,physics=any,transmitters=1", "draws transmitters for itself"),
        ("urban,physics=masts,model_error=1", "Use shadowing_db"),
        ("urban,height_m=30", "needs physics=masts"),
        ("urban,cell_m=20", "cell_m must be"),
        ("urban,dense=very", "true or false"),
        ("aerial,height_m=50", "1.5, 30, 200 or any"),
        ("aerial,size=64", "Unknown aerial option 'size'"),
        ("mine.h5,layouts=3", "Only simulators take options"),
    ],
)
def test_bad_options_are_named(name, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        open_maps(name)


def test_a_path_with_a_comma_opens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pack_maps(open_maps("urban,size=64,layouts=2"), "urban,size=64.h5")
    assert repr(open_maps("urban,size=64.h5")).startswith("urban,size=64,layouts=2 (simulated)")
