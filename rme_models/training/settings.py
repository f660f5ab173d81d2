"""The settings of `uavradio train-rme`."""

from dataclasses import dataclass
from pathlib import Path

from uavradio_env import checks


@dataclass(frozen=True)
class EstimatorTraining:
    """Train an estimator on a fresh flight for every example, or on recorded rollouts."""

    out: Path = Path("runs/estimator")
    """The run's folder. Running the same command again resumes from its checkpoint."""
    network: str = "default"
    """urban-net (one dataset's grid and scale), general-net (any), or default to go by the maps."""
    maps: tuple[str, ...] = ("urban",)
    """Map sources, which take turns. Name one twice to draw from it twice as often."""
    split: str = "auto"
    """The split to train on. Validation uses the val split where that lies apart from it."""
    rollouts: tuple[Path, ...] = ()
    """Files from `uavradio collect`, to train on instead of fresh flights."""
    samplers: tuple[str, ...] = ("st-tbs", "st-tbs", "varied-tbs", "varied-tbs", "random")
    """Each fresh flight comes from one of these."""
    samples: tuple[int, int] = (0, 100)
    """The fewest and the most samples in an example."""
    noise_db: float = 4.0
    """A quarter of fresh flights get Gaussian noise, of a deviation drawn up to this."""
    flights_per_map: int = 8
    """Examples drawn from a map before it is replaced. Raise it if the CPU holds a GPU back."""
    steps: int = 5000
    """Optimiser steps. Raise it to train a finished run further."""
    batch_size: int = 32
    """Examples in a step, over all processes."""
    learning_rate: float = 2e-3
    """The peak rate. It falls to 0 over the last 60% of the steps."""
    seed: int = 0
    device: str = "auto"
    """auto, cpu, cuda or mps."""
    workers: int = 0
    """Processes that prepare examples: 0, or a divisor of 24. They do not change the result."""
    compile: bool = False
    """Use torch.compile. `uavradio bench --device cuda` shows whether it pays on your GPU."""
    checkpoint_every: int = 500
    """Steps between validations and checkpoints."""
    validation_maps: int = 64
    wandb: bool = False
    """Also send curves and reconstructions to Weights & Biases."""

    def check(self) -> None:
        for name in (
            "flights_per_map",
            "steps",
            "batch_size",
            "checkpoint_every",
            "validation_maps",
        ):
            checks.whole_number(name, getattr(self, name), 1)
        checks.whole_number("seed", self.seed, 0)
        checks.whole_number("workers", self.workers, 0)
        fewest = checks.whole_number("The fewest samples", self.samples[0], 0)
        checks.whole_number("The most samples", self.samples[1], max(fewest, 1), 1024)
        checks.number("noise_db", self.noise_db, 0)
        checks.positive("learning_rate", self.learning_rate)
        if not (self.rollouts or (self.maps and self.samplers)):
            raise ValueError("There is nothing to train on. Give rollouts, or maps and samplers.")
