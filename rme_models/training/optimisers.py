"""The two ways to optimise a network, each with its schedule of learning rates."""

import math
from collections.abc import Sequence

import torch
from torch import nn

from rme_models.training.muon import Muon

USUAL_RATES = {"muon": 2e-3, "adamw": 1e-3}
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
            optimiser.param_groups[0]["lr"] = self._rate * share
            optimiser.step()


def _adamw(module: nn.Module) -> list[torch.optim.Optimizer]:
    """The settings of the nearest public code to the paper's."""
    return [torch.optim.AdamW(module.parameters(), betas=(0.9, 0.95), weight_decay=1e-4)]


def _muon(module: nn.Module) -> list[torch.optim.Optimizer]:
    hidden: list[torch.Tensor] = []
    others: list[torch.Tensor] = []
    for name, weight in module.named_parameters():
        is_matrix = weight.ndim in (2, 4) and min(weight.shape[:2]) >= 4
        (hidden if is_matrix and NOT_FOR_MUON.isdisjoint(name.split(".")) else others).append(
            weight
        )
    return [
        Muon([{"params": hidden}], MUON_WEIGHT_DECAY),
        torch.optim.AdamW(
            [{"params": others}], betas=(0.9, 0.98), weight_decay=MUON_WEIGHT_DECAY, fused=True
        ),
    ]
