"""A street plan, made by cutting a plot into ever smaller convex blocks.

Points are complex numbers in metres, and polygons run anticlockwise.
"""

import cmath
import math
import operator
from dataclasses import dataclass

import numpy as np

Polygon = list[complex]
Street = tuple[complex, complex]


@dataclass(frozen=True)
class Grain:
    """How a district is cut up."""

    block_depth_m: float
    block_length_m: float
    skew_rad: float  # how far streets stray from right angles


def edges(polygon: Polygon) -> list[Street]:
    return list(zip(polygon, polygon[1:] + polygon[:1], strict=True))


def main_axis(polygon: Polygon) -> complex:
    """The unit direction of the longest edge."""
    along = max(map(operator.sub, polygon[1:] + polygon[:1], polygon), key=abs)
    return along / abs(along)


def bounds(polygon: Polygon, axis: complex) -> tuple[complex, complex]:
    """Opposite corners of the bounding box, in the frame whose real direction is `axis`."""
    local = [point / axis for point in polygon]
    xs, ys = [point.real for point in local], [point.imag for point in local]
    return complex(min(xs), min(ys)), complex(max(xs), max(ys))


def left_part(polygon: Polygon, through: complex, direction: complex) -> Polygon:
    """What lies to the left of a line. It is empty if nothing of any size does."""
    if not polygon:
        return []
    part, start = [], polygon[0]
    start_side = ((start - through) / direction).imag
    for end in [*polygon[1:], start]:
        end_side = ((end - through) / direction).imag
        if start_side > 0:
            part.append(start)
        if (start_side > 0) != (end_side > 0):
            part.append(start + (end - start) * start_side / (start_side - end_side))
        start, start_side = end, end_side
    part = [start for k, start in enumerate(part, 1 - len(part)) if abs(part[k] - start) > 1e-6]
    return part if len(part) >= 3 else []


def inset(polygon: Polygon, margin_m: float) -> Polygon:
    for start, end in edges(polygon):
        along = (end - start) / abs(end - start)
        polygon = left_part(polygon, start + 1j * along * margin_m, along)
    return polygon


def cut(
    polygon: Polygon, through: complex, direction: complex, streets: list[Street]
) -> list[Polygon]:
    """Lay a street across the polygon, and return the parts."""
    left, right = left_part(polygon, through, direction), left_part(polygon, through, -direction)
    ends = [point for point in left if abs(((point - through) / direction).imag) < 1e-6]
    if len(ends) == 2:
        streets.append((ends[0], ends[1]))
    return [part for part in (left, right) if part]


def cut_into_blocks(
    district: Polygon,
    grain: Grain,
    radius_m: float,
    streets: list[Street],
    rng: np.random.Generator,
) -> list[Polygon]:
    """The district's blocks that come within `radius_m` of the origin on both axes."""
    blocks, pending = [], [district]
    while pending:
        polygon = pending.pop()
        low, high = bounds(polygon, 1)
        if max(low.real, low.imag, -high.real, -high.imag) > radius_m:
            continue
        axis = main_axis(polygon)
        low, high = bounds(polygon, axis)
        size = high - low
        rows, columns = size.imag / grain.block_depth_m, size.real / grain.block_length_m
        if max(rows, columns) < 1.5:
            blocks.append(polygon)
            continue
        bias = rng.uniform(0.6, 1.4) if min(rows, columns) >= 1.5 else 1  # if either cut would do
        lengthwise = rows * bias > columns
        parts = round(rows if lengthwise else columns)
        share = (parts // 2 + rng.uniform(-0.12, 0.12)) / parts
        along, across = (0.5, share) if lengthwise else (share, 0.5)
        through = low + complex(size.real * along, size.imag * across)
        angle = rng.normal(0, grain.skew_rad) + (0 if lengthwise else math.pi / 2)
        pending += cut(polygon, through * axis, axis * cmath.rect(1, angle), streets)
    return blocks
