"""The filter's posterior over the transmitter."""

from functools import cached_property

import numpy as np
import torch

from rme_models.filter_net.draws import LUCK
from rme_models.filter_net.squares import GRID, LOWEST, STEP
from rme_models.filter_net.tables import Table, tables_on
from rme_models.transmitters import geometric_median, priority_sample
from uavradio_env.estimation.estimate import Draws
from uavradio_env.estimation.fields import stretched
from uavradio_env.maps.site import Site, read_only


class FilterPosterior:
    """From each hypothesis's (2, h, w) log joint over the squares of a site's `table`."""

    def __init__(
        self, log_joint: np.ndarray, table: Table, site: Site, device: torch.device
    ) -> None:
        self._log_joint, self._table, self._site, self._device = log_joint, table, site, device

    @cached_property
    def square_chances(self) -> np.ndarray:
        chances = np.add(*np.exp(np.maximum(self._log_joint - self._log_joint.max(), -60)))
        return read_only(chances / chances.sum())

    @cached_property
    def transmitter(self) -> tuple[int, int]:
        """The posterior's geometric median: the (row, col) that misses by least on average."""
        (rows, cols), (down, across) = self._site.shape, self._table.shape
        row, col = geometric_median(self.square_chances)
        return int((row + 0.5) * rows / down), int((col + 0.5) * cols / across)

    @cached_property
    def transmitter_chances(self) -> np.ndarray:
        chances = stretched(self.square_chances, self._site.shape) * ~self._site.blocked
        chances += np.float32(1e-20)
        return read_only(chances / chances.sum())

    def draw(self, count: int) -> Draws:
        """Their fields are the propagation model's, before the readings' correction."""
        table, (rows, cols) = self._table, self._table.shape
        chances = np.pad(self.square_chances, [(0, GRID - rows), (0, GRID - cols)])
        squares, weights = priority_sample(chances.ravel(), count, LUCK)
        stored = tables_on(self._device).fields([table], squares[None], in_sight=False)
        fields = stored.cpu().numpy().reshape(-1, GRID, GRID)[:, :rows, :cols]
        middles = np.stack(np.divmod(squares, GRID), 1) + 0.5
        positions = middles / np.divide(table.shape, self._site.shape) - 0.5
        levels = fields * np.float32(STEP) + np.float32(LOWEST)
        return Draws(positions, weights / weights.sum(), levels, site=self._site)
