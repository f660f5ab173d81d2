"""Against a threshold: each cell's chance of outage, and the share of the area that is covered.

A fix with no service is an outage at any threshold, and a log that has one gets its coverage even
if you give no threshold. For a log that is not in dBm, the threshold is in the log's own unit.

- **No service** is a reading below the receiver's floor. Its chance is mapped by indicator kriging,
  and the signal and its errors come from what was heard. Where no service is likelier than not, the
  map is red, and its value is just below the floor.
- **The chance of outage** is for a single reading, fading included. A reading that is heard is
  taken to be Student-t round the map. Its variance is the estimator's, scaled to the errors on the
  stretches, and widened by 9/7 because ten stretches leave that scale in doubt.
- **The covered share** is of `--area`, or else of the ground that the flight encloses, less the
  buildings. It is the mean chance of coverage, corrected by how far that mean is off along the
  flight itself.
- **Its 90% interval** comes from 1,000 draws of the map's errors. They are correlated in space as a
  Gaussian process has them after the readings, and share the bias that the stretches leave
  possible.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, ndimage
from scipy.spatial.distance import cdist

from rme_models.classical.gaussian_process import fitted_kernel
from rme_models.classical.grid import Layers
from rme_models.conditioning import conditional_covariance
from rme_models.fieldwork.mapping.reconstruction import SiteMap
from rme_models.fieldwork.mapping.spread import DEGREES, T_STD, Forecast, Spread, quantile
from rme_models.fieldwork.survey import Survey
from uavradio_env.arguments import checks

CONFIDENCE = 0.9
DRAWS, MOST_CELLS, MOST_SAMPLES = 1000, 800, 400
MOST_HOLES, LEAST_HOLE = 5, 0.002  # of each layer, and as a share of its area


class Share(NamedTuple):
    """A share of an area from 0 to 1, with its 90% interval."""

    expected: float
    low: float
    high: float


class Hole(NamedTuple):
    """Joined cells of the area where an outage is likelier than not."""

    layer: int
    area_m2: float
    worst_point: np.ndarray  # in the grid's plane
    worst_chance: float
    measured_cells: int
    measured_below: int


@dataclass(frozen=True, eq=False)
class Coverage:
    """A map against a threshold. The shares go by layer, and are NaN if it is all buildings."""

    threshold: float
    outage_chances: np.ndarray  # of no service or a weaker reading, in the site's shape
    shares: list[Share]  # of the area's free cells
    measured_shares: list[float]  # of the readings, each cell counting once; NaN without any
    holes: list[Hole]


def find_coverage(site_map: SiteMap, threshold: float) -> Coverage:
    """Find each cell's chance of outage, and each layer's covered share and holes."""
    survey, forecast = site_map.survey, site_map.forecast
    # Nothing below the floor is received, however low the threshold.
    threshold = max(checks.number("The threshold", threshold, -1000, 1000), survey.floor)
    chances = forecast.outage(threshold).reshape(survey.site.shape)
    fields = ErrorFields(survey, site_map.spread)
    shares, measured, holes = [], [], []
    for layer, is_free in enumerate(survey.free_area):
        flat = np.flatnonzero(is_free) + layer * is_free.size
        own = survey.only(survey.layers == layer)
        is_covered = own.signal >= threshold
        measured.append(float(np.average(is_covered, weights=own.weights)) if len(own) else np.nan)
        tested = 1 - site_map.is_untested[layer][is_free].sum() / max(len(flat), 1)
        shift = tested * surplus(own, forecast.at(own.flat), threshold)
        shares += fields.shares(flat, forecast.at(flat), {threshold: shift})
        holes += _holes(survey, layer, chances, threshold)
    return Coverage(threshold, chances.astype(np.float32), shares, measured, holes)


def surplus(survey: Survey, forecast: Forecast, threshold: float) -> float:
    """Return by how much more of the flight was covered than the forecast for its rows says.

    Among buildings a signal is either clear or shadowed, and a symmetric spread blurs that. Adding
    this to the area's share takes out most of the bias: it is sampling's difference estimator.
    """
    excess = forecast.outage(threshold) - (survey.signal < threshold)
    return float(np.average(excess, weights=survey.weights)) if len(survey) else 0.0


class ErrorFields:
    """Draws of a map's errors. Cells err together, which makes a share far less sure.

    The errors have the correlation that a Gaussian process has after the readings, and a part in
    common. One draw has one scale, so that each cell's error is the Student-t of `Spread`.
    """

    def __init__(self, survey: Survey, spread: Spread) -> None:
        cells, values = survey.samples(most=MOST_SAMPLES)
        fit = fitted_kernel(Layers.of(survey.site), cells, values - values.mean())
        self._layers, self._kernel, self._nugget, _ = fit
        self._known, self._shared = self._layers.points(cells), spread.shared

    def shares(
        self, flat: np.ndarray, forecast: Forecast, shifts: Mapping[float, float]
    ) -> list[Share]:
        """Return the covered share of the cells `flat` at each threshold, plus its shift."""
        if not len(flat):
            return [Share(np.nan, np.nan, np.nan)] * len(shifts)
        rng = np.random.default_rng(0)
        some = rng.permutation(len(flat))[:MOST_CELLS]
        errors, found = self._draw(flat[some], rng), []
        for threshold, shift in shifts.items():
            covered = 1 - forecast.outage(threshold)
            drawn = (errors >= quantile(1 - covered[some])).mean(1) - covered[some].mean()
            below, above = np.quantile(drawn, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
            share = covered.mean() + shift + np.array([0, min(below, 0), max(above, 0)])
            found.append(Share(*share.clip(0, 1).tolist()))
        return found

    def _draw(self, flat: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return (DRAWS, m) errors of variance 1."""
        points = np.concatenate([self._known, self._layers.points(self._layers.cells(flat))])
        noise = np.full(len(self._known), self._nugget)
        covariance = conditional_covariance(self._kernel(cdist(points, points)), noise)
        covariance += self._nugget * np.eye(len(flat))
        own = rng.standard_normal((DRAWS, len(flat))) @ linalg.cholesky(covariance)
        own *= np.sqrt((1 - self._shared) / covariance.diagonal())
        common = np.sqrt(self._shared) * rng.standard_normal((DRAWS, 1))
        return (own + common) / np.sqrt(rng.chisquare(DEGREES, (DRAWS, 1)) / DEGREES) / T_STD


def _holes(survey: Survey, layer: int, chances: np.ndarray, threshold: float) -> list[Hole]:
    """Return the layer's largest holes, the largest first."""
    grid, is_free = survey.grid, survey.free_area[layer]
    chances, measured = survey.by_layer(chances)[layer], survey.by_layer(survey.measured)[layer]
    labels, _ = ndimage.label(is_free & (chances > 0.5), np.ones((3, 3)))
    sizes, holes = np.bincount(labels.ravel())[1:], []
    for index in np.argsort(-sizes, kind="stable")[:MOST_HOLES]:
        if sizes[index] >= LEAST_HOLE * is_free.sum():
            inside = labels == index + 1
            worst, read = chances[inside].argmax(), measured[inside]
            point = grid.points(np.argwhere(inside)[[worst]])[0]
            counts = int(np.isfinite(read).sum()), int((read < threshold).sum())
            area_m2 = float(sizes[index] * grid.cell_m**2)
            holes.append(Hole(layer, area_m2, point, float(chances[inside][worst]), *counts))
    return holes
