"""What one reading says of a transmitter in each square.

There are two hypotheses. Under the first, all is as in RadioMapSeer: the power is known, and the
transmitter is near the middle. Under the second it is anywhere, at any power, with shadowing and
noise. Each adds a Student's t, tempered, for a transmitter in square t:

    log p = c - a log(e² + s²) + b log s²

    e = r - Σ w_k r_k + m + n depth          s = s0 + s1 depth

r is t's field less the reading, and r_k the same at a few earlier ones (Vecchia's approximation),
so an error that they share counts once. `depth` is that of the shadow. A network gives all the
coefficients, from where the readings lie and what they read. Levels count a field's bytes.
"""

import math
from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from rme_models.filter_net.readings import FIELDS, LEVELS, NEIGHBOURS, SIGHT_OFFSET, WEIGHTS
from rme_models.filter_net.squares import FLOOR, SQUARES
from rme_models.networks.dense import Layers, forward
from uavradio_env.compiled.fast_math import LOG_OF_NO_BITS, LOG_PER_BIT
from uavradio_env.compiled.formulas import ZERO, at_least, exp, f32, for_numbers, formula
from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import grouped_jobs

HYPOTHESES = 2
# The network's outputs for each hypothesis. The first four are logarithms, and the last are
# the changes to the neighbours' weights.
A, B, S0, S1, C, M, N, CHANGES = range(8)
INITIAL = [math.log(one) for one in (0.6, 0.6, 0.4, 0.4, 2.5, 5, 0.05, 0.05)]
INITIAL += [0] * HYPOTHESES * (3 + NEIGHBOURS)
SHARED = (f32(0.6), f32(1))  # with the power known, errors have less in common
LEAST_VARIANCE = f32(0.25)


@for_numbers(lambda value: _from_bits(f32(f32(value).view(np.int32))))
def rough_log(value: Any) -> Any:
    """The logarithm to within 0.03, from a float32's bits. Learning needs the true one's slope."""
    import torch

    return value.log() if value.requires_grad else _from_bits(value.view(torch.int32))


@formula
def _from_bits(bits: Any) -> Any:
    return bits * f32(LOG_PER_BIT) + f32(LOG_OF_NO_BITS)


@formula
def neighbour_weight(usual: Any, shared: Any, change: Any) -> Any:
    """-w_k, from the weight that a usual covariance of errors would give."""
    return shared * usual + f32(0.2) * change


@formula
def coefficients(outputs: Any) -> tuple[Any, ...]:
    """(a, b, s0, s1, c, m, n), from the network's outputs along the first axis."""
    positive = exp(outputs[A]), exp(outputs[B]), exp(outputs[S0]), exp(outputs[S1])
    return positive + (f32(0.5) * outputs[C], f32(2) * outputs[M], f32(0.05) * outputs[N])  # noqa: RUF005


@formula
def log_likelihood(terms: tuple[Any, ...], residual: Any, depth: Any) -> Any:
    """log p, from the `coefficients` and the residual r - Σ w_k r_k."""
    a, b, s0, s1, c, m, n = terms
    error, spread = residual + m + n * depth, s0 + s1 * depth
    variance = spread * spread + LEAST_VARIANCE
    return c - a * rough_log(error * error + variance + LEAST_VARIANCE) + b * rough_log(variance)


@kernel
def add_likelihoods(
    counter: np.ndarray,
    network: Layers,
    store: np.ndarray,
    log_joint: np.ndarray,
    surveys: np.ndarray,
    features: np.ndarray,
    squares: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Add each reading's log likelihood to its survey's (HYPOTHESES, SQUARES) `log_joint`."""
    for index in grouped_jobs(counter, surveys):
        outputs = forward(network, features[index, WEIGHTS:])
        for one in range(HYPOTHESES):
            known = features[index], store, rows[index], store[squares[index, 0]]
            _add(log_joint[surveys[index], one], outputs[one::HYPOTHESES], SHARED[one], *known)


@kernel
def _add(
    log_joint: np.ndarray,
    outputs: np.ndarray,
    shared: f32,
    features: np.ndarray,
    store: np.ndarray,
    rows: np.ndarray,
    in_sight: np.ndarray,
) -> None:
    changed, read = np.empty(FIELDS, f32), ZERO
    for k in range(FIELDS):
        changed[k] = features[WEIGHTS + k]
        if k >= 2:
            changed[k] = neighbour_weight(changed[k], shared, outputs[CHANGES + k - 2])
        read += changed[k] * features[LEVELS + k]
    # Tuples stay in registers, which lets the compiler take eight squares at a time.
    weights, own = to_fixed_tuple(changed, FIELDS), to_fixed_tuple(rows, FIELDS)
    terms, sight_offset = coefficients(outputs), features[SIGHT_OFFSET]
    for square in range(SQUARES):
        residual = -read
        for k in range(FIELDS):
            residual += weights[k] * at_least(f32(store[own[k], square]), f32(FLOOR))
        field = at_least(f32(store[own[0], square]), f32(FLOOR))
        depth = f32(in_sight[square]) + sight_offset - field
        log_joint[square] += log_likelihood(terms, residual, depth)
