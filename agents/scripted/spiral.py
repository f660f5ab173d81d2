"""Square rings round the middle of the map, from the outside in."""

from collections.abc import Iterator

import numpy as np

from agents.routing.routes import Router
from agents.scripted.pattern import Pattern
from uavradio_env.flight.survey import Survey

# The corners and the middles of the sides, which pull the route back to its ring after a detour.
RING = np.array([(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)])
LEAST_REACH = 0.45  # of the way from the middle to the edge


class Spiral(Pattern):
    """Short of range for one small ring, it flies as much of that ring as it can."""

    def designs(self, survey: Survey, router: Router) -> Iterator[list[np.ndarray]]:
        low, high = router.reachable.min(0), router.reachable.max(0)
        middle, half = (low + high) / 2, (high - low) / 2
        range_cells = survey.range_left_m / survey.cell_m
        most_rings = max(round(np.sqrt(survey.samples_left) / 2), 1)
        for rings in np.arange(most_rings, 0.6, -0.125):
            outer = max(1 - 0.5 / max(rings, 1.25), 0) if rings >= 1 else LEAST_REACH
            reach = np.linspace(outer, outer / np.ceil(rings), round(8 * rings))
            if rings > 0.7 and reach.sum() * half.mean() > range_cells:
                continue
            first = np.linalg.norm(middle + outer * half * RING - survey.position, axis=1).argmin()
            places = (first + way * np.arange(len(reach)) for way in (1, -1))
            yield [middle + reach[:, None] * half * RING[some % len(RING)] for some in places]
