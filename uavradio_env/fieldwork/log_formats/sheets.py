"""Files that hold several tables: a workbook's sheets, and a GeoPackage's layers of points."""

import csv
import io
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import pyproj
import shapely

from uavradio_env.fieldwork.log_formats.delimited import read_delimited
from uavradio_env.fieldwork.logs import columns
from uavradio_env.fieldwork.logs.table import MAX_ROWS, MOST_LISTED, Asked, Table
from uavradio_env.fieldwork.refusals import refusing

_POINT_LAYERS = """SELECT table_name, column_name, definition FROM gpkg_geometry_columns
    JOIN gpkg_spatial_ref_sys USING (srs_id) JOIN sqlite_master ON name = table_name
    WHERE type = 'table' AND geometry_type_name IN ('POINT', 'MULTIPOINT', 'GEOMETRY')"""
_HEADER_BYTES = (8, 40, 56, 56, 72)  # before a shape's WKB, by the kind of its envelope
_DAMAGE = sqlite3.Error, OSError, TypeError, LookupError, RuntimeError, shapely.errors.ShapelyError


def read_workbook(path: Path, asked: Asked) -> Table:
    """Read the sheet that was asked for, or else the one that has most of a log's columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    def read(name: str) -> Table:
        """A sheet is read as text, since it has the same titles and notes around its rows."""
        text, sheet = io.StringIO(), workbook.get_sheet_by_name(name, load_merged_cells=False)
        csv.writer(text, "excel-tab").writerows(sheet.to_python(skip_empty_area=False))
        return read_delimited(f"{path} (sheet {name!r})", text.getvalue(), asked)

    with refusing(f"{path} is a damaged or locked workbook", "Save it as CSV", (CalamineError,)):
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        if len(names := _asked_for(workbook.sheet_names, asked)) == 1:
            return read(names[0])
        tables = {}
        for name in names:
            with suppress(ValueError):
                tables[name] = read(name)
    needed = [option for option in ("signal", "latitude") if option in asked]
    found = {name: [_has(table, option) for option in needed] for name, table in tables.items()}
    best = [name for name in found if found[name] == max(found.values())]
    return tables[_only(str(path), "sheets", best, workbook.sheet_names, asked)]


def read_geopackage(source: str, path: Path, asked: Asked) -> Table:
    """Read a layer's attributes, with a row and a position in WGS 84 for each of its points."""
    address = f"{path.resolve().as_uri()}?mode=ro"
    damaged = refusing(f"{source} is damaged", on=_DAMAGE)
    with damaged, closing(sqlite3.connect(address, uri=True)) as database:
        layers = {name: rest for name, *rest in database.execute(_POINT_LAYERS)}
        name = _only(source, "layers of points", _asked_for([*layers], asked), [*layers], asked)
        (geometry, crs), quoted = layers[name], name.replace('"', '""')
        frame = pd.read_sql(f'SELECT * FROM "{quoted}" LIMIT {MAX_ROWS + 1}', database)
        blobs = frame.pop(geometry).dropna()
        shapes = shapely.from_wkb([one[_HEADER_BYTES[one[3] >> 1 & 7] :] for one in blobs])
        points, rows = shapely.get_coordinates(shapes, include_z=True, return_index=True)
        to_degrees = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    east, north = to_degrees.transform(*points.T[:2].tolist())
    frame = frame.loc[blobs.index[rows]].reset_index(drop=True)
    frame = frame.assign(latitude=north, longitude=east, point_elevation=points[:, 2])
    return Table.of_frame(source, frame, asked)


def _asked_for(names: list[str], asked: Asked) -> list[str]:
    """Keep the names that the option `sheet` matches, or all of them if it was left out."""
    if (sheet := asked.get("sheet")) is None:
        return names
    return [names[place] for place in columns.named("sheet", sheet, names)]


def _only(source: str, kind: str, fitting: list[str], names: list[str], asked: Asked) -> str:
    """Return the one name that fits, or else ask the user to choose."""
    if len(fitting) != 1:
        listed = ", ".join(map(repr, (fitting or names)[:MOST_LISTED])) or "none"
        remedy = "Give sheet= (or --sheet)" if "sheet" in asked else "Save as CSV"
        problem = f"{source} has {len(fitting)} {kind} that could be the log"
        raise ValueError(f"{problem}. {remedy} one of: {listed}.")
    return fitting[0]


def _has(table: Table, option: str) -> bool:
    """Say whether a table has the column that was given as `option`, or else a usual one."""
    if (name := table.asked[option]) is None:
        return bool(columns.ranked(option, table.names))
    return bool(columns.named(option, name, table.names))
