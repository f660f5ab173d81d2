"""A team of UAVs as a PettingZoo `ParallelEnv`."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator
from gymnasium.utils import seeding
from pettingzoo import ParallelEnv

from uavradio_env.arguments import checks
from uavradio_env.envs.attributes import expose_settings, row_of
from uavradio_env.envs.core import SurveyCore
from uavradio_env.envs.observation import Observer
from uavradio_env.envs.single import SurveyEnv
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.flight.survey import Survey
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.rendering.viewer import Viewer

Each = dict[str, Any]  # by agent
SHARED = ("samples", "teammates")


class SurveyParallelEnv(ParallelEnv[str, Any, Any]):
    """The agents "uav_0", "uav_1", ... each fly as the UAV of `SurveyEnv` does.

    They share their samples, one belief and one reward, and never come nearer to each other than
    `separation_m`. A UAV whose samples or range are spent waits where it is, whatever its action.
    The episode ends for all at once, so each is paid the team's whole return.

    A team has up to 64 UAVs and 10,000 readings, and no cell is read twice. Starts are drawn one by
    one, or given as `options={"start": [(row, col), ...]}`. A team of one flies exactly the
    Gymnasium episode.

    A leg stops short, and is `collided`, where it would come within the separation of a teammate,
    or of the leg that a lower-numbered one flies in this step. With momentum, the ways on which
    they could brake stay apart by √2 cells more. The distance is measured through buildings too,
    and in a volume one UAV may pass over another.

    Each UAV observes what a single one does, with these differences:

    - `map` shows everyone's readings, and teammates as 64 in the position channel.
    - `samples` holds everyone's readings, in the order taken.
    - In `state`, a free run also ends at the separation from a teammate. So do the action masks.
    - `teammates` has a row share, a column share and whether it still flies, for each other UAV
      from the next one on.

    `record_episode` and `replay` take a team, and add an axis for the UAVs.
    """

    metadata = SurveyEnv.metadata | {"name": "uav_radio_map_v0", "is_parallelizable": True}

    def __init__(self, env_id: str, max_episode_steps: int | None = None, **arguments: Any) -> None:
        spec = gymnasium.spec(env_id.removeprefix("uavradio_env:"))
        dynamics = getattr(load_env_creator(str(spec.entry_point)), "dynamics", None)
        if dynamics is None:
            raise ValueError(f"{env_id} is not one of UAVRadioMap's environments.")
        self.core = core = SurveyCore(dynamics, 1, **(spec.kwargs | arguments))
        if max_episode_steps is not None:
            core.step_limit = checks.whole_number("max_episode_steps", max_episode_steps, 1)
        self.render_mode, self._viewer = core.settings.render_mode, Viewer(core)
        self.possible_agents = [f"uav_{number}" for number in range(core.settings.uavs)]
        self.agents: list[str] = []
        self.observation_spaces = {
            name: copy.deepcopy(core.observation_space) for name in self.possible_agents
        }
        self.action_spaces = {name: core.dynamics.action_space() for name in self.possible_agents}

        self._new_lists = partial(Observer, "vector", 1, core.rules[0], False, core.dynamics)
        parts = self._new_lists().space
        own = [space for key, space in parts.items() if key not in SHARED]
        self.state_space = spaces.flatten_space(
            spaces.Tuple([parts["samples"], *own * core.settings.uavs])
        )
        self._is_seeded = False  # until the first reset, so that copies fly their own maps

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    @property
    def surveys(self) -> dict[str, Survey]:
        """What each UAV knows."""
        return {name: self.core.survey(0, uav) for uav, name in enumerate(self.possible_agents)}

    @property
    def estimate(self) -> Estimate | None:
        return self.core.estimate(0)

    @property
    def radio_map(self) -> RadioMap:
        """The truth, for scoring and drawing."""
        return self.core.radio_map(0)

    def action_masks(self) -> Each:
        return {
            name: self.core.action_masks(0, uav) for uav, name in enumerate(self.possible_agents)
        }

    def reset(self, seed: int | None = None, options: Each | None = None) -> tuple[Each, Each]:
        if seed is not None or not self._is_seeded:
            self.core.seed(0, seeding.np_random(seed)[0], seed)
            self._is_seeded = True
        # PettingZoo's own test passes the option "options", and expects it to be ignored.
        self.core.reset(
            self.core.envs, {k: v for k, v in (options or {}).items() if k != "options"}
        )
        self.agents = self.possible_agents.copy()
        return self._observe()

    def step(self, actions: Each) -> tuple[Each, Each, Each, Each, Each]:
        core, names = self.core, self.agents
        if not names:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset().")
        if not isinstance(actions, Mapping) or actions.keys() != set(names):
            raise ValueError(
                f"Expected a dict with an action for each of {names}, not {actions!r}."
            )
        reward, flight = core.step([actions[name] for name in names]).item(), core.state.flights[0]
        ends = bool(flight["over"]), bool(flight["steps"] >= core.step_limit)
        self.agents = [] if any(ends) else names
        observations, infos = self._observe()
        rewards, terminations, truncations = (dict.fromkeys(names, one) for one in (reward, *ends))
        return observations, rewards, terminations, truncations, infos

    def state(self) -> np.ndarray:
        """For a central critic: the team's `samples`, then the rest of each UAV's vector
        observation but for `teammates`. It holds no more of the truth than they do.
        """
        self.core.radio_map(0)  # there must be an episode
        seen = self._new_lists().observe(self.core.state)
        own = np.hstack([seen[key] for key in sorted(seen) if key not in SHARED])
        return np.concatenate([seen["samples"][0], own.ravel()])

    def render(self) -> Any:
        return self._viewer.render(0, self.render_mode)

    def close(self) -> None:
        self._viewer.close()

    def _observe(self) -> tuple[Each, Each]:
        if self.render_mode == "human":
            self.render()
        seen, team = self.core.observe(), list(enumerate(self.possible_agents))
        return {name: row_of(seen, uav) for uav, name in team}, {
            name: self.core.info(0, uav) for uav, name in team
        }


expose_settings(SurveyParallelEnv)
