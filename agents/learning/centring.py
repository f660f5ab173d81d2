"""The "map" observation as two views, a near and a far one, that are centred on the UAV."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn, VecEnvWrapper

from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.envs.channels import MEAN, POSITION, SAMPLES, VIEW
from uavradio_env.envs.observation import COL, ROW, TEAMMATE

SQUARES = 12  # a side of each view
PIXELS = (2, 8)  # of the 64 x 64 map, along a square of the near and the far view
HIGHEST = 3


class CentredVecEnv(VecEnvWrapper):
    """Gives "views" in place of "map", so that they are not made again in every epoch."""

    def __init__(self, envs: VecEnv) -> None:
        space: Any = envs.observation_space
        parts = dict(space)
        shape = (len(PIXELS) * parts.pop("map").shape[0], SQUARES, SQUARES)
        super().__init__(envs, spaces.Dict(parts | {"views": spaces.Box(0, HIGHEST, shape)}))

    def reset(self) -> Any:
        return centred(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for index in np.flatnonzero(dones):
            infos[index]["terminal_observation"] = centred(infos[index]["terminal_observation"])
        return centred(observations), rewards, dones, infos


def centred(observation: Any) -> dict[str, np.ndarray]:
    """One observation or a batch, with "views" in place of "map"."""
    others, maps = dict(observation), observation["map"]
    batch = others.pop("map").reshape(-1, *maps.shape[-3:])
    views = centred_views(batch, np.atleast_2d(others["state"]))
    return others | {"views": views if maps.ndim == 4 else views[0]}


@kernel
def centred_views(maps: np.ndarray, states: np.ndarray) -> np.ndarray:
    """(B, 2 * channels, SQUARES, SQUARES): each square's mean. Beyond the map's edge it is 0."""
    count, channels = maps.shape[:2]
    views = np.zeros((count, len(PIXELS) * channels, SQUARES, SQUARES), np.float32)
    levels, strips = np.empty((VIEW, VIEW), np.float32), np.empty((SQUARES, VIEW), np.float32)
    for index in range(count):
        for channel in range(channels):
            _to_levels(maps[index, channel].ravel(), channel, levels.ravel())
            for scale, pixels in enumerate(PIXELS):
                view = views[index, scale * channels + channel]
                top = states[index, ROW] * VIEW - pixels * SQUARES / 2
                left = states[index, COL] * VIEW - pixels * SQUARES / 2
                strips.fill(0)
                for down in range(SQUARES):
                    for row in _covered(top + down * pixels, pixels):
                        share = _share(row, top + down * pixels, pixels)
                        for col in range(VIEW):
                            strips[down, col] += share * levels[row, col]
                for across in range(SQUARES):
                    for col in _covered(left + across * pixels, pixels):
                        share = _share(col, left + across * pixels, pixels)
                        for down in range(SQUARES):
                            view[down, across] += share * strips[down, col]
    return np.minimum(views, np.float32(HIGHEST))


@inlined
def _to_levels(greys: np.ndarray, channel: int, levels: np.ndarray) -> None:
    if channel == SAMPLES:
        for pixel in range(len(levels)):
            levels[pixel] = 16 if greys[pixel] else 0  # about 1 once it is averaged
    elif channel == POSITION:  # the UAV is centred, so 1 marks the map's extent
        for pixel in range(len(levels)):
            levels[pixel] = 5 if greys[pixel] == TEAMMATE else 1
    else:
        gain = np.float32((3 if channel >= MEAN else 1) / 255)
        for pixel in range(len(levels)):
            levels[pixel] = gain * np.float32(greys[pixel])


@inlined
def _covered(start: float, pixels: int) -> range:
    return range(max(int(start), 0), min(int(np.ceil(start + pixels)), VIEW))


@inlined
def _share(pixel: int, start: float, pixels: int) -> np.float32:
    """A pixel's share of the square that begins at `start`, along one axis."""
    return np.float32((min(pixel + 1, start + pixels) - max(pixel, start)) / pixels)
