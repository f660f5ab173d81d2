"""What the posteriors over the transmitter share: a known mast, draws, and the best place."""

import numpy as np

from uavradio_env import Site
from uavradio_env.compiled.jit import kernel

DB_PER_DECADE = 26.0
HEIGHT_ERROR_M = 8.0  # the candidates' heights are coarse
LEAST_LOG = -1e4
BEAMWIDTH_DEG, FRONT_TO_BACK_DB = 80.0, 14.0  # of a sector, as reflections blur it


def expected_db(site: Site, places: np.ndarray) -> np.ndarray:
    """The level that the known masts give at (m, 2) places in the open, but for a constant."""
    masts = site.masts[:, None]
    south, east = site.cell_m * (places - masts[..., :2]).transpose(2, 0, 1)
    least = np.nan_to_num(masts[..., 2]) ** 2 + site.known_error_m**2 + site.cell_m**2 / 4
    levels_db = -DB_PER_DECADE / 2 * np.log10(south**2 + east**2 + least)
    levels_db += sector_db(south, east, masts[..., 3])
    return 10 * np.log10((10 ** (levels_db / 10)).sum(0))


def mast_log_prior(site: Site, places: np.ndarray, spacing: float) -> np.ndarray:
    """The log prior, with 0 at its top, of one transmitter at (m, 2) places, or (m, 3) with metres.

    It is a Gaussian round each known mast. A place stands for a square of `spacing` cells.
    """
    masts = site.masts[:, None]
    variance = (site.known_error_m / site.cell_m) ** 2 + spacing**2 / 6
    squares = np.square(places[:, :2] - masts[..., :2]).sum(2) / variance
    if places.shape[1] == 3:
        squares += np.nan_to_num((places[:, 2] - masts[..., 2]) / HEIGHT_ERROR_M) ** 2
    logs = np.logaddexp.reduce(-squares / 2, 0)
    return (logs - logs.max()).clip(LEAST_LOG).astype(np.float32)


def sector_db(south: np.ndarray, east: np.ndarray, azimuth_deg: np.ndarray) -> np.ndarray:
    """A sector's gain towards these offsets from its mast, or 0 where its azimuth is NaN."""
    off_deg = (np.degrees(np.arctan2(east, -south)) - azimuth_deg + 180) % 360 - 180
    return -np.minimum(12 * np.nan_to_num(off_deg / BEAMWIDTH_DEG) ** 2, FRONT_TO_BACK_DB)


def priority_sample(
    sizes: np.ndarray, count: int, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` indices, and weights whose sums estimate those of `sizes`.

    This is priority sampling (Duffield, Lund and Thorup, 2007). `noise` is drawn from the standard
    exponential distribution. Where it is fixed, a new reading changes few of the draws, and their
    fields need not be simulated again.
    """
    priorities = sizes * np.exp(noise)
    order = np.argsort(-priorities, kind="stable")[: np.count_nonzero(sizes)]
    drawn, least = order[:count], priorities[order[count:]].max(initial=0)
    return drawn, np.maximum(sizes[drawn], least)


@kernel
def geometric_median(chances: np.ndarray) -> tuple[float, float]:
    """The (row, col) whose mean distance to an (H, W) distribution is least.

    It is found by Weiszfeld's iteration from the mean. A square's chance is spread over its area.
    """
    likely, count = np.empty((3, chances.size + 1), np.float32), np.uintp(0)
    rows, cols, masses = likely[0], likely[1], likely[2]
    least = np.float32(0.1 / chances.size)
    for r in range(chances.shape[0]):
        line, found = chances[r], np.int32(0)
        for c in range(len(line)):  # most rows have none, and this loop is vector code
            found += np.int32(line[c] > least)
        for c in range(len(line) if found else 0):
            rows[count], cols[count], masses[count] = r, c, line[c]
            count += np.uintp(line[c] > least)
    rows, cols, masses, weights = rows[:count], cols[:count], masses[:count], masses[:count].copy()
    row, col, ones = np.float32(0), np.float32(0), np.ones(count, np.float32)
    for turn in range(12):
        for index in range(len(weights) if turn else 0):
            squared = (rows[index] - row) ** 2 + (cols[index] - col) ** 2 + np.float32(0.25)
            weights[index] = masses[index] / np.sqrt(squared)
        total = np.dot(weights, ones)
        row, col = np.dot(weights, rows) / total, np.dot(weights, cols) / total
    return row.item(), col.item()
