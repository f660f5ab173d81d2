"""The `city` volumes: transmitters on roofs and masts in a generated city with heights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps.radio_map import SPAN_ABOVE_FLOOR_DB
from uavradio_env.maps.radio_volume import RadioVolume, blocked_layers, checked_altitudes
from uavradio_env.maps.site import Site
from uavradio_env.simulation.cities.skyline import DISTRICTS, generate_heights
from uavradio_env.simulation.shadowing import shadowing
from uavradio_env.simulation.volume_physics.model_error import perturbed_gains_db
from uavradio_env.simulation.volume_physics.over_roofs import (
    DEFAULT_MHZ,
    checked_scene,
    simulate_volume,
)
from uavradio_env.simulation.volume_physics.transmitters import (
    ANTENNAS,
    MOUNTS,
    Transmitter,
    draw_antenna,
    draw_position,
    summed_dbm,
)

ALTITUDES_M = (20.0, 30.0, 45.0, 70.0)
SIDE, CELL_M = 128, 4.0
POWER_DBM, FLOOR_DBM = 20.0, -110.0
LEAST_SIDE_M, MOST_SIDE_M = 32, 4096


@dataclass(frozen=True)
class CityVolumes:
    """The simulator. Its fields are the options that docs/volumes.md describes."""

    SHARED_GRIDS = ("blocked", "heights_m")  # by the volumes of a layout

    size: int = SIDE
    cell_m: float = CELL_M
    altitudes_m: Any = ALTITUDES_M
    kind: str = "any"
    transmitters: int = 1
    mount: str = "any"
    antenna: str = "isotropic"
    frequency_mhz: float = DEFAULT_MHZ
    power_dbm: float = POWER_DBM
    power_std_db: float = 0.0
    floor_dbm: float = FLOOR_DBM
    shadowing_db: float = 0.0
    shadowing_m: float = 30.0
    model_error: float = 1.0

    def __post_init__(self) -> None:
        checks.whole_number("size", self.size, 16, 1024)
        checks.number("cell_m", self.cell_m, 1, 32)
        checks.number("size × cell_m", self.size * self.cell_m, LEAST_SIDE_M, MOST_SIDE_M)
        object.__setattr__(self, "altitudes_m", _altitudes(self.altitudes_m))
        checks.grid_shape("The volume", (len(self.altitudes_m), self.size, self.size), 3)
        checks.one_of("kind", self.kind, ("any", *DISTRICTS))
        checks.whole_number("transmitters", self.transmitters, 1, 64)
        checks.one_of("mount", self.mount, MOUNTS)
        checks.one_of("antenna", self.antenna, ANTENNAS)
        checks.number("frequency_mhz", self.frequency_mhz, 100, 100_000)
        checks.number("power_dbm", self.power_dbm, -30, 70)
        checks.number("power_std_db", self.power_std_db, 0, 20)
        checks.number("floor_dbm", self.floor_dbm, -200, -60)
        checks.number("shadowing_db", self.shadowing_db, 0, 20)
        checks.number("shadowing_m", self.shadowing_m, 1, 1000)
        checks.number("model_error", self.model_error, 0, 4)

    def city(self, rng: np.random.Generator) -> Site:
        while True:
            heights_m = generate_heights(rng, int(self.size), float(self.cell_m), self.kind)
            if heights_m.any() and not heights_m.all():
                return self.site(heights_m)

    def site(self, heights_m: np.ndarray) -> Site:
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

    def radio_map(
        self, city: Site, rng: np.random.Generator, layout: str, name: str
    ) -> RadioVolume:
        return self.volume(city, self.draw_transmitters(city, rng), rng, layout, name)

    def draw_transmitters(self, city: Site, rng: np.random.Generator) -> list[Transmitter]:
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
        self,
        city: Site,
        transmitters: list[Transmitter],
        rng: np.random.Generator,
        layout: str,
        name: str,
        gains_db: Callable[[Transmitter], np.ndarray] | None = None,
    ) -> RadioVolume:
        """`gains_db` may stand in for our model."""
        gains_db = gains_db or (lambda one: self._gains_db(city, one, rng))
        rss_dbm = summed_dbm(one.power_dbm + gains_db(one) for one in transmitters)
        return RadioVolume(
            signal=np.clip((rss_dbm - self.floor_dbm) / SPAN_ABOVE_FLOOR_DB, 0, 1) * ~city.blocked,
            cell_m=city.cell_m,
            dbm_range=city.dbm_range,
            layout=layout,
            name=name,
            transmitters=np.array([one.position for one in transmitters]),
            heights_m=city.heights_m,
            frequency_mhz=self.frequency_mhz,
            altitudes_m=self.altitudes_m,
            is_on_scale=True,
        )

    def _gains_db(self, city: Site, one: Transmitter, rng: np.random.Generator) -> np.ndarray:
        position, antenna, _ = one
        if self.model_error:
            scene = checked_scene(city, position, antenna)
            gains_db = perturbed_gains_db(scene, float(self.frequency_mhz), self.model_error, rng)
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
