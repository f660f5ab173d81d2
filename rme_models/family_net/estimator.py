"""Either network as an estimator."""

from functools import lru_cache
from typing import Any

import numpy as np

from rme_models.family_net.belief import FamilyBelief
from rme_models.family_net.frame import GRID
from rme_models.family_net.network import FamilyModule
from rme_models.family_net.scene import Scene
from rme_models.registry import SHIPPED_FOLDER, SUPERSEDED
from rme_models.scales import OnWorkingRange
from rme_models.stored import changes_to, weights_name
from uavradio_env import Estimate, Site
from uavradio_env.arguments import checks
from uavradio_env.estimation.belief import Belief, estimate_by
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import unpacked
from uavradio_env.estimation.samples import (
    are_watts,
    as_site,
    is_unit_scale,
    standard_scale,
    thinned,
)

KEPT_SCENES = 128


class FamilyEstimator(SiteEstimator):
    """`name` has the digests of its own weights and of those that place its `walls`. It is
    recorded in rollouts, policies and results.
    """

    def __init__(self, network: FamilyModule, name: str, walls: str = "filter-net") -> None:
        self.network, self._own_name = network, name
        self._walls = checks.one_of("estimator of walls", walls, ("filter-net", *SUPERSEDED))
        self.name = f"{name}+{weights_name(SHIPPED_FOLDER / walls).partition('@')[2]}"
        self._scene = lru_cache(KEPT_SCENES)(self._new_scene)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.network, self._own_name, self._walls)

    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        if not is_unit_scale(values) or are_watts(values):
            return self.scale_free(site.blocked, cells, values)
        return _estimate(self.belief(1), site, cells, values)

    def scale_free(self, blocked: np.ndarray, cells: np.ndarray, values: np.ndarray) -> Estimate:
        """An estimate from checked samples, which follows any offset and positive gain of them."""
        level, gain = standard_scale(values)
        belief = FamilyBelief(self, 1, (level, gain, float(values.min(initial=0))))
        return _estimate(belief, as_site(blocked), cells, (values - level) / gain)

    def belief(self, num_envs: int) -> OnWorkingRange:
        return OnWorkingRange(FamilyBelief(self, num_envs))

    def scene(self, site: Site) -> Scene:
        self.for_site(site)
        mask = np.packbits(site.blocked).tobytes()
        return self._scene(mask, site.shape, changes_to(self.network))

    def _new_scene(self, mask: bytes, shape: tuple[int, int], changes: int) -> Scene:
        return Scene(self.network, unpacked(mask, shape), self._walls)


def _estimate(belief: Belief, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
    return estimate_by(belief, site, *thinned(cells, values, site.shape, GRID))
