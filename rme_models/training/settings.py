"""The settings of `uavradio train-rme`."""

from dataclasses import dataclass
from pathlib import Path

from uavradio_env.arguments import checks

MIXED_FLIGHTS = (*["st-tbs"] * 3, "l-tbs", "varied-tbs", *["patterned", "homing"] * 2, "random")
# The default of earlier releases. A run that began with it goes on with it.
EARLIER_FLIGHTS = tuple(name for name in MIXED_FLIGHTS if name != "homing")


@dataclass(frozen=True)
class EstimatorTraining:
    """Train an estimator on a fresh flight for every example, or on recorded rollouts."""

    out: Path = Path("runs/estimator")
    """The run's folder. Running the same command again resumes from its checkpoint."""
    network: str = "default"
    """urban-net (one dataset's grid and scale), family-net (any map), volume-net (volumes), or
    default for whichever of those three fits; filter-net, general-net, accurate-family; radiounet,
    radiownet, unet, cbam, pmnet, radiodun, radioformer; or your own as module:Class."""
    width: float = 1.0
    """Scales the channels of the paper's networks. Try 0.25 on a CPU."""
    coarsen: int = 1
    """Run those networks on squares of this many cells a side. 4 is about 12 times as fast."""
    sample_mask: bool = False
    """Centre their readings, and add a mask of the samples as a third channel. They learn several
    times sooner, but the paper's sources do neither."""
    start_from: str | None = None
    """Fine-tune these weights: a shipped estimator's name, or a folder from train-rme."""
    maps: tuple[str, ...] = ()
    """Map sources, which take turns; urban unless there are rollouts. Name one twice to draw from
    it twice as often."""
    split: str = "auto"
    """The split to train on. Validation uses the val split where that lies apart from it."""
    rollouts: tuple[Path, ...] = ()
    """Files from `uavradio collect`, which count together as one more source."""
    samplers: tuple[str, ...] = MIXED_FLIGHTS
    """Each fresh flight comes from one of these. Options follow commas: l-tbs,interval=10."""
    samples: tuple[int, int] = (0, 200)
    """The fewest and the most samples in an example."""
    noise_db: float = 4.0
    """A quarter of fresh flights get Gaussian noise, of a deviation drawn up to this."""
    flights_per_map: int = 8
    """The most examples that a map gives to its batch, which holds at least four maps. Raise it if
    the CPU holds a GPU back."""
    steps: int = 5000
    """Optimiser steps. Raise it to train a finished run further."""
    batch_size: int = 32
    """Examples in a step, over all processes."""
    optimiser: str = "auto"
    """muon, which learns more in a short run, or adamw. auto is adamw for the paper's networks."""
    learning_rate: float | None = None
    """The peak rate, which falls to 0. If left out, 0.002 for muon and 0.001 for adamw."""
    keep: str = "last"
    """Which checkpoint's weights to keep: last, or best by validation."""
    seed: int = 0
    device: str = "auto"
    """auto (cuda, else cpu), cpu, cuda or mps."""
    workers: int = 0
    """Processes that prepare examples. They do not change the result."""
    compile: bool = False
    """Use torch.compile. `uavradio bench --device cuda` shows whether it pays on your GPU."""
    checkpoint_every: int = 500
    """Steps between validations and checkpoints."""
    validation_maps: int = 64
    wandb: bool = False
    """Also send curves and reconstructions to Weights & Biases."""

    def __post_init__(self) -> None:
        checks.settings(self)

    def check(self) -> None:
        counts = "flights_per_map", "steps", "batch_size", "checkpoint_every", "validation_maps"
        for name in counts:
            checks.whole_number(name, getattr(self, name), 1)
        checks.whole_number("coarsen", self.coarsen, 1, 16)
        checks.whole_number("seed", self.seed, 0)
        checks.whole_number("workers", self.workers, 0, 512)
        if len(self.samples) != 2:
            raise ValueError(f"samples must be (fewest, most), not {self.samples}.")
        fewest = checks.whole_number("The fewest samples", self.samples[0], 0)
        checks.whole_number("The most samples", self.samples[1], max(fewest, 1), 1024)
        checks.number("noise_db", self.noise_db, 0)
        checks.one_of("optimiser", self.optimiser, ("auto", "muon", "adamw"))
        checks.one_of("choice for keep", self.keep, ("last", "best"))
        if self.learning_rate is not None:
            checks.positive("learning_rate", self.learning_rate)
        if not self.samplers:
            raise ValueError("Name at least one sampler.")
