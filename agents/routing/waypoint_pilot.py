"""Flying a plan by waypoints."""

from typing import Any

from agents.routing.plan import Pilot, Plan
from uavradio_env.flight.places import waypoint_action
from uavradio_env.flight.survey import Survey


class WaypointPilot(Pilot):
    """It names each stop in turn. The environment finds the way there, round any teammates."""

    def __init__(self, plan: Plan, survey: Survey, actions: str) -> None:
        super().__init__(plan, survey)
        self._actions, self._named = actions, 0

    def is_done(self, survey: Survey) -> bool:
        """Also if a new episode has begun, or someone else has flown the UAV."""
        return not 0 < self.stops_left(survey) == len(self.stops) - self._named

    def act(self, survey: Survey) -> Any:
        self.place = self.stops[self._named] if len(self.stops) else 0
        self._named += 1
        return waypoint_action(survey, self.route[self.place], self._actions)
