"""Choosing where torch runs."""

import torch


def choose_device(name: str) -> torch.device:
    """`name` is "auto" (CUDA, else the CPU), or anything that torch calls a device.

    Apple's MPS is used only when it is named, because it has given wrong gradients in silence.
    """
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"Cannot use device {name!r} ({reason}). Try 'auto' or 'cpu'.") from error
    return device


def has_native_bfloat16(device: torch.device) -> bool:
    """Whether a device computes in bfloat16. Cards before Ampere, such as the T4, emulate it."""
    if device.type != "cuda":
        return False
    with torch.cuda.device(device):
        return torch.cuda.is_bf16_supported(including_emulation=False)
