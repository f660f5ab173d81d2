"""A GeoPackage's layer of points, with their attributes."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyproj
import shapely

from uavradio_env.fieldwork.logs import columns
from uavradio_env.fieldwork.logs.table import MAX_ROWS, Asked, Table, check_size

_POINT_LAYERS = """SELECT table_name, column_name, definition FROM gpkg_geometry_columns
    JOIN gpkg_spatial_ref_sys USING (srs_id) JOIN sqlite_master ON name = table_name
    WHERE type = 'table' AND geometry_type_name IN ('POINT', 'MULTIPOINT', 'GEOMETRY')"""
_HEADER_BYTES = (8, 40, 56, 56, 72)  # before a shape's WKB, by the kind of its envelope
_DAMAGE = sqlite3.Error, OSError, TypeError, LookupError, RuntimeError, shapely.errors.ShapelyError


def read_geopackage(source: str, path: Path, asked: Asked) -> Table:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            layers = database.execute(_POINT_LAYERS).fetchall()
            names = [layer[0] for layer in layers]
            sheet = asked.get("sheet")
            found = range(len(names)) if sheet is None else columns.named("sheet", sheet, names)
            if len(found) != 1:
                raise ValueError(
                    f"{source} has {len(found)} layers of points that could be the log. Give "
                    f"--sheet one of {names[:8]}, or export the log as CSV."
                )
            name, geometry, crs = layers[found[0]]
            quoted = name.replace('"', '""')
            frame = pd.read_sql(f'SELECT * FROM "{quoted}" LIMIT {MAX_ROWS + 1}', database)
        blobs = frame.pop(geometry).dropna()
        shapes = shapely.from_wkb([one[_HEADER_BYTES[one[3] >> 1 & 7] :] for one in blobs])
        points, rows = shapely.get_coordinates(shapes, include_z=True, return_index=True)
        to_degrees = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except _DAMAGE as error:
        raise ValueError(f"{source} is damaged: {str(error)[:80]}. Export it again.") from error
    east, north = to_degrees.transform(*points.T[:2].tolist())
    frame = frame.loc[blobs.index[rows]].reset_index(drop=True)
    frame = frame.assign(latitude=north, longitude=east, point_elevation=points[:, 2])
    check_size(source, rows=len(frame))
    return Table(source, list(frame), lambda places: (frame.iloc[:, p] for p in places), asked)
