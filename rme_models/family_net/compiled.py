"""`FamilyNetwork.forward` for the CPU. Each thread takes one whole survey at a time, whose images
then stay in its core's cache. A test holds the two forms to the same results.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch

from rme_models.family_net.compiled_layers import (
    add,
    as_matrix,
    as_tiles,
    halved,
    linear,
    mixed,
    residual,
)
from rme_models.family_net.frame import GRID
from rme_models.family_net.inputs import Inputs, rescaled
from rme_models.family_net.layers import OUTPUTS, stretched
from rme_models.family_net.network import DETAILS, PATCH, SIDE, STREET_WIDTHS, WIDTH
from rme_models.family_net.products import multiply
from rme_models.family_net.summary import IMAGES, SCALARS, SQUARES
from uavradio_env.compiled.fast_math import f32
from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import in_threads, jobs

FINE = STREET_WIDTHS[0]


class CompiledNetwork:
    """A copy of a `FamilyNetwork`'s weights, arranged for the kernels."""

    def __init__(self, network: Any) -> None:
        streets, self._walls = network.streets, network.walls
        patches, summary = as_matrix(network.patches), as_matrix(network.summary)
        self._first = _FirstWeights(
            np.vstack([patches[:-1], summary]),
            network.positions.numpy(force=True) + patches[-1],
            _stacked(network.mixers),
            as_matrix(network.head),
        )
        residuals = *streets.encoders, streets.bottom[0], *reversed(streets.decoders)
        stretching = stretched(torch.eye(GRID)[:, None, None], 2 * GRID)[:, 0, 0].numpy()
        self._second = _SecondWeights(
            as_matrix(network.samples),
            as_matrix(network.context),
            tuple(np.stack([as_tiles(one.first), as_tiles(one.second)]) for one in residuals),
            tuple(map(as_matrix, streets.downs)),
            streets.positions.numpy(force=True).copy(),
            _stacked(streets.bottom[1:]),
            tuple(map(as_matrix, streets.ups)),
            as_matrix(network.projection),
            stretching.copy(),
        )

    def forward(self, inputs: Inputs, buildings: list[torch.Tensor]) -> tuple[Any, np.ndarray]:
        """The `rescaled` fields of the last exit, and the (B,) log odds that the walls are offset.

        `inputs` are arrays. `buildings` has each survey's code, and is empty over open ground.
        """
        count, images = len(inputs.images), inputs.images
        patches = np.zeros((count, SIDE, SIDE, WIDTH), f32)
        first = np.empty((count, OUTPUTS, GRID, GRID), f32)
        in_threads(_first_exit, count // 2, self._first, images, inputs.scalars, patches, first)
        if not buildings:
            return rescaled(inputs.scales, *first.swapaxes(0, 1)), np.zeros(count)
        codes = np.ascontiguousarray(
            [one.numpy(force=True)[0].transpose(1, 2, 0) for one in buildings]
        )
        second = np.empty((count, OUTPUTS, 2 * GRID, 2 * GRID), f32)
        means = np.zeros((count, FINE), f32)
        in_threads(_second_exit, count, self._second, images, codes, patches, first, second, means)
        log_odds = self._walls(torch.from_numpy(np.hstack([means, inputs.scalars])))[:, 0]
        return rescaled(inputs.scales, *second.swapaxes(0, 1)), log_odds.numpy()


@lru_cache(maxsize=2)
def compiled_network(network: Any, fingerprint: int) -> CompiledNetwork:
    """Scenes share it for as long as the weights have this fingerprint."""
    return CompiledNetwork(network)


class _FirstWeights(NamedTuple):
    patches: np.ndarray  # for a patch's pixels, and then for the scalars
    positions: np.ndarray
    mixers: Any
    head: np.ndarray


class _SecondWeights(NamedTuple):
    samples: np.ndarray
    context: np.ndarray
    residuals: Any  # in the order in which they run
    downs: Any
    positions: np.ndarray
    mixers: Any
    ups: Any
    projection: np.ndarray
    stretching: np.ndarray  # (GRID, 2 × GRID): bilinear interpolation along one axis


def _stacked(mixers: Any) -> tuple[np.ndarray, ...]:
    """The weights that `mixed` takes, each with a first axis for the mixers."""
    layers = [[one.far.numpy(force=True), *map(as_matrix, one.children())] for one in mixers]
    return tuple(map(np.stack, zip(*layers, strict=True)))


@kernel
def _first_exit(
    counter: np.ndarray,
    weights: _FirstWeights,
    images: np.ndarray,
    scalars: np.ndarray,
    patches: np.ndarray,
    first: np.ndarray,
) -> None:
    """Add the mixers' output to `patches`, and fill `first` with the first exit's grids.

    Unlike the network's, the first grid includes the kriged map.
    """
    given = np.empty((SIDE, SIDE, PATCH * PATCH * IMAGES + SCALARS), f32)
    for job in jobs(counter, len(images)):
        for image in range(IMAGES):
            for row in range(GRID):
                for col in range(GRID):
                    entry = (row % PATCH * PATCH + col % PATCH) * IMAGES + image
                    given[row // PATCH, col // PATCH, entry] = images[job, image, row, col]
        for row in range(SIDE):
            for col in range(SIDE):
                for scalar in range(SCALARS):
                    given[row, col, scalar - SCALARS] = scalars[job, scalar]
        hidden = linear(given, weights.patches)
        add(hidden, weights.positions)
        hidden = mixed(hidden, weights.mixers)
        add(patches[job], hidden)
        head = linear(hidden, weights.head)
        for output in range(OUTPUTS):
            for row in range(GRID):
                for col in range(GRID):
                    entry = (output * PATCH + row % PATCH) * PATCH + col % PATCH
                    kriged = images[job, 0, row, col] if output == 0 else f32(0)
                    first[job, output, row, col] = kriged + head[row // PATCH, col // PATCH, entry]


@kernel
def _second_exit(
    counter: np.ndarray,
    weights: _SecondWeights,
    images: np.ndarray,
    codes: np.ndarray,
    patches: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    means: np.ndarray,
) -> None:
    """Fill `second` with the second exit's grids, and add to `means` those of the last layer."""
    wide = np.empty((GRID, 2 * GRID), f32)
    for job in jobs(counter, len(images)):
        hidden = np.empty((GRID, GRID, FINE), f32)
        multiply(images[job].reshape(IMAGES, -1).T, weights.samples, hidden.reshape(SQUARES, -1))
        add(hidden, linear(patches[job], weights.context))
        add(hidden, codes[job])
        fine = residual(hidden, weights.residuals[0])
        middle = residual(linear(halved(fine), weights.downs[0]), weights.residuals[1])
        coarse = linear(halved(middle), weights.downs[1])
        add(coarse, weights.positions)
        coarse = mixed(residual(coarse, weights.residuals[2]), weights.mixers)
        add(middle, linear(coarse, weights.ups[1]))
        add(fine, linear(residual(middle, weights.residuals[3]), weights.ups[0]))
        hidden = residual(fine, weights.residuals[4])

        for output in range(OUTPUTS):
            multiply(first[job, output], weights.stretching, wide)
            multiply(weights.stretching.T, wide, second[job, output])
        projected = linear(hidden, weights.projection)
        for row in range(GRID):
            for col in range(GRID):
                own, details = projected[row, col], codes[job, row, col, FINE:]
                for output in range(OUTPUTS):
                    for quarter in range(4):
                        total = own[4 * output + quarter]
                        for detail in range(DETAILS if output < 2 else 0):
                            weight = own[4 * OUTPUTS + output * DETAILS + detail]
                            total += weight * details[quarter * DETAILS + detail]
                        second[job, output, 2 * row + quarter // 2, 2 * col + quarter % 2] += total
                for channel in range(FINE):
                    means[job, channel] += hidden[row, col, channel] * f32(1 / SQUARES)
