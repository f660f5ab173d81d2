"""Drawing convex outlines and lines on a grid. A point is the complex number col + row j."""

import math

import numpy as np

from uavradio_env.compiled.jit import in_place


@in_place
def fill(grid: np.ndarray, outline: np.ndarray) -> None:
    """Set the cells whose centres lie inside the outline."""
    for row in _rows(grid, outline, 0.0):
        left, right = _span(grid, outline, row, 0.0)
        for col in range(left, right):
            grid[row, col] = True


@in_place
def touches(grid: np.ndarray, outline: np.ndarray, margin: float) -> bool:
    """Whether a set cell lies inside the outline, or within about `margin` cells of it."""
    for row in _rows(grid, outline, margin):
        left, right = _span(grid, outline, row, margin)
        for col in range(left, right):
            if grid[row, col]:
                return True
    return False


@in_place
def within(points: np.ndarray, polygon: np.ndarray, margin_m: float) -> bool:
    """Whether the points lie inside an anticlockwise polygon, by at least the margin."""
    for index in range(len(polygon)):
        start, along = polygon[index - 1], polygon[index] - polygon[index - 1]
        least = margin_m * abs(along)
        for point in points:
            if ((point - start) * along.conjugate()).imag < least:
                return False
    return True


@in_place
def raise_roofs(
    heights: np.ndarray, outlines: np.ndarray, roofs: np.ndarray, plot: np.ndarray, margin: float
) -> None:
    """Raise the cells within `margin` of each outline to its roof, unless it leaves the plot."""
    for index in range(len(outlines)):
        if within(outlines[index], plot, -margin):
            for row in _rows(heights, outlines[index], margin):
                left, right = _span(heights, outlines[index], row, margin)
                for col in range(left, right):
                    heights[row, col] = max(heights[row, col], roofs[index])


@in_place
def trace(grid: np.ndarray, points: np.ndarray) -> None:
    """Draw a line one cell wide through the points."""
    for index in range(len(points) - 1):
        start, along = points[index], points[index + 1] - points[index]
        steps = math.ceil(max(abs(along.real), abs(along.imag), 1.0))
        for step in range(steps + 1):
            point = start + along * step / steps
            row, col = round(point.imag), round(point.real)
            if 0 <= row < grid.shape[0] and 0 <= col < grid.shape[1]:
                grid[row, col] = True


@in_place
def _rows(grid: np.ndarray, outline: np.ndarray, margin: float) -> range:
    top, bottom = math.inf, -math.inf
    for point in outline:
        top, bottom = min(top, point.imag), max(bottom, point.imag)
    return range(max(math.ceil(top - margin), 0), min(math.ceil(bottom + margin), grid.shape[0]))


@in_place
def _span(grid: np.ndarray, outline: np.ndarray, row: int, margin: float) -> tuple[int, int]:
    """The columns that the outline covers within `margin` of this row, widened by `margin`."""
    left, right = 1e9, -1e9
    for index in range(len(outline)):
        start, end = outline[index - 1], outline[index]
        if abs(end.imag - row) < margin:
            left, right = min(left, end.real), max(right, end.real)
        for y in (row - margin, row + margin):
            if (start.imag <= y) != (end.imag <= y):
                x = start.real + (y - start.imag) * (end - start).real / (end - start).imag
                left, right = min(left, x), max(right, x)
    return max(math.ceil(left - margin), 0), max(min(math.ceil(right + margin), grid.shape[1]), 0)
