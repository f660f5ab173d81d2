"""The error of the whole map."""

import math
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from uavradio_env.beliefs.coarse import interpolation, is_coarse, stacked
from uavradio_env.compiled.jit import kernel
from uavradio_env.estimation import Estimate, estimate_errors
from uavradio_env.maps.radio_map import RadioMap


class FreeCellRmse:
    """sqrt(mean((estimate - truth)²)) over the free cells, on the [0, 1] scale.

    A `CoarseEstimate` is linear in its field, so its squared error is a quadratic form in that
    field. The coefficients are summed once for each map and its walls, and kept while both live.
    No full-size estimate is ever built.
    """

    def __init__(self) -> None:
        self._forms: WeakKeyDictionary[RadioMap, Any] = WeakKeyDictionary()  # then by walls

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def __call__(self, estimate: Estimate, truth: RadioMap) -> float:
        return self.both(estimate, truth)[1]

    def both(self, estimate: Estimate, truth: RadioMap) -> tuple[float, float]:
        """Over all cells, and over free cells."""
        if not is_coarse(estimate):
            return estimate_errors(estimate.mean, truth)
        forms, shape, floor = self._forms.get(truth), estimate.field.shape, estimate.floor
        if forms is None:
            forms = self._forms[truth] = WeakKeyDictionary()
        field = stacked(estimate.field - floor if floor else estimate.field)
        made_for, form = forms.get(estimate.walls, (None, None))
        if made_for != (shape, floor):
            grids = map(stacked, (truth.signal - floor, truth.blocked, estimate.walls.openness()))
            known: list[Any] = [*grids, *interpolation(truth.shape, shape), *field.shape]
            form = _quadratic_form(*known)
            forms[estimate.walls] = (shape, floor), form
        return _roots(form[0], form[1], field)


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
def _roots(totals: np.ndarray, terms: np.ndarray, field: np.ndarray) -> tuple[float, float]:
    rows, cols = field.shape
    padded, sums = np.zeros((rows + 1, cols + 1), np.float32), np.zeros((2, cols))
    for r in range(rows):
        for c in range(cols):
            padded[r, c] = field[r, c]
    for form in range(2):
        for r in range(rows):
            own, upper, lower, total = terms[form, r], padded[r], padded[r + 1], sums[form]
            for c in range(cols):
                here, right, below = upper[c], upper[c + 1], lower[c]
                linear = own[0, c] + own[1, c] * here + own[2, c] * right + own[3, c] * below
                total[c] += here * linear + own[4, c] * (here * lower[c + 1] + right * below)
    every, free = (totals[0, 1] + sums[0].sum()) / totals[0, 0], totals[1, 1] + sums[1].sum()
    return math.sqrt(max(every, 0.0)), math.sqrt(max(free / totals[1, 0], 0.0))
