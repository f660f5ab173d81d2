"""Towns with heights, up to kilometres across, in a time that hardly depends on their extent.

Each cell works out its own district, block and lot. A district is the ground nearest to a point,
with a turned and warped grid of streets. A block's or lot's dice are rows of one random table.
"""

import math

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined

DISTRICT_SIDE_M, MOST_DISTRICTS = 450.0, 14
DICE, WAVES = 4096, 4
MOST_ROOF_M = 250
# A district's constants: its blocks' depth in metres, and their length over that; half a street's
# width; how far streets are skewed and warped; a lot's side, and the share of it that a house
# fills; the shares of lots that are vacant, of blocks that are closed, and of those with halls; the
# median roof, and the standard deviation of its logarithm; and the share of lots with towers.
DEPTH, ASPECT, HALF_STREET, SKEW, WARP, LOT, FILL = range(7)
VACANT, CLOSED, HALLS, ROOF, SPREAD, TOWERS = range(7, 13)
# Their ranges, in that order
KINDS = {
    "old-town": (
        *((45, 110), (1, 2), (2, 7), (0, 0.45), (0.05, 0.3), (14, 32), (0.8, 1), (0, 0.15)),
        *((0.7, 1), (0, 0.2), (12, 24), (0.08, 0.3), (0, 0.01)),
    ),
    "downtown": (
        *((60, 130), (1, 2.6), (6, 16), (0, 0.05), (0, 0.04), (22, 55), (0.7, 1), (0, 0.35)),
        *((0, 0.4), (0.1, 0.5), (12, 32), (0.2, 0.55), (0, 0.12)),
    ),
    "suburb": (
        *((50, 100), (1.4, 3.5), (5, 13), (0, 0.1), (0, 0.25), (16, 34), (0.45, 0.8), (0, 0.5)),
        *((0, 0.03), (0, 0.15), (6, 12), (0.05, 0.3), (0, 0.005)),
    ),
    "estate": (
        *((90, 220), (1, 2), (6, 18), (0, 0.2), (0, 0.2), (35, 80), (0.4, 0.85), (0.05, 0.5)),
        *((0, 0.1), (0.1, 0.6), (9, 25), (0.15, 0.5), (0, 0.06)),
    ),
}


def generate_town(rng: np.random.Generator, side: int, cell_m: float) -> np.ndarray:
    """uint8 (side, side) heights of the roofs in metres, which are 0 on open ground."""
    side_m, ranges = side * cell_m, np.array(list(KINDS.values()), float)
    count = min(1 + rng.poisson((side_m / DISTRICT_SIDE_M) ** 2), MOST_DISTRICTS)
    is_foreign = rng.random(count) < rng.uniform(0, 0.7)
    kinds = np.where(is_foreign, rng.integers(len(KINDS), size=count), rng.integers(len(KINDS)))
    districts = rng.uniform(ranges[kinds, :, 0], ranges[kinds, :, 1])
    districts[:, HALF_STREET] = districts[:, HALF_STREET].clip(0.55 * cell_m)
    districts[:, LOT] = districts[:, LOT].clip(3 * cell_m)
    bearing = rng.uniform(0, math.pi) * (rng.random() < 0.75)  # or laid out by the compass
    bearings = bearing + rng.uniform(0, math.pi, count) * (rng.random(count) < rng.random())
    centres_m = rng.uniform(0, side_m, (2, count))
    frames = np.column_stack([*centres_m, np.cos(bearings), np.sin(bearings)])

    # Smooth fields, as sums of waves along the rows and the columns: two warps, and the parks.
    along_m = np.arange(side) * cell_m
    lengths_m = rng.uniform(25, 110, (3, 2, WAVES, 1))
    lengths_m[2] *= 3
    waves = np.sin(along_m / lengths_m + rng.uniform(0, 2 * math.pi, lengths_m.shape))
    fields = (waves[:, 0] * lengths_m[:, 0]).transpose(0, 2, 1) @ waves[:, 1] / 2
    park_level = np.quantile(fields[2, ::8, ::8], 0.65 * rng.random() ** 2.5)
    fields[2] -= park_level
    heights_m, dice = np.zeros((side, side), np.uint8), rng.random((DICE, 8))
    dice[:, -1] = rng.standard_normal(DICE)
    _build(frames, districts, fields, dice, float(cell_m), rng.uniform(4, 18), heights_m)
    return heights_m


@in_place
def _build(
    frames: np.ndarray,
    districts: np.ndarray,
    fields: np.ndarray,
    dice: np.ndarray,
    cell_m: float,
    half_avenue_m: float,
    heights_m: np.ndarray,
) -> None:
    side = len(heights_m)
    for row in range(side):
        for col in range(side):
            own, other, least, second = 0, 0, 1e18, 1e18
            for k in range(len(frames)):
                square = (col * cell_m - frames[k, 0]) ** 2 + (row * cell_m - frames[k, 1]) ** 2
                if square < least:
                    own, other, least, second = k, own, square, least
                elif square < second:
                    other, second = k, square
            dx, dy = frames[own, 0] - frames[other, 0], frames[own, 1] - frames[other, 1]
            if (second - least) ** 2 < 4 * half_avenue_m**2 * (dx**2 + dy**2):  # on an avenue
                continue
            one, cos, sin = districts[own], frames[own, 2], frames[own, 3]
            u = cell_m * (col * cos + row * sin) + one[WARP] * fields[0, row, col]
            v = cell_m * (row * cos - col * sin) + one[WARP] * fields[1, row, col]
            strip, y, depth = _division(v, one[DEPTH], dice, 977 * own)
            # Where streets are skewed, they do not run on from one strip of blocks to the next.
            turn = dice[(strip * 31 + own * 7) % DICE]
            u += one[SKEW] * ((2 * turn[0] - 1) * y + 400 * turn[1] * (one[SKEW] > 0.08))
            block, x, length = _division(u, one[DEPTH] * one[ASPECT], dice, 613 * own + 99)
            key = strip * 1291 + block * 173 + own * 57
            x, y = x - one[HALF_STREET], y - one[HALF_STREET]
            length, depth = length - 2 * one[HALF_STREET], depth - 2 * one[HALF_STREET]
            if 0 < x < length and 0 < y < depth:
                east, south = (length / 2 - x) / cell_m, (depth / 2 - y) / cell_m
                r, c = int(row + east * sin + south * cos), int(col + east * cos - south * sin)
                if fields[2, min(max(r, 0), side - 1), min(max(c, 0), side - 1)] > 0:
                    roof_m = _roof_m(x, y, length, depth, one, dice, key)
                    heights_m[row, col] = min(roof_m, MOST_ROOF_M)


@inlined
def _division(at: float, step: float, dice: np.ndarray, key: int) -> tuple[int, float, float]:
    """Of uneven intervals about `step` long: which holds `at`, how far along, and its length."""
    index = math.floor(at / step)
    index -= at < (index + 0.45 * dice[(key + index) % DICE, 2]) * step
    start = (index + 0.45 * dice[(key + index) % DICE, 2]) * step
    return index, at - start, (index + 1 + 0.45 * dice[(key + index + 1) % DICE, 2]) * step - start


@inlined
def _roof_m(
    x: float, y: float, length: float, depth: float, one: np.ndarray, dice: np.ndarray, key: int
) -> float:
    """The roof's height at (x, y) in a block of the district `one`, or 0 on open ground."""
    block = dice[key % DICE]
    is_closed, is_hall = block[0] < one[CLOSED], block[1] < one[HALLS]
    lot_m = one[LOT] * (0.8 + 0.5 * block[3]) * (2.5 if is_hall else 1)
    across, down = max(round(length / lot_m), 1), max(round(depth / lot_m), 1)
    if not is_closed and block[4] < 0.2:  # long slabs
        across = max(across // 3, 1)
    i, j = int(x / length * across), int(y / depth * down)
    lot = dice[(key * 13 + i * 37 + j * 401 + 1) % DICE]
    a, b = x / length * across - i, y / depth * down - j
    if block[5] < 0.04:  # a square
        return 0.0
    if is_closed:
        is_front = min(x, length - x, y, depth - y) < one[LOT] * (0.5 + 0.8 * block[6])
        is_built = lot[0] > one[VACANT] / 2 if is_front else lot[0] < block[4] and a < 0.5 + lot[1]
    else:
        wide = min(one[FILL] * (0.75 + 0.5 * lot[1]), 1)
        deep = min(one[FILL] * (0.6 + 0.6 * lot[2]), 1)
        a, b = (a - (1 - wide) * lot[3]) / wide, (b - (1 - deep) * lot[4]) / deep
        is_notch = lot[5] < 0.35 and abs(a - 3 * lot[5]) < 0.3 and abs(b - round(lot[3])) < 0.5
        is_built = lot[0] > one[VACANT] and 0 <= a <= 1 and 0 <= b <= 1 and not is_notch
    if not is_built:
        return 0.0
    roof_m = one[ROOF] * math.exp(one[SPREAD] * (0.6 * block[7] + 0.8 * lot[7]))
    return max(roof_m * (2 + 2 * lot[2] if lot[6] < one[TOWERS] else 1), 3.0)
