"""The ground's rise above home, and routes that follow it. Points are metres from home."""

import math
from pathlib import Path

import numpy as np
import shapely

from agents.missions.geofence import HOME
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.rasters.terrain import read_terrain

STEP_M, MOST_POINTS = 3.0, 500_000  # at which the ground is sampled
TOLERANCE_M = 2.0  # a smaller bend in the ground gets no waypoint


class Relief:
    """The ground's rise above home. Without a file of elevations, the ground is level."""

    def __init__(self, path: Path | None, plane: Plane, clearance_m: float) -> None:
        self._terrain = read_terrain(path, plane) if path else None
        self.has_terrain = bool(path)
        self._home_m = self._terrain(np.zeros((1, 2)))[0] if self._terrain else 0.0
        rings = shapely.buffer(HOME, [clearance_m / 2, clearance_m], quad_segs=3)
        self._around = np.vstack([(0, 0), shapely.get_coordinates(rings)])

    def spans_m(self, shapes: np.ndarray) -> np.ndarray:
        """Return by how much the ground rises and falls under each shape."""
        spans_m = np.zeros(len(shapes))
        if self._terrain and len(shapes):
            marks = shapely.geometrycollections(np.column_stack([shapes, shapely.centroid(shapes)]))
            points, owners = shapely.get_coordinates(marks, return_index=True)
            ground_m, firsts = self._terrain(points), np.unique(owners, return_index=True)[1]
            spans_m = np.maximum.reduceat(ground_m, firsts) - np.minimum.reduceat(ground_m, firsts)
        return spans_m

    def highest_m(self, shape: shapely.Geometry) -> float:
        """Return the greatest rise of the ground within a shape, or 0 if it only falls."""
        if not self._terrain:
            return 0.0
        step_m = max(STEP_M, math.sqrt(shape.envelope.area / MOST_POINTS))
        west, south, east, north = shape.bounds
        points = np.mgrid[west:east:step_m, south:north:step_m].reshape(2, -1).T
        points = points[shapely.contains_xy(shape, *points.T)]
        return float(self._terrain(points).max(initial=self._home_m) - self._home_m)

    def followed(self, route: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Add waypoints to a (k, 3) route above the ground, and give the ground's rise at each.

        A straight line from one rise to the next passes above all ground within the clearance.
        """
        if not self._terrain:
            return route, np.zeros(len(route))
        along_m = np.append(0, np.linalg.norm(np.diff(route[:, :2], axis=0), axis=1).cumsum())
        at_m = np.union1d(np.arange(0, along_m[-1] + STEP_M, STEP_M).clip(0, along_m[-1]), along_m)
        points = np.column_stack([np.interp(at_m, along_m, axis) for axis in route.T])
        near = (points[:, None, :2] + self._around).reshape(-1, 2)
        ground_m = self._terrain(near).reshape(len(points), -1).max(1) - self._home_m
        profile = np.column_stack([at_m, ground_m])
        bends = shapely.LineString([profile[0], *profile]).simplify(TOLERANCE_M, False).xy[0]
        is_added = np.isin(at_m, bends) & ~np.isin(at_m, along_m)
        knots = np.flatnonzero(is_added | np.isin(at_m, along_m))
        lacks_m = np.maximum.reduceat(ground_m - np.interp(at_m, *profile[knots].T), knots)
        rises_m = ground_m[knots] + np.maximum(lacks_m, np.append(0, lacks_m[:-1]))
        flown_m = np.append(along_m, at_m[is_added])
        order = flown_m.argsort(kind="stable")
        route = np.concatenate([route, points[is_added]])[order]
        return route, np.interp(flown_m[order], at_m[knots], rises_m)

    def above_home(self, route: np.ndarray) -> np.ndarray:
        """Return the route as it is flown and paid for, with heights above home."""
        route, rises_m = self.followed(route)
        return route + np.outer(rises_m, (0, 0, 1))
