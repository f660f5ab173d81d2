"""Small pieces of torch that several networks share. Images are (B, C, H, W)."""

import torch
from torch import nn
from torch.nn import functional


def conv(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1, bias: bool = True
) -> nn.Conv2d:
    """A convolution that is padded so that a stride of 1 keeps the image's size."""
    return nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=bias)


def channels_last(images: torch.Tensor) -> torch.Tensor:
    return images.contiguous(memory_format=torch.channels_last)


def at_places(images: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """The (B, n, C) values of images, interpolated at (B, n, 2) [row, col] in the unit square."""
    # Reflection equals border padding within half a pixel of the edge, and MPS supports it.
    grid = 2 * places.flip(-1)[:, None] - 1
    found = functional.grid_sample(images.float(), grid, "bilinear", "reflection", False)
    return found[:, :, 0].mT


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def occupancy_blocks(occupancy: torch.Tensor) -> torch.Tensor:
    """Uint8 (B, H, W) built shares as (B, 16, H / 4, W / 4) images, from -0.5 to 1.5."""
    built = occupancy[:, None].float() * (2 / 255) - 0.5
    return channels_last(functional.pixel_unshuffle(built, 4))
