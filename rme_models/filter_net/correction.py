"""From the drawn transmitters' fields to the estimate: their mean, and what the readings add to it.

The mean's error r is taken to be an unknown power p, plus g(x) f(x). The size g grows with the
shadow's depth and the fields' standard deviation v, and f is smooth. Both are estimated as weighted
means that shrink towards 0:

    p = Σ t r / (p0 + Σ t)          f(x) = Σ k(x) w g (r - p) / (1 + Σ k(x) w g²)

A reading's trust t falls with g² and its crowding. 1 / w is its noise, which grows with g², v² and
r². The kernel k is a product over the two axes, so spreading n readings is one small product of
matrices, far quicker than kriging. A network gives the coefficients, and those of the spread.
"""

import math

import torch
from torch import nn
from torch.nn.functional import grid_sample

from rme_models.filter_net.draws import DRAWS, SUMMARY
from rme_models.filter_net.squares import GRID, LOWEST, STEP
from rme_models.networks.perceptron import Perceptron

# In the order in which `forward` takes them. Levels count a field's bytes, and lengths squares.
INITIAL = (
    {"p0": 2, "1 / length": 0.15, "g": 1, "g for depth": 0.1, "g for v": 0.25}
    | {"noise": 6, "noise for g²": 0.4, "noise for v²": 0.2, "noise for r²": 0.05}
    | {"gain": 1, "spread": 1, "spread for g²": 1, "spread for v²": 0.8}
)


class Correction(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = Perceptron([SUMMARY, 64], list(map(math.log, INITIAL.values())))
        self.axis = nn.Buffer(torch.arange(float(GRID)), persistent=False)
        # Constants are tensors, since torch would convert a number at every call.
        self.one = nn.Buffer(torch.ones(()), persistent=False)
        self.step = nn.Buffer(torch.tensor(STEP), persistent=False)
        self.lowest = nn.Buffer(torch.tensor(LOWEST / STEP), persistent=False)

    def forward(
        self, fields: torch.Tensor, rows: torch.Tensor, points: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The (B, GRID, GRID) mean and standard deviation, on the signal's scale.

        It takes the uint8 fields and the `rows` of `draw`, and the (B, n, POINT) of `Readings`.
        """
        one, step, batch = self.one, self.step, len(rows)
        weights, sight, summary = rows.split_with_sizes([2 * (DRAWS + 1), 1, SUMMARY], 1)
        given = self.network.forward(summary).exp().view(batch, -1, 1, 1)
        p0, rate, g0, g1, g2, n0, n1, n2, n3, gain, s0, s1, s2 = given.unbind(1)

        fields, weights = fields.float(), weights.view(batch, 2, -1)
        grids = weights.bmm(fields).view(batch, 2, GRID, GRID)
        mean, depth = grids.unbind(1)
        depth.add_(sight.unsqueeze(2)).relu_()
        squares = weights[:, :1].bmm(fields.mul_(fields)).view_as(mean)
        draws_std = squares.addcmul_(mean, mean, value=-1).relu_().sqrt_()

        places, at, rest = points.unsqueeze(1).split_with_sizes([2, 2, 5], 3)
        level, low, trust, counted, _ = rest.unbind(3)
        mean_there, depth_there = grid_sample(grids, at, align_corners=True).unbind(1)
        std_there = grid_sample(draws_std.unsqueeze(1), at, align_corners=True).squeeze(1)
        errors = level - mean_there.maximum(low)  # at the floor, the field may be any weaker
        size = g0.addcmul(g1, depth_there).addcmul_(g2, std_there)
        trust = trust / torch.addcmul(one, size, size, value=0.1)
        power = (trust * errors).sum(2, True) / (trust.sum(2, True) + p0)
        errors = errors - power
        noise = n0.addcmul(n1 * size, size).addcmul_(n2 * std_there, std_there)
        noise.addcmul_(n3 * errors, errors)
        sums = torch.cat([errors * gain, size], 1) * (counted * size / noise)

        offsets = (places.transpose(1, 3) - self.axis) * rate.unsqueeze(3)
        down, across = torch.addcmul(one, offsets, offsets).pow(-2).unbind(1)
        both = (sums.mT.contiguous().unsqueeze(3) * down.unsqueeze(2)).flatten(2)
        local, known = both.mT.bmm(across).view(batch, 2, GRID, GRID).unbind(1)

        size = (g1 * depth).addcmul_(g2, draws_std).add_(g0)
        unknown = size / (known + one)
        field = mean.addcmul(unknown, local).add_(power + self.lowest).mul_(step).clamp_(0, 1)
        variance = (s1 * size).mul(unknown).addcmul_(s2 * draws_std, draws_std).add_(s0)
        return field, variance.sqrt().mul(step)
