"""Radio maps, flights over them, and the Gymnasium environment. Importing this registers it."""

from typing import TYPE_CHECKING, Any

import gymnasium

from uavradio_env.estimation.belief import Belief
from uavradio_env.estimation.estimate import Draws, Estimate
from uavradio_env.estimation.estimator import Estimator
from uavradio_env.fieldwork.logs.log import read_log
from uavradio_env.maps.opening import open_maps
from uavradio_env.maps.packed import pack_maps
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.radio_volume import RadioVolume
from uavradio_env.maps.site import Site
from uavradio_env.objectives.objective import Objective
from uavradio_env.presets import (
    CONTINUOUS_ENV_ID,
    ENV_ID,
    TASK_OF_ID,
    VOLUME,
    VOLUME_ENV_ID,
    v1_settings,
)
from uavradio_env.sampling.samplers import draw_samples, read_samples
from uavradio_env.simulation.antennas import SectorAntenna
from uavradio_env.simulation.map_physics.dominant_path import simulate_signal
from uavradio_env.simulation.volume_physics.over_roofs import simulate_volume

if TYPE_CHECKING:
    from uavradio_env.envs.team import SurveyParallelEnv

__all__ = [
    "CONTINUOUS_ENV_ID",
    "ENV_ID",
    "VOLUME_ENV_ID",
    "Belief",
    "Draws",
    "Estimate",
    "Estimator",
    "Objective",
    "RadioMap",
    "RadioVolume",
    "SectorAntenna",
    "Site",
    "draw_samples",
    "open_maps",
    "pack_maps",
    "parallel_env",
    "read_log",
    "read_samples",
    "simulate_signal",
    "simulate_volume",
]

for _id, _task in TASK_OF_ID.items():
    _single, _vector = f"tasks:{_task.title()}Env", "vector:SurveyVectorEnv"
    _defaults = {"task": _task, **v1_settings(_id)}
    if _id == ENV_ID:
        _single = "single:SurveyEnv"
    elif _task == VOLUME:
        _single, _vector = "volume:VolumeSurveyEnv", "volume:VolumeSurveyVectorEnv"
    elif _id == CONTINUOUS_ENV_ID:
        _single, _vector = "continuous:ContinuousSurveyEnv", "continuous:ContinuousSurveyVectorEnv"
    gymnasium.register(
        _id,
        entry_point=f"uavradio_env.envs.{_single}",
        vector_entry_point=f"uavradio_env.envs.{_vector}",
        kwargs=_defaults,
    )


def parallel_env(env_id: str = ENV_ID, **arguments: Any) -> "SurveyParallelEnv":
    """Any id's task for a team of `uavs`, as a PettingZoo `ParallelEnv`.

    It takes `gym.make`'s arguments. `samples`, `range_m` and `battery_j` are for each UAV.
    """
    from uavradio_env.envs.team import SurveyParallelEnv

    return SurveyParallelEnv(env_id, **arguments)


def make_alone_or_team(env_id: str, **arguments: Any) -> Any:
    """A Gymnasium environment, or with several `uavs` a PettingZoo one."""
    if arguments.get("uavs", 1) != 1:
        return parallel_env(env_id, **arguments)
    # Given the id itself, Gymnasium would call a -v0 out of date.
    return gymnasium.make(gymnasium.spec(env_id), **arguments)
