"""Ways to build on a block. Each proposes buildings, and the city keeps those that fit.

A building is a list of convex quadrilaterals that may overlap.
"""

import cmath
from collections.abc import Iterator

import numpy as np

from uavradio_env.simulation.cities.streets import Polygon, bounds, edges, main_axis

Building = list[Polygon]


def houses(block: Polygon, size_m: float, rng: np.random.Generator) -> Iterator[Building]:
    """Detached houses that face the streets, and sometimes a second row behind them."""
    gap_m, vacancy = rng.uniform(2.5, 8), rng.uniform(0, 0.25)
    depth_m, variety = size_m * rng.uniform(0.9, 1.45), rng.uniform(0.04, 0.3)
    frontages = _frontages(block)
    for row in range(1 + (rng.random() < 0.4)):
        for start, along, length_m in frontages:
            x = rng.uniform(0, 3)
            while x + 0.6 * size_m < length_m:
                wide, deep, back, tilt, built, annex = rng.random(6).tolist()
                width = min(size_m * (1 + variety * (3 * wide - 1.2)), length_m - x - 0.1)
                depth = depth_m * (1 + variety * (2 * deep - 1))
                corner = start + along * complex(x, 0.6 + 8 * variety * back + row * (depth_m + 7))
                facing = along * cmath.rect(1, 0.3 * variety * (tilt - 0.5))
                house = [_box(corner, facing, 0, 0, width, depth)]
                if annex < variety:
                    house.append(_box(corner, facing, 0.4 * back * width, 0, width / 2, depth + 4))
                if built > vacancy:
                    yield house
                x += width + gap_m


def terraces(block: Polygon, size_m: float, rng: np.random.Generator) -> Iterator[Building]:
    """Joined houses round the block's edge: L and U shapes, and now and then a closed courtyard."""
    depth_m, open_share = rng.uniform(9, 16), rng.uniform(-0.1, 0.45)
    ragged_m = rng.uniform(2, 9) * (rng.random() < 0.5)
    parts = []
    for start, along, x, width in _lots(block, size_m):
        if rng.random() > open_share:
            parts.append(_box(start, along, x, 0, width, depth_m))
            if ragged_m:
                parts.append(_box(start, along, x, 0, width / 2, depth_m + ragged_m * rng.random()))
    yield parts
    if rng.random() < 0.6:
        yield from scattered(block, size_m * 0.8, rng)


def closed_block(block: Polygon, size_m: float, rng: np.random.Generator) -> Iterator[Building]:
    """An old town's block: joined houses all round it, and wings into its courtyard."""
    depth_m, wing_share = rng.uniform(10, 16), rng.uniform(0.1, 0.9)
    for start, along, x, width in _lots(block, size_m):
        wing, deep = rng.random(2).tolist()
        yield [_box(start, along, x, 0, width, depth_m)]
        if wing < wing_share:
            yield [_box(start, along, x, depth_m, width / 2, 6 + 22 * deep)]


def landmark(block: Polygon, size_m: float, rng: np.random.Generator) -> Iterator[Building]:
    """A tower, and then the hall or podium that it rises from."""
    axis, middle = main_axis(block), sum(block) / len(block)
    length, depth = rng.uniform(25, 80), max(rng.uniform(15, 35), size_m)
    yield [_box(middle, axis, -length / 2, -size_m / 2, size_m, size_m * rng.uniform(0.8, 1.3))]
    yield [_box(middle, axis, -length / 2, -depth / 2, length, depth)]


def slabs(block: Polygon, size_m: float, rng: np.random.Generator) -> Iterator[Building]:
    """Long parallel blocks of flats."""
    axis = main_axis(block) * (1j if rng.random() < 0.5 else 1)
    low, high = bounds(block, axis)
    depth_m, spacing_m = rng.uniform(9, 16), rng.uniform(9, 26)
    pieces = int(rng.integers(3, 8))
    for y in np.arange(low.imag + 1, high.imag, depth_m + spacing_m).tolist():
        for x in np.arange(low.real + 1, high.real, pieces * size_m + spacing_m).tolist():
            yield [_box(0, axis, x + k * size_m, y, size_m, depth_m) for k in range(pieces)]


def halls(block: Polygon, size_m: float, rng: np.random.Generator) -> Iterator[Building]:
    """A large hall or two, with smaller buildings in what is left."""
    axis = main_axis(block)
    low, high = bounds(block, axis)
    size = high - low
    for _ in range(5):
        width = min(size.real * rng.uniform(0.3, 0.9), 100)
        depth = min(size.imag * rng.uniform(0.4, 0.9), 80)
        x, y = rng.uniform(low.real, high.real - width), rng.uniform(low.imag, high.imag - depth)
        annex = _box(0, axis, x + width * rng.uniform(0, 0.6), y, width * 0.4, depth + 8)
        yield [_box(0, axis, x, y, width, depth), annex][: 1 + (rng.random() < 0.5)]
    if rng.random() < 0.5:
        yield from scattered(block, size_m, rng)


def scattered(block: Polygon, size_m: float, rng: np.random.Generator) -> Iterator[Building]:
    """Free-standing boxes and I, L and U shapes, mostly square to the block."""
    axis = main_axis(block)
    low, high = bounds(block, axis)
    size = high - low
    for _ in range(int(size.real * size.imag / rng.uniform(250, 900))):
        x, y, long, deep, turn, stray, wings = rng.random(7).tolist()
        corner = (low + complex(x * size.real, y * size.imag)) * axis
        facing = axis * 1j ** int(4 * turn) * cmath.rect(1, stray * 8 if stray < 0.12 else 0)
        length, depth = size_m * (0.6 + 3 * long**2), size_m * (0.5 + 0.5 * deep)
        building = [_box(corner, facing, 0, 0, length, depth)]
        if length > 2 * depth and wings < 0.6:
            building.append(_box(corner, facing, 0, 0, depth, depth * (1.6 + 2 * wings)))
        if length > 3 * depth and wings < 0.3:
            building.append(_box(corner, facing, length - depth, 0, depth, depth * 2.4))
        yield building


def _frontages(block: Polygon) -> list[tuple[complex, complex, float]]:
    """The start, direction and length of each edge, longest first."""
    sides = [(a, (b - a) / abs(b - a), abs(b - a)) for a, b in edges(block)]
    return sorted(sides, key=lambda side: -round(side[2], 3))


def _lots(block: Polygon, size_m: float) -> Iterator[tuple[complex, complex, float, float]]:
    """Cut each edge into equal lots: the edge's start and direction, and the lot's x and width."""
    for start, along, length_m in _frontages(block):
        count = max(round(length_m / size_m), 1)
        width = length_m / count
        yield from ((start, along, index * width, width) for index in range(count))


def _box(origin: complex, axis: complex, x: float, y: float, width: float, depth: float) -> Polygon:
    corner, along, inwards = origin + axis * complex(x, y), axis * width, axis * 1j * depth
    return [corner, corner + along, corner + along + inwards, corner + inwards]
