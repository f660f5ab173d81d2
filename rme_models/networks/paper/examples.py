"""A survey as an image network takes it, and the examples that such a network learns from."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from rme_models.networks.loss import Loss
from rme_models.networks.paper import base
from uavradio_env import RadioMap
from uavradio_env.maps.site import Site


def padded_shape(shape: tuple[int, ...], multiple: int) -> tuple[int, int]:
    return shape[0] + -shape[0] % multiple, shape[1] + -shape[1] % multiple


def site_images(site: Site | RadioMap, names: tuple[str, ...]) -> list[np.ndarray]:
    """An (H, W) image of each attribute, in its own unit."""
    values = [getattr(site, name) for name in names]
    for name, value in zip(names, values, strict=True):
        if value is None and name != "no_fly":
            raise ValueError(f"This network reads {name}, and the map has none.")
    return [np.broadcast_to(0 if value is None else value, site.shape) for value in values]


def network_inputs(
    blocked: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    shape: tuple[int, int],
    length: int,
    more: Sequence[np.ndarray] = (),
) -> dict[str, np.ndarray]:
    """The map lies in the top left corner of `shape`, and the rest counts as built on."""
    grids = [
        _padded(blocked, shape, True),
        *(_padded(one.astype(np.float32), shape, 0) for one in more),
    ]
    samples = np.zeros((max(length, 1), 4), np.float32)
    samples[: len(cells)] = np.column_stack([cells, values, np.ones(len(cells))])
    return {"site": np.stack(grids), "samples": samples}


def as_images(site: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
    """The sparse map and then the site's grids, from a batch of `network_inputs`.

    They are made on the device, because copying them there would hold a GPU back. As in the paper's
    sources there is no mask of the samples, so a reading of 0 does not show.
    """
    (count, _, height, width), (rows, cols, values, taken) = site.shape, samples.unbind(2)
    cells = torch.where(taken > 0, rows.long() * width + cols.long(), height * width)
    sparse = samples.new_zeros(count, height * width + 1).scatter_(1, cells, values)[:, :-1]
    return base.joined(sparse.view(count, 1, height, width), site.float())


class ImageExamples:
    def __init__(
        self, radio_map: RadioMap, shape: tuple[int, int], channels: tuple[str, ...]
    ) -> None:
        if np.greater(radio_map.shape, shape).any():
            raise ValueError(
                f"This network trains on maps no larger than the first, but {radio_map!r} is. "
                "Put the largest first, or train family-net, which takes any size."
            )
        self._blocked, self._shape = radio_map.blocked, shape
        self._more = site_images(radio_map, channels)
        self._truth = _padded(radio_map.signal, shape, 0)[None].astype(np.float16)

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        inputs = network_inputs(self._blocked, cells, values, self._shape, length, self._more)
        return inputs | {"truth": self._truth}


class ImageLoss(Loss):
    network: base.ImageNetwork
    optimiser, mirrors_maps = "adamw", True

    def examples_of(self, first_map: RadioMap) -> Any:
        shape = padded_shape(first_map.shape, self.network.side_multiple)
        return partial(ImageExamples, shape=shape, channels=self.network.site_channels)

    def stages(self) -> list[nn.Module]:
        return self.network.stages()

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        images = as_images(batch["site"], batch["samples"])
        images = images.contiguous(memory_format=self.network.input_format)
        outputs = self.network.outputs(images, batch["samples"])
        return self.network.loss(outputs.float(), batch["truth"].float())


def _padded(grid: np.ndarray, shape: tuple[int, int], value: float) -> np.ndarray:
    missing = [(0, wanted - side) for wanted, side in zip(shape, grid.shape, strict=True)]
    return np.pad(grid, missing, constant_values=value)
