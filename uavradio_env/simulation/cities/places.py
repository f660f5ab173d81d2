"""A user's city, as square windows of roofs: from building footprints, or from a Sionna scene."""

from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import rasterio.features
import shapely

from uavradio_env.fieldwork.earth import Grid, Plane
from uavradio_env.fieldwork.vectors.footprints import read_footprints
from uavradio_env.simulation.volume_physics.sionna_rt import RayTracer

MOST_SIDE_M = 100_000


class Place(Protocol):
    """Its x runs east and its y north, in metres. A window is given by its north-west corner."""

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""

    @property
    def tracer(self) -> RayTracer: ...

    def points(self, east: np.ndarray, north: np.ndarray) -> np.ndarray:
        """(n, 2) x and y, from coordinates as the user gives them."""

    def heights_m(self, corner: tuple[float, float], cell_m: float, side: int) -> np.ndarray:
        """The highest roof in each cell of a window."""


class Footprints:
    """Prisms on flat ground. The user's coordinates are longitudes and latitudes."""

    def __init__(self, path: Path, default_m: float | None) -> None:
        degrees, heights_m = read_footprints(path, default_m)
        corners = shapely.bounds(degrees)[:, :2]
        longitude, latitude = corners[np.argsort(corners[:, 0])[len(corners) // 2]]
        self._plane = Plane.centred(latitude, longitude)
        if not np.abs(self.points(*shapely.get_coordinates(degrees).T)).max() < MOST_SIDE_M:
            raise ValueError(f"{path} is over {MOST_SIDE_M // 1000} km across. Crop it.")
        rising = np.argsort(heights_m, kind="stable")  # so that the highest roof is drawn last
        self._polygons, self._heights_m = self._plane.shapes(degrees[rising]), heights_m[rising]
        self._index = shapely.STRtree(self._polygons)
        self.bounds = tuple(shapely.total_bounds(self._polygons).tolist())

    @cached_property
    def tracer(self) -> RayTracer:
        return RayTracer.of_footprints(self._polygons, self._heights_m)

    def points(self, east: np.ndarray, north: np.ndarray) -> np.ndarray:
        return self._plane.points(north, east)

    def heights_m(self, corner: tuple[float, float], cell_m: float, side: int) -> np.ndarray:
        (west, north), side_m = corner, side * cell_m
        near = np.sort(self._index.query(shapely.box(west, north - side_m, west + side_m, north)))
        return rasterio.features.rasterize(
            zip(self._polygons[near], self._heights_m[near], strict=True),
            (side, side),
            transform=Grid(self._plane, west, north, cell_m, (side, side)).transform,
            all_touched=True,
            dtype="float32",
        )


class SionnaScene:
    """The user's coordinates are the scene's own."""

    def __init__(self, scene: str) -> None:
        self.tracer = RayTracer.of_scene(scene)
        self.bounds = self.tracer.bounds

    def points(self, east: np.ndarray, north: np.ndarray) -> np.ndarray:
        return np.column_stack([east, north])

    def heights_m(self, corner: tuple[float, float], cell_m: float, side: int) -> np.ndarray:
        return self.tracer.heights_m(corner, cell_m, side)
