"""From the drawn transmitters to the estimate: their mean field, and what the readings add to it.

A network turns each square's mean shade, its standard deviation, the shade round it and its level
in sight into a first guess, and into the sizes g of a Gaussian process for that guess's error:

    r(x) = β_0 guess(x) + g_1(x) (β_1 + f_1(x)) + g_2(x) (β_2 + f_2(x)) + noise

The trends β stand for a wrong slope, power or depth of shadow, and the fields f for what is broad
and what is local. Another network reads the errors at the readings, and gives the variances and
lengths. So where one transmitter does not explain them, the process takes over. The kernels are
products of 1 / (1 + (rate × offset)²) over the three axes, so spreading the kriging weights over
the volume is one small product of matrices.
"""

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
from rme_models.volume_net.process import LearntProcess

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
FULL_SHADE = 4.5  # its loss


class Correction(LearntProcess):
    def __init__(self) -> None:
        super().__init__(TERMS, SUMMARY, [one for some in INITIAL.values() for one in some])
        self.summary = Perceptron([SUMMARY, 32], [0] * HIDDEN)
        self.squares = nn.Linear(FEATURES, HIDDEN, bias=False)
        self.head = nn.Linear(HIDDEN, TERMS, bias=False)
        self.middles = nn.Buffer(torch.tensor(MIDDLES).unsqueeze(1), persistent=False)
        with torch.no_grad():  # the first hidden unit begins as the shade, and the second as 1
            self.squares.weight[:2] = torch.eye(FEATURES)[[SHADE, ONE]]
            self.head.weight.mul_(0.2)
            self.head.weight[:, 0] = torch.tensor([-FULL_SHADE / SHADE_GAIN, 0, 0.3, 0.3])
            self.head.weight[:, 1] = torch.tensor([0, 1, 0.2, 0.2])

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
        one, batch, shape = self.one, len(points), (*log_altitudes.shape, SQUARES, SQUARES)
        axes, layer, level, counted = points.split_with_sizes([3, 1, 1, 1], 2)
        biases = functional.pad(self.summary.forward(summary).unsqueeze(2), (ONE, 0))
        hidden = (self.squares.weight + biases).bmm(features[:, :FEATURES]).relu_()
        terms = self.head.weight.expand(batch, -1, -1).bmm(hidden)
        terms[:, GUESS].add_(features[:, IN_SIGHT]).clamp_(min=0)
        own = at_places(terms.view(batch, TERMS, *shape[1:]), axes[..., :2], layer)
        errors, axes = (level - own[..., :1]) * counted, axes.mT.unsqueeze(2).contiguous()
        apart = (axes.mT - axes).square_()  # (B, 3, n, n)
        given, distrust = self.coefficients(summary, own, errors, counted, apart)
        trends, sizes, rates, parts = given.split_with_sizes(SIZES, 1)
        along, upwards = rates.view(batch, 2, 2, 1, 1).split(1, 2)

        def kernel(squared: torch.Tensor, rate: torch.Tensor) -> torch.Tensor:
            return (squared.unsqueeze(1) * rate).add_(one).reciprocal_()

        bases = own[..., :NOISE] * counted
        amplitudes = (bases[..., BROAD:].mT * sizes.unsqueeze(2)).unsqueeze(2).contiguous()
        down, across = kernel(apart[:, :2], along).unbind(2)
        fields = down * across * kernel(apart[:, 2:], upwards)[:, :, 0] * amplitudes * amplitudes.mT
        covariance = torch.add(*fields.unbind(1)).baddbmm_(bases * trends.unsqueeze(1), bases.mT)
        noise = (own[..., NOISE:].square() + 0.01) * distrust + 0.003
        weights = torch.cholesky_solve(errors, self.factored(covariance, noise)).mT

        # Each field's kriged value, and how well the local one is known
        spread = kernel((axes[:, :2] - self.middles).square_(), along)
        rising = kernel((axes[:, 2:] - log_altitudes[:, None, :, None]).square_(), upwards)
        rising = rising[:, :, 0] * amplitudes
        broad, local = (rising * weights.unsqueeze(1)).unbind(1)
        local = torch.cat([local, rising[:, 1].square() / noise.mT], 1)
        broad, both = (
            (sums.unsqueeze(2) * near[:, :1]).flatten(1, 2).bmm(near[:, 1].mT)
            for sums, near in zip((broad, local), spread.unbind(1), strict=True)
        )
        local, known = both.view(batch, 2, -1).unbind(1)

        # All in units of the signal's scale
        per_level = per_level.view(batch, 1, 1)
        slopes = weights.bmm(bases) * trends.unsqueeze(1)
        slopes[:, :, GUESS] += one
        mean = (slopes * per_level).bmm(terms[:, :NOISE])[:, 0]
        broad_size, local_size = (sizes.unsqueeze(2) * per_level).unbind(1)
        _, g1, g2, nugget = terms.unbind(1)
        mean.addcmul_(g1 * broad_size, broad.view(batch, -1)).addcmul_(g2 * local_size, local)
        p1, p2, p3, rest = parts.unsqueeze(2).unbind(1)
        p3, rest = p3 * per_level[:, 0] ** 2, rest * per_level[:, 0] ** 2
        unknown = (g1 * (p1 * broad_size**2)).mul(g1).addcmul_(g2 * (p2 * local_size**2), g2)
        variance = (unknown / (known + one)).addcmul_(nugget * p3, nugget).add_(rest)
        return mean.clamp(0, 1).view(shape), variance.sqrt_().view(shape)


def at_places(grids: torch.Tensor, places: torch.Tensor, layers: torch.Tensor) -> torch.Tensor:
    """(B, n, C) of (B, C, L, squares, squares), as an `Estimate` stretches them.

    It takes (B, n, 2) places on the frame, and their (B, n, 1) layers.
    """
    count, squares = grids.shape[2:4]
    rows, cols = ((places + 0.5) / (FRAME / 2)).clamp_(1 / squares, 2 - 1 / squares).split(1, 2)
    at = torch.cat([cols, rows.add(layers, alpha=2) / count], 2).sub_(1).unsqueeze(1)
    return functional.grid_sample(grids.flatten(2, 3), at, align_corners=False)[:, :, 0].mT
