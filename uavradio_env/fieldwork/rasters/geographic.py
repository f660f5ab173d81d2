"""A grid's values on a raster of latitude and longitude, as Google Earth and the figures want."""

import numpy as np

from uavradio_env.fieldwork.earth import Grid

PIXELS_A_CELL, PIXELS = 4, (400, 800)  # the fewest and most along the longer side


class Geographic:
    """A raster of latitude and longitude that just holds a grid.

    Its edges are `south`, `west`, `north` and `east`, in degrees. Longitudes run on past 180° where
    a site lies across that meridian. `corners` are the grid's, in its plane, from the north-west.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid, (rows, cols) = grid, grid.shape
        self.corners = grid.points(np.array([(0, 0), (0, cols), (rows, cols), (rows, 0)]) - 0.5)
        self._middle = grid.plane.degrees(self.corners.mean(0, keepdims=True))[0]
        edge = self.degrees(np.linspace(self.corners, np.roll(self.corners, 1, 0)).reshape(-1, 2))
        (self.south, self.west), (self.north, self.east) = edge.min(0), edge.max(0)
        self.east_scale = float(np.cos(np.radians(self._middle[0])))
        tall, wide = self.north - self.south, (self.east - self.west) * self.east_scale
        pixels = int(np.clip(PIXELS_A_CELL * max(rows, cols), *PIXELS))
        rows, cols = (max(round(pixels * one / max(tall, wide)), 1) for one in (tall, wide))
        north = self.north - (np.arange(rows) + 0.5) / rows * (self.north - self.south)
        east = self.west + (np.arange(cols) + 0.5) / cols * (self.east - self.west)
        points = grid.plane.points(north.repeat(cols), np.tile(east, rows))
        self._is_on_grid = grid.holds(points).reshape(rows, cols)
        self._flat = np.ravel_multi_index(tuple(grid.cells(points).T), grid.shape, mode="clip")

    def degrees(self, points: np.ndarray) -> np.ndarray:
        """Return the (n, 2) latitudes and longitudes of points in the grid's plane."""
        degrees = self.grid.plane.degrees(points)
        degrees[:, 1] = (degrees[:, 1] - self._middle[1] + 180) % 360 - 180 + self._middle[1]
        return degrees

    def resampled(self, values: np.ndarray) -> np.ndarray:
        """Give each pixel its cell's entry of (H, W, channels) values, or 0 beyond the grid."""
        pixels = values.reshape(-1, values.shape[-1])[self._flat]
        return pixels.reshape(*self._is_on_grid.shape, -1) * self._is_on_grid[..., None]
