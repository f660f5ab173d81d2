"""RadioDUN (arXiv 2506.08418): three unrolled steps of sparse recovery over three factor maps."""

import torch
from torch import nn
from torch.nn import functional

from rme_models.networks.layers import conv
from rme_models.networks.paper import base
from rme_models.networks.paper.base import ImageNetwork, joined
from rme_models.networks.paper.refiner import Refiner, depthwise, normed
from rme_models.parallel.batch_statistics import mean_over_processes

FACTORS = 3
STEP_SIZE = 0.5
FIRST_THRESHOLD = 0.01
FIRST_NOISE_SHARE = 0.1


class RadioDUN(ImageNetwork):
    """Its learnt projection ties it to one grid `shape` and to at most `samples` readings.

    With no transmitter and no cars to go by, the distance prior is measured from cell (0, 0) and
    the car map is empty.

    It starts and learns otherwise than its source. The projection spreads the i-th sample's misfit
    over the grid, wherever that sample lies, so when samples move it is noise that drowns the
    sparse map. It starts at 0 here, and learns slowly. And the lifts and drops start as the
    identity, because with torch's usual weights the sparse map fades on its way through them.
    """

    side_multiple = 16

    def __init__(
        self,
        width: float = 1,
        shape: tuple[int, int] = (256, 256),
        samples: int = 50,
        inputs: int = 2,
    ) -> None:
        super().__init__()
        channels = base.scaled(16, width)
        self.projection = nn.Parameter(torch.zeros(shape[0] * shape[1], samples))
        far = torch.hypot(torch.arange(shape[0])[:, None].float(), torch.arange(shape[1]).float())
        self.prior = nn.Buffer(1 - far.log1p() / far.max().log1p(), persistent=False)
        self.starts = nn.ModuleList(
            nn.Sequential(normed(inputs - 1 + FACTORS, channels), normed(channels, 1))
            for _ in range(FACTORS)
        )
        self.mix = conv(FACTORS, 1, 1, bias=False)
        self.blocks = nn.ModuleList(_Block(channels, remembers=place > 0) for place in range(3))
        self.shadowing = conv(2, 1, 1, bias=False)

    def forward(self, images: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
        return self.outputs(images, samples)[:, :1]

    def loss(self, outputs: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        field, shadowing = outputs.split(1, 1)
        error, shadowing = truth - field, shadowing - mean_over_processes(shadowing.mean())
        return (error.square() + shadowing.square() + (error + shadowing).square()).mean()

    def outputs(self, images: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
        if images.shape[2:] != self.prior.shape or samples.shape[1] > self.projection.shape[1]:
            raise ValueError(
                f"This RadioDUN takes {tuple(self.prior.shape)} cells and up to "
                f"{self.projection.shape[1]} samples, not {tuple(images.shape[2:])} and "
                f"{samples.shape[1]}. Train one for those."
            )
        sparse, buildings, *more = images.split(1, 1)
        factors = [self.prior.expand_as(sparse), buildings, torch.zeros_like(sparse)]
        for place, start in enumerate(self.starts):
            factors[place] = start(joined(sparse, *factors, *more))
        field, memory = self.mix(joined(*factors)), None
        for block in self.blocks:
            field, memory = block(field, factors, memory, samples, self.projection)
        return joined(field, self.shadowing(joined(*factors[1:])))


class _Block(nn.Module):
    def __init__(self, channels: int, remembers: bool) -> None:
        super().__init__()
        self.lifts = nn.ModuleList(_pair(1, channels, channels) for _ in range(FACTORS + 1))
        self.drops = nn.ModuleList(_pair(channels, channels, 1) for _ in range(FACTORS + 1))
        self.thresholds = nn.Parameter(torch.full((2,), FIRST_THRESHOLD))
        self.mix = conv(FACTORS, 1, 1, bias=False)
        self.recall = _Recall(channels) if remembers else None
        self.refiner = Refiner(channels)

    def forward(
        self,
        field: torch.Tensor,
        factors: list[torch.Tensor],
        memory: torch.Tensor | None,
        samples: torch.Tensor,
        projection: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The next field and memory. `factors` is updated in place."""
        rows, cols, values, taken = samples.unbind(2)
        cells = rows.long() * field.shape[3] + cols.long()
        for place in range(FACTORS):
            misfit = (field.flatten(1).gather(1, cells) - values) * taken
            step = (misfit @ projection[:, : cells.shape[1]].T).view_as(field)
            lifted = self.lifts[place](factors[place] + STEP_SIZE * step)
            factors[place] = self.drops[place](_shrunk(lifted, self.thresholds[0]))
            field = field + factors[place]
        lifted = self.lifts[-1](self.mix(joined(*factors)))
        hidden = lifted if self.recall is None else self.recall(lifted, memory)
        return self.refiner(self.drops[-1](_shrunk(hidden, self.thresholds[1]))), lifted


class _Recall(nn.Module):
    """Lets the last block's features steer this block's."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mixer = nn.Sequential(nn.Linear(channels, 1), nn.ReLU(), nn.Linear(1, channels))
        self.gate = nn.Sequential(conv(2, 1, 7, bias=False), nn.BatchNorm2d(1, momentum=0.01))
        self.read = conv(channels, channels)
        self.gain, self.offset = depthwise(channels), depthwise(channels)
        self.merge = normed(channels, channels)

    def forward(self, hidden: torch.Tensor, memory: torch.Tensor) -> torch.Tensor:
        memory = memory * base.channel_gate(memory, self.mixer)
        memory = self.read(memory * self.gate(base.channel_summary(memory)).sigmoid())
        return self.merge(self.gain(memory).sigmoid() * hidden + self.offset(memory))


@torch.no_grad()
def _pair(inputs: int, hidden: int, outputs: int) -> nn.Module:
    """It starts by passing its first channel on: x = relu(x) - relu(-x)."""
    first, second = conv(inputs, hidden), conv(hidden, outputs)
    for layer in (first, second):
        assert layer.bias is not None
        layer.weight.mul_(FIRST_NOISE_SHARE)
        layer.bias.zero_()
    first.weight[:2, 0, 1, 1] += torch.tensor([1.0, -1.0])
    second.weight[0, :2, 1, 1] += torch.tensor([1.0, -1.0])
    return nn.Sequential(first, nn.LeakyReLU(), second)


def _shrunk(hidden: torch.Tensor, threshold: torch.Tensor) -> torch.Tensor:
    return hidden.sign() * functional.relu(hidden.abs() - threshold)
