"""What readings at a mission's places would explain, as `agents.planning.search` takes it."""

import math
from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage, special
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from agents.missions.grounds import Grounds
from agents.missions.places import Places, thinned
from agents.planning.forecast import TEMPERING, Forecast, ShadowResidual, forecast, tempered
from rme_models.conditioning import conditional_covariance
from rme_models.fieldwork.survey import Survey
from rme_models.registry import shipped
from uavradio_env.objectives.objective import Objective

NUGGET = 0.05  # a reading's noise, as a share of the field's variance
LENGTH_SHARE = 0.25  # the field's correlation length, as a share of the area's width
STRETCH = 4.0  # of heights, in the distance between readings
EARLIER_POINTS, TARGETS, DRAWS = 400, 800, 64
NOISE_DB, ALONG_RAYS = 2.0, 0.9
LOCATE_TEMPERING, LOCATE_MAP_WEIGHT = 0.15, 2.0  # they were chosen on validation sites
REGION_EDGE_M = 3.0  # over which the prior falls away outside the transmitter's region
EDGE_SQUARES, EDGE_SPREAD = 2, 0.4  # how long and how deep the bends in a dead zone's edge are
USUAL_WIDTH_M = 512  # of the sites that the planner was tuned on


def even_forecast(grounds: Grounds, places: Places, earlier: np.ndarray | None) -> Forecast:
    """The forecast for a field with k(d) = exp(−d / length), which was read at (n, 3) points."""
    earlier = np.empty((0, 3)) if earlier is None else earlier[thinned(earlier, EARLIER_POINTS)[0]]
    points = np.concatenate([earlier, places.points]) * (1, 1, STRETCH)
    prior = np.exp(cdist(points, points) / (-LENGTH_SHARE * math.sqrt(grounds.inner.area)))
    left = conditional_covariance(prior, np.full(len(earlier), NUGGET))
    return Forecast(left, np.full(len(left), NUGGET), left, left.trace())


class Informed:
    """The forecast of the agent `planner`, from a survey whose volume has the mission's heights.

    Its likely transmitters are drawn from within `region`, in metres east and north of home.
    """

    def __init__(self, grounds: Grounds, survey: Survey, region: shapely.Polygon) -> None:
        def log_prior(positions: np.ndarray) -> np.ndarray:
            points = survey.grid.points(positions[:, :2])
            return -((shapely.distance(region, shapely.points(points)) / REGION_EDGE_M) ** 2)

        self._grounds, self._survey = grounds, survey
        heard = survey.only_heard().samples(most=EARLIER_POINTS)
        self._estimate = shipped("volume-net", "cpu").from_samples(survey.site, *heard)
        self._draws = self._estimate.draw(DRAWS, log_prior=log_prior)

    def forecast(self, places: Places, objective: Objective) -> Forecast:
        """What readings at the places would explain of the objective's target."""
        if not objective.scores_transmitter:
            return self._forecast(places, objective, TEMPERING)
        # One plan serves the whole flight, so it must hold up if the log has misplaced the
        # transmitter: the rivals weigh more, and so does the map, which would give that away.
        position = self._forecast(places, objective, LOCATE_TEMPERING)
        field = self._forecast(places, Objective(), LOCATE_TEMPERING)
        scale = LOCATE_MAP_WEIGHT * position.variance / max(field.variance, 1e-9)
        cross = np.hstack([position.cross, math.sqrt(scale) * field.cross])
        return position._replace(cross=cross, variance=position.variance + scale * field.variance)

    def _forecast(self, places: Places, objective: Objective, tempering: float) -> Forecast:
        draws, count = tempered(self._draws, tempering), len(places.points)
        # A log has far more readings than an episode, so what they correct in the model counts.
        correction = self._estimate.field - np.tensordot(draws.weights, draws.fields, 1)
        draws = replace(draws, fields=self._with_dead_zones(draws.fields + correction))
        read = self._survey.samples(most=EARLIER_POINTS)[0]
        cells = np.concatenate([self._cells(places.points), self._targets()])
        areas = (np.arange(len(cells)) >= count).astype(float)
        # Over a wide area the places lie far apart, and each must still stand for its square.
        scale = max(math.sqrt(self._grounds.area.area) / USUAL_WIDTH_M, 1)
        residual = ShadowResidual(scale * ShadowResidual.length_m, ALONG_RAYS)
        joint = forecast(draws, draws, objective, residual, NOISE_DB, read, cells, areas)
        cross = joint.cross[:count, joint.cross.any(0)]
        return Forecast(
            joint.covariance[:count, :count], joint.nugget[:count], cross, joint.variance
        )

    def _with_dead_zones(self, fields: np.ndarray) -> np.ndarray:
        """Each of the (draws, L, H, W) fields falls to the floor round the fixes with no service.

        The draws differ on where, between those fixes and the readings, service ends.
        """
        survey, site = self._survey, self._survey.site
        if not survey.is_unheard.any():
            return fields
        squares = np.argwhere(np.ones(fields.shape[1:]))
        centres = (squares + 0.5) * np.divide(site.shape, fields.shape[1:]) - 0.5
        heights_m = STRETCH * np.array(survey.heights_m)
        places, fixes = (
            np.column_stack([heights_m[cells[:, 0].astype(int)], cells[:, 1:] * site.cell_m])
            for cells in (centres, survey.cells)
        )
        to_dead_m, to_heard_m = (
            KDTree(fixes[rows]).query(places)[0] + 1
            for rows in (survey.is_unheard, ~survey.is_unheard)
        )
        chances = (to_heard_m / (to_heard_m + to_dead_m)).reshape(fields.shape[1:])
        noise = np.random.default_rng(0).normal(size=fields.shape)
        noise = ndimage.gaussian_filter(noise, EDGE_SQUARES, axes=(2, 3))
        is_dead = special.ndtri(chances) > EDGE_SPREAD * noise / noise.std()
        return np.where(is_dead, np.interp(survey.floor, site.dbm_range, (0, 1)), fields)

    def _cells(self, points: np.ndarray) -> np.ndarray:
        survey = self._survey
        layers = np.searchsorted(survey.heights_m, points[:, 2])
        cells = np.column_stack([layers, survey.grid.cells(points[:, :2])])
        return cells.clip(0, np.subtract(survey.site.shape, 1))

    def _targets(self) -> np.ndarray:
        """Evenly spaced cells of the open air over the area, at the mission's heights."""
        survey = self._survey
        is_asked = np.isin(survey.heights_m, self._grounds.heights_m)[:, None, None] & survey.area
        cells = np.argwhere(is_asked & ~survey.site.blocked)
        step = max(math.ceil(math.sqrt(len(cells) / TARGETS)), 1)
        return cells[(cells[:, 1:] % step == step // 2).all(1)]
