"""Choosing where torch runs."""

import torch


def choose_device(name: str) -> torch.device:
    """`name` is "auto" (CUDA, else MPS, else the CPU), or anything that torch calls a device."""
    if name == "auto":
        found = torch.accelerator.current_accelerator(check_available=True)
        return found or torch.device("cpu")
    try:
        device = torch.device(name)
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"Cannot use device {name!r} ({reason}). Try 'auto' or 'cpu'.") from error
    return device
