"""The error of the whole map."""

import math
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary, finalize

import numpy as np

from uavradio_env.compiled.formulas import formula
from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import in_threads, jobs
from uavradio_env.devices import HOST, Device
from uavradio_env.estimation.belief import Estimates
from uavradio_env.estimation.estimate import Estimate, estimate_errors
from uavradio_env.estimation.fields import interpolation, stacked
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.objective import Objective
from uavradio_env.shelves import Shelf


class FreeCellRmse(Objective):
    """sqrt(mean((estimate - truth)²)) over the free cells, on the [0, 1] scale."""

    label, unit = "RMSE on free cells", "dB"

    def error(self, estimate: Estimate, truth: RadioMap) -> float:
        return estimate_errors(estimate.mean, truth)[1]

    def in_unit(self, error: float, truth: RadioMap) -> float:
        return error * truth.span_db

    def words(self, error: float, truth: RadioMap) -> str:
        return f"{error:.4f} = {self.in_unit(error, truth):.1f} dB"


class BatchRmse:
    """The RMSE of a batch's estimates, without building any of them at full size.

    A coarse estimate is linear in its field, so its squared error is a quadratic form in that
    field. The coefficients are summed once for each map and its walls, and kept while both live.
    """

    def __init__(self, num_envs: int) -> None:
        self._shelves: dict[Device, Shelf] = {}
        self._kept: WeakKeyDictionary[RadioMap, Any] = WeakKeyDictionary()  # then by walls
        # Each environment's row of its shelf, and what the form there was made for
        self._rows, self._floors = np.zeros(num_envs, np.int64), np.zeros(num_envs)
        self._forms, self._walls = np.full((2, num_envs), None)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (len(self._floors),)

    def forget(self, envs: np.ndarray) -> None:
        """These environments have other maps now."""
        self._walls[envs] = None

    def __call__(self, envs: np.ndarray, estimates: Estimates, truths: np.ndarray) -> np.ndarray:
        """(n, 2): over all cells, and over free cells. `truths` has every environment's map."""
        if not estimates.are_coarse:
            return np.array([estimate_errors(estimates[env].mean, truths[env]) for env in envs])
        device, floors = estimates.device, estimates.floors
        is_stale = (self._walls[envs] != estimates.walls[envs]) | (self._floors != floors)[envs]
        for env in envs[is_stale].tolist():
            self._load(env, estimates, truths[env])
        totals, terms = self._shelves[device].arrays
        if device is not HOST:
            rows, own = device.put(self._rows[envs]), estimates.fields[device.put(envs), 0, 0]
            own -= device.put(floors[envs, None, None].astype(np.float32))
            return device.get(_tensor_roots(totals[rows], terms[rows], own)).astype(float)
        errors, known = np.empty((len(envs), 2)), (estimates.fields, estimates.shapes, floors)
        in_threads(_batch_roots, len(envs) // 8, envs, self._rows, totals, terms, *known, errors)
        return errors

    def _load(self, env: int, estimates: Estimates, truth: RadioMap) -> None:
        walls, floor, device = estimates.walls[env], float(estimates.floors[env]), estimates.device
        layers, rows, cols = shape = tuple(estimates.shapes[env].tolist())
        if truth not in self._kept:
            self._kept[truth] = WeakKeyDictionary()
        form = self._kept[truth].get(walls)
        if form is None or form.made_for != (shape, floor, device):
            grids = map(stacked, (truth.signal - floor, ~truth.scored, walls.openness()))
            known: list[Any] = [*grids, *interpolation(truth.shape, shape), layers * rows, cols]
            shelf = self._shelves.setdefault(device, Shelf(device))
            parts = _quadratic_form(*known)
            for part in parts if truth.readings is not None else ():  # no other cell is known
                part[0] = part[1]
            form = _Form(shelf.add(*parts), (shape, floor, device))
            finalize(form, shelf.remove, form.row).atexit = False
            self._kept[truth][walls] = form
        self._rows[env], self._forms[env] = form.row, form
        self._walls[env], self._floors[env] = walls, floor


@dataclass(eq=False)
class _Form:
    """A quadratic form keeps its `row` of the shelf for as long as this lives."""

    row: int
    made_for: tuple[Any, ...]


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


@formula
def _square_terms(own: Any, here: Any, right: Any, below: Any, diagonal: Any) -> Any:
    """A square's part in the form, from its five coefficients and the field at four squares."""
    linear = own[0] + own[1] * here + own[2] * right + own[3] * below
    return here * linear + own[4] * (here * diagonal + right * below)


@kernel
def _batch_roots(
    counter: np.ndarray,
    envs: np.ndarray,
    forms: np.ndarray,
    totals: np.ndarray,
    terms: np.ndarray,
    fields: np.ndarray,
    shapes: np.ndarray,
    floors: np.ndarray,
    errors: np.ndarray,
) -> None:
    for index in jobs(counter, len(envs)):
        env = envs[index]
        layers, rows, cols = shapes[env]
        padded, floor = np.zeros((layers * rows + 1, cols + 1), np.float32), np.float32(floors[env])
        for r in range(layers * rows):
            line = fields[env, 0, r // rows, r % rows]
            for c in range(cols):
                padded[r, c] = line[c] - floor
        for form in range(2):
            count, constant = totals[forms[env], form]
            squares = constant + _sum_terms(terms[forms[env], form], padded)
            errors[index, form] = math.sqrt(max(squares / count, 0.0))


@kernel
def _sum_terms(terms: np.ndarray, padded: np.ndarray) -> float:
    """Over a field that has a row and a column of zeros added."""
    sums = np.zeros(padded.shape[1] - 1)
    for r in range(len(padded) - 1):
        own, upper, lower = terms[r], padded[r], padded[r + 1]
        for c in range(len(sums)):
            five = own[0, c], own[1, c], own[2, c], own[3, c], own[4, c]
            sums[c] += _square_terms(five, upper[c], upper[c + 1], lower[c], lower[c + 1])
    return sums.sum()


def _tensor_roots(totals: Any, terms: Any, fields: Any) -> Any:
    """`_batch_roots` for the tensors of n maps. A coefficient beyond a map's edge is 0."""
    rows, cols = terms.shape[2], terms.shape[4] - 1
    here = fields[:, None, :rows, :cols]
    right, below = here.roll(-1, 3), here.roll(-1, 2)
    parts = _square_terms(terms[..., :cols].movedim(3, 0), here, right, below, below.roll(-1, 3))
    return ((totals[..., 1] + parts.sum((2, 3))) / totals[..., 0]).relu().sqrt()
