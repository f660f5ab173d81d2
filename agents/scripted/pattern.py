"""What the fixed patterns share: fitting a route to the range."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, evenly_along
from agents.routing.routes import Router
from uavradio_env.flight.survey import Survey

OVERRUN = 1.15  # a design that is cut a little short beats one that leaves range unspent


class Pattern(RouteFollower):
    """Flies the first design that the range nearly pays for, as far as it can."""

    @abstractmethod
    def designs(self, survey: Survey, router: Router) -> Iterator[Iterable[np.ndarray]]:
        """From the longest to the shortest. Each is several lists of points; the cheapest wins."""

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        router = self.router(survey)
        for design in self.designs(survey, router):
            route = min(map(router.through, design), key=router.cost_m)
            if router.cost_m(route) <= OVERRUN * router.range_m:
                break
        return evenly_along(router.homeward(router.affordable(route)), survey)
