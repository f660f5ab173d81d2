"""Samples as the network takes them: padded to one length, on a map whose longer side is 1."""

from typing import NamedTuple

import numpy as np
import torch

from uavradio_env.jit import kernel

SILENT = 0.08  # two standard deviations of 4 dB noise on RadioMapSeer's scale


class Samples(NamedTuple):
    rows: torch.Tensor  # (B, N)
    cols: torch.Tensor  # (B, N)
    values: torch.Tensor  # (B, N)
    used: torch.Tensor  # (B, N): 1 for a sample, 0 for padding
    extent: torch.Tensor  # (B, 2): the map's height and width

    @classmethod
    def unpack(cls, packed: torch.Tensor) -> "Samples":
        """From a stack of `pack_samples` results, which travels to a device in one copy."""
        rows, cols, values, used = packed[:, :, 1:].unbind(1)
        return cls(rows, cols, values, used, packed[:, :2, 0])


@kernel
def pack_samples(
    blocked: np.ndarray, cells: np.ndarray, values: np.ndarray, length: int, scale_free: bool
) -> np.ndarray:
    """A float32 (4, 1 + length) table: the map's extent, then each sample's row, col, value, 1.

    A silent sample beside a wall is left out. It was most likely taken inside the wall, which lies
    up to half a cell from where the mask has it, and says nothing of the field around.
    """
    side = max(blocked.shape)
    packed = np.zeros((4, 1 + length), np.float32)
    packed[0, 0], packed[1, 0] = blocked.shape[0] / side, blocked.shape[1] / side
    silent = SILENT
    if scale_free and len(values):
        silent = values.min() + 0.1 * (np.median(values) - values.min())
    for index in range(len(values)):
        row, col = cells[index]
        beside_wall = blocked[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2].any()
        if values[index] >= silent or not beside_wall:
            packed[:, 1 + index] = (
                (row + 0.5) / side,
                (col + 0.5) / side,
                np.float64(values[index]),
                1.0,
            )
    return packed
