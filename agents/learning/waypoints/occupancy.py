"""Where transmitters may stand, as a grid of odds that each reading moves by itself.

This is an occupancy grid, as robots keep of obstacles. A reading hears the louder of a transmitter
in a square within its sight and of all others, so its likelihood ratio is F + f B / b. F and f are
the distribution and the density of what that transmitter gives, and B and b those of the others.
Both are logistic, on RadioMapSeer's scale. The constants maximise the likelihood of the true places
along 200 flights over Hunt's training maps.
"""

import math

import numpy as np

from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.simulation.map_physics.dominant_path import LOSS_IN_SIGHT

SPREAD, OTHERS, OTHERS_SPREAD = 0.022, 0.53, 0.043
TEMPER = 0.5  # neighbouring readings are not independent
TRANSMITTERS = 3.4
REACH = 14  # squares from a reading, within which it counts
RIVALS = 7  # squares from a transmitter, within which no second one is expected
_STEPS = np.arange(REACH + 1)
_RINGS = np.rint(2 * np.hypot(_STEPS[:, None], _STEPS)).astype(np.int64)  # in half squares
_SLANTS = np.minimum.outer(_STEPS, _STEPS) / np.maximum.outer(_STEPS, _STEPS).clip(1)


@kernel
def transmitter_chances(
    free: np.ndarray, squares: np.ndarray, values: np.ndarray, square_m: float
) -> np.ndarray:
    """Float32: the chance of a transmitter in each square, from the readings in these `squares`.

    `free` is the share of each square that lies outside the buildings.
    """
    odds, sight = free * (TRANSMITTERS / max(free.sum(), 1.0)), np.ones(_RINGS.shape)
    distances_m = np.maximum(np.arange(2 * REACH + 1), 1) * square_m / 2
    levels = 1 - LOSS_IN_SIGHT / 255 * np.log10(distances_m)
    for index, (row, col) in enumerate(squares):
        rarity = OTHERS_SPREAD * (1 + math.exp((values[index] - OTHERS) / OTHERS_SPREAD))
        below = 1 / (1 + np.exp((levels - values[index]) / SPREAD))
        ratios = (below + below * (1 - below) * rarity / SPREAD) ** TEMPER
        for down, right in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            quarter = odds[row::down, col::right], free[row::down, col::right]
            _weigh(*quarter, sight, ratios, down < 0, right < 0)
    return (odds / (1 + box_sums(odds, RIVALS))).astype(np.float32)


@inlined
def _weigh(
    odds: np.ndarray, free: np.ndarray, sight: np.ndarray, ratios: np.ndarray, top: int, left: int
) -> None:
    """Weigh a quarter of the grid, from the row `top` and the column `left` on. The reading is in
    its corner, from where each square hands sight on to the next."""
    for r in range(min(REACH + 1, odds.shape[0])):
        for c in range(min(REACH + 1, odds.shape[1])):
            if _RINGS[r, c] >= len(ratios):
                break
            beside = sight[r - 1, c] if r > c else sight[r, max(c - 1, 0)]
            seen = beside + _SLANTS[r, c] * (sight[max(r - 1, 0), max(c - 1, 0)] - beside)
            sight[r, c] = seen * free[r, c] if r + c else 1.0
            if r >= top and c >= left:
                odds[r, c] *= 1 + seen * (ratios[_RINGS[r, c]] - 1)


@kernel
def box_sums(grid: np.ndarray, reach: int) -> np.ndarray:
    """Each square's sum with those within `reach` along both axes."""
    for _ in range(2):
        sums = np.zeros_like(grid)
        for r in range(len(grid)):
            for other in range(max(r - reach, 0), min(r + reach + 1, len(grid))):
                for c in range(grid.shape[1]):
                    sums[r, c] += grid[other, c]
        grid = sums.T.copy()
    return grid
