"""The two ways to optimise a network, each with its schedule of learning rates."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import nn

from rme_models.networks.paper.radiodun import RadioDUN
from rme_models.training.muon import Muon

USUAL_RATES = {"muon": 2e-3, "adamw": 1e-3}
PROJECTION_RATE_SHARE = 0.02  # RadioDUN's projection learns at this share of the rate
WARM_UP_STEPS = 50
DECAY_SHARE = 0.6
MUON_WEIGHT_DECAY = 0.05
# Muon suits the hidden layers of a network's trunk.
NOT_FOR_MUON = {"samples", "head", "walls", "summary", "projection"}


class Optimisers:
    """Each of `stages` learns for an equal share of the steps, while the others are frozen."""

    def __init__(
        self, kind: str, stages: Sequence[nn.Module], rate: float | None, steps: int
    ) -> None:
        self._kind, self._rate, self._steps = kind, rate or USUAL_RATES[kind], steps
        self._stages = stages
        self._of_stage = [(_muon if kind == "muon" else _adamw)(stage) for stage in stages]
        self.all = [optimiser for some in self._of_stage for optimiser in some]

    def step(self, step: int) -> None:
        """Take the step of this number, counted from 1."""
        length = math.ceil(self._steps / len(self._stages))
        stage, done = divmod(step - 1, length)
        if self._kind == "muon":
            nn.utils.clip_grad_norm_(self._stages[stage].parameters(), 1.0)
            rising = (done + 1) / min(WARM_UP_STEPS, length)
            share = min(rising, 1, (length - done) / (DECAY_SHARE * length))
        else:
            share = (1 + math.cos(math.pi * done / length)) / 2
        for optimiser in self._of_stage[stage]:
            for group in optimiser.param_groups:
                group["lr"] = self._rate * share * group["rate_share"]
            optimiser.step()


def _groups(stage: nn.Module, weights: Iterable[torch.Tensor]) -> list[dict[str, Any]]:
    """The weights by their share of the rate. They keep their order, as checkpoints number them."""
    slow = {module.projection for module in stage.modules() if isinstance(module, RadioDUN)}
    runs = itertools.groupby(weights, lambda one: PROJECTION_RATE_SHARE if one in slow else 1.0)
    groups = [{"params": list(some), "rate_share": share} for share, some in runs]
    return groups or [{"params": [], "rate_share": 1.0}]


def _adamw(stage: nn.Module) -> list[torch.optim.Optimizer]:
    """AdamW, with the settings of the public code that is nearest to the paper's."""
    groups = _groups(stage, stage.parameters())
    return [torch.optim.AdamW(groups, betas=(0.9, 0.95), weight_decay=1e-4)]


def _muon(stage: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the matrices of the hidden layers, and AdamW for the other weights."""
    named = dict(stage.named_parameters())
    hidden = _groups(stage, (one for name, one in named.items() if _suits_muon(name, one)))
    others = _groups(stage, (one for name, one in named.items() if not _suits_muon(name, one)))
    adamw = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=MUON_WEIGHT_DECAY, fused=True)
    return [Muon(hidden, MUON_WEIGHT_DECAY), adamw]


def _suits_muon(name: str, weight: torch.Tensor) -> bool:
    is_matrix = weight.ndim in (2, 4) and min(weight.shape[:2]) >= 4
    return is_matrix and NOT_FOR_MUON.isdisjoint(name.split("."))
