"""`urban,physics=any`: every layout and map draws its own options. It is for training."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.simulation.cities.city import SIDE, City
from uavradio_env.simulation.urban import STREET_LEVEL_M, Urban

# The kinds of city: RadioMapSeer's, with its offset walls or without; coarser towns; and those
# towns seen from above the lower roofs. How common each is, and the share of each physics in it.
CITIES = {"offset": 0.32, "fine": 0.14, "town": 0.48, "aloft": 0.06}
PHYSICS_SHARES = {
    "offset": {"diffraction": 0.54, "multipath": 0.12, "dominant-path": 0.34},
    "fine": {"diffraction": 0.28, "multipath": 0.3, "dominant-path": 0.22, "masts": 0.2},
    "town": {"diffraction": 0.01, "multipath": 0.09, "dominant-path": 0.2, "masts": 0.7},
    "aloft": {"masts": 1.0},
}
TRANSMITTERS = {
    "diffraction": {1: 1.0},
    "multipath": {1: 0.85, 2: 0.1, 3: 0.05},
    "dominant-path": {1: 0.5, 2: 0.2, 3: 0.22, 4: 0.08},
    "masts": {1: 0.1, 2: 0.14, 3: 0.44, 4: 0.12, 5: 0.05, 6: 0.04, 7: 0.04, 8: 0.07},
}
ALOFT_TRANSMITTERS = dict.fromkeys(range(1, 11), 0.1)
SHADOWING_CELLS = (10, 20, 40)


@dataclass(frozen=True)
class DrawnCity(City):
    kind: str = ""
    height_m: float = STREET_LEVEL_M


@dataclass(frozen=True)
class AnyUrban:
    """A simulator like `Urban`, which draws a kind of city, and then the options of each map."""

    size: int = checks.ranged(SIDE, 64, 2048)
    physics: str = "any"

    def __post_init__(self) -> None:
        checks.field_values(self)

    def city(self, rng: np.random.Generator) -> DrawnCity:
        kind, height_m = _pick(CITIES, rng), STREET_LEVEL_M
        # Only maps on RadioMapSeer's own grid have its offset.
        walls = "offset" if kind == "offset" and self.size == SIDE else "flush"
        urban = Urban(self.size, walls=walls, dense=bool(rng.random() < 0.75))
        if kind in ("town", "aloft"):
            cell_m = round(1.5 * (10 / 1.5) ** rng.beta(1.5, 1.5), 1)
            if kind == "aloft":
                height_m = round(math.exp(rng.uniform(math.log(4), math.log(50))))
            urban = Urban(self.size, physics="masts", cell_m=cell_m, height_m=height_m)
        return DrawnCity(**vars(urban.city(rng)), kind=kind, height_m=height_m)

    def radio_map(
        self, city: DrawnCity, rng: np.random.Generator, layout: str, name: str
    ) -> RadioMap:
        radio_map = self.draw_options(city, rng).radio_map(city, rng, layout, name)
        radio_map.family, radio_map.frequency_mhz = "custom", None
        return radio_map

    def draw_options(self, city: DrawnCity, rng: np.random.Generator) -> Urban:
        physics = _pick(PHYSICS_SHARES[city.kind], rng)
        counts = ALOFT_TRANSMITTERS if city.kind == "aloft" else TRANSMITTERS[physics]
        urban = Urban(
            self.size,
            transmitters=_pick(counts, rng),
            placement="anywhere",
            physics=physics,
            constants="drawn",
            cell_m=city.cell_m,
            walls="flush" if city.walls is city.blocked else "offset",
            height_m=city.height_m,
        )
        if physics == "diffraction" and rng.random() < 0.85:
            return urban
        is_plain = city.kind == "offset" and rng.random() < 0.4  # as RadioMapSeer's IRT maps are
        if is_plain:
            return replace(urban, transmitters=1, placement="middle", scale="drawn")
        return replace(
            urban,
            placement=_pick({"anywhere": 0.73, "middle": 0.12, "beyond": 0.15}, rng),
            antenna=_pick({"isotropic": 0.75, "sector": 0.25}, rng),
            scale=_pick({"drawn": 0.72, "min-max": 0.28}, rng),
            power_std_db=rng.uniform(0, 7) * (rng.random() < 0.45),
            shadowing_db=rng.uniform(0, 4) * (rng.random() < 0.2),
            shadowing_m=city.cell_m * int(rng.choice(SHADOWING_CELLS)),
        )


def _pick(shares: dict[Any, float], rng: np.random.Generator) -> Any:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]
