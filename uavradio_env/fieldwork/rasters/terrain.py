"""The ground's elevation, from a GeoTIFF such as a national terrain model or Copernicus DEM."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyproj
import rasterio
from scipy import ndimage

from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.units import METRES_IN

LOWEST_M, HIGHEST_M = -450, 9000  # beyond these, a value marks a void, as -9999 or -32768 does

Terrain = Callable[[np.ndarray], np.ndarray]  # from (n, 2) metres in a plane to (n,) elevations


def read_terrain(path: Path, plane: Plane) -> Terrain:
    """Elevations are in metres above the file's own datum, and bilinear between cells' centres.

    Only the cells that are asked for are read, so the file may cover a whole country.
    """
    path.stat()  # GDAL would take a name that is no file for an address
    with rasterio.open(path.absolute(), driver="GTiff") as file:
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
            first = places.min(0).astype(int)
            stored = _cells(path, first, np.ceil(places.max(0)).astype(int) + 1)
            cells = (stored * scale + offset) * unit_m
            cells[(stored == void) | (cells < LOWEST_M) | (cells > HIGHEST_M)] = np.nan
            metres[is_inside] = ndimage.map_coordinates(
                cells, (places - first).T, order=1, mode="nearest"
            )
        if np.isnan(metres).any():
            latitude, longitude = plane.degrees(points[np.isnan(metres)])[0]
            raise ValueError(
                f"{path} has no elevation at {latitude:.5f} {longitude:.5f}. Give a file that "
                "covers the whole site, with its voids filled."
            )
        return metres

    return elevations_m


def _cells(path: Path, first: np.ndarray, end: np.ndarray) -> np.ndarray:
    """To read cells, GDAL would open any file of overviews, in any format and at any address."""
    alone = rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR")
    with alone, rasterio.open(path.absolute(), driver="GTiff") as file:
        if file.tags(ns="OVERVIEWS"):
            raise ValueError(f"{path} links to another file. Copy it with gdal_translate.")
        return file.read(1, window=tuple(zip(first, end, strict=True))).astype(float)


def _unit_m(path: Path, stated: str | None, crs: pyproj.CRS) -> float:
    """A grid that is laid out in feet may hold either feet or metres, so it must say which."""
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
