"""What image networks share. A user's own need not inherit from this: see `PlainNetwork`."""

import torch
from torch import nn

from uavradio_env.arguments import checks

SPARSE, BUILDINGS = range(2)  # the channels of `images`
ROW, COL, VALUE, TAKEN = range(4)  # the columns of `samples`; TAKEN is 0 in padding
SITE_CHANNELS = ("no_fly", "roads", "terrain", "heights_m", "cell_m", "frequency_mhz")
STD_UNIT, LEAST_STD = 0.1, 0.003
STD_WEIGHT = 0.002  # about a trained network's squared error, so that neither term rules


class ImageNetwork(nn.Module):
    """`forward` takes (B, 2, H, W) images, and gives the (B, 1, H, W) map.

    `samples`, (B, m, 4), lists the same readings in the order taken. Most networks ignore it.
    """

    estimator_class = "rme_models.networks.paper.estimator:ImageEstimator"
    loss_class = "rme_models.networks.paper.examples:ImageLoss"
    site_channels: tuple[str, ...] = ()  # attributes of the `Site` that follow the usual channels
    side_multiple = 64
    input_format = torch.channels_last

    def outputs(self, images: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
        """What `loss` scores: the map, and as more channels whatever else is trained."""
        return self(images, samples)

    def loss(self, outputs: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        return nn.functional.mse_loss(outputs, truth.expand_as(outputs))

    def stages(self) -> list[nn.Module]:
        """The parts that are trained one after another."""
        return [self]


class PlainNetwork(ImageNetwork):
    """Any module that maps (B, 2 + its `site_channels`, H, W) to the (B, 1, H, W) map.

    A second channel s gives the map's std, as STD_UNIT × softplus(s).
    """

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        names = getattr(module, "site_channels", ())
        self.site_channels = tuple(
            checks.one_of("site channel", name, SITE_CHANNELS)
            for name in ([names] if isinstance(names, str) else names)
        )

    def forward(self, images: torch.Tensor, samples: torch.Tensor | None = None) -> torch.Tensor:
        result = self.module(images)
        if result.shape not in (images[:, :1].shape, images[:, :2].shape):
            raise ValueError(
                "A network must give (B, 1, H, W), or with a std (B, 2, H, W), but "
                f"{type(self.module).__name__} maps {tuple(images.shape)} to {tuple(result.shape)}."
            )
        return joined(result[:, :1], STD_UNIT * nn.functional.softplus(result[:, 1:]))

    def loss(self, outputs: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        """The std learns the mean's error by its Gaussian likelihood, and does not weight it."""
        mean, std = outputs[:, :1], outputs[:, 1:]
        loss = super().loss(mean, truth)
        if not std.numel():
            return loss
        variance = std.square() + LEAST_STD**2
        return loss + STD_WEIGHT * nn.functional.gaussian_nll_loss(mean.detach(), truth, variance)


def scaled(channels: int, width: float) -> int:
    return channels if width == 1 else 4 * max(round(channels * width / 4), 1)


def up_conv(inputs: int, outputs: int, size: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(inputs, outputs, size, stride=2, padding=(size - 1) // 2)


def joined(*images: torch.Tensor) -> torch.Tensor:
    return torch.cat(images, 1)


def channel_summary(images: torch.Tensor) -> torch.Tensor:
    """The largest and the mean channel of each pixel, from which spatial gates are made."""
    return joined(images.amax(1, keepdim=True), images.mean(1, keepdim=True))


def channel_gate(images: torch.Tensor, mixer: nn.Module) -> torch.Tensor:
    pooled = mixer(images.amax((2, 3))) + mixer(images.mean((2, 3)))
    return pooled.sigmoid()[..., None, None]
