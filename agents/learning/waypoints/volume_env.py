"""The waypoint environment for a policy that flies volumes."""

import math
from typing import Any

import numpy as np

from agents.learning.waypoints.choices import Choices
from agents.learning.waypoints.policy import VolumePolicy
from agents.learning.waypoints.vec_env import REWARD_FACTOR, WaypointVecEnv
from agents.learning.waypoints.volume_view import VolumeChoices, volume_view
from rme_models.conditioning import invert_cholesky
from uavradio_env.compiled.jit import inlined, kernel

ERROR_SHARE = 0.5
# Near how the error on `city` correlates, but heights count double: they also fix the mast's.
LENGTH_M, STRETCH, NOISE = np.float32(70), 9.0, 0.5
SQUARES, LATEST = 16, 100  # a side, over which variances are pooled; samples that are heeded


class VolumeVecEnv(WaypointVecEnv):
    """In a volume, the luck of a reading moves the error far more than the choice of its place.

    So a sample also earns the share of the estimate's variance that it would explain, were the
    error a Gaussian process with the correlation 1 / (1 + distance / LENGTH_M). That is known
    before it is read.
    """

    policy, usual_error, expected_share = VolumePolicy, 0.07, 0.6

    def __init__(self, num_envs: int, **arguments: Any) -> None:
        super().__init__(num_envs, **arguments)
        self._explained = np.zeros(num_envs)
        self._known: list[Any] = [(None, 0, None)] * num_envs  # estimate, samples and variances

    def _standing(self, pictures: np.ndarray) -> np.ndarray:
        core: Any = self.core
        for env, estimate in enumerate(map(core.estimate, core.envs.tolist())):
            before, counted, variances = self._known[env]
            if estimate is not before:
                site, taken = core.site(env), int(core.state.flights["taken"][env])
                if taken > counted:
                    cells = core.state.cells[env, max(taken - LATEST, 0) : taken]
                    sides_m = site.shape[1] * site.cell_m, site.shape[2] * site.cell_m
                    scene = site.altitudes_m * STRETCH, site.cell_m, sides_m
                    self._explained[env] += explained(variances, cells, taken - counted, *scene)
                self._known[env] = estimate, taken, _variances(estimate, site.blocked)
        standing = super()._standing(pictures)
        if core.settings.objective != "map":
            return standing
        return ERROR_SHARE * standing + REWARD_FACTOR * self._explained

    def _done(self) -> np.ndarray:
        """A small battery ends it before the samples do."""
        state = self.core.state
        spent = 1 - state.uavs["range_left_m"].mean(1) / state.flights["range_m"]
        return np.maximum(super()._done(), spent.clip(0))

    def _expected_errors(self, pictures: np.ndarray) -> list[float]:
        return [math.sqrt(variances.sum()) for *_, variances in self._known]

    def _offer(self, row: int) -> tuple[Choices, np.ndarray]:
        choices = VolumeChoices(self._surveys[row])
        return choices, volume_view(self._surveys[row], self._seen[row], choices)


def _variances(estimate: Any, blocked: np.ndarray) -> np.ndarray:
    """Each square's or cell's part in the mean squared error that the estimate expects."""
    if estimate.walls:
        std, free = estimate.field_std, estimate.free_shares
    else:
        std, free = VolumeVecEnv.usual_error if estimate.std is None else estimate.std, ~blocked
    return (std * std * free / float(free.sum())).astype(np.float32)


@inlined
def _correlation(squared_m: np.float32) -> np.float32:
    return LENGTH_M / (LENGTH_M + np.sqrt(squared_m))


@kernel
def explained(
    variances: np.ndarray,
    cells: np.ndarray,
    new: int,
    heights_m: np.ndarray,
    cell_m: float,
    sides_m: tuple[float, float],
) -> float:
    """The share of these (L, h, w) variances that the `new` last samples explain."""
    layers, rows, cols = variances.shape
    pooled, count = np.zeros(layers * SQUARES**2, np.float32), len(cells)
    for layer in range(layers):
        for r in range(rows):
            line = pooled[(layer * SQUARES + r * SQUARES // rows) * SQUARES :]
            for c in range(cols):
                line[c * SQUARES // cols] += variances[layer, r, c]
    at = np.empty((3, len(pooled) + count), np.float32)  # the squares, and then the samples
    for index in range(len(pooled)):
        at[0, index] = heights_m[index // SQUARES**2]
        at[1, index] = (index // SQUARES % SQUARES + 0.5) * sides_m[0] / SQUARES
        at[2, index] = (index % SQUARES + 0.5) * sides_m[1] / SQUARES
    for index in range(count):
        own, cell = at[:, len(pooled) + index], cells[index]
        own[0], own[1], own[2] = (
            heights_m[cell[0]],
            (cell[1] + 0.5) * cell_m,
            (cell[2] + 0.5) * cell_m,
        )
    near, (up, down, across) = np.empty((count, at.shape[1]), np.float32), (at[0], at[1], at[2])
    for index in range(count):
        z, y, x = at[:, len(pooled) + index]
        for to in range(len(up)):
            near[index, to] = _correlation(
                (up[to] - z) ** 2 + (down[to] - y) ** 2 + (across[to] - x) ** 2
            )
    total = 0.0
    for weights in invert_cholesky(near[:, len(pooled) :] + NOISE * np.eye(count))[-new:]:
        shared = np.zeros(len(pooled), np.float32)
        for index in range(count):
            for to in range(len(pooled)):
                shared[to] += np.float32(weights[index]) * near[index, to]
        total += (pooled * shared * shared).sum()
    return total / (pooled.sum() + 1e-12)
