"""A feature extractor made for the "map" observation."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn
from torch.nn import functional

from agents.learning.centring import PIXELS, SQUARES, centred_views
from uavradio_env.envs import observation as layout

DIRECTIONS = 4
WIDTH = 96
FILTERS, PATCHES = 24, (SQUARES // 2) ** 2
# For up, down, left and right: the directions that then lie ahead, behind, left and right.
RELATIVE = ((0, 1, 2, 3), (1, 0, 3, 2), (2, 3, 1, 0), (3, 2, 0, 1))
QUARTER_TURNS = (0, 2, -1, 1)  # anticlockwise, to bring each direction to the top


class SurveyExtractor(BaseFeaturesExtractor):
    """Looks from the UAV in each of the four directions, with the same small CNN.

    The map is centred on the UAV at two scales and turned so that the direction points up. What is
    learnt about one place and heading then holds for all, which saves most of the experience that
    a CNN over the fixed map needs. The features are `WIDTH` for each direction in turn.
    """

    def __init__(self, observation_space: spaces.Dict) -> None:
        shapes: Any = {key: part.shape for key, part in observation_space.items()}
        if not shapes.keys() & {"map", "views"}:
            raise ValueError("SurveyExtractor needs the environment's observation='map'.")
        super().__init__(observation_space, DIRECTIONS * WIDTH)
        channels = shapes["views"][0] if "views" in shapes else len(PIXELS) * shapes["map"][0]
        self.cnn = nn.Sequential(
            nn.Conv2d(channels, FILTERS, 2, stride=2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(FILTERS * PATCHES, WIDTH),
        )
        self.state = nn.Linear(2 * DIRECTIONS + 4 + sum(shapes.get("height", ())), WIDTH)
        self.mix = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
        places = torch.arange(channels * SQUARES**2).view(channels, SQUARES, SQUARES)
        turned = torch.stack([places.rot90(turns, (1, 2)) for turns in QUARTER_TURNS])
        patches = turned.unfold(2, 2, 2).unfold(3, 2, 2).movedim(1, 3)
        self.patch_order: torch.Tensor
        self.register_buffer("patch_order", patches.flatten(), persistent=False)

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        state = observations["state"]
        views: Any = observations.get("views")
        if views is None:
            greys = (255 * observations["map"]).round_().byte()
            views = centred_views(greys.numpy(force=True), state.numpy(force=True))
        relative = torch.tensor(RELATIVE, device=state.device)
        common = torch.cat([budgets(observations), observations.get("height", state[:, :0])], 1)
        facts = [
            state[:, layout.FREE_RUN + relative] * 2,
            state[:, layout.HEADING + relative],
            common[:, None].expand(-1, DIRECTIONS, -1),
        ]
        seen = self._cnn_of_turned(torch.as_tensor(views, device=state.device))
        hidden = seen + self.state(torch.cat(facts, 2).flatten(0, 1))
        return self.mix(hidden).view(len(state), -1)

    def _cnn_of_turned(self, views: torch.Tensor) -> torch.Tensor:
        """`cnn` as two matrix products, which take a third of a convolution's time on a CPU."""
        first, last = (dict(layer.named_parameters()) for layer in (self.cnn[0], self.cnn[-1]))
        filters = first["weight"].flatten(1)
        patches = views.flatten(1).index_select(1, self.patch_order).view(-1, filters.shape[1])
        found = functional.linear(patches, filters, first["bias"]).relu_()
        by_patch = last["weight"].view(WIDTH, FILTERS, PATCHES).mT.flatten(1)
        return functional.linear(found.view(-1, PATCHES * FILTERS), by_patch, last["bias"])


def budgets(observations: dict[str, torch.Tensor]) -> torch.Tensor:
    """(B, 4): the samples and the range left, the range for each sample, and the latest reading."""
    samples_left = observations["state"][:, layout.SAMPLES_LEFT].clamp(max=2)
    range_left = observations["state"][:, layout.RANGE_LEFT].clamp(max=3)
    range_per_sample = (range_left / (samples_left + 0.02)).clamp(max=4) / 2
    return torch.stack([samples_left, range_left, range_per_sample, observations["rss"][:, 0]], 1)
