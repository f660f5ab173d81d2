"""`volume-net` as an estimator."""

from functools import lru_cache

import numpy as np

from rme_models.filter_net.tables import KEPT_LAYOUTS
from rme_models.volume_net.belief import VolumeBelief
from rme_models.volume_net.network import VolumeNetwork
from rme_models.volume_net.scene import Scene, check_volume
from rme_models.volume_net.skyline import Skyline, kept_skyline, roofs_of
from uavradio_env import Site
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import Walls, unpacked


class VolumeEstimator(SiteEstimator):
    def __init__(self, network: VolumeNetwork, name: str) -> None:
        self.network, self.name = network, name

    def for_site(self, site: Site) -> SiteEstimator:
        check_volume(site, self.name)
        return self

    def belief(self, num_envs: int) -> VolumeBelief:
        return VolumeBelief(self, num_envs)

    def scene(self, site: Site) -> tuple[Scene, Walls]:
        skyline = kept_skyline(*roofs_of(check_volume(site, self.name)))
        return Scene.of(site, skyline), _walls(
            np.packbits(site.blocked).tobytes(), site.shape, skyline
        )


@lru_cache(KEPT_LAYOUTS)
def _walls(mask: bytes, shape: tuple[int, ...], skyline: Skyline) -> Walls:
    """The same for each episode, so that the objective finds what it has summed for them."""
    walls = Walls(unpacked(mask, shape))
    walls.own_shares = skyline.free_shares
    return walls
