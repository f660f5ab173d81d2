"""An agent that thinks in plans, and leaves each step to a pilot."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np

from agents.routing.gliding_pilot import GlidingPilot
from agents.routing.leg_pilot import LegPilot
from agents.routing.plan import Plan, to_a_new_cell
from agents.routing.routes import Router
from uavradio_env.flight.survey import Survey


class RouteFollower(ABC):
    """A subclass writes `plan`, and flies both environments."""

    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        self.env, self.rng, self._core = env, rng, env.get_wrapper_attr("core")
        self._pilot: LegPilot | GlidingPilot | None = None

    @abstractmethod
    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        """It is asked again once the plan's stops have been measured."""

    def router(self, survey: Survey) -> Router:
        return Router(survey, self._core.turn_cost_m)

    def reset(self) -> None:
        self._pilot = None

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        survey = self.env.get_wrapper_attr("survey")
        if self._pilot is None or self._pilot.is_done(survey):
            nearest = to_a_new_cell(survey)
            plan = self.plan(survey, observation) if len(nearest.stops) else nearest
            pilot = GlidingPilot if survey.glides else LegPilot
            self._pilot = pilot(plan if len(plan.stops) else nearest, survey, self._core.settings)
        return self._pilot.act(survey)
