"""The waypoint view with no estimator: the readings themselves take the estimate's place.

Lengths here are in squares of the picture. A square's risk is its chance of a transmitter times its
gap, the distance to the nearest reading.
"""

import math

import numpy as np

from agents.learning.waypoints import view
from agents.learning.waypoints.choices import NONE, SECTORS, Choices
from agents.learning.waypoints.occupancy import box_sums, transmitter_chances
from agents.learning.waypoints.rings import ring_bins, ring_sums
from agents.learning.waypoints.view import RINGS
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.envs.channels import BUILDINGS, MEAN, STD, VIEW
from uavradio_env.envs.reading_features import SLOPE_LENGTHS, fit_plane
from uavradio_env.flight.survey import Survey

STRIDES = (0.35, 1.0, 2.1)
GAIN, PULL, HINT, PER_CHOICE = range(4)
# The hint is a greedy rule's score: the gain and some of the pull, over what the stride costs.
PULL_WEIGHT, COSTS = 0.3, (0.7, 1.0, 1.7)
WIDEST_GAP = 12
GREYS_PER_SQUARE = 5  # of the gap, as the picture's spread
FADING = 0.95  # of the pull, with each square of the way
FIRST_SLOPE = view.WIDTH + RINGS + len(STRIDES) * PER_CHOICE + 1
HINTS = slice(view.WIDTH + RINGS + HINT, FIRST_SLOPE - 1, PER_CHOICE)
OVERALL = 4
WIDTH = FIRST_SLOPE + 2 * len(SLOPE_LENGTHS) + OVERALL


def reading_view(survey: Survey, picture: np.ndarray, *_: object) -> tuple[Choices, np.ndarray]:
    """The choices, and float32 (SECTORS, WIDTH). After the usual columns come the risks, the
    signal's slopes along each direction, and the strongest and the latest readings.
    """
    choices, shape = Choices(survey, STRIDES, STRIDES[-1]), survey.blocked.shape
    cells, values, here = survey.cells, survey.values, survey.position
    free, nearest = 1 - picture[BUILDINGS] / 255, _nearest_readings(cells, values, shape)
    square_m = survey.cell_m * max(shape) / VIEW
    chances = transmitter_chances(free, cells * VIEW // shape, values, square_m)
    levels = [0, 0, 0, *(8 * values - 4).tolist()]
    seen = np.zeros((SECTORS, WIDTH), np.float32)
    seen[:, : view.WIDTH] = view.view_from(survey, nearest, choices)
    grids = chances, nearest[STD], free, ring_bins()
    _fill_risks(seen[:, view.WIDTH : FIRST_SLOPE], *grids, here, choices.cells, shape)
    planes = _planes(cells, values, here, max(shape))
    seen[:, FIRST_SLOPE:-OVERALL] = view.HEADINGS @ planes.T.clip(-3, 3)
    seen[:, -OVERALL:] = max(levels), *levels[-3:]
    return choices, seen


@kernel
def _fill_risks(
    seen: np.ndarray,
    chances: np.ndarray,
    greys: np.ndarray,
    free: np.ndarray,
    bins: np.ndarray,
    here: tuple[int, int],
    cells: np.ndarray,
    shape: tuple[int, int],
) -> None:
    """Write each ring's risk; for each choice, the risk that a reading there removes and the pull
    of the risk beyond; and last the whole risk."""
    gaps = np.minimum(greys / GREYS_PER_SQUARE, WIDEST_GAP).astype(np.float32)
    risks = chances * gaps
    row, col = here[0] * VIEW // shape[0], here[1] * VIEW // shape[1]
    sums = ring_sums(risks, bins, row, col)
    seen[:, :RINGS], seen[:, -1] = 2 * np.sqrt(sums), math.log1p(sums.sum()) - 2
    pulls = _pulls(box_sums(risks, 4), free)
    for sector, ring in np.ndindex(SECTORS, len(STRIDES)):
        if cells[sector, ring, 0] != NONE:
            down = (cells[sector, ring, 0] + 0.5) * VIEW / shape[0]
            right = (cells[sector, ring, 1] + 0.5) * VIEW / shape[1]
            choice = seen[sector, RINGS + ring * PER_CHOICE :]
            gain = _gain(chances, gaps, down, right)
            pull = (pulls[int(down), int(right)] + 1e-3) / (pulls[row, col] + 1e-3)
            choice[GAIN], choice[PULL] = 2 * math.sqrt(gain), min(max(3 * math.log(pull), -3), 3)
            choice[HINT] = math.asinh((gain + PULL_WEIGHT * choice[PULL]) / COSTS[ring])


@inlined
def _gain(chances: np.ndarray, gaps: np.ndarray, row: float, col: float) -> float:
    reach, f32 = WIDEST_GAP - 4, np.float32
    left = min(max(int(col) - reach, 0), VIEW - 2 * reach)
    gains, across = np.zeros(2 * reach, f32), (np.arange(2 * reach) + left + 0.5 - col).astype(f32)
    for r in range(max(int(row) - reach, 0), min(int(row) + reach + 1, VIEW)):
        chance, gap, down = chances[r, left:], gaps[r, left:], f32(r + 0.5 - row)
        for c in range(2 * reach):
            apart = np.sqrt(down * down + across[c] * across[c])
            gains[c] += chance[c] * max(gap[c] - apart, f32(0))
    return gains.sum()


@inlined
def _pulls(pulls: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The greatest risk anywhere, faded by the way there round the buildings."""
    passed = np.where(free > 0.5, FADING, 0.0).astype(np.float32)
    pulls *= free > 0.5
    for _ in range(8):  # each pass runs down the rows, and the grid is then turned
        for r in range(1, VIEW):
            row, above, passing = pulls[r], pulls[r - 1], passed[r - 1]
            for c in range(VIEW):
                row[c] = max(row[c], above[c] * passing[c])
        pulls, passed = pulls[::-1].T.copy(), passed[::-1].T.copy()
    return pulls


@kernel
def _planes(cells: np.ndarray, values: np.ndarray, here: tuple[int, int], side: int) -> np.ndarray:
    planes = np.empty((len(SLOPE_LENGTHS), 4))
    for index, share in enumerate(SLOPE_LENGTHS):
        fit_plane(planes[index], cells, values, here[0], here[1], share * side)
    return planes.reshape(-1, 2)


@kernel
def _nearest_readings(cells: np.ndarray, values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A picture whose estimate is the nearest reading, and whose spread is the distance to it."""
    picture, f32 = np.zeros((STD + 1, VIEW, VIEW), np.uint8), np.float32
    across = (np.arange(VIEW) + 0.5).astype(f32)
    least, level = np.empty(VIEW, f32), np.empty(VIEW, f32)
    for r in range(VIEW):
        least[:], level[:] = (VIEW / 4) ** 2, 0.4
        for index in range(len(cells)):
            down = f32(r + 0.5 - (cells[index, 0] + 0.5) * VIEW / shape[0])
            col, value = f32((cells[index, 1] + 0.5) * VIEW / shape[1]), values[index]
            for c in range(VIEW if abs(down) < VIEW / 4 else 0):
                squared = down * down + (across[c] - col) ** 2
                level[c] = value if squared < least[c] else level[c]
                least[c] = squared if squared < least[c] else least[c]
        for c in range(VIEW):
            picture[MEAN, r, c] = np.uint8(min(max(level[c], f32(0)), f32(1)) * f32(255))
            picture[STD, r, c] = np.uint8(f32(GREYS_PER_SQUARE) * np.sqrt(least[c]))
    return picture
