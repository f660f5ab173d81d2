"""Random errors of the size and kind that Sionna RT's volumes have against our model."""

import math
from collections.abc import Callable

import numpy as np

from uavradio_env.simulation.shadowing import shadowing
from uavradio_env.simulation.volume_physics.over_roofs import (
    BLUR_M,
    excess_db,
    find_paths,
    free_space_db,
)
from uavradio_env.simulation.volume_physics.sight_lines import Geometry

FACTORS = (0.6, 1.3)  # each volume draws its own
ROOF_ERROR_M, ROOF_LENGTH_M = 1.0, 20.0
SHARP_BLUR_M = 1.5  # a ray tracer's shadows have sharp edges
# By the depth of the shadow: how much of the errors below it has
DEPTHS_DB, SHARES = (1, 6, 18), (0, 0.3, 1)
LEVEL_DB = (1.2, 2.5)  # the mean makes up for sharp edges and missed cells
SMOOTH_DB, RAYWISE_DB = 4.0, 6.0
SMOOTH_LENGTH_M, RAYS = 60.0, 64
# Few rays arrive where the path gain is low, so neighbours differ, and some cells get none.
SPECKLE_GAINS_DB, SPECKLES_DB, MISSED_SHARES = (-125, -112, -100), (6, 3, 0.7), (0.5, 0.15, 0)
MISSED_DB = 18.0
IN_SIGHT_DB = 0.9  # the mean of what the ground and roofs reflect


def perturbed_gains_db(
    geometry: Geometry, frequency_mhz: float, strength: float, rng: np.random.Generator
) -> np.ndarray:
    """As `simulate_volume`, on a square site, with errors that are the ray tracer's at 1."""
    strength *= rng.uniform(*FACTORS)
    blur_m = float(np.interp(strength, (0, FACTORS[0]), (BLUR_M, SHARP_BLUR_M)))
    paths = find_paths(_perturbed(geometry, strength, rng), blur_m)
    excess = excess_db(paths, frequency_mhz)
    antenna_db = 10 * np.log10(paths.lines.antenna).transpose(2, 0, 1)
    gains_db = free_space_db(paths, frequency_mhz) + excess

    def smooth() -> np.ndarray:
        return shadowing(rng, len(geometry.heights_m), SMOOTH_LENGTH_M / geometry.cell_m)

    def of_layers(draw: Callable[[], np.ndarray]) -> np.ndarray:
        """Half of the variance is common to the layers."""
        return (draw() + np.array([draw() for _ in geometry.altitudes_m])) / math.sqrt(2)

    field, rays = of_layers(smooth), _rays(geometry)
    raywise = of_layers(lambda: _smooth_round(rng)[rays])
    shaded_db = rng.normal(*LEVEL_DB) + SMOOTH_DB * field + RAYWISE_DB * raywise
    share = np.interp(antenna_db - excess, DEPTHS_DB, SHARES)
    errors_db = share * shaded_db + (1 - share) * IN_SIGHT_DB * np.maximum(field + 0.5, 0)
    gains_db += strength * errors_db
    return gains_db + (strength * share * _speckle_db(gains_db, rng)).astype(np.float32)


def _speckle_db(gains_db: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    missed_shares = np.interp(gains_db, SPECKLE_GAINS_DB, MISSED_SHARES)
    is_missed = rng.random(gains_db.shape, np.float32) < missed_shares
    sizes_db = np.interp(gains_db, SPECKLE_GAINS_DB, SPECKLES_DB)
    noise_db = sizes_db * rng.standard_normal(gains_db.shape, np.float32)
    return noise_db - MISSED_DB * (is_missed - missed_shares / 3)


def _perturbed(geometry: Geometry, strength: float, rng: np.random.Generator) -> Geometry:
    """Roofs are not flat, and walls do not lie on the grid, which moving the antenna stands for."""
    heights_m, side = geometry.heights_m, len(geometry.heights_m)
    slopes_m = strength * ROOF_ERROR_M * shadowing(rng, side, ROOF_LENGTH_M / geometry.cell_m)
    heights_m = np.maximum(heights_m + slopes_m * (heights_m > 0), 0)
    shift = min(strength, 1) * rng.uniform(-0.45, 0.45, 2)
    row, col = np.add(geometry.transmitter[:2], shift).tolist()
    return geometry._replace(heights_m=heights_m, transmitter=(row, col, geometry.transmitter[2]))


def _rays(geometry: Geometry) -> np.ndarray:
    """Each cell's bearing from the transmitter, in eighths of a ray."""
    row, col, _ = geometry.transmitter
    cells = np.arange(len(geometry.heights_m), dtype=np.float32)
    turns = np.arctan2(cells - col, cells[:, None] - row) / (2 * math.pi) + 1
    return (turns * 8 * RAYS).astype(int) % (8 * RAYS)


def _smooth_round(rng: np.random.Generator) -> np.ndarray:
    """Unit-variance noise on a circle, correlated over about a ray."""
    spectrum = np.fft.rfft(rng.standard_normal(8 * RAYS))
    noise = np.fft.irfft(spectrum / np.hypot(np.arange(len(spectrum)), RAYS / 6))
    return (noise / noise.std()).astype(np.float32)
