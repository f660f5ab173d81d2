"""The kinds of propagation along the streets that `urban` offers, each with its constants.

Their fields share the scale of RadioMapSeer's maps, without its floor: 1 + gain / SPAN_DB, where
the gain in dB is relative to that at 1 m. Where nothing is heard, they are about NOTHING.
"""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from uavradio_env.simulation.antennas import SectorAntenna
from uavradio_env.simulation.cities.city import City
from uavradio_env.simulation.map_physics import masts
from uavradio_env.simulation.map_physics.dominant_path import (
    IN_BUILDINGS,
    SPAN_DB,
    level_in_sight,
    unclipped_signal,
)
from uavradio_env.simulation.map_physics.multipath import ALL_ROUND, Multipath, multipath_gains
from uavradio_env.simulation.map_physics.outlines import find_outlines
from uavradio_env.simulation.volume_physics.scattering import blurred

NOTHING = np.float32(IN_BUILDINGS)
PER_NEPER = masts.DB_PER_NEPER / SPAN_DB
DULL_DB = 25


class Source(NamedTuple):
    row: int
    col: int
    antenna: SectorAntenna | None


class Physics:
    """RANGES gives each constant's typical value, and the ends of the range that it is drawn from.

    A fourth number is the chance that it is drawn at all. Whole ends give whole values.
    """

    RANGES: ClassVar[dict[str, tuple[float, ...]]] = {}
    FIXED_SCALE_DB = (-SPAN_DB, 0.0)  # the gains that 0 and 1 stand for
    IS_ON_ROOFS = False

    def __init__(self, rng: np.random.Generator | None, height_m: float) -> None:
        """Without a generator, the constants are the typical ones."""
        self.height_m = height_m
        ranges = {"antenna": (1.0, 0.4, 1.0)} | self.RANGES  # a factor on its pattern in dB
        self.constants: dict[str, Any] = {
            name: drawn(rng, *one) if rng else one[0] for name, one in ranges.items()
        }

    def field(self, city: City, source: Source, rng: np.random.Generator) -> np.ndarray:
        """The (H, W) field of one transmitter, which stands on the grid."""
        raise NotImplementedError

    def finish(self, total: np.ndarray, city: City, rng: np.random.Generator) -> np.ndarray:
        """What is done once, to the sum of the transmitters' fields."""
        return total

    def _towards(self, antenna: SectorAntenna, shape: tuple[int, ...], row: int, col: int) -> Any:
        """The antenna's gain in dB along the straight line to each cell."""
        south, east = np.arange(shape[0], dtype="f4") - row, np.arange(shape[1], dtype="f4") - col
        degrees = np.arctan2(-east, south[:, None]) * np.float32(179.99 / math.pi) + 180
        return self.constants["antenna"] * antenna.cuts_db()[0][degrees.astype(np.int32)]


class DominantPath(Physics):
    RANGES: ClassVar = {
        "decay": (1.0, 0.75, 1.45),  # factors on the loss in sight, whose exponent is 2.5,
        "shade": (1.0, 0.4, 2.2),  # and on what a shadow adds to it
        "deepest_db": (math.inf, 20.0, 60.0, 0.15),  # a deeper shadow is silent
    }

    def field(self, city: City, source: Source, rng: np.random.Generator) -> np.ndarray:
        row, col, antenna = source
        # A read-only mask would be compiled for a second time.
        field = unclipped_signal(city.walls.copy(), row, col, city.cell_m)
        decay, shade, deepest_db = (self.constants[name] for name in self.RANGES)
        if antenna is None and decay == shade == 1:
            return field
        in_sight = level_in_sight(city.cell_m * masts.distances(field.shape, row, col))
        depth = np.maximum(in_sight - field, 0)
        field = 1 + decay * (in_sight - 1) - shade * depth
        if antenna:  # a path into a deep shadow may have left in any direction
            gains_db, share = self._towards(antenna, field.shape, row, col), 1 / (1 + 4 * depth)
            field += (share * gains_db + (1 - share) * gains_db.mean()) / SPAN_DB
        return np.where(city.walls | (depth > deepest_db / SPAN_DB), NOTHING, field)


class Reflections(Physics):
    RANGES: ClassVar = {
        "exponent": (2.0, 2.0, 3.0, 0.5),
        "reflections": (4, 1, 5),
        "diffractions": (2, 1, 2),
        "interactions": (5, 2, 6),
        "reflection_db": (8.0, 4.0, 13.0),
        "grazing": (1.0, 0.0, 1.0, 0.6),
        "corner_db": (29.0, 18.0, 36.0),
        "even_db": (-30.0, -10.0, 8.0, 0.5),
        "floor_db": (-153.0, -160.0, -100.0),
        "flaw_db": (0.0, 0.0, 5.0, 0.5),  # the standard deviation of the corners' gains
        "blur": (0.0, 0.5, 1.5, 0.25),  # in cells, as when a tracer averages over them
    }
    FIXED_SCALE_DB = (-150.0, 0.0)

    def field(self, city: City, source: Source, rng: np.random.Generator) -> np.ndarray:
        row, col, antenna = source
        own, outlines = self.constants, find_outlines(city.walls)
        pattern = ALL_ROUND
        if antenna:
            pattern = 10 ** (own["antenna"] * antenna.cuts_db()[0].astype(float) / 10)
        flaws = self._flaws(len(outlines.corners), rng)
        power = multipath_gains(outlines, (row, col), city.cell_m, self.model(), pattern, flaws)
        field = 1 + PER_NEPER * np.log(np.maximum(power, 1e-30))
        if own.get("blur"):
            field = smoothed(field, power > 0, own["blur"])
        if excess := own.get("exponent", 2) - 2:
            distances_m = city.cell_m * masts.distances(power.shape, row, col)
            field -= excess * PER_NEPER * np.log(np.maximum(distances_m, 1))
        return np.where(power > 0, field, NOTHING)

    def model(self) -> Multipath:
        """Those of the constants that the ray caster takes."""
        own = self.constants
        return Multipath(**{key: own[key] for key in Multipath._fields if key in own})

    def _flaws(self, corners: int, rng: np.random.Generator) -> np.ndarray:
        own = self.constants
        flaws = rng.standard_normal((corners, 2)) * (own["flaw_db"], own.get("flaw_rad", 0))
        flaws[:, 0] -= DULL_DB * (rng.random(corners) < own.get("dull_share", 0))
        return flaws


class Diffraction(Reflections):
    """As in RayVerse's maps: rays pass from corner to corner, and walls reflect next to nothing.

    There, corners differ much in strength and their lobes point in odd directions.
    """

    RANGES: ClassVar = {
        "reflections": (0, 0, 0),
        "diffractions": (4, 3, 4),
        "corner_db": (32.5, 29.0, 35.5),
        "edge_db": (6.0, 3.0, 9.0),
        "shadow_db": (-6.0, -9.0, -3.0),
        "mirror_db": (-4.0, -7.0, -1.0),
        "even_db": (0.0, -2.0, 2.0),
        "margin_db": (55.0, 55.0, 55.0),
        "flaw_db": (6.0, 4.0, 8.0),
        "flaw_rad": (0.6, 0.2, 1.0),  # the standard deviation of the turn of a corner's lobes
        "dull_share": (0.2, 0.1, 0.3),  # of corners, which pass on DULL_DB less
    }
    FIXED_SCALE_DB = (-181.0, 0.0)


def smoothed(field: np.ndarray, is_heard: np.ndarray, sigma: float) -> np.ndarray:
    """Under a Gaussian of `sigma` cells, which takes in only the cells that hear something."""
    sums = blurred(np.dstack([field * is_heard, is_heard]), sigma)
    return sums[..., 0] / (sums[..., 1] + 1e-9)


def drawn(
    rng: np.random.Generator, typical: float, low: float, high: float, chance: float = 1.0
) -> float:
    """One constant, from an entry of `Physics.RANGES`."""
    if rng.random() >= chance:
        return typical
    return int(rng.integers(low, int(high) + 1)) if isinstance(low, int) else rng.uniform(low, high)
