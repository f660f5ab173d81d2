"""A user's building footprints, as square windows of roofs."""

from pathlib import Path

import numpy as np
import rasterio.features
import shapely

from uavradio_env.fieldwork.earth import Grid, Plane
from uavradio_env.fieldwork.vectors.footprints import read_footprints
from uavradio_env.simulation.volume_physics.sionna_rt import Corner, RayTracer

MOST_SIDE_M = 100_000


class FootprintCity:
    """Prisms on flat ground, on a plane whose x runs east and y north, in metres.

    Attributes:
        bounds: The buildings' west, south, east and north.
    """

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

    def ray_tracer(self) -> RayTracer:
        """The same buildings as a Sionna scene."""
        return RayTracer.of_footprints(self._polygons, self._heights_m)

    def points(self, east: np.ndarray, north: np.ndarray) -> np.ndarray:
        """The (n, 2) x and y of places, which a user gives as longitudes and latitudes."""
        return self._plane.points(north, east)

    def heights_m(self, corner: Corner, cell_m: float, side: int) -> np.ndarray:
        """The highest roof in each cell of a window."""
        (west, north), side_m = corner, side * cell_m
        near = np.sort(self._index.query(shapely.box(west, north - side_m, west + side_m, north)))
        return rasterio.features.rasterize(
            zip(self._polygons[near], self._heights_m[near], strict=True),
            (side, side),
            transform=Grid(self._plane, west, north, cell_m, (side, side)).transform,
            all_touched=True,
            dtype="float32",
        )
