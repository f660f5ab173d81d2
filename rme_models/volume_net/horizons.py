"""What can be seen from a point above a city, on a frame of FRAME x FRAME roof heights.

One fan of rays from a source gives the height of its shadow over every point of the ground. That
serves all layers of a transmitter's field and, by reciprocity, all heights of the transmitters that
a receiver might hear.

Roofs are known only roughly, so there are two horizons: over roofs raised by ABOVE_M, and over ones
lowered by BELOW_M. A path's obstruction x is -1/2 on the first and 1/2 on the second. It is
squeezed into (-1, 1) as x / (|x| + SQUEEZE). A field also heeds the path's length ℓ in buildings.
Its shade is 0 in sight and at most 1, and losses in dB are nearly in proportion to it:

    shade = EDGE_SHADE clip(x + 1/2, 0, 1) + INSIDE_SHADE ln(1 + ℓ / INSIDE_M)
"""

import numpy as np

from uavradio_env.compiled.fast_math import f32, quick_log, quick_log10
from uavradio_env.compiled.formulas import at_least, at_most, running_max
from uavradio_env.compiled.jit import inlined, kernel

FRAME, MARGIN = 128, 2
RAYS = 64  # on each side of the middle of each of the four fans
LANES = 2 * RAYS + 8  # a fan's rays, padded so that loops over them are all vector code
ABOVE_M, BELOW_M, SQUEEZE = f32(1.5), f32(2.5), f32(1.5)
EDGE_SHADE, INSIDE_SHADE, INSIDE_M = f32(0.22), f32(0.17), 4.0

_STEPS = np.arange(FRAME)[:, None]
# At each step: how far aside each ray is, and the ray that is nearest to each cell
ASIDE = np.rint(_STEPS * np.arange(-RAYS, RAYS + 1) / RAYS + FRAME).astype(np.uint8)
NEAREST = np.rint(np.arange(-FRAME, FRAME) * RAYS / _STEPS.clip(1) + RAYS).clip(0, 2 * RAYS)
NEAREST = NEAREST.astype(np.uint8)
STEP_LENGTHS = np.hypot(1, np.arange(-RAYS, RAYS + 1) / RAYS).astype(f32)


def framed(heights_m: np.ndarray) -> np.ndarray:
    """The heights by rows and by columns, as the kernels take them."""
    return np.pad(np.array([heights_m, heights_m.T], f32), [(0, 0), (0, 0), (MARGIN, MARGIN)])


@kernel
def shadow(
    roofs: np.ndarray, row: int, col: int, height_m: f32, stride: int, altitudes_m: np.ndarray
) -> np.ndarray:
    """At every `stride`th row and column: the height of the shadow's edge, 1 / its width, and for
    each of the altitudes the cells of building on the way there.

    A fan goes a row or a column at a step, and slopes are in metres a step.
    """
    points, layers = FRAME // stride, len(altitudes_m)
    found = np.zeros((2 + layers, points * points), f32)
    found[1, row // stride * points + col // stride] = 1  # the source's own, if it is a point
    upper, lower, met = np.empty(LANES, f32), np.empty(LANES, f32), np.zeros(LANES, f32)
    slopes, inside = np.empty((FRAME, LANES), np.int16), np.empty(LANES, np.int16)
    raised, lowered = ABOVE_M - height_m, -BELOW_M - height_m
    for fan in range(4):
        axis, sign = fan // 2, fan % 2 * 2 - 1
        along, aside = (col, row) if axis else (row, col)
        per_line, per_place = (1, points) if axis else (points, 1)
        upper.fill(-1000)
        lower.fill(-1001)
        for step in range(1, FRAME - along if sign > 0 else along + 1):
            line, steps, per_step = along + sign * step, f32(step), f32(1) / f32(step)
            if line % stride == 0:
                first = (max(aside - step, 0) + stride - 1) // stride
                last = min(aside + step, FRAME - 1) // stride + 1
                nearest, start = NEAREST[step, FRAME - aside :], line // stride * per_line
                for place in range(first, last):
                    ray = nearest[np.uintp(place * stride)]
                    point = np.uintp(start + place * per_place)
                    found[0, point] = height_m + f32(0.5) * steps * (upper[ray] + lower[ray])
                    found[1, point] = f32(1) / (steps * (upper[ray] - lower[ray]))
                for layer in range(layers):
                    slope = _whole((f32(altitudes_m[layer]) - height_m) / steps)
                    _count_inside(slopes, step, slope, inside)
                    cells = found[2 + layer]
                    for place in range(first, last):
                        ray = nearest[np.uintp(place * stride)]
                        cells[np.uintp(start + place * per_place)] = inside[ray] * STEP_LENGTHS[ray]
            # Rays that have left the frame keep their last roof, and no point reads them again.
            low = np.uintp(max(RAYS - (aside + 1) * RAYS // step, 0))
            high = np.uintp(min(RAYS + (FRAME - aside) * RAYS // step, 2 * RAYS) + 1)
            heights, offsets, shift = roofs[axis, line], ASIDE[step], aside + MARGIN - FRAME
            for ray in range(low, high):
                met[ray] = heights[np.uintp(offsets[ray] + shift)]
            for ray in range(LANES):
                upper[ray] = running_max(upper[ray], (met[ray] + raised) * per_step)
                lower[ray] = running_max(lower[ray], (met[ray] + lowered) * per_step)
            for ray in range(2 * RAYS if layers else 0):
                slopes[step, ray] = _whole((met[ray] - height_m) * per_step)
    return found


@inlined
def _whole(slope: f32) -> np.int16:
    """A slope as a 16-bit number, of which a processor compares twice as many at once."""
    return np.int16(at_most(at_least(slope * f32(256), f32(-32000)), f32(32000)))


@inlined
def _count_inside(slopes: np.ndarray, steps: int, slope: np.int16, counts: np.ndarray) -> None:
    """For each ray, count the steps so far whose roofs stand above a line of this slope."""
    counts.fill(0)
    for step in range(1, steps):
        for ray in range(2 * RAYS):
            counts[ray] += np.int16(slopes[step, ray] > slope)
    counts[2 * RAYS] = counts[2 * RAYS - 1]


@inlined
def _squeezed(x: f32) -> f32:
    return x / (abs(x) + SQUEEZE)


@inlined
def _shade(x: f32, inside: f32) -> f32:
    edge = at_most(at_least(x + f32(0.5), f32(0)), f32(1))
    return at_most(EDGE_SHADE * edge + INSIDE_SHADE * quick_log(f32(1) + inside), f32(1))


@kernel
def paths_to(
    roofs: np.ndarray, masts_m: np.ndarray, sides_m: np.ndarray, receiver: np.ndarray
) -> np.ndarray:
    """(2, candidates): each one's squeezed obstruction, and the log10 of its squared metres.

    The receiver is at (row, col, metres) on the frame. `masts_m` is (heights, points, points), and
    holds the candidates' heights above the ground.
    """
    stride, points, altitude_m = FRAME // masts_m.shape[1], masts_m.shape[1], f32(receiver[2])
    row, col = int(receiver[0] + 0.5), int(receiver[1] + 0.5)
    edge = shadow(roofs, row, col, altitude_m, stride, np.empty(0))
    paths, ground = np.empty((2, masts_m.size), f32), np.empty(points * points, f32)  # squared
    across = np.empty(points, f32)
    for c in range(points):
        across[c] = ((c * stride - receiver[1]) * sides_m[1]) ** 2 + sides_m[0] * sides_m[1]
    for r in range(points):
        down, line = f32(((r * stride - receiver[0]) * sides_m[0]) ** 2), ground[r * points :]
        for c in range(points):
            line[c] = down + across[c]
    tops_m, per_m = edge[0], edge[1]
    for number in range(len(masts_m)):
        heights_m = masts_m[number].ravel()
        obstructions, decades = paths[0, number * len(ground) :], paths[1, number * len(ground) :]
        for point in range(len(ground)):
            obstructions[point] = _squeezed((tops_m[point] - heights_m[point]) * per_m[point])
        for point in range(len(ground)):
            rise_m = heights_m[point] - altitude_m
            decades[point] = quick_log10(ground[point] + rise_m * rise_m)
    return paths


@kernel
def shades_from(
    roofs: np.ndarray,
    transmitter: tuple[float, float, float],
    altitudes_m: np.ndarray,
    side_m: float,
    weights: np.ndarray,
    squares: int,
) -> np.ndarray:
    """The uint8 (layers, squares, squares) mean shade, from a (row, col, metres) on the frame.

    `weights` is (layers, points, points): each point's share of its square.
    """
    points, (row, col, height_m) = weights.shape[1], transmitter
    edge = shadow(roofs, int(row), int(col), f32(height_m), FRAME // points, altitudes_m)
    field, each = np.empty((len(altitudes_m), squares, squares), np.uint8), np.empty(points**2, f32)
    for layer in range(len(weights)):
        shares = weights[layer].ravel()
        altitude_m, tops_m, per_m = f32(altitudes_m[layer]), edge[0], edge[1]
        inside, per_cell = edge[2 + layer], f32(side_m / INSIDE_M)
        for point in range(len(each)):
            x = (tops_m[point] - altitude_m) * per_m[point]
            each[point] = shares[point] * _shade(x, inside[point] * per_cell)
        grid = each.reshape(points, points)
        for r in range(squares):
            own = field[layer, r]
            if points == squares:
                for c in range(squares):
                    own[c] = np.int32(f32(255) * grid[r, c] + f32(0.5))
                continue
            first, second = grid[2 * r], grid[2 * r + 1]
            for c in range(squares):
                total = first[2 * c] + first[2 * c + 1] + second[2 * c] + second[2 * c + 1]
                own[c] = np.int32(f32(255) * total + f32(0.5))
    return field
