"""Searching a lattice for the stops whose readings leave the least expected error.

Suppose that the transmitter is hypothesis i. Readings at stops S set it apart from hypothesis j by
the squared Mahalanobis distance D between what the two predict there. That leaves j the share

    p_ij ∝ w_j (1 + D_ij / SOFTNESS)⁻³

of the posterior: exp(-D / 4) with a heavier tail, since each stands for its neighbours too. The
expected error is the mean over i of

    √(Σ_j p_ij loss_ij + the residual's variance that S leaves + 1 / Σ_S nearness_i)

where the last term is for what is too fine for the hypotheses to show. Simulated annealing edits S.
"""

import math

import numpy as np

from agents.planning.forecast import Forecast
from agents.planning.search import Flight, Graph
from uavradio_env.compiled.jit import kernel
from uavradio_env.flight.rng import below, normal, uniform

SOFTNESS = 10.0
FIRST_TEMPERATURE = 0.008  # the share of the error that an early edit may lose


@kernel
def best_stops(
    graph: Graph,
    flight: Flight,
    forecast: Forecast,
    positions: np.ndarray,
    of_square: np.ndarray,
    stops: np.ndarray,
    thrift: float,
    edits: int,
    rng_state: np.ndarray,
) -> np.ndarray:
    """As many places as `stops`, from which it begins. `positions` are the places', in squares.

    Spending the whole range counts as the share `thrift` more error.
    """
    best, least, error = stops, math.inf, math.inf
    for edit in range(edits):
        proposal = _edited(stops, positions, of_square, rng_state) if edit else stops.copy()
        spent = _keep_within_range(graph, flight, proposal)
        expected = expected_error(forecast, proposal) * (1 + thrift * spent)
        temperature = FIRST_TEMPERATURE * (1 - edit / edits) ** 2
        if expected <= error * (1 - temperature * math.log(1 - uniform(rng_state))):
            stops, error = proposal, expected
            if error < least:
                best, least = stops, error
    return best


@kernel
def _edited(
    stops: np.ndarray, positions: np.ndarray, of_square: np.ndarray, rng_state: np.ndarray
) -> np.ndarray:
    """With a run of stops reversed or moved, or one moved, or one dropped for another elsewhere."""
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
    """Draws back those that lie beyond it, and returns the share of it that is spent."""
    (moves, next_hop), (here, home, left) = graph, flight
    for index, stop in enumerate(stops):
        while stop != here and moves[here, stop] + (moves[home, stop] if home >= 0 else 0) > left:
            stop = next_hop[here, stop]
        stops[index], here, left = stop, stop, left - moves[here, stop]
    return 1 - left / flight[2]


@kernel
def expected_error(forecast: Forecast, stops: np.ndarray) -> float:
    """No inner loop sums along itself, so each is vectorised and yet always rounds the same."""
    columns, covariance, noise, nearness, near, weights, truths, losses, variance = forecast
    count, one = len(weights), np.float32(1)
    # L⁻¹ times the stops' rows, while L, whose diagonal is kept inverted, grows by a row for each
    rows = np.empty((len(stops), columns.shape[1]), np.float32)
    factor, near = np.empty((len(stops), len(stops)), np.float32), near.copy()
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
        for i in range(len(near)):
            near[i] += nearness[stop, i]
    apart, rate = np.empty(len(truths), np.float32), np.float32(1 / SOFTNESS)
    loss, total = np.zeros(len(truths), np.float32), np.zeros(len(truths), np.float32)
    for j in range(count):
        apart[:] = 0
        for k in range(len(stops)):
            rival = rows[k, j]
            for i in range(len(truths)):
                apart[i] += (rival - rows[k, i]) * (rival - rows[k, i])
        for i in range(len(truths)):
            share = one / (one + rate * apart[i])
            share *= share * share * weights[j]
            loss[i] += share * losses[j, i]
            total[i] += share
    variance, error = variance - explained.sum(), 0.0
    for i in range(len(truths)):
        error += truths[i] * math.sqrt(loss[i] / total[i] + variance + 1 / near[i])
    return error
