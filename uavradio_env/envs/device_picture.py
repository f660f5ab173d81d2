"""The observation "map" of a batch of lone UAVs, kept on the device where the policy runs."""

from typing import Any

import numpy as np

from uavradio_env.devices import Device
from uavradio_env.envs.channels import BUILDINGS, MEAN, NEAR_THE_UAV, POSITION, SAMPLES, VIEW
from uavradio_env.flight.state import State

ROUND_A_PIXEL = np.indices((3, 3)).reshape(2, 1, 9) - 1


class DevicePicture:
    """It follows the host's pictures. Only the pixels that change are sent."""

    def __init__(self, device: Device, on_host: np.ndarray) -> None:
        self._device, self._on_host = device, on_host
        self._pictures = device.zeros(on_host.shape, np.uint8)
        self._sent = np.zeros(len(on_host), np.int64)  # samples

    def begin(self, envs: np.ndarray) -> None:
        put, self._sent[envs] = self._device.put, 0
        self._pictures[put(envs), BUILDINGS:MEAN] = put(self._on_host[envs, BUILDINGS:MEAN])

    def show(self, envs: np.ndarray, greys: Any) -> None:
        """`greys` are the channels MEAN and STD, on the device."""
        self._pictures[self._device.put(envs), MEAN:] = greys

    def draw(self, state: State) -> Any:
        """A copy of every picture, with the new samples and the UAV's position."""
        flights, put = state.flights, self._device.put
        shapes = np.array([flights["rows"], flights["cols"]])
        counts = flights["taken"] - self._sent
        envs = np.repeat(np.arange(len(counts)), counts)
        numbers = flights["taken"][envs] - (counts.cumsum()[envs] - np.arange(len(envs)))
        samples = self._flat(envs, SAMPLES, _pixels(state.cells[envs, numbers].T, shapes[:, envs]))
        self._pictures.view(-1)[put(samples)] = put(self._on_host.take(samples))
        self._sent += counts

        seen, envs = self._pictures.clone(), np.arange(len(counts))[:, None]
        uavs = _pixels(np.array([state.uavs["row"], state.uavs["col"]]), shapes[..., None])
        marks = put(self._flat(envs, POSITION, (uavs + ROUND_A_PIXEL).clip(0, VIEW - 1)))
        seen.view(-1).index_fill_(0, marks.view(-1), NEAR_THE_UAV).index_fill_(0, marks[:, 4], 255)
        return seen

    def _flat(self, envs: np.ndarray, channel: int, pixels: np.ndarray) -> np.ndarray:
        return ((envs * self._on_host.shape[1] + channel) * VIEW + pixels[0]) * VIEW + pixels[1]


def _pixels(cells: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    return ((cells + 0.5) / shapes * VIEW).astype(np.int64)
