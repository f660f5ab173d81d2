"""The learnt parts of `volume-net`."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from rme_models.networks.estimator import in_chunks
from rme_models.volume_net.correction import Correction
from rme_models.volume_net.features import describe, tempered_draws
from rme_models.volume_net.likelihood import Likelihood
from rme_models.volume_net.readings import EARTH_M, LAYERS, SPAN, Readings
from rme_models.volume_net.skyline import SLAB, kept_shades

MOST_KRIGED = 256


class VolumeNetwork(nn.Module):
    estimator_class = "rme_models.volume_net.estimator:VolumeEstimator"
    loss_class = "rme_models.volume_net.loss:VolumeLoss"

    def __init__(self) -> None:
        super().__init__()
        self.likelihood, self.correction = Likelihood(), Correction()

    def forward(
        self,
        readings: Readings,
        surveys: np.ndarray,
        counts: np.ndarray,
        states: Sequence[np.ndarray],
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean and standard deviation of surveys with as many layers.

        It takes the filter's `states` after `counts` readings.
        """
        skylines = [readings.scenes[survey].skyline for survey in surveys.tolist()]
        drawn = [tempered_draws(state) for state in states]
        candidates, weights = map(np.array, zip(*drawn, strict=True))
        shades, facts = kept_shades(skylines, candidates), readings.facts[surveys]
        altitudes_m = np.array([one.altitudes_m for one in skylines], np.float32)
        masts_m = [one.masts_m for one in skylines]
        known = candidates, weights, shades, states, masts_m, altitudes_m, facts, counts
        grids, summaries = map(np.array, zip(*map(describe, *known), strict=True))
        points = readings.some(surveys, counts, MOST_KRIGED)
        arrays = grids, summaries, points, np.log(altitudes_m + EARTH_M), 1 / facts[:, SPAN]
        device = self.correction.one.device
        return self.correction.forward(*(torch.as_tensor(one, device=device) for one in arrays))


def alike_chunks(
    readings: Readings, surveys: np.ndarray, counts: np.ndarray, slabs: int
) -> list[np.ndarray]:
    """Groups of indices into `surveys`, each with equally many layers and about so many `slabs`.

    Surveys with few readings go together, since a group is padded to the most `counts` in it.
    """
    layers, chunks = readings.facts[surveys, LAYERS], []
    order = np.argsort(counts, kind="stable")
    for count in sorted(set(layers.tolist())):
        alike = order[layers[order] == count]
        chunks += in_chunks(alike, max(slabs // math.ceil(count / SLAB), 1))
    return chunks
