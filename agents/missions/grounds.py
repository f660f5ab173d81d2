"""A site's files as the airspace and the geofence of a mission. Shapes are in metres from home."""

import copy
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from agents.missions.airspace import in_sight_of_home, open_regions
from agents.missions.geofence import HOME, geofence, inset, way_from_home, with_approach
from agents.missions.limits import MOST_HEIGHT_M, Limits
from agents.missions.relief import Relief
from rme_models.fieldwork.placing import SiteShapes
from rme_models.fieldwork.transmitter.posterior import Location
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.vectors.features import Kind
from uavradio_env.fieldwork.vectors.obstacles import MAST_M, ROOF_MAST_M, Obstacles, read_obstacles
from uavradio_env.fieldwork.vectors.shapes import read_by_kind

LEAST_REACHABLE = 0.05
MOST_HEIGHTS = 8
USUAL_CEILING_M = 120
LOWEST_UNSURVEYED_M = 20  # over ground whose rise is unknown


class Grounds:
    """Where flights from `home`, a (latitude, longitude), may go at these heights above the ground.

    Attributes:
        inner: The part of the area that keeps the clearance from its edge.
        buildings, roofs_m, lowest_m: The obstacles' shapes, their heights, and the least height at
            which each may be passed over.
        shapes: The area and the buildings' bare footprints, for placing logs on.
        highest_return_m: A failsafe's return climbs over what it can pass at this height.
        masts: Where the transmitters' masts stand, or may stand. They are the last obstacles.
        regions: Where the UAV may fly at each height.
        reachable_share: The share of the open area that can be reached at the greatest height.
        stranded_share: The part of that area which is lost only for want of a straight way home.
    """

    def __init__(
        self,
        area: Path,
        home: tuple[float, float],
        heights_m: Sequence[float],
        buildings: Path | None,
        no_fly: Path | None,
        limits: Limits,
        terrain: Path | None = None,
    ) -> None:
        checks.number("The home point's latitude, which comes first,", home[0], -90, 90)
        checks.number("The home point's longitude", home[1], -180, 180)
        self.heights_m, self.limits = _checked_heights_m(heights_m), limits
        if terrain and limits.flat_ground:
            raise ValueError("Give --terrain or --flat-ground, and not both.")
        self.is_ground_known = bool(terrain) or limits.flat_ground
        if not self.is_ground_known and self.heights_m[0] < LOWEST_UNSURVEYED_M:
            raise ValueError(
                f"A flight below {LOWEST_UNSURVEYED_M} m could meet rising ground. Give its "
                "elevations as --terrain, or --flat-ground if none is higher than the home point."
            )
        self.plane, clearance_m = Plane.centred(*home), limits.clearance_m
        self.area, self.no_fly = _area_and_zones(self.plane, area, no_fly)
        self.inner = inset(self.area, clearance_m)
        if (outside_m := self.area.distance(HOME)) > limits.approach_m:
            raise ValueError(
                f"The home point is {outside_m:,.0f} m outside the area. Check --home. If it is "
                f"right, allow the flight there and back with --approach-m {math.ceil(outside_m)}."
            )
        self.relief = Relief(terrain, self.plane, clearance_m)
        self.highest_return_m = max(USUAL_CEILING_M, self.heights_m[-1])
        self.masts: list[Location] = []
        found = read_obstacles(buildings, self.plane) if buildings else Obstacles()
        self.buildings, self.roofs_m = found.shapes, found.tops_m
        self.shapes = SiteShapes(self.plane, np.array([self.area]), *found.footprints)
        self.lowest_m = self._lowest_m(found)
        if shapely.covers([*self.buildings, self.no_fly], HOME).any():
            raise ValueError(
                "The home point lies inside a building, a no-fly zone, or the reach of a mast's "
                "guys, a crane or a tree. Move it."
            )
        closed = np.append(self.in_the_way(self.heights_m[0]), shapely.get_parts(self.no_fly))
        self._allowed = with_approach(self.area, closed, clearance_m)
        self.fence = geofence(self._allowed, self.no_fly, clearance_m, limits.most_fence_points)
        closed = np.append(self.in_the_way(self.heights_m[-1]), shapely.get_parts(self.no_fly))
        near = shapely.union_all(closed[shapely.intersects(closed, self.area)])
        self._open_m2 = max((self.inner - near.buffer(clearance_m)).area, 1e-9)
        self._find_regions()
        parts = shapely.get_parts(self.area)
        if apart := sum(not self.regions[-1].intersects(part) for part in parts):
            message = f"{apart} of the area's {len(parts)} polygons cannot be reached."
            warnings.warn(message, stacklevel=2)

    def with_mast(self, where: Location, height_m: float | None = None) -> Self:
        """Return grounds that avoid a region, up to the mast's height or the most that is usual."""
        roofs_m = self.roofs_m[shapely.intersects(self.buildings, where.region)]
        top_m = np.nanmax([MAST_M, *roofs_m + ROOF_MAST_M])
        if height_m:  # which may count from a roof
            is_under = shapely.intersects(self.buildings, shapely.Point(where.point))
            top_m = height_m + np.nanmax([0, *self.roofs_m[is_under]])
        # A mast of unknown height may stand anywhere in the region, so its top follows the ground.
        mast = Obstacles(np.array([where.region]), np.array([top_m]), np.array([bool(height_m)]))
        other = copy.copy(self)
        other.masts, other.buildings = [*self.masts, where], np.append(self.buildings, mast.shapes)
        other.roofs_m = np.append(self.roofs_m, top_m)
        other.lowest_m = np.append(self.lowest_m, self._lowest_m(mast))
        other._find_regions()
        return other

    def in_the_way(self, height_m: float) -> np.ndarray:
        """Return the obstacles that may not be passed over at this height."""
        return self.buildings[self.lowest_m > height_m]

    def _lowest_m(self, found: Obstacles) -> np.ndarray:
        is_known = (found.tops_m > 0) & self.is_ground_known
        lowest_m = np.where(is_known, found.tops_m + self.limits.above_roofs_m, np.inf)
        # On a slope, a level roof is highest above the ground at its downhill side.
        site = (self.area | HOME).convex_hull
        is_near = shapely.dwithin(found.shapes, site, self.limits.clearance_m)
        sloping = is_known & found.is_rigid & is_near
        lowest_m[sloping] += self.relief.spans_m(found.shapes[sloping])
        return lowest_m

    def _find_regions(self) -> None:
        clearance_m, zones = self.limits.clearance_m, shapely.get_parts(self.no_fly)
        obstacles = np.append(self.buildings, zones)
        lowest_m = np.append(self.lowest_m, np.full(len(zones), np.inf))
        near = shapely.dwithin(obstacles, self._allowed, 3 * clearance_m)
        obstacles, lowest_m = obstacles[near], lowest_m[near]
        flyable = _flyable(self._allowed, self.fence, clearance_m)

        def opened(ground: shapely.Geometry) -> tuple[list[shapely.Geometry], float]:
            regions = open_regions(ground, obstacles, lowest_m, self.heights_m, clearance_m)
            return regions, (regions[-1] & self.inner).area / self._open_m2

        self.regions, unbound = opened(flyable)
        self.reachable_share = unbound
        if self.limits.failsafe == "return":
            too_high = obstacles[lowest_m > self.highest_return_m]
            in_sight = in_sight_of_home(self.fence, too_high, clearance_m)
            self.regions, self.reachable_share = opened(flyable & in_sight)
        self.stranded_share = unbound - self.reachable_share
        if self.reachable_share < LEAST_REACHABLE:
            cause = "obstacles or narrows are in the way. Fly higher, lower --clearance-m"
            if unbound >= LEAST_REACHABLE:
                cause = (
                    "a failsafe's straight return from the rest would not be clear. Give "
                    "--failsafe land or retrace if your UAV is set to do so"
                )
            if not self.is_ground_known and len(self.buildings):
                cause += ", give --terrain or --flat-ground to pass over roofs"
            share = f"Only {self.reachable_share:.0%} of the area can be reached"
            raise ValueError(f"{share}: {cause}, or move the home point.")


def _checked_heights_m(heights_m: Sequence[float]) -> list[float]:
    """Return the heights rising, and rounded to the centimetre as mission files hold them."""
    rising = sorted({round(checks.number("height_m", h, 1, MOST_HEIGHT_M), 2) for h in heights_m})
    checks.whole_number("The number of heights", len(rising), 1, MOST_HEIGHTS)
    if rising[-1] > USUAL_CEILING_M:
        message = f"{rising[-1]:g} m is above the {USUAL_CEILING_M} m that many countries allow."
        warnings.warn(message, stacklevel=3)
    return rising


def _area_and_zones(
    plane: Plane, area: Path, no_fly: Path | None
) -> tuple[shapely.Geometry, shapely.Geometry]:
    """Read the area and the no-fly zones. A geofence counts whole, given as either."""
    files: dict[Kind, Path | None] = {"area": area, "no-fly zones": no_fly}
    read = [read_by_kind(path, plane, np.zeros(2), kind) for kind, path in files.items() if path]
    areas, zones = ([shapely.union_all(one[kind]) for one in read if kind in one] for kind in files)
    parts = [part for part in shapely.get_parts(shapely.intersection_all(areas)) if part.area]
    if not parts:
        fenced = f" within the geofence of {no_fly}" * (len(areas) > 1)
        raise ValueError(f"{area} holds no polygon to survey{fenced}.")
    return shapely.union_all(parts), shapely.union_all(zones)


def _flyable(
    allowed: shapely.Geometry, fence: shapely.Polygon, clearance_m: float
) -> shapely.Geometry:
    """Inset by the clearance, or half that from the fence, with a straight way in from home."""
    core = inset(allowed, clearance_m) & inset(fence, clearance_m / 2)
    return core if core.is_empty else core | (way_from_home(core, 0.5) & fence)
