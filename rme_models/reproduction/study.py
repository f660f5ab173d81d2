"""The settings of `uavradio reproduce`, and what each preset makes of them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uavradio_env.arguments import checks

BACKBONE = "radiounet"  # of every experiment but Table III and Figures 5 and 7
PAPER_NETWORKS = ("pmnet", "unet", "cbam", BACKBONE, "radiodun", "radioformer")


@dataclass(frozen=True)
class Preset:
    """The sizes of a study.

    Attributes:
        steps: Of training. None means the epochs of the paper's nearest public code.
        training: More settings for `train-rme`.
        generations: Of the genetic samplers of Table II.
        network_side: Larger maps are coarsened to this many cells a side for the networks.
        published: Settings for the paper's architectures alone.
        by_network: Changes to those, for single architectures.
        main: Changes for the urban RadioUNets of Tables I, II and IV, so that a small budget goes
            where it matters most.
    """

    steps: int | None
    training: dict[str, Any]
    test_flights: int
    generations: int = 40
    network_side: int | None = None
    published: dict[str, Any] = field(default_factory=dict)
    by_network: dict[str, dict[str, Any]] = field(default_factory=dict)
    main: dict[str, Any] = field(default_factory=dict)


_ON_A_CPU = {"optimiser": "muon", "learning_rate": 4e-3, "flights_per_map": 4}
PRESETS = {
    "smoke": Preset(
        steps=2,
        training=_ON_A_CPU | {"batch_size": 2, "validation_maps": 1},
        test_flights=2,
        generations=1,
        network_side=64,
        published={"width": 0.06},
    ),
    "cpu": Preset(
        steps=600,
        training=_ON_A_CPU | {"batch_size": 16, "validation_maps": 32},
        test_flights=200,
        network_side=64,
        published={"width": 0.25, "sample_mask": True},
        by_network={
            "pmnet": {"width": 0.125},
            "radioformer": {"width": 0.5, "sample_mask": False, "steps": 1500},  # slow to start
        },
        main={"steps": 9000, "width": 0.4, "learning_rate": 3e-3, "validation_maps": 96},
    ),
    "paper": Preset(
        steps=None,
        training={
            "optimiser": "adamw",
            "learning_rate": 1e-3,
            "flights_per_map": 1,
            "batch_size": 32,
            "validation_maps": 512,
        },
        test_flights=22_400,
    ),
}


@dataclass(frozen=True)
class Study:
    """Rerun the paper's tables and figures, check its claims, and write one HTML report."""

    preset: str = "cpu"
    """smoke (a minute; its figures mean nothing), cpu (small networks; three hours of one core)
    or paper (full size; needs a GPU)."""
    out: Path | None = None
    """The folder; runs/paper-PRESET if left out. Running again goes on from what it holds."""
    urban: str = "urban"
    """What stands for RadioMapSeer: its folder or zip, or the simulated urban maps."""
    aerial: str = "aerial"
    """What stands for SpectrumNet: its folder or zip, or the simulated aerial maps."""
    also_test: str | None = None
    """More urban maps, such as RadioMapSeer's, which are only tested on."""
    networks: tuple[str, ...] = ()
    """More networks to train for Table III, by name or as module:Class."""
    estimators: tuple[str, ...] = ()
    """Finished estimators to add to Table III, by name, as a folder or as module:Class."""
    samplers: tuple[str, ...] = ()
    """More samplers to test in Table II, by name or as module:function."""
    seed: int = 0
    device: str = "auto"
    """auto (cuda, else cpu), cpu, cuda or mps."""
    workers: int = 0
    """Processes that prepare training examples. Use several with a GPU."""
    ray: str | None = None
    """The address of a running Ray cluster, or auto. --out must then be on a shared disk."""
    overwrite: bool = False
    """Replace a report that was made with other settings. Its networks and scores are kept."""

    def __post_init__(self) -> None:
        checks.settings(self)

    @property
    def sizes(self) -> Preset:
        return PRESETS[checks.one_of("preset", self.preset, PRESETS)]

    @property
    def folder(self) -> Path:
        return self.out or Path("runs", f"paper-{self.preset}")

    @property
    def all_networks(self) -> list[str]:
        return list(dict.fromkeys(PAPER_NETWORKS + self.networks))
