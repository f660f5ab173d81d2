"""The network that scores each choice. It treats all directions alike, and left like right."""

from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from agents.learning.policy import draw_by_logits, restart_optimiser
from agents.learning.waypoints.choices import SECTORS
from agents.learning.waypoints.designs import Design
from agents.learning.waypoints.view import OFFERED, PER_CHOICE

NOT_OFFERED = -1e4  # the logit of a choice that has no cell
HINT_WEIGHT = 8.0


class WaypointPolicy(MultiInputActorCriticPolicy):
    """An actor and a critic over the `spaces` of a design."""

    def __init__(self, *arguments: Any, design: Design, **options: Any) -> None:
        options["features_extractor_class"] = partial(_Sectors, design=design)
        options.update(net_arch=[], ortho_init=False)
        super().__init__(*arguments, **options)
        self.design = design
        self.action_net = _ChoiceHead(design.width, design.choices)
        self.value_net = _ValueHead(design.width)  # type: ignore[assignment]
        restart_optimiser(self)

    def draw(self, view: np.ndarray, rng: np.random.Generator | None) -> int:
        """A choice for one view: drawn with `rng`, or without it the likeliest."""
        # SB3's checks and its distribution would take as long as the network.
        seen = {"view": torch.as_tensor(view[None], device=self.device)}
        return draw_by_logits(self.action_net(self.features_extractor(seen)), rng)


class _Sectors(BaseFeaturesExtractor):
    """For each sector: `width` features, and then what each of its choices adds to its logit."""

    def __init__(self, observation_space: spaces.Dict, design: Design) -> None:
        super().__init__(observation_space, SECTORS * (design.width + design.choices))
        self._offered = slice(OFFERED, design.choices * PER_CHOICE, PER_CHOICE)
        self._hints = design.hints
        mixing = (_Block(design.width) for _ in range(design.blocks))
        self.layers = nn.Sequential(
            nn.Linear(design.inputs, design.width), *mixing, nn.LayerNorm(design.width)
        )

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        seen = observations["view"]
        biases = NOT_OFFERED * (1 - seen[..., self._offered])
        if self._hints:
            biases = biases + HINT_WEIGHT * seen[..., self._hints]
        return torch.cat([self.layers(seen), biases], 2)


class _Block(nn.Module):
    """Each feature is mixed round the circle, by a weight for each angle between two sectors."""

    def __init__(self, width: int) -> None:
        super().__init__()
        turn = (torch.arange(SECTORS)[:, None] - torch.arange(SECTORS)) % SECTORS
        self.angles: torch.Tensor
        self.register_buffer("angles", torch.minimum(turn, SECTORS - turn), persistent=False)
        waves = torch.arange(width)[:, None] % 4 * torch.arange(SECTORS // 2 + 1)
        self.mixing = nn.Parameter(torch.cos(waves * (2 * torch.pi / SECTORS)))
        self.norm = nn.LayerNorm(width)
        self.layers = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        normed = self.norm(hidden)
        mixed = normed.permute(2, 0, 1).contiguous() @ (self.mixing[:, self.angles] * (2 / SECTORS))
        return hidden + self.layers(torch.cat([normed, mixed.permute(1, 2, 0)], 2))


class _ChoiceHead(nn.Module):
    def __init__(self, width: int, choices: int) -> None:
        super().__init__()
        self.logits = nn.Linear(width, choices)
        WaypointPolicy.init_weights(self.logits, gain=0.01)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden, biases = features.tensor_split([self.logits.in_features], -1)
        return (self.logits(hidden) + biases).flatten(1)


class _ValueHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.layers(features[..., : self.layers[0].in_features].mean(1))
