"""What `accurate` hands volumes to."""

import numpy as np
import torch

from rme_models.accurate.volumes.ensemble import VolumeEnsemble, shipped_filter
from rme_models.accurate.volumes.network import KrigedVolume, Kriger
from rme_models.classical.gaussian_process import GaussianProcess
from rme_models.located import mixed
from rme_models.networks.precision import float32_inference
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.likelihood import LOG_JOINT
from rme_models.volume_net.posterior import VolumePosterior
from rme_models.volume_net.scene import check_volume
from uavradio_env import Estimate, Site
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import Walls

# The time goes with the layers, so volumes with many get fewer draws and readings.
DRAWS, FEWEST_DRAWS, KRIGED, FEWEST_KRIGED, USUAL_LAYERS = 96, 12, 1024, 128, 4
PAIRS_AT_ONCE = 2**18
# It learnt `std` from far fewer draws, and on held-out `city` volumes errs by 0.8 of that.
STD_SHARE = 0.85
RIM, LEAST_AT_THE_RIM, DOUBT = FRAME // 8, 0.1, 0.25


class AccurateVolumes(SiteEstimator):
    """The estimator of volumes. `name` has the digests of its weights and of the filter's."""

    def __init__(self, network: Kriger, name: str) -> None:
        self.network, self._filter = network, shipped_filter()
        self.name = f"{name}+{self._filter.name.partition('@')[2]}"

    def for_site(self, site: Site) -> SiteEstimator:
        check_volume(site, "accurate")
        return self

    @float32_inference
    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        self.check_unit_scale(values)
        share = min(USUAL_LAYERS / site.shape[0], 1)
        # Of too many, some are left out. A mean across a shadow's edge would fit no transmitter.
        count = min(len(cells), max(int(KRIGED * share), FEWEST_KRIGED))
        kept = np.linspace(0, len(cells), count, endpoint=False, dtype=int)
        cells, values = cells[kept], values[kept]

        ensemble = VolumeEnsemble(site, self._filter.network.likelihood)
        state = ensemble.filtered(cells, values)
        state[LOG_JOINT] += ensemble.scene.log_prior(site)
        inputs = ensemble.inputs(state, max(int(DRAWS * share), FEWEST_DRAWS), cells, values)
        kriged = KrigedVolume(self.network, {key: self._batch(one) for key, one in inputs.items()})
        everywhere = np.arange(site.shape[0] * FRAME**2)
        parts = np.array_split(everywhere, len(everywhere) * (len(cells) + DRAWS) // PAIRS_AT_ONCE)
        moments = [torch.cat(kriged.at(*map(self._batch, ensemble.points(one)))) for one in parts]
        found = torch.cat(moments, 1).cpu().numpy()
        mean, std = found.reshape(2, -1, FRAME, FRAME) * (1 / ensemble.scene.span)
        where = VolumePosterior(state, ensemble.scene, site)
        own = Estimate(mean.clip(max=1), STD_SHARE * std, where, site, Walls(site.blocked))
        return _hedged(own, site, cells, values)

    def _batch(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array[None], device=self.network.one.device)


def _hedged(found: Estimate, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
    """A transmitter beyond the edge is taken for one at the rim, whose shadows are wrong. So as far
    as the posterior lies there, and the estimate is no surer than `gp`'s, that takes its place.
    """
    at_the_rim = 1 - found.square_chances[RIM:-RIM, RIM:-RIM].sum()
    masts = site.masts[:, :2]
    if len(masts):
        at_the_rim = np.mean(((masts < 0) | (masts > site.shape[1:])).any(1))
    if at_the_rim < LEAST_AT_THE_RIM or len(cells) < 2:
        return found
    plain = GaussianProcess().from_samples(site, cells, values)
    ours, theirs = (np.mean(one.std**2, dtype=float) ** 2 for one in (found, plain))
    plain = Estimate(plain.mean.clip(0, 1), plain.std, found.posterior)
    both = mixed(plain, found, at_the_rim * ours / (ours + DOUBT * theirs))
    return Estimate(both.mean, both.std, found.posterior, site)
