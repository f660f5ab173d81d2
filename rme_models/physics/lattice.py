"""Scoring every open cell as the transmitter's place, at a fraction of the cost."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

BLOCK, REFINED_BLOCKS = 3, 192


class Lattice:
    """`places` (m, 2) are the open cells, in blocks. Each block's most central stands for it."""

    def __init__(self, walls: np.ndarray) -> None:
        self.places = np.argwhere(~walls)
        blocks, within = np.divmod(self.places, BLOCK)
        numbers, off_centre = blocks @ (walls.shape[1], 1), np.abs(within - BLOCK // 2).sum(1)
        order = np.lexsort((off_centre, numbers))
        self.places = self.places[order]
        _, self._centres, self._block_of = np.unique(numbers[order], True, True)

    def search(
        self, log_likelihoods: Callable[[np.ndarray], np.ndarray], log_prior: np.ndarray
    ) -> np.ndarray:
        """(k, m), from a function that gives k log likelihoods at some places.

        It is asked at one cell of each block, and then at all those of the likeliest blocks.
        """
        coarse = log_likelihoods(self.places[self._centres])
        log_joint = logsumexp(coarse, 0) + np.maximum.reduceat(log_prior, self._centres)
        is_refined = np.zeros(len(self._centres), bool)
        is_refined[log_joint.argsort()[-REFINED_BLOCKS:]] = True
        found, asked = coarse[:, self._block_of], is_refined[self._block_of]
        found[:, asked] = log_likelihoods(self.places[asked])
        return found
