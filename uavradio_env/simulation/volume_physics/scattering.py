"""The power that walls reflect and scatter into a volume, by tracing vertical sheets of rays.

Walls are vertical, so a reflection keeps a ray's slope. A sheet is all the rays of one bearing
between two slopes. Each wall that it meets takes its lowest rays, and sends them on as a reflected
sheet and as diffuse (Lambertian) ones. What passes over the wall goes on.
"""

import math

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined
from uavradio_env.compiled.stack import pop, push
from uavradio_env.simulation.antennas import gain_at, sine
from uavradio_env.simulation.volume_physics.sight_lines import Geometry

SHEETS_PER_CELL = 4  # of the grid's longer side
STERADIANS_PER_SIDE = 0.3  # over that side in cells, the lit wall that one diffuse sheet stands for
BOUNCES = 3
REFLECTANCE, DIFFUSE_SHARE = 0.3, 0.33  # of the power that meets a wall
MIN_WALL_M = 1.5
NORMALS_BLUR = 0.7  # in cells
STEEPEST = 3.0
MAX_WAITING = 512
# Steps by these two irrationals spread the diffuse sheets' bearings and heights evenly.
GOLDEN, SILVER = (math.sqrt(5) - 1) / 2, math.sqrt(2) - 1
DIFFUSE = -1.0  # in place of a sheet's count of bounces


def wall_power(geometry: Geometry) -> np.ndarray:
    """The float32 (H, W, L) power from walls, where free space gives 1 / (distance in metres)².

    The sheets leave streaks in it, so callers blur it.
    """
    # A cell holds its highest roof, so the lowest of the four at a corner is nearer the truth.
    padded_m = np.pad(geometry.heights_m, 1, mode="edge")
    roofs_m = np.minimum(padded_m[1:], padded_m[:-1])
    roofs_m = np.minimum(roofs_m[:, 1:], roofs_m[:, :-1])
    smooth_m = blurred(roofs_m[:, :, None], NORMALS_BLUR).reshape(roofs_m.shape)
    power = np.zeros((*geometry.heights_m.shape, len(geometry.altitudes_m)), np.float32)
    _trace(geometry, roofs_m, smooth_m, np.empty((MAX_WAITING, 10)), power)
    return power


def blurred(grids: np.ndarray, sigma: float) -> np.ndarray:
    """float32 (H, W, L) grids under a Gaussian of `sigma` cells. Their edges are repeated."""
    (rows, cols, layers), radius = grids.shape, math.ceil(2 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1, dtype=np.float32) / sigma) ** 2)
    result = np.zeros((rows, cols * layers), np.float32)
    padded = np.empty((cols + 2 * radius) * layers, np.float32)
    _blur(grids.reshape(rows, -1), taps / taps.sum(), layers, padded, result)
    return result.reshape(grids.shape)


@in_place
def _trace(
    geometry: Geometry,
    roofs_m: np.ndarray,
    smooth_m: np.ndarray,
    waiting: np.ndarray,
    power: np.ndarray,
) -> None:
    """Add each sheet to `power`. The two grids of heights are those at the cells' corners."""
    _, altitudes_m, cell_m, transmitter, pattern = geometry
    rows, cols, _ = power.shape
    side = max(rows, cols, 16)
    sheets, quantum = SHEETS_PER_CELL * side, STERADIANS_PER_SIDE / side
    diffuse_width = DIFFUSE_SHARE * quantum * 2 / math.pi  # 2 / π by Lambert's law
    owed, diffused = 0.5, 0
    for sheet in range(sheets):
        turn = sheet / sheets
        south, east = -math.cos(2 * math.pi * turn), math.sin(2 * math.pi * turn)
        y, x, from_m = transmitter
        width = 2 * math.pi / sheets
        count = push(waiting, 0, (y, x, south, east, 0.0, from_m, -STEEPEST, STEEPEST, width, 0.0))
        while count:
            count -= 1
            y, x, south, east, run_m, from_m, low, high, width, bounces = pop(waiting, count)
            before_m = roofs_m[int(y + 1), int(x + 1)]
            while low < high and (low < 0 or from_m + low * run_m < altitudes_m[-1]):
                y, x, run_m = y + south, x + east, run_m + cell_m
                if not (-0.5 < y < rows - 0.5 and -0.5 < x < cols - 0.5):
                    break
                roof_m = roofs_m[np.uint32(y + 1), np.uint32(x + 1)]
                if roof_m - from_m > low * run_m:
                    foot = max(low, (before_m - from_m) / run_m)
                    low = (roof_m - from_m) / run_m
                    top = min(low, high)
                    if bounces != DIFFUSE and roof_m > before_m + MIN_WALL_M and top > foot:
                        out_y, out_x = _normal(smooth_m, y - south / 2, x - east / 2)
                        facing = out_y * south + out_x * east
                        start = (y - south, x - east)
                        if facing >= 0:
                            out_y, out_x = -south, -east
                        elif bounces < BOUNCES:
                            way = (south - 2 * facing * out_y, east - 2 * facing * out_x)
                            rest = (from_m, foot, top, width * REFLECTANCE, bounces + 1)
                            count = push(waiting, count, (*start, *way, run_m - cell_m, *rest))
                        gain = gain_at(pattern, turn, foot + (top - foot) * (sheet * SILVER % 1))
                        owed += gain * width * (sine(top) - sine(foot)) / quantum
                        while owed >= 1:
                            owed, diffused = owed - 1, diffused + 1
                            across = 2 * (diffused * GOLDEN % 1) - 1
                            out = math.sqrt(1 - across * across)
                            way = (out_y * out - out_x * across, out_x * out + out_y * across)
                            slope = foot + (top - foot) * (diffused * SILVER % 1)
                            wall_m = from_m + run_m * slope
                            rest = (wall_m, -STEEPEST, STEEPEST, diffuse_width, DIFFUSE)
                            count = push(waiting, count, (*start, *way, 0.0, *rest))
                before_m = roof_m
                if bounces == 0:
                    continue
                r, c = np.uint32(y + 0.5), np.uint32(x + 0.5)
                for layer in range(len(altitudes_m)):
                    rise_m = altitudes_m[layer] - from_m
                    if low * run_m < rise_m < high * run_m:
                        gain = 1.0 if bounces == DIFFUSE else gain_at(pattern, turn, rise_m / run_m)
                        power[r, c, layer] += gain * width * run_m / cell_m / (run_m**2 + rise_m**2)


@in_place
def _blur(
    lines: np.ndarray, taps: np.ndarray, layers: int, padded: np.ndarray, result: np.ndarray
) -> None:
    (rows, length), radius = lines.shape, len(taps) // 2
    margin = radius * layers
    for r in range(rows):
        for k in range(len(padded)):
            padded[k] = 0
        for tap in range(len(taps)):
            _add(padded[margin:], lines[min(max(r + tap - radius, 0), rows - 1)], taps[tap])
        for k in range(margin):
            padded[margin - 1 - k] = padded[margin - 1 - k + layers]
            padded[margin + length + k] = padded[margin + length + k - layers]
        for tap in range(len(taps)):
            _add(result[r], padded[tap * layers : tap * layers + length], taps[tap])


@inlined
def _add(total: np.ndarray, line: np.ndarray, weight: float) -> None:
    for k in range(len(line)):
        total[k] += weight * line[k]


@inlined
def _normal(smooth_m: np.ndarray, row: float, col: float) -> tuple[float, float]:
    """The unit vector downhill on smoothed corner heights, which points out of a wall."""
    south = _between(smooth_m, row - 0.5, col) - _between(smooth_m, row + 0.5, col)
    east = _between(smooth_m, row, col - 0.5) - _between(smooth_m, row, col + 0.5)
    length = math.sqrt(south * south + east * east) + 1e-9
    return south / length, east / length


@inlined
def _between(corners: np.ndarray, row: float, col: float) -> float:
    y = min(max(row + 0.5, 0.0), corners.shape[0] - 1.001)
    x = min(max(col + 0.5, 0.0), corners.shape[1] - 1.001)
    r, c = int(y), int(x)
    north = corners[r, c] + (x - c) * (corners[r, c + 1] - corners[r, c])
    south = corners[r + 1, c] + (x - c) * (corners[r + 1, c + 1] - corners[r + 1, c])
    return north + (y - r) * (south - north)
