"""UNet, and the same with CBAM attention (Woo, Park, Lee and Kweon, arXiv 1807.06521)."""

import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.layers import conv
from rme_models.networks.paper.base import (
    ImageNetwork,
    channel_gate,
    channel_summary,
    joined,
    scaled,
)

ENCODER_GATES = (7, 5, 3)
DECODER_GATES = (3, 3, 3)


class UNet(ImageNetwork):
    side_multiple = 8

    def __init__(self, width: float = 1, inputs: int = 2, attention: bool = False) -> None:
        super().__init__()
        channels = scaled(32, width)

        def level(before: int, gate: int) -> nn.Module:
            layers: list[nn.Module] = []
            for count in (before, channels, channels):
                layers.append(conv(count, channels))
                layers += [_Attention(channels, gate)] if attention else []
                layers += [nn.BatchNorm2d(channels), nn.ReLU()]
            return nn.Sequential(*layers)

        self.stem = conv(inputs, inputs)
        self.stem_gate = conv(2, 1, 7) if attention else None
        self.encoder = nn.ModuleList(map(level, (inputs, channels, channels), ENCODER_GATES))
        self.middle = nn.Sequential(conv(channels, 2 * channels), conv(2 * channels, channels))
        self.decoder = nn.ModuleList(level(2 * channels, gate) for gate in DECODER_GATES)
        self.head = conv(channels, 1)

    def forward(self, images: torch.Tensor, samples: torch.Tensor | None = None) -> torch.Tensor:
        hidden, skips = self.stem(images), []
        if self.stem_gate is not None:
            hidden = images + self.stem_gate(channel_summary(images)).sigmoid() * hidden
        for level in self.encoder:
            skips.append(level(hidden))
            hidden = functional.avg_pool2d(skips[-1], 2)
        hidden = self.middle(hidden)
        for level in self.decoder:
            hidden = level(joined(functional.interpolate(hidden, scale_factor=2), skips.pop()))
        return self.head(hidden).sigmoid()


class _Attention(nn.Module):
    def __init__(self, channels: int, gate: int) -> None:
        super().__init__()
        narrow = max(channels // 8, 1)
        self.mixer = nn.Sequential(
            nn.Linear(channels, narrow, bias=False),
            nn.ReLU(),
            nn.Linear(narrow, channels, bias=False),
        )
        self.gate = conv(2, 1, gate)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        chosen = hidden * channel_gate(hidden, self.mixer)
        return hidden + chosen * self.gate(channel_summary(chosen)).sigmoid()
