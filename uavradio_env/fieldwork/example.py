"""A simulated site with a flight log, to try the fieldwork commands on."""

import json

import numpy as np
import rasterio.features
import shapely
from scipy import ndimage

from uavradio_env import draw_samples, open_maps, read_samples
from uavradio_env.fieldwork.earth import Grid, Plane

HOME = (47.3977, 8.5456)
MAP, CELL_M, SAMPLES, NOISE_DB = 1, 2.0, 150, 2.0


def example_files() -> dict[str, str]:
    """Their names and contents. The home point is the most open spot."""
    truth, plane = open_maps("urban", "test")[MAP], Plane.centred(*HOME)
    rows, cols = truth.shape
    room = ndimage.distance_transform_edt(np.pad(~truth.blocked, 1))[1:-1, 1:-1]
    row, col = np.unravel_index(room.argmax(), truth.shape)
    grid = Grid(plane, -(int(col) + 0.5) * CELL_M, (int(row) + 0.5) * CELL_M, CELL_M, truth.shape)

    cells = draw_samples("road-random", truth, SAMPLES, seed=0, spacing=3)
    fixes = plane.degrees((cells[:, ::-1] - (col, row)) * (CELL_M, -CELL_M))
    readings = truth.to_dbm(read_samples(truth, cells, NOISE_DB, seed=0))
    log = ["time_s,latitude,longitude,pci,rsrp", "0,0,0,173,-200"] + [
        f"{second},{north:.7f},{east:.7f},173,{rsrp:.0f}"
        for second, ((north, east), rsrp) in enumerate(zip(fixes, readings, strict=True), 1)
        if rsrp > truth.dbm_range[0] + 5
    ]

    def geojson(shapes: list[shapely.Geometry]) -> str:
        degrees = shapely.transform(shapes, lambda points: plane.degrees(points)[:, ::-1].round(7))
        features = [
            {"type": "Feature", "properties": {}, "geometry": shapely.geometry.mapping(shape)}
            for shape in degrees
        ]
        return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"

    drawn = rasterio.features.shapes(truth.blocked.view(np.uint8), truth.blocked, 4, grid.transform)
    buildings = [shapely.geometry.shape(outline).simplify(CELL_M) for outline, _ in drawn]
    area = shapely.box(grid.west, grid.north - rows * CELL_M, grid.west + cols * CELL_M, grid.north)
    return {
        "flight.csv": "\n".join(log) + "\n",
        "area.geojson": geojson([area]),
        "buildings.geojson": geojson(buildings),
        "no-fly.geojson": geojson([area.centroid.buffer(35, quad_segs=2)]),
    }
