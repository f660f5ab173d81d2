"""Annealing the stops on a lattice whose readings leave the least expected error.

Suppose that the transmitter is draw i. Readings at stops S set it apart from draw j by the squared
Mahalanobis distance D between what the two predict there. That leaves j the share

    p_ij ∝ w_j (1 + D_ij / SOFTNESS)⁻³

of the posterior: exp(-D / 4) with a heavier tail, since each stands for its neighbours too. The
expected error is the mean over i of

    √(Σ_j p_ij loss_ij + the residual's variance that S leaves + 1 / Σ_S detail_i)

where the last term is for what is too fine for the draws to show. Simulated annealing edits S.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from agents.planning.graph import Flight, Graph
from agents.planning.search import is_accepted
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.flight.rng import below, normal, uniform

SOFTNESS = 10.0
FIRST_TEMPERATURE = 0.008  # the share of the error that an early edit may lose


class ErrorTerms(NamedTuple):
    """The terms of the expected error, in float32. The truths are the first few of the draws."""

    rows: np.ndarray  # for each place: each draw's level, then the covariances with the targets
    covariance: np.ndarray  # (places, places): the residual's
    noise: np.ndarray  # (places,): a reading's variance
    detail: np.ndarray  # (places, truths): what a reading tells of the finest error
    known_detail: np.ndarray  # (truths,): the sum of that over the readings so far
    weights: np.ndarray  # (draws,): their shares of the posterior
    chances: np.ndarray  # (truths,): the chance that each is the true transmitter
    losses: np.ndarray  # (draws, truths): half the squared error of taking one for the other
    variance: float  # the residual's, summed over the targets


class Annealing(NamedTuple):
    """Where the stops may lie, and how they are searched for."""

    graph: Graph
    flight: Flight
    positions: np.ndarray  # each place's row and column, in squares
    of_square: np.ndarray
    stops: np.ndarray  # to begin from
    range_penalty: float  # spending the whole range counts as this share more error
    edits: int  # how many proposals are tried
    rng_state: np.ndarray


@kernel
def best_stops(terms: ErrorTerms, search: Annealing) -> np.ndarray:
    return annealed(expected_error, terms, search)


@inlined
def annealed(
    error_of: Callable[[Any, np.ndarray], float], terms: Any, search: Annealing
) -> np.ndarray:
    """The stops of least `error_of(terms, stops)` that the search finds."""
    graph, flight, positions, of_square, stops, range_penalty, edits, rng_state = search
    best, least, error = stops, math.inf, math.inf
    for edit in range(edits):
        proposal = _edited(stops, positions, of_square, rng_state) if edit else stops.copy()
        spent = _keep_within_range(graph, flight, proposal)
        expected = error_of(terms, proposal) * (1 + range_penalty * spent)
        if is_accepted(expected, error, FIRST_TEMPERATURE, edit / edits, rng_state):
            stops, error = proposal, expected
            if error < least:
                best, least = stops, error
    return best


@kernel
def _edited(
    stops: np.ndarray, positions: np.ndarray, of_square: np.ndarray, rng_state: np.ndarray
) -> np.ndarray:
    """A copy with a run of stops reversed or moved, or one moved, or one swapped for a new one."""
    kind, edited = uniform(rng_state), stops.copy()
    at, other = below(rng_state, len(stops)), below(rng_state, len(stops))
    low, high = min(at, other), max(at, other) + 1
    if kind < 0.1:
        edited[low:high] = stops[low:high][::-1]
        return edited
    if kind < 0.35:
        for index in range(low, high):
            edited[index] = stops[min(max(index + (1 if other < at else -1), low), high - 1)]
    if kind < 0.85:
        low, high = at, at + 1
    reach = 0.7 * math.exp(2.3 * uniform(rng_state))
    down, right = reach * normal(rng_state), reach * normal(rng_state)
    for index in range(low, high):
        row = min(max(int(positions[edited[index], 0] + down), 0), of_square.shape[0] - 1)
        col = min(max(int(positions[edited[index], 1] + right), 0), of_square.shape[1] - 1)
        edited[index] = of_square[row, col]
    return edited


@kernel
def _keep_within_range(graph: Graph, flight: Flight, stops: np.ndarray) -> float:
    """Pulls back the stops that lie beyond the range, and returns the share of it spent."""
    (moves, next_hop), (here, home, left) = graph, flight
    for index, stop in enumerate(stops):
        while stop != here and moves[here, stop] + (moves[home, stop] if home >= 0 else 0) > left:
            stop = next_hop[here, stop]
        stops[index], here, left = stop, stop, left - moves[here, stop]
    return 1 - left / flight[2]


@kernel
def expected_error(terms: ErrorTerms, stops: np.ndarray) -> float:
    """The module's formula. No inner loop sums along itself, so each is vectorised and yet always
    rounds the same.
    """
    columns, covariance, noise, detail, known_detail, weights, chances, losses, variance = terms
    count, one = len(weights), np.float32(1)
    # L⁻¹ times the stops' rows, while L, whose diagonal is kept inverted, grows by a row for each
    rows = np.empty((len(stops), columns.shape[1]), np.float32)
    factor, precision = np.empty((len(stops), len(stops)), np.float32), known_detail.copy()
    explained = np.zeros(columns.shape[1] - count, np.float32)
    for k, stop in enumerate(stops):
        row, own, left = rows[k], columns[stop], covariance[stop, stop] + noise[stop]
        for column in range(len(row)):
            row[column] = own[column]
        for j in range(k):
            overlap, earlier = covariance[stop, stops[j]], rows[j]
            for i in range(j):
                overlap -= factor[k, i] * factor[j, i]
            factor[k, j] = overlap = overlap * factor[j, j]
            left -= overlap * overlap
            for column in range(len(row)):
                row[column] -= overlap * earlier[column]
        factor[k, k] = scale = one / np.sqrt(left)
        for column in range(len(row)):
            row[column] *= scale
        targets = row[count:]
        for column in range(len(targets)):
            explained[column] += targets[column] * targets[column]
        for i in range(len(precision)):
            precision[i] += detail[stop, i]
    apart, rate = np.empty(len(chances), np.float32), np.float32(1 / SOFTNESS)
    loss, total = np.zeros(len(chances), np.float32), np.zeros(len(chances), np.float32)
    for j in range(count):
        apart[:] = 0
        for k in range(len(stops)):
            rival = rows[k, j]
            for i in range(len(chances)):
                apart[i] += (rival - rows[k, i]) * (rival - rows[k, i])
        for i in range(len(chances)):
            share = one / (one + rate * apart[i])
            share *= share * share * weights[j]
            loss[i] += share * losses[j, i]
            total[i] += share
    variance, error = variance - explained.sum(), 0.0
    for i in range(len(chances)):
        error += chances[i] * math.sqrt(loss[i] / total[i] + variance + 1 / precision[i])
    return error
