"""`filter-net` in torch, for training and for a GPU. The kernels use the same formulas."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rme_models.filter_net import correction, likelihood
from rme_models.filter_net.compiled import WIDTHS
from rme_models.filter_net.draws import DRAWS, PRIORITY_NOISE, Drawn
from rme_models.filter_net.readings import (
    COL,
    FIELDS,
    LEVEL,
    LEVELS,
    ONE,
    ROW,
    SIGHT_OFFSET,
    TRUST,
    WEIGHTS,
)
from rme_models.filter_net.squares import FLOOR, GRID, LOSS_PER_NEPER
from rme_models.filter_net.tables import Tables
from rme_models.networks.perceptron import Perceptron
from rme_models.networks.precision import float32_inference


class FilterNetwork(nn.Module):
    """The likelihood of a reading, the correction of the drawn fields, and the walls.

    `outline` gives the logit that a cell beside one of RadioMapSeer's walls lies outside that wall.
    """

    estimator_class = "rme_models.filter_net.estimator:FilterEstimator.of"
    loss_class = "rme_models.filter_net.loss:FilterLoss"
    estimator_options = {"fine_sight": True}  # noqa: RUF012

    def __init__(self) -> None:
        super().__init__()
        weighing, correcting, placing = (widths[:-1] for widths in WIDTHS.values())
        self.likelihood = nn.ModuleDict({"network": Perceptron(weighing, likelihood.INITIAL)})
        self.correction = nn.ModuleDict({"network": Perceptron(correcting, correction.INITIAL)})
        self.outline = Perceptron(placing, [0])
        self.noise = nn.Buffer(torch.tensor(PRIORITY_NOISE), persistent=False)
        self.shared = nn.Buffer(torch.tensor(likelihood.SHARED)[:, None], persistent=False)

    def log_likelihoods(self, features: Tensor, fields: Tensor, in_sight: Tensor) -> Tensor:
        """(n, HYPOTHESES, squares), from the feature rows of n readings, their uint8
        (n, FIELDS, squares) fields, and their (n, squares) fields in sight.
        """
        outputs = self.likelihood["network"](features[:, WEIGHTS:])
        outputs = outputs.view(len(features), -1, likelihood.HYPOTHESES).mT
        corners, usual = features[:, None, WEIGHTS : WEIGHTS + FIELDS].tensor_split([2], 2)
        others = likelihood.neighbour_weight(usual, self.shared, outputs[..., likelihood.CHANGES :])
        weights = torch.cat([corners.expand(-1, likelihood.HYPOTHESES, -1), others], 2)

        fields = fields.clamp(min=FLOOR).float()
        residual = weights @ fields - weights @ features[:, LEVELS:SIGHT_OFFSET, None]
        depth = in_sight + features[:, SIGHT_OFFSET, None] - fields[:, 0]
        terms = likelihood.coefficients(outputs.movedim(2, 0)[..., None])
        return likelihood.log_likelihood(terms, residual, depth[:, None])

    def ranked(self, log_joint: Tensor) -> Tensor:
        """What `draws.rank` gives, for (n, HYPOTHESES, SQUARES) log posteriors."""
        squares = (log_joint.amax(1) + self.noise).topk(DRAWS + 1).indices[:, None]
        return torch.cat([squares, log_joint.take_along_dim(squares, 2)], 1)

    def forward(self, fields: Tensor, in_sight: Tensor, drawn: Drawn, points: Tensor) -> Tensor:
        """The (n, 2, GRID, GRID) mean and standard deviation of n surveys.

        It takes the uint8 (n, DRAWS, SQUARES) fields that were `drawn`, the first one's field in
        sight, and the (n, readings, POINT) points of `Readings`.
        """
        c = self.correction["network"](drawn.summaries).exp().T[..., None, None]
        fields, weights = fields.float(), drawn.weights[:, None]
        mean, mean_square = weights @ fields, weights @ fields.square()
        in_sight = (in_sight - LOSS_PER_NEPER * drawn.log_sides[:, None])[:, None]
        size, std = correction.size_and_std(c, mean, mean_square, in_sight)
        mean, size, std = (one.view(-1, GRID, GRID) for one in (mean, size, std))

        point = points.movedim(2, 0)[..., None]
        axis = torch.arange(GRID, device=points.device)
        down, across = axis - point[ROW], axis - point[COL]
        rows, cols = ((1 - one.abs()).relu() for one in (down, across))  # bilinear weights
        there = [(rows @ one * cols).sum(2, True) for one in (mean, size, std)]
        errors, trust = correction.error_and_trust(point[LEVEL], point[TRUST], *there[:2])
        power = (trust * errors).sum(1, True) / (trust.sum(1, True) + c[correction.P0])
        evidence = correction.evidence(c, errors - power, *there[1:])

        down, across = correction.falloff(c, down) * point[ONE], correction.falloff(c, across)
        local, known = ((part * down).mT @ across for part in evidence)
        return torch.stack(correction.corrected(c, mean + power, size, std, local, known), 1)


class TorchFilter:
    """What `CompiledFilter` does, on the device of the tables."""

    def __init__(self, weights: Mapping[str, np.ndarray], tables: Tables) -> None:
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            self._network = FilterNetwork().float()
            self._network.load_state_dict({key: torch.tensor(one) for key, one in weights.items()})
            self._network.to(tables.store.device)
        self._store, self._put, self._get = tables.store, tables.device.put, tables.device.get

    @float32_inference
    def add(self, log_joint: Tensor, surveys: Any, features: Any, squares: Any, rows: Any) -> None:
        fields, in_sight = self._fields(squares, rows)
        added = self._network.log_likelihoods(self._put(features), fields, in_sight)
        log_joint.index_add_(0, self._put(surveys), added)

    @float32_inference
    def ranked(self, log_joint: Tensor, surveys: np.ndarray) -> np.ndarray:
        return self._get(self._network.ranked(log_joint[self._put(surveys)]))

    @float32_inference
    def write(
        self, fields: Tensor, surveys: Any, points: Any, counts: Any, drawn: Drawn, rows: Any
    ) -> None:
        points = self._put(points[surveys, : counts[surveys].max()])
        sent = Drawn(drawn.squares, *map(self._put, drawn[1:]))
        found = self._network(*self._fields(drawn.squares, rows), sent, points)
        fields[self._put(surveys), :, 0] = found

    def _fields(self, squares: np.ndarray, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """The fields in these rows, and each first square's field in sight."""
        fields = self._store[self._put(np.column_stack([rows, squares[:, 0]]))]
        return fields[:, :-1], fields[:, -1]
