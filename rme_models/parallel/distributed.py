"""The processes that `torchrun` or `accelerate launch` started, or this one alone.

accelerate's `PartialState` would choose the device itself, once for the whole process.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from rme_models.parallel.batch_statistics import synchronise_batch_norms
from uavradio_env.devices import choose_device


@dataclass(frozen=True)
class DistributedContext:
    rank: int
    size: int
    device: torch.device

    def places(self, batch_size: int) -> range:
        """This process's share of each batch."""
        if batch_size % self.size:
            raise ValueError(
                f"batch_size {batch_size} does not divide among {self.size} processes."
            )
        share = batch_size // self.size
        return range(self.rank * share, (self.rank + 1) * share)

    def sharing_gradients(self, module: torch.nn.Module) -> torch.nn.Module:
        if self.size == 1:
            return module
        synchronise_batch_norms(module)
        return torch.nn.parallel.DistributedDataParallel(module)

    def mean(self, value: torch.Tensor) -> float:
        if self.size > 1:
            distributed.all_reduce(value)
        return value.item() / self.size

    def check_same_step(self, step: int) -> None:
        if self.size > 1:
            extremes = torch.tensor([step, -step], device=self.device)
            distributed.all_reduce(extremes, distributed.ReduceOp.MAX)
            if extremes.sum():
                raise ValueError(
                    "The processes see different checkpoints. Put --out on shared disk."
                )


@contextmanager
def join_processes(device_name: str) -> Iterator[DistributedContext]:
    device = choose_device(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield DistributedContext(0, 1, device)
        return
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"Several processes can train on cpu or cuda, but not on {device.type}.")
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    store, rank, size = next(distributed.rendezvous("env://"))
    # The launcher's store outlives a restart, and still holds the dead workers' addresses.
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(
        backend, store=distributed.PrefixStore(attempt, store), rank=rank, world_size=size
    )
    try:
        yield DistributedContext(rank, size, device)
        distributed.barrier()  # a process that exits straight after a reduction can abort in gloo
    finally:
        distributed.destroy_process_group()
