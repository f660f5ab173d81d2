"""Where a batch's large arrays live: in numpy on the host, or as torch's tensors on a device.

Every transfer between the two goes through `put` or `get`. This is the only module of the package
that imports torch, and only once a device other than the CPU is named.

With `arrays="torch"`, `filter-net`'s tables, posteriors and fields stay on the device, and so do
the RMSE's coefficients and the observation "map". A step waits for the device three times: for the
actions, for the squares that it draws, and for the errors. Each transfer is under 200 bytes for an
environment. Flight and simulation stay on the CPU. These go more slowly:

- The objectives "locate" and "outage", and your own objective or observation, fetch each estimate
  from the device.
- `family-net` and the U-Nets run on the device, but their fields are scored and drawn on the CPU.
- `volume-net` runs on the CPU whatever the device. Only its training uses a GPU.

`device="cpu:0"` takes the GPU's way on torch's CPU device, which is how the tests cover it without
a GPU.

Apple's MPS is used only if you name it, and has not been tried. Training on it refuses networks
with batch norm, whose gradients torch has got wrong there. It also refuses several processes, and
before torch 2.13, `urban-net` and `general-net`.
"""

import operator
from functools import cache
from typing import Any

import numpy as np


class Device:
    """The host, whose arrays are numpy's."""

    def put(self, array: np.ndarray) -> Any:
        """Send an array to the device, without waiting for it. On the CPU, no copy is made."""
        return array

    def get(self, array: Any) -> np.ndarray:
        """Fetch an array from the device. This waits for all that the device was asked to do."""
        return array

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Any:
        return np.zeros(shape, dtype)

    def grown(self, array: Any, shape: tuple[int, ...]) -> Any:
        """The array, padded with zeros along each axis that is shorter than in `shape`."""
        if all(map(operator.le, shape, array.shape)):
            return array
        larger = self.zeros(tuple(map(max, shape, array.shape)), array.dtype)
        larger[*map(slice, array.shape)] = array
        return larger

    def __reduce__(self) -> str | tuple[Any, ...]:
        return "HOST"


class TorchDevice(Device):
    def __init__(self, name: str) -> None:
        import torch

        self._torch, self._name, self._device = torch, name, choose_device(name)

    def put(self, array: np.ndarray) -> Any:
        return self._torch.from_numpy(array).to(self._device, non_blocking=True)

    def get(self, array: Any) -> np.ndarray:
        return array.numpy(force=True)

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Any:
        if not isinstance(dtype, self._torch.dtype):
            dtype = getattr(self._torch, np.dtype(dtype).name)
        with self._torch.inference_mode(False):  # or it could never be written outside that mode
            return self._torch.zeros(shape, dtype=dtype, device=self._device)

    def __reduce__(self) -> tuple[Any, ...]:
        return device_named, (self._name,)


HOST = Device()


@cache
def device_named(name: str) -> Device:
    """The CPU is the `HOST`. "cpu:0" is torch's CPU device, which goes the way that a GPU goes."""
    if name == "cpu":
        return HOST
    chosen = choose_device(name)
    if chosen.type == "cuda" and chosen.index is None:  # one card has one name, and one table
        import torch

        return device_named(f"cuda:{torch.cuda.current_device()}")
    return TorchDevice(name) if str(chosen) == name else device_named(str(chosen))


def choose_device(name: str) -> Any:
    """The `torch.device` of this name. "auto" is CUDA, or else the CPU.

    Apple's MPS is used only when it is named, because it has given wrong gradients in silence.
    """
    import torch

    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"Cannot use device {name!r} ({reason}). Try 'auto' or 'cpu'.") from error
    return device
