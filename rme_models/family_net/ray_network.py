"""`accurate-family`: what `accurate` uses on maps that its own model does not explain."""

import math

import torch
from torch import nn
from torch.nn import functional

from rme_models.family_net.frame import GRID, OCCUPANCY
from rme_models.family_net.inputs import Inputs
from rme_models.family_net.layers import (
    OUTPUTS,
    Attention,
    Residual,
    UNet,
    enlarged,
    normed,
    perceptron,
    zeroed,
)
from rme_models.family_net.network import FamilyModule, FamilyNetwork
from rme_models.family_net.rays import RayLayer
from rme_models.family_net.summary import IMAGES, SCALARS
from rme_models.networks.layers import at_places, channels_last, conv

SIDE = 2 * GRID
WIDTHS, ATTENTIONS, FINE_WIDTH = (64, 96, 128), 4, 16
READING_RAYS, TRANSMITTER_RAYS, DRAWS = 24, 16, 16


class RayNetwork(FamilyModule):
    """Rays from the readings and a U-Net say where transmitters may stand. Rays from places drawn
    from that, and a second U-Net, then give the map.
    """

    least_built, most_readings = 0.0, 64
    stored_dtype = torch.float16

    def __init__(self) -> None:
        super().__init__()
        width = WIDTHS[0]
        self.buildings = nn.Sequential(conv(4, width), nn.SiLU())
        self.samples, self.summary = nn.Conv2d(IMAGES, width, 1), perceptron(SCALARS, width, width)
        self.readings = perceptron(width + 2, 2 * width, width)
        self.reading_rays = RayLayer(SIDE, width, READING_RAYS)
        self.from_readings = nn.Conv2d(2 * READING_RAYS, width, 1)
        self.locate, self.rebuild = _u_net(), _u_net()
        self.projection = zeroed(conv(width, 4 * OUTPUTS))

        self.transmitters = perceptron(width, 2 * width, width)
        self.transmitter_rays = RayLayer(OCCUPANCY, width, TRANSMITTER_RAYS)
        self.from_transmitters = nn.Conv2d(2 * TRANSMITTER_RAYS, width, 2, 2)
        self.to_fine = nn.Conv2d(width, 4 * FINE_WIDTH, 1)
        self.fine = nn.Conv2d(FINE_WIDTH + 2 * TRANSMITTER_RAYS, 2 * FINE_WIDTH, 3, padding=1)
        self.head = zeroed(conv(2 * FINE_WIDTH, 8))  # a multiple of 8 suits a GPU's convolutions
        self.walls = perceptron(width, 32, 1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode_buildings(self, occupancy: torch.Tensor) -> torch.Tensor:
        return occupancy[:, None].float() / 255

    def forward(
        self, inputs: Inputs, buildings: torch.Tensor | None
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        """Outside training, its only exit is the mean for the survey and the same turned half way
        round. Over open ground the two hardly differ, so one is enough.
        """
        assert buildings is not None
        exits, log_odds = self._once(inputs, buildings)
        if self.training or buildings.mean((1, 2, 3)).max() < FamilyNetwork.least_built:
            return exits, log_odds
        places, values = inputs.readings.split(2, 2)
        readings = torch.cat([torch.where(places < 0, places, 1 - places), values], 2)
        turned = inputs._replace(images=inputs.images.flip(2, 3), readings=readings)
        others, other_log_odds = self._once(turned, buildings.flip(2, 3))
        fields, log_intensity = torch.stack([exits[-1], others[-1].flip(2, 3)]).split(2, 2)
        grids = torch.cat([fields.mean(0), log_intensity.logsumexp(0) - math.log(2)], 1)
        return [grids], (log_odds + other_log_odds) / 2

    def _once(
        self, inputs: Inputs, buildings: torch.Tensor
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        images, scalars, readings, _ = inputs
        given = self.buildings(channels_last(functional.pixel_unshuffle(2 * buildings - 0.5, 2)))
        coarse = self.samples(channels_last(images)) + self.summary(scalars)[..., None, None]
        given = given + enlarged(coarse, 2)
        places, values = readings.split(2, 2)
        sources = self.readings(torch.cat([normed(at_places(given, places)), values], 2))
        given = given + self.from_readings(self.reading_rays(buildings, places, sources))
        hidden = self.locate(given)
        first = functional.pixel_shuffle(self.projection(hidden), 2)

        # Inductor fails on the draws' long cumulative sum. A decorator would slow every import.
        draw = torch.compiler.disable(_drawn) if torch.compiler.is_compiling() else _drawn
        places = draw(first[:, 2].detach().float())
        sources = self.transmitters(normed(at_places(hidden, places)))
        rays = self.transmitter_rays(buildings, places, sources)
        hidden = self.rebuild(hidden + given + self.from_transmitters(rays))
        fine = channels_last(functional.pixel_shuffle(self.to_fine(hidden), 2))
        change = self.head(functional.silu(self.fine(torch.cat([fine, rays], 1))))[:, :OUTPUTS]
        return [first, first + change], self.walls(hidden.mean((2, 3)))[:, 0]


def _u_net() -> UNet:
    bottom = [Residual(WIDTHS[-1]), *(Attention(WIDTHS[-1]) for _ in range(ATTENTIONS))]
    return UNet(WIDTHS, SIDE // 4, bottom)


def _drawn(log_intensity: torch.Tensor) -> torch.Tensor:
    """(B, DRAWS, 2) places at even quantiles, counted strip by strip so that they spread."""
    strips = OCCUPANCY // GRID
    probs = log_intensity.unflatten(2, (strips, GRID)).transpose(1, 2).flatten(1).softmax(1)
    levels = (torch.arange(DRAWS, device=probs.device) + 0.5) / DRAWS
    index = torch.searchsorted(probs.cumsum(1), levels.expand(len(probs), -1).contiguous())
    row, col = index // GRID % OCCUPANCY, index // (GRID * OCCUPANCY) * GRID + index % GRID
    return (torch.stack([row, col], 2) + 0.5) / OCCUPANCY
