"""Running an estimator's network the same way, whatever mode the caller has put torch in."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import torch

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def float32_inference(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function run in inference mode and in float32, without autocast.

    The tensors that it makes cannot be learnt from.
    """

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        for device_type in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps", "xpu")):
            with torch.autocast(device_type, enabled=False):
                return call(*arguments, **options)
        if (callers := torch.get_default_dtype()) != torch.float32:
            torch.set_default_dtype(torch.float32)
            try:
                return call(*arguments, **options)
            finally:
                torch.set_default_dtype(callers)
        with torch.inference_mode():
            return function(*arguments, **options)

    return call


def has_native_bfloat16(device: torch.device) -> bool:
    """Whether a device computes in bfloat16. Cards before Ampere, such as the T4, emulate it."""
    if device.type != "cuda":
        return False
    with torch.cuda.device(device):
        return torch.cuda.is_bf16_supported(including_emulation=False)
