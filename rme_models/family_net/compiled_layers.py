"""The layers of `family-net` for kernels, on one float32 (side, side, channels) image at a time.

Most of the network's arithmetic is in its 3 × 3 convolutions. Winograd's F(4 × 4, 3 × 3) gives a
4 × 4 tile of one from the 6 × 6 pixels d round it, with 36 products in place of 144:

    tile = Aᵀ [(G w Gᵀ) ⊙ (Bᵀ d B)] A
"""

import numpy as np
from torch import nn

from rme_models.family_net.products import LANES, multiply
from rme_models.family_net.summary import decay
from uavradio_env.compiled.fast_math import f32
from uavradio_env.compiled.jit import in_place, kernel

TILE, WINDOW = 4, 6
G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
B_T = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ],
    f32,
)
A_T = np.array(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]], f32
)


def as_matrix(layer: nn.Module) -> np.ndarray:
    """A layer's (inputs + 1, outputs) weights: by row, column and channel, and then the bias.

    Outputs of 0 are added up to a multiple of LANES.
    """
    weight, bias = (one.numpy(force=True) for one in layer.parameters())
    matrix = np.vstack([np.moveaxis(weight, 1, -1).reshape(len(bias), -1).T, bias])
    return np.ascontiguousarray(np.pad(matrix, [(0, 0), (0, -len(bias) % LANES)]))


def as_tiles(layer: nn.Module) -> np.ndarray:
    """G w Gᵀ for a 3 × 3 convolution, as (6, 6) matrices like those of `as_matrix`."""
    matrix = as_matrix(layer)
    width = matrix.shape[1]
    tiles = np.zeros((WINDOW, WINDOW, width + 1, width), f32)
    transformed = np.kron(G, G) @ matrix[:-1].reshape(9, -1)
    tiles[:, :, :-1] = transformed.reshape(WINDOW, WINDOW, width, width)
    tiles[1, 1, -1] = matrix[-1]  # Aᵀ carries this entry to every pixel of a tile
    return tiles


@kernel
def linear(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """A 1 × 1 convolution."""
    side, outputs = len(image), matrix.shape[1]
    out = np.empty((side, side, outputs), f32)
    multiply(image.reshape(side * side, -1), matrix, out.reshape(side * side, -1))
    return out


@in_place
def add(image: np.ndarray, other: np.ndarray) -> None:
    """Add the first channels of another image, whose pixels are repeated if it is coarser."""
    factor = len(image) // len(other)
    for row in range(len(image)):
        for col in range(len(image)):
            pixel, added = image[row, col], other[row // factor, col // factor]
            for channel in range(len(pixel)):
                pixel[channel] += added[channel]


@kernel
def halved(image: np.ndarray) -> np.ndarray:
    """Each 2 × 2 pixels become one, with four times the channels."""
    side, pair = len(image) // 2, 2 * image.shape[2]
    pairs, out = image.reshape(2 * side, side, pair), np.empty((side, side, 2 * pair), f32)
    for row in range(2 * side):
        for col in range(side):
            pixel, given = out[row // 2, col, row % 2 * pair :], pairs[row, col]
            for channel in range(pair):
                pixel[channel] = given[channel]
    return out


@kernel
def mixed(image: np.ndarray, mixers: tuple[np.ndarray, ...]) -> np.ndarray:
    """The image after a run of mixers, whose weights are stacked along a first axis."""
    side, _, width = image.shape
    far, near, wide, narrow = mixers
    spread = np.empty((side, side, width), f32)
    for layer in range(len(far)):
        multiply(far[layer], image.reshape(side * side, -1), spread.reshape(side * side, -1))
        for row in range(side):
            for col in range(side):
                pixel, own, bias = spread[row, col], image[row, col], near[layer, -1]
                for channel in range(width):
                    pixel[channel] += own[channel] + bias[channel]
                for down in range(max(row - 1, 0), min(row + 2, side)):
                    for across in range(max(col - 1, 0), min(col + 2, side)):
                        weights = near[layer, 3 * (down - row + 1) + across - col + 1]
                        for channel in range(width):
                            pixel[channel] += weights[channel] * image[down, across, channel]
        hidden = linear(spread, wide[layer])
        flat = hidden.reshape(-1)
        for at in range(len(flat)):
            flat[at] = max(flat[at], f32(0))
        change = linear(hidden, narrow[layer])
        add(change, image)
        image = change
    return image


@kernel
def residual(image: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """The image after a `Residual`. `tiles` holds both of its convolutions, from `as_tiles`."""
    side, _, width = image.shape
    padded = np.zeros((side + 2, side + 2, width), f32)
    for row in range(side):
        for col in range(side):
            pixel, normed = image[row, col], padded[row + 1, col + 1]
            total, squares = f32(0), f32(0)
            for channel in range(width):
                total += pixel[channel]
                squares += pixel[channel] * pixel[channel]
            mean = total / f32(width)
            gain = f32(1) / np.sqrt(max(squares / f32(width) - mean * mean, f32(0)) + f32(1e-5))
            for channel in range(width):
                normed[channel] = (pixel[channel] - mean) * gain
    hidden = _convolved(padded, tiles[0])
    for row in range(side):
        line, active = hidden[row].reshape(-1), padded[row + 1, 1:].reshape(-1)
        for at in range(len(line)):
            root = decay(min(max(line[at], f32(-16)), f32(16)) * f32(0.25))
            active[at] = line[at] / (f32(1) + (root * root) * (root * root))  # this is the SiLU
    out = _convolved(padded, tiles[1])
    add(out, image)
    return out


@kernel
def _convolved(padded: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """The 3 × 3 convolution of an image that has a border of one pixel.

    Bᵀ goes down each strip of six rows. Then, for one row i of every window at a time, Bᵀ goes
    across, the channels are mixed, and Aᵀ goes back across. Last, Aᵀ goes down each strip.
    """
    side, width = len(padded) - 2, padded.shape[2]
    count = side // TILE
    into, back = B_T.copy(), A_T.copy()  # read-only ones would compile `multiply` again
    strips = np.empty((count, WINDOW, side + 2, width), f32)
    for row in range(count):
        window = padded[TILE * row : TILE * row + WINDOW]
        multiply(into, window.reshape(WINDOW, -1), strips[row].reshape(WINDOW, -1))
    given = np.empty((count * count, WINDOW, width), f32)
    products = np.empty((count * count, WINDOW, width), f32)
    for i in range(WINDOW):
        for row in range(count):
            for col in range(count):
                window = strips[row, i, TILE * col : TILE * col + WINDOW]
                multiply(into, window, given[row * count + col])
        for j in range(WINDOW):
            multiply(given[:, j], tiles[i, j], products[:, j])
        for row in range(count):
            for col in range(count):
                line = strips[row, i, TILE * col : TILE * col + TILE]
                multiply(back, products[row * count + col], line)
    out = np.empty((count, TILE, side * width), f32)
    for row in range(count):
        multiply(back, strips[row].reshape(WINDOW, -1), out[row])
    return out.reshape(side, side, width)
