"""A stand-in for RadioFormer (arXiv 2504.19161), whose code and sizes are not public.

It keeps the published outline: attention over the readings, attention over patches of the building
map, and cross-attention between the two. Every size is our own.
"""

import itertools

import torch
from torch import nn

from rme_models.networks.layers import conv
from rme_models.networks.paper import base
from rme_models.networks.paper.base import ImageNetwork, joined
from rme_models.networks.paper.sample_mask import READING_GAIN
from uavradio_env.estimation.samples import PRIOR_MEAN

PATCH = 16
HEAD_CHANNELS = 32
LAYERS = 2


class RadioFormer(ImageNetwork):
    side_multiple = PATCH

    def __init__(self, width: float = 1) -> None:
        super().__init__()
        channels = HEAD_CHANNELS * max(round(6 * width), 1)
        self.readings = nn.Linear(1, channels)
        with torch.no_grad():  # so that the readings differ as much as their position codes do
            self.readings.weight.mul_(READING_GAIN)
            self.readings.bias.copy_(-PRIOR_MEAN * self.readings.weight[:, 0])
        self.patches = nn.Conv2d(1, channels, PATCH, PATCH)
        self.reading_blocks = nn.ModuleList(_Block(channels) for _ in range(LAYERS))
        self.patch_blocks = nn.ModuleList(_Block(channels) for _ in range(LAYERS))
        self.cross_blocks = nn.ModuleList(_Block(channels, crosses=True) for _ in range(LAYERS))
        self.norm = nn.LayerNorm(channels)
        widths = [channels, *(base.scaled(count, width) for count in (96, 48, 24, 16))]
        self.decoder = nn.Sequential(*itertools.starmap(_doubling, itertools.pairwise(widths)))
        self.merge = conv(widths[-1] + 1, widths[-1])
        self.head = conv(widths[-1], 1)

    def forward(self, images: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
        buildings, channels = images[:, base.BUILDINGS, None], self.readings.out_features
        absent = samples[..., base.TAKEN] == 0
        absent[:, 0] = False  # attention needs a key, so a blank reading stands for none at all
        readings = self.readings(samples[..., base.VALUE, None])
        readings = readings + _position_code(samples[..., : base.COL + 1], channels)
        for block in self.reading_blocks:
            readings = block(readings, absent=absent)

        grid = self.patches(buildings)
        axes = (torch.arange(side, device=images.device) for side in grid.shape[2:])
        centres = torch.cartesian_prod(*axes) * PATCH + (PATCH - 1) / 2
        patches = grid.flatten(2).mT + _position_code(centres, channels)
        for block in self.patch_blocks:
            patches = block(patches)
        for block in self.cross_blocks:
            patches = block(patches, readings, absent)
        hidden = self.decoder(self.norm(patches).mT.reshape(grid.shape))
        return self.head(self.merge(joined(hidden, buildings)).relu())


class _Block(nn.Module):
    def __init__(self, channels: int, crosses: bool = False) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.other_norm = nn.LayerNorm(channels) if crosses else None
        heads = channels // HEAD_CHANNELS
        self.attention = nn.MultiheadAttention(channels, heads, batch_first=True)
        self.feed = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 4 * channels),
            nn.GELU(),
            nn.Linear(4 * channels, channels),
        )

    def forward(
        self,
        tokens: torch.Tensor,
        others: torch.Tensor | None = None,
        absent: torch.Tensor | None = None,
    ) -> torch.Tensor:
        queries = self.norm(tokens)
        keys = queries if self.other_norm is None else self.other_norm(others)
        tokens = tokens + self.attention(queries, keys, keys, absent, need_weights=False)[0]
        return tokens + self.feed(tokens)


def _position_code(cells: torch.Tensor, channels: int) -> torch.Tensor:
    """Sines and cosines of the row, and then of the column."""
    count = channels // 4
    angles = cells[..., None] * 10_000 ** (torch.arange(count, device=cells.device) / -count)
    return torch.cat([angles.sin(), angles.cos()], -1).flatten(-2)


def _doubling(inputs: int, outputs: int) -> nn.Module:
    grow = nn.Upsample(scale_factor=2, mode="bilinear")
    return nn.Sequential(grow, conv(inputs, outputs), nn.BatchNorm2d(outputs), nn.ReLU())
