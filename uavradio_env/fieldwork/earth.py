"""Flat coordinates in metres, and grids laid over a place on Earth."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyproj
import rasterio.features
import shapely
from rasterio.transform import Affine

from uavradio_env.arguments import checks

CELL_SIZES_M = np.outer(10.0 ** np.arange(4), (1, 1.5, 2, 3, 4, 5, 7.5)).ravel()
USUAL_SIDE = 256
MARGIN_SHARE, LEAST_MARGIN_M = 0.08, 10
MOST_SIDE_M = 500_000
STRAIGHT_DEGREES = 0.002  # a GeoJSON edge this short is straight on any map


class Plane:
    """A map projection. Its points are (n, 2) arrays of metres east and north."""

    def __init__(self, crs: str) -> None:
        self.crs = crs
        self._transformer = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)

    @classmethod
    def utm(cls, latitude: float, longitude: float) -> "Plane":
        """Return the UTM zone that GIS programs would expect."""
        zone = int((longitude + 180) // 6) % 60 + 1
        return cls(f"EPSG:{(32600 if latitude >= 0 else 32700) + zone}")

    @classmethod
    def centred(cls, latitude: float, longitude: float) -> "Plane":
        """Return the plane that has its origin at this place, and is true to scale round it."""
        return cls(f"+proj=aeqd +lat_0={latitude:.9f} +lon_0={longitude:.9f} +datum=WGS84")

    def points(self, latitude: Any, longitude: Any) -> np.ndarray:
        """Project degrees of WGS 84 to points of this plane."""
        return np.column_stack(self._transformer.transform(longitude, latitude))

    def degrees(self, points: np.ndarray) -> np.ndarray:
        """Return the points' (n, 2) latitudes and longitudes."""
        east, north = self._transformer.transform(points[:, 0], points[:, 1], direction="INVERSE")
        return np.column_stack([north, east])

    def points_of(self, other: "Plane", points: np.ndarray) -> np.ndarray:
        """Move points from another plane into this one."""
        return self.points(*other.degrees(points).T)

    def shapes_of(self, other: "Plane", shapes: Any) -> Any:
        """Move shapely's shapes from another plane into this one."""
        return shapely.transform(shapes, lambda points: self.points_of(other, points))

    def shapes(self, geographic: Any) -> Any:
        """Project shapely's shapes from longitude and latitude into this plane."""
        dense = shapely.segmentize(geographic, STRAIGHT_DEGREES)
        return shapely.transform(dense, lambda xy: self.points(xy[:, 1], xy[:, 0]))


@dataclass(frozen=True)
class Grid:
    """Square cells, north up. `west` and `north` are the outer corner of cell [0, 0]."""

    plane: Plane
    west: float
    north: float
    cell_m: float
    shape: tuple[int, int]

    @classmethod
    def round(cls, plane: Plane, points: np.ndarray, cell_m: float | None = None) -> "Grid":
        """Lay a grid round the points, with a margin. By default it is about 256 cells long."""
        side_m = np.ptp(points, axis=0).max()
        if not side_m < MOST_SIDE_M:
            raise ValueError(f"The site is over {MOST_SIDE_M // 1000} km across. Split the log.")
        margin = max(MARGIN_SHARE * side_m, LEAST_MARGIN_M)
        if cell_m is None:
            cell_m = CELL_SIZES_M[
                CELL_SIZES_M.searchsorted((side_m + 2 * margin) / (USUAL_SIDE - 2))
            ]
        cell_m = checks.positive("cell_m", cell_m)
        west, south = map(math.floor, (points.min(0) - margin) / cell_m)
        east, north = map(math.ceil, (points.max(0) + margin) / cell_m)
        checks.grid_shape("The map", (north - south, east - west))
        return cls(plane, west * cell_m, north * cell_m, cell_m, (north - south, east - west))

    @property
    def transform(self) -> Affine:
        """The transform from (col, row) to the plane, as rasterio takes it."""
        return Affine(self.cell_m, 0, self.west, 0, -self.cell_m, self.north)

    def places(self, points: np.ndarray) -> np.ndarray:
        """Return the points' (row, col) with fractions. A cell's centre is at whole numbers."""
        return (points[:, ::-1] - (self.north, self.west)) * (-1, 1) / self.cell_m - 0.5

    def points(self, places: np.ndarray) -> np.ndarray:
        """Return the points at these (row, col). This is the inverse of `places`."""
        return (places[:, ::-1] + 0.5) * (self.cell_m, -self.cell_m) + (self.west, self.north)

    def cells(self, points: np.ndarray) -> np.ndarray:
        """Return the (row, col) of each point's cell, which may be off the grid."""
        return np.floor(self.places(points) + 0.5).astype(np.int64)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Mark the points that lie on the grid."""
        cells = self.cells(points)
        return np.asarray(((cells >= 0) & (cells < self.shape)).all(1))

    def mask(self, shapes: np.ndarray) -> np.ndarray:
        """Mark the cells whose centres lie in one of these shapes of the plane."""
        return rasterio.features.geometry_mask(shapes, self.shape, self.transform, invert=True)
