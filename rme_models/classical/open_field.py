"""`open-field`: one transmitter anywhere, over ground of which nothing is known.

    reading in dB = a + b × decades of distance + g · (cos, sin)(bearing) + shadowing + fading

Shadowing is a Gaussian process, and fading is independent noise. `a`, `b` and `g` are integrated
out, and the transmitter's place and the settings of the process are summed over. Lengths are shares
of the map's longer side. Its priors were chosen on the train split of the measured maps.

The slope is 27 ± 7 dB a decade, and each part of g is 0 ± 4 dB. There are 41 settings of the
process. The squares where the transmitter may stand are split where they are likeliest. Half of the
prior lies on the map, and the rest up to a side beyond it. On a measured map, the first half
favours the ground that the campaign covered. Each place has two heights, and is tried with and
without a noise floor. The map is the mean over 96 draws, on at most 96 squares a side. Values
outside [0, 1] are taken to be dB.
"""

import itertools
import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from rme_models.conditioning import Conditional, ConditionedProcess
from rme_models.located import Located, located
from rme_models.transmitters import sector_db
from uavradio_env import Draws, Estimate, Site
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import Walls
from uavradio_env.estimation.samples import (
    PRIOR_MEAN,
    Scale,
    is_unit_scale,
    thinned,
)

SLOPE_DB, TERM_STDS_DB = -27.0, np.array([7, 4, 4], np.float32)  # of b, and of b and g
SHADOWING_DB, LENGTHS, FADING_DB = (1.3, 2.4, 4.4, 8), (0.09, 0.35), (1.2, 2, 3, 4.5, 7.5)
EXACT = (0.3, 0.35, 0.1)  # the setting for a simulation in the open
HEIGHTS, FLOORS = (0.02, 0.18), (np.inf, 0.3)  # beyond the second, a receiver hears only its noise
TEMPERING = 0.8  # real shadows are less Gaussian than these
INSIDE_SHARE = 0.5  # of the prior. The rest lies up to a side and a half from the map's middle
COVERED_SHARE, COVERED_REACH = 0.9, 0.04  # of the prior on the map, near the readable cells
NEAR_SQUARES, FAR_SQUARES, SPLIT, KEPT_SETTINGS = 20, 12, 24, 10
DRAWS, GRID, WEIGHED_SQUARES, KRIGED_SQUARES = 96, 96, 11, 32
THIRDS = np.array(list(itertools.product((-1 / 3, 0, 1 / 3), repeat=2)))
# The columns of a table of candidates
ROW, COL, WIDTH, HEIGHT, FLOOR, AZIMUTH, LOG_PRIOR = range(7)


class Setting(NamedTuple):
    shadowing_db: float
    length: float
    fading_db: float

    def kernel(self, apart: np.ndarray) -> np.ndarray:
        """Its constant stands for `a`."""
        return self.shadowing_db**2 * np.exp(apart / -self.length) + 30.0**2


SETTINGS = [Setting(*one) for one in (*itertools.product(SHADOWING_DB, LENGTHS, FADING_DB), EXACT)]


class OpenFieldPosterior(NamedTuple):
    where: Located
    draws: Draws

    def __getattr__(self, name: str) -> object:
        return getattr(self.where, name)

    def draw(self, count: int) -> Draws:
        some = np.unique(np.linspace(0, len(self.draws.weights) - 1, count).astype(int))
        positions, fields = self.draws.positions[some], self.draws.fields[some]
        return Draws(positions, np.full(len(some), 1 / len(some)), fields, site=self.draws.site)


class OpenField(SiteEstimator):
    """It learns nothing and ignores the buildings, so it holds wherever the others are misled."""

    name = "open-field"

    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        side, squares = (
            max(site.shape),
            [min(one, math.ceil(GRID * one / max(site.shape))) for one in site.shape],
        )
        scale = Scale(values.mean() if len(values) else PRIOR_MEAN, 1 / _span_db(site, values))
        few, heard = thinned(cells, scale.inner(values), site.shape, WEIGHED_SQUARES)
        candidates, settings, chances = _posterior(site, (few + 0.5) / side, heard)

        middles = (np.indices(squares).reshape(2, -1).T + 0.5) * site.shape / squares / side
        cells, heard = thinned(cells, scale.inner(values), site.shape, KRIGED_SQUARES)
        steps = (np.arange(DRAWS) + 0.5) / DRAWS
        of_setting, drawn = np.divmod(chances.cumsum().searchsorted(steps), len(candidates))
        parts = [
            _fields(
                settings[one],
                candidates[drawn[of_setting == one]],
                (cells + 0.5) / side,
                heard,
                middles,
            )
            for one in np.unique(of_setting)
        ]
        fields, variances = (
            np.concatenate(one).reshape(-1, *squares) for one in zip(*parts, strict=True)
        )
        fields = scale.outer(fields).astype(np.float32)
        std = np.sqrt(fields.var(0) + scale.gain**2 * variances.mean(0), dtype=np.float32)

        places = candidates[:, :WIDTH] * side - 0.5
        where = located(site.shape, places.round().astype(int), chances.sum(0))
        posterior = OpenFieldPosterior(
            where, Draws(places[drawn], np.full(DRAWS, 1 / DRAWS), fields, site=site)
        )
        mean = fields.mean(0).clip(0, 1) if is_unit_scale(values) else fields.mean(0)
        return Estimate(
            mean, std, posterior, site, Walls(site.blocked), float(values.min(initial=0))
        )


def _span_db(site: Site, values: np.ndarray) -> float:
    """The dB to a unit of the values. Those outside [0, 1] are taken to be dB."""
    return float(np.ptp(site.dbm_range)) if is_unit_scale(values) else 1.0


def _posterior(
    site: Site, points: np.ndarray, heard: np.ndarray
) -> tuple[np.ndarray, list[Setting], np.ndarray]:
    """The candidates, the likeliest settings, and the (settings, candidates) chances."""
    candidates = _told(site) if len(site.masts) else _untold(site)
    if not len(heard):
        return (
            candidates,
            SETTINGS[len(SETTINGS) // 2 :][:1],
            softmax(candidates[None, :, LOG_PRIOR]),
        )
    apart = cdist(points, points)
    priors = [Conditional(one.kernel(apart), one.fading_db**2) for one in SETTINGS]
    fits = [(one.whiten(np.eye(len(heard))).astype("f4"), one.log_determinant) for one in priors]

    def log_joint(some: np.ndarray, kept: np.ndarray) -> np.ndarray:
        terms, trend = _terms(some, points)
        residuals = (heard[:, None] - trend).astype(np.float32)
        logs = [_log_likelihoods(fits[one][0], terms, residuals) - fits[one][1] / 2 for one in kept]
        return TEMPERING * np.array(logs) + some[:, LOG_PRIOR]

    rough = logsumexp(log_joint(candidates[:: len(candidates) // 150 | 1], np.arange(len(fits))), 1)
    kept = rough.argsort()[-KEPT_SETTINGS:]
    logs = log_joint(candidates, kept)
    for _ in range(2):  # the likeliest squares are split in nine
        is_split = np.isin(np.arange(len(candidates)), logsumexp(logs, 0).argsort()[-SPLIT:])
        parts = candidates[is_split].repeat(len(THIRDS), 0)
        parts[:, :WIDTH] += np.tile(THIRDS, (is_split.sum(), 1)) * parts[:, [WIDTH]]
        parts[:, WIDTH] /= 3
        parts[:, LOG_PRIOR] -= math.log(len(THIRDS))
        candidates = np.concatenate([candidates[~is_split], parts])
        logs = np.hstack([logs[:, ~is_split], log_joint(parts, kept)])
    return candidates, [SETTINGS[one] for one in kept], softmax(logs)


def _untold(site: Site) -> np.ndarray:
    """A campaign is laid out round its mast, so the ground that it covered is the likelier."""
    candidates, side = _anywhere(*site.shape).copy(), max(site.shape)
    if site.readable is not None:
        cells = np.floor(candidates[:, :WIDTH] * side).astype(int)
        inside = ((cells >= 0) & (cells < site.shape)).all(1)
        covered = _blurred_at(site.readable, cells[inside], COVERED_REACH * side)
        odds = covered / site.readable.mean()
        candidates[inside, LOG_PRIOR] += np.log(1 - COVERED_SHARE + COVERED_SHARE * odds)
    return candidates


def _blurred_at(grid: np.ndarray, cells: np.ndarray, reach: float) -> np.ndarray:
    """A Gaussian blur at cells that lie on few rows and columns. Blurring it all takes seconds."""
    lines, places = zip(*(np.unique(one, return_inverse=True) for one in cells.T), strict=True)
    down, across = (
        gaussian_filter1d((own[:, None] == np.arange(size)).astype("f4"), reach)
        for own, size in zip(lines, grid.shape, strict=True)
    )
    return (down @ grid @ across.T)[places]


@cache
def _anywhere(rows: int, cols: int) -> np.ndarray:
    """Fine squares on the map and just round it, and coarse ones beyond."""
    half = np.array([rows, cols]) / max(rows, cols) / 2
    near, far = _squares(NEAR_SQUARES, 1.25), _squares(FAR_SQUARES, 3.0)
    squares = np.concatenate([near, far[np.abs(far[:, :WIDTH]).max(1) > 0.6]])
    beyond = np.hypot(*(np.abs(squares[:, :WIDTH]) - half).clip(0).T)
    outside = (beyond > 0) * squares[:, WIDTH] ** 2 / (1 + (beyond / 0.3) ** 2)
    priors = INSIDE_SHARE * (beyond == 0) / max((beyond == 0).sum(), 1)
    priors += (1 - INSIDE_SHARE) * outside / outside.sum()
    return _with_kinds(squares + np.append(half, 0), np.log(priors), HEIGHTS, np.nan)


def _told(site: Site) -> np.ndarray:
    """Squares round each known mast. Of several, it takes one to be heard."""
    side_m, tables = max(site.shape) * site.cell_m, []
    error = site.known_error_m / side_m
    squares = _squares(5, 5 * error)
    for *place, height_m, azimuth_deg in site.masts:
        heights = HEIGHTS if math.isnan(height_m) else (abs(height_m) / side_m,)
        logs = -np.square(squares[:, :WIDTH] / error).sum(1) / 2
        own = squares + np.append(np.add(place, 0.5) / max(site.shape), 0)
        tables.append(_with_kinds(own, logs, heights, azimuth_deg))
    return np.concatenate(tables)


def _squares(count: int, side: float) -> np.ndarray:
    """The row, column and width of the squares that fill one round the origin."""
    middles = np.indices((count, count)).reshape(2, -1).T - (count - 1) / 2
    return np.column_stack([middles, np.ones(count**2)]) * side / count


def _with_kinds(
    squares: np.ndarray, log_priors: np.ndarray, heights: tuple[float, ...], azimuth_deg: float
) -> np.ndarray:
    kinds = np.array([(*one, azimuth_deg) for one in itertools.product(heights, FLOORS)])
    each = np.tile(log_priors, len(kinds)) - math.log(len(kinds))
    return np.column_stack([np.tile(squares, (len(kinds), 1)), kinds.repeat(len(squares), 0), each])


def _terms(candidates: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At (n, 2) points: the (3, n, m) terms times their deviations, and the (n, m) trend."""
    own, points = candidates.T.astype(np.float32), points.astype(np.float32)
    south, east = points[:, :1] - own[ROW], points[:, 1:] - own[COL]
    squared = south**2 + east**2 + (own[HEIGHT] ** 2 + own[WIDTH] ** 2 / 6)
    decades = np.log10(squared**-1.5 + own[FLOOR] ** -3) / -3
    decades -= np.log10(np.square(own[:WIDTH] - 0.5).sum(0) + 0.1) / 2  # which keeps `a` small
    terms = np.stack([decades, south / np.sqrt(squared), east / np.sqrt(squared)])
    trend = SLOPE_DB * decades
    if np.isfinite(own[AZIMUTH]).any():
        trend += sector_db(south, east, own[AZIMUTH])
    return terms * TERM_STDS_DB[:, None, None], trend


def _log_likelihoods(whiten: np.ndarray, terms: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Each candidate's, with the weights of its terms integrated out one after another."""
    columns = whiten @ np.concatenate([terms, residuals[None]])
    gram, logs = np.einsum("inm,jnm->ijm", columns, columns).astype(float), 0
    for _ in terms:
        pivot = 1 + gram[0, 0]
        gram, logs = gram[1:, 1:] - gram[1:, :1] * gram[:1, 1:] / pivot, logs + np.log(pivot)
    return -(logs + gram[0, 0]) / 2


def _fields(
    setting: Setting, drawn: np.ndarray, points: np.ndarray, heard: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (k, m) mean and variance in dB at the targets, under each of k candidates."""
    (terms, trend), (far_terms, far_trend) = _terms(drawn, points), _terms(drawn, targets)
    if not len(heard):
        variance = setting.shadowing_db**2 + np.square(far_terms).sum(0)
        return (far_trend - far_trend.mean(0)).T, variance.T
    process = ConditionedProcess(setting.kernel, points, setting.fading_db**2)
    known = np.concatenate([terms, (heard[:, None] - trend)[None]]).transpose(2, 0, 1)
    kriged, variance = process.moments_at(targets, known.reshape(-1, len(heard)), np.float32)
    kriged = kriged.reshape(*known.shape[:2], -1)
    whitened = process.whiten(known.reshape(-1, len(heard)).T).T.reshape(known.shape)
    gram = whitened @ whitened.transpose(0, 2, 1)
    covariance = np.linalg.inv(gram[:, :-1, :-1] + np.eye(len(terms))).astype(np.float32)
    missed = far_terms.transpose(2, 0, 1) - kriged[:, :-1]
    weights = (covariance @ gram[:, :-1, -1:]).astype(np.float32)
    mean = far_trend.T + kriged[:, -1] + (weights * missed).sum(1)
    return mean, variance + (covariance @ missed * missed).sum(1) + (0.35 * setting.fading_db) ** 2
