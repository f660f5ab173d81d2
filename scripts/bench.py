"""`uavradio bench`."""

import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal

from uavradio_env.arguments import checks
from uavradio_env.devices import choose_device
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import PICTURES, write_json, write_text

FORMAT = {"format": "uavradio-benchmark", "format_version": 1}
Part = Literal[
    "stepping",
    "volumes",
    "waypoints",
    "tensors",
    "propagation",
    "starting",
    "training",
    "policy",
    "stock",
    "scaling",
    "accuracy",
    "unusual",
    "measured",
    "calibration",
    "lead",
    "coverage",
    "locating",
    "rows",
    "loop",
]


@dataclass(frozen=True)
class Args:
    """Measure speed and memory on this machine, beside CartPole and MiniGrid. Keep it idle."""

    parts: tuple[Part, ...] = ("stepping", "propagation", "starting")
    """What to measure. volumes is stepping in three dimensions, waypoints times Locate's -v1 for
    two minutes from cold, and tensors steps 4,096 environments on --device with arrays="torch".
    training (train-rme) and policy (train-policy) take a few minutes, and scaling about ten. stock
    gives Stable-Baselines3's defaults fifteen runs of five minutes. accuracy compares the
    estimators, and unusual tries accurate on maps that break its assumptions. measured sets them
    against gp on the shipped measured maps, or on your own as --maps. calibration fits the
    models to ray-traced --maps: volumes, or maps like RayVerse's. lead tries the shipped policies
    with another map's readings, and under another estimator. coverage and locating test what
    reconstruct states against the truth of --maps, and rows times it. loop flies a planned second
    flight against a lawnmower on simulated sites, at about ten seconds each."""
    seconds: float = 3.0
    """The time spent on each quick case."""
    device: str = "cpu"
    """Where the network runs. A GPU adds training with torch.compile."""
    maps: str = "urban"
    """For accuracy and calibration. A dataset's test split is used unless you give --split."""
    split: str = "auto"
    flights: int = 40
    """For each row of accuracy, unusual, measured, lead, coverage, locating and loop. stock flies
    ten times as many."""
    picture: Path | None = None
    """A PNG file for the best, the median and the worst of accurate's flights."""
    out: Path | None = None
    """A text file for the figures, or a .json file."""
    overwrite: bool = False


def run(args: Args) -> None:
    if "stepping" in args.parts:
        checks.extra("bench", "minigrid", "The stepping benchmark")
    checks.positive("--seconds", args.seconds)
    checks.whole_number("--flights", args.flights, 1, 100_000)
    with (
        claiming(args.picture, overwrite=args.overwrite, suffixes=PICTURES),
        claiming(args.out, overwrite=args.overwrite),
    ):
        device = str(choose_device(args.device))
        lines, rows = [machine(device)], []
        print(lines[0])
        for part in args.parts:
            for name, figure, comparison in _rows(part, args, device):
                rows.append((name, figure, comparison))
                lines.append(f"{name:<52}{figure:>22}   {comparison}".rstrip())
                print(lines[-1], flush=True)
                # Each row is written at once, since a later part may fail.
                if args.out and args.out.suffix.lower() == ".json":
                    write_json(args.out, FORMAT | {"machine": lines[0], "rows": rows}, indent=1)
                elif args.out:
                    write_text(args.out, "\n".join(lines) + "\n")


def machine(device: str = "cpu") -> str:
    """The processor, any GPU that is the `device`, and the versions of Python and torch."""
    import torch

    # Older versions of torch do not name the processor.
    capabilities: dict[str, str] = getattr(torch.cpu, "get_capabilities", dict)()
    processor = capabilities.get("cpu_name", platform.machine())
    vectors = torch.backends.cpu.get_cpu_capability()  # processors of one name may differ in these
    gpu = f", {torch.cuda.get_device_name(device)}" if device.startswith("cuda") else ""
    return (
        f"{processor} ({vectors}), {os.cpu_count()} cores{gpu}; "
        f"{platform.system()}, Python {platform.python_version()}, torch {torch.__version__}"
    )


def _rows(part: Part, args: Args, device: str) -> Iterator[tuple[str, ...]]:
    """Return one part's rows of a name, a figure and a comparison. Reading them runs it.

    Only that part's module is imported, so a machine needs no library that the part does not use.
    """
    seconds, maps = args.seconds, (args.maps, args.split)
    module, *arguments = {
        "stepping": ("stepping", seconds, device),
        "volumes": ("stepping", seconds, device),
        "waypoints": ("stepping", seconds),
        "tensors": ("stepping", seconds, device),
        "propagation": ("propagation", seconds),
        "calibration": ("propagation", *maps),
        "starting": ("starting",),
        "training": ("training", 4 * seconds, device),
        "policy": ("policy_training", seconds, device),
        "stock": ("stock", seconds, 10 * args.flights),
        "scaling": ("scaling", seconds),
        "accuracy": ("accuracy", *maps, args.flights, args.picture),
        "unusual": ("accuracy", args.flights),
        "measured": ("measured", *maps, args.flights),
        "lead": ("policy_lead", args.flights),
        "coverage": ("surveys", *maps, args.flights),
        "locating": ("surveys", *maps, args.flights),
        "rows": ("surveys",),
        "loop": ("survey_loop", args.flights),
    }[part]
    return resolve_name(f"{__package__}.benchmarks.{module}:{part}_rows")(*arguments)
