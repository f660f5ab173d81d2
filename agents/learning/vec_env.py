"""The batched environment as Stable-Baselines3 wants it."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from uavradio_env.envs.attributes import slot_attribute
from uavradio_env.envs.gliding_core import GlidingCore
from uavradio_env.envs.leg_core import LegCore
from uavradio_env.rendering.viewer import Viewer


class SurveyVecEnv(VecEnv):
    """Gives the episodes of a `DummyVecEnv` of `SurveyEnv`, whose arguments it takes.

    An episode that ends is reset within the same step. Its info then holds `terminal_observation`
    and, as SB3's `Monitor` would add it, `episode`. `reward_factor` scales the rewards that `step`
    returns, but not those in `episode`.
    """

    def __init__(
        self, num_envs: int, reward_factor: float = 1.0, continuous: bool = False, **arguments: Any
    ) -> None:
        self._reward_factor = reward_factor
        self.core = (GlidingCore if continuous else LegCore)(num_envs, **arguments)
        self._viewer = Viewer(self.core)
        super().__init__(num_envs, self.core.observation_space, self.core.action_space)
        self._began = time.monotonic()
        fresh = np.random.default_rng()
        for slot in range(num_envs):
            self.core.seed(slot, fresh)

    def reset(self) -> dict[str, np.ndarray]:
        for slot, (seed, options) in enumerate(zip(self._seeds, self._options, strict=True)):
            if seed is not None:
                self.core.seed(slot, seeding.np_random(seed)[0])
            self.core.reset(np.array([slot]), options)
            self.reset_infos[slot] = self.core.info(slot)
        self._reset_seeds()
        self._reset_options()
        return self.core.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = self.core.checked_actions(actions)

    def step_wait(self) -> VecEnvStepReturn:
        core = self.core
        rewards = core.step(self._actions)
        observations, dones = core.observe(), core.fleet["over"].copy()
        infos = [core.info(slot) | {"TimeLimit.truncated": False} for slot in range(self.num_envs)]
        if core.settings.render_mode == "human":
            self._viewer.render(0)
        if dones.any():
            ended = np.flatnonzero(dones)
            for slot in ended.tolist():
                last = {key: batch[slot].copy() for key, batch in observations.items()}
                infos[slot].update(terminal_observation=last, episode=self.episode_summary(slot))
            core.reset(ended)
            for slot in ended.tolist():
                self.reset_infos[slot] = core.info(slot)
            observations = core.observe()
        return observations, (self._reward_factor * rewards).astype(np.float32), dones, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [
            slot_attribute(self.core, self._viewer, slot, attr_name)
            for slot in self._get_indices(indices)
        ]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name} cannot be set. Pass settings to make_vec_env.")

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

    def episode_summary(self, slot: int) -> dict[str, float]:
        steps, seconds = int(self.core.fleet["steps"][slot]), time.monotonic() - self._began
        return {"r": self.core.earned(slot), "l": steps, "t": seconds}
