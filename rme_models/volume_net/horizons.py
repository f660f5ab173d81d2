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
from uavradio_env.compiled.jit import in_place, inlined, kernel

FRAME, MARGIN = 128, 2
RAYS = 64  # on each side of the middle of each of the four fans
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
    points, rays = FRAME // stride, 2 * RAYS + 1
    found = np.zeros((2 + len(altitudes_m), points * points), f32)
    found[1, row // stride * points + col // stride] = 1  # the source's own, if it is a point
    upper, lower, met = np.empty(rays, f32), np.empty(rays, f32), np.empty(rays, f32)
    slopes = np.empty((FRAME if len(altitudes_m) else 0, rays), np.int16)
    inside, steepest = np.empty((len(altitudes_m), rays), np.int16), np.empty(FRAME, np.int16)
    raised, lowered = ABOVE_M - height_m, -BELOW_M - height_m
    rises_m = altitudes_m.astype(f32) - height_m
    for fan in range(4):
        axis, sign = fan // 2, fan % 2 * 2 - 1
        along, aside = (col, row) if axis else (row, col)
        per_line, per_place = (1, points) if axis else (points, 1)
        upper[:], lower[:] = -1000, -1001
        for step in range(1, FRAME - along if sign > 0 else along + 1):
            line, steps, per_step = along + sign * step, f32(step), f32(1) / f32(step)
            # Only the rays that have not left the frame
            low = np.uintp(max(RAYS - (aside + 1) * RAYS // step, 0))
            high = np.uintp(min(RAYS + (FRAME - aside) * RAYS // step, 2 * RAYS) + 1)
            if line % stride == 0:
                _count_inside(slopes, steepest, step, rises_m, inside)
                first = (max(aside - step, 0) + stride - 1) // stride
                last = min(aside + step, FRAME - 1) // stride + 1
                for place in range(first, last):
                    ray = NEAREST[np.uintp(step), np.uintp(place * stride - aside + FRAME)]
                    point = np.uintp(line // stride * per_line + place * per_place)
                    found[0, point] = height_m + f32(0.5) * steps * (upper[ray] + lower[ray])
                    found[1, point] = f32(1) / (steps * (upper[ray] - lower[ray]))
                for layer in range(len(altitudes_m)):
                    for place in range(first, last):
                        ray = NEAREST[np.uintp(step), np.uintp(place * stride - aside + FRAME)]
                        point = np.uintp(line // stride * per_line + place * per_place)
                        found[2 + layer, point] = inside[layer, ray] * STEP_LENGTHS[ray]
            heights, offsets, shift = roofs[axis, line], ASIDE[step], aside + MARGIN - FRAME
            for ray in range(low, high):
                met[ray] = heights[np.uintp(offsets[ray] + shift)]
            for ray in range(low, high):
                upper[ray] = max(upper[ray], (met[ray] + raised) * per_step)
                lower[ray] = max(lower[ray], (met[ray] + lowered) * per_step)
            if len(altitudes_m):
                own, most = slopes[step], np.int16(-32768)
                for ray in range(low, high):
                    own[ray] = _whole((met[ray] - height_m) * per_step)
                for ray in range(low, high):
                    most = max(most, own[ray])
                steepest[step] = most
    return found


@inlined
def _whole(slope: f32) -> np.int16:
    """A slope as a 16-bit number, of which a processor compares twice as many at once."""
    return np.int16(min(max(slope * f32(256), f32(-32000)), f32(32000)))


@in_place
def _count_inside(
    slopes: np.ndarray, steepest: np.ndarray, steps: int, rises_m: np.ndarray, counts: np.ndarray
) -> None:
    """For each layer and ray, the steps so far whose roofs stand above the line to that layer.

    A loop of fixed length is quicker, even over rays that have left the frame.
    """
    for layer in range(len(rises_m)):
        slope, own = _whole(rises_m[layer] / f32(steps)), counts[layer]
        for ray in range(2 * RAYS):
            own[ray] = 0
        for step in range(1, steps):
            if steepest[step] > slope:
                met = slopes[step]
                for ray in range(2 * RAYS):
                    own[ray] += np.int16(met[ray] > slope)
        own[2 * RAYS] = own[2 * RAYS - 1]


@inlined
def _squeezed(x: f32) -> f32:
    return x / (abs(x) + SQUEEZE)


@inlined
def _shade(x: f32, inside: f32) -> f32:
    edge = min(max(x + f32(0.5), f32(0)), f32(1))
    return min(EDGE_SHADE * edge + INSIDE_SHADE * quick_log(f32(1) + inside), f32(1))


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
    for c in range(points):
        ground[c] = ((c * stride - receiver[1]) * sides_m[1]) ** 2 + sides_m[0] * sides_m[1]
    across = ground[:points].copy()
    for r in range(points):
        down, line = f32(((r * stride - receiver[0]) * sides_m[0]) ** 2), ground[r * points :]
        for c in range(points):
            line[c] = down + across[c]
    tops_m, per_m = edge[0], edge[1]
    for number, heights_m in enumerate(masts_m.reshape(len(masts_m), -1)):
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
    for layer, shares in enumerate(weights.reshape(len(weights), -1)):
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
