"""Choosing where torch runs."""

import torch

from uavradio_env.devices import choose_device  # noqa


def has_native_bfloat16(device: torch.device) -> bool:
    """Whether a device computes in bfloat16. Cards before Ampere, such as the T4, emulate it."""
    if device.type != "cuda":
        return False
    with torch.cuda.device(device):
        return torch.cuda.is_bf16_supported(including_emulation=False)
