"""PMNet, version 3 (Lee, Serbetci, Selvam and Molisch, arXiv 2211.10527)."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.layers import conv
from rme_models.networks.paper.base import ImageNetwork, joined, scaled, up_conv

PYRAMID_DILATIONS = (6, 12, 18)


class PMNet(ImageNetwork):
    """`momentum` is batch norm's. The source's 0.001 takes thousands of steps to settle.

    Training needs batches of at least 2, because a branch normalises one value for each example.
    """

    side_multiple = 8

    def __init__(self, width: float = 1, inputs: int = 2, momentum: float = 0.1) -> None:
        super().__init__()
        c64, c128, c256, c512, c1024 = (scaled(2**power, width) for power in range(6, 11))
        pool = nn.MaxPool2d(2, padding=1, ceil_mode=True)
        self.encoder = nn.ModuleList(
            [
                nn.Sequential(_normed(inputs, c64, 7, stride=2), pool),
                _stage(c64, c256, [1] * 3),
                _normed(c256, c256, 1),
                _stage(c256, c512, [1] * 3, stride=2),
                _stage(c512, c512, [2] * 27),
            ]
        )
        self.bottom = nn.Sequential(
            _stage(c512, c1024, [4, 8, 16]),
            _Pyramid(c1024, c256),
            _normed(5 * c256, c512, 1),
            conv(c512, c512),
        )
        self.decoder = nn.ModuleList(
            [
                conv(2 * c512, c512),
                up_conv(2 * c512, c256, 3),
                conv(2 * c256, c256),
                conv(2 * c256, c256),
                conv(c256 + c64, c128),
            ]
        )
        self.merge = nn.Sequential(
            *(conv(c128 + inputs, c64), nn.BatchNorm2d(c64), nn.ReLU()),
            *(conv(c64, c64), nn.BatchNorm2d(c64), nn.ReLU()),
        )
        self.head = conv(c64, 1)
        for layer in (*self.encoder.modules(), *self.bottom.modules()):
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = momentum

    def forward(self, images: torch.Tensor, samples: torch.Tensor | None = None) -> torch.Tensor:
        hidden, skips = images, []
        for part in self.encoder:
            hidden = part(hidden)
            skips.append(hidden)
        hidden = self.bottom(hidden).relu()
        for layer in self.decoder:
            hidden = layer(joined(hidden, skips.pop())).relu()
        hidden = functional.interpolate(hidden, images.shape[2:], mode="bilinear")
        result = self.head(self.merge(joined(hidden, images)))
        return result if self.training else result.clamp(0, 1)


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dilation: int, first: bool) -> None:
        super().__init__()
        narrow = outputs // 4
        self.branch = nn.Sequential(
            _normed(inputs, narrow, 1, stride),
            _normed(narrow, narrow, 3, dilation=dilation),
            _normed(narrow, outputs, 1)[:2],
        )
        self.shortcut = _normed(inputs, outputs, 1, stride)[:2] if first else nn.Identity()

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return (self.branch(hidden) + self.shortcut(hidden)).relu()


class _Pyramid(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        dilated = (_normed(inputs, outputs, 3, dilation=step) for step in PYRAMID_DILATIONS)
        self.branches = nn.ModuleList([_normed(inputs, outputs, 1), *dilated])
        self.whole = _normed(inputs, outputs, 1)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        parts = [branch(hidden) for branch in self.branches]
        return joined(*parts, self.whole(hidden.mean((2, 3), keepdim=True)).expand_as(parts[0]))


def _stage(inputs: int, outputs: int, dilations: Sequence[int], stride: int = 1) -> nn.Module:
    rest = (_Bottleneck(outputs, outputs, 1, dilation, False) for dilation in dilations[1:])
    return nn.Sequential(_Bottleneck(inputs, outputs, stride, dilations[0], True), *rest)


def _normed(
    inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    layer = conv(inputs, outputs, size, stride, dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())
