"""The paper's Algorithm 1 as an agent, one cell a step."""

from typing import Any

import gymnasium
import numpy as np

from uavradio_env.flight.actions import NO_HEADING, encode_action
from uavradio_env.flight.chance import new_chance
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


def st_tbs(
    env: gymnasium.Env[Any, Any],
    rng: np.random.Generator,
    persistence: float = walk.PERSISTENCE,
    trigger: float = walk.TRIGGER,
) -> Walker:
    return Walker(env, rng, walk.st_tbs_walk(persistence, trigger))


def l_tbs(
    env: gymnasium.Env[Any, Any],
    rng: np.random.Generator,
    persistence: float = walk.PERSISTENCE,
    interval: int = walk.INTERVAL,
) -> Walker:
    return Walker(env, rng, walk.l_tbs_walk(persistence, interval))
