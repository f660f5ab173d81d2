"""The `urban` maps: transmitters in a generated city. By default, they are like RadioMapSeer's.

A plot is cut into blocks by streets, built on with houses, terraces, slabs and halls, and then
turned and sometimes bent. As in RadioMapSeer, the polygons have their corners on whole metres, and
are drawn half a cell apart for the mask and for the signal. The options, with their defaults, are:

- `size` (256): cells a side, from 64 to 2,048. Streets are as dense at any size.
- `transmitters` (1): up to 64. Their powers add in milliwatts.
- `extra_transmitters` (0): each map has from none to so many more, all equally likely.
- `placement` ("middle"): rows and columns 54 to 202 of 256, or in proportion. "anywhere" is any
  free cell. "beyond" adds a margin of a tenth of the side, where the city is its own mirror image.
- `power_std_db` (0, up to 20): each transmitter's power is off by a Gaussian draw, which the map
  does not record.
- `shadowing_db` (0, up to 20) and `shadowing_m` (30): log-normal shadowing for each transmitter,
  whose correlation at a distance d is exp(−d / `shadowing_m`). It is drawn on a grid of a tenth of
  that length, and interpolated. Neither this nor the power moves a transmitter, and both apply
  before the scale's floor.
- `model_error` (0, up to 4): a smooth error that is 0 in line of sight and grows with the depth of
  the shadow. 1 is about as far as RadioMapSeer's DPM maps lie from our model, which is up to
  3.8 dB, times a factor of 0.2 to 1.6 for each map. It needs the default physics.
- `physics` ("dominant-path"): the [propagation model][uavradio_env.simulation.map_physics].
- `constants` ("typical"): "drawn" gives each map its own exponent, losses and limits.
- `antenna` ("isotropic"): each "sector" draws its bearing, a beam 35° to 130° wide, and a downtilt.
- `cell_m` (1, up to 10): from 1.5 m, and with flush walls, the city is a town of several districts
  and has no `roads`. Otherwise the usual city is stretched.
- `walls`: "offset" or "flush". They are offset by default on cells of 1 m, unless `physics` is
  "masts".
- `scale` ("fixed"): "min-max" spans each map's own values. "drawn" is a window on which they have a
  standard deviation of about 0.06 to 0.27. With either, `dbm_range` tells of cells that were not
  read.
- `height_m` (1.5, up to 200): the receiver's, with "masts" and flush walls. The mask shows only
  higher buildings.
- `dense` (false): only cities that are at least a fifth built on.

A map has the `family` "urban" only if `physics`, `constants`, `antenna`, `cell_m`, `walls` and
`scale` are at their defaults, `placement` is not "beyond", and `power_std_db`, `shadowing_db` and
`model_error` are at most 6, 2 and 1. Any other is "custom". The family decides the default
estimator.
"""

import functools
import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
import scipy  # which imports its slow parts at their first use

from uavradio_env.arguments import checks
from uavradio_env.maps.radio_map import URBAN_DBM_RANGE, URBAN_MHZ, RadioMap
from uavradio_env.simulation.antennas import SectorAntenna
from uavradio_env.simulation.cities.city import SIDE, City, generate_city
from uavradio_env.simulation.cities.towns import generate_town
from uavradio_env.simulation.map_physics.dominant_path import SPAN_DB, level_in_sight
from uavradio_env.simulation.map_physics.mast_physics import Masts
from uavradio_env.simulation.map_physics.physics import (
    NOTHING,
    Diffraction,
    DominantPath,
    Physics,
    Reflections,
    Source,
)
from uavradio_env.simulation.shadowing import shadowing

PHYSICS = {
    "dominant-path": DominantPath,
    "multipath": Reflections,
    "diffraction": Diffraction,
    "masts": Masts,
}
TRANSMITTER_CELLS = (54, 203)  # RadioMapSeer keeps its transmitters to the middle of the map
BEYOND = 0.1  # of the side: how far off the map a transmitter may stand
# How far RadioMapSeer's DPM maps lie from our model (a std), by the depth of the shadow
DEPTHS, MODEL_ERRORS = (0.02, 0.1, 0.2, 0.28), (0, 0.008, 0.013, 0.038)
MODEL_ERROR_FACTORS, MODEL_ERROR_LENGTH_M = (0.2, 1.6), 60.0  # each map draws its own factor
STREET_LEVEL_M = 1.5
LEAST_TOWN_CELL_M = 1.5
TOWN_SHARES, DENSE_TOWN_SHARES = (0.02, 0.7), (0.2, 0.7)  # that are built on
DRAWN_STDS = (0.055, 0.27)  # of the cells that hear anything, on a drawn scale
# The options with which a map is still one of RadioMapSeer's DPM maps
AS_RADIOMAPSEER = ("dominant-path", "typical", "isotropic", 1, "offset", "fixed")
# Beyond these, `filter-net` is too sure of itself, so a map is not of the family "urban".
MOST_FOR_URBAN = {"power_std_db": 6, "shadowing_db": 2, "model_error": 1}


@dataclass(frozen=True)
class Urban:
    """The simulator. Its fields are the options that are described above."""

    size: int = checks.ranged(SIDE, 64, 2048)
    transmitters: int = checks.ranged(1, 1, 64)
    placement: str = checks.choice("middle", "anywhere", "beyond")
    power_std_db: float = checks.ranged(0.0, 0, 20)
    shadowing_db: float = checks.ranged(0.0, 0, 20)
    shadowing_m: float = checks.ranged(30.0, 1, 1000)
    model_error: float = checks.ranged(0.0, 0, 4)
    physics: str = checks.choice(*PHYSICS, "any")
    constants: str = checks.choice("typical", "drawn")
    antenna: str = checks.choice("isotropic", "sector")
    cell_m: float = checks.ranged(1.0, 1, 10)
    walls: str = ""
    scale: str = checks.choice("fixed", "min-max", "drawn")
    height_m: float = checks.ranged(STREET_LEVEL_M, 1, 200)
    dense: bool = False
    extra_transmitters: int = checks.ranged(0, 0, 63)

    def __post_init__(self) -> None:
        checks.field_values(self)
        checks.flag("dense", self.dense)
        if self.walls == "":
            is_offset = self.cell_m == 1 and self.physics != "masts"
            object.__setattr__(self, "walls", "offset" if is_offset else "flush")
        checks.one_of("walls", self.walls, ("offset", "flush"))
        if self.model_error and self.physics != "dominant-path":
            raise ValueError("model_error is that of physics=dominant-path. Use shadowing_db.")
        if self.height_m != STREET_LEVEL_M and (self.physics, self.walls) != ("masts", "flush"):
            raise ValueError("height_m needs physics=masts and walls=flush.")

    def city(self, rng: np.random.Generator) -> City:
        """Draw a city that has room for a transmitter in its middle."""
        middle = slice(*self._middle())
        while True:
            city = self._draft_city(rng)
            if not (city.walls[middle, middle] | city.blocked[middle, middle]).all():
                return city

    def radio_map(self, city: City, rng: np.random.Generator, layout: str, name: str) -> RadioMap:
        """Draw transmitters in a city, and simulate the sum of their signals."""
        physics = PHYSICS[self.physics](rng if self.constants == "drawn" else None, self.height_m)
        if physics.IS_ON_ROOFS and city.heights_m is None:
            city = replace(city, heights_m=_roofs_m(city.walls, rng))
        # Drawn in this order, so that adding shadowing moves no transmitter and changes no power.
        extra = rng.integers(self.extra_transmitters + 1) if self.extra_transmitters else 0
        cells = np.array(
            [self._place(city, physics, rng) for _ in range(self.transmitters + extra)]
        )
        powers_db = rng.normal(0, self.power_std_db, len(cells)).tolist()
        fields = (
            self._field(city, physics, row, col, rng)
            + (power_db + self._shadowing_db(rng)) / SPAN_DB
            for (row, col), power_db in zip(cells.tolist(), powers_db, strict=True)
        )
        total = physics.finish(functools.reduce(_add_powers, fields), city, rng)
        low, high = self._scale(total, physics, rng)
        signal = ((total - low) / (high - low)).clip(0, 1)
        options = (self.physics, self.constants, self.antenna, self.cell_m, self.walls, self.scale)
        is_usual = options == AS_RADIOMAPSEER and self.placement != "beyond"
        is_mild = all(getattr(self, option) <= most for option, most in MOST_FOR_URBAN.items())
        floor_dbm, top_dbm = URBAN_DBM_RANGE
        return RadioMap(
            signal=np.round(signal * 255) / 255,
            blocked=city.blocked,
            cell_m=city.cell_m,
            dbm_range=(floor_dbm + low * SPAN_DB, top_dbm + (high - 1) * SPAN_DB),
            layout=layout,
            name=name,
            family="urban" if is_usual and is_mild else "custom",
            roads=city.roads,
            frequency_mhz=URBAN_MHZ if is_usual else None,
            transmitters=cells,
            offset_walls=self.walls == "offset",
            is_on_scale=True,
        )

    def _draft_city(self, rng: np.random.Generator) -> City:
        size, cell_m = int(self.size), float(self.cell_m)
        if self.walls == "flush" and cell_m >= LEAST_TOWN_CELL_M:
            least, most = DENSE_TOWN_SHARES if self.dense else TOWN_SHARES
            towns = (generate_town(rng, size, cell_m) for _ in itertools.count())
            heights_m, roads = next(one for one in towns if least < np.mean(one > 0) < most), None
        else:
            city = replace(generate_city(rng, size, self.dense), cell_m=cell_m)
            if self.walls == "offset":
                return city
            heights_m, roads = _roofs_m(city.blocked, rng), city.roads
        blocked = heights_m > self.height_m
        return City(blocked, blocked, roads, cell_m, heights_m)

    def _middle(self) -> list[int]:
        return [end * int(self.size) // SIDE for end in TRANSMITTER_CELLS]

    def _place(self, city: City, physics: Physics, rng: np.random.Generator) -> np.ndarray:
        margin = int(BEYOND * self.size) * (self.placement == "beyond")
        low, high = self._middle() if self.placement == "middle" else (-margin, self.size + margin)
        mirrored = np.pad(np.arange(int(self.size)), margin, "symmetric")
        while True:
            cell = rng.integers(low, high, size=2)
            on_map = tuple(mirrored[cell + margin])
            if physics.IS_ON_ROOFS or not (city.walls[on_map] or city.blocked[on_map]):
                return cell

    def _field(
        self, city: City, physics: Physics, row: int, col: int, rng: np.random.Generator
    ) -> np.ndarray:
        size = int(self.size)
        antenna = _draw_antenna(rng) if self.antenna == "sector" else None
        (top, _), (left, _) = pads = [(max(-at, 0), max(at + 1 - size, 0)) for at in (row, col)]
        if any(map(any, pads)):  # beyond its edge, the city is its own mirror image
            city = replace(city, walls=np.pad(city.walls, pads, "symmetric"))
            if city.heights_m is not None:
                city = replace(city, heights_m=np.pad(city.heights_m, pads, "symmetric"))
        field = physics.field(city, Source(row + top, col + left, antenna), rng)
        field = field[top : top + size, left : left + size]
        if self.model_error:
            distances = np.hypot(*np.ogrid[-row : size - row, -col : size - col]) * city.cell_m
            sizes = np.interp(level_in_sight(distances) - field, DEPTHS, MODEL_ERRORS)
            sizes *= self.model_error * rng.uniform(*MODEL_ERROR_FACTORS)
            field += sizes * shadowing(rng, size, MODEL_ERROR_LENGTH_M / city.cell_m)
        return field

    def _shadowing_db(self, rng: np.random.Generator) -> np.ndarray | float:
        if not self.shadowing_db:
            return 0.0
        length = max(self.shadowing_m / self.cell_m, 1.0)
        return float(self.shadowing_db) * shadowing(rng, int(self.size), length)

    def _scale(
        self, total: np.ndarray, physics: Physics, rng: np.random.Generator
    ) -> tuple[float, float]:
        """The field's values that become 0 and 1."""
        if self.scale == "fixed" or not (heard := total[total > NOTHING / 20]).size:
            low_db, high_db = physics.FIXED_SCALE_DB
            return 1 + low_db / SPAN_DB, 1 + high_db / SPAN_DB
        least, most = float(heard.min()), float(heard.max())
        if self.scale == "min-max":
            return min(least, most - 0.01), most
        span = max(float(heard.std()), 0.01) / math.exp(rng.uniform(*np.log(DRAWN_STDS)))
        # A wide scale holds all values. A narrow one cuts off mostly the weak ones.
        high = rng.uniform(min(most, least + span), max(most, least + span))
        high = max(high, float(np.quantile(heard[::16], 0.985)))
        return min(high - span, float(np.quantile(heard[::16], 0.25))), high


def _draw_antenna(rng: np.random.Generator) -> SectorAntenna:
    azimuth_deg, downtilt_deg, beamwidth_deg = rng.uniform((0, 0, 35), (360, 14, 130)).tolist()
    return SectorAntenna(azimuth_deg, downtilt_deg, beamwidth_deg, int(rng.choice((1, 1, 4, 8))))


def _roofs_m(blocked: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A height for each building of a mask."""
    numbers, count = scipy.ndimage.label(blocked)
    roofs_m = rng.uniform(8, 25) * np.exp(rng.uniform(0, 0.5) * rng.standard_normal(count + 1))
    return roofs_m.clip(3, 150).astype(np.uint8)[numbers] * blocked


def _add_powers(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The sum, in milliwatts, of two fields on the signal's scale."""
    nepers = SPAN_DB * math.log(10) / 10
    return np.maximum(one, other) + np.log1p(np.exp(-nepers * np.abs(one - other))) / nepers
