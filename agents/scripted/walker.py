"""The paper's Algorithm 1 as an agent, one cell a step. In a volume it has six directions."""

import operator
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from agents.routing.budget import budgeted
from uavradio_env.agent import Agent
from uavradio_env.flight.actions import COL_STEP, NO_HEADING, ROW_STEP, encode_action
from uavradio_env.flight.places import waypoint_action
from uavradio_env.flight.point_mass import CELLS_PER_STEP
from uavradio_env.flight.rng import new_rng_state
from uavradio_env.flight.survey import Survey
from uavradio_env.sampling import walk

SPARE_SHARE, SPARE_MOVES = 0.03, 4  # for the samples that walls and repeated cells put off
USUAL_MOVES, USUAL_COST = 40, 120  # in a volume, until its own flight shows what moves cost

Env = gymnasium.Env[Any, Any]
Rule = Callable[[Survey, int], walk.Walk]  # also given the moves since the last sample


class Walker:
    """Flies a walk whose settings `rule` gives anew at each move."""

    def __init__(self, env: Env, rng: np.random.Generator, rule: Rule) -> None:
        self._env, self._rule, self._rng_state = env, rule, new_rng_state(rng)
        self.reset()

    def reset(self) -> None:
        self._heading, self._moves = NO_HEADING, 0  # the steps since the last sample
        self._legs, self._samples_left = 1, 0

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        survey = self._env.get_wrapper_attr("survey")
        if len(survey.waypoints) == self._legs:  # the last move met a wall
            self._heading = NO_HEADING
        else:
            self._moves = 0 if survey.samples_left < self._samples_left else self._moves + 1
        self._legs, self._samples_left = len(survey.waypoints), survey.samples_left
        directions = 6 if survey.blocked.ndim == 3 and len(survey.blocked) > 1 else 4
        self._heading, measure = walk.choose_move(
            directions,
            *self._rule(survey, self._moves),
            self._heading,
            self._moves,
            self._rng_state,
        )
        return encode_action(self._heading, measure)


class PointMassWalker(Walker):
    """The same walk in the continuous environment, where a step stands for eight moves."""

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        survey = self._env.get_wrapper_attr("survey")
        legs, rule = len(survey.waypoints), self._rule(survey, self._moves * CELLS_PER_STEP)
        self._heading, measure = walk.choose_move(
            4,
            rule.persistence**CELLS_PER_STEP,
            1 - (1 - rule.trigger) ** CELLS_PER_STEP,
            max(round(rule.interval / CELLS_PER_STEP), 1),
            self._heading if legs > self._legs else NO_HEADING,
            self._moves,
            self._rng_state,
        )
        self._moves, self._legs = 0 if measure else self._moves + 1, legs
        direction = (ROW_STEP[self._heading], COL_STEP[self._heading])
        return np.array([*direction, 1 if measure else -1], np.float32)


class WaypointWalker(Walker):
    """It walks to the next sample in its head, and names that cell. The way there is no longer."""

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        survey = self._env.get_wrapper_attr("survey")
        closed, cell, moves = survey.obstacles, survey.position, 0
        directions, rule = 6 if closed.ndim == 3 and len(closed) > 1 else 4, self._rule(survey, 0)
        steps, sampled = (
            walk.STEPS[:, -closed.ndim :].tolist(),
            set(map(tuple, survey.cells.tolist())),
        )
        for _ in range(int(survey.range_left_m / survey.cell_m)):
            self._heading, measure = walk.choose_move(
                directions, *rule, self._heading, moves, self._rng_state
            )
            to = tuple(map(operator.add, cell, steps[self._heading]))
            if min(to) < 0 or any(map(operator.ge, to, closed.shape)) or closed[to]:
                self._heading = NO_HEADING
                continue
            cell, moves = to, moves + 1
            if measure and cell not in sampled:
                break
        return waypoint_action(survey, cell, self._env.get_wrapper_attr("actions"))


def st_tbs(
    env: Env,
    rng: np.random.Generator,
    persistence: float = walk.PERSISTENCE,
    trigger: float = walk.TRIGGER,
) -> Agent:
    """The paper's ST-TBS, which samples with the probability `trigger` at each move."""
    rule = walk.st_tbs_walk(persistence, trigger)
    return _walker(env, rng, lambda *_: rule)


def l_tbs(
    env: Env,
    rng: np.random.Generator,
    persistence: float = walk.PERSISTENCE,
    interval: int = walk.INTERVAL,
) -> Agent:
    """The paper's L-TBS, which samples every `interval` moves."""
    rule = walk.l_tbs_walk(persistence, interval)
    return _walker(env, rng, lambda *_: rule)


def fitted_st_tbs(
    env: Env, rng: np.random.Generator, persistence: float = walk.PERSISTENCE
) -> Agent:
    """ST-TBS, with the trigger set at every move so that the samples and the range end together."""
    rule = walk.st_tbs_walk(persistence)
    return _walker(env, rng, lambda survey, _: rule._replace(trigger=1 / _spacing(survey, 0)))


def fitted_l_tbs(
    env: Env, rng: np.random.Generator, persistence: float = walk.PERSISTENCE
) -> Agent:
    """L-TBS, with the interval set at every move so that the samples and the range end together."""
    rule = walk.l_tbs_walk(persistence)
    return _walker(env, rng, lambda *now: rule._replace(interval=int(_spacing(*now))))


def _spacing(survey: Survey, moves_since_sample: int) -> float:
    """The moves between samples at which the samples and the range would end together."""
    reach_m = (survey := budgeted(survey)).reach_m
    if survey.blocked.ndim == 3:  # a climb is one move, and costs as much as many
        made, spent = len(survey.waypoints), (survey.range_m - survey.range_left_m) / survey.cell_m
        reach_m = survey.range_left_m * (made + USUAL_MOVES) / (spent + USUAL_COST)
    moves = (1 - SPARE_SHARE) * reach_m / survey.cell_m - SPARE_MOVES
    if survey.home is not None:  # and as much again for the buildings on the way
        moves -= 2 * np.abs(np.subtract(survey.position, survey.home)).sum()
    return max((moves + moves_since_sample) / max(survey.samples_left, 1), 1.0)


def _walker(env: Env, rng: np.random.Generator, rule: Rule) -> Agent:
    if env.get_wrapper_attr("actions") != "legs":
        return WaypointWalker(env, rng, rule)
    return (PointMassWalker if env.action_space.shape == (3,) else Walker)(env, rng, rule)
