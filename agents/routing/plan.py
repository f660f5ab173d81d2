"""A route, and where along it to measure."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from agents.routing.moves import FAR
from agents.routing.routes import Router
from agents.routing.teamwork import with_teammates
from uavradio_env.flight.survey import Survey

REJOIN_EVERY = 16  # cells


class Plan(NamedTuple):
    """A route of (n, 2) or (n, 3) cells, and the indices of the cells at which to sample."""

    route: np.ndarray  # from the UAV's cell on
    stops: np.ndarray  # places in the route, in order


def evenly_along(
    route: np.ndarray, survey: Survey, samples: int | None = None, layer: int | None = None
) -> Plan:
    """Spreads samples, by default all that are left, over the route's cells that have none.

    A cell beside a wall may read nothing, so a stop moves to a clear one if that is near. With a
    `layer`, only its cells count.
    """
    known = len(survey.cells)
    _, first = np.unique(np.concatenate([survey.cells, route[1:]]), axis=0, return_index=True)
    fresh = np.sort(first[first >= known]) - known + 1
    fresh = fresh if layer is None else fresh[route[fresh, 0] == layer]
    fresh = fresh[readable(survey)[tuple(route[fresh].T)]]
    count = min(samples or survey.samples_left, len(fresh))
    if not count:
        return Plan(route, fresh[:0])
    is_clear = ~by_a_wall(survey.blocked)[tuple(route.T)]
    shares = np.split(fresh, len(fresh) * np.arange(1, count) // count)
    return Plan(route, np.array([share[::-1][is_clear[share[::-1]].argmax()] for share in shares]))


def readable(survey: Survey) -> np.ndarray:
    """The cells that give a reading. On any but a measured map, all do."""
    own = survey.site.readable
    return np.broadcast_to(True, survey.site.shape) if own is None else own


def on_readable_cells(plan: Plan, survey: Survey) -> Plan:
    """Each stop moves along the route to the nearest cell that gives a new reading, if any."""
    if survey.site.readable is None or not len(plan.stops):
        return plan
    fresh, stops = evenly_along(plan.route, survey, len(plan.route)).stops.tolist(), []
    for stop in plan.stops[: len(fresh)]:
        stops.append(fresh.pop(np.abs(fresh - stop).argmin()))
    return Plan(plan.route, np.sort(np.array(stops, int)))


def by_a_wall(blocked: np.ndarray) -> np.ndarray:
    """The mask of the cells that are blocked, or touch a blocked cell in their layer."""
    return ndimage.maximum_filter(blocked, (1, 3, 3)[-blocked.ndim :])


def straight_to(way: np.ndarray) -> Plan:
    """One sample at the way's end, or none if it goes nowhere."""
    return Plan(way, np.arange(1, len(way))[-1:])


def to_a_new_cell(survey: Survey) -> Plan:
    """A plan to sample the nearest cell that has no sample. It has no stop if that cannot be."""
    router = Router(survey)
    near = len(survey.cells) + 1 + int(router.climbs.sum())
    moves = router.moves_from([survey.position], near if survey.site.readable is None else FAR)
    is_new = (moves > 0) & readable(survey)
    is_new[tuple(survey.cells.T)] = False
    if not (survey.samples_left and is_new.any()):
        return straight_to(np.array([survey.position]))
    nearest = np.flatnonzero(is_new)[moves[is_new].argmin()]
    return straight_to(router.way_out(moves, nearest))


def is_beside_a_new_cell(survey: Survey) -> bool:
    """Whether a sample could be taken one column away, which spares a search of the whole map."""
    *rest, col = survey.position
    along = survey.obstacles[tuple(rest)] | ~readable(survey)[tuple(rest)]
    sampled = survey.cells.tolist()
    return survey.samples_left > 0 and any(
        0 <= beside < len(along) and not along[beside] and [*rest, beside] not in sampled
        for beside in (col - 1, col + 1)
    )


def around_teammates(route: np.ndarray, samples: int, survey: Survey) -> Plan:
    """The rest of a route with detours, or where teammates block all of it, a sample nearby."""
    crowded, router = with_teammates(survey), Router(survey)
    moves = Router(crowded).moves_from([survey.position])
    cells = route[moves[tuple(route.T)] > 0][::-REJOIN_EVERY][::-1]
    plan = evenly_along(router.affordable(Router(crowded).joining(cells)), survey, samples)
    return plan if len(plan.stops) else to_a_new_cell(crowded)


class Pilot:
    """Flies a plan. `place` is how far along its route it has come."""

    def __init__(self, plan: Plan, survey: Survey) -> None:
        self.route, self.stops = plan
        self.place, self._samples_before = 0, survey.samples_left

    def stops_left(self, survey: Survey) -> int:
        taken = self._samples_before - survey.samples_left
        return max(len(self.stops) - taken, 0) if taken >= 0 else 0

    def meets_a_teammate(self, survey: Survey) -> bool:
        return survey.yielded

    def rest(self) -> np.ndarray:
        """The route from here to the last stop."""
        return self.route[min(self.place, self.stops[-1]) : self.stops[-1] + 1]
