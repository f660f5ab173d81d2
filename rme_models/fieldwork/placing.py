"""From a log and the shapes of its site to a `Survey`."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio.features
import shapely

from rme_models.fieldwork.heights import (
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
from uavradio_env.fieldwork.vectors.masts import Mast
from uavradio_env.fieldwork.vectors.shapes import NEARBY_M, read_shapes
from uavradio_env.maps.site import read_only

ROOFS_SHARE = 0.02  # GPS error alone puts a few samples inside walls
SPAN_DB, ROOM_DB = 100.0, 20.0  # of the [0, 1] scale, and what it leaves beyond the readings
BELOW_FLOOR = 0.01  # tells a fix with no service from a reading at the floor


class SiteShapes(NamedTuple):
    """A site's vector files, in the metres of one plane.

    Attributes:
        area: The polygons to map. With none, the area is the ground that the flight encloses.
        buildings, roofs_m: The footprints, and their heights, which are NaN where unknown.
    """

    plane: Plane
    area: np.ndarray = np.empty(0, object)
    buildings: np.ndarray = np.empty(0, object)
    roofs_m: np.ndarray = np.empty(0)

    def with_buildings(self, path: Path | str | None, near: np.ndarray) -> "SiteShapes":
        """Add the footprints of this file, if any, that lie round the point `near`."""
        if not path:
            return self
        found = read_buildings(checks.path(path), self.plane, near)
        return self._replace(buildings=found.shapes, roofs_m=found.heights_m)


def read_site(
    log: FlightLog, buildings: Path | str | None = None, area: Path | str | None = None
) -> SiteShapes:
    """Read a site's vector files into the UTM zone of its log."""
    middle = np.argpartition(log.latitude, len(log) // 2)[len(log) // 2]
    plane = Plane.utm(log.latitude[middle], log.longitude[middle])
    near = plane.points(log.latitude[middle], log.longitude[middle])[0]
    polygons = read_shapes(checks.path(area), plane, near) if area else np.empty(0, object)
    return SiteShapes(plane, polygons).with_buildings(buildings, near)


def place_logs(
    log: FlightLog,
    shapes: SiteShapes | None = None,
    cell_m: float | None = None,
    heights_m: Sequence[float] = (),
    within_m: float = WITHIN_M,
) -> Survey:
    """Lay a log on a grid that covers the flight and the area. `join_logs` makes one of several.

    Args:
        shapes: The site's plane, area and buildings. By default it is open ground, in UTM.
        cell_m: By default the grid is about 256 cells across, whichever heights are mapped.
        heights_m: The heights to map. By default, each at which the log covers enough ground.
        within_m: Rows farther than this from every layer are left out.
    """
    checks.positive("within_m", within_m)
    shapes = shapes or read_site(log)
    points = shapes.plane.points(log.latitude, log.longitude)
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
    corners = np.reshape(shapely.bounds(shapes.area), (-1, 2))
    grid = Grid.round(shapes.plane, np.concatenate([points[is_covered], corners]), cell_m)
    checks.grid_shape("The map", (len(heights_m) or 1, *grid.shape), 3)
    cells = np.column_stack([layers, grid.cells(points)])

    site = _site(grid, _roofs_m(shapes, grid), heights_m, cells[is_kept], log.signal[is_kept])
    area = _area(grid, shapes.area, cells[is_covered, 1:])
    cells = cells[:, -site.blocked.ndim :]
    return _censored(Survey(grid, site, heights_m, area, points, cells, log.signal), log, is_kept)


def with_mast(survey: Survey, mast: Mast | None, error_m: float = Site.known_error_m) -> Survey:
    """Tell the survey's estimators where its transmitter stands, if that is known."""
    if mast is None:
        return survey
    point = survey.grid.plane.points(mast.north, mast.east)
    check_mast_nearby(point - survey.points[0])
    known = np.array([*survey.grid.places(point)[0], mast.height_m, mast.azimuth_deg], float)
    if survey.heights_m and survey.site.altitudes_m is None:  # a map counts from its readings
        known[2] -= survey.heights_m[0]
    told = replace(survey.site, known_transmitters=known, known_error_m=error_m)
    return replace(survey, site=told)


def check_mast_nearby(offset_m: np.ndarray) -> None:
    if not np.linalg.norm(offset_m) < NEARBY_M:
        raise ValueError("The mast is far from the site. Check --mast: the latitude comes first.")


def placed_alike(survey: Survey, log: FlightLog, within_m: float = WITHIN_M) -> Survey:
    """Lay another log on the grid and the layers of this survey."""
    points = survey.grid.plane.points(log.latitude, log.longitude)
    layers = layers_of(log.height, survey.heights_m, within_m)
    cells = np.column_stack([layers, survey.grid.cells(points)])[:, -survey.site.blocked.ndim :]
    site = replace(survey.site, dbm_range=scale_for(log.signal))
    placed = replace(survey, site=site, points=points, cells=cells)
    return _censored(placed, log, (layers != NO_LAYER) & survey.grid.holds(points))


def surveys_by_cell(
    survey: Survey, log: FlightLog, cells: Sequence[str], within_m: float = WITHIN_M
) -> dict[str, Survey]:
    """Lay each of these cells' readings, with the fixes with no service, on a survey's grid."""
    logs = {cell: log.without((log.cell != cell) & ~log.is_unheard) for cell in cells}
    return {cell: placed_alike(survey, one, within_m) for cell, one in logs.items() if len(one)}


def _censored(survey: Survey, log: FlightLog, is_kept: np.ndarray) -> Survey:
    """Give the survey the log's signal, below the floor where it had no service, at these rows."""
    floor = float(log.signal.min()) if log.is_unheard.any() else -np.inf
    signal = np.where(log.is_unheard, floor - BELOW_FLOOR, log.signal)
    return replace(survey, signal=signal, floor=floor, log=log).only(is_kept)


def scale_for(signal: np.ndarray) -> tuple[float, float]:
    """Return a `dbm_range` in whole tens of dB that leaves room round these readings."""
    low = 10.0 * math.floor((signal.min() - ROOM_DB) / 10)
    return low, max(low + SPAN_DB, 10.0 * math.ceil((signal.max() + ROOM_DB) / 10))


def _roofs_m(site: SiteShapes, grid: Grid) -> np.ndarray:
    """Draw the roofs. One of unknown height gets the others' median, or else is infinite."""
    shapes, heights_m = site.buildings, site.roofs_m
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
    """Make the site for (rows, 3) cells. With no heights, every building is in the way."""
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
    """Return the mask of these shapes, or else of the ground that the visited cells enclose."""
    if len(shapes) and (mask := grid.mask(shapes)).any():
        return mask
    visited = np.zeros(grid.shape, bool)
    visited[tuple(cells.T)] = True
    hull = shapely.multipoints(grid.points(np.argwhere(visited))).convex_hull
    return grid.mask(np.array([hull.buffer(max(LEAST_MARGIN_M / 2, grid.cell_m))]))
