"""A battery as a range for flying, so that what plans on a map also plans in a volume."""

import dataclasses

import numpy as np

from agents.routing.moves import NO_CLIMBS
from uavradio_env.flight.energy import ROUNDING
from uavradio_env.flight.places import MOST_HOVERING
from uavradio_env.flight.survey import Survey


def budgeted(survey: Survey) -> Survey:
    """The survey with only the samples that the battery pays for, and their hovering set aside.

    The range and `flown_m` are metres of level flight, or climbs that cost as much.
    """
    if survey.energy_j is None:
        return survey
    hover_m, taken = survey.rules.sample_cost_m, survey.rules.samples - survey.samples_left
    planned = int(MOST_HOVERING * survey.range_m / max(hover_m, ROUNDING))
    paid = int(survey.range_left_m / (hover_m + survey.cell_m) + ROUNDING)
    samples = min(survey.samples_left, max(planned - taken, 1), paid)
    return dataclasses.replace(
        survey,
        samples_left=samples,
        range_m=survey.range_m - (taken + samples) * hover_m,
        range_left_m=survey.range_left_m - samples * hover_m,
        flown_m=length_m(survey.waypoints, survey),
    )


def length_m(route: np.ndarray, survey: Survey) -> float:
    """The range that it takes to fly through these cells, without turns."""
    level_m = np.abs(route[1:, -2:] - route[:-1, -2:]).sum() * survey.cell_m
    if (altitudes_m := survey.site.altitudes_m) is None:
        return level_m
    heights_m = altitudes_m[route[:, 0]]
    return level_m + _as_level_m(heights_m[1:] - heights_m[:-1], survey).sum()


def climbs_of(survey: Survey) -> np.ndarray:
    """int (L, 2): the moves that it costs to go up and down from each layer, rounded up."""
    if (altitudes_m := survey.site.altitudes_m) is None:
        return NO_CLIMBS
    rises_m = np.zeros((len(altitudes_m), 2))
    rises_m[:-1, 0] = altitudes_m[1:] - altitudes_m[:-1]
    rises_m[1:, 1] = -rises_m[:-1, 0]
    return np.ceil(_as_level_m(rises_m, survey) / survey.cell_m).astype(np.int64)


def _as_level_m(rises_m: np.ndarray, survey: Survey) -> np.ndarray:
    costs = survey.rules.costs
    return costs.of_move(0, rises_m) / costs.level_j_m
