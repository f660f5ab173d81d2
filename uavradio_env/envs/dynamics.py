"""The kinds of motion: what an action is, and which compiled step it drives."""

from typing import Any

import numpy as np
from gymnasium import spaces

from uavradio_env.flight.actions import ACTIONS, VOLUME_ACTIONS
from uavradio_env.flight.legs import step_legs
from uavradio_env.flight.places import ring
from uavradio_env.flight.point_mass import TICKS, step_point_masses
from uavradio_env.flight.rules import VOLUME_RULES
from uavradio_env.flight.waypoints import MOST_LEGS, step_waypoints
from uavradio_env.presets import CONTINUOUS_ENV_ID, ENV_ID, VOLUME, VOLUME_ENV_ID

INT64 = np.dtype(np.int64)


class Legs:
    env_id, has_momentum = ENV_ID, False
    axes = 2  # of a cell
    actions = ACTIONS
    foreign_rules: tuple[str, ...] = ("speed_m_s", "acceleration_m_s2", "sensor_hz", *VOLUME_RULES)
    waypoints_per_step = 1
    separation_margin = 0.0
    step = staticmethod(step_legs)

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(self.actions)

    def checked(self, actions: Any, team: tuple[int, ...]) -> np.ndarray:
        """A copy, indexed [env, uav]. The compiled step checks the range, which is faster."""
        array = np.array(actions, ndmin=2)
        if array.shape == team and array.dtype is INT64:
            return array
        if array.dtype.kind not in "iu" or array.size != team[0] * team[1]:
            raise ValueError(
                f"Expected {team[0] * team[1]} integer action(s) from 0 to {self.actions - 1}, "
                f"but got {array.dtype} of shape {np.shape(actions)}."
            )
        return array.astype(np.int64, copy=False).reshape(team)


class LegsAndClimbs(Legs):
    env_id, axes, actions = VOLUME_ENV_ID, 3, VOLUME_ACTIONS
    foreign_rules = ("range_m", "acceleration_m_s2", "sensor_hz")


class PointMass:
    env_id, has_momentum = CONTINUOUS_ENV_ID, True
    axes = 2
    foreign_rules: tuple[str, ...] = ("max_leg_m", "turn_cost_m", *VOLUME_RULES)
    waypoints_per_step = 2 * TICKS
    separation_margin = 2**0.5  # cells, so that the UAVs' cells keep the separation too
    step = staticmethod(step_point_masses)

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Box(-1, 1, (3,), np.float32)

    def checked(self, actions: Any, team: tuple[int, ...]) -> np.ndarray:
        return _checked_box(actions, team, ("down", "right", "measure"))


class Waypoints:
    """It has the rules of the `legs` that its ways are made of."""

    has_momentum, waypoints_per_step, separation_margin = False, MOST_LEGS, 0.0
    step = staticmethod(step_waypoints)

    def __init__(self, legs: Legs) -> None:
        self.env_id, self.axes, self.foreign_rules = legs.env_id, legs.axes, legs.foreign_rules

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Box(-1, 1, (self.axes,), np.float32)

    def checked(self, actions: Any, team: tuple[int, ...]) -> np.ndarray:
        return _checked_box(actions, team, ("down", "right", "up")[: self.axes])


class Ring(Waypoints):
    """Each action is the number of one waypoint action."""

    def __init__(self, legs: Legs) -> None:
        super().__init__(legs)
        self._places = ring(self.axes)
        self.actions = len(self._places)

    action_space, checked = Legs.action_space, Legs.checked

    def step(self, arrays: Any, maps: Any, actions: np.ndarray, moving: np.ndarray) -> bool:
        is_valid = 0 <= actions.min() <= actions.max() < self.actions
        return is_valid and step_waypoints(arrays, maps, self._places[actions], moving)


def _checked_box(actions: Any, team: tuple[int, ...], parts: tuple[str, ...]) -> np.ndarray:
    """A float32 copy that is clipped to [-1, 1], and indexed [env, uav, part]."""
    array, count = np.asarray(actions), len(parts)
    is_whole = array.shape[-1:] == (count,) and array.size == count * team[0] * team[1]
    if not (is_whole and array.dtype.kind in "iuf" and np.isfinite(array).all()):
        raise ValueError(
            f"Expected {team[0] * team[1]} action(s) of {('two', 'three')[count - 2]} finite "
            f"numbers ({', '.join(parts)}), but got {array!r}."
        )
    return array.reshape(*team, count).clip(-1, 1).astype(np.float32, order="C")


Dynamics = Legs | PointMass | Waypoints


def owner_of(rule: str) -> str:
    """The first id that has it."""
    kinds = Legs(), PointMass(), LegsAndClimbs()
    return next(kind.env_id for kind in kinds if rule not in kind.foreign_rules)


def for_task(dynamics: Dynamics, task: str, actions: str) -> Dynamics:
    """An adapter says whether the UAV has momentum, and the task whether it climbs.

    A UAV stops at each waypoint, so with those its momentum plays no part.
    """
    legs = LegsAndClimbs() if task == VOLUME else Legs()
    if actions != "legs":
        return Ring(legs) if actions == "ring" else Waypoints(legs)
    if task == VOLUME and dynamics.has_momentum:
        raise ValueError(f"{VOLUME_ENV_ID} is flown in legs. It has no continuous form.")
    return dynamics if dynamics.has_momentum else legs
