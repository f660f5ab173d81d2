"""Flying a planned route through `env.step`, with the samples spread evenly along it."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np

from agents.scripted import pilot
from uavradio_env.envs.settings import GlidingSettings
from uavradio_env.flight.actions import COL_STEP, LEG_LENGTHS, ROW_STEP, UP, encode_action
from uavradio_env.flight.gliding import CELLS_PER_STEP
from uavradio_env.flight.survey import Survey

GLIDING_SHARE = 0.93  # of the range, since a UAV with momentum overshoots
DIRECTION_OF = {move: way for way, move in enumerate(zip(ROW_STEP, COL_STEP, strict=True))}


class RouteFollower(ABC):
    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        core = env.get_wrapper_attr("core")
        self._env, self._settings, self.turn_cost_m = env, core.settings, core.turn_cost_m
        self.usable_share = GLIDING_SHARE if isinstance(core.settings, GlidingSettings) else 1.0
        self.reset()

    @abstractmethod
    def plan(self, survey: Survey) -> np.ndarray:
        """A route from the present position that the remaining range pays for."""

    def reset(self) -> None:
        self._route = np.empty((0, 2), np.int64)
        self._place = 0  # in the route, for a UAV with momentum
        self._moves_before = 0  # flown before the route began
        self._stops: list[int] = []  # places in the route at which to measure, last first

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        survey = self._env.get_wrapper_attr("survey")
        return self._leg(survey) if survey.place is None else self._velocity(survey)

    def _velocity(self, survey: Survey) -> np.ndarray:
        """The stops are met only roughly, so it measures whenever it has fallen behind them."""
        if not self._stops or survey.flown_m == 0 or self._place == len(self._route) - 1:
            self._route, self._place = self.plan(survey), 0
            self._stops = _stops(self._route, survey)
        self._place = pilot.nearest_place(self._route, self._place, survey)
        due = self._stops[min(survey.samples_left, len(self._stops)) - 1] if self._stops else 0
        # With one sample a step, it must not pass two stops in one.
        end = max(due, self._place + 1) if due - self._place < CELLS_PER_STEP else len(self._route)
        velocity = pilot.steer(self._route[self._place : end + 1], survey, self._settings)
        measures = due - self._place < CELLS_PER_STEP
        return np.array([*velocity, 1 if measures else -1], np.float32)

    def _leg(self, survey: Survey) -> int:
        place = len(survey.path) - 1 - self._moves_before
        if not 0 <= place < len(self._route) or tuple(self._route[place]) != survey.position:
            self._stops = []  # a new episode, or someone else has flown the UAV
        while self._stops and self._stops[-1] <= place:
            self._stops.pop()
        if not self._stops:
            self._route, self._moves_before, place = self.plan(survey), len(survey.path) - 1, 0
            self._stops = _stops(self._route, survey)
        if not self._stops:  # nothing new is in reach, so let the range run out
            return encode_action(UP, True, LEG_LENGTHS - 1)

        moves = np.diff(self._route[place : self._stops[-1] + 1], axis=0)
        turns = np.flatnonzero((moves != moves[0]).any(1))
        straight = int(turns[0]) if len(turns) else len(moves)
        k = min(straight.bit_length(), LEG_LENGTHS) - 1
        while k and 2**k * survey.cell_m > self._settings.longest_leg_m():
            k -= 1
        return encode_action(DIRECTION_OF[tuple(moves[0])], 2**k == len(moves), k)


def _stops(route: np.ndarray, survey: Survey) -> list[int]:
    """Evenly spaced among the places where the route first meets a cell that has no sample."""
    known = len(survey.cells)
    _, first = np.unique(np.concatenate([survey.cells, route[1:]]), axis=0, return_index=True)
    fresh = np.sort(first[first >= known]) - known + 1
    count = min(survey.samples_left, len(fresh))
    return [int(fresh[len(fresh) * (count - k) // count - 1]) for k in range(count)]
