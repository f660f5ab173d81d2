"""Arrays of many objects, laid out so that a kernel or a GPU can index them all at once."""

from typing import Any

import numpy as np

from uavradio_env.devices import HOST, Device


class Shelf:
    """An object has one row in each of the `arrays`, padded with zeros to the largest so far."""

    def __init__(self, device: Device = HOST) -> None:
        self.device, self._count = device, 0
        self.arrays: list[Any] = []
        self._spare: list[int] = []

    def add(self, *parts: np.ndarray) -> int:
        """Store one part in each array, and return the number of their row."""
        if not self._spare:
            self._spare.append(self._count)
            self._count += 1
        row, device = self._spare.pop(), self.device
        if not self.arrays:
            self.arrays = [device.zeros((0, *part.shape), part.dtype) for part in parts]
        for index, (array, part) in enumerate(zip(self.arrays, parts, strict=True)):
            length = row + row // 2 + 1 if row >= len(array) else 0
            array = self.arrays[index] = device.grown(array, (length, *part.shape))
            array[row] = device.put(HOST.grown(part, array.shape[1:]))
        return row

    def remove(self, row: int) -> None:
        """Let another object have this row."""
        self._spare.append(row)
