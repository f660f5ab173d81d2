"""The batched environment as Stable-Baselines3 wants it."""

import copy
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from uavradio_env.envs.attributes import attribute_of, expose_settings, row_of
from uavradio_env.envs.core import SurveyCore
from uavradio_env.envs.dynamics import Legs, PointMass
from uavradio_env.rendering.viewer import Viewer


class SurveyVecEnv(VecEnv):
    """Gives the episodes of a `DummyVecEnv` of `SurveyEnv`, whose arguments it takes.

    An episode that ends is reset within the same step. Its info then holds `terminal_observation`
    and, as SB3's `Monitor` would add it, `episode`. `reward_factor` scales the rewards that `step`
    returns, but not those in `episode`. Each UAV of a team is one of SB3's environments. Team i is
    seeded with seed + i, and takes its first UAV's options.
    """

    def __init__(
        self,
        num_envs: int,
        reward_factor: float = 1.0,
        continuous: bool = False,
        **arguments: Any,
    ) -> None:
        self._reward_factor = reward_factor
        self.core = core = SurveyCore(PointMass() if continuous else Legs(), num_envs, **arguments)
        self._viewer, self.rows = Viewer(core), list(np.ndindex(core.state.uavs.shape))
        super().__init__(len(self.rows), core.observation_space, core.action_space)
        self._began = time.monotonic()
        self._is_seeded = False  # until the first reset, so that copies fly their own maps

    def reset(self) -> Any:
        for env, options in enumerate(self._options[:: self.core.settings.uavs]):
            if self._seeds[env] is not None or not self._is_seeded:
                self.core.seed(env, seeding.np_random(self._seeds[env])[0], self._seeds[env])
            self.core.reset(np.array([env]), options)
        self.reset_infos, self._is_seeded = [self.core.info(*row) for row in self.rows], True
        self._reset_seeds()
        self._reset_options()
        return self.core.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        core, uavs = self.core, self.core.settings.uavs
        rewards = self._reward_factor * core.step(self._actions).repeat(uavs)
        observations, dones = core.observe(), core.state.flights["over"].repeat(uavs)
        infos = [core.info(*row) | {"TimeLimit.truncated": False} for row in self.rows]
        if self.render_mode == "human":
            self._viewer.render(0, "human")
        if ended := np.flatnonzero(dones).tolist():
            for index in ended:
                last = copy.deepcopy(row_of(observations, index))
                infos[index].update(terminal_observation=last, episode=self._episode_summary(index))
            core.reset(np.flatnonzero(dones[::uavs]))
            for index in ended:
                self.reset_infos[index] = core.info(*self.rows[index])
            observations = core.observe()
        return observations, rewards.astype(np.float32), dones, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = [self.rows[index] for index in self._get_indices(indices)]
        if attr_name == "render":
            return [partial(self._viewer.render, env, self.render_mode) for env, _ in rows]
        return [attribute_of(self.core, attr_name, *row) for row in rows]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """From the next reset on, for the whole team of each UAV named."""
        self.core.change((self.rows[i][0] for i in self._get_indices(indices)), attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any
    ) -> list[Any]:
        return [method(*arguments, **options) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        """It does a `Monitor`'s work, and SB3 asks this to learn whether infos hold `episode`."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.env_method("render")

    def close(self) -> None:
        self._viewer.close()

    def _episode_summary(self, index: int) -> dict[str, float]:
        core, (env, _) = self.core, self.rows[index]
        earned = core.scoreboard.returns[env].item() if core.error_keys else 0.0
        steps = core.state.flights["steps"][env].item()
        return {"r": earned, "l": steps, "t": time.monotonic() - self._began}


expose_settings(SurveyVecEnv)
