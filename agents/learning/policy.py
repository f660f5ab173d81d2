"""An actor-critic policy over `SurveyExtractor`."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from agents.learning.extractor import DIRECTIONS, WIDTH, SurveyExtractor
from uavradio_env.flight.actions import ACTIONS


class SurveyPolicy(MultiInputActorCriticPolicy):
    """Use it as `PPO(SurveyPolicy, env)`. One head scores the legs of all four directions."""

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        **options: Any,
    ) -> None:
        own: dict[str, Any] = {
            "features_extractor_class": SurveyExtractor,
            "net_arch": {"pi": [], "vf": [64]},
            "activation_fn": nn.ReLU,
        }
        super().__init__(observation_space, action_space, lr_schedule, **(own | options))

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        self.action_net = _SharedHead()
        options: dict[str, Any] = {"lr": lr_schedule(1)} | self.optimizer_kwargs
        self.optimizer = self.optimizer_class(self.parameters(), **options)


class _SharedHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.legs = nn.Linear(WIDTH, ACTIONS // DIRECTIONS)
        SurveyPolicy.init_weights(self.legs, gain=0.01)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        # An action is direction + 4 * the rest, so the direction is the last axis.
        return self.legs(features.unflatten(1, (DIRECTIONS, WIDTH))).mT.flatten(1)
