"""The paper's Algorithm 1 as an agent, one cell a step."""

from typing import Any

import gymnasium
import numpy as np

from uavradio_env.agent import Agent
from uavradio_env.flight.actions import COL_STEP, NO_HEADING, ROW_STEP, encode_action
from uavradio_env.flight.chance import new_chance
from uavradio_env.flight.gliding import CELLS_PER_STEP
from uavradio_env.sampling import walk


class Walker:
    def __init__(
        self, env: gymnasium.Env[Any, Any], rng: np.random.Generator, rule: walk.Walk
    ) -> None:
        self._env, self._rule, self._chance = env, rule, new_chance(rng)
        self.reset()

    def reset(self) -> None:
        self._heading, self._moves = NO_HEADING, 0
        self._legs, self._samples = 1, 0

    def act(self, observation: dict[str, np.ndarray]) -> int:
        survey = self._env.get_wrapper_attr("survey")
        if len(survey.waypoints) == self._legs:  # the last move met a wall
            self._heading = NO_HEADING
        else:
            self._moves = 0 if len(survey.cells) > self._samples else self._moves + 1
        self._legs, self._samples = len(survey.waypoints), len(survey.cells)
        self._heading, measure = walk.choose_move(
            *self._rule, self._heading, self._moves, self._chance
        )
        return encode_action(self._heading, measure)


class GlidingWalker:
    """The same walk in the continuous environment, where a step stands for eight moves."""

    def __init__(
        self, env: gymnasium.Env[Any, Any], rng: np.random.Generator, rule: walk.Walk
    ) -> None:
        self._env, self._chance = env, new_chance(rng)
        self._rule = walk.Walk(
            rule.persistence**CELLS_PER_STEP,
            1 - (1 - rule.trigger) ** CELLS_PER_STEP,
            max(round(rule.interval / CELLS_PER_STEP), 1),
        )
        self.reset()

    def reset(self) -> None:
        self._heading, self._steps, self._cells = NO_HEADING, 0, 0

    def act(self, observation: dict[str, np.ndarray]) -> np.ndarray:
        cells = len(self._env.get_wrapper_attr("survey").waypoints)
        heading = self._heading if cells > self._cells else NO_HEADING
        self._heading, measure = walk.choose_move(*self._rule, heading, self._steps, self._chance)
        self._steps, self._cells = 0 if measure else self._steps + 1, cells
        direction = (ROW_STEP[self._heading], COL_STEP[self._heading])
        return np.array([*direction, 1 if measure else -1], np.float32)


def _walker(env: gymnasium.Env[Any, Any], rng: np.random.Generator, rule: walk.Walk) -> Agent:
    return (GlidingWalker if env.action_space.shape == (3,) else Walker)(env, rng, rule)


def st_tbs(
    env: gymnasium.Env[Any, Any],
    rng: np.random.Generator,
    persistence: float = walk.PERSISTENCE,
    trigger: float = walk.TRIGGER,
) -> Agent:
    return _walker(env, rng, walk.st_tbs_walk(persistence, trigger))


def l_tbs(
    env: gymnasium.Env[Any, Any],
    rng: np.random.Generator,
    persistence: float = walk.PERSISTENCE,
    interval: int = walk.INTERVAL,
) -> Agent:
    return _walker(env, rng, walk.l_tbs_walk(persistence, interval))
