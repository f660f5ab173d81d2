"""The settings of `uavradio reproduce`, and what each preset makes of them."""

from dataclasses import dataclass, field
from pathlib import Path

from uavradio_env import checks

BACKBONE = "radiounet"  # of every experiment but Table III and Figures 5 and 7
PAPER_NETWORKS = ("pmnet", "unet", "cbam", BACKBONE, "radiodun", "radioformer")


@dataclass(frozen=True)
class Preset:
    """`steps` of None means the epochs of the paper's nearest public code."""

    steps: int | None
    backbone_steps: int | None
    batch_size: int
    optimiser: str
    learning_rate: float
    flights_per_map: int
    validation_maps: int
    test_flights: int
    generations: int = 40
    network_side: int | None = None  # larger maps are coarsened to this for the networks
    width: float = 1.0
    other_widths: dict[str, float] = field(default_factory=dict)


PRESETS = {
    "smoke": Preset(2, 2, 2, "muon", 4e-3, 16, 1, 2, generations=1, network_side=64, width=0.06),
    "cpu": Preset(
        *(600, 1200, 16, "muon", 4e-3, 16, 24, 200),
        network_side=64,
        width=0.25,
        other_widths={"pmnet": 0.125, "radioformer": 0.5},
    ),
    "paper": Preset(None, None, 32, "adamw", 1e-3, 1, 512, 22_400),
}


@dataclass(frozen=True)
class Study:
    """Rerun the paper's tables and figures, check its claims, and write one HTML report."""

    preset: str = "cpu"
    """smoke (a minute; its figures mean nothing), cpu (small networks; under two hours)
    or paper (full size; needs a GPU)."""
    out: Path | None = None
    """The folder; runs/paper-PRESET if left out. Running again goes on from what it holds."""
    urban: str = "urban"
    """What stands for RadioMapSeer: its folder or zip, or the simulated urban maps."""
    aerial: str = "aerial"
    """What stands for SpectrumNet: its folder or zip, or the simulated aerial maps."""
    also_test: str | None = None
    """More urban maps, such as real ones, which are only tested on."""
    networks: tuple[str, ...] = ()
    """More networks to train for Table III, by name or as module:Class."""
    estimators: tuple[str, ...] = ()
    """Finished estimators to add to Table III, by name, as a folder or as module:Class."""
    samplers: tuple[str, ...] = ()
    """More samplers to test in Table II, by name or as module:function."""
    seed: int = 0
    device: str = "auto"
    """auto, cpu, cuda or mps."""
    workers: int = 0
    """Processes that prepare training examples: 0, or a divisor of 24. Use several with a GPU."""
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
