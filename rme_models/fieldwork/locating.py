"""Where the transmitter stands, if the readings can tell. It may be anywhere round the site."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from rme_models.fieldwork.path_loss import PathLoss
from rme_models.fieldwork.survey import Survey
from rme_models.registry import shipped
from uavradio_env.fieldwork.logs.flight_log import FlightLog

CREDIBLE = 0.9
MOST_SAMPLES, STRONGEST, PEAK_CELLS = 160, 5, 5
RING_SQUARES, RINGS = 18, 3  # each ring of candidate places is three times as wide as the last
REFINEMENTS, REFINED = 3, 16
LEAST_LOG_EVIDENCE = 1.0
MISFIT_TEMPERING = 0.5  # of a likelihood whose best place shows that the model is wrong
FADE_DB = 4.0  # service fades out where the nearest reading is within this of the weakest
# As shares of the flight's span. The margin is for what the model lacks, such as reflections.
WIDEST_REACH, STRONGEST_WITHIN, MARGIN = 0.5, 0.2, 0.08
THIRDS = np.array(list(itertools.product((-1 / 3, 0, 1 / 3), repeat=2)))


class Location(NamedTuple):
    """In metres of the grid's plane. `region` holds the transmitter with a probability of 90%."""

    point: np.ndarray
    region: shapely.Polygon

    @property
    def reach_m(self) -> float:
        """How far the region extends from the point."""
        return float(cdist([self.point], self.region.exterior.coords).max())


def posterior(survey: Survey, log: FlightLog | None = None) -> Location:
    """The transmitter's likeliest place and its 90% region, however wide the readings leave that.

    The readings must be of one transmitter, in decibels. The `log` of the survey adds its rows at
    other heights.
    """
    return _posterior(survey, *_samples(survey, log))[0]


def locate(survey: Survey, log: FlightLog | None = None) -> Location | str:
    """The `posterior`, or else the reason why it is too unsure to be stated."""
    if not survey.is_enough:
        return "there are too few readings of it"
    points, signal = _samples(survey, log)
    location, log_evidence = _posterior(survey, points, signal)
    span_m = np.ptp(points[:, :2], axis=0).max()
    if log_evidence < LEAST_LOG_EVIDENCE:
        return "the signal does not clearly fall away from any one place"
    # Beyond the edge, shadows of buildings that are not on the map pass for distance.
    if not survey.grid.holds(location.point[None])[0]:
        return "it seems to lie beyond the edge of the map"
    if location.reach_m > WIDEST_REACH * span_m:
        return "places far apart explain the readings about equally well"
    if _is_misfit(location.point, points, signal):
        return "the place that fits best is far from the strongest readings"
    return location


def _is_misfit(point: np.ndarray, points: np.ndarray, signal: np.ndarray) -> bool:
    """Whether a transmitter there would be at odds with where the signal is strong."""
    strongest_m = np.median(cdist([point], _strongest(points, signal)))
    is_far = strongest_m > STRONGEST_WITHIN * np.ptp(points[:, :2], axis=0).max()
    return bool(is_far) or _is_amid_weak(point, points, signal)


def _is_amid_weak(point: np.ndarray, points: np.ndarray, signal: np.ndarray) -> bool:
    """The rim of a deep shadow can pass for the lobe of an antenna."""
    nearest = np.argsort(cdist([point], points[:, :2])[0])[:STRONGEST]
    return bool(np.median(signal[nearest]) < np.median(signal))


def _over_roofs(survey: Survey) -> np.ndarray:
    """A second opinion. `volume-net` tries every roof, where our squares may step over one."""
    volume = survey.as_volume()
    network: Any = shipped("volume-net", "cpu")
    found = network.estimate(volume.site, *volume.samples(most=256))
    return survey.grid.points(np.array([found.transmitter[:2]]))[0]


def _posterior(survey: Survey, points: np.ndarray, signal: np.ndarray) -> tuple[Location, float]:
    """With the log of how much better a transmitter explains the readings than shadowing alone."""
    site, roofs_m = survey.site, survey.site.heights_m
    if roofs_m is None or not survey.heights_m:
        roofs_m = np.where(site.blocked.reshape(-1, *survey.grid.shape)[0], np.inf, 0)
    model = PathLoss(survey.grid, roofs_m, points, signal)
    low, high = points[:, :2].min(0), points[:, :2].max(0)
    span_m = (high - low).max()
    squares = _rings() * span_m + (*(low + high) / 2, 0)
    log_priors = np.full(len(squares), -np.log(len(squares)))
    log_fits = model.log_likelihoods(squares[:, :2], squares[:, 2])
    for _ in range(REFINEMENTS):
        # A sharp peak fits no wide square, so the squares at the strongest readings are split too.
        is_split = cdist(squares[:, :2], _strongest(points, signal)).min(1) < squares[:, 2]
        is_split[np.argsort(log_priors + log_fits)[-REFINED:]] = True
        parts = _thirds(squares[is_split])
        squares = np.concatenate([squares[~is_split], parts])
        fits = model.log_likelihoods(parts[:, :2], parts[:, 2])
        shares = log_priors[is_split].repeat(len(THIRDS)) - np.log(len(THIRDS))
        log_fits = np.append(log_fits[~is_split], fits)
        log_priors = np.append(log_priors[~is_split], shares)
    point, region = _credible(squares, log_priors + log_fits)
    if site.heights_m is not None and min(survey.heights_m, default=0) > 0:
        region = region.union(shapely.Point(other := _over_roofs(survey)))
        point = other if _is_amid_weak(point, points, signal) else point
    if _is_misfit(point, points, signal) and survey.grid.holds(point[None])[0]:
        region = region.union(_credible(squares, log_priors + MISFIT_TEMPERING * log_fits)[1])
    region = region.convex_hull.buffer(MARGIN * span_m, 6)
    return Location(point, region), float(logsumexp(log_priors + log_fits) - model.log_null)


def _credible(squares: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, shapely.Polygon]:
    """The mean and the hull of the densest squares that hold 90% of these log probabilities."""
    probs, centres, sides = softmax(logs), squares[:, :2], squares[:, 2:]
    densest = np.argsort(-probs / sides[:, 0] ** 2)
    within = densest[: probs[densest].cumsum().searchsorted(CREDIBLE) + 1]
    outlines = centres[within, None] + 1.5 * THIRDS * sides[within, None]
    hull = shapely.multipoints(outlines.reshape(-1, 2)).convex_hull
    return np.average(centres[within], 0, probs[within]), hull


def _strongest(points: np.ndarray, signal: np.ndarray) -> np.ndarray:
    return points[np.argsort(signal)[-STRONGEST:], :2]


def _samples(survey: Survey, log: FlightLog | None) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) metres and the signal: means in cubes, which are smallest near the strongest."""
    if log is None:
        heights_m, is_unheard = (
            np.take(survey.heights_m or (0.0,), survey.layers),
            survey.is_unheard,
        )
        rows = np.column_stack([survey.points, heights_m, survey.signal])
    else:
        points = survey.grid.plane.points(log.latitude, log.longitude)
        rows = np.column_stack([points, np.nan_to_num(log.height), log.signal])
        is_held = survey.grid.holds(points)
        rows, is_unheard = rows[is_held], log.is_unheard[is_held]
    rows = _with_fades(rows[~is_unheard], rows[is_unheard])
    cell_m = survey.grid.cell_m
    rows = _means(rows, _cubes(rows[:, :3], cell_m))
    apart = rows[:, :3] - np.median(rows[np.argsort(rows[:, 3])[-STRONGEST:], :3], 0)
    apart /= np.sqrt(1 + np.linalg.norm(apart, axis=1, keepdims=True) / (PEAK_CELLS * cell_m))
    side_m = cell_m / 4
    while (cubes := _cubes(apart, side_m)).max() >= MOST_SAMPLES:
        side_m *= 1.15
    rows = _means(rows, cubes)
    return rows[:, :3], rows[:, 3]


def _with_fades(heard: np.ndarray, unheard: np.ndarray) -> np.ndarray:
    """The (n, 4) rows heard, and those where the signal faded out, just below the weakest.

    Service that ends beside a strong reading was shadowed or jammed, which says nothing of range.
    """
    if not (len(heard) and len(unheard)):
        return np.concatenate([heard, unheard])
    weakest = heard[:, 3].min()
    beside = heard[KDTree(heard[:, :3]).query(unheard[:, :3])[1], 3]
    faded = unheard[beside <= weakest + FADE_DB]
    faded[:, 3] = weakest - FADE_DB / 2
    return np.concatenate([heard, faded])


def _cubes(points: np.ndarray, side_m: float) -> np.ndarray:
    """The number of each point's cube, from 0."""
    corners = ((points - points.min(0)) // side_m).astype(np.int64)
    return np.unique(corners @ (2**40, 2**20, 1), return_inverse=True)[1]


def _means(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(groups, one) / np.bincount(groups) for one in rows.T])


def _rings() -> np.ndarray:
    """Squares of equal prior probability, as east, north and side. The first ring is 1.5 wide."""
    steps = np.arange(RING_SQUARES) - (RING_SQUARES - 1) / 2
    lattice = np.array([(east, north, 1) for east in steps for north in steps])
    ring = lattice[np.abs(lattice[:, :2]).max(1) > RING_SQUARES / 6]
    wider = [ring * 3**power for power in range(1, RINGS)]
    return np.concatenate([lattice, *wider]) * 1.5 / RING_SQUARES


def _thirds(squares: np.ndarray) -> np.ndarray:
    centres = squares[:, None, :2] + THIRDS * squares[:, None, 2:]
    return np.column_stack([centres.reshape(-1, 2), squares[:, 2].repeat(len(THIRDS)) / 3])
