"""The learnt parts of `volume-net`."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from rme_models.networks.estimator import in_chunks
from rme_models.volume_net import features
from rme_models.volume_net.correction import Correction
from rme_models.volume_net.draws import draw
from rme_models.volume_net.likelihood import LOG_JOINT, Likelihood
from rme_models.volume_net.readings import EARTH_M, SPAN, Readings
from rme_models.volume_net.skyline import COARSE, kept_shades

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
        drawn = [draw(state[LOG_JOINT], COARSE.points) for state in states]
        candidates, weights = map(np.array, zip(*drawn, strict=True))
        features.temper(candidates, weights)
        shades, facts = kept_shades(skylines, candidates), readings.facts[surveys]
        altitudes_m = np.array([one.altitudes_m for one in skylines], np.float32)
        size = altitudes_m.shape[1] * COARSE.squares**2
        grids = np.empty((len(surveys), features.FEATURES + 1, size), np.float32)
        summaries = np.empty((len(surveys), features.SUMMARY), np.float32)
        masts_m = [one.masts_m for one in skylines]
        known = candidates, weights, shades, states, masts_m, altitudes_m, facts, counts
        for own in zip(grids, summaries, *known, strict=True):
            features.describe(*own)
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
    scenes, chunks = [readings.scenes[survey] for survey in surveys.tolist()], []
    order = sorted(range(len(scenes)), key=lambda at: (scenes[at].shape[0], counts.item(at)))
    for _, group in itertools.groupby(order, lambda at: scenes[at].shape[0]):
        alike = np.array(list(group))
        chunks += in_chunks(alike, max(slabs // scenes[alike[0]].skyline.slabs, 1))
    return chunks
