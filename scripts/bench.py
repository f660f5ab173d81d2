"""`uavradio bench`."""

import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from uavradio_env import checks

Part = Literal["stepping", "propagation", "starting", "training", "scaling"]


@dataclass(frozen=True)
class Args:
    """Measure speed and memory on this machine, beside CartPole and MiniGrid. Keep it idle."""

    parts: tuple[Part, ...] = ("stepping", "propagation", "starting")
    """What to measure. training takes a minute more, and scaling about ten."""
    seconds: float = 3.0
    """The time spent on each quick case."""
    device: str = "cpu"
    """Where the network runs. A GPU adds a large batch, and training with torch.compile."""


def run(args: Args) -> None:
    for module in ("minigrid", "psutil"):
        checks.extra("bench", module, "The benchmark")
    checks.positive("--seconds", args.seconds)
    import torch

    from rme_models.devices import choose_device

    device = choose_device(args.device)
    gpu = f", {torch.cuda.get_device_name(device)}" if device.type == "cuda" else ""
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores{gpu}; "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )
    for part in args.parts:
        for name, figure, comparison in _rows(part, args.seconds, str(device)):
            print(f"{name:<52}{figure:>20}   {comparison}".rstrip(), flush=True)


def _rows(part: Part, seconds: float, device: str) -> Iterator[tuple[str, ...]]:
    from .benchmarks import propagation, scaling, starting, stepping, training

    return {
        "stepping": stepping.stepping_rows(seconds, device),
        "propagation": propagation.propagation_rows(seconds),
        "starting": starting.starting_rows(),
        "training": training.training_rows(4 * seconds, device),
        "scaling": scaling.scaling_rows(seconds),
    }[part]
