"""Fitting the likelihood, so that the posterior favours places whose field is near the true map.

A flight's loss is −log Σ p(t) exp(−ε(t) / 2 NEAR²), where ε is the mean squared error of t's field,
less the least of any place. The sum runs over a priority sample of the places.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax

from rme_models.accurate.calibrated import Calibrated, log_prior_of, region_log_prior
from rme_models.accurate.fitting.flights import Flight, heard_cells, weights_of
from rme_models.accurate.fitting.optimiser import fit_groups
from rme_models.accurate.hypothesis import Survey
from rme_models.accurate.likelihood import Pairs, log_likelihoods, reciprocal_shift, tempering
from rme_models.accurate.posterior import judging_survey
from rme_models.physics.constants import Constants
from rme_models.physics.scene import GREY

PROBES, RIVALS, NEAR, ROUNDS = 96, 256, 0.02, 4
PROPOSAL_POWERS = (1.2, 0.5)  # of the first guess's posterior, so that the sample covers others


class Locating(NamedTuple):
    flight: Flight
    pairs: Pairs
    values: np.ndarray
    log_weights: np.ndarray  # of the rivals: their region's prior, over their chance of being drawn
    clearance_m: np.ndarray
    squared_errors: np.ndarray


def squared_errors_of(flight: Flight, rng: np.random.Generator) -> np.ndarray:
    """Of the field of each of the lattice's places, by reciprocity from a few cells."""
    probes = heard_cells(flight, PROBES, rng)
    survey = Survey.of(flight.scene, probes, flight.truth.signal[tuple(probes.T)])
    fields = survey.ways_to(flight.scene.lattice.places).max(1) * GREY
    return np.square(fields - survey.values[:, None]).mean(0)


def locating_example(
    flight: Flight, squared_errors: np.ndarray, rng: np.random.Generator
) -> Locating:
    scene, survey = flight.scene, judging_survey(flight.scene, flight.cells, flight.values)
    logs = np.log(Calibrated(survey, Constants()).transmitters.probs + 1e-300)
    region = region_log_prior(scene)
    proposal = softmax(region + np.outer(PROPOSAL_POWERS, logs - region), 1).sum(0) + 1e-300
    priorities = proposal / (1 - rng.random(len(proposal)))
    *rivals, next_best = np.argsort(-priorities)[: RIVALS + 1]
    included, places = proposal[rivals] / priorities[next_best], scene.lattice.places[rivals]
    return Locating(
        flight,
        Pairs.of(scene, survey.ways_to(places), survey.cells, places),
        survey.values,
        region[rivals] - np.log(included.clip(max=1)),
        scene.clearance[tuple(places.T)],
        squared_errors[rivals],
    )


def rival_logits(constants: Constants, example: Locating) -> np.ndarray:
    own, (_, pairs, values, log_weights, clearance_m, _) = constants.likelihood, example
    shift = reciprocal_shift(own, pairs)
    (fit,) = log_likelihoods(own, constants.likelihood_errors, pairs, shift, values)
    return log_weights + log_prior_of(own, clearance_m) + tempering(own, len(values)) * fit


def fit_likelihood(constants: Constants, examples: Sequence[Locating]) -> Constants:
    weights = torch.from_numpy(weights_of([one.flight for one in examples]))
    errors = torch.tensor(np.array([one.squared_errors for one in examples]))
    nearness = (errors.amin(1, keepdim=True) - errors) / (2 * NEAR**2)
    return fit_groups(
        constants,
        ("likelihood", "likelihood_errors"),
        lambda tried: np.array([rival_logits(tried, one) for one in examples]),
        lambda logits: -weights @ (logits.log_softmax(1) + nearness).logsumexp(1),
        ROUNDS,
    )
