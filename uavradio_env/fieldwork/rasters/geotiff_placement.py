"""Where a GeoTIFF's cells lie on the ground, and the grid of square cells that they make."""

import math
from typing import Any

import numpy as np
import pyproj
from rasterio.transform import Affine

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.earth import Plane

SQUARE_WITHIN = 0.01
# With no coordinate system, cells under a centimetre are degrees, and those up to 10 may be.
SURELY_DEGREES, PERHAPS_DEGREES = 0.01, 0.1


def steps_m(file: Any) -> np.ndarray:
    """(2, 2): the metres east and north of a step to the next column, and to the next row."""
    step, crs = file.transform, file.crs
    if step.is_identity and file.gcps[0]:
        step, crs = _fitted(file), file.gcps[1]
    elif step.is_identity:
        if file.rpcs:
            raise ValueError(
                f"{file.name} is placed only by RPCs. Warp it to a grid, with gdalwarp."
            )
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


def squared(name: str, values: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, float]:
    """Square cells along the file's own axes, turned as near to north up as those allow.

    Turning it any further would add corners that hold no data, and those would become buildings.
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
    """The even grid through its ground control points."""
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
