"""`volume-net` as an estimator."""

from functools import lru_cache
from typing import Any

import numpy as np

from rme_models.filter_net.tables import KEPT_LAYOUTS
from rme_models.inputs import check_unit_scale, checked_samples, checked_volume_site
from rme_models.volume_net.belief import VolumeBelief
from rme_models.volume_net.estimate import VolumeEstimate
from rme_models.volume_net.network import VolumeNetwork
from rme_models.volume_net.scene import Scene
from rme_models.volume_net.skyline import kept_skyline, roofs_of
from uavradio_env import Site
from uavradio_env.beliefs.belief import estimate_by
from uavradio_env.beliefs.coarse import Walls, unpacked


class VolumeEstimator:
    """`name` says which weights these are, and is recorded in rollouts, policies and results."""

    reads_site = True

    def __init__(self, network: VolumeNetwork, name: str) -> None:
        self.network, self.name = network, name

    def estimate(self, blocked: Any, cells: Any, values: Any) -> VolumeEstimate:
        """`blocked` is a volume's `Site`."""
        site = checked_volume_site(blocked, self.name)
        _, cells, values = checked_samples(site, cells, values, takes_volumes=True)
        check_unit_scale(values, self.name, "accurate")
        return estimate_by(self.belief(1), site, cells, values)

    def belief(self, num_envs: int) -> VolumeBelief:
        return VolumeBelief(self, num_envs)

    def scene(self, site: Site) -> tuple[Scene, Walls]:
        skyline = kept_skyline(*roofs_of(checked_volume_site(site, self.name)))
        return Scene.of(site, skyline), _walls(np.packbits(site.blocked).tobytes(), site.shape)


@lru_cache(KEPT_LAYOUTS)
def _walls(mask: bytes, shape: tuple[int, ...]) -> Walls:
    """The same for each episode, so that the objective finds what it has summed for them."""
    return Walls(unpacked(mask, shape))
