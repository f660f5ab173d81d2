"""Maps as GeoTIFF: band 1 is the signal in dBm, and band 2 its standard deviation in dB."""

import logging.handlers
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
from rasterio.vrt import WarpedVRT

from uavradio_env import checks
from uavradio_env.fieldwork.earth import Grid, Plane
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.source import GivenMaps
from uavradio_env.storage import check_format, replacing

FORMAT, FORMAT_VERSION = "uavradio-geotiff", 1
NO_DATA = -9999.0
SQUARE_WITHIN = 0.01


class GeoTiffMap(GivenMaps):
    def __init__(self, path: Path) -> None:
        super().__init__([read_geotiff(path)])
        self.description = path.name


def write_geotiff(
    path: Path, grid: Grid, bands: np.ndarray, blocked: np.ndarray, **tags: Any
) -> None:
    layout = {"height": grid.shape[0], "width": grid.shape[1], "count": 2, "dtype": "float32"}
    place = {"crs": grid.plane.crs, "transform": grid.transform, "nodata": NO_DATA}
    # GDAL only logs a failed write, so the file is made in memory.
    with rasterio.MemoryFile() as memory, replacing(path) as partial:
        with memory.open(driver="GTiff", compress="deflate", **layout, **place) as file:
            file.write(np.where(blocked, NO_DATA, bands).astype(np.float32))
            file.descriptions, file.units = ("signal", "standard deviation"), ("dBm", "dB")
            file.update_tags(format=FORMAT, format_version=FORMAT_VERSION, **tags)
        partial.write_bytes(memory.read())


def read_geotiff(path: Path) -> RadioMap:
    """Cells with no data become buildings. A grid that is not square and north-up is resampled."""
    with warnings.catch_warnings(), _refusing_lost_tags(path):
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        # Other formats may name further files, or addresses on the network.
        with rasterio.open(path, driver="GTiff") as file:
            checks.grid_shape(str(path), file.shape)
            if (tags := file.tags()).get("format") == FORMAT:
                check_format(tags, FORMAT, FORMAT_VERSION, path)
            values, cell_m = _upright(file)
            values = values * file.scales[0] + file.offsets[0]
    return RadioMap.from_dbm(values, np.isnan(values), cell_m=cell_m, name=path.stem)


@contextmanager
def _refusing_lost_tags(path: Path) -> Iterator[None]:
    """GDAL only logs that a cut-off file has lost its cell size or its no-data value."""
    logger, log = logging.getLogger("rasterio"), logging.handlers.BufferingHandler(sys.maxsize)
    logger.addHandler(log)
    try:
        yield
    finally:
        logger.removeHandler(log)
    if any("IO error" in record.getMessage() for record in log.buffer):
        raise ValueError(f"{path} is cut off. Copy or write it again.")


def _upright(file: Any) -> tuple[np.ndarray, float]:
    step = file.transform
    if not (file.crs and (file.crs.is_geographic or file.crs.is_projected)):
        if step.b or step.d or not np.isclose(abs(step.a), abs(step.e), SQUARE_WITHIN):
            raise ValueError(f"{file.name} has no coordinate system, and its cells are not square.")
        flipped = -1 if step.e > 0 and not step.is_identity else 1
        return _band(file)[::flipped], abs(step.a)

    row, col = file.height // 2, file.width // 2
    to_degrees = pyproj.Transformer.from_crs(file.crs.to_wkt(), "EPSG:4326", always_xy=True)
    east, north = to_degrees.transform(*file.xy([row, row, row + 1], [col, col + 1, col]))
    plane = Plane.centred(north[0], east[0])
    wide, tall = np.linalg.norm(plane.points(north[1:], east[1:]), axis=1)
    if not (step.b or step.d) and step.e < 0 < step.a and np.isclose(wide, tall, SQUARE_WITHIN):
        is_true = file.crs.is_projected and np.isclose(step.a, wide, SQUARE_WITHIN)
        return _band(file), step.a if is_true else wide

    corners = file.xy([0, 0, file.height, file.height], [0, file.width] * 2, offset="ul")
    points, cell_m = plane.points(*to_degrees.transform(*corners)[::-1]), np.sqrt(wide * tall)
    cols, rows = np.maximum(np.ptp(points, axis=0) // cell_m, 1).astype(int).tolist()
    checks.grid_shape(file.name, (rows, cols))
    grid = Grid(plane, points[:, 0].min(), points[:, 1].max(), cell_m, (rows, cols))
    target = {"crs": plane.crs, "transform": grid.transform, "width": cols, "height": rows}
    with WarpedVRT(file, dtype="float64", nodata=np.nan, **target) as warped:
        return _band(warped), cell_m


def _band(file: Any) -> np.ndarray:
    return file.read(1, masked=True).astype(float).filled(np.nan)
