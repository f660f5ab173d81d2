import numpy as np
import pytest
from scipy import ndimage

from uavradio_env import open_maps, simulate_signal
from uavradio_env.compiled.fast_math import angle
from uavradio_env.simulation.cities.city import generate_city

# The 5th, 50th and 95th percentiles over RadioMapSeer's 701 layouts.
REAL_LAYOUTS = {
    "built share": (0.08, 0.22, 0.39),
    "buildings": (9, 37, 87),
    "median area": (113, 277, 756),
    "wall share": (0.015, 0.042, 0.075),
    "clearance": (5.8, 12.1, 47.5),
}


@pytest.fixture(scope="module")
def cities():
    return [generate_city(np.random.default_rng(seed)) for seed in range(300)]


@pytest.fixture(scope="module")
def simulated_offset():
    return wall_offset(open_maps("urban")[:30])


def statistics(blocked):
    labels, count = ndimage.label(blocked)
    return (
        blocked.mean(),
        count,
        np.median(np.bincount(labels.ravel())[1:]),
        (blocked & ~ndimage.binary_erosion(blocked)).mean(),
        ndimage.distance_transform_edt(~blocked)[~blocked].mean(),
    )


def test_layouts_match_radiomapseers_statistics(cities):
    measured = np.percentile([statistics(city.blocked) for city in cities], [5, 50, 95], axis=0).T
    ratios = measured / list(REAL_LAYOUTS.values())
    np.testing.assert_allclose(ratios[:, 1], 1, atol=0.15)
    np.testing.assert_allclose(ratios, 1, atol=0.45)


def test_roads_run_between_the_buildings(cities):
    roads = sum(city.roads.sum() for city in cities)
    assert roads > 500 * len(cities)
    assert sum((city.roads & city.blocked).sum() for city in cities) < 0.01 * roads


def wall_offset(maps):
    """How far the silent cells lie from the mask, as (rows, columns)."""
    pulls, edges = np.zeros(2), np.zeros(2)
    for radio_map in maps:
        for axis in (0, 1):
            slope = np.gradient(radio_map.blocked * 1.0, axis=axis)
            pulls[axis] -= (slope * ((radio_map.signal == 0) * 1.0 - radio_map.blocked)).sum()
            edges[axis] += np.abs(slope).sum()
    return 2 * pulls / edges


def test_the_signal_meets_the_walls_half_a_cell_up_and_right(simulated_offset):
    # Less than half a cell on average, because walls that run along the grid do not move.
    np.testing.assert_allclose(simulated_offset, [-0.4, 0.4], atol=0.05)


def test_radiomapseers_walls_lie_at_the_same_offset(simulated_offset, radiomapseer_maps):
    np.testing.assert_allclose(wall_offset(radiomapseer_maps), simulated_offset, atol=0.06)


def test_the_model_reproduces_radiomapseer_maps(radiomapseer_maps):
    errors = [
        (simulate_signal(m.blocked, m.transmitters[0]) - m.signal)[
            ndimage.distance_transform_edt(~m.blocked) > 1.5
        ]
        for m in radiomapseer_maps
    ]
    assert np.sqrt(np.mean(np.concatenate(errors) ** 2)) < 0.030


def test_open_ground_follows_the_line_of_sight_law():
    signal = simulate_signal(np.zeros((50, 120), bool), (10, 100), cell_m=2)
    assert signal[40, 60] * 255 == pytest.approx(255 - 64.3 * np.log10(100), abs=0.01)


def test_a_cell_round_one_corner_loses_what_the_bend_costs():
    blocked = np.zeros((100, 100), bool)
    blocked[50:, 50:] = True
    before, after = np.array([-40.5, 29.5]), np.array([-4.5, 40.5])  # by the corner at (49.5, 49.5)
    bend = np.arccos(before @ after / np.hypot(*before) / np.hypot(*after))
    level = 257.64 - 74.12 * np.log10(np.hypot(*before) + np.hypot(*after)) - 22.44 * bend - 4.39
    assert simulate_signal(blocked, (90, 20))[45, 90] * 255 == pytest.approx(level, abs=1.5)


def test_a_closed_courtyard_hears_only_the_path_over_the_roofs():
    blocked = np.zeros((41, 100), bool)
    blocked[:, 40:50] = True
    length = np.hypot(29.5, 23.5) + 10 + np.hypot(20.5, 23.5)
    level = 254.44 - 80.93 * np.log10(length) - 16.94 * np.arctan2(23.5, [29.5, 20.5]).sum()
    signal = simulate_signal(blocked, (20, 10))
    assert signal[20, 70] * 255 == pytest.approx(level, abs=0.1)
    assert not signal[blocked].any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (17, 45), (60, 60)])
def test_any_clutter_gives_a_field_no_stronger_than_open_ground(shape):
    rng = np.random.default_rng(0)
    for density in (0.05, 0.3, 0.6):
        transmitter = rng.integers(shape)
        signal = simulate_signal(rng.random(shape) < density, transmitter)
        assert (signal >= 0).all()
        assert (signal <= simulate_signal(np.zeros(shape), transmitter) + 0.011).all()


def test_the_quick_angle_is_atan2():
    for turn in np.linspace(0, np.pi, 200):
        assert angle(3 * np.sin(turn), 3 * np.cos(turn)) == pytest.approx(turn, abs=1e-4)


@pytest.mark.parametrize("source", ["urban", "aerial"])
def test_simulated_sources_are_indexed_like_a_dataset(source):
    np.testing.assert_array_equal(open_maps(source)[77].signal, open_maps(source)[77].signal)
    names = [
        open_maps(source, split).layout(index)
        for split, count in {"train": 50, "val": 10, "test": 40}.items()
        for index in range(count)
    ]
    assert sorted(names) == sorted(open_maps(source).layout(index) for index in range(100))
    with pytest.raises(IndexError):
        open_maps(source, "val")[100_000]
