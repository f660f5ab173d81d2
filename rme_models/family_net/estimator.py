"""`family-net` or `accurate-family` as an estimator, and as a belief.

Each reading updates its survey's summary once, and the network reads that summary.
"""

from typing import Any

import numpy as np
import torch

from rme_models.family_net.frame import GRID, Frame
from rme_models.family_net.inputs import Inputs, as_fields, describe, has_learnt_offset
from rme_models.family_net.network import FamilyModule
from rme_models.family_net.posterior import FamilyPosterior
from rme_models.family_net.summary import Summary
from rme_models.filter_net.walls import WallHypotheses, WallOdds
from rme_models.networks.estimator import NetworkBelief, NetworkEstimator, in_chunks
from rme_models.networks.layers import device_of
from rme_models.registry import SHIPPED_FOLDER, SUPERSEDED, shipped
from rme_models.scales import OnWorkingRange
from rme_models.stored import weights_name
from uavradio_env import Estimate, Site
from uavradio_env.arguments import checks
from uavradio_env.estimation.belief import estimate_by
from uavradio_env.estimation.fields import Walls
from uavradio_env.estimation.samples import (
    Scale,
    are_watts,
    as_site,
    is_unit_scale,
    standard_scale,
    thinned,
)

HEDGED_LOG_ODDS = 1.1  # from a quarter to three quarters, both kinds of wall are averaged


class FamilyScene:
    """What the networks work out once for a mask. `placer` names the `filter-net` for its walls.

    Attributes:
        buildings: The network's code for the buildings, or None on open ground.
        hypotheses: Where the walls may lie, or None if they must lie on the mask.
    """

    def __init__(
        self, network: FamilyModule, blocked: np.ndarray, offset_walls: bool, placer: str
    ) -> None:
        self.frame, self.offset_walls = Frame(blocked.shape), offset_walls
        self.buildings, self.hypotheses, self._walls = None, None, [Walls(blocked)] * 3
        if np.count_nonzero(blocked) < network.least_built * blocked.size:
            return
        occupancy = torch.from_numpy(self.frame.occupancy(blocked))[None]
        self.buildings = network.encode_buildings(occupancy.to(device_of(network)))
        if offset_walls:
            filter_net: Any = shipped(placer, "cpu")
            walls = self.hypotheses = WallHypotheses(filter_net.outline, blocked, True)
            hedged = Walls.of(blocked, (walls.flush.openness() + walls.offset.openness()) / 2)
            self._walls = [walls.flush, hedged, walls.offset]

    def walls(self, log_odds: float) -> Walls:
        """The walls for these log odds that they are offset."""
        return self._walls[(log_odds > -HEDGED_LOG_ODDS) + (log_odds > HEDGED_LOG_ODDS)]


class FamilyEstimator(NetworkEstimator):
    """`name` has the digests of the network's weights and of those that place its `walls`."""

    make_scene = FamilyScene

    def __init__(self, network: FamilyModule, name: str, walls: str = "filter-net") -> None:
        self._walls = checks.one_of("estimator of walls", walls, ("filter-net", *SUPERSEDED))
        digest = weights_name(SHIPPED_FOLDER / walls).partition("@")[2]
        super().__init__(network, f"{name}+{digest}")

    def scene_facts(self, site: Site) -> tuple[bool, str]:
        return has_learnt_offset(site), self._walls

    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        if not is_unit_scale(values) or are_watts(values):
            return self.scale_free(site, cells, values)
        return estimate_by(self.belief(1), site, *thinned(cells, values, site.shape, GRID))

    def scale_free(self, blocked: Any, cells: np.ndarray, values: np.ndarray) -> Estimate:
        """An estimate that follows any offset and positive gain of the checked samples."""
        site, scale = as_site(blocked), Scale(*standard_scale(values))
        samples = thinned(cells, scale.inner(values), site.shape, GRID)
        found = estimate_by(FamilyBelief(self, 1, is_on_scale=False), site, *samples)
        mean, std = scale.outer(found.field), Scale(0, scale.gain).outer(found.field_std)
        return Estimate(mean, std, found.posterior, site, found.walls, float(values.min(initial=0)))

    def belief(self, num_envs: int) -> OnWorkingRange:
        return OnWorkingRange(FamilyBelief(self, num_envs))


class FamilyBelief(NetworkBelief):
    """Unless the readings are on the [0, 1] scale, none counts as silent, the estimate is not
    clipped, and the walls lie on the mask.
    """

    def __init__(self, estimator: FamilyEstimator, num_envs: int, is_on_scale: bool = True) -> None:
        super().__init__(estimator, num_envs)
        if self.network.most_readings:  # rays from each reading take far more memory
            self.at_once = 1 if self.device.type == "cpu" else 16
        self._is_on_scale, self._wall_odds = is_on_scale, WallOdds(num_envs)
        self._summaries = [Summary() for _ in range(num_envs)]
        self._log_counts: dict[int, np.ndarray] = {}

    def begin(self, env: int, scene: FamilyScene) -> None:
        self._summaries[env].clear()
        self._wall_odds.reset(env, scene.hypotheses, 0 if self._is_on_scale else -np.inf)

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        readings = envs, cells, values.astype(float)
        if self._is_on_scale:
            readings = self._wall_odds.screen(*readings)
        for env, cell, value in zip(readings[0].tolist(), *readings[1:], strict=True):
            self._summaries[env].add(*self.scenes[env].frame.places(cell).tolist(), value)

    def chunks(self, envs: np.ndarray) -> list[np.ndarray]:
        is_open = np.array([self.scenes[env].buildings is None for env in envs.tolist()], bool)
        return in_chunks(envs[is_open], self.at_once) + in_chunks(envs[~is_open], self.at_once)

    def fields(self, envs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """This also sets each estimate's walls, shape and posterior, which the network gives."""
        scenes = [self.scenes[env] for env in envs.tolist()]
        summaries = [self._summaries[env] for env in envs.tolist()]
        length = min(max(1, *(len(one.points) for one in summaries)), self.network.most_readings)
        offset_walls = [scene.offset_walls for scene in scenes]
        arrays = describe(summaries, self._is_on_scale, offset_walls, length)
        inputs = Inputs(*(torch.from_numpy(one).to(self.device) for one in arrays))
        codes = [scene.buildings for scene in scenes]
        buildings = None if codes[0] is None else torch.cat(codes)
        exits, log_odds = self.network.forward(inputs, buildings)
        mean, std, log_counts = as_fields(exits[-1], inputs).cpu().numpy().swapaxes(0, 1)
        odds = (log_odds.cpu().numpy() + self._wall_odds.log_odds[envs]).tolist()
        for index, (env, scene) in enumerate(zip(envs.tolist(), scenes, strict=True)):
            self._log_counts[env] = scene.frame.cut_out(log_counts[index])
            self.estimates.walls[env] = scene.walls(odds[index])
            self.estimates.shapes[env] = 1, *self._log_counts[env].shape
        return mean.clip(0, 1) if self._is_on_scale else mean, std

    def posterior(self, env: int) -> FamilyPosterior:
        return FamilyPosterior(self._log_counts[env], self.scenes[env].frame.shape)
