"""`FastNetwork.forward` for trained weights on the CPU."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import torch
from torch import nn

from rme_models.inputs import PRIOR_STD
from rme_models.networks.fast.frozen import layers
from rme_models.networks.fast.frozen.features import sample_images
from rme_models.networks.fast.frozen.layers import add, convolve, doubled, rectified
from rme_models.networks.fast.network import DECODER_LAYERS, ENCODER_LAYERS, FIELD, FastNetwork
from rme_models.networks.fast.samples import LEVEL, SPREAD
from uavradio_env.jit import kernel

LEVELS = len(ENCODER_LAYERS)


class FrozenNetwork:
    """Takes a copy of the weights. A batch is shared among as many threads as torch may use."""

    def __init__(self, network: FastNetwork) -> None:
        in_order: list[nn.Module] = [network.samples]
        for level in range(LEVELS):
            in_order += [network.encoders[level], network.downs[level]]
        for level in reversed(range(LEVELS)):
            in_order += [network.ups[level], network.decoders[level]]
        modules = [module for part in (*in_order, network.head) for module in part.modules()]
        self._weights = (
            tuple(layers.packed_convolution(m) for m in modules if isinstance(m, nn.Conv2d)),
            tuple(layers.packed_linear(m) for m in network.summary if isinstance(m, nn.Linear)),
        )

    def __call__(
        self, buildings: torch.Tensor, tables: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        fields = np.empty((2, len(tables), FIELD, FIELD), np.float32)
        inputs = (buildings.permute(0, 2, 3, 1).contiguous().numpy(), tables.numpy())
        threads = min(torch.get_num_threads(), len(tables))
        others = [
            _helpers(os.getpid()).submit(_forward, *self._weights, *inputs, fields, first, threads)
            for first in range(1, threads)
        ]
        _forward(*self._weights, *inputs, fields, 0, threads)
        for other in others:
            other.result()
        return torch.from_numpy(fields[0]), torch.from_numpy(fields[1])


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(os.cpu_count())


@kernel
def _forward(
    convolutions: tuple[np.ndarray, ...],
    linears: tuple[np.ndarray, ...],
    buildings: np.ndarray,
    tables: np.ndarray,
    fields: np.ndarray,
    first: int,
    every: int,
) -> None:
    for survey in range(first, len(tables), every):
        images = sample_images(tables[survey])
        head = _u_net(convolutions, linears, images, buildings[survey])
        kriged = doubled(images[:, :, :1].copy())
        level, spread = tables[survey, LEVEL, 0], tables[survey, SPREAD, 0]
        for row in range(FIELD):
            for col in range(FIELD):
                r, c, corner = row // 2, col // 2, 2 * (row % 2) + col % 2
                fields[0, survey, row, col] = level + spread * (kriged[row, col, 0] + head[r, c, corner])
                factor = np.exp(np.float32(min(max(head[r, c, 4 + corner] - 1, -6), 6)))
                fields[1, survey, row, col] = spread * factor if spread > 0 else PRIOR_STD


@kernel
def _u_net(
    convolutions: tuple[np.ndarray, ...],
    linears: tuple[np.ndarray, ...],
    images: np.ndarray,
    buildings: np.ndarray,
) -> np.ndarray:
    weights, one = iter(convolutions), np.intp(1)  # a literal stride would be compiled apart
    hidden, skips = add(convolve(images, next(weights), one), buildings), []
    for level in range(LEVELS):
        for _ in range(ENCODER_LAYERS[level]):
            hidden = add(convolve(rectified(hidden), next(weights), one), hidden)
        skips.append(hidden)
        hidden = convolve(rectified(hidden), next(weights), one + one)
    summary = layers.rectified_linear(layers.rectified_linear(hidden.ravel(), linears[0]), linears[1])
    hidden = add(hidden, summary.reshape(hidden.shape))
    for level in range(LEVELS - 1, -1, -1):
        hidden = add(doubled(convolve(hidden, next(weights), one)), skips[level])
        for _ in range(DECODER_LAYERS[level]):
            hidden = add(convolve(rectified(hidden), next(weights), one), hidden)
    return convolve(rectified(hidden), next(weights), one)
