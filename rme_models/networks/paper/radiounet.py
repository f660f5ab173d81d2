"""RadioUNet (Levie, Yapar, Kutyniok and Caire, arXiv 1911.09002)."""

import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.layers import conv
from rme_models.networks.paper.base import ImageNetwork, joined, scaled, up_conv

# The encoder's channels, and then those of the decoder's last two hidden layers.
FIRST_U = (6, 40, 50, 60, 100, 100, 150, 300, 500, 20)
SECOND_U = (20, 30, 40, 50, 60, 70, 90, 110, 150, 20)
ENCODER_KERNELS = (3, 5, 5, 5, 5, 3, 5, 5, 5)
POOLED = (False, True, True, False, True, False, True, True, True)
DECODER_KERNELS = (4, 4, 4, 3, 6, 5, 6, 6)  # the even ones double the size
STARTING_LEVEL = 0.1  # the last ReLU must start active, or nothing learns


class RadioUNet(ImageNetwork):
    """One U. Every layer, the last included, ends in a ReLU."""

    def __init__(
        self, width: float = 1, inputs: int = 2, channels: tuple[int, ...] = FIRST_U
    ) -> None:
        super().__init__()
        if channels == FIRST_U and inputs > 3:  # as published
            channels = (10, *channels[1:])
        *down, last = (scaled(count, width) for count in channels)
        self.encoder = nn.ModuleList(map(conv, [inputs, *down], down, ENCODER_KERNELS))
        up_inputs = [down[-1], *(2 * count for count in down[-2:0:-1])]
        up_outputs = [*down[-2:0:-1], last]
        self.decoder = nn.ModuleList(
            (conv if size % 2 else up_conv)(before, after, size)
            for before, after, size in zip(up_inputs, up_outputs, DECODER_KERNELS, strict=True)
        )
        self.merge = conv(last + down[0] + inputs, last, 5)
        self.head = conv(last + inputs, 1, 5)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, STARTING_LEVEL)

    def forward(self, images: torch.Tensor, samples: torch.Tensor | None = None) -> torch.Tensor:
        hidden, skips = images, []
        for layer, pooled in zip(self.encoder, POOLED, strict=True):
            hidden = layer(hidden)
            hidden = (functional.max_pool2d(hidden, 2) if pooled else hidden).relu()
            skips.append(hidden)
        skips.pop()
        for layer in self.decoder:
            hidden = joined(layer(hidden).relu(), skips.pop())
        hidden = self.merge(joined(hidden, images)).relu()
        return self.head(joined(hidden, images)).relu()


class RadioWNet(ImageNetwork):
    """The first U is trained alone, and is then frozen while a second learns to correct it."""

    def __init__(self, width: float = 1, inputs: int = 2) -> None:
        super().__init__()
        self.first = RadioUNet(width, inputs)
        self.second = RadioUNet(width, inputs + 1, SECOND_U)

    def forward(self, images: torch.Tensor, samples: torch.Tensor | None = None) -> torch.Tensor:
        return self.second(joined(self.first(images), images))

    def outputs(self, images: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
        draft = self.first(images)
        return joined(self.second(joined(draft.detach(), images)), draft)

    def stages(self) -> list[nn.Module]:
        return [self.first, self.second]
