"""Policies over `SurveyExtractor` for PPO, MaskablePPO and DQN. One head scores the legs of all
four directions. Each policy's `draw` gives the action for one observation: drawn with `rng`, or the
best one if that is None.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.dqn.policies import MultiInputPolicy, QNetwork
from torch import nn

from agents.learning.centring import centred
from agents.learning.extractor import DIRECTIONS, WIDTH, SurveyExtractor
from uavradio_env.flight.actions import ACTIONS

RANDOM_SHARE = 0.05  # of DQN's actions, or it can circle for ever


class _FourViews:
    """What the actor-critic policies with and without action masks share."""

    def __init__(self: Any, *arguments: Any, **options: Any) -> None:
        options.setdefault("features_extractor_class", SurveyExtractor)
        options.setdefault("net_arch", {"pi": [], "vf": [64]})
        options.setdefault("activation_fn", nn.ReLU)
        super().__init__(*arguments, **options)
        self.action_net: nn.Module = _SharedHead(self.action_space)
        restart_optimiser(self)

    def draw(self: Any, observation: Any, rng: np.random.Generator | None, **masks: Any) -> int:
        choices = self.get_distribution(_batch_of(observation, self), **masks)
        return draw_by_logits(choices.distribution.logits, rng)


class SurveyPolicy(_FourViews, MultiInputActorCriticPolicy):
    """Use it as `PPO(SurveyPolicy, env)`."""


class MaskedSurveyPolicy(_FourViews, MaskableMultiInputActorCriticPolicy):
    """Use it as `MaskablePPO(MaskedSurveyPolicy, env)`."""


class SurveyQPolicy(MultiInputPolicy):
    """Use it as `DQN(SurveyQPolicy, env)`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("features_extractor_class", SurveyExtractor)
        super().__init__(*arguments, **options)

    def make_q_net(self) -> QNetwork:
        network = super().make_q_net()
        network.q_net = nn.Sequential(_SharedHead(self.action_space))
        return network

    def draw(self, observation: dict[str, np.ndarray], rng: np.random.Generator | None) -> int:
        if rng and rng.random() < RANDOM_SHARE:
            return int(rng.integers(self.action_space.n))  # type: ignore[attr-defined]
        return int(self.q_net(_batch_of(observation, self)).argmax())


def _batch_of(observation: dict[str, np.ndarray], policy: Any) -> dict[str, torch.Tensor]:
    """A policy in training has the space of a `CentredVecEnv`, but flies a plain environment."""
    seen = centred(observation) if "views" in policy.observation_space.spaces else observation
    return {key: torch.as_tensor(part[None], device=policy.device) for key, part in seen.items()}


def draw_by_logits(logits: torch.Tensor, rng: np.random.Generator | None) -> int:
    """Draw from the softmax of (1, n) logits, by adding Gumbel noise and taking the largest."""
    noise = rng.gumbel(size=logits.shape[1]) if rng else 0
    return int(np.argmax(logits[0].cpu().numpy() + noise))


def restart_optimiser(policy: Any) -> None:
    """Give a policy whose head has been replaced an optimiser of its new parameters."""
    options = {"lr": policy.optimizer.defaults["lr"]} | policy.optimizer_kwargs
    policy.optimizer = policy.optimizer_class(policy.parameters(), **options)


class _SharedHead(nn.Module):
    def __init__(self, actions: Any) -> None:
        super().__init__()
        self.legs = nn.Linear(WIDTH, ACTIONS // DIRECTIONS)
        self.climbs = nn.Linear(WIDTH, actions.n - ACTIONS) if actions.n > ACTIONS else None
        self.apply(partial(SurveyPolicy.init_weights, gain=0.01))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        # An action is direction + 4 * the rest, so the direction is the last axis.
        legs = self.legs(each := features.unflatten(1, (DIRECTIONS, WIDTH))).mT.flatten(1)
        return torch.cat([legs, self.climbs(each.mean(1))], 1) if self.climbs else legs
