"""Going over a grid in pieces, so that memory does not grow with cells times samples."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

PAIRS_AT_ONCE = 2**18


def distances_to_grid(shape: tuple[int, ...], cells: np.ndarray) -> Iterator[np.ndarray]:
    """(piece, samples) distances in cells, for consecutive pieces of the flattened grid."""
    total, piece = shape[0] * shape[1], max(PAIRS_AT_ONCE // len(cells), 256)
    for start in range(0, total, piece):
        flat = np.arange(start, min(start + piece, total))
        yield cdist(np.stack(np.divmod(flat, shape[1]), 1), cells)
