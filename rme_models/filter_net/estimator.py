"""`filter-net` as an estimator."""

from functools import lru_cache
from typing import Any

import numpy as np

from rme_models.filter_net.belief import FilterBelief
from rme_models.filter_net.network import FilterNetwork
from rme_models.filter_net.scene import Scene
from rme_models.filter_net.tables import KEPT_LAYOUTS
from rme_models.filter_net.walls import looks_offset
from rme_models.scales import OnWorkingRange
from rme_models.stored import changes_to
from uavradio_env import Site
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import unpacked


class FilterEstimator(SiteEstimator):
    def __init__(self, network: FilterNetwork, name: str) -> None:
        self.network, self.name = network, name
        self._scene = lru_cache(KEPT_LAYOUTS)(self._new_scene)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.network, self.name)

    def belief(self, num_envs: int) -> OnWorkingRange:
        return OnWorkingRange(FilterBelief(self, num_envs))

    def scene(self, site: Site) -> Scene:
        self.for_site(site)
        mask, may_be_offset = (
            np.packbits(site.blocked).tobytes(),
            looks_offset(site.shape, site.family),
        )
        return self._scene(mask, site.shape, site.cell_m, may_be_offset, changes_to(self.network))

    def _new_scene(
        self, mask: bytes, shape: tuple[int, int], cell_m: float, may_be_offset: bool, changes: int
    ) -> Scene:
        return Scene(self.network, unpacked(mask, shape), cell_m, may_be_offset)
