"""What one reading says of each candidate transmitter, and of that candidate's power.

A path is either in sight or in shadow, with odds that follow its obstruction x. Each case predicts
the level m - n log10(distance²) + a x + c, and errs as Student's t with 3 degrees of freedom and a
squared scale of v + s. Here m and v are the mean and variance of the candidate's power, which a
robust Kalman step then updates. A network gives the coefficients, and a tempering that makes
crowded readings count for less, from where the readings lie and what they read.

`_step` is a formula. Compiled, it runs over all candidates in one pass beside the rays that it
needs; given tensors, it is what learns.
"""

import math
from typing import Any

import numpy as np
import torch
from numba.np.unsafe.ndarray import to_fixed_tuple
from torch import nn

from rme_models.networks import dense
from rme_models.networks.dense import Layers
from rme_models.networks.perceptron import Perceptron
from rme_models.volume_net.horizons import paths_to
from rme_models.volume_net.process import layers_of
from rme_models.volume_net.readings import COL_M, INPUTS, ROW_M, WIDTH, feature_row
from uavradio_env.compiled.fast_math import f32, quick_log
from uavradio_env.compiled.formulas import formula, sqrt
from uavradio_env.compiled.jit import kernel

LOG_JOINT, POWER, VARIANCE, STATE = range(4)  # what is kept of each candidate
# At first. `drift` is added to v, and so is `jolt` times the square of what no path explains.
POSITIVE = {"s in sight": 0.04, "s in shadow": 0.5, "drift": 1e-3, "jolt": 0.05, "tempering": 0.6}
FREE = {"odds for x": 5.0, "odds": 0, "a in sight": 0, "c in sight": 0}
FREE |= {"a in shadow": 1.5, "c in shadow": 1.7, "n - 1 in shadow": 0}
TEMPERING, COEFFICIENTS = INPUTS + len(POSITIVE) - 1, INPUTS + len(POSITIVE) + len(FREE)
HALF, ONE, THREE, SMALL, USUAL_DECADES = map(f32, (0.5, 1, 3, 0.3, 4.6))


class Likelihood(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        initial = [*map(math.log, POSITIVE.values()), *FREE.values()]
        self.network = Perceptron([WIDTH - INPUTS, 64, 64], initial)
        self.power_std = nn.Parameter(torch.ones(()))

    def coefficients(self, rows: torch.Tensor) -> torch.Tensor:
        """For each of these descriptions of readings: its first entries, POSITIVE and FREE."""
        given = self.network.forward(rows[:, INPUTS:])
        logs, free = given.split_with_sizes([len(POSITIVE), len(FREE)], 1)
        return torch.cat([rows[:, :INPUTS], logs.exp(), free], 1)

    def compiled(self) -> tuple[Layers, float]:
        """The present weights for the filter: the network's, and the power's first variance."""
        return layers_of(self.network), self.power_std.item() ** 2

    def forward(
        self, state: torch.Tensor, given: torch.Tensor, paths: torch.Tensor
    ) -> torch.Tensor:
        """The (n, STATE, candidates) after one more reading each, with (n, 2, candidates) paths."""
        log_joint, power, variance = state.unbind(1)
        each = given.unsqueeze(2).unbind(1)
        density, power, variance = _step(power, variance, paths[:, 0], paths[:, 1], each)
        return torch.stack([log_joint + each[TEMPERING] * density.log(), power, variance], 1)


@formula
def _step(power: Any, variance: Any, x: Any, decades: Any, given: Any) -> Any:
    """The reading's density, and the power's new mean and variance."""
    level, shortfall, sight_s, shadow_s, drift, jolt, _, odds_x, odds, a, c, deep_a, deep_c, n = (
        given
    )
    odds = odds + odds_x * x
    shaded = HALF + HALF * odds / sqrt(odds * odds + ONE)
    error = level + decades - power
    sight = error + SMALL * (a * x + c)
    shadow = error + deep_a * x + deep_c + SMALL * n * (decades - USUAL_DECADES)
    # A silent reading may be any weaker, so its errors are cut off at a shortfall of 0.
    sight = HALF * (sight + shortfall - abs(sight - shortfall))
    shadow = HALF * (shadow + shortfall - abs(shadow - shortfall))

    sight_s, shadow_s = variance + sight_s, variance + shadow_s
    sight_weight = THREE / (THREE * sight_s + sight * sight)
    shadow_weight = THREE / (THREE * shadow_s + shadow * shadow)
    in_sight = (ONE - shaded) * sight_weight * sight_weight * sight_s * sqrt(sight_s)
    in_shadow = shaded * shadow_weight * shadow_weight * shadow_s * sqrt(shadow_s)
    density = in_sight + in_shadow
    share = variance / density
    sight_gain, shadow_gain = share * in_sight * sight_weight, share * in_shadow * shadow_weight
    excess = HALF * (sight + abs(sight))
    return (
        density,
        power + sight_gain * sight + shadow_gain * shadow,
        variance * (ONE - sight_gain - shadow_gain) + drift + jolt * excess * excess,
    )


@kernel
def hear(
    state: np.ndarray,
    layers: Layers,
    roofs: np.ndarray,
    masts_m: np.ndarray,
    facts: np.ndarray,
    points: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Update a (STATE, candidates) `state` in place, by the last of a survey's `points`.

    It returns that reading's feature row, and the (2, candidates) paths to it.
    """
    row, given = feature_row(points, facts), np.empty(COEFFICIENTS, f32)
    for entry in range(INPUTS):
        given[entry] = row[entry]
    for entry, value in enumerate(dense.forward(layers, row[INPUTS:])):
        given[INPUTS + entry] = math.exp(value) if INPUTS + entry <= TEMPERING else value
    each = to_fixed_tuple(given, COEFFICIENTS)
    paths = paths_to(roofs, masts_m, facts[ROW_M : COL_M + 1], points[-1])
    log_joint, power, variance = state[LOG_JOINT], state[POWER], state[VARIANCE]
    obstructions, decades = paths[0], paths[1]
    for one in range(len(power)):
        density, power[one], variance[one] = _step(
            power[one], variance[one], obstructions[one], decades[one], each
        )
        log_joint[one] += each[TEMPERING] * quick_log(density)
    return row, paths
