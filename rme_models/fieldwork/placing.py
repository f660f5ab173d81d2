"""`place_logs`: from logs and vector files to a `Survey`."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio.features
import shapely

from rme_models.fieldwork.levels import (
    NO_LAYER,
    WITHIN_M,
    checked_heights_m,
    flown_levels,
    layers_of,
    warn_of_rows_apart,
)
from rme_models.fieldwork.survey import Survey
from uavradio_env import Site
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.earth import LEAST_MARGIN_M, Grid, Plane
from uavradio_env.fieldwork.logs.flight_log import FlightLog
from uavradio_env.fieldwork.vectors.footprints import read_buildings
from uavradio_env.fieldwork.vectors.shapes import read_shapes
from uavradio_env.maps.site import read_only

ROOFS_SHARE = 0.02  # GPS error alone puts a few samples inside walls
SPAN_DB, ROOM_DB = 100.0, 20.0  # of the [0, 1] scale, and what it leaves beyond the readings
BELOW_FLOOR = 0.01  # tells a fix with no service from a reading at the floor


def place_logs(
    log: FlightLog,
    buildings: Path | str | None = None,
    area: Path | str | None = None,
    *,
    cell_m: float | None = None,
    heights_m: Sequence[float] = (),
    within_m: float = WITHIN_M,
) -> Survey:
    """The grid covers the flight and any area. For several logs, `join_logs` makes one.

    Args:
        buildings, area: Vector files. Without an area, it is the ground that the flight encloses.
        cell_m: By default the grid is about 256 cells across, whichever heights are mapped.
        heights_m: Those to map. By default, the levels at which the log covers enough ground.
        within_m: Rows farther than this from every layer are left out.
    """
    checks.positive("within_m", within_m)
    middle = np.argpartition(log.latitude, len(log) // 2)[len(log) // 2]
    plane = Plane.utm(log.latitude[middle], log.longitude[middle])
    points = plane.points(log.latitude, log.longitude)
    if log.height_name is None and heights_m:
        raise ValueError(
            "The log has no column of heights. Name it with --height-column, or give the height "
            "of the flight as --flown-at-m."
        )
    flown_m = flown_levels(points, log.height, within_m) if log.height_name else []
    heights_m = checked_heights_m(heights_m or flown_m)
    layers = layers_of(log.height, heights_m, within_m)
    warn_of_rows_apart(log.height, layers, flown_m, within_m)

    is_kept = layers != NO_LAYER
    is_covered = is_kept | (layers_of(log.height, sorted(flown_m), within_m) != NO_LAYER)
    near = points[is_kept][is_kept.sum() // 2]
    shapes = read_shapes(checks.path(area), plane, near) if area else np.empty(0, object)
    corners = np.reshape(shapely.bounds(shapes), (-1, 2))
    grid = Grid.round(plane, np.concatenate([points[is_covered], corners]), cell_m)
    checks.grid_shape("The map", (len(heights_m) or 1, *grid.shape), 3)
    cells = np.column_stack([layers, grid.cells(points)])

    roofs_m = _roofs_m(buildings, grid, near) if buildings else np.zeros(grid.shape, np.float32)
    site = _site(grid, roofs_m, heights_m, cells[is_kept], log.signal[is_kept])
    mask = _area(grid, shapes, cells[is_covered, 1:])
    cells = cells[is_kept, -site.blocked.ndim :]
    signal, floor = _censored(log)
    return Survey(grid, site, heights_m, mask, points[is_kept], cells, signal[is_kept], floor=floor)


def placed_alike(survey: Survey, log: FlightLog, within_m: float) -> Survey:
    """Another transmitter's log, on the site of this survey."""
    points = survey.grid.plane.points(log.latitude, log.longitude)
    layers = layers_of(log.height, survey.heights_m, within_m)
    cells = np.column_stack([layers, survey.grid.cells(points)])[:, -survey.site.blocked.ndim :]
    is_kept = (layers != NO_LAYER) & survey.grid.holds(points)
    site = replace(survey.site, dbm_range=scale_for(log.signal))
    signal, floor = _censored(log)
    placed = replace(survey, site=site, points=points, cells=cells, signal=signal, floor=floor)
    return placed.only(is_kept)


def _censored(log: FlightLog) -> tuple[np.ndarray, float]:
    """The signal and the floor, as a `Survey` holds them."""
    floor = float(log.signal.min()) if log.is_unheard.any() else -np.inf
    return np.where(log.is_unheard, floor - BELOW_FLOOR, log.signal), floor


def scale_for(signal: np.ndarray) -> tuple[float, float]:
    low = 10.0 * math.floor((signal.min() - ROOM_DB) / 10)
    return low, max(low + SPAN_DB, 10.0 * math.ceil((signal.max() + ROOM_DB) / 10))


def _roofs_m(path: Path | str, grid: Grid, near: np.ndarray) -> np.ndarray:
    """Infinite if no building has a height. Where only some have none, they get the median."""
    buildings = read_buildings(checks.path(path), grid.plane, near)
    shapes, heights_m = buildings.shapes, buildings.heights_m
    if not len(shapes):
        return np.zeros(grid.shape, np.float32)
    is_unknown, usual_m = np.isnan(heights_m), np.inf
    if is_unknown.any() and not is_unknown.all():
        usual_m = float(np.nanmedian(heights_m))
        warnings.warn(
            f"{is_unknown.sum():,} of the {len(shapes):,} buildings have no height, and are taken "
            f"to be {usual_m:g} m high, the median of the others.",
            stacklevel=3,
        )
    heights_m = np.where(is_unknown, usual_m, heights_m)
    rising = np.argsort(heights_m)  # so that the highest roof is drawn last
    drawn = zip(shapes[rising], range(1, len(shapes) + 1), strict=True)
    numbers = rasterio.features.rasterize(
        drawn, grid.shape, transform=grid.transform, dtype="int32"
    )
    return np.append(0, heights_m[rising]).astype(np.float32)[numbers]


def _site(
    grid: Grid,
    roofs_m: np.ndarray,
    heights_m: tuple[float, ...],
    cells: np.ndarray,
    signal: np.ndarray,
) -> Site:
    """`cells` are (rows, 3). With no heights, every building is in the way."""
    levels_m = np.maximum(heights_m or (0,), 0.1).astype(np.float32)
    layers, rows, cols = cells.T
    are_known = bool(roofs_m.any() and np.isfinite(roofs_m).all())
    inside = roofs_m[rows, cols] >= levels_m[layers]
    if inside.mean() > ROOFS_SHARE:
        remedy = "check --ground-m" if heights_m else "give --flown-at-m"
        warnings.warn(
            f"{inside.mean():.0%} of the samples lie in buildings, which the map leaves blank. If "
            f"you flew above the roofs, {remedy if are_known else 'give the buildings heights'}.",
            stacklevel=3,
        )
    # The UAV was there, so the roof reaches at most the layer below.
    np.minimum.at(roofs_m, (rows[inside], cols[inside]), np.append(0, levels_m)[layers[inside]])
    blocked, is_volume = roofs_m >= levels_m[:, None, None], len(heights_m) > 1
    return Site(
        read_only(blocked if is_volume else blocked[0]),
        float(grid.cell_m),
        scale_for(signal),
        "custom",
        heights_m=read_only(roofs_m) if are_known else None,
        altitudes_m=np.array(heights_m) if is_volume else None,
    )


def _area(grid: Grid, shapes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    if len(shapes) and (mask := grid.mask(shapes)).any():
        return mask
    visited = np.zeros(grid.shape, bool)
    visited[tuple(cells.T)] = True
    hull = shapely.multipoints(grid.points(np.argwhere(visited))).convex_hull
    return grid.mask(np.array([hull.buffer(max(LEAST_MARGIN_M / 2, grid.cell_m))]))
