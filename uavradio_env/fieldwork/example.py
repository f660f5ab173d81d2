"""A simulated site and its flight logs, to try the fieldwork commands on."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import rasterio.features
import shapely
from scipy import ndimage

from uavradio_env import RadioMap, RadioVolume, open_maps, read_samples
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.earth import Grid, Plane
from uavradio_env.fieldwork.mission_files import ABOVE_HOME, feature_collection
from uavradio_env.fieldwork.refusals import refusing
from uavradio_env.files.storage import read_json

HOME = (47.3977, 8.5456)
SOURCE, VOLUME, ALTITUDES_M = "city,kind=suburb,maps_per_layout=1", 1, tuple(range(10, 130, 10))
FIRST_HEIGHT_M, FIRST_LANES = 40.0, (0.15, 0.4)  # shares of the site's side
SPACING_M, SPEED_M_S, NOISE_DB, WITHIN_M = 10.0, 5.0, 2.0, 5.0
EDGE_M, ZONE_M = 20, 35


class SimulatedSite:
    """A volume laid on the Earth, with HOME at its most open spot. Points are metres from there."""

    def __init__(self, truth: RadioMap) -> None:
        assert isinstance(truth, RadioVolume)
        assert truth.heights_m is not None
        self.truth, self.roofs_m, self.plane = truth, truth.heights_m, Plane.centred(*HOME)
        (rows, cols), cell_m = self.roofs_m.shape, truth.cell_m
        room = ndimage.distance_transform_edt(np.pad(self.roofs_m == 0, 1))[1:-1, 1:-1]
        row, col = divmod(int(room.argmax()), cols)
        west, north = -(col + 0.5) * cell_m, (row + 0.5) * cell_m
        self.grid = Grid(self.plane, west, north, cell_m, (rows, cols))
        self.area = shapely.box(west, north - rows * cell_m, west + cols * cell_m, north)

    def files(self) -> dict[str, str]:
        """Write the area and the buildings as GeoJSON, by file name. Heights are rounded up."""
        roofs_m = np.ceil(self.roofs_m).astype(np.int32)
        drawn = rasterio.features.shapes(roofs_m, roofs_m > 0, 4, self.grid.transform)
        buildings = ((shapely.geometry.shape(outline), {"height": m}) for outline, m in drawn)
        return {
            "area.geojson": self.geojson([(self.area, {})]),
            "buildings.geojson": self.geojson(buildings),
        }

    def geojson(self, shapes: Iterable[tuple[shapely.Geometry, dict[str, Any]]]) -> str:
        """Write shapes in the site's metres, and the properties of each, as GeoJSON."""
        outlines, properties = zip(*shapes, strict=True)
        degrees = shapely.transform(outlines, lambda xy: self.plane.degrees(xy)[:, ::-1].round(7))
        return feature_collection(zip(degrees, properties, strict=True))

    def log(self, route: np.ndarray, seed: int) -> str:
        """Write a CSV of noisy readings, every 10 m of a (k, 3) route where it is near a layer."""
        flown_m = np.append(0, np.linalg.norm(np.diff(route, axis=0), axis=1).cumsum())
        at_m = np.arange(0, checks.number("The route's length", flown_m[-1], 0, 1e6), SPACING_M)
        points = np.column_stack([np.interp(at_m, flown_m, axis) for axis in route.T])
        gaps_m = np.abs(points[:, 2:] - self.truth.altitudes_m)
        is_read = (gaps_m.min(1) <= WITHIN_M) & shapely.contains_xy(self.area, *points[:, :2].T)
        if not is_read.any():
            raise ValueError("The mission does not fly over the example's site, at 5 to 125 m.")
        points, times_s = points[is_read], at_m[is_read] / SPEED_M_S
        cells = np.column_stack([gaps_m[is_read].argmin(1), self.grid.cells(points[:, :2])])
        readings = self.truth.to_dbm(read_samples(self.truth, cells, NOISE_DB, seed))
        rows = zip(times_s, *self.plane.degrees(points).T, points[:, 2], readings, strict=True)
        lines = ("{:.0f},{:.7f},{:.7f},{:.1f},173,{:.0f}\n".format(*row) for row in rows)
        return "time_s,latitude,longitude,height_m,pci,rsrp\n" + "".join(lines)


def flown_route(path: Path, plane: Plane) -> np.ndarray:
    """Read the (k, 3) waypoints of a QGroundControl plan, with its landing."""
    plan = read_json(path)
    with refusing(f"{path} is not valid as a QGroundControl plan"):
        items = [item for item in plan["mission"]["items"] if item["frame"] == ABOVE_HOME]
        latitude, longitude, height_m = np.array([item["params"][4:] for item in items], float).T
    return np.column_stack([plane.points(latitude, longitude), height_m])


def example_site() -> SimulatedSite:
    """Simulate the suburb that `uavradio example` writes."""
    return SimulatedSite(open_maps(SOURCE, "test", altitudes_m=ALTITUDES_M)[VOLUME])


def example_files(site: SimulatedSite) -> dict[str, str]:
    """Return each file's text by its name. The flight mows two lanes, beside a no-fly zone."""
    west, south, east, north = site.area.bounds
    near, far = (west + share * (east - west) for share in FIRST_LANES)
    south, north = south + EDGE_M, north - EDGE_M
    corners = np.array([(0, 0), (near, south), (near, north), (far, north), (far, south), (0, 0)])
    route = np.column_stack([corners, np.full(len(corners), FIRST_HEIGHT_M)])
    zone = shapely.Point(east - 0.3 * (east - west), site.area.centroid.y).buffer(ZONE_M, 2)
    files = {"flight.csv": site.log(route, seed=0), **site.files()}
    return files | {"no-fly.geojson": site.geojson([(zone, {})])}
