"""Where the transmitter stands, if the readings can tell. It may be anywhere round the site.

The estimators' own posteriors end at the site's edge, and a real mast often stands beyond it. This
one is over 13 times as wide as the flight. It is summed over squares, which are split where it is
dense, and `PathLoss` gives the likelihood of each. Where the roofs' heights are known, the region
also takes in the place that `volume-net` finds.
"""

import itertools
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from rme_models.fieldwork.survey import Survey
from rme_models.fieldwork.transmitter.path_loss import PathLoss
from rme_models.registry import shipped
from rme_models.transmitters import mast_log_prior

CREDIBLE = 0.9
MOST_SAMPLES, NEIGHBOURS, PEAK_CELLS = 160, 5, 5
RING_SQUARES, RINGS = 18, 3  # each ring of candidate places is three times as wide as the last
REFINEMENTS, REFINED = 3, 16
LEAST_LOG_EVIDENCE = 1.0
FADE_DB = 4.0  # service fades out where the nearest reading is within this of the weakest
DEEP_FADE_DB = 6.0  # a sample that lies this far below its neighbours is left out
# The power of the likelihood when the best place is far from the strongest readings, or amid weak
# ones. The shadows of buildings that are not on the map then pass for distance and bearing.
MISFIT_TEMPERING = 0.55
# As shares of the flight's span. The margin is for what the model lacks, such as reflections.
WIDEST_REACH, STRONGEST_WITHIN, MARGIN = 0.5, 0.2, 0.08
THIRDS = np.array(list(itertools.product((-1 / 3, 0, 1 / 3), repeat=2)))


class Location(NamedTuple):
    """A transmitter's likeliest point and its 90% credible region, in metres of a plane."""

    point: np.ndarray
    region: shapely.Polygon

    @property
    def reach_m(self) -> float:
        """How far the region extends from the point."""
        return float(cdist([self.point], self.region.exterior.coords).max())


class TransmitterPosterior(NamedTuple):
    """What a survey says of its transmitter. It serves as the `posterior` of an `Estimate`.

    Attributes:
        location: The point and the region in the grid's plane, however wide the region is.
        transmitter: The same point as (row, col), which may lie off the grid. In a volume, the
            mast's mean height in metres follows.
        doubt: The reason why the location is too unsure to be stated, or "" if it is sure enough.
    """

    location: Location
    transmitter: tuple[float, ...]
    doubt: str


def transmitter_posterior(survey: Survey) -> TransmitterPosterior:
    """Infer the position from a survey of one transmitter, whose readings are in decibels."""
    points, signal = _samples(survey)
    model, flown = PathLoss(survey, points, signal), points[:, :2]
    if len(survey.site.masts):
        return _round_the_mast(survey, model)
    span_m, strongest = np.ptp(flown, axis=0).max(), flown[np.argsort(signal)[-NEIGHBOURS:]]
    squares = _rings() * span_m + (*(flown.min(0) + flown.max(0)) / 2, 0)
    squares, log_priors, log_likelihoods = _refined(model, squares, strongest)
    point, region = _credible(squares, log_priors + log_likelihoods)

    if survey.site.heights_m is not None and min(survey.heights_m, default=0) > 0:
        among_roofs = _place_among_roofs(survey)
        region |= shapely.Point(among_roofs)
        point = among_roofs if _is_amid_weak(point, flown, signal) else point
    is_far = np.median(cdist([point], strongest)) > STRONGEST_WITHIN * span_m
    is_misfit = is_far or _is_amid_weak(point, flown, signal)
    if is_misfit:
        region |= _credible(squares, log_priors + MISFIT_TEMPERING * log_likelihoods)[1]
    location = Location(point, region.convex_hull.buffer(MARGIN * span_m, 6))

    doubt = ""
    if logsumexp(log_priors + log_likelihoods) - model.log_null < LEAST_LOG_EVIDENCE:
        doubt = "the signal does not clearly fall away from any one place"
    elif not survey.grid.holds(point[None])[0]:
        doubt = "it seems to lie beyond the edge of the map"
    elif location.reach_m > WIDEST_REACH * span_m:
        doubt = "places far apart explain the readings about equally well"
    elif is_misfit:
        doubt = "the place that fits best is far from the strongest readings"
    transmitter = (*survey.grid.places(point[None])[0].tolist(), model.mast_height_m(point))
    return TransmitterPosterior(location, transmitter[: survey.site.blocked.ndim], doubt)


def _round_the_mast(survey: Survey, model: PathLoss) -> TransmitterPosterior:
    """The posterior under a known mast's prior, which the readings may narrow."""
    site = survey.site
    squares = _rings()[: RING_SQUARES**2] * 4 * site.known_error_m
    squares[:, :2] += survey.grid.points(site.masts[:1, :2])
    log_priors = mast_log_prior(site, survey.grid.places(squares[:, :2]), 0)
    point, region = _credible(
        squares, log_priors + MISFIT_TEMPERING * model.log_likelihoods(squares)
    )
    height_m = np.nan_to_num(site.masts[0, 2], nan=model.mast_height_m(point))
    transmitter = (*survey.grid.places(point[None])[0].tolist(), float(height_m))
    return TransmitterPosterior(Location(point, region), transmitter[: site.blocked.ndim], "")


def _is_amid_weak(point: np.ndarray, flown: np.ndarray, signal: np.ndarray) -> bool:
    """Say whether the nearest readings are weak. A shadow's rim can pass for an antenna's lobe."""
    nearest = np.argsort(cdist([point], flown)[0])[:NEIGHBOURS]
    return bool(np.median(signal[nearest]) < np.median(signal))


def _place_among_roofs(survey: Survey) -> np.ndarray:
    """Return the point that `volume-net` finds. It tries every roof, and squares may skip one."""
    volume = survey.as_volume()
    found = shipped("volume-net", "cpu").estimate(volume.site, *volume.samples(most=256))
    return survey.grid.points(np.array([found.transmitter[:2]]))[0]


def _rings() -> np.ndarray:
    """Return squares of equal prior probability, as east, north and side, in spans."""
    steps = np.arange(RING_SQUARES) - (RING_SQUARES - 1) / 2
    lattice = np.array([(east, north, 1) for east in steps for north in steps])
    ring = lattice[np.abs(lattice[:, :2]).max(1) > RING_SQUARES / 6]
    wider = [ring * 3**power for power in range(1, RINGS)]
    return np.concatenate([lattice, *wider]) * 1.5 / RING_SQUARES


def _refined(
    model: PathLoss, squares: np.ndarray, strongest: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split the likeliest squares in nine. Return all, with their log priors and likelihoods."""
    log_priors = np.full(len(squares), -np.log(len(squares)))
    log_likelihoods = model.log_likelihoods(squares)
    for _ in range(REFINEMENTS):
        # A sharp peak fits no wide square, so the squares at the strongest readings are split too.
        is_split = cdist(squares[:, :2], strongest).min(1) < squares[:, 2]
        is_split[np.argsort(log_priors + log_likelihoods)[-REFINED:]] = True
        parts = squares[is_split].repeat(len(THIRDS), 0)
        parts[:, :2] += np.tile(THIRDS, (is_split.sum(), 1)) * parts[:, 2:]
        parts[:, 2] /= 3
        squares = np.concatenate([squares[~is_split], parts])
        shares = log_priors[is_split].repeat(len(THIRDS)) - np.log(len(THIRDS))
        log_priors = np.append(log_priors[~is_split], shares)
        log_likelihoods = np.append(log_likelihoods[~is_split], model.log_likelihoods(parts))
    return squares, log_priors, log_likelihoods


def _credible(squares: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, shapely.Polygon]:
    """Return the mean and the hull of the densest squares that hold 90% of the probability."""
    chances, centres, sides = softmax(logs), squares[:, :2], squares[:, 2:]
    densest = np.argsort(-chances / sides[:, 0] ** 2)
    within = densest[: chances[densest].cumsum().searchsorted(CREDIBLE) + 1]
    outlines = centres[within, None] + 1.5 * THIRDS * sides[within, None]
    hull = shapely.multipoints(outlines.reshape(-1, 2)).convex_hull
    return np.average(centres[within], 0, chances[within]), hull


def _samples(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, 3) metres and (n,) dB: means in cubes, which are smallest near the strongest."""
    rows, cell_m = _readings(survey), survey.grid.cell_m
    rows = _means(rows, _cubes(rows[:, :3], cell_m))
    apart = rows[:, :3] - np.median(rows[np.argsort(rows[:, 3])[-NEIGHBOURS:], :3], 0)
    apart /= np.sqrt(1 + np.linalg.norm(apart, axis=1, keepdims=True) / (PEAK_CELLS * cell_m))
    side_m = cell_m / 4
    while (cubes := _cubes(apart, side_m)).max() >= MOST_SAMPLES:
        side_m *= 1.15
    rows = _means(rows, cubes)
    points, signal = rows[:, :3], rows[:, 3]
    # A Gaussian model would explain one reading behind a wall by putting the transmitter above it.
    neighbours = np.argsort(cdist(points, points))[:, :NEIGHBOURS]
    is_kept = signal > np.median(signal[neighbours], 1) - DEEP_FADE_DB
    return points[is_kept], signal[is_kept]


def _readings(survey: Survey) -> np.ndarray:
    """Return (n, 4) metres and dB of the rows heard, and of those where the signal faded out.

    Service that ends beside a strong reading was shadowed or jammed, which says nothing of range.
    """
    heights_m, is_unheard = np.take(survey.heights_m or (0.0,), survey.layers), survey.is_unheard
    rows = np.column_stack([survey.points, heights_m, survey.signal])
    if log := survey.log:
        points, is_unheard = survey.grid.plane.points(log.latitude, log.longitude), log.is_unheard
        rows = np.column_stack([points, np.nan_to_num(log.height), log.signal])
    is_held = survey.grid.holds(rows[:, :2])
    heard, unheard = rows[is_held & ~is_unheard], rows[is_held & is_unheard]
    if len(heard) and len(unheard):
        beside = heard[KDTree(heard[:, :3]).query(unheard[:, :3])[1], 3]
        unheard = unheard[beside <= heard[:, 3].min() + FADE_DB]
        unheard[:, 3] = heard[:, 3].min() - FADE_DB / 2
    return np.concatenate([heard, unheard])


def _cubes(points: np.ndarray, side_m: float) -> np.ndarray:
    """Number the cube that each point lies in, from 0."""
    corners = ((points - points.min(0)) // side_m).astype(np.int64)
    return np.unique(corners @ (2**40, 2**20, 1), return_inverse=True)[1]


def _means(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(groups, one) / np.bincount(groups) for one in rows.T])
