"""Flying to where the expected gain for each metre is greatest."""

from typing import ClassVar

import numpy as np
from scipy import ndimage

from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, evenly_along, straight_to
from agents.routing.teamwork import territory
from uavradio_env.envs.channels import ABOVE, BELOW, OWN_LAYER, STD, VIEW
from uavradio_env.envs.view import UavView
from uavradio_env.flight.survey import Survey

LENGTH = 0.12  # the correlation length, as a share of the map's side
LEAST_TRIP = 0.5  # every target is taken to cost this share of the side more, or it never leaves
CLEAR_OF_SAMPLES = 0.15
LAYER_PIXELS = 5  # a sample in the next layer counts as one that is this far aside


class Uncertainty(RouteFollower):
    """Greedy. It reads the estimator's uncertainty from the `map` observation, heads for the best
    target, and chooses again after every sample.
    """

    needs: ClassVar = {"observation": "map", "estimator": "default"}

    env: UavView

    def __init__(self, env: UavView, rng: np.random.Generator) -> None:
        super().__init__(env, rng)
        if not env.has_estimator:
            raise ValueError("uncertainty needs an environment with an estimator.")

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        router = self.router(survey)
        moves = router.moves_from([survey.position])
        moves_left = survey.reach_m / survey.cell_m
        stride = max(round(moves_left / survey.samples_left), 1)
        spare = moves_left - moves
        if survey.home is not None:
            spare -= router.moves_from([survey.home])

        gains = _gains(survey, self.env.picture()) * territory(survey)
        utility = gains / (moves + LEAST_TRIP * max(moves.shape[-2:]))
        # A target that is too near would spend the samples before the range.
        rank = (moves > 0) * (1 + 2 * (spare >= 0) + (moves >= stride))
        rank[tuple(survey.cells.T)] = 0
        way = router.way_out(moves, np.where(rank == rank.max(), utility, -1).argmax())
        steps = max(np.count_nonzero(moves[tuple(way.T)] <= stride), 2)
        fresh = evenly_along(way[:steps], survey, 1)
        return fresh if len(fresh.stops) else straight_to(way)


def _gains(survey: Survey, picture: np.ndarray) -> np.ndarray:
    """For each cell: the variance round it, of which less is left to explain near a sample."""
    *layers, height, width = survey.blocked.shape
    std, axes = picture[STD], slice(-survey.blocked.ndim, None)
    if layers:
        sides = np.sign(np.arange(layers[0]) - survey.position[0])
        std = picture[np.array([OWN_LAYER, ABOVE, BELOW])[sides] + 1]
    rows, cols = ((np.arange(side) * VIEW) // side for side in (height, width))
    shown = np.ix_(*(np.arange(VIEW) * side // VIEW for side in (height, width)))
    variance = (1.0 + std) ** 2 * ~survey.blocked[..., *shown]
    gains = ndimage.gaussian_filter(variance, LENGTH * VIEW, mode="constant", axes=(-2, -1))
    if len(survey.cells):
        unsampled, (*layer, row, col) = np.ones(std.shape, bool), survey.cells.T
        unsampled[*layer, rows[row], cols[col]] = False
        distances = ndimage.distance_transform_edt(unsampled, (LAYER_PIXELS, 1, 1)[axes])
        gains *= 1.01 - np.exp(distances / (-CLEAR_OF_SAMPLES * VIEW))
    return gains[..., *np.ix_(rows, cols)]
