"""What each estimate of a batch expects, whatever its estimator and its objective."""

import numpy as np

from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import in_threads, jobs
from uavradio_env.estimation.belief import Estimates, Locations
from uavradio_env.estimation.estimate import Estimate, estimated_transmitter
from uavradio_env.objectives.locate import Locate, miss_risk
from uavradio_env.objectives.objective import Objective

BLOCKS = 16  # along each side of the map
CHANCE, RISK = range(2)
EVERYWHERE = np.ones((BLOCKS, BLOCKS), np.float32)


class Outlook:
    """Nothing here is given the truth. What an estimator cannot say is spread evenly.

    Attributes:
        blocks: Float32 (B, 2, BLOCKS, BLOCKS): each block's share of the CHANCE of the
            transmitter, and of the objective's RISK.
        transmitters: (B, 3): the estimated row and column, or NaN, and in a volume the metres.
        risk_layers: (B,): the mean layer of the risk.
        expected: (B,): the error that the estimate expects of itself, or NaN.
        scale: What brings that error near 1.
        objective: The objective whose risk this is.
    """

    def __init__(self, objective: Objective, num_envs: int) -> None:
        self.objective, self.scale = objective, abs(float(objective.reward_scale)) or 1.0
        self.blocks = np.full((num_envs, 2, BLOCKS, BLOCKS), BLOCKS**-2, np.float32)
        self.transmitters = np.tile([np.nan, np.nan, 0], (num_envs, 1))
        self.risk_layers, self.expected = np.zeros(num_envs), np.full(num_envs, np.nan)

    def update(self, envs: np.ndarray, estimates: Estimates, found: Locations | None) -> None:
        if found is not None:
            self.transmitters[envs, :2] = found.cells
            is_locate = type(self.objective) is Locate
            known = self.blocks, self.expected, envs, is_locate
            in_threads(_note_locations, len(envs) // 24, *known, *found)
            if is_locate:
                return
        for env in envs.tolist():
            (self.note if found is None else self._note_risk)(env, estimates[env])

    def note(self, env: int, estimate: Estimate) -> None:
        """`update` for one environment."""
        assert estimate.site is not None
        place = estimated_transmitter(estimate, estimate.site.altitudes_m)[:3]
        self.transmitters[env, : len(place)] = place
        self._keep(env, CHANCE, estimate.square_chances)
        self._note_risk(env, estimate)

    def _note_risk(self, env: int, estimate: Estimate) -> None:
        objective = self.objective
        needed = estimate.square_chances if objective.scores_transmitter else estimate.field_std
        risk = None if needed is None else np.asarray(objective.risk(estimate))
        self.expected[env] = np.nan if risk is None else objective.expected_error(risk)
        if risk is not None and risk.ndim == 3:
            self.risk_layers[env] = np.average(range(len(risk)), weights=risk.sum((1, 2)) + 1e-30)
            risk = risk.sum(0)
        self._keep(env, RISK, risk)

    def _keep(self, env: int, part: int, grid: np.ndarray | None) -> None:
        grid = np.array(EVERYWHERE if grid is None else grid, np.float32, order="C")
        _pool(self.blocks[env, part], grid, np.array(grid.shape))


@kernel
def _note_locations(
    counter: np.ndarray,
    blocks: np.ndarray,
    expected: np.ndarray,
    envs: np.ndarray,
    is_locate: bool,
    chances: np.ndarray,
    squares: np.ndarray,
    cells: np.ndarray,
    sizes: np.ndarray,
) -> None:
    for at in jobs(counter, len(envs)):
        _pool(blocks[envs[at], CHANCE], chances[at], squares[at])
        if is_locate:
            risk, expected[envs[at]] = miss_risk(chances[at], squares[at], cells[at], sizes[at])
            _pool(blocks[envs[at], RISK], risk, squares[at])


@kernel
def _pool(blocks: np.ndarray, grid: np.ndarray, shape: np.ndarray) -> None:
    """Sum a grid over the blocks, as shares of its whole. It fills a corner of that shape."""
    (rows, cols), line = shape, np.empty(grid.shape[1], np.float32)
    edges = np.arange(BLOCKS + 1) * cols // BLOCKS
    for down in range(BLOCKS):
        line[:], first = 0, down * rows // BLOCKS
        for r in range(first, max((down + 1) * rows // BLOCKS, first + 1)):
            for c in range(cols):
                line[c] += grid[r, c]
        for across in range(BLOCKS):
            total = np.float32(1e-20)
            for c in range(edges[across], max(edges[across + 1], edges[across] + 1)):
                total += line[np.uintp(c)]
            blocks[down, across] = total if total > 0 else 1e-20
    blocks *= np.float32(1) / blocks.sum()
