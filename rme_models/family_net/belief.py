"""Either network as a belief. Each reading updates its survey's summary once."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from rme_models.family_net.fields import as_fields, describe
from rme_models.family_net.frame import GRID
from rme_models.family_net.network import Inputs
from rme_models.family_net.posterior import FamilyPosterior
from rme_models.family_net.scene import Scene
from rme_models.family_net.summary import IMAGES, SCALARS, SQUARES, Summary
from rme_models.networks.precision import float32_inference
from uavradio_env import Site
from uavradio_env.estimation.belief import BatchBelief

if TYPE_CHECKING:
    from rme_models.family_net.estimator import FamilyEstimator

AT_ONCE_ON_CPU, AT_ONCE = 48, 1024  # what fits its caches, and a small GPU's memory
RAYS_AT_ONCE_ON_CPU, RAYS_AT_ONCE = 1, 16


class FamilyBelief(BatchBelief):
    """`scale` is the level and gain that turn the readings it is given into the user's, and the
    floor of those. It is None if they are on the [0, 1] scale themselves.
    """

    def __init__(
        self,
        estimator: "FamilyEstimator",
        num_envs: int,
        scale: tuple[float, float, float] | None = None,
    ) -> None:
        super().__init__(num_envs)
        self._log_counts: dict[int, np.ndarray] = {}
        self._estimator, self._network, self._scale = estimator, estimator.network, scale
        self._device = next(self._network.parameters()).device
        sizes = (RAYS_AT_ONCE, RAYS_AT_ONCE_ON_CPU)
        sizes = sizes if self._network.most_readings else (AT_ONCE, AT_ONCE_ON_CPU)
        self._at_once = sizes[self._device.type == "cpu"]
        self._scenes: list[Any] = [None] * num_envs
        self._summaries = [Summary() for _ in range(num_envs)]
        self._offset_log_odds = [0.0] * num_envs  # from the readings beside walls

    @float32_inference
    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        super().reset(envs, sites)
        for env, site in zip(envs.tolist(), sites, strict=True):
            self._scenes[env], self._offset_log_odds[env] = self._estimator.scene(site), 0.0
            self._summaries[env].clear()

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        values = values.astype(float)
        for at, env in enumerate(envs.tolist()):
            scene: Scene = self._scenes[env]
            if scene.outline and not self._scale:
                row, col = cells[at].tolist()
                is_telling, log_odds = scene.outline.judge(row, col, values.item(at))
                self._offset_log_odds[env] += log_odds
                if not is_telling:
                    continue
            self._summaries[env].add(scene.frame.places(cells[at : at + 1]), values[at : at + 1])

    @float32_inference
    def refresh(self, envs: np.ndarray) -> None:
        for is_open in (True, False):
            asked = [
                env for env in envs.tolist() if (self._scenes[env].buildings is None) == is_open
            ]
            for start in range(0, len(asked), self._at_once):
                self._refresh(asked[start : start + self._at_once], is_open)

    def posterior(self, env: int) -> FamilyPosterior:
        return FamilyPosterior(self._log_counts[env], self._scenes[env].frame.shape)

    def _refresh(self, envs: list[int], is_open: bool) -> None:
        inputs, scales = self._inputs(envs)
        buildings = None if is_open else torch.cat([self._scenes[env].buildings for env in envs])
        exits, log_odds = self._network.forward(inputs, buildings)
        fields = as_fields(exits[-1], inputs.images, scales).cpu().numpy()
        level, gain, floor = self._scale or (0.0, 1.0, 0.0)
        if self._scale:
            fields[:, :2] *= gain
            fields[:, 0] += level
        else:
            fields[:, 0].clip(0, 1, out=fields[:, 0])
        estimates = self.estimates
        estimates.write(np.array(envs), fields[:, 0], fields[:, 1])
        for env, log_counts, odds in zip(envs, fields[:, 2], log_odds.tolist(), strict=True):
            scene: Scene = self._scenes[env]
            own = self._log_counts[env] = scene.frame.cut_out(log_counts)
            odds = -np.inf if self._scale else odds + self._offset_log_odds[env]
            estimates.walls[env], estimates.floors[env] = scene.walls(odds), floor
            estimates.shapes[env] = 1, *own.shape

    def _inputs(self, envs: list[int]) -> tuple[Inputs, torch.Tensor]:
        most = self._network.most_readings
        length = most and min(max(1, *(len(self._summaries[env].points) for env in envs)), most)
        shapes = (IMAGES, SQUARES), (SCALARS,), (length, 4)
        arrays = [np.empty((len(envs), *shape), np.float32) for shape in shapes]
        scales = [
            describe(self._summaries[env], self._scenes[env].frame.shape, not self._scale, *own)
            for env, *own in zip(envs, *arrays, strict=True)
        ]
        images, scalars, readings = (torch.from_numpy(one).to(self._device) for one in arrays)
        inputs = Inputs(images.unflatten(2, (GRID, GRID)), scalars, readings)
        return inputs, torch.tensor(scales, dtype=torch.float32, device=self._device)
