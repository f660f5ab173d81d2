"""`uavradio bench`."""

import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from uavradio_env.arguments import checks
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import PICTURES

Part = Literal[
    "stepping",
    "volumes",
    "propagation",
    "starting",
    "training",
    "policy",
    "scaling",
    "accuracy",
    "unusual",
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
    """What to measure. volumes is stepping in three dimensions. training (train-rme) and policy
    (train-policy) take a minute or two each, and scaling about ten. accuracy compares the
    estimators, and unusual tries accurate on maps that break its assumptions. calibration fits the
    models to ray-traced --maps: volumes, or maps like RayVerse's. lead tries the shipped policies
    with another map's readings, and under another estimator. coverage and locating test what
    reconstruct states against the truth of --maps, and rows times it. loop flies a planned second
    flight against a lawnmower on simulated sites, at about ten seconds each."""
    seconds: float = 3.0
    """The time spent on each quick case."""
    device: str = "cpu"
    """Where the network runs. A GPU adds a large batch, and training with torch.compile."""
    maps: str = "urban"
    """For accuracy and calibration. A dataset's test split is used unless you give --split."""
    split: str = "auto"
    flights: int = 40
    """For each row of accuracy, unusual, lead, coverage, locating and loop."""
    picture: Path | None = None
    """A PNG file for the best, the median and the worst of accurate's flights."""
    overwrite: bool = False


def run(args: Args) -> None:
    if "stepping" in args.parts:
        checks.extra("bench", "minigrid", "The stepping benchmark")
    checks.positive("--seconds", args.seconds)
    checks.whole_number("--flights", args.flights, 1, 100_000)
    with claiming(args.picture, overwrite=args.overwrite, suffixes=PICTURES):
        import torch

        from rme_models.devices import choose_device

        device = choose_device(args.device)
        gpu = f", {torch.cuda.get_device_name(device)}" if device.type == "cuda" else ""
        print(
            f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores{gpu}; "
            f"Python {platform.python_version()}, torch {torch.__version__}"
        )
        for part in args.parts:
            for name, figure, comparison in _rows(part, args, str(device)):
                print(f"{name:<52}{figure:>22}   {comparison}".rstrip(), flush=True)


def _rows(part: Part, args: Args, device: str) -> Iterator[tuple[str, ...]]:
    """Return one part's rows of a name, a figure and a comparison. Reading them runs it."""
    from .benchmarks import (
        accuracy,
        policy_lead,
        policy_training,
        propagation,
        scaling,
        starting,
        stepping,
        survey_loop,
        surveys,
        training,
    )

    seconds = args.seconds
    return {
        "stepping": stepping.stepping_rows(seconds, device),
        "volumes": stepping.volume_rows(seconds, device),
        "propagation": propagation.propagation_rows(seconds),
        "calibration": propagation.calibration_rows(args.maps, args.split),
        "starting": starting.starting_rows(),
        "training": training.training_rows(4 * seconds, device),
        "policy": policy_training.policy_training_rows(seconds, device),
        "scaling": scaling.scaling_rows(seconds),
        "accuracy": accuracy.accuracy_rows(args.maps, args.split, args.flights, args.picture),
        "unusual": accuracy.unusual_rows(args.flights),
        "lead": policy_lead.policy_lead_rows(args.flights),
        "coverage": surveys.coverage_rows(args.maps, args.split, args.flights),
        "locating": surveys.locating_rows(args.maps, args.split, args.flights),
        "rows": surveys.growth_rows(),
        "loop": survey_loop.survey_loop_rows(args.flights),
    }[part]
