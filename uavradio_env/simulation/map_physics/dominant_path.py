"""The urban propagation model: each cell hears the one path that loses least.

Levels are RadioMapSeer's grey levels (0 to 255 for -147 to -47.84 dB of path gain), with lengths
in metres and angles in radians:

    in line of sight   255    - 64.3  log10 d
    round buildings    257.64 - 74.12 log10 L - 22.44 A - 4.39 n
    over the roofs     254.44 - 80.93 log10 L - 16.94 A

L is the path's length, A the sum of its bends and n their number. The constants are fitted to
RadioMapSeer's DPM maps.
"""

import math
from typing import Any

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.compiled.fast_math import angle, decades
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.simulation.map_physics.ground_paths import ground_levels, unsigned

LOSS_IN_SIGHT = 64.3  # for each decade of distance
ROOF_ABOVE_ANTENNA_M = 23.5
SPAN_DB = 99.16
IN_BUILDINGS = -100.0

# Two float32 (H, W) grids: how many cells from the transmitter the straight line to each cell meets
# its first and its last wall. The first is 0 where the line meets none.
WallDistances = tuple[np.ndarray, np.ndarray]


def simulate_signal(
    blocked: Any, transmitter: Any, cell_m: float = 1.0, gain_db: Any = 0.0
) -> np.ndarray:
    """The float32 field in [0, 1] of one transmitter at [row, col]; 0 inside buildings.

    The transmitter's own cell counts as free, as RadioMapSeer's masks lie half a cell off.
    `gain_db`, a number or an (H, W) grid, is added before the field is cut off at 0 and 1.
    """
    levels = unclipped_signal(*_checked(blocked, transmitter), checks.positive("cell_m", cell_m))
    levels += checks.numbers("gain_db", gain_db) / SPAN_DB
    return levels.clip(0, 1, out=levels)


def simulate_paths(
    blocked: Any, transmitter: Any, cell_m: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The two fields of which `simulate_signal` takes the stronger: that of the
    straight way, in sight or over the roofs, and that of the way round the buildings.
    """
    blocked, row, col = _checked(blocked, transmitter)
    walls = walls_on_the_way(blocked, row, col)
    ground = ground_levels(blocked, walls[0], row, col, cell_m)
    straight = _strongest(blocked, np.zeros_like(ground), walls, row, col, cell_m)
    return straight.clip(0, 1), ground / 255


def level_in_sight(distance_m: np.ndarray) -> np.ndarray:
    """Log-distance path loss on the [0, 1] scale: 1 − (LOSS_IN_SIGHT / 255) log₁₀(d / 1 m)."""
    return (1 - LOSS_IN_SIGHT / 255 * np.log10(np.maximum(distance_m, 1))).astype(np.float32)


@kernel
def unclipped_signal(blocked: np.ndarray, row: int, col: int, cell_m: float) -> np.ndarray:
    """As `simulate_signal`, but unchecked, not cut off at 0, and IN_BUILDINGS inside buildings.

    The transmitter's cell must be free.
    """
    return signal_past(walls_on_the_way(blocked, row, col), blocked, row, col, cell_m)


@kernel
def signal_past(
    walls: WallDistances, blocked: np.ndarray, row: int, col: int, cell_m: float
) -> np.ndarray:
    """`unclipped_signal`, given the walls on the straight way to each cell."""
    ground = ground_levels(blocked, walls[0], row, col, cell_m)
    return _strongest(blocked, ground, walls, row, col, cell_m)


def _checked(blocked: Any, transmitter: Any) -> tuple[np.ndarray, int, int]:
    blocked = checks.mask("blocked", blocked)
    row, col = checks.cell("transmitter", transmitter, blocked.shape)
    blocked[row, col] = False
    return blocked, row, col


@kernel
def _strongest(
    blocked: np.ndarray, ground: np.ndarray, walls: WallDistances, row: int, col: int, cell_m: float
) -> np.ndarray:
    """The field of the best path: in sight, over the roofs, or with the grey levels `ground`."""
    first_wall, last_wall = walls
    signal = np.empty(blocked.shape, np.float32)
    for r in range(blocked.shape[0]):
        down = float(r - row)
        for c in range(blocked.shape[1]):
            # Both cases are computed, because a loop without branches runs several cells at once.
            right = float(np.int32(c)) - col
            distance_m = math.sqrt(down * down + right * right) * cell_m
            first_m, last_m = first_wall[r, c] * cell_m, last_wall[r, c] * cell_m
            over_m, bends = _over_the_roofs(distance_m, first_m, last_m)
            length = decades(distance_m if first_m == 0 else over_m)
            roof = 254.44 - 80.93 * length - 16.94 * bends
            shaded = max(roof, ground[r, c]) if ground[r, c] > 0 else roof
            level = 255 - LOSS_IN_SIGHT * length if first_m == 0 else shaded
            signal[r, c] = IN_BUILDINGS if blocked[r, c] else level / 255
    return signal


@inlined
def _over_the_roofs(distance_m: float, first_m: float, last_m: float) -> tuple[float, float]:
    """The length and the bends of the way up at the first wall, across, and down from the last."""
    height = ROOF_ABOVE_ANTENNA_M
    descent_m = max(distance_m - last_m, 0.0)
    climbs_m = math.sqrt(first_m**2 + height**2) + math.sqrt(descent_m**2 + height**2)
    # The two slopes' sum is the angle of the product of two complex numbers.
    bends = angle(height * (first_m + descent_m), first_m * descent_m - height**2)
    return climbs_m + last_m - first_m, bends


@kernel
def walls_on_the_way(blocked: np.ndarray, row: int, col: int) -> WallDistances:
    """Cast rays from the transmitter. Each cell goes by the ray that passes nearest."""
    first_wall = np.zeros(blocked.shape, np.float32)
    last_wall = np.zeros(blocked.shape, np.float32)
    for sign in (-1, 1):
        _cast_fan(blocked, row, col, sign, (first_wall, last_wall))
        _cast_fan(blocked.T, col, row, sign, (first_wall.T, last_wall.T))
    return first_wall, last_wall


@kernel
def _cast_fan(blocked: np.ndarray, row: int, col: int, sign: int, walls: WallDistances) -> None:
    """The quarter of all rays that runs mostly up (sign -1) or down (sign 1), a row at a time."""
    first_wall, last_wall = walls
    reach = row if sign < 0 else blocked.shape[0] - 1 - row
    half = 2 * reach  # rays on each side of the middle one: half a cell apart at the far edge
    rays = 2 * half + 1
    slopes, strides = np.empty(rays, np.float32), np.empty(rays, np.float32)
    first, last = np.zeros(rays, np.float32), np.zeros(rays, np.float32)
    for ray in range(rays):
        slopes[ray] = (ray - half) / max(half, 1)
        strides[ray] = math.sqrt(1 + slopes[ray] * slopes[ray])
    for step in range(1, reach + 1):
        r = unsigned(row + sign * step)
        left, right = max(col - step, 0), min(col + step + 1, blocked.shape[1])
        rays_per_cell = half / step
        was_blocked, start = False, 0
        for c in range(left, right + 1):  # only the rays that cross a building are visited
            is_blocked = c < right and blocked[r, unsigned(c)]
            if is_blocked == was_blocked:
                continue
            end = _rays_left_of(slopes, step, c - col)
            if was_blocked:
                for ray in range(unsigned(start), unsigned(end)):
                    entry = np.float32(step - 0.5) * strides[ray]
                    first[ray] = entry if first[ray] == 0 else first[ray]
                    last[ray] = np.float32(step + 0.5) * strides[ray]
            was_blocked, start = is_blocked, end
        for c in range(left, right):
            nearest = np.uint32(half + 0.5 + (c - col) * rays_per_cell)
            first_wall[r, unsigned(c)] = first[nearest]
            last_wall[r, unsigned(c)] = last[nearest]


@inlined
def _rays_left_of(slopes: np.ndarray, step: int, right: int) -> int:
    """How many of a fan's rays pass left of the cell that is `step` ahead and `right` aside."""
    half, reach = len(slopes) // 2, len(slopes) // 4
    least = max(int(half + (right - 0.5) * half / step) - 1, 0)
    for ray in range(least, len(slopes)):  # a ray along the cell's edge goes by float32's rounding
        if np.float32(reach + 0.5) + slopes[ray] * np.float32(step) >= reach + right:
            return ray
    return len(slopes)
