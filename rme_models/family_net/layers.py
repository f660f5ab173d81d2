"""The layers that both networks are made of. Images are (B, C, H, W), with channels last."""

import itertools
from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.layers import conv

HEAD_WIDTH = 32
OUTPUTS = 3  # the signal's change from the kriged map, its log spread, and the log intensity


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(width, width), conv(width, width)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        steady = normed(hidden.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return hidden + self.second(functional.silu(self.first(steady)))


class Attention(nn.Module):
    """A transformer's layer over all of an image's pixels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.questions, self.answers = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.channels = perceptron(width, 3 * width, width)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        tokens = hidden.flatten(2).mT
        parts = self.questions(normed(tokens)).unflatten(2, (3, -1, HEAD_WIDTH))
        attended = functional.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4))
        tokens = tokens + self.answers(attended.transpose(1, 2).flatten(2))
        tokens = tokens + self.channels(normed(tokens))
        return tokens.unflatten(1, hidden.shape[2:]).permute(0, 3, 1, 2)


class UNet(nn.Module):
    """Each level has half the side of the last. `bottom` gets the coarsest, of `side` pixels."""

    def __init__(self, widths: Sequence[int], side: int, bottom: Sequence[nn.Module]) -> None:
        super().__init__()
        pairs = list(itertools.pairwise(widths))
        self.encoders = nn.ModuleList(map(Residual, widths[:-1]))
        self.downs = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in pairs)
        self.positions = nn.Parameter(0.2 * torch.randn(side, side, widths[-1]))
        self.bottom = nn.Sequential(*bottom)
        self.ups = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.decoders = nn.ModuleList(map(Residual, widths[:-1]))

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        skips = []
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            skips.append(encoder(hidden))
            hidden = down(skips[-1])
        hidden = self.bottom(hidden + self.positions.permute(2, 0, 1).to(hidden.dtype))
        for up, decoder in zip(reversed(self.ups), reversed(self.decoders), strict=True):
            hidden = decoder(skips.pop() + enlarged(up(hidden), 2))
        return hidden


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(True), nn.Linear(hidden, outputs))


def zeroed(layer: nn.Conv2d | nn.Linear) -> nn.Module:
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


def enlarged(images: torch.Tensor, factor: int) -> torch.Tensor:
    """Each pixel is repeated."""
    count, channels, rows, cols = images.shape
    pixels = images.permute(0, 2, 3, 1)[:, :, None, :, None]
    repeated = pixels.expand(count, rows, factor, cols, factor, channels)
    return repeated.reshape(count, rows * factor, cols * factor, channels).permute(0, 3, 1, 2)


def stretched(images: torch.Tensor, side: int) -> torch.Tensor:
    return functional.interpolate(images, (side, side), mode="bilinear")


def normed(tokens: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(tokens, tokens.shape[-1:])
