"""The batched environment that `gym.make_vec` gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from uavradio_env.arguments import checks
from uavradio_env.compiled.jit import kernel
from uavradio_env.devices import HOST, device_named
from uavradio_env.envs.attributes import attribute_of, expose_settings, row_of
from uavradio_env.envs.single import SurveyEnv, solo_core
from uavradio_env.rendering.viewer import Viewer

NEXT_STEP, SAME_STEP = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP  # an enum's lookup is slow


class SurveyVectorEnv(VectorEnv[Any, np.ndarray, np.ndarray]):
    """Gives the episodes of a `SyncVectorEnv` of `SurveyEnv`, whose arguments it takes.

    By default, an episode that ends is reset by the next step, which ignores its action. With
    `autoreset_mode="SameStep"` it is reset at once, and `info` has `final_obs` and `final_info`.

    With `arrays="torch"` it takes tensors as actions, and every array that it gives is a tensor on
    the `device`.

    `autoreset_mode="Disabled"` leaves resetting to you. Environment i of a batch seeded with s
    gives the episodes of a single environment seeded with s + i. Maps, flights and readings agree
    exactly, and a network's rewards and estimates agree to rounding.

    This batch takes no `wrappers` or `vector_kwargs`; pass `vectorization_mode="sync"` for those.
    With `SubprocVecEnv` or `AsyncVectorEnv`, use an id such as "uavradio_env:UAVRadioMap-v0", so
    that each worker registers it. Each worker keeps torch to one thread. An environment can be
    pickled or copied in mid-episode.
    """

    metadata = SurveyEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    dynamics = SurveyEnv.dynamics

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        arrays: str = "numpy",
        **arguments: Any,
    ) -> None:
        modes, mode = (
            [one.value for one in AutoresetMode],
            getattr(autoreset_mode, "value", autoreset_mode),
        )
        self.autoreset_mode = AutoresetMode(checks.one_of("autoreset_mode", mode, modes))
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.core = solo_core(self.dynamics, num_envs, **arguments)
        self.num_envs, self._tensors = num_envs, None
        if checks.one_of("arrays", arrays, ("numpy", "torch")) == "torch":
            device = device_named(self.core.settings.device)
            self._tensors = device_named("cpu:0") if device is HOST else device
            self.core.observe_on(device)
        self.single_observation_space = self.core.observation_space
        self.single_action_space = self.core.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.render_mode = self.core.settings.render_mode
        self._viewer = Viewer(self.core)
        if max_episode_steps not in (None, -1):
            self.core.step_limit = checks.whole_number("max_episode_steps", max_episode_steps, 1)
        self._seeded = np.zeros(num_envs, bool)
        self._moving = np.ones((num_envs, 1), bool)
        self._ended = self.core.envs[:0]  # the others
        self._mask_keys = [f"_{key}" for key in self.core.batched_info()]
        self._present = np.ones((len(self._mask_keys), num_envs), bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Environment i is seeded with `seed + i`. The option `reset_mask` resets only some, and
        `map` and `start` may have an entry for each environment.
        """
        if isinstance(seed, Sequence):
            seeds = list(seed)
        else:
            super().reset(seed=seed)
            seeds = [None if seed is None else seed + env for env in range(self.num_envs)]
        options = dict(options or {})
        chosen = np.asarray(options.pop("reset_mask", np.ones(self.num_envs)), bool)
        if len(seeds) != self.num_envs or chosen.shape != (self.num_envs,):
            raise ValueError(
                f"Seeds and reset_mask need an entry for each of {self.num_envs} envs."
            )

        envs = np.flatnonzero(chosen)
        for env in envs.tolist():
            if seeds[env] is not None:
                self.core.seed(env, seeding.np_random(seeds[env])[0], seeds[env])
            elif not self._seeded[env]:
                self.core.seed(env, self.np_random)
        self._seeded |= chosen
        self.core.reset(envs, options)
        self._moving[envs], self._ended = True, np.setdiff1d(self._ended, envs)
        return self._sent((self._observe(), self._info()))

    def step(
        self, actions: np.ndarray
    ) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        core, mode, final = self.core, self.autoreset_mode, dict[str, Any]()
        if self._tensors and hasattr(actions, "numpy"):
            actions = self._tensors.get(actions)
        rewards = core.step(actions, self._moving, self._ended if mode is NEXT_STEP else ())
        terminated, truncated, ended = _ends(core.state.flights, core.step_limit, self._moving)
        self._ended = ended
        if len(ended) and mode is SAME_STEP:
            seen = self._sent(row_of(core.observe(), ended))
            for index, env in enumerate(ended.tolist()):
                last = {"final_obs": row_of(seen, index), "final_info": core.info(env)}
                final = self._add_info(final, last, env)
            core.reset(ended)
            self._moving[ended], self._ended = True, ended[:0]
        info = self._info()  # before the observations push the state out of the cache
        outputs = self._observe(), rewards, terminated, truncated, info | final if final else info
        return self._sent(outputs) if self._tensors else outputs

    def action_masks(self) -> np.ndarray:
        return self._sent(np.stack(self.call("action_masks")))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """For each environment: `survey`, `estimate`, `radio_map`, any argument and so on."""
        return tuple(attribute_of(self.core, name, env) for env in range(self.num_envs))

    def set_attr(self, name: str, values: Any) -> None:
        """From the next reset on. A list or tuple holds a value for each environment."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"A list or tuple needs a value for each of {self.num_envs} envs.")
        for env, value in enumerate(values):
            self.core.change([env], name, value)

    def call(self, name: str) -> tuple[Any, ...]:
        if name == "render":
            return self.render()
        return tuple(found() if callable(found) else found for found in self.get_attr(name))

    def render(self) -> Any:
        """A frame of each environment, or in "human" mode a window on the first."""
        if self.render_mode == "rgb_array":
            return tuple(self._viewer.render(env, "rgb_array") for env in range(self.num_envs))
        return self._viewer.render(0, self.render_mode)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_viewer"):  # this also runs when a half-made environment is collected
            self._viewer.close()

    def _observe(self) -> Any:
        if self.render_mode == "human":
            self.render()
        return self.core.observe()

    def _sent(self, given: Any) -> Any:
        """With `arrays="torch"`, the same tuples and dicts with tensors for arrays of numbers."""
        if isinstance(given, np.ndarray):
            return self._tensors.put(given) if self._tensors and given.dtype != object else given
        if isinstance(given, dict):
            return {key: self._sent(one) for key, one in given.items()}
        return tuple(map(self._sent, given)) if isinstance(given, tuple) else given

    def _info(self) -> dict[str, Any]:
        info = self.core.batched_info()
        info.update(zip(self._mask_keys, self._present.copy(), strict=False))
        return info


@kernel
def _ends(flights: np.ndarray, step_limit: int, moving: np.ndarray) -> tuple[np.ndarray, ...]:
    """Terminated, truncated, and the environments that are either. The others are `moving`."""
    terminated, truncated = np.empty(len(flights), np.bool_), np.empty(len(flights), np.bool_)
    ended, count = np.empty(len(flights), np.int64), 0
    for env in range(len(flights)):
        is_over, is_late = flights[env].over, flights[env].steps >= step_limit
        terminated[env], truncated[env], moving[env, 0] = is_over, is_late, not (is_over | is_late)
        ended[count] = env
        count += is_over | is_late
    return terminated, truncated, ended[:count]


expose_settings(SurveyVectorEnv, SurveyVectorEnv.get_attr)
