"""The shipped estimators on simulated test maps, from 50 samples, over free cells."""

import numpy as np
import pytest
from scipy import stats

from rme_models import load_estimator
from uavradio_env import draw_samples, open_maps, read_samples
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.presets import PRESETS

NOMINAL = (0.8, 0.96)  # for a 90% band. Half or twice the std falls outside
# `urban` maps come from their own propagation model, so there these two's bands are too wide.
CAUTIOUS = (0.9, 1)


@pytest.fixture(scope="module")
def maps():
    return {kind: list(open_maps(kind, "test")[:n]) for kind, n in (("urban", 6), ("aerial", 18))}


# Each limit is about a fifth above the RMSE measured. Processors differ only by rounding.
@pytest.mark.parametrize(
    ("name", "kind", "sampler", "limit", "band"),
    [
        ("accurate", "urban", "random", 0.013, CAUTIOUS),
        ("accurate", "urban", "st-tbs", 0.025, CAUTIOUS),
        ("accurate", "urban", "homing", 0.016, CAUTIOUS),
        ("accurate", "aerial", "st-tbs", 0.043, NOMINAL),
        ("family-net", "urban", "random", 0.039, NOMINAL),
        ("family-net", "urban", "homing", 0.084, CAUTIOUS),
        ("family-net", "aerial", "random", 0.022, NOMINAL),
        ("family-net", "aerial", "st-tbs", 0.040, NOMINAL),
        ("filter-net", "urban", "random", 0.026, CAUTIOUS),
        ("filter-net", "urban", "st-tbs", 0.045, CAUTIOUS),
        ("filter-net", "urban", "homing", 0.029, CAUTIOUS),
        ("urban-net", "urban", "homing", 0.055, NOMINAL),
        ("general-net", "aerial", "homing", 0.063, (0.65, 0.96)),  # it has learnt no such flight
        ("urban-net", "urban", "random", 0.036, NOMINAL),
        ("urban-net", "urban", "st-tbs", 0.058, NOMINAL),
        ("general-net", "urban", "random", 0.072, NOMINAL),
        ("general-net", "aerial", "random", 0.022, NOMINAL),
        ("general-net", "aerial", "st-tbs", 0.043, NOMINAL),
    ],
)
def test_it_is_accurate_and_calibrated(maps, name, kind, sampler, limit, band):
    estimator, pairs = load_estimator(name), []
    for seed, truth in enumerate(maps[kind]):
        cells = draw_samples(sampler, truth, 50, seed)
        found = estimator.estimate(truth.blocked, cells, read_samples(truth, cells))
        pairs.append(np.stack([np.abs(found.mean - truth.signal), found.std])[:, ~truth.blocked])
    error, std = np.concatenate(pairs, 1)
    assert np.sqrt(np.mean(error**2)) < limit
    assert band[0] < np.mean(error <= 1.645 * std) <= band[1]
    assert stats.spearmanr(error[::9], std[::9])[0] > 0.25


def around_the_transmitter(truth, seed, reach_m):
    free, rng = np.argwhere(~truth.blocked), np.random.default_rng(seed)
    apart_m = np.hypot(*(free[:, -2:] - truth.transmitters[0, :2]).T) * truth.cell_m
    cells = rng.choice(free[apart_m <= reach_m], 10, replace=False)
    return cells, read_samples(truth, cells, noise_db=2, seed=rng)


@pytest.mark.parametrize(
    ("name", "known", "count"),
    [
        ("filter-net", "site", 24),
        ("family-net", "site", 24),
        ("accurate", "site", 6),
        ("accurate", "blocked", 12),
    ],
)
@pytest.mark.usefixtures("quick_accurate")
def test_ten_readings_within_7_m_place_the_transmitter_within_4(name, known, count):
    estimator, misses = load_estimator(name), []
    maps = open_maps(PRESETS["locate"].settings["maps"], "test", layouts=4, maps_per_layout=6)
    for seed, truth in enumerate(maps[:count]):
        found = estimator.estimate(getattr(truth, known), *around_the_transmitter(truth, seed, 7))
        misses.append(np.hypot(*(truth.transmitters[0] - found.transmitter)))
    assert np.mean(misses) <= 4


def test_volume_net_places_a_transmitter_that_a_flight_has_circled():
    estimator, misses = load_estimator("volume-net"), []
    for seed, truth in enumerate(open_maps("city", "test")[:10]):
        found = estimator.estimate(truth.site, *around_the_transmitter(truth, seed, 12))
        misses.append(np.hypot(*(truth.transmitters[0] - found.transmitter)[:2]) * truth.cell_m)
    assert np.median(misses) < 2 * truth.cell_m


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("urban,transmitters=3", 6),
        ("urban,shadowing_db=8", 6),
        ("urban,shadowing_db=3,power_std_db=10,model_error=2", 6),
        ("urban,physics=diffraction", 8),
        ("urban,size=2048", 1),
        ("city,cell_m=32,size=64", 4),
        ("city,power_dbm=-20", 4),
    ],
)
def test_the_default_is_no_worse_than_gp_and_its_band_holds(source, count):
    choice, gp, rows = EstimatorChoice("default"), load_estimator("gp"), []
    for seed, truth in enumerate(open_maps(source, "test")[:count]):
        probes = np.random.default_rng(0).choice(np.flatnonzero(~truth.blocked), 2000)
        for sampler in ("st-tbs", "random"):
            cells = draw_samples(sampler, truth, 50, seed)
            readings = truth.site, cells, read_samples(truth, cells)
            own, rival = (
                choice.for_map(truth).estimate(*readings),
                gp.estimate_at(*readings, probes),
            )
            errors = np.array([own.mean.take(probes), rival.mean]) - truth.signal.take(probes)
            rows.append([*np.abs(errors), own.std.take(probes)])
    error, rival_error, std = np.concatenate(rows, 1)
    assert np.linalg.norm(error) < np.linalg.norm(rival_error)
    assert np.mean(error <= 1.645 * std) >= 0.8
