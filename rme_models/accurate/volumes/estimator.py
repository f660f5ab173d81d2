"""What `accurate` hands volumes to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from rme_models.accurate.volumes.ensemble import Ensemble, shipped_filter
from rme_models.accurate.volumes.network import Kriger, Points, Posterior
from rme_models.accurate.volumes.surveys import as_survey, points_at, survey_arrays
from rme_models.inputs import checked_samples, checked_volume_site, is_unit_scale
from rme_models.networks.precision import float32_inference
from rme_models.volume_net.estimate import VolumeEstimate
from rme_models.volume_net.horizons import FRAME
from uavradio_env.beliefs.belief import with_own_grids
from uavradio_env.beliefs.coarse import Walls

# The time goes with the layers, so volumes with many get fewer draws and readings.
DRAWS, FEWEST_DRAWS, KRIGED, FEWEST_KRIGED, USUAL_LAYERS = 96, 12, 1024, 128, 4
PAIRS_AT_ONCE = 2**18
# It learnt `std` from far fewer draws, and on held-out `city` volumes errs by 0.8 of that.
STD_SHARE = 0.85


class AccurateVolumes:
    """`name` has the digests of its own weights and of the filter's."""

    reads_site = True

    def __init__(self, network: Kriger, name: str) -> None:
        self.network, self._filter = network, shipped_filter()
        self.name = f"{name}+{self._filter.name.partition('@')[2]}"

    @float32_inference
    def estimate(self, blocked: Any, cells: Any, values: Any) -> VolumeEstimate:
        """`blocked` is a volume's `Site`. Values far outside [0, 1] are taken for dBm."""
        site = checked_volume_site(blocked, "accurate")
        blocked, cells, values = checked_samples(site, cells, values, takes_volumes=True)
        low, high = (0.0, 1.0) if is_unit_scale(values) else _checked_dbm(values, site.dbm_range)
        values, share = (values - low) / (high - low), min(USUAL_LAYERS / len(blocked), 1)
        # Of too many, some are left out. A mean across a shadow's edge would fit no transmitter.
        count = min(len(cells), max(int(KRIGED * share), FEWEST_KRIGED))
        kept = np.linspace(0, len(cells), count, endpoint=False, dtype=int)
        cells, values = cells[kept], values[kept]

        ensemble = Ensemble(site, self._filter.network.likelihood)
        state = ensemble.filtered(cells, values)
        draws, runs = ensemble.draws(state, max(int(DRAWS * share), FEWEST_DRAWS))
        survey = as_survey(self._tensors(survey_arrays(ensemble, draws, runs, cells, values)))
        posterior, everywhere = Posterior(self.network, survey), np.arange(runs[0].size)
        parts = np.array_split(everywhere, len(everywhere) * (len(cells) + DRAWS) // PAIRS_AT_ONCE)
        targets = (Points(*self._tensors(points_at(ensemble, runs, one)).values()) for one in parts)
        found = torch.cat([torch.cat(posterior.at(some)) for some in targets], 1).cpu().numpy()
        mean, std = found.reshape(2, -1, FRAME, FRAME) * ((high - low) / ensemble.scene.span)
        grids = (mean + low).clip(max=high), STD_SHARE * std
        return with_own_grids(VolumeEstimate(*grids, state, ensemble.scene, Walls(blocked), low))

    def _tensors(self, arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
        device = self.network.one.device
        return {key: torch.as_tensor(one[None], device=device) for key, one in arrays.items()}


def _checked_dbm(values: np.ndarray, dbm_range: tuple[float, float]) -> tuple[float, float]:
    low, high = dbm_range
    if not is_unit_scale((values - low) / (high - low)):
        raise ValueError(
            f"The values run from {values.min():g} to {values.max():g}. Give them on the [0, 1] "
            f"scale, or in dBm with a site whose dbm_range covers them, not {low:g} to {high:g}."
        )
    return low, high
