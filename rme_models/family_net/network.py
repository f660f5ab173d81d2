"""`family-net`: small enough to score every reading of a batch."""

from typing import ClassVar

import torch
from torch import nn
from torch.nn import functional

from rme_models.family_net.frame import GRID
from rme_models.family_net.inputs import Inputs
from rme_models.family_net.layers import (
    OUTPUTS,
    Residual,
    UNet,
    enlarged,
    perceptron,
    stretched,
    zeroed,
)
from rme_models.family_net.summary import IMAGES, SCALARS
from rme_models.networks.layers import channels_last, conv, occupancy_blocks

PATCH, WIDTH, LAYERS = 4, 64, 3
SIDE = GRID // PATCH
STREET_WIDTHS, DETAILS = (32, 48, 64), 8


class FamilyModule(nn.Module):
    """What a belief and the loss need of either network."""

    estimator_class = "rme_models.family_net.estimator:FamilyEstimator"
    loss_class = "rme_models.family_net.loss:FamilyLoss"
    estimator_options: ClassVar = {"reads_masts": True}
    least_built: float  # a map with a smaller share of buildings leaves by the first exit
    most_readings: int  # that it looks at one by one

    def encode_buildings(self, occupancy: torch.Tensor) -> torch.Tensor:
        """From uint8 (B, OCCUPANCY, OCCUPANCY) to what `forward` takes."""
        raise NotImplementedError

    def forward(
        self, inputs: Inputs, buildings: torch.Tensor | None
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        """The (B, OUTPUTS, side, side) grids of each exit, and the (B,) log odds that the walls lie
        off the mask. Without `buildings` there is only the first exit.
        """
        raise NotImplementedError


class FamilyNetwork(FamilyModule):
    """A mixer on 8 × 8 patches, which is all that open ground needs. Among buildings, a U-Net
    follows, and weighs finer patterns that were drawn from the buildings once.
    """

    least_built, most_readings = 0.02, 0

    def __init__(self) -> None:
        super().__init__()
        fine, _, coarse = STREET_WIDTHS
        self.patches = nn.Conv2d(IMAGES, WIDTH, PATCH, PATCH)
        self.summary = nn.Linear(SCALARS, WIDTH)
        self.positions = nn.Parameter(0.2 * torch.randn(SIDE, SIDE, WIDTH))
        self.mixers = nn.Sequential(*(_Mixer() for _ in range(LAYERS)))
        self.head = zeroed(nn.Conv2d(WIDTH, OUTPUTS * PATCH**2, 1))

        self.buildings = nn.Sequential(
            conv(16, fine),
            UNet(STREET_WIDTHS[:2], GRID // 2, [Residual(STREET_WIDTHS[1])]),
            nn.SiLU(),
            conv(fine, fine + 4 * DETAILS),
        )
        self.samples, self.context = nn.Conv2d(IMAGES, fine, 1), nn.Conv2d(WIDTH, fine, 1)
        self.streets = UNet(STREET_WIDTHS, SIDE, [Residual(coarse), _Mixer(), _Mixer()])
        self.projection = zeroed(nn.Conv2d(fine, 4 * OUTPUTS + 2 * DETAILS, 1))
        self.walls = perceptron(fine + SCALARS, 32, 1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode_buildings(self, occupancy: torch.Tensor) -> torch.Tensor:
        return self.buildings(occupancy_blocks(occupancy))

    def forward(
        self, inputs: Inputs, buildings: torch.Tensor | None
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        images, scalars = inputs.images, inputs.scalars
        patches = channels_last(self.patches(images))
        known = self.positions + self.summary(scalars)[:, None, None]
        patches = self.mixers(patches.add_(known.permute(0, 3, 1, 2)))
        first = functional.pixel_shuffle(self.head(patches).contiguous(), PATCH)
        if buildings is None:
            return [first], scalars.new_zeros(len(scalars))

        hidden, details = buildings.split([STREET_WIDTHS[0], 4 * DETAILS], 1)
        context = enlarged(self.context(patches), PATCH)
        hidden = self.streets(self.samples(channels_last(images)) + context + hidden)
        own, weights = self.projection(hidden).split([4 * OUTPUTS, 2 * DETAILS], 1)
        # Each square's four quarters weigh their own details, for the signal and for its spread.
        weights, details = weights.unflatten(1, (2, 1, DETAILS)), details.unflatten(1, (1, 4, -1))
        weighed = functional.pad((weights * details).sum(3).flatten(1, 2), (0, 0, 0, 0, 0, 4))
        second = functional.pixel_shuffle(own + weighed, 2) + stretched(first, 2 * GRID)
        log_odds = self.walls(torch.cat([hidden.mean((2, 3)), scalars], 1))[:, 0]
        return [first, second], log_odds


class _Mixer(nn.Module):
    """It mixes each channel over neighbouring and distant patches, and then the channels."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH)
        self.far = nn.Parameter(0.01 * torch.randn(SIDE * SIDE, SIDE * SIDE))
        self.wide, self.narrow = nn.Conv2d(WIDTH, 2 * WIDTH, 1), nn.Conv2d(2 * WIDTH, WIDTH, 1)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        far = self.far.expand(len(hidden), -1, -1) @ hidden.flatten(2).mT
        mixed = self.near(hidden).add_(far.mT.unflatten(2, (SIDE, SIDE))).add_(hidden)
        return self.narrow(self.wide(mixed).relu_()).add_(hidden)
