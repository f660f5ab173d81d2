"""What one reading says of a transmitter in each square.

There are two hypotheses. Under the first, all is as in RadioMapSeer: the power is known, and the
transmitter is near the middle. Under the second it is anywhere, at any power, with shadowing and
noise. Each adds a Student's t, tempered, for a transmitter in square t:

    log p = c - a log(e² + s²) + b log s²

    e = r - Σ w_k r_k + m + n depth          s = s0 + s1 depth

r is t's field less the reading, and r_k the same at a few earlier ones (Vecchia's approximation),
so an error that they share counts once. `depth` is that of the shadow. A network gives all the
coefficients, from where the readings lie and what they read.
"""

import math

import torch
from torch import nn

from rme_models.filter_net.readings import DISTANCES, FIELDS, NEIGHBOURS, WEIGHTS, WIDTH
from rme_models.filter_net.squares import FLOOR
from rme_models.networks.perceptron import Perceptron
from uavradio_env.compiled.fast_math import LOG_OF_NO_BITS, LOG_PER_BIT

HYPOTHESES = 2
# Each hypothesis has a row of terms for e and one for s: the weights of the fields, a constant, and
# the weight and constant of its logarithm.
SIGHT, CONSTANT, LOG_WEIGHT, LOG_CONSTANT, TERMS = range(FIELDS - 1, FIELDS + 4)
POSITIVE = {"a": (0.6, 0.6), "b": (0.4, 0.4), "s0": (2.5, 5), "s1": (0.05, 0.05)}  # at first
FREE = 3 + NEIGHBOURS  # c, m, n and the changes to w


class Likelihood(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        initial = [math.log(one) for pair in POSITIVE.values() for one in pair]
        self.network = Perceptron([WIDTH - WEIGHTS, 64, 64], initial + [0] * HYPOTHESES * FREE)
        self.placing = nn.Buffer(_placing(), persistent=False)
        self.least = nn.Buffer(torch.tensor(0.25), persistent=False)

    def forward(self, rows: torch.Tensor, fields: torch.Tensor) -> torch.Tensor:
        """(n, HYPOTHESES, squares), from n descriptions and their uint8 (n, FIELDS, squares)."""
        given = self.network.forward(rows[:, WEIGHTS:])
        logs, free = given.split_with_sizes([HYPOTHESES * len(POSITIVE), HYPOTHESES * FREE], 1)
        terms = torch.cat([logs.exp(), free, rows[:, WEIGHTS:DISTANCES]], 1).mm(self.placing)
        terms = terms.view(len(rows), -1, TERMS)
        forms, weights, constants = terms.split_with_sizes([FIELDS + 1, 1, 1], 2)

        linear = forms[..., :FIELDS].bmm(fields.clamp_(min=FLOOR).float())
        linear += forms.bmm(rows[:, :WEIGHTS, None])
        squared = torch.addcmul(self.least, linear, linear)
        squared.narrow(1, 0, HYPOTHESES).add_(squared.narrow(1, HYPOTHESES, HYPOTHESES))
        logs = squared.view(torch.int32).float()
        if squared.requires_grad:  # learning needs the true logarithm, and its slope
            logs = (squared.log() - LOG_OF_NO_BITS) / LOG_PER_BIT
        (errors, spreads), (a, b) = logs.chunk(2, 1), weights.chunk(2, 1)
        return constants.narrow(1, 0, HYPOTHESES).addcmul(errors, a).addcmul_(spreads, b)


def _placing() -> torch.Tensor:
    """The matrix that puts the coefficients, and a description's weights, among the terms."""
    sizes = [HYPOTHESES * len(POSITIVE), HYPOTHESES * FREE, FIELDS + 1]
    matrix = torch.zeros(sum(sizes), 2, HYPOTHESES, TERMS)
    positive, free, usual = matrix.split(sizes)
    for one in range(HYPOTHESES):
        a, b, s0, s1 = positive[one::HYPOTHESES, :, one]
        c, m, n, *changes = free[one::HYPOTHESES, 0, one]
        a[0, LOG_WEIGHT], b[1, LOG_WEIGHT], s0[1, CONSTANT] = -LOG_PER_BIT, LOG_PER_BIT, 1
        a[0, LOG_CONSTANT], b[0, LOG_CONSTANT] = -LOG_OF_NO_BITS, LOG_OF_NO_BITS
        s1[1, SIGHT], s1[1, 0], n[SIGHT], n[0] = 1, -1, 0.05, -0.05
        c[LOG_CONSTANT], m[CONSTANT] = 0.5, 2
        for neighbour, change in enumerate(changes):
            change[2 + neighbour] = 0.2
        usual[:, 0, one, : FIELDS + 1] = torch.eye(FIELDS + 1)
    usual[2:, 0, 0] *= 0.6  # with the power known, errors have less in common
    return matrix.flatten(1)
