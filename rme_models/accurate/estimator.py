"""The `accurate` estimator."""

import hashlib
import math
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import ndimage
from threadpoolctl import ThreadpoolController

from rme_models.accurate import learnt
from rme_models.accurate.calibrated import URBAN_SHAPE
from rme_models.accurate.hypothesis import PosteriorCovariance
from rme_models.accurate.located import located, mixed
from rme_models.accurate.posterior import LEAST_WEIGHT, Mixture, Posterior
from rme_models.accurate.walls import WallNetwork
from rme_models.default import is_urban
from rme_models.family_net.network import FamilyNetwork
from rme_models.old_unets.samples import SILENT
from rme_models.physics.constants import Constants, shipped_constants
from rme_models.physics.scene import Scene
from rme_models.registry import SHIPPED_FOLDER, shipped
from rme_models.scales import working_range
from rme_models.stored import changes_to, weights_name
from uavradio_env import Estimate, Site
from uavradio_env.arguments import checks
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import Walls
from uavradio_env.estimation.samples import (
    Scale,
    as_site,
    checked_samples,
    is_unit_scale,
    merge_samples,
    standard_scale,
)
from uavradio_env.maps.radio_map import has_urban_scale

LONGEST_SIDE = 320  # a larger map is simulated on squares of several cells
KEPT_SCENES = 16
LEAST_LEAD = 6  # in variance


class Accurate(SiteEstimator):
    """It keeps the simulations of its latest maps, so a call that adds one sample to the last
    repeats none of them. Its answer never depends on what it has kept.

    `constants` take the place of the shipped ones, if `uavradio fit-accurate` has made others.
    """

    def __init__(self, network: WallNetwork, name: str, constants: Constants | None = None) -> None:
        self.network, self._walls_name, self.constants = network, name, constants
        self._scene = lru_cache(KEPT_SCENES)(self._new_scene)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.network, self._walls_name, self.constants)

    @property
    def name(self) -> str:  # type: ignore[override]
        """That of its walls' weights, and a digest of its constants and of the other networks."""
        networks = " ".join(map(_shipped_name, (*learnt.SHARES, "filter-net")))
        others = repr(self.constants or shipped_constants()) + networks
        return f"{self._walls_name}+{hashlib.sha256(others.encode()).hexdigest()[:8]}"

    def for_site(self, site: Site) -> SiteEstimator:
        if len(site.shape) == 2:
            return self
        return shipped("accurate-volumes", str(self.network.head.weight.device)).for_site(site)

    def scene(self, blocked: np.ndarray | Site) -> Scene:
        site = as_site(blocked)
        return self._scene_and_walls(site.blocked, _is_large_urban(site))[0]

    # Between its small products, BLAS's idle threads would spin on the cores that simulate.
    @ThreadpoolController().wrap(limits=1, user_api="blas")
    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        if not is_unit_scale(values):
            return self._estimate(as_site(site.blocked), cells, values)
        working = replace(site, dbm_range=working_range(site, values))
        scale = Scale.between(working.dbm_range, site.dbm_range)
        found = self._estimate(working, cells, scale.inner(values)).scaled(scale)
        if np.allclose(found.mean[site.blocked], scale.level):  # its walls lie on the mask
            found.mean[site.blocked] = 0
        found.mean.clip(0, 1, out=found.mean)
        return found

    def _estimate(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        blocked, is_large_urban = site.blocked, _is_large_urban(site)
        is_unit, factor = is_unit_scale(values), square_side(blocked.shape)
        level, gain = (0.0, 1.0) if is_unit else standard_scale(values)
        scene, walled = self._scene_and_walls(blocked, is_large_urban)
        heard = heard_samples(scene, cells // factor, (values - level) / gain, is_unit)
        may_be_calibrated = is_unit and has_urban_scale(site) and (factor == 1 or is_large_urban)
        posterior = Posterior(scene, *heard, may_be_calibrated, self.constants)

        def estimate_of(mixture: Mixture, openness: np.ndarray) -> Estimate:
            mean, variance = (_stretched(grid, factor, blocked.shape) for grid in mixture.field())
            mean = mean.clip(0, 1) if is_unit else level + gain * mean
            std, walls = gain * np.sqrt(np.maximum(variance, 0)), Walls.of(blocked, openness)
            places, probs = mixture.transmitter()
            where = located(blocked.shape, places * factor + (factor - 1) // 2, probs)
            return Estimate(mean, std, where, walls=walls, floor=float(values.min(initial=0)))

        prob, modelled = posterior.calibrated_prob, posterior.modelled
        if modelled and (prob > 1 - LEAST_WEIGHT or is_urban(site)):
            return estimate_of(modelled, walled)
        found = learnt.learnt_estimate(blocked, cells, values, str(self.network.head.weight.device))
        if blocked.mean() < FamilyNetwork.least_built:
            rival = estimate_of(posterior.unmodelled, ~blocked)
            found = mixed(rival, found, _share_by_precision(rival, found))
        if modelled and prob > LEAST_WEIGHT:
            found = mixed(estimate_of(modelled, walled), found, prob)
        return found

    @ThreadpoolController().wrap(limits=1, user_api="blas")
    def posterior_covariance(
        self,
        known: np.ndarray | Site,
        cells: np.ndarray,
        values: np.ndarray,
        points: np.ndarray,
        draws: int,
    ) -> PosteriorCovariance:
        """Between (m, 2) [row, col] points, given samples in [0, 1], from `draws` transmitters."""
        known = as_site(known)
        blocked, (cells, values) = known.blocked, checked_samples(known, cells, values)
        self.check_unit_scale(values)
        points = checks.cells("points", points, blocked.shape)
        is_large_urban, factor = _is_large_urban(known), square_side(blocked.shape)
        scene = self._scene_and_walls(blocked, is_large_urban)[0]
        samples = heard_samples(scene, cells // factor, values)
        posterior = Posterior(scene, *samples, factor == 1 or is_large_urban, self.constants)
        return posterior.whole.posterior_covariance(points // factor, draws)

    def _scene_and_walls(self, blocked: np.ndarray, is_urban: bool) -> tuple[Scene, np.ndarray]:
        return self._scene(blocked.tobytes(), blocked.shape, is_urban, changes_to(self.network))

    def _new_scene(
        self, mask: bytes, shape: tuple[int, int], is_urban: bool, changes: int
    ) -> tuple[Scene, np.ndarray]:
        """With each cell's openness. Only urban maps' walls are known to lie off their masks."""
        blocked, factor = np.frombuffer(mask, bool).reshape(shape), square_side(shape)
        openness = self.network.openness(blocked) if is_urban or shape == URBAN_SHAPE else ~blocked
        free = np.pad(openness, [(0, -side % factor) for side in shape], "edge")
        shares = free.reshape(len(free) // factor, factor, -1, factor).mean((1, 3))
        return Scene(shares, float(factor) if is_urban else 1.0), openness


def _is_large_urban(known: Site) -> bool:
    return is_urban(known) and square_side(known.shape) > 1


def square_side(shape: tuple[int, ...]) -> int:
    return math.ceil(max(shape) / LONGEST_SIDE)


def heard_samples(
    scene: Scene, cells: np.ndarray, values: np.ndarray, is_unit: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """One sample to a cell of the scene, less the silent ones that were probably inside a wall."""
    by_a_wall = ndimage.minimum_filter(scene.openness, 3)[tuple(cells.T)] < 0.5
    heard = ~(by_a_wall & (values < SILENT) & is_unit)
    return merge_samples(cells[heard], values[heard], cells[heard] @ (scene.shape[1], 1))


def _stretched(grid: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    if factor > 1:
        grid = ndimage.zoom(grid, factor, order=1, mode="nearest", grid_mode=True)
    return grid[: shape[0], : shape[1]]


def _share_by_precision(one: Any, other: Any) -> float:
    """With no buildings to hide anything, a formula that fits the samples exactly can be trusted,
    and is more exact than any network. Otherwise it is too sure, so it must lead by far.
    """
    own, others = (np.mean(np.square(each.std, dtype=float)) for each in (one, other))
    return float(others**2 / ((LEAST_LEAD * own) ** 2 + others**2))


@cache
def _shipped_name(network: str) -> str:
    return weights_name(SHIPPED_FOLDER / network)
