"""The environment's settings as plain values, for command lines and run folders."""

from dataclasses import dataclass
from typing import Any

from uavradio_env.maps.opening import open_held_out


@dataclass(frozen=True)
class Task:
    """The survey to fly."""

    maps: str = "urban"
    """urban, aerial, a RadioMapSeer or SpectrumNet folder or zip, an .h5, an .npz or a GeoTIFF."""
    split: str = "auto"
    """all, train, val or test. auto is train for training and collecting, and otherwise test."""
    samples: int = 50
    """Readings in a flight."""
    range_m: tuple[float, ...] = ()
    """Metres that may be flown, or two numbers to draw them between. 1,500 cells if left out."""
    max_leg_m: float | None = None
    """The longest leg."""
    turn_cost_m: float = 0.0
    """Range charged for each right angle turned."""
    noise_db: float = 0.0
    """The standard deviation of the readings' noise."""
    estimator: str = "default"
    """default, urban-net, general-net, accurate, kriging, cubic, gp, a trained folder, or none."""

    def env_arguments(self) -> dict[str, Any]:
        return vars(self) | {
            "range_m": self.range_m or "auto",
            "estimator": None if self.estimator == "none" else self.estimator,
        }

    def test_arguments(self) -> dict[str, Any]:
        """As `env_arguments`, but the split "auto" means the maps that training does not see."""
        maps = open_held_out(self.maps, self.split)
        return self.env_arguments() | {"maps": maps, "split": "all"}
