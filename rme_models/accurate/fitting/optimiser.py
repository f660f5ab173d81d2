"""Fitting positive constants through compiled code, which has no gradient."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
import torch
from scipy.optimize import minimize

from rme_models.physics.constants import Constants

STEP, MOST_MOVE = 0.1, 0.7  # of a constant's logarithm
RIDGE = 0.003  # on the loss's own scale, for each squared logarithm


def fit_groups(
    constants: Constants,
    groups: Sequence[str],
    outputs: Callable[[Constants], np.ndarray],
    loss: Callable[[torch.Tensor], torch.Tensor],
    rounds: int,
) -> Constants:
    """Lowers loss(outputs) over the constants of these groups, from their present values.

    The outputs are costly, so each round takes them to be linear in the constants' logarithms, by
    finite differences, and finds the least loss nearby.
    """
    olds = {group: getattr(constants, group) for group in groups}
    start = np.log(np.concatenate(list(olds.values())))

    def moved(moves: np.ndarray) -> Constants:
        values = iter(np.exp(start + moves).tolist())
        news = {group: old._make(islice(values, len(old))) for group, old in olds.items()}
        return constants._replace(**news)

    def cost(found: torch.Tensor, moves: torch.Tensor) -> torch.Tensor:
        return loss(found) + RIDGE * moves.square().sum()

    def linear_cost(step: np.ndarray) -> tuple[float, np.ndarray]:
        change = torch.tensor(step, dtype=torch.float32, requires_grad=True)
        value = cost(here + torch.tensordot(change, slopes, 1), _tensor(moves) + change)
        return value.item(), torch.autograd.grad(value, change)[0].double().numpy()

    moves, here, reach = np.zeros(len(start)), _tensor(outputs(constants)), MOST_MOVE
    for _ in range(rounds):
        nudged = (outputs(moved(moves + STEP * axis)) for axis in np.eye(len(moves)))
        slopes = (torch.stack(list(map(_tensor, nudged))) - here) / STEP
        for _ in range(3):
            bounds, options = [(-reach, reach)] * len(moves), {"maxiter": 20}
            step = minimize(linear_cost, 0 * moves, jac=True, bounds=bounds, options=options).x
            there = _tensor(outputs(moved(moves + step)))
            if cost(there, _tensor(moves + step)) < cost(here, _tensor(moves)):
                moves, here = moves + step, there
                break
            reach /= 2
    return moved(moves)


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)
