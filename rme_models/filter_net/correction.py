"""From the drawn transmitters' fields to the estimate: their mean, and what the readings add to it.

The mean's error r is taken to be an unknown power p, plus g(x) f(x). The size g grows with the
shadow's depth and the fields' standard deviation v, and f is smooth. Both are estimated as weighted
means that shrink towards 0:

    p = Σ t r / (p0 + Σ t)          f(x) = Σ k(x) w g (r - p) / (1 + Σ k(x) w g²)

A reading's trust t falls with g² and its crowding. 1 / w is its noise, which grows with g², v² and
r². The kernel k is a product over the two axes, so spreading n readings is one small product of
matrices, far quicker than kriging. A network gives the coefficients `c`, and those of the spread.
Levels count a field's bytes, and lengths count squares.
"""

import math
from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from rme_models.filter_net.readings import COL, LEVEL, ROW, TRUST
from rme_models.filter_net.squares import FLOOR, GRID, LOSS_PER_NEPER, LOWEST, SQUARES, STEP
from rme_models.networks.dense import Layers, forward
from uavradio_env.compiled.formulas import ONE, ZERO, at_least, at_most, f32, formula, sqrt
from uavradio_env.compiled.jit import in_place, inlined, kernel
from uavradio_env.compiled.threads import jobs

# The network gives the logarithm of each coefficient.
P0, RATE, G, G_DEPTH, G_V, NOISE, NOISE_G, NOISE_V, NOISE_R, GAIN, S, S_G, S_V, TERMS = range(14)
INITIAL = [math.log(one) for one in (2, 0.15, 1, 0.1, 0.25, 6, 0.4, 0.2, 0.05, 1, 1, 1, 0.8)]
AT_ONCE = 4  # terms that a loop adds in one pass, since storing takes longer than adding


@formula
def size_and_std(c: Any, mean: Any, mean_square: Any, in_sight: Any) -> tuple[Any, Any]:
    """g and v, from the moments of the drawn fields and the middle one's field in sight."""
    std = sqrt(at_least(mean_square - mean * mean, ZERO))
    return c[G] + c[G_DEPTH] * at_least(in_sight - mean, ZERO) + c[G_V] * std, std


@formula
def error_and_trust(level: Any, trust: Any, mean: Any, size: Any) -> tuple[Any, Any]:
    """A reading's r and t. At the floor, the field may be any weaker."""
    error = level - at_least(mean, at_most(level, f32(FLOOR)))
    return error, trust / (ONE + f32(0.1) * size * size)


@formula
def evidence(c: Any, error: Any, size: Any, std: Any) -> tuple[Any, Any]:
    """A reading's w g (r - p) and w g², from its error r - p."""
    noise = c[NOISE] + c[NOISE_G] * size * size + c[NOISE_V] * std * std
    weight = size / (noise + c[NOISE_R] * error * error)
    return weight * c[GAIN] * error, weight * size


@formula
def falloff(c: Any, offset: Any) -> Any:
    """The factor of the kernel k along one axis."""
    root = ONE / (ONE + (offset * c[RATE]) * (offset * c[RATE]))
    return root * root


@formula
def corrected(c: Any, mean: Any, size: Any, std: Any, local: Any, known: Any) -> tuple[Any, Any]:
    """The estimate and its standard deviation on the signal's scale.

    `mean` includes p. `local` and `known` are the sums of k(x) times each part of the `evidence`.
    """
    unknown = size / (ONE + known)
    field = f32(LOWEST) + f32(STEP) * (mean + unknown * local)
    variance = c[S] + c[S_G] * size * unknown + c[S_V] * std * std
    return at_most(at_least(field, ZERO), ONE), f32(STEP) * sqrt(variance)


@kernel
def write_fields(
    counter: np.ndarray,
    network: Layers,
    store: np.ndarray,
    fields: np.ndarray,
    surveys: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
    drawn: tuple[np.ndarray, ...],
    rows: np.ndarray,
) -> None:
    """Write each survey's mean and standard deviation to `fields`, from what was `drawn`."""
    squares, weights, summaries, log_sides = drawn
    grids = np.empty((5, SQUARES), f32)
    mean, size, std, local, known = grids[0], grids[1], grids[2], grids[3], grids[4]
    for index in jobs(counter, len(surveys)):
        outputs, survey = forward(network, summaries[index]), surveys[index]
        for term in range(TERMS):
            outputs[term] = math.exp(outputs[term])
        c = to_fixed_tuple(outputs, TERMS)

        _moments(store, rows[index], weights[index], mean, std)
        in_sight, offset = store[squares[index, 0]], f32(-LOSS_PER_NEPER * log_sides[index])
        for at in range(SQUARES):
            size[at], std[at] = size_and_std(c, mean[at], std[at], f32(in_sight[at]) + offset)

        power = _spread_readings(c, points[survey, : counts[survey]], grids)
        field, spread = fields[survey, 0].reshape(-1), fields[survey, 1].reshape(-1)
        for at in range(SQUARES):
            there = mean[at] + power, size[at], std[at], local[at], known[at]
            field[at], spread[at] = corrected(c, *there)


@inlined
def _moments(
    store: np.ndarray, rows: np.ndarray, weights: np.ndarray, mean: np.ndarray, square: np.ndarray
) -> None:
    """The weighted mean and mean square of these rows."""
    for at in range(SQUARES):
        mean[at] = square[at] = 0
    for first in range(0, len(rows), 3):
        some, shares = to_fixed_tuple(rows[first:], 3), to_fixed_tuple(weights[first:], 3)
        for at in range(SQUARES):
            total, squared = mean[at], square[at]
            for k in range(3):
                level = f32(store[some[k], at])
                total, squared = total + shares[k] * level, squared + shares[k] * level * level
            mean[at], square[at] = total, squared


@kernel
def _spread_readings(c: Any, points: np.ndarray, grids: np.ndarray) -> f32:
    """Fill in `local` and `known`, from the mean, size and std before them, and return p."""
    count = len(points)
    there, errors = np.empty((count, 3), f32), np.empty(count, f32)
    weighted, trusted = ZERO, c[P0]
    for k in range(count):
        for part in range(3):
            there[k, part] = _bilinear(grids[part], points[k, ROW], points[k, COL])
        reading = points[k, LEVEL], points[k, TRUST]
        errors[k], trust = error_and_trust(*reading, there[k, 0], there[k, 1])
        weighted, trusted = weighted + trust * errors[k], trusted + trust
    power = weighted / trusted

    padded = -(-count // AT_ONCE) * AT_ONCE
    across, down = np.zeros((padded, GRID), f32), np.zeros((2, GRID, padded), f32)
    for k in range(count):
        parts = evidence(c, errors[k] - power, there[k, 1], there[k, 2])
        row, col = points[k, ROW], points[k, COL]
        for at in range(GRID):
            across[k, at] = falloff(c, f32(at) - col)
        for at in range(GRID):
            nearness = falloff(c, f32(at) - row)
            down[0, at, k], down[1, at, k] = parts[0] * nearness, parts[1] * nearness
    _multiply(down.reshape(2 * GRID, padded), across, grids[3:].reshape(2 * GRID, GRID))
    return power


@in_place
def _multiply(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    """The product of two matrices, without the threads that BLAS would start."""
    for r in range(len(left)):
        for at in range(GRID):
            product[r, at] = 0
        for first in range(0, len(right), AT_ONCE):
            factors = to_fixed_tuple(left[r, np.uint32(first) :], AT_ONCE)
            for at in range(GRID):
                total = product[r, at]
                for k in range(AT_ONCE):
                    total += factors[k] * right[np.uint32(first + k), at]
                product[r, at] = total


@inlined
def _bilinear(grid: np.ndarray, row: f32, col: f32) -> f32:
    top, left = min(int(row), GRID - 2), min(int(col), GRID - 2)
    at, down, right = top * GRID + left, row - f32(top), col - f32(left)
    upper = grid[at] + right * (grid[at + 1] - grid[at])
    lower = grid[at + GRID] + right * (grid[at + GRID + 1] - grid[at + GRID])
    return upper + down * (lower - upper)
