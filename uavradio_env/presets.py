"""The registered tasks: each is the one environment, with these settings for those left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from uavradio_env.arguments import checks

ENV_ID = "UAVRadioMap-v0"
CONTINUOUS_ENV_ID = "UAVRadioMapContinuous-v0"
VOLUME_ENV_ID = "UAVRadioMap3D-v0"
PAPER, LOCATE, VOLUME = "paper", "locate", "3d"


@dataclass(frozen=True)
class Preset:
    env_id: str
    policy: str  # the folder in agents/weights that "ppo" stands for
    settings: Mapping[str, Any]
    in_suite: Mapping[str, Any] = field(default_factory=dict)  # what the suite sets besides
    range_cells: int = 1500  # what range_m="auto" stands for
    blind: tuple[str, ...] = ("lawnmower", "spiral", "coverage")  # the best of them scores 0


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
PRESETS = {
    PAPER: Preset(ENV_ID, "ppo", {}, in_suite={"range_m": 125.0}),
    "sparse": Preset("UAVRadioMapSparse-v0", "ppo-sparse", _WIDE_SURVEY, range_cells=1200),
    LOCATE: Preset(
        "UAVRadioLocate-v0", "ppo-locate", _SEARCH | {"objective": "locate"}, range_cells=600
    ),
    "outage": Preset(
        "UAVRadioOutage-v0", "ppo-outage", _WIDE_SURVEY | {"objective": "outage"}, range_cells=1200
    ),
    VOLUME: Preset(
        VOLUME_ENV_ID,
        "ppo-3d",
        {"maps": "city", "battery_j": 40_000.0},
        in_suite={"battery_j": 10_000.0},
    ),
}
# Each task but the paper's has a second id, which is its first with these defaults.
V1_SETTINGS = {
    "actions": "waypoints",
    "observation": "features",
    "reward": "log",
    "reuse_cities": True,
}
V1_IDS = {name: one.env_id.replace("-v0", "-v1") for name, one in PRESETS.items() if name != PAPER}
TASK_OF_ID = {CONTINUOUS_ENV_ID: PAPER} | {one.env_id: name for name, one in PRESETS.items()}
TASK_OF_ID |= {env_id: name for name, env_id in V1_IDS.items()}


def task_name(task: Any) -> str:
    """The key in `PRESETS`, from that or an id."""
    task = checks.one_of("task", task, [*PRESETS, *TASK_OF_ID])
    return TASK_OF_ID.get(task, task)


def with_preset(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The environment's arguments, with their task's settings for those that were left out."""
    given = checks.one_of("task", arguments.get("task", PAPER), [*PRESETS, *TASK_OF_ID])
    name, interface = task_name(given), V1_SETTINGS if given in V1_IDS.values() else {}
    return {**PRESETS[name].settings, **interface, **arguments, "task": name}


def env_id_of(task: str, continuous: bool = False, actions: str = "legs") -> str:
    """With momentum, every task is flown as the continuous id with the argument `task`."""
    name = task_name(task)
    if actions == "waypoints" and name in V1_IDS:
        return V1_IDS[name]
    return CONTINUOUS_ENV_ID if continuous or task == CONTINUOUS_ENV_ID else PRESETS[name].env_id
