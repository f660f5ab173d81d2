"""The registered tasks: each is the one environment, with these settings for those left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from uavradio_env.arguments import checks

ENV_ID = "UAVRadioMap-v0"
CONTINUOUS_ENV_ID = "UAVRadioMapContinuous-v0"
VOLUME_ENV_ID = "UAVRadioMap3D-v0"
PAPER, LOCATE, HUNT, VOLUME, MEASURED = "paper", "locate", "hunt", "3d", "measured"


@dataclass(frozen=True)
class Preset:
    env_id: str
    policy: str  # the folder in agents/weights that "ppo" stands for
    settings: Mapping[str, Any]
    v1: Mapping[str, Any] | None = None  # what its -v1 id sets besides, if it has one
    range_cells: int = 1500  # what range_m="auto" stands for


_UNKNOWNS = "placement=anywhere,power_std_db=6,shadowing_db=2"
_SEARCH = {
    "maps": f"urban,size=256,{_UNKNOWNS}",
    "samples": 12,
    "noise_db": 2.0,
    "clip_readings": False,
}
_WIDE_SURVEY = {
    "maps": f"urban,size=512,{_UNKNOWNS}",
    "samples": 10,
    "noise_db": 1.0,
    "clip_readings": False,
}
# The interface on which stock algorithms learn
V1_SETTINGS: dict[str, Any] = {
    "actions": "waypoints",
    "observation": "features",
    "reward": "log",
    "reuse_cities": True,
}
_HUNT = {
    "maps": "urban,size=256,transmitters=2,extra_transmitters=2,placement=anywhere,"
    "power_std_db=3,shadowing_db=2",
    "noise_db": 1.0,
    "samples": 48,
    "objective": "hunt",
    "estimator": None,
}
_MEASURED = {"maps": "measured", "samples": 24}
# Mapping a volume gains little from the readings or from height, and finding its transmitter does.
_SEARCH_ALOFT = {"objective": "locate,cap_m=50", "samples": 16, "battery_j": 18_000.0}
PRESETS = {
    PAPER: Preset(ENV_ID, "ppo", {}),
    "sparse": Preset("UAVRadioMapSparse-v0", "ppo-sparse", _WIDE_SURVEY, V1_SETTINGS, 1200),
    LOCATE: Preset(
        "UAVRadioLocate-v0", "ppo-locate", _SEARCH | {"objective": "locate"}, V1_SETTINGS, 600
    ),
    "outage": Preset(
        "UAVRadioOutage-v0", "ppo-outage", _WIDE_SURVEY | {"objective": "outage"}, V1_SETTINGS, 1200
    ),
    VOLUME: Preset(
        VOLUME_ENV_ID,
        "ppo-3d",
        {"maps": "city", "battery_j": 40_000.0},
        V1_SETTINGS | _SEARCH_ALOFT,
    ),
    HUNT: Preset("UAVRadioHunt-v0", "ppo-hunt", _SEARCH | _HUNT | V1_SETTINGS, range_cells=1200),
    MEASURED: Preset("UAVRadioMapMeasured-v0", "ppo", _MEASURED | V1_SETTINGS, range_cells=120),
}
V1_IDS = {name: one.env_id.replace("-v0", "-v1") for name, one in PRESETS.items() if one.v1}
TASK_OF_ID = {CONTINUOUS_ENV_ID: PAPER} | {one.env_id: name for name, one in PRESETS.items()}
TASK_OF_ID |= {env_id: name for name, env_id in V1_IDS.items()}


def task_name(task: Any) -> str:
    """The key in `PRESETS`, from that or an id."""
    task = checks.one_of("task", task, [*PRESETS, *TASK_OF_ID])
    return TASK_OF_ID.get(task, task)


def with_preset(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The environment's arguments, with their task's settings for those that were left out."""
    given = checks.one_of("task", arguments.get("task", PAPER), [*PRESETS, *TASK_OF_ID])
    name = task_name(given)
    return {**PRESETS[name].settings, **v1_settings(given), **arguments, "task": name}


def v1_settings(env_id: str) -> Mapping[str, Any]:
    """What a -v1 id sets beyond its task's settings. Any other id sets nothing."""
    return PRESETS[task_name(env_id)].v1 or {} if env_id in V1_IDS.values() else {}


def env_id_of(task: str, continuous: bool = False, actions: str = "legs") -> str:
    """With momentum, every task is flown as the continuous id with the argument `task`."""
    name = task_name(task)
    if actions == "waypoints" and name in V1_IDS:
        return V1_IDS[name]
    return CONTINUOUS_ENV_ID if continuous or task == CONTINUOUS_ENV_ID else PRESETS[name].env_id
