"""The filter's posterior over the transmitter."""

from functools import cached_property

import numpy as np

from rme_models.filter_net.draws import PRIORITY_NOISE
from rme_models.filter_net.squares import GRID, LOWEST, STEP
from rme_models.filter_net.tables import Table, tables_on
from rme_models.transmitters import geometric_median, priority_sample
from uavradio_env.compiled.fast_math import quick_exp
from uavradio_env.compiled.formulas import at_least, f32, running_max
from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import in_threads, jobs
from uavradio_env.devices import Device
from uavradio_env.estimation.belief import Locations
from uavradio_env.estimation.estimate import Draws
from uavradio_env.estimation.fields import stretched
from uavradio_env.maps.site import Site, read_only

NEAR_M = 10.0  # draws round a place are favoured by 1 / (distance² + this²)


class FilterPosterior:
    """From each hypothesis's (2, h, w) log joint over the squares of a site's `table`."""

    placements = ("middle", "anywhere")  # where each hypothesis puts the transmitter

    def __init__(self, log_joint: np.ndarray, table: Table, site: Site, device: Device) -> None:
        self._log_joint, self._table, self._site, self._device = log_joint, table, site, device

    @cached_property
    def _located(self) -> Locations:
        sizes = np.array([[*self._site.shape, self._site.cell_m]])
        return located(self._log_joint[None], np.array([0]), np.array([self._table.shape]), sizes)

    @cached_property
    def square_chances(self) -> np.ndarray:
        return read_only(self._located.chances[0])

    @cached_property
    def transmitter(self) -> tuple[int, int]:
        """The posterior's geometric median: the (row, col) that misses by least on average."""
        return tuple(self._located.cells[0].tolist())

    @cached_property
    def transmitter_chances(self) -> np.ndarray:
        chances = stretched(self.square_chances, self._site.shape) * ~self._site.blocked
        chances += np.float32(1e-20)
        return read_only(chances / chances.sum())

    def draw(
        self, count: int, placement: str | None = None, near: np.ndarray | None = None
    ) -> Draws:
        """Likely transmitters, with the model's fields before the readings' correction.

        Args:
            count: How many to draw, at most.
            placement: One of `placements`, to draw under that hypothesis alone.
            near: A (row, col). The first draw is then the open square there, and half of the
                others are drawn round it. Their weights still stand for the whole posterior.
        """
        table, (rows, cols) = self._table, self._table.shape
        chances = self.square_chances
        if placement is not None:
            chances = np.empty_like(chances)
            _fill_chances(self._log_joint[[self.placements.index(placement)]], chances)
        chances = np.pad(chances, [(0, GRID - rows), (0, GRID - cols)]).ravel()
        per_cell = np.divide(table.shape, self._site.shape)
        positions = (np.indices((GRID, GRID)).reshape(2, -1).T + 0.5) / per_cell - 0.5
        if near is None:
            squares, weights = priority_sample(chances, count, PRIORITY_NOISE)
        else:
            on_the_map = np.clip(near, 0, np.subtract(self._site.shape, 1))
            first = table.nearest_open[((on_the_map + 0.5) * per_cell).astype(int) @ (GRID, 1)]
            nearness = 1 / (np.square((positions - near) * self._site.cell_m).sum(1) + NEAR_M**2)
            favour = 1 + nearness / (nearness @ chances)
            squares, weights = priority_sample(chances * favour, count - 1, PRIORITY_NOISE)
            weights = np.append(
                chances[first] + 1e-6, weights * (squares != first) / favour[squares]
            )
            squares = np.append(first, squares)
        stored = tables_on(self._device).fields([table.number], squares[None])
        fields = self._device.get(stored).reshape(-1, GRID, GRID)[:, :rows, :cols]
        levels = fields * np.float32(STEP) + np.float32(LOWEST)
        return Draws(positions[squares], weights / weights.sum(), levels, site=self._site)


def located(
    log_joints: np.ndarray, rows: np.ndarray, squares: np.ndarray, sizes: np.ndarray
) -> Locations:
    """For these `rows` of (B, hypotheses, h, w) log joints."""
    chances = np.empty((len(rows), *log_joints.shape[2:]), np.float32)
    cells = np.empty((len(rows), 2), np.int64)
    in_threads(_locate, len(rows) // 12, log_joints, rows, chances, squares, cells, sizes)
    return Locations(chances, squares, cells, sizes)


@kernel
def _locate(
    counter: np.ndarray,
    log_joints: np.ndarray,
    rows: np.ndarray,
    chances: np.ndarray,
    squares: np.ndarray,
    cells: np.ndarray,
    sizes: np.ndarray,
) -> None:
    for index in jobs(counter, len(rows)):
        _fill_chances(log_joints[rows[index]], chances[index])
        down, across = squares[index]
        row, col = geometric_median(chances[index, :down, :across])
        cells[index, 0] = (row + 0.5) * sizes[index, 0] / down
        cells[index, 1] = (col + 0.5) * sizes[index, 1] / across


@kernel
def _fill_chances(log_joint: np.ndarray, chances: np.ndarray) -> None:
    """The (h, w) probabilities of the squares, summed over the hypotheses."""
    lanes, logs = (
        np.full(chances.shape[1], -np.inf, np.float32),
        log_joint.reshape(-1, chances.shape[1]),
    )
    for r in range(len(logs)):
        for c in range(len(lanes)):
            lanes[c] = running_max(lanes[c], logs[r, c])
    top, lanes[:], chances[:] = lanes.max(), 0, 0
    for r in range(len(logs)):
        line = chances[r % len(chances)]
        for c in range(len(lanes)):
            chance = quick_exp(at_least(logs[r, c] - top, f32(-60)))
            line[c] += chance
            lanes[c] += chance
    scale, flat = f32(1) / lanes.sum(), chances.reshape(-1)
    for square in range(len(flat)):
        flat[square] *= scale
