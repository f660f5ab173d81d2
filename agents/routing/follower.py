"""An agent that thinks in plans, and leaves each step to a pilot."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np

from agents.routing.budget import budgeted
from agents.routing.leg_pilot import LegPilot
from agents.routing.plan import (
    Plan,
    around_teammates,
    is_beside_a_new_cell,
    on_readable_cells,
    to_a_new_cell,
)
from agents.routing.point_mass_pilot import PointMassPilot
from agents.routing.routes import Router
from agents.routing.waypoint_pilot import WaypointPilot
from uavradio_env.flight.survey import Survey


class RouteFollower(ABC):
    """The base of agents that fly routes. A subclass writes `plan`, and then flies every
    environment, alone or in a team.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        self.env, self.rng = env, rng
        self._pilot: LegPilot | PointMassPilot | WaypointPilot | None = None

    @abstractmethod
    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        """The next route and its stops. This is called again once the stops have been measured.

        In a volume, the survey's range is what the samples' hovering leaves for flying.
        """

    def router(self, survey: Survey) -> Router:
        """Shortest ways from the UAV's cell, within the range that is left."""
        return Router(survey)

    def reset(self) -> None:
        self._pilot = None

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        survey, pilot = self.env.get_wrapper_attr("survey"), self._pilot
        if pilot and (stops := pilot.stops_left(survey)) and pilot.meets_a_teammate(survey):
            pilot = self._follow(around_teammates(pilot.rest(), stops, budgeted(survey)), survey)
        elif pilot is None or pilot.is_done(survey):
            pilot = self._follow(self._next_plan(budgeted(survey), observation), survey)
        return pilot.act(survey)

    def _next_plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        if not is_beside_a_new_cell(survey) and not len((nearest := to_a_new_cell(survey)).stops):
            return nearest
        plan = on_readable_cells(self.plan(survey, observation), survey)
        return plan if len(plan.stops) else to_a_new_cell(survey)

    def _follow(self, plan: Plan, survey: Survey) -> LegPilot | PointMassPilot | WaypointPilot:
        if (actions := self.env.get_wrapper_attr("actions")) != "legs":
            self._pilot = WaypointPilot(plan, survey, actions)
        else:
            self._pilot = (PointMassPilot if survey.has_momentum else LegPilot)(plan, survey)
        return self._pilot
