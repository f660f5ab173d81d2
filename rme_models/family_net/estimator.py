"""`family-net` or `accurate-family` as an estimator, and as a belief.

Each reading updates its survey's summary once, and the network reads that summary.
"""

from typing import Any

import numpy as np
import torch

from rme_models.family_net.frame import GRID, Frame, centres
from rme_models.family_net.inputs import Inputs, as_fields, describe, has_learnt_offset
from rme_models.family_net.network import FamilyModule
from rme_models.family_net.posterior import FamilyPosterior
from rme_models.family_net.summary import Summaries
from rme_models.filter_net.walls import WallHypotheses, WallOdds
from rme_models.located import Located, round_the_masts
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
from uavradio_env.maps.resize import grown

HEDGED_LOG_ODDS = 1.1  # from a quarter to three quarters, both kinds of wall are averaged


class FamilyScene:
    """What the networks work out once for a mask. `placer` names the `filter-net` for its walls.

    Attributes:
        buildings: The network's code for the buildings, or None on open ground.
        hypotheses: Where the walls may lie, or None if they must lie on the mask.
        walls: Those on the mask, the average of both kinds, and the offset ones.
    """

    def __init__(
        self, network: FamilyModule, blocked: np.ndarray, offset_walls: bool, placer: str
    ) -> None:
        self.frame, self.offset_walls = Frame(blocked.shape), offset_walls
        self.buildings, self.hypotheses, self.walls = None, None, [Walls(blocked)] * 3
        if np.count_nonzero(blocked) < network.least_built * blocked.size:
            return
        occupancy = torch.from_numpy(self.frame.occupancy(blocked))[None]
        self.buildings = network.encode_buildings(occupancy.to(device_of(network)))
        if offset_walls:
            filter_net: Any = shipped(placer, "cpu")
            walls = self.hypotheses = WallHypotheses(filter_net.outline, blocked, True)
            hedged = Walls.of(blocked, (walls.flush.openness() + walls.offset.openness()) / 2)
            self.walls = [walls.flush, hedged, walls.offset]


class FamilyEstimator(NetworkEstimator):
    """`name` has the digests of the network's weights and of those that place its `walls`.

    Only a network that `reads_masts` has learnt to be shown the known ones.
    """

    make_scene = FamilyScene

    def __init__(
        self, network: FamilyModule, name: str, walls: str = "filter-net", reads_masts: bool = False
    ) -> None:
        self.reads_masts = checks.flag("reads_masts", reads_masts)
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
        self._summaries, self._walls = Summaries(num_envs), np.full((num_envs, 3), None)
        self._is_open, self._may_be_offset = np.zeros((2, num_envs), bool)
        self._squares, self._per_cell = np.zeros((num_envs, 2), int), np.zeros((num_envs, 2))
        self._log_counts = np.zeros((num_envs, 0, 0), np.float32)
        self._reads_masts, self._expected = estimator.reads_masts, dict[int, np.ndarray]()

    def begin(self, env: int, scene: FamilyScene) -> None:
        self._summaries.clear(env)
        self._expected.pop(env, None)
        expected = scene.frame.expected(self.estimates.sites[env]) if self._reads_masts else None
        if expected is not None:
            self._expected[env] = expected
        self._wall_odds.reset(env, scene.hypotheses, 0 if self._is_on_scale else -np.inf)
        self._is_open[env], self._may_be_offset[env] = scene.buildings is None, scene.offset_walls
        self._squares[env], self._per_cell[env] = scene.frame.squares, scene.frame.per_cell
        self._walls[env] = scene.walls

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        readings = envs, cells, values.astype(float)
        if self._is_on_scale:
            readings = self._wall_odds.screen(*readings)
        envs, cells, values = readings
        self._summaries.add(envs, np.column_stack([centres(cells, self._per_cell[envs]), values]))

    def chunks(self, envs: np.ndarray) -> list[np.ndarray]:
        is_open = self._is_open[envs]
        return in_chunks(envs[is_open], self.at_once) + in_chunks(envs[~is_open], self.at_once)

    def fields(self, envs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """This also sets each estimate's walls, shape and posterior, which the network gives."""
        (mean, std, log_counts), log_odds = self._forward(envs)
        side, odds = mean.shape[-1], log_odds + self._wall_odds.log_odds[envs]
        self._log_counts = grown(self._log_counts, (1, side, side))
        self._log_counts[envs, :side, :side] = log_counts
        kinds = (odds > -HEDGED_LOG_ODDS).astype(int) + (odds > HEDGED_LOG_ODDS)
        self.estimates.walls[envs] = self._walls[envs, kinds]
        self.estimates.shapes[envs, 0] = 1
        self.estimates.shapes[envs, 1:] = self._squares[envs] * side // GRID
        return mean.clip(0, 1) if self._is_on_scale else mean, std

    def _forward(self, envs: np.ndarray) -> tuple[Any, np.ndarray]:
        """The three fields of `as_fields`, and the network's log odds that the walls are offset."""
        length = self.network.most_readings
        if length:
            length = min(max(1, *(len(self._summaries.points(env)) for env in envs)), length)
        offset_walls = self._may_be_offset[envs]
        arrays = describe(
            self._summaries, envs, self._is_on_scale, offset_walls, length, self._expected
        )
        codes = [] if self._is_open[envs[0]] else [self.scenes[env].buildings for env in envs]
        inputs = Inputs(*(torch.from_numpy(one).to(self.device) for one in arrays))
        exits, log_odds = self.network.forward(inputs, torch.cat(codes) if codes else None)
        return as_fields(exits[-1], inputs).cpu().numpy().swapaxes(0, 1), log_odds.cpu().numpy()

    def posterior(self, env: int) -> FamilyPosterior | Located:
        _, rows, cols = self.estimates.shapes[env]
        log_counts = self._log_counts[env, :rows, :cols].copy()
        site = self.estimates.sites[env]
        found = FamilyPosterior(log_counts, site.shape)
        return (
            found
            if site.known_transmitters is None
            else round_the_masts(site, found.transmitter_counts)
        )
