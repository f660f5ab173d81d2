"""The U-shaped network with attention over channels that ends each of RadioDUN's blocks."""

import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.layers import conv
from rme_models.networks.paper.base import joined

HEAD_CHANNELS = 4


class Refiner(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        levels = (2 * channels, 4 * channels, 8 * channels)
        self.stem = nn.Sequential(normed(1, channels), _halving(channels))
        self.encoder = nn.ModuleList(map(_Stage, levels))
        self.downs = nn.ModuleList(map(_halving, levels))
        self.middle = _Stage(16 * channels)
        self.ups = nn.ModuleList(_doubling(2 * n, n) for n in reversed(levels))
        self.decoder = nn.ModuleList(
            nn.Sequential(conv(2 * n, n, 1), _Stage(n)) for n in reversed(levels)
        )
        self.head = nn.Sequential(_doubling(4 * channels, channels), conv(channels, 1))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        hidden = self.stem(image)
        skips = [hidden]
        for stage, down in zip(self.encoder, self.downs, strict=True):
            skips.append(stage(hidden))
            hidden = down(skips[-1])
        hidden = self.middle(hidden)
        for up, stage in zip(self.ups, self.decoder, strict=True):
            hidden = stage(joined(up(hidden), skips.pop()))
        return self.head(joined(hidden, skips.pop()))


class _Stage(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.local = nn.Sequential(normed(channels, channels), conv(channels, channels))
        self.before, self.after = nn.LayerNorm(channels), nn.LayerNorm(channels)
        self.query_key_value = nn.Sequential(
            conv(channels, 3 * channels, 1, bias=False), depthwise(3 * channels)
        )
        self.sharpness = nn.Parameter(torch.ones(channels // HEAD_CHANNELS, 1, 1))
        self.feed = nn.Sequential(
            *(conv(channels, 4 * channels, 1, bias=False), nn.LeakyReLU()),
            *(depthwise(4 * channels), nn.LeakyReLU()),
            conv(4 * channels, channels, 1, bias=False),
        )
        self.merge = conv(channels, channels)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        parts = self.query_key_value(_over_channels(self.before, hidden))
        query, key, value = parts.flatten(2).unflatten(1, (3, -1, HEAD_CHANNELS)).unbind(1)
        likeness = functional.normalize(query, dim=3) @ functional.normalize(key, dim=3).mT
        attended = ((self.sharpness * likeness).softmax(3) @ value).reshape(hidden.shape)
        hidden = hidden + self.local(hidden) + _over_channels(self.after, attended)
        return self.merge(2 * hidden + self.feed(hidden))


def normed(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(conv(inputs, outputs), nn.BatchNorm2d(outputs), nn.LeakyReLU())


def depthwise(channels: int) -> nn.Module:
    return nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)


def _halving(channels: int) -> nn.Module:
    return nn.Sequential(conv(channels, 2 * channels, stride=2), nn.LeakyReLU())


def _doubling(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(conv(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


def _over_channels(norm: nn.Module, images: torch.Tensor) -> torch.Tensor:
    return norm(images.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
