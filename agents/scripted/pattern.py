"""What the fixed patterns share: fitting a route to the range."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from agents.scripted.follower import RouteFollower
from agents.scripted.routes import Router, cost_m
from uavradio_env.flight.survey import Survey


class Pattern(RouteFollower):
    """Flies the first design that the range pays for, or else as much of the last as it can."""

    @abstractmethod
    def designs(self, survey: Survey, router: Router) -> Iterator[Iterable[np.ndarray]]:
        """From the longest to the shortest. Each is several lists of points; the cheapest wins."""

    def plan(self, survey: Survey) -> np.ndarray:
        router = Router(survey.shut, survey.position)

        def cost(route: np.ndarray) -> float:
            if survey.home is not None:
                route = np.concatenate([route, router.way(route[-1], survey.home)[1:]])
            return cost_m(route, survey.cell_m, self.turn_cost_m) + 2 * self.turn_cost_m

        range_m = self.usable_share * survey.range_left_m
        for design in self.designs(survey, router):
            route = min(map(router.through, design), key=cost)
            if cost(route) <= range_m:
                return route
        fits, too_long = 2, len(route)
        while too_long - fits > 1:
            middle = (fits + too_long) // 2
            fits, too_long = (
                (middle, too_long) if cost(route[:middle]) <= range_m else (fits, middle)
            )
        return route[:fits]
