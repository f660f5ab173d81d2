"""A site on the filter's grid of squares, and the field of a transmitter in each of them."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage

from rme_models.filter_net.sight import Sight
from uavradio_env.compiled.jit import kernel
from uavradio_env.maps.site import read_only
from uavradio_env.simulation.cities.city import SIDE
from uavradio_env.simulation.map_physics.dominant_path import (
    LOSS_IN_SIGHT,
    WallDistances,
    level_in_sight,
    signal_past,
    walls_on_the_way,
)
from uavradio_env.simulation.urban import TRANSMITTER_CELLS

GRID = 64
SQUARES = GRID * GRID
# A byte b of a field stands for LOWEST + STEP * b. A louder transmitter lifts what lies below 0.
LOWEST, STEP = -0.2, 1.16 / 255
FLOOR = round(-LOWEST / STEP)
OWN_DISTANCE = 0.4  # in squares, from a transmitter to the rest of its own
USUAL_SIDE_M = SIDE / GRID
LOSS_PER_NEPER = LOSS_IN_SIGHT / 255 / math.log(10) / STEP  # of distance, in bytes
OFF_MIDDLE_ODDS = 0.02
# Neighbouring transmitters round the buildings to squares differently, so their errors average out.
_DITHER = np.random.default_rng(0).random((GRID, GRID)) + np.reshape([0, 2, 3, 1], (4, 1, 1)) / 4
FREE_FROM = 0.25 + 0.4 * (_DITHER % 1)


def squares_over(shape: tuple[int, ...], grid: int = GRID) -> list[int]:
    """The rows and columns of squares over a map, when its longer side has `grid` of them."""
    return [max(round(grid * side / max(shape)), 1) for side in shape]


def free_shares(quarters: np.ndarray, finer: int = 1) -> np.ndarray:
    """The free share of each square in 252ths, from the free quarters of each cell.

    The squares may be cut `finer` times along each side.
    """
    rows, cols = (finer * count for count in squares_over(quarters.shape))
    image = Image.fromarray(quarters * np.uint8(63))
    return np.array(image.resize((cols, rows), Image.Resampling.BOX))


class Squares:
    """A map as squares. They are numbered by the rows of a GRID x GRID frame, and a map may fill
    only a corner of that frame.

    A transmitter in a built square is taken to stand in the nearest open one. Lines of sight go
    over the `fine_mask` if there is one, and otherwise over the squares.
    """

    def __init__(self, shares: np.ndarray, side_m: float, fine_mask: np.ndarray | None) -> None:
        self._sight = None if fine_mask is None else Sight(fine_mask)
        self.shape, self.side_m = shares.shape, side_m
        self.log_side = math.log(side_m / USUAL_SIDE_M)
        frame = [(0, GRID - side) for side in self.shape]
        share, on_the_map = np.pad(shares / 252, frame), np.pad(np.ones(self.shape, bool), frame)
        self.free_shares = read_only((shares / 252).astype(np.float32))
        self.share = share.ravel().astype(np.float32)
        self.nearest_open = _nearest(on_the_map & (share >= min(0.5, share.max())))
        self._free = on_the_map & (share >= np.minimum(FREE_FROM, share.max()))
        self._nearest_free = np.array(list(map(_nearest, self._free)))

        anywhere = (share + 1e-3) * on_the_map
        middle = np.pad(np.outer(*map(_middle, self.shape)), frame) + OFF_MIDDLE_ODDS
        priors = anywhere * middle, anywhere  # of the two hypotheses
        masses = [np.bincount(self.nearest_open, one.ravel(), SQUARES) for one in priors]
        self.log_prior = np.log(masses / np.sum(masses, 1, keepdims=True) + 1e-300).astype("f4")

    def simulate(self, source: int) -> np.ndarray:
        """The uint8 (SQUARES,) field of a transmitter in this square."""
        row, col = divmod(self.nearest_open.item(source), GRID)
        kind = row % 2 * 2 + col % 2
        rows, cols = self.shape
        blocked = ~self._free[kind, :rows, :cols]
        blocked[row, col] = False
        sight = self._sight
        walls = sight.walls_from(row, col) if sight else walls_on_the_way(blocked, row, col)
        return _field(blocked, walls, self._nearest_free[kind], row, col, self.side_m)


def fields_in_sight() -> np.ndarray:
    """The uint8 (SQUARES, SQUARES) fields with no buildings, on squares of USUAL_SIDE_M."""
    apart = np.hypot(*np.ogrid[1 - GRID : GRID, 1 - GRID : GRID]).clip(OWN_DISTANCE)
    centred = ((level_in_sight(USUAL_SIDE_M * apart) - LOWEST) / STEP).round().astype(np.uint8)
    return sliding_window_view(centred, (GRID, GRID))[::-1, ::-1].reshape(SQUARES, SQUARES)


def _middle(squares: int) -> np.ndarray:
    """How much of each row or column lies where RadioMapSeer puts its transmitters."""
    low, high = np.multiply(TRANSMITTER_CELLS, squares / SIDE)
    return np.diff(np.arange(squares + 1).clip(low, high))


def _nearest(free: np.ndarray) -> np.ndarray:
    rows, cols = ndimage.distance_transform_edt(~free, None, False, True)
    return (rows * GRID + cols).ravel().astype(np.int16)


@kernel
def _field(
    blocked: np.ndarray,
    walls: WallDistances,
    nearest: np.ndarray,
    row: int,
    col: int,
    side_m: float,
) -> np.ndarray:
    """Simulate one field. A built square may be partly free, so it takes its neighbours' mean."""
    levels, (rows, cols) = signal_past(walls, blocked, row, col, side_m), blocked.shape
    levels[row, col] = 1 - LOSS_IN_SIGHT / 255 * np.log10(max(OWN_DISTANCE * side_m, 1.0))
    padded = np.zeros((2, GRID + 2, GRID + 2), np.float32)
    sums, counts, field = padded[0], padded[1], np.empty(SQUARES, np.uint8)
    for r in range(rows):
        for c in range(cols):
            counts[r + 1, c + 1] = not blocked[r, c]
            sums[r + 1, c + 1] = counts[r + 1, c + 1] * levels[r, c]
    for r in range(GRID):
        for c in range(GRID):
            level = sums[r + 1, c + 1]
            if not counts[r + 1, c + 1]:
                total = count = np.float32(0)
                for down in range(3):
                    for right in range(3):
                        total += sums[r + down, c + right]
                        count += counts[r + down, c + right]
                near = nearest[r * GRID + c]
                level = total / count if count else levels[near // GRID, near % GRID]
            field[r * GRID + c] = min(max((level - LOWEST) / STEP + 0.5, 0), 255)
    return field
