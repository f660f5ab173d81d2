"""The `aerial` maps: several transmitters heard above a landscape, on SpectrumNet's grid.

Almost nothing is published about SpectrumNet at 200 m, so this model is not calibrated. It draws
widely instead: terrain, band, masts, antennas, ground reflection and shadowing all vary. At 1.5
and 30 m, hills and buildings cast hard shadows, in which no ray arrives.

A map has one to five transmitters, all equally likely, in one of SpectrumNet's five bands. Their
powers are log-uniform from 10 to 1,000 W. One project that uses SpectrumNet reports those numbers,
with no unit. Beside `layouts`, the one option is `height_m`:

- At 200, the default, there are free-space loss, diffraction over ridges, antenna patterns, a
  ground reflection, wedges shaded by nearby obstacles, and correlated shadowing. One map in ten has
  towers that reach the flight.
- At 1.5 or 30, a quarter of the maps are water, 35% open land and 40% towns. There are free-space
  loss, a ground reflection and reflections off walls.
- "any" gives each map one of the three heights, for training.
"""

import math

import numpy as np
from scipy import fft, ndimage

from uavradio_env.compiled.jit import kernel
from uavradio_env.maps.radio_map import AERIAL_DBM_RANGE, BANDS_MHZ, RadioMap
from uavradio_env.simulation.cities.towns import generate_town
from uavradio_env.simulation.map_physics import masts
from uavradio_env.simulation.map_physics.multipath import Multipath, multipath_gains
from uavradio_env.simulation.map_physics.outlines import find_outlines
from uavradio_env.simulation.volume_physics.transmitters import summed_dbm

SIDE = 128
CELL_M = 10.0
HEIGHT_M = 200.0
PROFILE_POINTS = 16
MOST_TRANSMITTERS, POWERS_DBM = 5, (40.0, 60.0)  # SpectrumNet's 10 to 1,000, read as watts
WATER_SHARE, TOWN_SHARE = 0.25, 0.4  # of low maps. The rest are open land
WEAKEST_DBM = -85.0  # SpectrumNet's pixels are either 0 or above about this

_ROWS_M, _COLS_M = np.mgrid[:SIDE, :SIDE].astype(np.float32) * np.float32(CELL_M)


def simulate(rng: np.random.Generator, name: str, height_m: float) -> RadioMap:
    """Draw a landscape, a band and transmitters, and give their map at this height."""
    band_mhz = BANDS_MHZ[rng.integers(len(BANDS_MHZ))]
    count = rng.integers(1, MOST_TRANSMITTERS + 1)
    powers_dbm, wavelength_m = rng.uniform(*POWERS_DBM, count).tolist(), 299.79 / band_mhz
    if height_m == HEIGHT_M:
        terrain, blocked, transmitters, rss_dbm = _high(rng, powers_dbm, wavelength_m)
    else:
        terrain, blocked, transmitters, rss_dbm = _low(rng, powers_dbm, wavelength_m, height_m)
    low, high = AERIAL_DBM_RANGE
    height = "" if height_m == HEIGHT_M else f"-{height_m:g}m"
    return RadioMap(
        signal=np.round(np.clip((rss_dbm - low) / (high - low), 0, 1) * 255) / 255 * ~blocked,
        blocked=blocked,
        cell_m=CELL_M,
        dbm_range=AERIAL_DBM_RANGE,
        layout=name,
        name=f"{name}{height}-{band_mhz}MHz",
        family="aerial",
        terrain=terrain,
        frequency_mhz=band_mhz,
        transmitters=transmitters,
        is_on_scale=True,
    )


def _high(
    rng: np.random.Generator, powers_dbm: list[float], wavelength_m: float
) -> tuple[np.ndarray, ...]:
    """A map at 200 m: the terrain, the buildings, the transmitters' cells and the RSS in dBm."""
    terrain, blocked = _terrain(rng, 3, 220 * (rng.random() > 0.2)), _towers(rng)
    transmitters, clutter = rng.integers(SIDE, size=(len(powers_dbm), 2)), rng.random() ** 2
    rss_dbm = summed_dbm(
        power_dbm + _gain_db(rng, terrain, row, col, wavelength_m, clutter)
        for (row, col), power_dbm in zip(transmitters.tolist(), powers_dbm, strict=True)
    )
    shadowing_db = rng.uniform(0.3, 4) * _random_field(rng, rng.uniform(20, 200), 1.5)
    return terrain, blocked, transmitters, rss_dbm + shadowing_db


def _low(
    rng: np.random.Generator, powers_dbm: list[float], wavelength_m: float, height_m: float
) -> tuple[np.ndarray, ...]:
    """As `_high`, among the hills and buildings."""
    kind, roofs_m = rng.random(), np.zeros((SIDE, SIDE), np.uint8)
    is_town = kind > 1 - TOWN_SHARE
    terrain = _terrain(rng, 2, 0 if kind < WATER_SHARE else 12 if is_town else 50)
    if is_town:  # of which most is often not built, or not on the map
        houses, count = ndimage.label(roofs_m := generate_town(rng, SIDE, CELL_M))
        is_kept = rng.random(count + 1) < rng.uniform(0.1, 0.9)
        roofs_m *= is_kept[houses] & (_random_field(rng, 300, 2) > rng.uniform(-2.5, 0.5))
    blocked, surface_m = roofs_m > height_m, terrain + roofs_m
    open_cells = np.argwhere(roofs_m == 0)
    transmitters = open_cells[rng.integers(len(open_cells), size=len(powers_dbm))]
    outlines = find_outlines(blocked) if blocked.any() else None
    echoes = Multipath(int(rng.integers(1, 4)), 0, reflection_db=rng.uniform(6, 12))
    shadows = masts.Shadows(6, 0, 1, wavelength_m / math.pi**2, 0)
    deepest_db, reflectance = rng.uniform(5, 14), rng.uniform(0, 0.9)

    def gain_db(row: int, col: int) -> np.ndarray:
        mast_m = rng.uniform(1.5, 6) if rng.random() < 0.85 else rng.uniform(6, 40)
        antenna = (row, col, float(terrain[row, col]) + mast_m)
        paths = masts.find_profiles(surface_m, terrain + height_m, CELL_M, antenna)
        loss_db = masts.shadow_loss_db(paths, shadows)
        gains = np.exp(-loss_db / masts.DB_PER_NEPER) * (loss_db < deepest_db) / paths.distance_m**2
        ground_m = CELL_M * masts.distances(gains.shape, row, col)
        gains *= _fringes(mast_m * height_m / wavelength_m, ground_m, paths.distance_m, reflectance)
        if outlines:
            in_streets = multipath_gains(outlines, (row, col), CELL_M, echoes)
            gains = np.maximum(gains, in_streets * (in_streets * paths.distance_m**2 < 0.5))
        return 20 * math.log10(wavelength_m / (4 * math.pi)) + 10 * np.log10(gains + 1e-30)

    rss_dbm = summed_dbm(
        power_dbm + gain_db(row, col)
        for (row, col), power_dbm in zip(transmitters.tolist(), powers_dbm, strict=True)
    )
    return terrain, blocked, transmitters, np.where(rss_dbm > WEAKEST_DBM, rss_dbm, -np.inf)


def _terrain(rng: np.random.Generator, least_m: float, most_m: float) -> np.ndarray:
    """Elevations whose standard deviation is log-uniform, or the sea if `most_m` is 0."""
    if not most_m:
        return np.zeros((SIDE, SIDE), np.float32)
    relief_m = math.exp(rng.uniform(math.log(least_m), math.log(most_m)))
    terrain = relief_m * _random_field(rng, rng.uniform(150, 600), rng.uniform(1.5, 2.2))
    return terrain + (rng.uniform(0, 2500) - terrain.min())


def _fringes(
    heights: float, ground_m: np.ndarray, distance_m: np.ndarray, contrast: float
) -> np.ndarray:
    """The linear gain from the ray that bounces off the ground. `heights` is h₁ h₂ / λ, in metres.

    Its fringes fade once they are finer than a cell.
    """
    phase = 4 * math.pi * heights / distance_m
    fading = np.exp(-0.1 * (phase * ground_m * CELL_M / distance_m**2) ** 2)
    return 1 - contrast * fading * np.cos(phase)


def _gain_db(
    rng: np.random.Generator,
    terrain: np.ndarray,
    row: int,
    col: int,
    wavelength_m: float,
    clutter: float,
) -> np.ndarray:
    """Path gain from one transmitter, with its antenna, to every cell."""
    mast_m = rng.uniform(120, 215) if rng.random() < 0.2 else rng.uniform(2, 60)
    south_m, east_m = _ROWS_M - row * CELL_M, _COLS_M - col * CELL_M
    ground_m = np.sqrt(south_m**2 + east_m**2)
    rise_m = terrain + (HEIGHT_M - mast_m - float(terrain[row, col]))
    distance_m = np.maximum(np.sqrt(ground_m**2 + rise_m**2), 5)
    azimuth = np.arctan2(south_m, east_m)

    gain_db = 20 * math.log10(wavelength_m / (4 * math.pi)) - 20 * np.log10(distance_m)
    gain_db -= rng.uniform(0, 8) * clutter * np.log10(distance_m / 100)
    gain_db -= _knife_edge_loss_db(terrain, row, col, mast_m, wavelength_m)
    if rng.random() < 0.35:  # a dipole, quiet straight overhead
        gain_db += 10 * np.log10((ground_m / distance_m) ** 2 + rng.uniform(0.01, 0.3))
    if rng.random() < 0.25:  # a sector antenna
        facing = np.cos(azimuth - rng.uniform(0, 2 * math.pi))
        gain_db += rng.uniform(3, 10) * (facing - 0.5) * ground_m / distance_m

    heights = mast_m * HEIGHT_M / wavelength_m
    gain_db += 10 * np.log10(_fringes(heights, ground_m, distance_m, rng.uniform(0, 0.8)))

    # Buildings and trees beside a low mast hide wedges of the sky.
    for _ in range(rng.poisson(7 * clutter) if mast_m < 60 else 0):
        wedge = np.cos(azimuth - rng.uniform(0, 2 * math.pi)) > math.cos(rng.uniform(0.05, 0.6))
        gain_db -= np.float32(rng.uniform(4, 30)) * (wedge & (ground_m > rng.uniform(80, 700)))
    return gain_db


@kernel
def _knife_edge_loss_db(
    terrain: np.ndarray, row: int, col: int, mast_m: float, wavelength_m: float
) -> np.ndarray:
    """Diffraction over the worst ridge on the way to each cell, by ITU-R P.526's formula."""
    loss_db = np.zeros(terrain.shape, np.float32)
    shares = (np.arange(PROFILE_POINTS) + 0.5) / PROFILE_POINTS
    sharpness = np.sqrt(2 / (wavelength_m * shares * (1 - shares)))
    start_m = terrain[row, col] + mast_m
    for r in range(SIDE):
        for c in range(SIDE):
            rise_m = terrain[r, c] + HEIGHT_M - start_m
            worst = -np.inf
            for point in range(PROFILE_POINTS):
                share = shares[point]
                y, x = int(row + 0.5 + share * (r - row)), int(col + 0.5 + share * (c - col))
                worst = max(worst, (terrain[y, x] - start_m - share * rise_m) * sharpness[point])
            length_m = math.sqrt(((r - row) ** 2 + (c - col) ** 2) * CELL_M**2 + rise_m**2) + 1
            fresnel = worst / math.sqrt(length_m) - 0.1
            if fresnel > -0.88:
                loss_db[r, c] = 6.9 + 20 * math.log10(math.sqrt(fresnel**2 + 1) + fresnel)
    return loss_db


def _random_field(rng: np.random.Generator, length_m: float, smoothness: float) -> np.ndarray:
    """A Matérn field of unit variance, cut from a larger one so that it does not wrap round."""
    side = SIDE * 3 // 2
    frequency = np.hypot(fft.fftfreq(side, CELL_M)[:, None], fft.rfftfreq(side, CELL_M))
    amplitude = (1 + (2 * math.pi * length_m * frequency) ** 2) ** (-smoothness / 2 - 0.25)
    noise = rng.standard_normal((side, side), np.float32)
    field = fft.irfft2(fft.rfft2(noise) * amplitude.astype(np.float32))[:SIDE, :SIDE]
    return (field - field.mean()) / field.std()


def _towers(rng: np.random.Generator) -> np.ndarray:
    """The few buildings that reach the flight's height."""
    blocked = np.zeros((SIDE, SIDE), bool)
    for _ in range(rng.integers(1, 9) if rng.random() < 0.1 else 0):
        (row, col), (rows, cols) = rng.integers(SIDE, size=2), rng.integers(2, 7, size=2)
        blocked[row : row + rows, col : col + cols] = True
    return blocked
