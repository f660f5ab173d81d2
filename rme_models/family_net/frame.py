"""A map as it lies in the unit square that the networks see."""

import numpy as np
from PIL import Image

from rme_models.filter_net.squares import squares_over
from rme_models.transmitters import expected_db
from uavradio_env import Site

GRID = 32  # squares along a side of the readings' images
OCCUPANCY = 4 * GRID


class Frame:
    """The map's longer side spans the square, and the rest counts as open ground.

    `squares` is how many of the GRID rows and columns it covers, and `per_cell` is the height and
    width of a cell.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.squares = squares_over(shape, GRID)
        self.per_cell = np.divide(self.squares, shape) / GRID

    def places(self, cells: np.ndarray) -> np.ndarray:
        """The centres of (..., 2) [row, col] cells, from 0 to 1."""
        return centres(cells, self.per_cell)

    def expected(self, site: Site) -> np.ndarray | None:
        """(GRID, GRID): `expected_db` at the middle of each square, or None with no known mast."""
        if site.known_transmitters is None:
            return None
        middles = (np.indices((GRID, GRID)).reshape(2, -1).T + 0.5) / GRID
        return expected_db(site, middles / self.per_cell - 0.5).reshape(GRID, GRID)

    def occupancy(self, blocked: np.ndarray) -> np.ndarray:
        """The built share of each of OCCUPANCY × OCCUPANCY squares, from 0 to 255."""
        rows, cols = (count * OCCUPANCY // GRID for count in self.squares)
        image = Image.fromarray(blocked.view(np.uint8) * np.uint8(255))
        shrunk = np.asarray(image.resize((cols, rows), Image.Resampling.BOX))
        return np.pad(shrunk, [(0, OCCUPANCY - rows), (0, OCCUPANCY - cols)])


def centres(cells: np.ndarray, per_cell: np.ndarray) -> np.ndarray:
    """As `Frame.places`, for cells that may each have a frame of their own."""
    return (cells + 0.5) * per_cell
