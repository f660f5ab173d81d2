"""The ground's elevation, from a GeoTIFF such as a national terrain model or Copernicus DEM."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyproj
from scipy import ndimage

from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.rasters.geotiff import open_cells, open_geotiff
from uavradio_env.fieldwork.units import METRES_IN

LOWEST_M, HIGHEST_M = -450, 9000  # beyond these, a value marks a void, as -9999 or -32768 does

Terrain = Callable[[np.ndarray], np.ndarray]  # from (n, 2) metres in a plane to (n,) elevations


def read_terrain(path: Path, plane: Plane) -> Terrain:
    """Return a function that gives the ground's elevation at (n, 2) points of the plane.

    Elevations are in metres above the file's datum, and bilinear between the cells' centres.
    Only the cells that are asked for are read, so the file may cover a whole country.
    """
    with open_geotiff(path) as file:
        if not file.crs or file.count != 1:
            raise ValueError(
                f"{path} is not a grid of elevations, with one band and a coordinate system."
            )
        crs, shape = pyproj.CRS(file.crs), np.array(file.shape)
        to_cells = np.reshape(~file.transform, (3, 3))[[1, 0]]  # to a row and a column
        scale, offset, void = file.scales[0], file.offsets[0], file.nodata
        unit_m = _unit_m(path, file.units[0], crs)
    to_file = pyproj.Transformer.from_crs(plane.crs, crs.to_2d(), always_xy=True)

    def elevations_m(points: np.ndarray) -> np.ndarray:
        east, north = to_file.transform(*points.T)
        places = np.column_stack([east, north, np.ones(len(points))]) @ to_cells.T
        metres = np.full(len(points), np.nan)
        if (is_inside := ((places >= 0) & (places <= shape)).all(1)).any():
            places = (places[is_inside] - 0.5).clip(0, shape - 1)
            first, last = places.min(0).astype(int), np.ceil(places.max(0)).astype(int)
            with open_cells(path) as file:
                stored = file.read(1, window=tuple(zip(first, last + 1, strict=True))).astype(float)
            cells = (stored * scale + offset) * unit_m
            cells[(stored == void) | (cells < LOWEST_M) | (cells > HIGHEST_M)] = np.nan
            within = (places - first).T
            metres[is_inside] = ndimage.map_coordinates(cells, within, order=1, mode="nearest")
        if np.isnan(metres).any():
            latitude, longitude = plane.degrees(points[np.isnan(metres)])[0]
            raise ValueError(
                f"{path} has no elevation at {latitude:.5f} {longitude:.5f}. Give a file that "
                "covers the whole site, with its voids filled."
            )
        return metres

    return elevations_m


def _unit_m(path: Path, stated: str | None, crs: pyproj.CRS) -> float:
    """Return the metres in the unit of elevation. A grid in feet has to state that unit."""
    if crs.is_vertical:
        return crs.axis_info[-1].unit_conversion_factor
    unit = (stated or ("m" if crs.is_geographic else crs.axis_info[0].unit_name)).lower()
    unit_m = METRES_IN.get(unit.removeprefix("us survey "))
    if not unit_m or (unit_m != 1 and not stated):
        raise ValueError(
            f"The elevations of {path} are in no known unit of length. State it, as with "
            "gdal_edit -units ft, or -units m."
        )
    return unit_m
