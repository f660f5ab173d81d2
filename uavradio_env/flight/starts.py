"""Where a flight may begin."""

import numpy as np
from scipy import ndimage

from uavradio_env.flight.chance import below
from uavradio_env.jit import kernel


def start_cells(blocked: np.ndarray, samples: int) -> np.ndarray:
    """True on the free cells of every connected region that is large enough for the samples."""
    regions, _ = ndimage.label(~blocked)
    sizes = np.bincount(regions.ravel())
    sizes[0] = 0
    if sizes.max() < max(samples, 2):
        raise ValueError(
            f"The map's largest connected free region has {sizes.max()} cells, which is too few "
            f"for a flight of {samples} samples."
        )
    return (sizes >= max(samples, 2)).take(regions)


@kernel
def draw_start(allowed: np.ndarray, chance: np.ndarray) -> tuple[int, int]:
    while True:
        row, col = below(chance, allowed.shape[0]), below(chance, allowed.shape[1])
        if allowed[row, col]:
            return row, col
