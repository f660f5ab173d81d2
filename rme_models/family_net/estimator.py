"""Either network as an estimator."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from rme_models.family_net.belief import FamilyBelief
from rme_models.family_net.frame import GRID
from rme_models.family_net.network import FamilyModule
from rme_models.family_net.scene import Scene
from rme_models.inputs import (
    as_site,
    check_flat,
    checked_samples,
    is_unit_scale,
    is_volume,
    standard_scale,
    thinned,
)
from rme_models.registry import SHIPPED_FOLDER, SUPERSEDED
from rme_models.scales import OnWorkingRange, units_of
from rme_models.stored import changes_to, weights_name
from uavradio_env import Estimator, Site
from uavradio_env.arguments import checks
from uavradio_env.beliefs.belief import Belief, estimate_by
from uavradio_env.beliefs.coarse import unpacked

KEPT_SCENES = 128
MOST_WATTS = 1e-3  # a quarter of a grey level


class FamilyEstimator:
    """`name` has the digests of its own weights and of those that place its `walls`. It is
    recorded in rollouts, policies and results.
    """

    takes_volumes = reads_site = True
    for_volumes: Callable[[], Estimator] | None = None

    def __init__(self, network: FamilyModule, name: str, walls: str = "filter-net") -> None:
        self.network, self._own_name = network, name
        self._walls = checks.one_of("estimator of walls", walls, ("filter-net", *SUPERSEDED))
        self.name = f"{name}+{weights_name(SHIPPED_FOLDER / walls).partition('@')[2]}"
        self._scene = lru_cache(KEPT_SCENES)(self._new_scene)

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            type(self),
            (self.network, self._own_name, self._walls),
            {"for_volumes": self.for_volumes},
        )

    def estimate(self, blocked: Any, cells: Any, values: Any) -> Any:
        if self.for_volumes and is_volume(blocked):
            return self.for_volumes().estimate(blocked, cells, values)
        mask, cells, values = checked_samples(blocked, cells, values)
        units = units_of(blocked, values)
        if not is_unit_scale(units.inner(values)) or _are_watts(values):
            return self.scale_free(mask, cells, values)
        return units.applied_to(
            _estimate(self.belief(1), as_site(blocked, mask), cells, units.inner(values))
        )

    def scale_free(self, blocked: np.ndarray, cells: np.ndarray, values: np.ndarray) -> Any:
        """An estimate from checked samples, which follows any offset and positive gain of them."""
        level, gain = standard_scale(values)
        belief = FamilyBelief(self, 1, (level, gain, float(values.min(initial=0))))
        return _estimate(belief, as_site(None, blocked), cells, (values - level) / gain)

    def belief(self, num_envs: int) -> OnWorkingRange:
        return OnWorkingRange(FamilyBelief(self, num_envs))

    def scene(self, site: Site) -> Scene:
        check_flat(site)
        mask = np.packbits(site.blocked).tobytes()
        return self._scene(mask, site.shape, changes_to(self.network))

    def _new_scene(self, mask: bytes, shape: tuple[int, int], changes: int) -> Scene:
        return Scene(self.network, unpacked(mask, shape), self._walls)


def _are_watts(values: np.ndarray) -> bool:
    """Linear powers lie within [0, 1] too, where they would all pass for no signal."""
    return len(values) > 1 and 0 < values.min() < values.max() < MOST_WATTS


def _estimate(belief: Belief, site: Site, cells: np.ndarray, values: np.ndarray) -> Any:
    return estimate_by(belief, site, *thinned(cells, values, site.shape, GRID))
