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
    """The `Rules`, which a UAV knows, and the parts that stand round them."""

    task: str = PAPER
    """The name or id of the preset that gives whatever is left out. `gym.make`'s id sets it."""
    maps: Maps = "urban"
    """As for `open_maps`, and so is `split`."""
    split: str = "auto"
    reuse_cities: bool = False
    """Draw the episodes of a large train split from a few layouts at a time, which is faster."""
    transmitters_known: bool = False
    """Tell the estimator and the agents where each map's transmitters stand, if it has any."""
    no_fly: np.ndarray | None = None
    """An (H, W) mask of cells that are mapped but may not be entered. By default each map's own."""
    estimator: str | os.PathLike[str] | Estimator | Belief | None = "default"
    """A name or folder for `load_estimator`, an `Estimator`, a `Belief`, or None."""
    objective: str | Objective | Callable[..., float] = "map"
    """Or "locate", "outage,threshold_dbm=-90", "hunt", or a function of (estimate, truth)."""
    actions: str = "legs"
    """Or "waypoints", by which a step flies to a place and measures, or their discrete "ring"."""
    reward: str = "improvement"
    """Or "final", which pays the same sum on the last step, or "log"."""
    observation: str | OwnObservation = "map"
    """Or "vector", "features", or a function of (survey, estimate) with an attribute `space`."""
    device: str = "cpu"
    """Where a neural estimator runs."""
    render_mode: str | None = None
    """Or "human" or "rgb_array"."""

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
