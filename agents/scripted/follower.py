"""Flying a planned route through `env.step`, with the samples spread evenly along it."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np

from uavradio_env.flight.actions import COL_STEP, LEG_LENGTHS, ROW_STEP, UP, encode_action
from uavradio_env.flight.survey import Survey

DIRECTION_OF = {move: way for way, move in enumerate(zip(ROW_STEP, COL_STEP, strict=True))}


class RouteFollower(ABC):
    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        self._env = env
        self.turn_cost_m = env.get_wrapper_attr("core").settings.turn_cost_m
        self.reset()

    @abstractmethod
    def plan(self, survey: Survey) -> np.ndarray:
        """A route from the present position that the remaining range pays for."""

    def reset(self) -> None:
        self._route = np.empty((0, 2), np.int64)
        self._moves_before = 0  # flown before the route began
        self._stops: list[int] = []  # places in the route at which to measure, last first

    def act(self, observation: dict[str, np.ndarray]) -> int:
        survey = self._env.get_wrapper_attr("survey")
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
        while (
            k and 2**k * survey.cell_m > self._env.get_wrapper_attr("core").settings.longest_leg_m()
        ):
            k -= 1
        return encode_action(DIRECTION_OF[tuple(moves[0])], 2**k == len(moves), k)


def _stops(route: np.ndarray, survey: Survey) -> list[int]:
    """Evenly spaced among the places where the route first meets a cell that has no sample."""
    known = len(survey.cells)
    _, first = np.unique(np.concatenate([survey.cells, route[1:]]), axis=0, return_index=True)
    fresh = np.sort(first[first >= known]) - known + 1
    count = min(survey.samples_left, len(fresh))
    return [int(fresh[len(fresh) * (count - k) // count - 1]) for k in range(count)]
