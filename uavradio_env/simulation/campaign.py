"""The `campaign` maps: what a measurement campaign would bring back from a site of unknown ground.

    reading = 10 log₁₀(|h|² Σ 10^(level / 10) + noise floor) + the receiver's gain
    level   = −10 exponent log₁₀(distance) + the antenna's gain + shadowing

h is Rician fading. Every map draws its own constants, from ranges that span the measured train
split. Its buildings are unknown, so their shadows are those of the shadowing.

A map has up to 176 cells a side, and its scale spans 125 dB. It is read nearly everywhere or along
streets, two to six times in a cell. The mast stands among the readings or up to three sides beyond
the edge, and a sixth of the maps have two or three masts. The ranges were chosen while looking at
the measured maps and at Duke's campaign, and none was fitted.
"""

import math
from dataclasses import dataclass

import numpy as np

from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.simulation.antennas import SectorAntenna
from uavradio_env.simulation.shadowing import shadowing

SIDES = (32, 48, 64, 96, 128, 176)
LEAST_READABLE = 500  # cells, which is room for the longest flights of training
SPAN_DB = 125.0


@dataclass(frozen=True)
class Campaign:
    """The simulator. A layout is the mask of the cells where readings were taken."""

    def city(self, rng: np.random.Generator) -> np.ndarray:
        """A UAV reads nearly every cell. Walkers and cars read the streets of part of the site."""
        side = int(rng.choice(SIDES))
        shape = rng.permutation([side, round(side * min(rng.uniform(0.6, 1.4), 1))])
        readable = rng.random((side, side)) < rng.uniform(0.9, 1.05)
        if side > SIDES[1] and rng.random() < 0.5:
            middle = np.hypot(*np.indices((side, side)) - shape[:, None, None] / 2) / side
            visited = shadowing(rng, side, side / 4) + 2.5 - rng.uniform(0, 8) * middle
            streets = np.abs(shadowing(rng, side, side / 8)) < 0.5 * visited.clip(0, 2)
            readable &= streets if streets[*map(slice, shape)].sum() > 2 * LEAST_READABLE else True
        return readable[*map(slice, shape)]

    def radio_map(
        self, readable: np.ndarray, rng: np.random.Generator, layout: str, name: str
    ) -> RadioMap:
        side = max(readable.shape)
        masts = [_place(readable, rng) for _ in range(rng.choice([1] * 10 + [2, 3]))]
        height, exponent = side * _log_uniform(rng, 0.004, 0.25), rng.normal(2.7, 0.7)
        levels = [_level_db(readable.shape, at, height, max(exponent, 1), rng) for at in masts]
        level_db = 10 * np.log10(sum(10 ** (one / 10) for one in levels))[readable, None]
        # Some of the fading is the same for every reading of a cell.
        level_db += rng.normal(0, _log_uniform(rng, 0.3, 4), level_db.shape)
        scattered, shape = _log_uniform(rng, 0.01, 1), (len(level_db), rng.integers(2, 7))
        waves = math.sqrt(scattered / 2) * rng.standard_normal((2, *shape), np.float32)
        power = (math.sqrt(1 - scattered) + waves[0]) ** 2 + waves[1] ** 2
        floor_db = np.quantile(level_db, rng.uniform(0, 0.85)) - 60 * (rng.random() < 0.6)
        heard_db = 10 * np.log10(power * 10 ** ((level_db - floor_db) / 10) + 1)
        heard_db += _log_uniform(rng, 0.3, 3) * rng.standard_normal(shape, np.float32)
        # A calibrated receiver gives dBm, and any other may give any number.
        median_dbm = rng.uniform(-120, -55) if rng.random() < 0.65 else rng.uniform(-55, 80)
        readings = np.full((*readable.shape, shape[1]), np.nan, np.float32)
        readings[readable] = heard_db - np.median(heard_db) + median_dbm
        low = 25.0 * math.floor(median_dbm / 25) - 35
        return RadioMap.from_readings(
            readings,
            dbm_range=(low, low + SPAN_DB),
            cell_m=round(_log_uniform(rng, 50, 3000) / side, 2),
            layout=layout,
            name=name,
            transmitters=np.array(masts),
        )


def _place(readable: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Among the readings, or anywhere up to three sides beyond the edge."""
    if rng.random() < 0.5:
        return rng.choice(np.argwhere(readable))
    margin = round(max(readable.shape) * rng.choice([0.1, 0.3, 0.8, 3]))
    return rng.integers(-margin, np.add(readable.shape, margin))


def _level_db(
    shape: tuple[int, ...], at: np.ndarray, height: float, exponent: float, rng: np.random.Generator
) -> np.ndarray:
    """One mast's mean level over the site. Its `height` counts cells, above or below the track."""
    side, (south, east) = max(shape), np.indices(shape) - at[:, None, None]
    level, bearing_deg = np.hypot(south, east), np.degrees(np.arctan2(east, -south)) % 360
    level_db = -10 * exponent * np.log10(np.hypot(level, height))
    if rng.random() < 0.35:
        azimuth_deg, tilt_deg, width_deg = rng.uniform((0, -12, 50), (360, 12, 130)).tolist()
        antenna = SectorAntenna(azimuth_deg, tilt_deg, width_deg, int(rng.choice([1, 1, 4, 8])))
        round_db, up_db = antenna.cuts_db()
        elevation = 90 + np.degrees(np.arctan2(height, level))
        gain_db = round_db[bearing_deg.astype(int) % 360] + up_db[elevation.astype(int)]
        level_db += rng.uniform(0.3, 0.9) * gain_db.clip(-30)
    elif rng.random() < 0.3:  # a dipole is weak overhead
        level_db += rng.uniform(0, 10) * np.log10(level**2 / (level**2 + height**2) + 0.02)
    # What stands near the mast shades a whole sector.
    waves = np.arange(1, 9)[:, None]
    turns = waves * np.radians(np.arange(361)) + rng.uniform(0, math.tau, waves.shape)
    sectors_db = rng.normal(0, 1, 8) @ (np.cos(turns) / waves ** rng.uniform(0.6, 1.5))
    level_db += _log_uniform(rng, 0.7, 6) * sectors_db[bearing_deg.astype(int)]
    strength_db = _log_uniform(rng, 1, 7)
    for lengths in ((1 / 40, 1 / 20, 1 / 10), (1 / 6, 1 / 3)):
        field = shadowing(rng, side, max(side * rng.choice(lengths), 1))[*map(slice, shape)]
        level_db += strength_db * rng.uniform(0.3, 1.1) * field
    return level_db


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
