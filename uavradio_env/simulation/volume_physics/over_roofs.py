"""The propagation model of volumes: line of sight, diffraction, reflection and scattering.

At a distance d and a wavelength λ, the path gain in dB is Friis's 20 log₁₀(λ / 4πd), plus

    in line of sight   10 log₁₀(G + w W)
    in shadow          10 log₁₀(G K_roof + G K_corner + w W) − c log₁₀(1 + ℓ / 4 m)

G is the antenna's gain, W the power that walls reflect and scatter, over that of free space, and ℓ
the length of the straight line inside buildings. Each K is an edge's share of the power,
1 / (4 + 2π²v² / e), where v² = 4δ / λ for a path that is longer by δ, and e is 1 for a knife edge.
A grid leaves a shadow's edge in doubt, so the two cases are blended over a few cells.

`uavradio bench --parts calibration` fits w, c and the corners' e to ray-traced volumes.

They are now w = 0.79, c = 9.45 and e = 19, which also stands for the doubt about where walls are.
The roof that hides most has e = 0.1. W comes from vertical sheets of rays, traced through up to
three reflections, and each lit wall also scatters diffusely.

The ground is flat and does not reflect, and there are no trees, bridges or materials. Buildings
beyond the grid count for nothing, and the transmitter must be on it. The constants are fitted at
3.5 GHz, on cells of 4 m, between 20 and 70 m above two European cities. Other frequencies follow
from Friis's and Fresnel's laws, and have not been checked. Nothing here has been compared with
measurements.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps.radio_volume import (
    MAX_HEIGHT_M,
    checked_altitudes,
    checked_heights,
    checked_positions,
)
from uavradio_env.maps.site import Site
from uavradio_env.simulation.antennas import ISOTROPIC, SectorAntenna
from uavradio_env.simulation.volume_physics.scattering import blurred, wall_power
from uavradio_env.simulation.volume_physics.sight_lines import Geometry, SightLines, sight_lines


class Constants(NamedTuple):
    """The fitted constants of the equations above."""

    walls: float  # w
    inside_db: float  # c
    corner_edge: float  # e


class Paths(NamedTuple):
    """All that does not depend on the frequency or the constants, as (H, W, L) grids."""

    lines: SightLines
    share_in_sight: np.ndarray
    from_walls: np.ndarray  # W
    squares_m2: np.ndarray  # d²


FITTED = Constants(walls=0.79, inside_db=9.45, corner_edge=19.0)
ROOF_EDGE = 0.1  # a fit takes it to 0, for 0.03 dB, since Sionna RT diffracts a ray only once
DEFAULT_MHZ = 3500.0
LIGHT_M_PER_US = 299.792458
INSIDE_M = 4.0
BLUR_M = 9.0  # the bearing of a wall is known only roughly from a grid, and so is its reflection
MOST_BLUR_CELLS, LEAST_SHEET_BLUR_CELLS = 4.0, 0.8
DB_PER_NEPER = 10 / math.log(10)


def simulate_volume(
    site: Site,
    transmitter: Any,
    antenna: SectorAntenna | None = None,
    frequency_mhz: float | None = None,
) -> np.ndarray:
    """The float32 (L, H, W) path gain in dB. Add the transmitter's power in dBm to get the RSS.

    Args:
        site: A volume's, with `heights_m` and `altitudes_m`. The ground is taken to be flat.
        transmitter: (row, col, metres above the ground). Whole rows and columns are cells' centres.
        antenna: Isotropic if it is left out.
        frequency_mhz: By default the site's, or 3500 if it has none.

    Blocked cells get finite values, which mean nothing.
    """
    geometry = checked_geometry(site, transmitter, antenna)
    frequency_mhz = (site.frequency_mhz or DEFAULT_MHZ) if frequency_mhz is None else frequency_mhz
    frequency_mhz = checks.positive("frequency_mhz", frequency_mhz)
    paths = find_paths(geometry)
    return free_space_db(paths, frequency_mhz) + excess_db(paths, frequency_mhz)


def checked_geometry(site: Site, transmitter: Any, antenna: SectorAntenna | None) -> Geometry:
    """Check the arguments of `simulate_volume`, since its compiled code checks no bounds."""
    if getattr(site, "heights_m", None) is None or getattr(site, "altitudes_m", None) is None:
        raise ValueError(
            "The model needs a volume's site, with heights_m and altitudes_m. For a map of one "
            "layer and no heights, use simulate_signal."
        )
    if np.shape(transmitter) != (3,):
        raise ValueError(f"transmitter must be (row, col, metres), not {transmitter!r}.")
    if not isinstance(antenna, SectorAntenna | None):
        raise ValueError(f"antenna must be a SectorAntenna or None, not {antenna!r}.")
    heights_m, altitudes_m = checked_heights(site.heights_m), checked_altitudes(site.altitudes_m)
    checks.grid_shape("The volume", (len(altitudes_m), *heights_m.shape), 3)
    row, col, height_m = checked_positions("transmitter", [transmitter])[0].tolist()
    checks.cell("transmitter", np.floor([row + 0.5, col + 0.5]), heights_m.shape)
    # Far beyond these, float32 slopes overflow, and index the antenna's table with NaN.
    checks.number("The transmitter's height", height_m, 0, MAX_HEIGHT_M)
    cell_m = checks.number("cell_m", site.cell_m, 0.01, 10_000)
    pattern = antenna.pattern() if antenna else ISOTROPIC
    return Geometry(heights_m, altitudes_m, cell_m, (row, col, height_m), pattern)


def find_paths(geometry: Geometry, blur_m: float = BLUR_M) -> Paths:
    """Trace the sight lines and the walls' echoes. Shadows' edges are blended over `blur_m`."""
    heights_m, altitudes_m, cell_m, (row, col, height_m), _ = geometry
    rows, cols = heights_m.shape
    south_m, east_m = (np.arange(rows) - row) * cell_m, (np.arange(cols) - col) * cell_m
    rest_m2 = np.add.outer(east_m**2, (altitudes_m - height_m) ** 2).astype(np.float32)
    squares_m2 = np.add.outer(south_m.astype(np.float32) ** 2, rest_m2)
    np.maximum(squares_m2, (cell_m / 4) ** 2, out=squares_m2)
    lines, blur = sight_lines(geometry), min(blur_m / cell_m, MOST_BLUR_CELLS)
    from_walls = blurred(wall_power(geometry), max(blur, LEAST_SHEET_BLUR_CELLS)) * squares_m2
    return Paths(lines, blurred((lines.inside_m == 0).astype("f4"), blur), from_walls, squares_m2)


def excess_db(paths: Paths, frequency_mhz: float, fitted: Constants = FITTED) -> np.ndarray:
    """The (L, H, W) gain over free space, by the equations above."""
    lines, from_walls = paths.lines, fitted.walls * paths.from_walls
    per_m = 8 * math.pi**2 * frequency_mhz / LIGHT_M_PER_US
    bent = 1 / (4 + per_m / ROOF_EDGE * lines.over_roof_m)
    bent += 1 / (4 + per_m / fitted.corner_edge * lines.round_corner_m)
    # Natural logarithms are several times faster.
    shaded = np.log(lines.antenna * bent + from_walls)
    shaded -= fitted.inside_db / 10 * np.log(1 + lines.inside_m / INSIDE_M)
    shaded += paths.share_in_sight * (np.log(lines.antenna + from_walls) - shaded)
    return np.multiply(shaded.transpose(2, 0, 1), DB_PER_NEPER, order="C")


def free_space_db(paths: Paths, frequency_mhz: float) -> np.ndarray:
    """Friis's (L, H, W) gain. Very near the antenna it stops at 0 dB."""
    unit_m2 = (LIGHT_M_PER_US / frequency_mhz / (4 * math.pi)) ** 2
    loss = np.log(np.maximum(paths.squares_m2 / unit_m2, 1))
    return np.multiply(loss.transpose(2, 0, 1), -DB_PER_NEPER, order="C")
