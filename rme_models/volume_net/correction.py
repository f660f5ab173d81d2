"""From the drawn transmitters to the estimate: their mean field, and what the readings add to it.

A network turns each square's mean shade, its standard deviation, the shade round it and its level
in sight into a first guess, and into the sizes g of a Gaussian process for that guess's error:

    r(x) = β_0 guess(x) + g_1(x) (β_1 + f_1(x)) + g_2(x) (β_2 + f_2(x)) + noise

The trends β stand for a wrong slope, power or depth of shadow, and the fields f for what is broad
and what is local. Another network reads the errors at the readings, and gives the variances and
lengths. So where one transmitter does not explain them, the process takes over. The kernels are
products of 1 / (1 + (rate × offset)²) over the three axes, so spreading the kriging weights over
the volume is one small product of matrices.

This is the form that learns. `quick_correction` runs the same formulas on one survey, compiled.
"""

import itertools
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.perceptron import Perceptron
from rme_models.volume_net.features import (
    FEATURES,
    IN_SIGHT,
    MIDDLES,
    ONE,
    SHADE,
    SHADE_GAIN,
    SQUARES,
    SUMMARY,
)
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.process import LearntProcess, layers_of
from uavradio_env.compiled.formulas import ZERO, at_least, at_most, f32, formula, sqrt

HIDDEN = 14
GUESS, BROAD, LOCAL, NOISE, TERMS = range(5)
# At first, in the order in which they are taken. Levels count bels.
INITIAL = {
    "the trends' variances": (0.02, 0.1, 0.1),
    "the fields' deviations": (0.2, 0.5),
    "each one's squared rates: for a row and a column of the frame, and a neper of height": (
        *(6e-4, 0.5),
        *(4e-3, 4),
    ),
    "the parts in the variance of the two fields and the noise, and the rest": (1, 1, 1, 0.01),
}
SIZES = [len(some) for some in INITIAL.values()]
TRENDS, DEVIATIONS, RATES, PARTS, COEFFICIENTS = itertools.accumulate(SIZES, initial=0)
FULL_SHADE = 4.5  # its loss


class Correction(LearntProcess):
    def __init__(self) -> None:
        super().__init__(TERMS, SUMMARY, [one for some in INITIAL.values() for one in some])
        self.summary = Perceptron([SUMMARY, 32], [0] * HIDDEN)
        self.squares = nn.Linear(FEATURES, HIDDEN, bias=False)
        self.head = nn.Linear(HIDDEN, TERMS, bias=False)
        self.middles = nn.Buffer(torch.tensor(MIDDLES), persistent=False)
        with torch.no_grad():  # the first hidden unit begins as the shade, and the second as 1
            self.squares.weight[:2] = torch.eye(FEATURES)[[SHADE, ONE]]
            self.head.weight.mul_(0.2)
            self.head.weight[:, 0] = torch.tensor([-FULL_SHADE / SHADE_GAIN, 0, 0.3, 0.3])
            self.head.weight[:, 1] = torch.tensor([0, 1, 0.2, 0.2])

    def compiled(self) -> tuple[Any, ...]:
        """A copy of the present weights, as `quick_correction` takes them."""
        matrices = (one.weight.numpy(force=True).copy() for one in (self.squares, self.head))
        return *map(layers_of, (self.summary, self.readings, self.process)), *matrices

    def forward(
        self,
        features: torch.Tensor,
        summary: torch.Tensor,
        points: torch.Tensor,
        log_altitudes: torch.Tensor,
        per_level: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The (B, L, SQUARES, SQUARES) mean and standard deviation, on the signal's scale.

        It takes what `describe` and `Readings.some` give, the (B, L) layers' altitudes as the
        points have theirs, and the (B,) size of a bel on that scale.
        """
        batch, shape = len(points), (*log_altitudes.shape, SQUARES, SQUARES)
        axes, layer, level, counted = points.split_with_sizes([3, 1, 1, 1], 2)
        biases = functional.pad(self.summary.forward(summary).unsqueeze(2), (ONE, 0))
        hidden = (self.squares.weight + biases).bmm(features[:, :FEATURES]).relu_()
        excess, *sizes = self.head.weight.expand(batch, -1, -1).bmm(hidden).split(1, 1)
        terms = first_guess(excess, features[:, IN_SIGHT:]), *sizes
        own = at_places(torch.cat(terms, 1).view(batch, TERMS, *shape[1:]), axes[..., :2], layer)
        errors, axes = (level - own[..., :1]) * counted, axes.mT.unsqueeze(3)
        apart = (axes - axes.mT).square()  # (B, 3, n, n)
        coefficients, distrust = self.coefficients(summary, own, errors, counted, apart)
        given, bases = coefficients[..., None, None].unbind(1), (own * counted).split(1, 2)
        covariance = covariance_of(bases, [one.mT for one in bases], apart.unbind(1), given)
        noise = noise_of(own[..., NOISE:], distrust)
        weights = torch.cholesky_solve(errors, self.factored(covariance, noise))

        def spread(field: int, values: torch.Tensor) -> torch.Tensor:
            """The (B, 1, L × SQUARES²) sum of (B, n, L) values, each fading from its reading."""
            offsets = (axes[:, :2] - self.middles).square().unbind(1)
            down, across = (along(field, one, given) for one in offsets)
            rows = (values.unsqueeze(3) * down.unsqueeze(2)).flatten(2)
            return rows.mT.bmm(across).view(batch, 1, -1)

        rises = (axes[:, 2] - log_altitudes.unsqueeze(1)).square()
        broad, local = (upwards(field, bases, rises, given) for field in (BROAD, LOCAL))
        kriged = spread(BROAD, broad * weights), spread(LOCAL, local * weights)
        known = spread(LOCAL, local * local / noise)
        slopes = [weights.mT.bmm(one) for one in bases[:NOISE]]
        mean, std = moments(terms, kriged, known, slopes, given, per_level.view(batch, 1, 1))
        return mean.view(shape), std.view(shape)


def at_places(grids: torch.Tensor, places: torch.Tensor, layers: torch.Tensor) -> torch.Tensor:
    """(B, n, C) of (B, C, L, squares, squares), as an `Estimate` stretches them.

    It takes (B, n, 2) places on the frame, and their (B, n, 1) layers.
    """
    count, squares = grids.shape[2:4]
    rows, cols = ((places + 0.5) / (FRAME / 2)).clamp_(1 / squares, 2 - 1 / squares).split(1, 2)
    at = torch.cat([cols, rows.add(layers, alpha=2) / count], 2).sub_(1).unsqueeze(1)
    return functional.grid_sample(grids.flatten(2, 3), at, align_corners=False)[:, :, 0].mT


# Below, `terms` are the TERMS of a place, `given` are the process's COEFFICIENTS, and a `field` is
# BROAD or LOCAL. Offsets are squared.


@formula
def first_guess(excess: Any, in_sight: Any) -> Any:
    return at_least(excess + in_sight, ZERO)


@formula
def noise_of(term: Any, distrust: Any) -> Any:
    """The variance of a reading's noise."""
    return (term * term + f32(0.01)) * distrust + f32(0.003)


@formula
def _amplitude(field: int, terms: Any, given: Any) -> Any:
    return terms[field] * given[DEVIATIONS + field - BROAD]


@formula
def along(field: int, offset: Any, given: Any) -> Any:
    """A field's correlation over an offset along the rows or the columns."""
    return f32(1) / (f32(1) + offset * given[RATES + 2 * (field - BROAD)])


@formula
def upwards(field: int, terms: Any, offset: Any, given: Any) -> Any:
    """A field's amplitude at a reading, times its correlation over an offset in log altitude."""
    rate = given[RATES + 2 * (field - BROAD) + 1]
    return _amplitude(field, terms, given) / (f32(1) + offset * rate)


@formula
def covariance_of(terms: Any, others: Any, apart: Any, given: Any) -> Any:
    """Of the errors at two readings, without noise. They are `apart` by three offsets."""
    total = given[TRENDS + GUESS] * terms[GUESS] * others[GUESS]
    for field in range(BROAD, NOISE):
        level = along(field, apart[0], given) * along(field, apart[1], given)
        shared = level * upwards(field, terms, apart[2], given) * _amplitude(field, others, given)
        total = total + shared + given[TRENDS + field] * terms[field] * others[field]
    return total


@formula
def moments(terms: Any, kriged: Any, known: Any, slopes: Any, given: Any, per_level: Any) -> Any:
    """A square's mean and standard deviation, on a scale on which a bel is `per_level`.

    It takes both fields' `kriged` values there, how well the local one is `known`, and each
    trend's sum over the readings of kriging weight × term.
    """
    mean = terms[GUESS] * (f32(1) + slopes[GUESS] * given[TRENDS + GUESS])
    variance = given[PARTS + 2] * terms[NOISE] * terms[NOISE] + given[PARTS + 3]
    unknown = f32(1) / (known + f32(1))
    for field in range(BROAD, NOISE):
        amplitude = _amplitude(field, terms, given)
        trend = terms[field] * (slopes[field] * given[TRENDS + field])
        mean = mean + trend + amplitude * kriged[field - BROAD]
        variance = variance + given[PARTS + field - BROAD] * amplitude * amplitude * unknown
    return at_most(at_least(mean * per_level, ZERO), f32(1)), sqrt(variance) * per_level
