"""Maps as GeoTIFF. Band 1 is the signal; a file with a band for each height is read as a volume."""

import logging.handlers
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.earth import Grid
from uavradio_env.fieldwork.rasters.geotiff_bands import find_bands
from uavradio_env.fieldwork.rasters.geotiff_placement import squared, steps_m
from uavradio_env.files.storage import check_format, replacing
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.radio_volume import RadioVolume, blocked_layers, checked_heights
from uavradio_env.maps.source import GivenMaps

FORMAT, FORMAT_VERSION = "uavradio-geotiff", 3
NO_DATA = -9999.0
# What each unit adds to make dBm. A gain in dB is taken as from a transmitter of 0 dBm.
DECIBELS = {"": 0, "db": 0, "dbm": 0, "dbmw": 0, "dbw": 30}
LINEAR = {"w": 30, "watt": 30, "watts": 30, "mw": 0, "milliwatt": 0, "milliwatts": 0}


class GeoTiffMap(GivenMaps):
    def __init__(self, path: Path, altitudes_m: Any = None) -> None:
        super().__init__([read_geotiff(path, altitudes_m)])
        self.description = path.name


def write_geotiff(
    path: Path, grid: Grid, bands: Sequence[tuple[str, str, np.ndarray]], **tags: Any
) -> None:
    """Each band is a description, a unit and (H, W) values, which are NaN where there are none."""
    layout = {"height": grid.shape[0], "width": grid.shape[1], "count": len(bands)}
    place = {"crs": grid.plane.crs, "transform": grid.transform, "nodata": NO_DATA}
    storage = {"dtype": "float32", "compress": "deflate", "interleave": "band"}
    # GDAL only logs a failed write, so the file is made in memory.
    with rasterio.MemoryFile() as memory, replacing(path) as partial:
        with memory.open(driver="GTiff", **layout, **place, **storage) as file:
            file.descriptions, file.units, grids = zip(*bands, strict=True)
            for band, values in enumerate(grids, 1):
                file.write(np.nan_to_num(values.astype(np.float32), nan=NO_DATA), band)
            file.update_tags(format=FORMAT, format_version=FORMAT_VERSION, **tags)
        partial.write_bytes(memory.read())


def read_geotiff(path: Path, altitudes_m: Any = None) -> RadioMap:
    """Cells with no data become buildings. Cells that are not square are resampled."""
    with warnings.catch_warnings(), _refusing_lost_tags(path):
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with _open(path) as file:  # with its world file or .aux.xml
            if is_ours := (tags := file.tags()).get("format") == FORMAT:
                check_format(tags, FORMAT, FORMAT_VERSION, path)
            signals, roofs, altitudes_m = find_bands(file, altitudes_m, is_ours)
            checks.grid_shape(str(path), (len(signals), *file.shape), 3)
            grids, steps = [], steps_m(file)
            bands = [*signals, *roofs]
            for band, stored, is_masked in zip(bands, *_pixels(path, bands), strict=True):
                values = stored.astype(float) * file.scales[band - 1] + file.offsets[band - 1]
                values = _in_dbm(file, band, values) if band in signals else values
                values[is_masked | (stored == file.nodata)] = np.nan
                values, cell_m = squared(str(path), values, steps)
                grids.append(values)
    known: dict[str, Any] = {"cell_m": cell_m, "name": path.stem}
    if altitudes_m is None:
        return RadioMap.from_dbm(grids[0], np.isnan(grids[0]), **known)
    rss_dbm = np.array(grids[: len(signals)])
    blocked = np.isnan(rss_dbm)
    if roofs:  # then a cell with no data heard nothing
        known["heights_m"] = checked_heights(grids[-1])
        blocked = blocked_layers(known["heights_m"], altitudes_m)
    return RadioVolume.from_dbm(rss_dbm, blocked, altitudes_m=altitudes_m, **known)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    path.stat()  # GDAL would take a name that is no file for an address
    # Other formats may name further files, or addresses on the network.
    with rasterio.open(path.absolute(), driver="GTiff") as file:
        checks.grid_shape(str(path), file.shape)
        yield file


def _pixels(path: Path, bands: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """These bands, and where they are masked.

    To read them, GDAL opens any file of overviews or masks, in any format and at any address.
    """
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
        with _open(path) as file:
            if file.tags(ns="OVERVIEWS"):
                raise ValueError(f"{path} links to another file. Copy it with gdal_translate.")
            bands = [min(band, file.count) for band in bands]  # one mask may serve them all
            stored, is_masked = file.read(bands), file.read_masks(bands) == 0
        if (beside := Path(f"{path}.msk")).exists():
            is_masked |= _pixels(beside, bands)[0] == 0
    return stored, is_masked


def _in_dbm(file: Any, band: int, values: np.ndarray) -> np.ndarray:
    tags = {key.lower(): value for key, value in (file.tags() | file.tags(band)).items()}
    described = re.search(r"(?<![a-z])db[mw]\b", file.descriptions[band - 1] or "", re.IGNORECASE)
    stated = (
        file.units[band - 1]
        or tags.get("units")
        or tags.get("unit")
        or (described and described[0])
    )
    unit = re.sub(r"[\W_]", "", (stated or "").lower())
    if unit in DECIBELS:
        return values + DECIBELS[unit]
    if unit not in LINEAR:
        raise ValueError(f"The unit of {file.name} is {stated!r}, and not dBm, dBW, mW or W.")
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(values) + LINEAR[unit]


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
