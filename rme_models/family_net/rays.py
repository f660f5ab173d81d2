"""What lies on the straight way from a few sources to every square, as a layer of a network."""

import math

import torch
from torch import nn
from torch.nn import functional

from rme_models.family_net.frame import OCCUPANCY

STEPS = 144  # along a ray, which may be as long as the diagonal
STEP = math.sqrt(2) / (STEPS - 1)
SHADES, CLEARING = (0.02, 0.08), 0.06  # lengths, as shares of the map's side
FEATURES = 8


class RayLayer(nn.Module):
    """At each of `side` × `side` squares: a weighted mean, and the maximum, over the sources of

        relu(A · the way's features + B · the source's).

    By reciprocity a source may be a reading, which then weighs a transmitter in each square.
    """

    def __init__(self, side: int, sources: int, width: int) -> None:
        super().__init__()
        self.samples, self.sources = nn.Linear(FEATURES, width), nn.Linear(sources, 2 * width)
        steps = torch.arange(STEPS) * STEP
        behind = (steps - steps[:, None]).clamp(min=0)
        # The built length along a ray: all of it, that just before its end, and that near its start
        kernels = [
            torch.ones_like(behind),
            *((-behind / length).exp() for length in SHADES),
            (-steps[:, None] / CLEARING).exp().expand_as(behind),
        ]
        lengths = torch.stack(kernels).triu() * STEP * OCCUPANCY
        lengths[lengths < 1e-9] = 0  # a CPU is slow on the denormal numbers that they would make
        angles = torch.linspace(-math.pi, math.pi, 3 * side + 1)
        fan = torch.stack([angles.cos(), angles.sin()], 1)[:, None] * steps[:, None]
        self.lengths = nn.Buffer(lengths.permute(1, 2, 0).flatten(1), persistent=False)
        self.fan = nn.Buffer(2 * fan, persistent=False)
        self.axis = nn.Buffer((torch.arange(side) + 0.5) / side, persistent=False)

    def forward(
        self, built: torch.Tensor, places: torch.Tensor, sources: torch.Tensor
    ) -> torch.Tensor:
        """(B, 2 × width, side, side), from (B, 1, OCCUPANCY, OCCUPANCY) built shares, (B, n, 2)
        places, of which those below 0 are padding, and the (B, n, C) features of each.
        """
        is_source = places[..., :1] >= 0
        bias, weight = self.sources(sources).chunk(2, 2)
        ways = self.samples(self.ways(built, places.clamp(min=0)))
        each = ways.add_(bias.masked_fill(~is_source, -1e4)[:, :, None]).relu_()
        weight = (weight + 1) / is_source.sum(1, keepdim=True).clamp(min=1)
        mean = (each * weight[:, :, None].to(each.dtype)).sum(1, dtype=each.dtype)
        both = torch.cat([mean, each.amax(1)], 2)
        return both.unflatten(1, (len(self.axis), -1)).permute(0, 3, 1, 2)

    @torch.no_grad()
    def ways(self, built: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        """(B, n, side², FEATURES). Sums run along a fan of rays, and are read at the squares."""
        count, sources, _ = places.shape
        fans = (2 * places.flip(-1) - 1)[:, :, None, None] + self.fan
        along = functional.grid_sample(built, fans.flatten(1, 2), align_corners=False)
        sums = along.view(count * sources, -1, STEPS) @ self.lengths
        sums = sums.unflatten(2, (STEPS, -1)).permute(0, 3, 1, 2)

        down, across = (self.axis - places.view(-1, 2, 1)).unbind(1)
        down, across = torch.broadcast_tensors(down[:, :, None], across[:, None])
        distance = torch.hypot(down, across)
        polar = torch.stack([distance * math.sqrt(2) - 1, down.atan2(across) / math.pi], -1)
        lengths = functional.grid_sample(sums.float(), polar, align_corners=True)
        distance = distance + 0.5 / len(self.axis)
        clear = 2 * (-1.5 * lengths[:, 0]).exp()
        others = clear, distance.log() + 1.5, down / distance, across / distance
        features = [*lengths.log1p_().to(sums.dtype).unbind(1), *(x.to(sums.dtype) for x in others)]
        return torch.stack(features, -1).view(count, sources, -1, FEATURES)
