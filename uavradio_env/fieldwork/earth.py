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
    """Points are (n, 2) arrays of metres east and north."""

    def __init__(self, crs: str) -> None:
        self.crs = crs
        self._transformer = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)

    @classmethod
    def utm(cls, latitude: float, longitude: float) -> "Plane":
        """The zone that GIS programs would expect."""
        zone = int((longitude + 180) // 6) % 60 + 1
        return cls(f"EPSG:{(32600 if latitude >= 0 else 32700) + zone}")

    @classmethod
    def centred(cls, latitude: float, longitude: float) -> "Plane":
        """True to scale round this point, which is its origin."""
        return cls(f"+proj=aeqd +lat_0={latitude:.9f} +lon_0={longitude:.9f} +datum=WGS84")

    def points(self, latitude: Any, longitude: Any) -> np.ndarray:
        return np.column_stack(self._transformer.transform(longitude, latitude))

    def degrees(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) latitudes and longitudes."""
        east, north = self._transformer.transform(points[:, 0], points[:, 1], direction="INVERSE")
        return np.column_stack([north, east])

    def points_of(self, other: "Plane", points: np.ndarray) -> np.ndarray:
        """Points of another plane, in this one."""
        return self.points(*other.degrees(points).T)

    def shapes(self, geographic: Any) -> Any:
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
        """It holds the points with a margin. By default its longer side has about 256 cells."""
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
        return Affine(self.cell_m, 0, self.west, 0, -self.cell_m, self.north)

    def places(self, points: np.ndarray) -> np.ndarray:
        """(row, col) with fractions. A cell's centre is at whole numbers."""
        return (points[:, ::-1] - (self.north, self.west)) * (-1, 1) / self.cell_m - 0.5

    def points(self, places: np.ndarray) -> np.ndarray:
        """The inverse of `places`."""
        return (places[:, ::-1] + 0.5) * (self.cell_m, -self.cell_m) + (self.west, self.north)

    def cells(self, points: np.ndarray) -> np.ndarray:
        return np.floor(self.places(points) + 0.5).astype(np.int64)

    def holds(self, points: np.ndarray) -> np.ndarray:
        cells = self.cells(points)
        return np.asarray(((cells >= 0) & (cells < self.shape)).all(1))

    def mask(self, shapes: np.ndarray) -> np.ndarray:
        """True where a cell's centre lies in one of these shapes of the plane."""
        return rasterio.features.geometry_mask(shapes, self.shape, self.transform, invert=True)
