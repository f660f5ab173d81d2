"""The environment's arguments, checked."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.envs.own_observation import OwnObservation
from uavradio_env.estimation.belief import Belief
from uavradio_env.estimation.estimator import Estimator
from uavradio_env.flight.rules import Rules
from uavradio_env.maps.opening import Maps
from uavradio_env.objectives.objective import Objective
from uavradio_env.presets import PAPER, VOLUME

RENDER_MODES = ["human", "rgb_array"]
OBSERVATIONS = ("map", "vector", "features")


@dataclass(frozen=True, kw_only=True)
class Settings(Rules):
    """The arguments of `gym.make`, `gym.make_vec`, `make_vec_env` and `parallel_env`.

    The defaults shown here are those of the paper's task. `uavradio_env.presets.PRESETS` holds what
    each other task changes. A task's range is counted in cells, so it grows with other maps' cells.

    Some arguments can be changed later, by assigning to `env.unwrapped`, by `set_wrapper_attr` or
    by a batch's `set_attr`. They are `range_m`, `battery_j`, `separation_m`, the sensor's settings
    and the limits of motion, and they take effect at the next reset. Setting any other is refused.
    Stable-Baselines3's `set_attr` stops at the outermost wrapper. If that is your own class, use
    `env_method("set_wrapper_attr", "range_m", 100)`.

    A sequence of `maps` is asked again for every episode, so it may change or grow as a curriculum
    does. Replace a map or its arrays to change it. An edit within an array is noticed by `reset()`,
    but not by a batch's automatic resets.
    """

    task: str = PAPER
    """The name or id of the preset that gives whatever is left out. `gym.make`'s id sets it."""
    maps: Maps = "urban"
    """The source of maps: anything that `open_maps` takes."""
    split: str = "auto"
    """One of "train", "val", "test" or "all". "auto" is "train" if the maps have splits."""
    reuse_cities: bool = False
    """Draw the episodes of a large train split from a few layouts at a time, which is faster."""
    transmitters_known: bool = False
    """Tell the estimator and the agents where each map's transmitters stand, if it has any."""
    no_fly: np.ndarray | None = None
    """An (H, W) mask of cells that are mapped but may not be entered. By default each map's own."""
    estimator: str | os.PathLike[str] | Estimator | Belief | None = "default"
    """A name or folder for `load_estimator`, an `Estimator`, a `Belief`, or None."""
    objective: str | Objective | Callable[..., float] = "map"
    """The error to lower: "map", "locate", "outage", "hunt", or a function of (estimate, truth)."""
    actions: str = "legs"
    """How a step moves: by straight "legs", to "waypoints", or to one of a "ring" of waypoints."""
    reward: str = "improvement"
    """How the error's drop is paid: at each step as "improvement" or "log", or once as "final"."""
    observation: str | OwnObservation = "map"
    """What a policy sees: "map", "vector", "features", or a function of (survey, estimate)."""
    device: str = "cpu"
    """Where a neural estimator runs."""
    render_mode: str | None = None
    """With "human" a window opens, and with "rgb_array" `render` returns a frame."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.task == VOLUME and self.battery_j is None:
            raise ValueError("battery_j must be joules or (low, high), not None.")
        checks.one_of("reward", self.reward, ("improvement", "final", "log"))
        checks.one_of("actions", self.actions, ("legs", "waypoints", "ring"))
        checks.flag("reuse_cities", self.reuse_cities)
        checks.flag("transmitters_known", self.transmitters_known)
        if not callable(self.observation):
            checks.one_of("observation", self.observation, OBSERVATIONS)
        if self.render_mode is not None:
            checks.one_of("render_mode", self.render_mode, RENDER_MODES)

    def rules(self) -> Rules:
        return Rules(**{field.name: getattr(self, field.name) for field in fields(Rules)})
