"""The environment's settings as words, for command lines and run folders."""

from dataclasses import dataclass, field, replace
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any

from agents.registry import policy_folder
from rme_models import load_estimator
from uavradio_env import CONTINUOUS_ENV_ID, Objective, make_alone_or_team
from uavradio_env.arguments import checks, naming
from uavradio_env.flight.rules import Rules
from uavradio_env.maps.opening import open_held_out, open_to_watch
from uavradio_env.objectives.registry import make_objective
from uavradio_env.presets import PAPER, env_id_of, with_preset


class _FilledIn(type):
    """A dataclass cannot tell what was left out, so the preset is applied on the way in."""

    def __call__(cls: Any, *given: Any, **options: Any) -> Any:
        filled = with_preset(dict(zip(cls.__match_args__, given, strict=False)) | options)
        if options.get("task") == CONTINUOUS_ENV_ID:
            filled["continuous"] = True
        if filled.get("estimator", "") is None:
            filled["estimator"] = "none"
        filled.pop("reuse_cities", None)  # a command chooses its own maps
        return super().__call__(**filled)


@dataclass(frozen=True)
class Task(Rules, metaclass=_FilledIn):
    """The survey to fly. With --task before it, --help shows that task's defaults."""

    task: str = field(default=PAPER, kw_only=True)
    """paper, sparse, locate, outage, hunt, 3d, measured, or an id. It sets whatever is left out."""
    maps: str = "urban"
    """urban, aerial, city, measured, a dataset's folder or zip, .h5, .npz or GeoTIFF."""
    split: str = "auto"
    """all, train, val or test. auto is train for training and collecting, and otherwise test."""
    range_m: tuple[float, ...] = field(default=(), kw_only=True)
    """Metres that each UAV may fly, or two numbers to draw them between. If empty, 1,500 cells,
    or 600 on locate and 1,200 on sparse and outage."""
    continuous: bool = False
    """Fly UAVRadioMapContinuous-v0, whose UAV has momentum."""
    estimator: str = "default"
    """default, filter-net, family-net, volume-net, accurate, radiounet-random,
    radiounet-st-tbs, kriging, cubic, gp, a trained folder, none, or your own as module:Class."""
    objective: str = "map"
    """map, locate, outage (as in outage,threshold_dbm=-90), hunt, or your own as module:name."""
    observation: str | None = None
    """features, or your own as module:name, for a policy to learn from and for your agents to be
    shown."""
    actions: str = field(default="legs", kw_only=True)
    """legs, waypoints, or their discrete form, ring."""
    reward: str = field(default="improvement", kw_only=True)
    """improvement, final or log, for the rollouts that are recorded."""
    transmitters_known: bool = field(default=False, kw_only=True)
    """Tell the estimator and the agents where the transmitters stand."""

    def __post_init__(self) -> None:
        checks.settings(self)  # the environment checks the values

    @property
    def env_id(self) -> str:
        return env_id_of(self.task, self.continuous, self.actions)

    @property
    def has_own_observation(self) -> bool:
        return self.observation not in (None, "features")

    @property
    def is_scored(self) -> bool:
        """Whether its flights have an error, and so a reward."""
        return self.estimator != "none" or self.make_objective().has_flight_error

    def make_objective(self) -> Objective:
        return make_objective(_function_from("objective", self.objective))

    def policy_folder(self, name: str) -> Path | None:
        """Where the weights are that this agent flies the task with, if it has any."""
        return policy_folder(name, self.task, self.objective, self.uavs)

    def left_out(self) -> "Task":
        """The values that a command line need not spell out."""
        return replace(Task(task=self.task), task=PAPER)

    def env_arguments(self) -> dict[str, Any]:
        """The arguments of `make_env`, with the user's own code imported."""
        if self.has_own_observation and not naming.is_own(str(self.observation).partition(",")[0]):
            raise ValueError(
                "--observation takes features or module:name. Each agent asks for map or vector "
                "by itself."
            )
        return vars(self) | {
            "range_m": self.range_m or "auto",
            "estimator": estimator_from(self.estimator),
            "objective": _function_from("objective", self.objective),
            "observation": _function_from("observation", self.observation or "map"),
        }

    def test_arguments(self, scored: bool = False) -> dict[str, Any]:
        """As `env_arguments`, but the split "auto" means the maps that training does not see.

        A file of training maps alone may be watched, but is `scored` only if its split is named.
        """
        maps = (open_held_out if scored else open_to_watch)(self.maps, self.split)
        return self.env_arguments() | {"maps": maps, "split": "all"}


def estimator_from(word: str) -> Any:
    """What a word on the command line stands for. A name from a file must never come this way."""
    if naming.is_own(word.partition(",")[0]):
        name, options = naming.with_options(word)
        return checks.call(name, naming.own("estimator", name), **options)
    folder, _, network = word.partition(",network=")
    if network:
        return load_estimator(folder, network=network)
    return None if word == "none" else word


def _function_from(kind: str, word: str) -> Any:
    """The user's function or an instance of their class, with any options. Other words stay."""
    if not naming.is_own(word.partition(",")[0]):
        return word
    name, options = naming.with_options(word)
    found = naming.own(kind, name)
    bound = _WithOptions(checks.call, name, found, **options)
    if isinstance(found, type):
        return bound()
    return update_wrapper(bound, found) if options else found


class _WithOptions(partial[Any]):
    """On the way to a worker, a plain `partial` would lose the attributes of the user's function,
    such as `reward_scale`. A subclass is pickled whole."""


def make_env(continuous: bool = False, **arguments: Any) -> Any:
    """A Gymnasium environment, or for a team, a PettingZoo one."""
    return make_alone_or_team(env_id_of(arguments.get("task", PAPER), continuous), **arguments)
