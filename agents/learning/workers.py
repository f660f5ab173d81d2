"""Several batched environments, each in its own process, as one."""

import contextlib
import multiprocessing
import os
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from rme_models.filter_net.tables import CAP_VARIABLE, cap_mb
from uavradio_env.envs import slots

LEAST_TABLE_MB = 64  # for a slot's layout and its next, with room to spare


class WorkersVecEnv(VecEnv):
    """Each worker calls `make` with its range of the batch's environments.

    The episodes are the same as if `make(range(num_envs))` ran in one process.
    """

    def __init__(self, make: Callable[[range], VecEnv], num_envs: int, workers: int) -> None:
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        shares = np.array_split(np.arange(num_envs), min(workers, num_envs))
        self._envs = [range(share[0], share[-1] + 1) for share in shares]
        self._pipes = []
        for envs in self._envs:
            ours, theirs = context.Pipe()
            job = (theirs, make, envs, len(envs) / num_envs)
            context.Process(target=_serve, args=job, daemon=True).start()
            theirs.close()
            self._pipes.append(ours)
        counts, observation_spaces, action_spaces = zip(*self._answers(), strict=True)
        self._rows = np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1])  # one for each UAV
        super().__init__(sum(counts), observation_spaces[0], action_spaces[0])

    def seed(self, seed: int | None = None) -> list[int | None]:
        for pipe, envs in zip(self._pipes, self._envs, strict=True):
            pipe.send(("seed", None if seed is None else seed + envs[0]))
        return [one for seeds in self._answers() for one in seeds]

    def reset(self) -> dict[str, np.ndarray]:
        return _joined(self._ask("reset"))

    def step_async(self, actions: np.ndarray) -> None:
        for pipe, rows in zip(self._pipes, self._rows, strict=True):
            pipe.send(("step", actions[rows]))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = zip(*self._answers(), strict=True)
        every_info = [info for some in infos for info in some]
        return _joined(observations), np.concatenate(rewards), np.concatenate(dones), every_info

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._each(indices, "get_attr", attr_name)

    def has_attr(self, attr_name: str) -> bool:
        return all(self._ask("has_attr", attr_name))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name} cannot be set in the workers.")

    def env_method(
        self, method_name: str, *_: Any, indices: VecEnvIndices = None, **__: Any
    ) -> Any:
        return self._each(indices, "env_method", method_name)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return self._each(indices, "env_is_wrapped", wrapper_class)

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()

    def _each(self, indices: VecEnvIndices, *request: Any) -> list[Any]:
        answers = [one for some in self._ask(*request) for one in some]
        return [answers[index] for index in self._get_indices(indices)]

    def _ask(self, *request: Any) -> list[Any]:
        for pipe in self._pipes:
            pipe.send(request)
        return self._answers()

    def _answers(self) -> list[Any]:
        try:
            answers = [pipe.recv() for pipe in self._pipes]
        except (EOFError, ConnectionError):
            raise ChildProcessError("A worker died. Run the same command again to go on.") from None
        for answer in answers:
            if isinstance(answer, Exception):
                raise answer
        return answers


def _serve(pipe: Connection, make: Callable[[range], VecEnv], envs: range, share: float) -> None:
    with contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt):  # the trainer has ended
        try:
            _limit_memory(share)
            env = make(envs)
            pipe.send((env.num_envs, env.observation_space, env.action_space))
            while True:
                method, *arguments = pipe.recv()
                pipe.send(getattr(env, method)(*arguments))
        except (ValueError, OSError) as error:
            pipe.send(error)


def _limit_memory(share: float) -> None:
    """Hold this worker to its share of the caps on kept maps and on the estimator's tables."""
    slots.KEPT_BYTES = int(share * slots.KEPT_BYTES)
    whole_mb = cap_mb()
    os.environ[CAP_VARIABLE] = str(int(max(share * whole_mb, min(whole_mb, LEAST_TABLE_MB))))


def _joined(observations: Any) -> Any:
    if not isinstance(observations[0], dict):
        return np.concatenate(observations)
    return {key: np.concatenate([some[key] for some in observations]) for key in observations[0]}
