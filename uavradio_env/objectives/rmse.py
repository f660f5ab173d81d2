"""The error of the whole map."""

import math
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from uavradio_env.compiled.jit import kernel
from uavradio_env.estimation.belief import Estimates
from uavradio_env.estimation.estimate import Estimate, estimate_errors
from uavradio_env.estimation.fields import interpolation, stacked
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.resize import grown
from uavradio_env.objectives.objective import Objective


class FreeCellRmse(Objective):
    """sqrt(mean((estimate - truth)²)) over the free cells, on the [0, 1] scale."""

    label = "RMSE on free cells"

    def error(self, estimate: Estimate, truth: RadioMap) -> float:
        return estimate_errors(estimate.mean, truth)[1]

    def words(self, error: float, truth: RadioMap) -> str:
        return f"{error:.4f} = {error * truth.span_db:.1f} dB"


class BatchRmse:
    """The RMSE of a batch's estimates, without building any of them at full size.

    A coarse estimate is linear in its field, so its squared error is a quadratic form in that
    field. The coefficients are summed once for each map and its walls, and kept while both live.
    """

    def __init__(self, num_envs: int) -> None:
        self._kept: WeakKeyDictionary[RadioMap, Any] = WeakKeyDictionary()  # then by walls
        # Each environment's form, and what it was made for
        self._totals = np.zeros((num_envs, 2, 2))
        self._terms = np.zeros((num_envs, 2, 0, 5, 0), np.float32)
        self._truths, self._walls = np.full((2, num_envs), None)
        self._floors = np.zeros(num_envs)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (len(self._floors),)

    def __call__(self, envs: np.ndarray, estimates: Estimates, truths: np.ndarray) -> np.ndarray:
        """(n, 2): over all cells, and over free cells. `truths` has every environment's map."""
        if not estimates.are_coarse:
            return np.array([estimate_errors(estimates[env].mean, truths[env]) for env in envs])
        is_stale = (self._truths[envs] != truths[envs]) | (
            self._walls[envs] != estimates.walls[envs]
        )
        for env in envs[is_stale | (self._floors[envs] != estimates.floors[envs])].tolist():
            self._load(env, estimates, truths[env])
        known = self._totals, self._terms, estimates.fields, estimates.shapes, estimates.floors
        return _batch_roots(envs, *known)

    def _load(self, env: int, estimates: Estimates, truth: RadioMap) -> None:
        walls, floor = estimates.walls[env], float(estimates.floors[env])
        layers, rows, cols = shape = tuple(estimates.shapes[env].tolist())
        forms = self._kept.setdefault(truth, WeakKeyDictionary())
        made_for, form = forms.get(walls, (None, None))
        if made_for != (shape, floor):
            grids = map(stacked, (truth.signal - floor, truth.blocked, walls.openness()))
            known: list[Any] = [*grids, *interpolation(truth.shape, shape), layers * rows, cols]
            form = _quadratic_form(*known)
            forms[walls] = (shape, floor), form
        self._terms = grown(self._terms, (1, *form[1].shape))
        self._totals[env], self._terms[env, :, : layers * rows, :, : cols + 1] = form
        self._truths[env], self._walls[env], self._floors[env] = truth, walls, floor


@kernel
def _quadratic_form(
    signal: np.ndarray,
    blocked: np.ndarray,
    openness: np.ndarray,
    above: np.ndarray,
    down: np.ndarray,
    left: np.ndarray,
    across: np.ndarray,
    rows: int,
    cols: int,
) -> tuple[np.ndarray, np.ndarray]:
    """For all cells and for free cells: the count of cells and the constant, and the coefficients
    of each square alone, squared, and times its right, lower and diagonal neighbours.
    """
    one, width = np.float32(1), len(left)
    totals, terms = np.zeros((2, 2)), np.zeros((2, rows, 5, cols + 1), np.float32)
    lit, heard = np.empty(width, np.float32), np.empty(width, np.float32)
    for form in range(2):
        sums, squares = np.zeros((rows + 1, 3, width), np.float32), np.zeros(width)
        for r in range(len(above)):
            count = 0
            for c in range(width):
                counts = np.float32(not (form and blocked[r, c]))
                heard[c], lit[c] = signal[r, c] * counts, openness[r, c] * counts
                squares[c] += heard[c] * heard[c]
                count += 1 if counts else 0
            totals[form, 0] += count
            for row, weight, shared in ((0, one - down[r], down[r]), (1, down[r], one - one)):
                own = sums[above[r] + row]
                for c in range(width):
                    own[0, c] += weight * lit[c] * heard[c]
                for c in range(width):
                    own[1, c] += weight * weight * lit[c] * lit[c]
                for c in range(width * (shared > 0)):
                    own[2, c] += weight * shared * lit[c] * lit[c]
        totals[form, 1] = squares.sum()
        for r in range(rows):
            own = terms[form, r]
            for c in range(width):
                alone, same, lower = -2 * sums[r, 0, c], sums[r, 1, c], 2 * sums[r, 2, c]
                here, right, near, far = left[c], left[c] + np.uint32(1), one - across[c], across[c]
                own[0, here] += near * alone
                own[0, right] += far * alone
                own[1, here] += near * near * same
                own[1, right] += far * far * same
                own[2, here] += 2 * near * far * same
                own[3, here] += near * near * lower
                own[3, right] += far * far * lower
                own[4, here] += near * far * lower
    return totals, terms


@kernel
def _batch_roots(
    envs: np.ndarray,
    totals: np.ndarray,
    terms: np.ndarray,
    fields: np.ndarray,
    shapes: np.ndarray,
    floors: np.ndarray,
) -> np.ndarray:
    errors = np.empty((len(envs), 2))
    for index, env in enumerate(envs):
        layers, rows, cols = shapes[env]
        padded, floor = np.zeros((layers * rows + 1, cols + 1), np.float32), np.float32(floors[env])
        for r in range(layers * rows):
            line = fields[env, 0, r // rows, r % rows]
            for c in range(cols):
                padded[r, c] = line[c] - floor
        errors[index, 0], errors[index, 1] = _roots(totals[env], terms[env], padded)
    return errors


@kernel
def _roots(totals: np.ndarray, terms: np.ndarray, padded: np.ndarray) -> tuple[float, float]:
    """Of a form's value at a field, which has a row and a column of zeros added."""
    rows, cols = padded.shape[0] - 1, padded.shape[1] - 1
    sums = np.zeros((2, cols))
    for form in range(2):
        for r in range(rows):
            own, upper, lower, total = terms[form, r], padded[r], padded[r + 1], sums[form]
            for c in range(cols):
                here, right, below = upper[c], upper[c + 1], lower[c]
                linear = own[0, c] + own[1, c] * here + own[2, c] * right + own[3, c] * below
                total[c] += here * linear + own[4, c] * (here * lower[c + 1] + right * below)
    every, free = (totals[0, 1] + sums[0].sum()) / totals[0, 0], totals[1, 1] + sums[1].sum()
    return math.sqrt(max(every, 0.0)), math.sqrt(max(free / totals[1, 0], 0.0))
