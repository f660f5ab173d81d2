"""A mast above the roofs, heard at one height: a quick model whose shadows may be mild or harsh.

Out of sight, the path is a string stretched over the roofs. With θ the sum of its bends, r the
reduced distance d₁ d₂ / d of its last edge, and ℓ the length of the buildings on its way, it loses

    a + b θ + c · 10 log₁₀(1 + r θ² / r₀) + e log₁₀(1 + ℓ / 20 m)  dB

more than a path in sight. The second term is how dominant-path models count a bend. With a = 6,
c = 1 and r₀ = λ / π², the first and third are a knife edge's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from uavradio_env.compiled.jit import in_place

EDGE_DECAY = 0.35  # a lower roof becomes the last edge if it rises above this slope from that one
BUILT_M = 20.0
DB_PER_NEPER = 10 / math.log(10)


class Shadows(NamedTuple):
    step_db: float  # a
    bend_db: float  # b, for each radian
    knife: float  # c
    knife_m: float  # r₀
    built_db: float  # e


class Profiles(NamedTuple):
    """float32 (H, W) grids of the paths from one antenna."""

    distance_m: np.ndarray  # in a straight line
    launch_rad: np.ndarray  # the elevation at which the path leaves
    bend_rad: np.ndarray  # θ, which is 0 in sight
    reduced_m: np.ndarray  # r
    built_m: np.ndarray  # ℓ


def find_profiles(
    surface_m: np.ndarray,
    receivers_m: np.ndarray | float,
    cell_m: float,
    antenna: tuple[int, int, float],
) -> Profiles:
    """The paths over an (H, W) surface to receivers at one height, or at (H, W) heights.

    All heights have one datum. The antenna is (row, col, metres), on the grid.
    """
    row, col, antenna_m = antenna
    # Heights count cells, from the antenna.
    surface = (surface_m.astype(np.float32) - np.float32(antenna_m)) / np.float32(cell_m)
    rise = np.full(surface.shape, (receivers_m - antenna_m) / cell_m, np.float32)
    found = np.zeros((4, *surface.shape), "f4")
    rays = np.empty((2 * max(surface.shape) + 1, 5), "f4")
    for sign in (-1, 1):
        _cast_fan(surface, rise, row, col, sign, rays, found)
        _cast_fan(surface.T, rise.T, col, row, sign, rays, found.transpose(0, 2, 1))
    ground = distances(surface.shape, row, col)
    hidden, descent, reduced, built = found
    launch = np.arctan(rise / np.maximum(ground, 0.3) + hidden)
    bend = np.maximum(launch + np.arctan(descent), 1e-4) * (hidden > 0)
    distance = np.sqrt(np.maximum(ground**2 + rise**2, 0.1))
    return Profiles(distance * cell_m, launch, bend, reduced * cell_m, built * cell_m)


def shadow_loss_db(paths: Profiles, shadows: Shadows) -> np.ndarray:
    """The (H, W) loss beyond that of a path in sight, by the equation above."""
    knife = np.log(1 + paths.reduced_m * paths.bend_rad**2 / shadows.knife_m)
    loss_db = shadows.step_db + shadows.bend_db * paths.bend_rad
    loss_db += shadows.knife * DB_PER_NEPER * knife
    loss_db += shadows.built_db / math.log(10) * np.log(1 + paths.built_m / BUILT_M)
    return loss_db * (paths.bend_rad > 0)


def distances(shape: tuple[int, ...], row: int, col: int) -> np.ndarray:
    """The float32 (H, W) distances from one cell, in cells."""
    south, east = np.arange(-row, shape[0] - row), np.arange(-col, shape[1] - col)
    return np.sqrt(np.add.outer((south**2).astype("f4"), (east**2).astype("f4")))


@in_place
def spill(levels_db: np.ndarray, blocked: np.ndarray, loss_db: float) -> None:
    """Raise each free cell to its free neighbours' level, less `loss_db` for each cell's length."""
    rows, cols = blocked.shape
    straight, slanted = np.float32(loss_db), np.float32(loss_db * math.sqrt(2))
    for way in (1, -1):
        for r in range(1 if way > 0 else rows - 2, rows if way > 0 else -1, way):
            for c in range(1 if way > 0 else cols - 2, cols - 1 if way > 0 else 0, way):
                if not blocked[r, c]:
                    beside = max(levels_db[r, c - way], levels_db[r - way, c]) - straight
                    across = max(levels_db[r - way, c - 1], levels_db[r - way, c + 1]) - slanted
                    levels_db[r, c] = max(levels_db[r, c], beside, across)


@in_place
def _cast_fan(
    surface: np.ndarray,
    rise: np.ndarray,
    row: int,
    col: int,
    sign: int,
    rays: np.ndarray,
    found: np.ndarray,
) -> None:
    """The quarter of all rays that runs mostly up (sign -1) or down (sign 1), a row at a time.

    A ray keeps its horizon and the step of that edge, the height and step of its last edge, and
    the steps that it has spent over buildings.
    """
    reach, cols = row if sign < 0 else surface.shape[0] - 1 - row, surface.shape[1]
    for k in range(2 * reach + 1):
        rays[k, 0], rays[k, 1], rays[k, 2], rays[k, 3], rays[k, 4] = -1e9, 0, -1e9, 0, 0
    for step in range(1, reach + 1):
        r, rays_per_cell, per_step = row + sign * step, reach / step, 1 / step
        for c in range(max(col - step, 0), min(col + step + 1, cols)):
            ray: Any = np.uint32(reach + 0.5 + (c - col) * rays_per_cell)
            hidden = rays[ray, 0] - rise[r, c] * per_step
            if hidden > 0:
                stride = math.sqrt(1 + ((c - col) * per_step) ** 2)
                first, last = step - rays[ray, 1] - 0.4, step - rays[ray, 3] - 0.4
                from_first = (rays[ray, 0] * rays[ray, 1] - rise[r, c]) / first
                from_last = (rays[ray, 2] - rise[r, c]) / last
                back = first if from_first > from_last else last
                found[0, r, c] = hidden / stride
                found[1, r, c] = max(from_first, from_last) / stride
                found[2, r, c] = back * (1 - back * per_step) * stride
                found[3, r, c] = rays[ray, 4] * stride
        low = max(math.ceil(reach - (col + 0.49) * rays_per_cell), 0)
        high = min(math.floor(reach + (cols - col - 0.51) * rays_per_cell), 2 * reach)
        cells_per_ray = step / reach
        for ray in range(low, high + 1):
            under = np.uint32(col + 0.5 + (ray - reach) * cells_per_ray)
            height = surface[r, under]
            rays[ray, 4] += height > rise[r, under]
            if height * per_step > rays[ray, 0]:
                rays[ray, 0], rays[ray, 1] = height * per_step, step
            if height > rays[ray, 2] - EDGE_DECAY * (step - rays[ray, 3]):
                rays[ray, 2], rays[ray, 3] = height, step
