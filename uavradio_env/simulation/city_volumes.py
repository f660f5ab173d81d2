"""The `city` volumes: transmitters on roofs and masts in a generated city with heights.

Avenues divide a city into districts of closed old-town blocks, towers or suburban houses.
`transmitters`, `power_std_db`, `shadowing_db` and `shadowing_m` are as for "urban", and shadowing
is the same in every layer. The other options, with their defaults, are:

- `size` (128) and `cell_m` (4): 16 to 1,024 cells of 1 to 32 m, for a side of 32 to 4,096 m.
- `altitudes_m` (20, 30, 45 and 70): up to 64 layers. After the name, write `altitudes_m=15/40/80`.
- `kind` ("any"): "old-town", "towers" or "suburb". Of "any", about three in five are old towns.
- `mount` ("any"): "roof" is 2 to 7 m above a roof, "mast" is 6 to 16 m above the ground, and "any"
  is half of each. "tower" rises 15 to 35 m above the median roof.
- `antenna` ("isotropic"): a "sector" faces anywhere, tilted down by 2° to 12°.
- `frequency_mhz` (3,500): from 100 to 100,000.
- `power_dbm` (20): from −30 to 70.
- `floor_dbm` (−110): from −200 to −60. The signal is clipped to the 100 dB above it.
- `model_error` (1, up to 4): 0 gives `simulate_volume` exactly.

`model_error=1` adds errors of the size and kind that Sionna RT has against our model, so that what
is trained here does not trust the model too far. Roofs and the transmitter are a little off those
of the site, shadows have sharp edges and errors that run along rays, and deep shadow is speckled.
Each transmitter draws a factor of 0.6 to 1.3 for all this.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps.radio_map import SPAN_ABOVE_FLOOR_DB, RadioMap
from uavradio_env.maps.radio_volume import RadioVolume, blocked_layers, checked_altitudes
from uavradio_env.maps.site import Site
from uavradio_env.simulation.cities.skyline import DISTRICTS, generate_heights
from uavradio_env.simulation.shadowing import shadowing
from uavradio_env.simulation.volume_physics.model_error import perturbed_gains_db
from uavradio_env.simulation.volume_physics.over_roofs import (
    DEFAULT_MHZ,
    checked_geometry,
    simulate_volume,
)
from uavradio_env.simulation.volume_physics.transmitters import (
    Transmitter,
    draw_antenna,
    draw_position,
    summed_dbm,
)

LEAST_SIDE_M, MOST_SIDE_M = 32, 4096

Gains = Iterable[np.ndarray]  # for each transmitter, its (L, H, W) path gain in dB


@dataclass(frozen=True)
class CityVolumes:
    """The simulator. Its fields are the options that are described above."""

    size: int = checks.ranged(128, 16, 1024)
    cell_m: float = checks.ranged(4.0, 1, 32)
    altitudes_m: Any = (20.0, 30.0, 45.0, 70.0)
    kind: str = checks.choice("any", *DISTRICTS)
    transmitters: int = checks.ranged(1, 1, 64)
    mount: str = checks.choice("any", "roof", "mast", "tower")
    antenna: str = checks.choice("isotropic", "sector")
    frequency_mhz: float = checks.ranged(DEFAULT_MHZ, 100, 100_000)
    power_dbm: float = checks.ranged(20.0, -30, 70)
    power_std_db: float = checks.ranged(0.0, 0, 20)
    floor_dbm: float = checks.ranged(-110.0, -200, -60)
    shadowing_db: float = checks.ranged(0.0, 0, 20)
    shadowing_m: float = checks.ranged(30.0, 1, 1000)
    model_error: float = checks.ranged(1.0, 0, 4)

    def __post_init__(self) -> None:
        checks.field_values(self)
        checks.number("size × cell_m", self.size * self.cell_m, LEAST_SIDE_M, MOST_SIDE_M)
        object.__setattr__(self, "altitudes_m", _altitudes(self.altitudes_m))
        checks.grid_shape("The volume", (len(self.altitudes_m), self.size, self.size), 3)

    def city(self, rng: np.random.Generator) -> Site:
        """Draw a city that has both buildings and open ground."""
        while True:
            heights_m = generate_heights(rng, int(self.size), float(self.cell_m), self.kind)
            if heights_m.any() and not heights_m.all():
                return self.site(heights_m)

    def site(self, heights_m: np.ndarray) -> Site:
        """The site of any (H, W) roofs, with this simulator's layers, scale and frequency."""
        altitudes_m = np.array(self.altitudes_m)
        return Site(
            blocked=blocked_layers(heights_m, altitudes_m),
            cell_m=float(self.cell_m),
            dbm_range=(self.floor_dbm, self.floor_dbm + SPAN_ABOVE_FLOOR_DB),
            family="custom",
            heights_m=heights_m,
            frequency_mhz=float(self.frequency_mhz),
            altitudes_m=altitudes_m,
        )

    def radio_map(self, city: Site, rng: np.random.Generator, layout: str, name: str) -> RadioMap:
        """Draw transmitters in a city, and simulate their volume."""
        transmitters = self.draw_transmitters(city, rng)
        gains_db = (self.gains_db(city, one, rng) for one in transmitters)
        return self.volume(city, transmitters, gains_db, layout, name)

    def draw_transmitters(self, city: Site, rng: np.random.Generator) -> list[Transmitter]:
        """The position, antenna and power of each of a volume's transmitters."""
        assert city.heights_m is not None
        return [
            Transmitter(
                draw_position(city.heights_m, self.altitudes_m[-1], self.mount, rng),
                draw_antenna(self.antenna, rng),
                rng.normal(self.power_dbm, self.power_std_db),
            )
            for _ in range(self.transmitters)
        ]

    def volume(
        self, city: Site, sources: list[Transmitter], gains_db: Gains, layout: str, name: str
    ) -> RadioVolume:
        """The volume in which these transmitters' powers add, given each one's path gains."""
        pairs = zip(sources, gains_db, strict=True)
        rss_dbm = summed_dbm(one.power_dbm + gain_db for one, gain_db in pairs)
        return RadioVolume(
            signal=np.clip((rss_dbm - self.floor_dbm) / SPAN_ABOVE_FLOOR_DB, 0, 1) * ~city.blocked,
            cell_m=city.cell_m,
            dbm_range=city.dbm_range,
            layout=layout,
            name=name,
            transmitters=np.array([one.position for one in sources]),
            heights_m=city.heights_m,
            frequency_mhz=self.frequency_mhz,
            altitudes_m=self.altitudes_m,
            is_on_scale=True,
        )

    def gains_db(self, city: Site, one: Transmitter, rng: np.random.Generator) -> np.ndarray:
        """One transmitter's (L, H, W) path gain by our model, with its errors and shadowing."""
        position, antenna, _ = one
        if self.model_error:
            geometry = checked_geometry(city, position, antenna)
            frequency_mhz = float(self.frequency_mhz)
            gains_db = perturbed_gains_db(geometry, frequency_mhz, self.model_error, rng)
        else:
            gains_db = simulate_volume(city, position, antenna)
        if self.shadowing_db:
            length = self.shadowing_m / self.cell_m
            gains_db += self.shadowing_db * shadowing(rng, int(self.size), length)
        return gains_db


def _altitudes(value: Any) -> tuple[float, ...]:
    """A list, or as it is written after a source's name, "20/30/45"."""
    try:
        value = [float(part) for part in value.split("/")] if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"Write altitudes_m as 20/30/45, not {value!r}.") from None
    return tuple(checked_altitudes(value).tolist())
