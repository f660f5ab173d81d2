"""Log-normal shadowing, whose correlation falls as exp(-distance / length) (Gudmundson, 1991)."""

import math
from functools import lru_cache

import numpy as np
import scipy  # which imports its slow parts at their first use

NODES_PER_LENGTH = 10
LENGTHS_OF_MARGIN = 5  # the drawn field wraps round, so its ends are kept this far apart


def shadowing(rng: np.random.Generator, side: int, length: float) -> np.ndarray:
    """A float32 Gaussian field of unit variance. `side` and `length` count cells.

    It is drawn on a coarser grid, by circulant embedding, and interpolated.
    """
    amplitude, before, weights = _plan(side, length)
    noise = rng.standard_normal((len(amplitude), len(amplitude)), np.float32)
    field = scipy.fft.irfft2(scipy.fft.rfft2(noise) * amplitude, noise.shape)[: before[-1] + 2]
    field = field[:, before] * weights[0] + field[:, before + 1] * weights[1]
    return field[before] * weights[0, :, None] + field[before + 1] * weights[1, :, None]


@lru_cache(maxsize=32)
def _plan(side: int, length: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The spectrum's root, and for each row or column the node before it and two nodes' weights."""
    spacing = max(length / NODES_PER_LENGTH, 1.0)
    least_nodes = math.ceil((side + LENGTHS_OF_MARGIN * length) / spacing)
    nodes = scipy.fft.next_fast_len(least_nodes, real=True)
    lags = np.abs(scipy.fft.fftfreq(nodes)) * nodes * spacing
    spectrum = scipy.fft.rfft2(np.exp(-np.hypot(lags[:, None], lags) / length)).real
    before, share = np.divmod(np.arange(side) / spacing, 1)
    # A blend of two nodes varies less than either does.
    variance = 1 - 2 * share * (1 - share) * (1 - math.exp(-spacing / length))
    weights = np.array([1 - share, share]) / np.sqrt(variance)
    return np.sqrt(spectrum.clip(0), dtype=np.float32), before.astype(int), weights.astype("f4")
