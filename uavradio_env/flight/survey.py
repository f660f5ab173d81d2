"""What the UAV knows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Survey:
    """A snapshot of one flight so far. It never holds the true map."""

    blocked: np.ndarray  # bool (H, W)
    shut: np.ndarray  # the same with the no-fly zones
    cell_m: float
    cells: np.ndarray  # int (n, 2): where the samples were taken, in order
    values: np.ndarray  # float32 (n,): what they read, in [0, 1]
    waypoints: np.ndarray  # int (legs + 1, 2): the start, and the end of each leg
    samples_left: int
    range_m: float  # at the start
    range_left_m: float
    flown_m: float
    home: tuple[int, int] | None  # where the flight must end, if anywhere
    # In the continuous environment: (row, col) with fractions, and the velocity along them.
    place: np.ndarray | None = None
    velocity_m_s: np.ndarray | None = None

    @property
    def position(self) -> tuple[int, int]:
        return int(self.waypoints[-1, 0]), int(self.waypoints[-1, 1])

    @property
    def glides(self) -> bool:
        """Whether this is the continuous environment."""
        return self.place is not None

    @property
    def reach_m(self) -> float:
        """How far the range left will go, if turns and walls take the same share as so far."""
        spent_m = self.range_m - self.range_left_m
        return self.range_left_m * min((self.flown_m + self.cell_m) / (spent_m + self.cell_m), 1)

    @cached_property
    def path(self) -> np.ndarray:
        """int (moves + 1, 2): every cell flown through, from the start to the present one."""
        legs = np.diff(self.waypoints, axis=0)
        moves = np.repeat(np.sign(legs), np.abs(legs).sum(1), axis=0)
        return np.concatenate([self.waypoints[:1], moves]).cumsum(0)
