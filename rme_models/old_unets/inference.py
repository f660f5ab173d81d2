"""Running the trained fast network on surveys."""

from collections.abc import Sequence

import numpy as np
import torch

from rme_models.old_unets.features import GRID
from rme_models.old_unets.network import FastNetwork
from rme_models.old_unets.samples import sample_table
from uavradio_env.estimation.samples import thinned

Readings = tuple[np.ndarray, np.ndarray, np.ndarray]  # blocked, cells, values


def predict_fields(
    network: FastNetwork, buildings: torch.Tensor, surveys: Sequence[Readings]
) -> np.ndarray:
    """(B, 2, 64, 64): the mean and standard deviation of each survey's field."""
    surveys = [(mask, *thinned(cells, values, mask.shape, GRID)) for mask, cells, values in surveys]
    length = max(1, *(len(cells) for _, cells, _ in surveys))
    tables = [
        sample_table(blocked, cells, values.astype(float), length, network.scale_free)
        for blocked, cells, values in surveys
    ]
    mean, std = network(buildings, torch.from_numpy(np.array(tables)).to(buildings.device))
    return torch.stack([mean if network.scale_free else mean.clamp_(0, 1), std], 1).cpu().numpy()
