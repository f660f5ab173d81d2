"""Fitting the likelihood, so that the posterior favours places whose field is near the true map.

A flight's loss is −log Σ p(t) exp(−ε(t) / 2 NEAR²), where ε is the mean squared error of t's field,
less the least of any place. The sum runs over a priority sample of the places.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax

from rme_models.accurate.calibrated import Calibrated, clearance_log_prior, region_log_prior
from rme_models.accurate.fitting.flights import Flight, heard_cells, weights_of
from rme_models.accurate.fitting.optimiser import fit_groups
from rme_models.accurate.hypothesis import LocatingSamples
from rme_models.accurate.likelihood import Pairs, log_likelihoods, reciprocal_shift, tempering
from rme_models.accurate.posterior import locating_samples
from rme_models.physics.constants import Constants
from rme_models.transmitters import priority_sample

PROBES, RIVALS, NEAR, ROUNDS = 96, 256, 0.02, 4
PROPOSAL_POWERS = (1.2, 0.5)  # of the first guess's posterior, so that the sample covers others


class LocatingExample(NamedTuple):
    """A flight's locating samples, and RIVALS places where its transmitter might stand."""

    flight: Flight
    places: np.ndarray
    pairs: Pairs
    values: np.ndarray
    log_weights: np.ndarray  # of the places: their region's prior, over their chance of being drawn
    squared_errors: np.ndarray  # of the places' fields


def squared_errors_of(flight: Flight, rng: np.random.Generator) -> np.ndarray:
    """The mean squared error of each lattice place's field, by reciprocity from a few cells."""
    probes = heard_cells(flight, PROBES, rng)
    truth = LocatingSamples(flight.scene, probes, flight.truth.signal[tuple(probes.T)])
    return np.square(truth.levels_from(flight.scene.lattice.places) - truth.values[:, None]).mean(0)


def locating_example(
    flight: Flight, squared_errors: np.ndarray, rng: np.random.Generator
) -> LocatingExample:
    """The rival places are drawn from the posterior under the constants that a fit starts from."""
    scene, samples = flight.scene, locating_samples(flight.scene, flight.cells, flight.values)
    logs = np.log(Calibrated(samples, Constants()).transmitters.probs + 1e-300)
    region = region_log_prior(scene)
    proposal = softmax(region + np.outer(PROPOSAL_POWERS, logs - region), 1).sum(0) + 1e-300
    rivals, weights = priority_sample(proposal, RIVALS, -np.log1p(-rng.random(len(proposal))))
    log_weights = region[rivals] + np.log(weights / proposal[rivals])
    places, errors = scene.lattice.places[rivals], squared_errors[rivals]
    pairs = Pairs.of(scene, samples.ways_to(places), samples.cells, places)
    return LocatingExample(flight, places, pairs, samples.values, log_weights, errors)


def fit_likelihood(constants: Constants, examples: Sequence[LocatingExample]) -> Constants:
    """Fit the likelihood's constants and those of its errors."""
    weights = weights_of(examples)
    errors = torch.tensor(np.array([one.squared_errors for one in examples]))
    nearness = (errors.amin(1, keepdim=True) - errors) / (2 * NEAR**2)
    return fit_groups(
        constants,
        ("likelihood", "likelihood_errors"),
        lambda tried: np.array([_rival_logits(tried, one) for one in examples]),
        lambda logits: -weights @ (logits.log_softmax(1) + nearness).logsumexp(1),
        ROUNDS,
    )


def _rival_logits(constants: Constants, example: LocatingExample) -> np.ndarray:
    tried, (flight, places, pairs, values, log_weights, _) = constants.likelihood, example
    shift = reciprocal_shift(tried, pairs)
    (fit,) = log_likelihoods(tried, constants.likelihood_errors, pairs, shift, values)
    log_prior = log_weights + clearance_log_prior(tried, flight.scene, places)
    return log_prior + tempering(tried, len(values)) * fit
