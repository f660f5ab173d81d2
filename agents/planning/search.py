"""Annealing the route over a lattice whose samples explain most of the targets' variance.

A candidate is a list of corners, joined by shortest ways and cut off where the range ends. Take
samples S, their covariance C and nugget N, and their covariance X with the targets. The variance
explained is the trace of (C[S, S] + N)⁻¹ (X Xᵀ)[S, S]. Simulated annealing edits the corners.
"""

import math

import numpy as np

from agents.planning.forecast import Forecast
from agents.planning.graph import Flight, Graph
from rme_models.conditioning import dot, invert_cholesky
from uavradio_env.compiled.jit import kernel
from uavradio_env.flight.rng import below, normal, uniform

MOST_CORNERS, MOST_STOPS = 40, 64
LAYER_EDITS = 0.15  # in a volume, the share of the edits that move corners to another layer
# A route of cells is shorter than the same one from place to place, and one with momentum more so.
SHORT_CUTS = {False: 1.04, True: 1.2}
FIRST_TEMPERATURE = 0.01  # the share of what is left unexplained that an early edit may lose

Covariances = tuple[np.ndarray, np.ndarray, np.ndarray, float]  # C, N, X Xᵀ, the targets' variance


def covariances_of(forecast: Forecast) -> Covariances:
    """A forecast as `anneal` takes it."""
    covariance, nugget, cross, variance = forecast
    return covariance.astype(float), nugget.astype(float), (cross @ cross.T).astype(float), variance


@kernel
def is_accepted(
    proposed: float, current: float, first_temperature: float, done: float, rng_state: np.ndarray
) -> bool:
    """Metropolis's rule on relative errors. The temperature falls to 0 as `done` rises to 1."""
    temperature = first_temperature * (1 - done) ** 2
    return proposed <= current * (1 - temperature * math.log(1 - uniform(rng_state)))


@kernel
def anneal(
    graph: Graph,
    flight: Flight,
    covariances: Covariances,
    samples: int,
    positions: np.ndarray,
    reachable: np.ndarray,
    corners: np.ndarray,
    edits: int,
    rng_state: np.ndarray,
) -> np.ndarray:
    """The best corners found in `edits` proposals, beginning from `corners`.

    `positions` holds each place's row and column in squares, and its height in moves.
    """
    best, least, left = corners, math.inf, math.inf
    heights, positions = positions[:, 2], positions[reachable].T.copy()
    for edit in range(edits):
        proposal = _edited(corners, positions, reachable, rng_state) if edit else corners
        proposal = _within_range(graph[0], flight, proposal, reachable, rng_state)
        places, moves = walk(graph, flight, proposal)
        climbed = 0.0  # samples are spread over the level flight
        for index in range(1, len(places)):
            climbed += max(abs(heights[places[index]] - heights[places[index - 1]]) - 1, 0)
            moves[index] -= climbed
        unexplained = unexplained_variance(covariances, _stops(places, moves, samples))
        if is_accepted(unexplained, left, FIRST_TEMPERATURE, edit / edits, rng_state):
            corners, left = proposal, unexplained
            if left < least:
                best, least = corners, left
    return best


@kernel
def _edited(
    corners: np.ndarray, positions: np.ndarray, reachable: np.ndarray, rng_state: np.ndarray
) -> np.ndarray:
    """A copy with one corner moved, added or dropped, or some reversed or in another layer."""
    kind, at, edited = uniform(rng_state), below(rng_state, len(corners)), corners.copy()
    rows, cols, heights = positions[0], positions[1], positions[2]
    if heights[0] < heights[-1] and uniform(rng_state) < LAYER_EDITS:
        height = heights[below(rng_state, len(heights))]
        begin, end = (0, at + 1) if kind < 0.3 else (at, len(corners) if kind < 0.6 else at + 2)
        for index in range(begin, min(end, len(corners))):
            own = np.searchsorted(reachable, corners[index])
            edited[index] = reachable[_nearest(positions, rows[own], cols[own], height)]
        return edited
    if kind < 0.7:
        reach = math.exp(2.5 * uniform(rng_state))
        own = np.searchsorted(reachable, corners[at])
        row, col = rows[own] + reach * normal(rng_state), cols[own] + reach * normal(rng_state)
        edited[at] = reachable[_nearest(positions, row, col, heights[own])]
        if kind < 0.5 or len(corners) == MOST_CORNERS:
            return edited
        first, second = (edited, corners) if kind < 0.6 else (corners, edited)
        return np.concatenate((first[: at + 1], second[at:]))
    if kind < 0.85:
        return np.concatenate((corners[:at], corners[at + 1 :]))
    end = at + 1 + below(rng_state, len(corners) - at)
    for index in range(at, end):
        edited[index] = corners[at + end - 1 - index]
    return edited


@kernel
def _nearest(positions: np.ndarray, row: float, col: float, height: float) -> int:
    """The index of the nearest place at this height. The places are sorted by height."""
    low = np.searchsorted(positions[2], height)
    high = np.searchsorted(positions[2], height, "right")
    squared = (positions[0, low:high] - row) ** 2 + (positions[1, low:high] - col) ** 2
    return int(low + squared.argmin())


@kernel
def _within_range(
    moves: np.ndarray,
    flight: Flight,
    corners: np.ndarray,
    reachable: np.ndarray,
    rng_state: np.ndarray,
) -> np.ndarray:
    """The corners that lie within the range, and new random ones if any range is left."""
    here, home, left = flight
    kept, count = np.empty(MOST_CORNERS, np.int64), 0
    while count < MOST_CORNERS and (not count or left > (moves[here, home] if home >= 0 else 0)):
        is_new = count >= len(corners)
        kept[count] = reachable[below(rng_state, len(reachable))] if is_new else corners[count]
        here, left = kept[count], left - moves[here, kept[count]]
        count += 1
    return kept[:count]


@kernel
def walk(graph: Graph, flight: Flight, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every place passed, and the moves flown on reaching it."""
    (moves, next_hop), (here, home, range_moves) = graph, flight
    places, flown = [here], [0.0]
    for index in range(len(corners) + (home >= 0)):
        corner = corners[index] if index < len(corners) else home
        while here != corner and flown[-1] < range_moves:
            there = next_hop[corner, here]
            after = flown[-1] + moves[here, there]
            if home >= 0 and index < len(corners) and after + moves[there, home] > range_moves:
                break
            here = there
            places.append(here)
            flown.append(after)
    return np.array(places), np.array(flown)


@kernel
def _stops(places: np.ndarray, flown: np.ndarray, samples: int) -> np.ndarray:
    """The places nearest to even steps along the route. One place counts only once."""
    stops, count, at = np.empty(samples, np.int64), 0, 0
    for sample in range(samples):
        due = flown[-1] * (sample + 1) / samples
        while at + 1 < len(places) and flown[at] + flown[at + 1] < 2 * due:
            at += 1
        is_new = True
        for earlier in range(count):
            is_new &= stops[earlier] != places[at]
        if is_new:
            stops[count] = places[at]
            count += 1
    return stops[:count]


@kernel
def unexplained_variance(covariances: Covariances, stops: np.ndarray) -> float:
    """The targets' variance less trace(L⁻¹ (X Xᵀ)[S, S] L⁻ᵀ), where L Lᵀ = C[S, S] + N."""
    covariance, nugget, weighted, variance = covariances
    among, shared = np.empty((len(stops), len(stops))), np.empty((len(stops), len(stops)))
    for k in range(len(stops)):
        for j in range(k + 1):
            among[k, j] = covariance[stops[k], stops[j]]
            shared[k, j] = shared[j, k] = weighted[stops[k], stops[j]]
        among[k, k] += nugget[stops[k]]
    total = 0.0
    for k, row in enumerate(invert_cholesky(among)):
        for j in range(k + 1):
            total += row[j] * dot(shared[j], row, k + 1)
    return variance - total
