"""`FastScorer` on the CPU."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import torch

from rme_models.networks.fast.frozen.network import Weights, forward, freeze
from rme_models.networks.fast.inference import Readings, sample_tables
from rme_models.networks.fast.network import FIELD, FastNetwork
from rme_models.networks.fast.scorer import FastScorer
from rme_models.stored import changes_to
from uavradio_env import RadioMap
from uavradio_env.estimation import Scores
from uavradio_env.jit import kernel

STD_GAIN = Scores.STD_GAIN


class FrozenScorer(FastScorer):
    """A batch is shared among as many threads as torch may use."""

    def __init__(self, network: FastNetwork, slots: int) -> None:
        super().__init__(network, slots)
        self._frozen_at = -1

    def begin(self, slot: int, truth: RadioMap) -> None:
        super().begin(slot, truth)
        changes = changes_to(self._network)
        if changes != self._frozen_at:
            self._frozen, self._frozen_at = freeze(self._network), changes

    def score(self, slots: np.ndarray, surveys: Sequence[Readings], pictures: bool) -> Scores:
        scale_free = self._network.scale_free
        tables = sample_tables(surveys, scale_free)
        errors, images = (
            np.empty((len(slots), 2)),
            np.empty((len(slots), 2, FIELD, FIELD), np.uint8),
        )
        stored = (self._buildings.numpy(), self._coefficients.numpy(), self._constants.numpy())
        waiting = iter(range(len(slots)))

        def work() -> None:
            for place in waiting:
                site = (array[slots[place]] for array in stored)
                _score(self._frozen, scale_free, tables[place], errors[place], images[place], *site)

        threads = min(torch.get_num_threads(), len(slots))
        helpers = [_helpers(os.getpid()).submit(work) for _ in range(1, threads)]
        work()
        for helper in helpers:
            helper.result()
        return Scores(errors, images if pictures else None)


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(os.cpu_count())


@kernel
def _score(
    frozen: Weights,
    scale_free: bool,
    table: np.ndarray,
    errors: np.ndarray,
    images: np.ndarray,
    buildings: np.ndarray,
    coefficients: np.ndarray,
    constants: np.ndarray,
) -> None:
    mean, std = forward(frozen, buildings, table)
    field = np.zeros((FIELD + 1, FIELD + 1))
    for r in range(FIELD):
        for c in range(FIELD):
            clipped = min(max(mean[r, c], 0.0), 1.0)
            field[r, c] = mean[r, c] if scale_free else clipped
            images[0, r, c] = int(255 * clipped + 0.5)
            images[1, r, c] = int(255 * min(std[r, c] * STD_GAIN, 1.0) + 0.5)
    for kind in range(2):
        terms, total = coefficients[kind], np.float64(constants[kind])
        for r in range(FIELD):
            for c in range(FIELD):
                here, right, below = field[r, c], field[r, c + 1], field[r + 1, c]
                linear = terms[0, r, c] + terms[1, r, c] * here
                linear += terms[2, r, c] * right + terms[3, r, c] * below
                total += here * linear + terms[4, r, c] * (
                    here * field[r + 1, c + 1] + right * below
                )
        errors[kind] = np.sqrt(max(total, 0.0))
