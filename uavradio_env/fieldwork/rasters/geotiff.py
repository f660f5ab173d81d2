"""Maps as GeoTIFF. Band 1 is the signal; a file with a band for each height is read as a volume.

`open_maps` takes any GeoTIFF whose first band is a received power, such as a ray tracer's or one
from `uavradio reconstruct`. A rebuilt map is smoother than the real one, so errors on it come out
too low.

- The band is dBm unless its unit is dBW, mW or W. A gain in dB is read as dBm, and other units are
  refused.
- Cells with no data become buildings, and −∞ is no signal.
- A rotated grid keeps its own axes, turned by quarters to be nearest north up. Oblong cells are
  resampled to squares, and a skewed grid is cut to the rectangle that it fills.
- The cells' size comes from the coordinate system, in its own unit, or from ground control points.
  With no system, cells under 0.01 are degrees and those from 0.1 are metres. Between the two the
  file is refused.
- In a volume, each band names its height in its description or a tag, as in `RSRP at 30 m`, `100
  ft`, `z=30` or `altitude_m=30`, in any order. For a file that names none, give `altitudes_m`.
  Without either, the first band is read as a map.
- A band described as `building heights` or `roofs` gives `heights_m` in metres. Cells with no data
  then heard nothing.
"""

import logging.handlers
import math
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
from rasterio.errors import NotGeoreferencedWarning
from rasterio.transform import Affine

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.earth import Grid, Plane
from uavradio_env.fieldwork.units import METRES_IN
from uavradio_env.files.storage import check_format, replacing
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.radio_volume import (
    RadioVolume,
    blocked_layers,
    checked_altitudes,
    checked_heights,
)
from uavradio_env.maps.source import GivenMaps

FORMAT, FORMAT_VERSION = "uavradio-geotiff", 3
NO_DATA = -9999.0
# What each unit adds to make dBm. A gain in dB is taken as from a transmitter of 0 dBm.
DECIBELS = {"": 0, "db": 0, "dbm": 0, "dbmw": 0, "dbw": 30}
LINEAR = {"w": 30, "watt": 30, "watts": 30, "mw": 0, "milliwatt": 0, "milliwatts": 0}
SIGNAL, ROOFS = "signal", "building heights"  # how our own files describe those bands
_NUMBER, _UNIT = r"(\d+(?:[.,]\d+)?)", r"(m|met(?:er|re)s?|ft|feet)(?![a-z])"
_WORD = r"(?<![a-z])(?:altitude|alt|height|agl|z|h)"
# "RSRP at 30 m", "100ft", or a tag such as altitude_m=30
_NUMBER_THEN_UNIT = re.compile(rf"{_NUMBER}[\s_]*{_UNIT}")
_WORD_THEN_NUMBER = re.compile(rf"{_WORD}[\s_(]*(?:{_UNIT})?[\s_=:)]*{_NUMBER}")
_ROOFS = re.compile(r"building|roof|^heights([\s_]m)?$")
SQUARE_WITHIN = 0.01
# With no coordinate system, cells under a centimetre are degrees, and those up to 10 may be.
SURELY_DEGREES, PERHAPS_DEGREES = 0.01, 0.1


class GeoTiffMap(GivenMaps):
    """The source of one map or volume that `open_maps` makes of a GeoTIFF."""

    def __init__(self, path: Path, altitudes_m: Any = None) -> None:
        super().__init__([read_geotiff(path, altitudes_m)])
        self.description = path.name


def write_geotiff(
    path: Path, grid: Grid, bands: Sequence[tuple[str, str, np.ndarray]], **tags: Any
) -> None:
    """Write bands, each a description, a unit and (H, W) values with NaN for no data."""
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
    """Read a map, or a volume if the bands name heights or `altitudes_m` gives one for each.

    Cells with no data become buildings. Cells that are not square are resampled.
    """
    with _refusing_lost_tags(path), open_geotiff(path) as file:  # with its world file or .aux.xml
        checks.grid_shape(str(path), file.shape)
        signals, roofs, altitudes_m = _find_bands(path, file, altitudes_m)
        checks.grid_shape(str(path), (len(signals), *file.shape), 3)
        grids, steps, bands = [], _steps_m(file), [*signals, *roofs]
        for band, stored, is_masked in zip(bands, *_pixels(path, bands), strict=True):
            values = stored.astype(float) * file.scales[band - 1] + file.offsets[band - 1]
            values = _in_dbm(file, band, values) if band in signals else values
            values[is_masked | (stored == file.nodata)] = np.nan
            values, cell_m = _squared(str(path), values, steps)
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


def open_geotiff(path: Path) -> Any:
    """Open a file for its tags and placement. Other formats may name addresses, and are refused."""
    path.stat()  # GDAL would take a name that is no file for an address
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(path.absolute(), driver="GTiff")


@contextmanager
def open_cells(path: Path) -> Iterator[Any]:
    """Open a file to read its cells, without the files beside it.

    To read cells, GDAL would open any file of overviews or masks, in any format and at any address.
    """
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"), open_geotiff(path) as file:
        if file.tags(ns="OVERVIEWS"):
            raise ValueError(f"{path} links to another file. Copy it with gdal_translate.")
        yield file


def _pixels(path: Path, bands: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Read these bands, and mark the cells that a mask in the file or beside it hides."""
    with open_cells(path) as file:
        checks.grid_shape(str(path), file.shape)
        bands = [min(band, file.count) for band in bands]  # one mask may serve them all
        stored, is_masked = file.read(bands), file.read_masks(bands) == 0
    if (beside := Path(f"{path}.msk")).exists():
        is_masked |= _pixels(beside, bands)[0] == 0
    return stored, is_masked


def _in_dbm(file: Any, band: int, values: np.ndarray) -> np.ndarray:
    """Convert a band from the unit that it, its tags or its description states."""
    tags = {key.lower(): value for key, value in (file.tags() | file.tags(band)).items()}
    described = re.search(r"(?<![a-z])db[mw]\b", file.descriptions[band - 1] or "", re.IGNORECASE)
    stated = file.units[band - 1] or tags.get("units") or tags.get("unit")
    stated = stated or (described[0] if described else "")
    unit = re.sub(r"[\W_]", "", stated.lower())
    if unit in DECIBELS:
        return values + DECIBELS[unit]
    if unit not in LINEAR:
        raise ValueError(f"The unit of {file.name} is {stated!r}, and not dBm, dBW, mW or W.")
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(values) + LINEAR[unit]


@contextmanager
def _refusing_lost_tags(path: Path) -> Iterator[None]:
    """Refuse a cut-off file. GDAL only logs that it has lost its cell size or no-data value."""
    logger, log = logging.getLogger("rasterio"), logging.handlers.BufferingHandler(sys.maxsize)
    logger.addHandler(log)
    try:
        yield
    finally:
        logger.removeHandler(log)
    if any("IO error" in record.getMessage() for record in log.buffer):
        raise ValueError(f"{path} is cut off. Copy or write it again.")


def _find_bands(path: Path, file: Any, altitudes_m: Any) -> tuple[list[int], list[int], Any]:
    """Say what each band is. Bands are counted from 1.

    Returns:
        The bands of signal from the lowest up, any band of buildings' heights, and the layers'
        altitudes. Those are None for a map: a file whose bands name fewer than two heights.
    """
    described = {band: (file.descriptions[band - 1] or "").lower() for band in file.indexes}
    if file.tags().get("format") == FORMAT:  # our other bands follow from these
        check_format(file.tags(), FORMAT, FORMAT_VERSION, path)
        ours = {band: text for band, text in described.items() if text.startswith((SIGNAL, ROOFS))}
        described = ours or described
    stated = {band: _altitude_m(text, file.tags(band)) for band, text in described.items()}
    roofs = [band for band in described if _ROOFS.search(described[band]) and not stated[band]][:1]
    signals = [band for band in described if band not in roofs]
    if altitudes_m is None:
        named = [stated[band] for band in signals]
        if len(set(named) - {None}) < 2:
            return [1], [], None
        if None in named or len(set(named)) < len(named):
            raise ValueError(
                f"The bands of {file.name} name several heights, but not one each. Keep one band "
                "for each height, as with gdal_translate -b 1 -b 3."
            )
        altitudes_m = named
    altitudes_m = np.atleast_1d(checks.numbers("altitudes_m", altitudes_m))
    if altitudes_m.shape != (len(signals),):
        raise ValueError(f"{file.name} has {len(signals)} bands of signal. Give a height for each.")
    order = np.argsort(altitudes_m)
    return [signals[index] for index in order], roofs, checked_altitudes(altitudes_m[order])


def _altitude_m(description: str, tags: dict[str, str]) -> float | None:
    """Return the height that a band's description or tags name, if any."""
    tagged = [f"{key}={value}".lower() for key, value in tags.items()]
    for text in (description, *(one for one in tagged if re.search(_WORD + "(?![a-z])", one))):
        if found := _NUMBER_THEN_UNIT.search(text):
            number, unit = found.groups()
        elif found := _WORD_THEN_NUMBER.search(text):
            unit, number = found.groups()
        else:
            continue
        return float(number.replace(",", ".")) * METRES_IN[unit or "m"]
    return None


def _steps_m(file: Any) -> np.ndarray:
    """Return (2, 2) metres east and north: of a step to the next column, and to the next row."""
    step, crs = file.transform, file.crs
    if step.is_identity and file.gcps[0]:
        step, crs = _fitted(file), file.gcps[1]
    elif step.is_identity and file.rpcs:
        raise ValueError(f"{file.name} is placed only by RPCs. Warp it to a grid, with gdalwarp.")
    elif step.is_identity:
        return np.array([[1.0, 0], [0, -1]])  # a plain picture
    steps = np.array([[step.a, step.d], [step.b, step.e]])
    east, north = np.divide((file.width, file.height), 2) @ steps + (step.c, step.f)
    size = np.abs(steps).max()
    if not crs and size < PERHAPS_DEGREES and abs(east) <= 360 and abs(north) <= 90:
        if size >= SURELY_DEGREES:
            raise ValueError(
                f"{file.name} has no coordinate system, and its cells of {size:g} may be degrees "
                "or metres. Assign one, with gdal_edit -a_srs."
            )
        crs = "EPSG:4326"
    if not crs:
        return steps
    try:
        system = pyproj.CRS.from_user_input(crs)
        stated = steps * system.axis_info[0].unit_conversion_factor
        if not (system.is_geographic or system.is_projected):
            return stated
        to_degrees = pyproj.Transformer.from_crs(system, "EPSG:4326", always_xy=True)
        east, north = to_degrees.transform(*(np.vstack([(0, 0), steps]) + np.r_[east, north]).T)
        true = Plane.centred(north[0], east[0]).points(north[1:], east[1:])
    except (pyproj.exceptions.ProjError, IndexError) as error:
        raise ValueError(f"{file.name} lies nowhere in its own coordinate system.") from error
    # A projection's round figure is kept where it is true to scale.
    is_true = np.allclose(stated @ stated.T, true @ true.T, 0, SQUARE_WITHIN * (true**2).sum())
    return stated if system.is_projected and is_true else true


def _squared(name: str, values: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, float]:
    """Return square cells along the file's axes, as near north up as can be, and their side.

    Any further turn would add corners that hold no data, and those would become buildings.
    """
    if not 0 < abs(np.linalg.det(steps)) < math.inf:
        raise ValueError(f"The cells of {name} have no size.")
    eastward = np.abs(steps[:, 0]) / np.linalg.norm(steps, axis=1)
    if eastward[1] > eastward[0]:
        values, steps = values.T, steps[::-1]
    across, down = steps
    if across[0] < 0:
        values, across = values[:, ::-1], -across
    wide = math.hypot(*across)
    if (tall := (across[1] * down[0] - across[0] * down[1]) / wide) < 0:
        values, down, tall = values[::-1], -down, -tall
    slant = across @ down / wide  # how far each row is shifted along the last
    if max(abs(wide - tall), abs(slant)) <= SQUARE_WITHIN * wide:
        return values, wide

    cell_m, (rows, cols) = math.sqrt(wide * tall), values.shape
    width_m = cols * wide - rows * abs(slant)  # of the rectangle that slanted rows fill
    if width_m < cols * wide / 2:
        raise ValueError(
            f"The grid of {name} is too skewed. Warp it to one in metres, and crop it."
        )
    shape = (max(int(rows * tall / cell_m), 1), max(int(width_m / cell_m), 1))
    checks.grid_shape(name, shape)
    down_m, across_m = ((np.arange(side) + 0.5) * cell_m for side in shape)
    row = down_m[:, None] / tall
    col = (across_m + max(rows * slant, 0) - row * slant) / wide
    return values[row.astype(int).clip(0, rows - 1), col.astype(int).clip(0, cols - 1)], cell_m


def _fitted(file: Any) -> Affine:
    """Fit an even grid through a file's ground control points."""
    cells = np.array([(point.col, point.row, 1) for point in file.gcps[0]])
    ground = np.array([(point.x, point.y) for point in file.gcps[0]])
    if np.isfinite(cells).all() and np.isfinite(ground).all():
        fit, _, rank, _ = np.linalg.lstsq(cells, ground)
        if rank == 3 and np.linalg.det(fit[:2]):
            cells_off = np.abs((cells @ fit - ground) @ np.linalg.inv(fit[:2])).max()
            if cells_off <= max(1, SQUARE_WITHIN * max(file.shape)):
                return Affine(*fit.T.ravel())
    raise ValueError(
        f"The ground control points of {file.name} fit no even grid. Warp it, with gdalwarp."
    )
