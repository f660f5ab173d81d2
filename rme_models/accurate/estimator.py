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
from rme_models.accurate.posterior import LEAST_WEIGHT, HypothesisPosterior, Mixture
from rme_models.accurate.walls import WallNetwork
from rme_models.classical.open_field import OpenField
from rme_models.default import is_urban
from rme_models.family_net.network import FamilyNetwork
from rme_models.located import located, mixed
from rme_models.networks.walls import SILENT
from rme_models.physics.constants import Constants, shipped_constants
from rme_models.physics.scene import PropagationScene
from rme_models.registry import SHIPPED_FOLDER, shipped
from rme_models.scales import working_range
from rme_models.stored import weights_fingerprint, weights_name
from rme_models.transmitters import mast_log_prior
from uavradio_env import Estimate, Site
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import Walls
from uavradio_env.estimation.samples import (
    Scale,
    as_site,
    is_unit_scale,
    merge_samples,
    standard_scale,
)
from uavradio_env.maps.radio_map import has_urban_scale

LONGEST_SIDE = 320  # a larger map is simulated on squares of several cells
KEPT_SCENES = 16
REAL_SHARE = 0.6  # of `open-field`
LEAST_LEAD = 6  # in variance


class Accurate(SiteEstimator):
    """The estimator that gives the best map: it finds the transmitter, and simulates its field.

    It keeps the simulations of its latest maps, so a call that adds one sample to the last repeats
    none of them. Its answer never depends on what it has kept.

    Attributes:
        network: What places the walls.
        constants: Those that `uavradio fit-accurate` has made, or None for the shipped ones.
    """

    def __init__(self, network: WallNetwork, name: str, constants: Constants | None = None) -> None:
        self.network, self._walls_name, self.constants = network, name, constants
        self._scene = lru_cache(KEPT_SCENES)(self._new_scene)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.network, self._walls_name, self.constants)

    @property
    def name(self) -> str:  # type: ignore[override]
        """The name of the walls' weights, and a digest of the constants and the other networks."""
        networks = " ".join(map(_shipped_name, (*learnt.SHARES, "filter-net")))
        others = repr(self.constants or shipped_constants()) + networks
        return f"{self._walls_name}+{hashlib.sha256(others.encode()).hexdigest()[:8]}"

    def for_site(self, site: Site) -> SiteEstimator:
        if len(site.shape) == 2:
            return self
        return shipped("accurate-volumes", str(self.network.head.weight.device)).for_site(site)

    def scene(self, known: np.ndarray | Site) -> PropagationScene:
        """The site's walls, with the simulations that have been made among them."""
        site, changes = as_site(known), weights_fingerprint(self.network)
        factor = math.ceil(max(site.shape) / LONGEST_SIDE)
        cell_m = float(factor) if is_urban(site) else 1.0
        mask = site.blocked.tobytes()
        return self._scene(mask, site.shape, site.offset_walls, factor, cell_m, changes)

    # Between its small products, BLAS's idle threads would spin on the cores that simulate.
    @ThreadpoolController().wrap(limits=1, user_api="blas")
    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        if not is_unit_scale(values):
            return self._estimate(learnt.walls_only(site), cells, values)
        working = replace(site, dbm_range=working_range(site, values))
        scale = Scale.between(working.dbm_range, site.dbm_range)
        found = self._estimate(working, cells, scale.inner(values)).scaled(scale)
        if np.allclose(found.mean[site.blocked], scale.level):  # its walls lie on the mask
            found.mean[site.blocked] = 0
        found.mean.clip(0, 1, out=found.mean)
        return found

    def _estimate(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        """The mixture of our propagation model, the networks and a formula for open ground."""
        scene, is_unit = self.scene(site), is_unit_scale(values)
        scale, factor = Scale() if is_unit else Scale(*standard_scale(values)), scene.factor
        heard = heard_samples(scene, cells, scale.inner(values), is_unit)
        masts = site.masts[:, :2]
        has_one = len(masts) < 2 and bool(((masts > -1) & (masts < site.shape)).all())
        may_be_calibrated = is_unit and has_urban_scale(site) and scene.cell_m == factor
        may_be_calibrated &= has_one and (site.cell_m == 1 or not len(masts))
        posterior = HypothesisPosterior(scene, *heard, may_be_calibrated, self.constants)

        def estimate_of(mixture: Mixture) -> Estimate:
            for one in (one.transmitters for one in mixture.weights if len(masts)):
                one.heed(mast_log_prior(site, one.places * factor + (factor - 1) / 2, factor))
            mean, variance = map(scene.at_full_size, mixture.field())
            mean = mean.clip(0, 1) if is_unit else scale.outer(mean)
            std = scale.gain * np.sqrt(np.maximum(variance, 0))
            places, probs = mixture.transmitter()
            where = located(site.shape, places * factor + (factor - 1) // 2, probs)
            walls = Walls.of(site.blocked, scene.full_openness)
            return Estimate(mean, std, where, walls=walls, floor=float(values.min(initial=0)))

        prob, modelled = posterior.calibrated_prob, posterior.modelled if has_one else None
        if modelled and (prob > 1 - LEAST_WEIGHT or is_urban(site)):
            return estimate_of(modelled)
        is_open = site.blocked.mean() < FamilyNetwork.least_built
        may_be_real = site.readable is not None or (is_open and site.family != "aerial")
        device = str(self.network.head.weight.device)
        found = learnt.learnt_estimate(site, cells, values, device)
        if is_open or may_be_real:
            formula = OpenField().from_samples(site, cells, values)
            least = REAL_SHARE * (may_be_real and len(found.transmitters) < 2)  # it expects one
            found = mixed(formula, found, max(is_open * _share_by_precision(formula, found), least))
        if modelled and prob > LEAST_WEIGHT:
            found = mixed(estimate_of(modelled), found, prob)
        return found

    def _new_scene(
        self, mask: bytes, shape: Any, offset_walls: bool, factor: int, cell_m: float, changes: int
    ) -> PropagationScene:
        """`changes` to the network's weights are only a part of the cache's key."""
        blocked = np.frombuffer(mask, bool).reshape(shape)
        openness = self.network.openness(blocked) if offset_walls else ~blocked
        return PropagationScene(openness, factor, cell_m)


def heard_samples(
    scene: PropagationScene, cells: np.ndarray, values: np.ndarray, is_unit: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """One sample to a square of the scene, less silent ones that were probably inside a wall."""
    squares = cells // scene.factor
    by_a_wall = ndimage.minimum_filter(scene.openness, 3)[tuple(squares.T)] < 0.5
    heard = ~(by_a_wall & (values < SILENT) & is_unit)
    return merge_samples(squares[heard], values[heard], squares[heard] @ (scene.shape[1], 1))


def _share_by_precision(formula: Estimate, networks: Estimate) -> float:
    """The weight of the formula for open ground against the networks.

    With no buildings to hide anything, a formula that fits the samples exactly can be trusted, and
    is more exact than any network. Otherwise it is too sure, so it must lead by far.
    """
    first, second = (np.mean(np.square(one.std, dtype=float)) for one in (formula, networks))
    return float(second**2 / ((LEAST_LEAD * first) ** 2 + second**2))


@cache
def _shipped_name(network: str) -> str:
    return weights_name(SHIPPED_FOLDER / network)
