"""Statistics of a whole batch, when several processes each hold an equal share of it."""

from functools import partial
from typing import Any

import torch
from torch import distributed, nn

BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d | nn.SyncBatchNorm


def mean_over_processes(value: torch.Tensor) -> torch.Tensor:
    """The differentiable mean of a value. Under a launcher, every process must call this."""
    is_shared = distributed.is_available() and distributed.is_initialized()
    return _MeanOverProcesses.apply(value) if is_shared else value


def batch_norms(module: nn.Module) -> list[BatchNorm]:
    return [layer for layer in module.modules() if isinstance(layer, BatchNorm)]


def synchronise_batch_norms(module: nn.Module) -> None:
    """Make batch norm use the statistics of all processes' examples.

    Torch's `SyncBatchNorm` refuses the CPU, and would rename the layers.
    """
    for layer in batch_norms(module):
        layer.forward = partial(_synchronised_batch_norm, layer)  # type: ignore[method-assign]


class _MeanOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, value: torch.Tensor) -> torch.Tensor:
        total = value.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total / distributed.get_world_size()

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return _MeanOverProcesses.apply(gradient)


def _synchronised_batch_norm(layer: Any, batch: torch.Tensor) -> torch.Tensor:
    if not layer.training:
        return type(layer).forward(layer, batch)
    hidden = batch.movedim(1, -1).to(torch.promote_types(batch.dtype, torch.float32))
    others = tuple(range(batch.ndim - 1))
    mean = mean_over_processes(hidden.mean(others))
    variance = mean_over_processes((hidden - mean).square().mean(others))
    if layer.track_running_stats:
        batches = layer.num_batches_tracked.add_(1)
        momentum = 1 / int(batches) if layer.momentum is None else layer.momentum
        count = hidden[..., 0].numel() * distributed.get_world_size()
        layer.running_mean.lerp_(mean.detach(), momentum)
        layer.running_var.lerp_(variance.detach() * count / (count - 1), momentum)
    hidden = (hidden - mean) * (variance + layer.eps).rsqrt()
    if layer.weight is not None:
        hidden = hidden * layer.weight
    if layer.bias is not None:
        hidden = hidden + layer.bias
    return hidden.movedim(-1, 1).to(batch.dtype)
