"""The learnt part of `accurate` on volumes: weighing the draws, and kriging what they get wrong.

Each draw's power is fitted again to the model's run, and it is weighed by what is left. A network
turns the draws' moments at a point into a guess, and into the sizes g of a Gaussian process for
that guess's error. Its covariance is the sum of trends, the draws' own covariance, and three fields

    g_k(x) g_k(x') / (1 + Σ_j rate_kj (u_j(x) - u_j(x'))²)

The coordinates u hold a point's place, and its bearing and elevation from the transmitter, along
which shadows run. Levels count bels above the floor. All tensors begin with a batch of B surveys.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import nn

from rme_models.networks.perceptron import Perceptron
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.process import LearntProcess
from rme_models.volume_net.readings import EARTH_M, SILENT

FEATURES, SUMMARY = 7, 7
GUESS, BROAD, LOCAL, RAYWISE, ENSEMBLE, NOISE, TERMS = range(7)
# At first. Squared rates are for the site's side (twice), a neper of height, a radian of bearing
# (twice), a decade of squared distance, a radian of elevation, and the share of shadow.
INITIAL = {
    "the trends' variances": (0.01, 0.05, 0.05, 0.01),
    "the fields' deviations, and that of the draws": (0.15, 0.4, 0.4, 0.6),
    "the fields' rates": (
        *(8, 8, 0.5, 0.3, 0.3, 0.2, 1, 0.05),
        *(100, 100, 4, 0.3, 0.3, 0.2, 1, 0.5),
        *(2, 2, 2, 80, 80, 0.5, 20, 0.3),
    ),
    "the parts in the variance of the process and the noise, and the rest": (1, 1, 0.01),
}
SIZES = [len(some) for some in INITIAL.values()]
WEIGHING = {"s in sight": 0.2, "s in shadow": 0.7, "crowding": 0.5, "tempering": 0.3}
WEIGHING |= {"the filter's say, from 1": 0.9, "its power's weight": 10}
DEEP_SHADOW = 1.8

Inputs = Mapping[str, torch.Tensor]


class Described(NamedTuple):
    """All that the process needs to know of n points."""

    terms: torch.Tensor  # (B, n, TERMS)
    coordinates: torch.Tensor  # (B, n, 8)
    deviations: torch.Tensor  # (B, n, D): of the draws, whose products sum to their covariance


class Kriger(LearntProcess):
    """The weights of `KrigedVolume`."""

    estimator_class = "rme_models.accurate.volumes.estimator:AccurateVolumes"
    loss_class = "rme_models.accurate.volumes.loss:KrigerLoss"

    def __init__(self) -> None:
        super().__init__(TERMS, SUMMARY, [one for some in INITIAL.values() for one in some])
        self.weighing = nn.Parameter(torch.tensor(list(map(math.log, WEIGHING.values()))))
        self.terms = Perceptron([FEATURES + SUMMARY, 32, 32], [0, 1, 0.1, 0.05, 1, 0.15])

    def forward(
        self, inputs: Inputs, points_m: torch.Tensor, excess: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        return KrigedVolume(self, inputs).at(points_m, excess)


class KrigedVolume:
    """The process, given the n readings of each of B surveys and D transmitters drawn for each.

    The keys of `inputs` are:
        places_m: (B, D, 3), each draw's metres down, across and up.
        shares: (B, D), which sum to 1. Padding has no share.
        log_chances: (B, D), under the filter, less that of the likeliest.
        powers: (B, D), as the filter has them.
        facts: (B, 3): the site's side in metres, a roof's height, and a usual transmitter's power.
        points_m: (B, n, 3), where the readings were taken.
        excess: (B, D, n), each draw's gain over free space there.
        levels: (B, n, 1), the readings.
        counted: (B, n, 1), which is 1, or 0 for padding.
    """

    def __init__(self, network: Kriger, inputs: Inputs) -> None:
        self._network, self._draws_m = network, inputs["places_m"]
        self._side_m, self._roof_m, usual_power = inputs["facts"].unsqueeze(1).split(1, 2)
        counted, places_m = inputs["counted"], inputs["points_m"]
        axes = torch.cat([places_m[..., :2] * (FRAME / self._side_m), _logs(places_m)], 2)
        apart = (axes.mT.unsqueeze(3) - axes.mT.unsqueeze(2)).square()
        self._weights, self._powers = self._weighed(inputs, network.near(apart).bmm(counted))

        weights, draws_m = self._weights.detach(), self._draws_m
        self._middle_m, power = weights.bmm(draws_m), weights.bmm(self._powers).detach()
        self._spread = weights.bmm((draws_m - self._middle_m).square()).sum(2, keepdim=True)
        summary = [
            counted.sum(1, keepdim=True).clamp(max=200).log1p() - 2,
            (self._spread * (FRAME / self._side_m) ** 2 + 1).log() / 2 - 2,
            (weights.bmm((self._powers.detach() - power).square()) + 0.003).log() / 2 + 1,
            (power - usual_power) / 2,
            2 * (_logs(self._middle_m) - self._roof_m.log()),
            self._side_m.log() - 6.2,
            self._roof_m.log() - 3.3,
        ]
        self._summary = torch.cat(summary, 2).clamp(-3, 3)

        read = self._described(places_m, inputs["excess"])
        errors = (inputs["levels"] - read.terms[..., :BROAD]) * counted
        seen = self._summary[:, 0], read.terms, errors, counted, apart
        given, distrust = network.coefficients(*seen)
        self._trends, self._sizes, rates, self._parts = given.unsqueeze(1).split(SIZES, 2)
        self._rates = rates.view(len(rates), 3, 1, -1).sqrt()
        self._read = read._replace(terms=read.terms * counted)
        noise = (read.terms[..., NOISE:].square() + 0.01) * distrust + 0.003
        self._factor = network.factored(self._covariance(self._read), noise)
        self._whitened = self._whiten(errors)

    def at(self, points_m: torch.Tensor, excess: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The (B, m) mean and standard deviation at points, which are given as the readings are."""
        described = self._described(points_m, excess)
        cross = self._whiten(self._covariance(described))
        mean = described.terms[..., GUESS] + self._whitened.mT.bmm(cross)[:, 0]
        fields = (described.terms[..., BROAD:ENSEMBLE] * self._sizes[..., :3]).square().sum(2)
        unknown = (self._linear(described).square().sum(2) + fields - cross.square().sum(1)).relu()
        process, noise, rest = self._parts.unbind(2)
        variance = process * unknown + noise * described.terms[..., NOISE].square() + rest
        return mean.relu(), variance.sqrt()

    def _whiten(self, columns: torch.Tensor) -> torch.Tensor:
        return torch.linalg.solve_triangular(self._factor, columns, upper=False)

    def _weighed(self, inputs: Inputs, crowding: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The draws' (B, 1, D) weights and (B, D, 1) powers, by reweighted least squares."""
        in_sight, in_shadow, crowded, tempering, say, inertia = self._network.weighing.exp()
        excess, levels = inputs["excess"], inputs["levels"].mT
        trust = (inputs["counted"] / (1 + crowded * (crowding - 1).relu())).mT
        squared = torch.lerp(in_sight, in_shadow, _shaded(excess)).square()
        implied = levels + self._decades(inputs["points_m"]) - excess
        usual = inputs["powers"].unsqueeze(2)
        powers, shortfall = usual, 30.0 * (levels >= SILENT)
        for _ in range(3):
            errors = (implied - powers).minimum(shortfall)
            weights = trust / (squared + errors.square() / 3)
            pull = (weights * errors).sum(2, keepdim=True) + inertia * (usual - powers)
            powers = powers + pull / (weights.sum(2, keepdim=True) + inertia)
        errors = (implied - powers).minimum(shortfall)
        each = 2 * (errors.square() / (3 * squared)).log1p() + squared.log() / 2  # Student's t
        surprise = (trust * each).sum(2)
        logs = inputs["shares"].log() + (say - 1) * inputs["log_chances"] - tempering * surprise
        return logs.softmax(1).unsqueeze(1), powers

    def _decades(self, points_m: torch.Tensor) -> torch.Tensor:
        """The (B, D, n) log₁₀ of the squared metres from each draw to each point."""
        squared = torch.cdist(self._draws_m, points_m).square()
        return (squared + (self._side_m / FRAME) ** 2 / 4).log10()

    def _described(self, points_m: torch.Tensor, excess: torch.Tensor) -> Described:
        weights, sight = self._weights, self._powers - self._decades(points_m)
        levels = (sight + excess).relu()
        level, sight, excess, shaded = (
            weights.bmm(one).mT for one in (levels, sight, excess, _shaded(excess))
        )
        deviations = (levels.mT - level) * (weights + 1e-12).sqrt()
        draws_std = (deviations.square().sum(2, keepdim=True) + 1e-4).sqrt()

        offsets = (points_m - self._middle_m) / self._side_m
        blur = self._spread / self._side_m**2 + FRAME**-2
        squared = offsets.square().sum(2, keepdim=True) + blur
        directions, decades = offsets * squared.rsqrt(), squared.log10() + 1
        high = (_logs(points_m) - self._roof_m.log()).clamp(-2, 2)
        coordinates = [offsets[..., :2], high, directions[..., :2], decades, directions[..., 2:]]

        features = [level.clamp(max=6) / 2 - 1, 2 * draws_std, (sight - 3).clamp(-5, 4) / 2]
        features += [excess.clamp(min=-6) / 2, 2 * shaded - 1, decades, high]
        summary = self._summary.expand(-1, level.shape[1], -1)
        usual = torch.cat([level, 0 * level, shaded, shaded, 0 * level, 0.4 * shaded], 2)
        terms = usual + self._network.terms.forward(torch.cat([*features, summary], 2))
        return Described(terms, torch.cat([*coordinates, shaded], 2), deviations)

    def _linear(self, described: Described) -> torch.Tensor:
        """The features whose products give the covariance of the trends and the draws."""
        terms, _, deviations = described
        size = terms[..., ENSEMBLE:NOISE] * self._sizes[..., 3:]
        return torch.cat([terms[..., :ENSEMBLE] * self._trends.sqrt(), deviations * size], 2)

    def _covariance(self, other: Described) -> torch.Tensor:
        """The (B, n, m) prior covariance between the readings and m other points."""
        sides = self._read, other
        one, two = (side.coordinates.unsqueeze(1) * self._rates for side in sides)
        norms = one.square().sum(3, keepdim=True) + two.square().sum(3).unsqueeze(2)
        kernels = 1 / (1 + (norms - 2 * one @ two.mT).relu())
        one, two = ((side.terms[..., BROAD:ENSEMBLE] * self._sizes[..., :3]).mT for side in sides)
        fields = (kernels * one.unsqueeze(3) * two.unsqueeze(2)).sum(1)
        return fields + self._linear(self._read).bmm(self._linear(other).mT)


def _shaded(excess: torch.Tensor) -> torch.Tensor:
    return (excess / -DEEP_SHADOW).clamp(0, 1)


def _logs(places_m: torch.Tensor) -> torch.Tensor:
    return (places_m[..., 2:] + EARTH_M).log()
