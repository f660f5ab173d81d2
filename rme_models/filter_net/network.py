"""The learnt parts of `filter-net`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from rme_models.filter_net.correction import Correction
from rme_models.filter_net.draws import PRIORITY_NOISE, draw
from rme_models.filter_net.likelihood import Likelihood
from rme_models.filter_net.tables import Table, tables_on
from rme_models.filter_net.walls import PATCH
from rme_models.networks.perceptron import Perceptron


class FilterNetwork(nn.Module):
    """The likelihood of a reading, the correction of the drawn fields, and the walls.

    `outline` gives the logit that a cell beside one of RadioMapSeer's walls lies outside that wall.
    """

    estimator_class = "rme_models.filter_net.estimator:FilterEstimator"
    loss_class = "rme_models.filter_net.loss:FilterLoss"

    def __init__(self) -> None:
        super().__init__()
        self.likelihood, self.correction = Likelihood(), Correction()
        self.outline = Perceptron([PATCH, 128, 64, 32], [0])
        self.priority_noise = nn.Buffer(torch.tensor(PRIORITY_NOISE), persistent=False)

    def forward(
        self,
        log_joint: torch.Tensor,
        tables: Sequence[Table],
        points: np.ndarray,
        counts: np.ndarray,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The (B, GRID, GRID) mean and standard deviation.

        It takes each survey's (HYPOTHESES, SQUARES) log prior plus log likelihood, its table, and
        its readings.
        """
        log_sides, device = np.array([table.log_side for table in tables]), log_joint.device
        squares, rows = draw(log_joint, self.priority_noise, counts, log_sides)
        fields = tables_on(device).fields(tables, squares)
        known = torch.as_tensor(rows, device=device), torch.as_tensor(points, device=device)
        return self.correction.forward(fields, *known)
