import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

from rme_models import load_estimator
from rme_models.accurate import likelihood
from rme_models.accurate.fitting import gating, locating, stages
from rme_models.accurate.fitting.flights import flight_over
from rme_models.accurate.fitting.optimiser import fit_groups
from rme_models.accurate.posterior import HypothesisPosterior
from rme_models.accurate.shadowed import Shadowed
from rme_models.physics.constants import (
    SHIPPED_FILE,
    Constants,
    Errors,
    Likelihood,
    read_constants,
    shipped_constants,
)
from rme_models.physics.errors import Links, covariances, error_terms, nugget_of, rates_of
from rme_models.physics.lattice import Lattice
from rme_models.physics.scene import ROUND, SURFACE, PropagationScene
from uavradio_env import draw_samples, open_maps, pack_maps, read_samples


@pytest.fixture(scope="module")
def accurate():
    return load_estimator("accurate")


def shaded_pairs(cells, depths, leads):
    """For one transmitter, at the origin."""
    columns = (*cells.T, 0 * depths, depths, leads)
    links = Links(*(np.float32(one)[:, None] for one in columns))
    return likelihood.Pairs(links, 0.5 + 0 * links.depth, links.depth < 0, None)


def test_the_likelihood_conditions_each_error_on_the_earlier_ones():
    rng, own = np.random.default_rng(0), Likelihood(scale_samples=1e6, mistaken_prob=1e-9)
    pairs = shaded_pairs(
        *(rng.uniform(*one) for one in [(20, 90, (9, 2)), (0.1, 0.3, 9), (-0.1, 0.1, 9)])
    )
    terms = np.array(error_terms(Errors(), pairs.links))[..., 0]
    covariance = covariances(terms, terms, rates_of(Errors())) + np.diag(nugget_of(Errors(), terms))
    factor, whitened = (
        np.linalg.cholesky(covariance),
        rng.uniform(-1, 1, 9),
    )  # so none is an outlier
    values = 0.5 - pairs.links.depth[:, 0] + factor @ whitened
    found = likelihood.log_likelihoods(own, Errors(), pairs, np.zeros((9, 1)), values)
    assert found.item() == pytest.approx(
        np.log(stats.t(3).pdf(whitened) / factor.diagonal()).sum(), abs=0.01
    )


def test_close_readings_that_share_an_error_count_for_less():
    model = shipped_constants()[:2]

    def cost(count):
        cells = np.column_stack([100 + np.arange(count), np.full(count, 50)])
        pairs = shaded_pairs(cells, np.full(count, 0.25), np.full(count, 0.05))
        right, wrong = (
            likelihood.log_likelihoods(*model, pairs, np.zeros((1, 1)), np.full(count, value))
            for value in (0.25, 0.19)
        )
        return (right - wrong).item()

    assert 0 < cost(1) < cost(20) < 0.4 * 20 * cost(1)


def test_surface_paths_cross_a_long_building_and_go_round_a_short_one():
    openness = np.ones((60, 100))
    openness[:, 30:40] = 0
    levels = PropagationScene(openness).fields(np.array([(30, 10)]), surface=True)[
        0, SURFACE, 30, 40:
    ]
    beyond_m = np.arange(1, 61)
    length_m = math.hypot(20, 23.5) + 9 + np.hypot(beyond_m, 23.5)
    bends = math.atan2(23.5, 20) + np.arctan2(23.5, beyond_m)
    straight = 257.64 - 74.12 * np.log10(length_m) - 22.44 * bends - 2 * 4.39
    assert levels[0] == pytest.approx(straight[0], abs=1)
    # The path that wins at the foot of the wall is kept farther out, where it is not the best.
    assert np.all((straight - 12 < levels) & (levels < straight + 1))

    openness[:27] = openness[34:] = 1
    ways = (
        PropagationScene(openness)
        .fields(np.array([(30, 10)]), surface=True)[0, :, 28:33, 60:]
        .astype(int)
    )
    assert ways[ROUND].min() > 0
    assert np.abs(ways[SURFACE] - ways[ROUND]).max() <= 1


def test_the_lattice_is_exact_round_the_best_place_and_asks_about_few():
    lattice, asked = Lattice(np.random.default_rng(0).random((200, 170)) < 0.3), []

    def peaked(places):
        asked.append(len(places))
        return -np.hypot(*(places - (77, 31)).T)[None]

    found = lattice.search(peaked, np.zeros(len(lattice.places)))
    assert sum(asked) < 0.25 * len(lattice.places)
    exact = peaked(lattice.places)
    np.testing.assert_array_equal(found[exact > -15], exact[exact > -15])
    assert np.abs(found - exact).max() < 3


def test_the_gate_tells_the_model_from_unknown_power_and_from_other_physics(accurate, urban_maps):
    flight = flight_over(accurate, urban_maps[0], draw_samples("random", urban_maps[0], 28, 0))
    scene, cells, values = flight[1:4]
    noise = np.random.default_rng(0).normal(0, 0.02, len(cells))
    exact, louder, steeper = (
        HypothesisPosterior(scene, cells, one) for one in (values, values + 0.1 + noise, values**3)
    )
    assert exact.calibrated_prob > 0.98
    assert not any(isinstance(one, Shadowed) for one in exact.modelled.weights)
    assert isinstance(max(louder.modelled.weights, key=louder.modelled.weights.get), Shadowed)
    assert steeper.calibrated_prob < 0.1


def test_the_optimiser_finds_constants_through_code_with_no_gradient():
    def outputs(constants):
        return np.cumprod(constants.spread[:3])

    wanted = Constants().spread._replace(between=3.0, unexplained=0.2, edges=0.5)
    target = torch.tensor(np.cumprod(wanted[:3]))
    found = fit_groups(
        Constants(), ["spread"], outputs, lambda x: 1e3 * (x - target).square().sum(), 5
    )
    assert found.spread == pytest.approx(wanted, rel=0.02)


@pytest.mark.parametrize("value", [None, "1", -1, math.nan])
def test_a_spoilt_constant_is_named(tmp_path, value):
    record = json.loads(SHIPPED_FILE.read_text())
    record["likelihood"]["tempering"] = value
    (tmp_path / "mine.json").write_text(json.dumps(record))
    with pytest.raises(ValueError, match=r"likelihood\.tempering"):
        read_constants(tmp_path / "mine.json")


def test_the_command_fits_constants_and_holds_out_layouts(
    uavradio, accurate, urban_maps, packed, monkeypatch
):
    monkeypatch.setattr(gating, "SOURCES", {"urban,size=64,transmitters=3": (gating.OTHER, 1, 1)})
    monkeypatch.setattr(locating, "PROBES", 4)
    monkeypatch.setattr("rme_models.accurate.fitting.flights.EASY_SHARE", 1.0)
    monkeypatch.setattr("uavradio_cli.benchmarks.accuracy.STEPS", ())
    seen, fit = [], locating.fit_likelihood
    monkeypatch.setattr(
        locating,
        "fit_likelihood",
        lambda start, examples: (
            seen.append(set(map(stages._layout_of, examples))) or fit(start, examples)
        ),
    )
    truth, other = urban_maps[0], open_maps("urban", "val")[0]
    pack_maps([truth, other], "two.h5")
    printed = uavradio("fit-accurate --maps two.h5 --flights 2 --folds 2 --checks 1")
    assert seen == [{truth.layout, other.layout}, {other.layout}, {truth.layout}]
    assert "the stated error" in printed
    assert "--maps=two.h5" in Path("constants.json").read_text()

    mine = type(accurate)(accurate.network, "mine", read_constants("constants.json"))
    assert mine.constants.likelihood != Constants().likelihood
    cells = draw_samples("random", truth, 12, 0)
    found = mine.estimate(truth.site, cells, read_samples(truth, cells))
    assert np.hypot(*(truth.transmitters[0] - found.transmitter)) < 10

    assert "--overwrite" in uavradio("fit-accurate --maps two.h5", status=1)
    assert "folds" in uavradio("fit-accurate --maps two.h5 --overwrite", status=1)
    assert "transmitter" in uavradio("fit-accurate --out other.json --maps", packed, status=1)
