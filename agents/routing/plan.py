"""A route, and where along it to measure."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from uavradio_env.flight.survey import Survey


class Plan(NamedTuple):
    route: np.ndarray  # from the UAV's cell on
    stops: np.ndarray  # places in the route, in order

    def first(self, samples: int) -> "Plan":
        return Plan(self.route, self.stops[:samples])


def evenly_along(route: np.ndarray, survey: Survey, samples: int | None = None) -> Plan:
    """Spreads samples, by default all that are left, over the route's cells that have none.

    A cell beside a wall may read nothing, so a stop moves to a clear one if that is near.
    """
    known = len(survey.cells)
    _, first = np.unique(np.concatenate([survey.cells, route[1:]]), axis=0, return_index=True)
    fresh = np.sort(first[first >= known]) - known + 1
    count = min(samples or survey.samples_left, len(fresh))
    if not count:
        return Plan(route, fresh[:0])
    is_clear = ~ndimage.maximum_filter(survey.blocked, 3)[tuple(route.T)]
    shares = np.split(fresh, len(fresh) * np.arange(1, count) // count)
    return Plan(route, np.array([share[::-1][is_clear[share[::-1]].argmax()] for share in shares]))
