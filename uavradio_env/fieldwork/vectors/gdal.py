"""The vector formats that GDAL reads.

GDAL picks its driver by content, and some drivers fetch what a file names. So it is shown only
files that begin as these formats do.
"""

import re
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import shapely

from uavradio_env.fieldwork.refusals import refusing
from uavradio_env.fieldwork.vectors.features import WGS_84, Feature, Kind

_XML = rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?"
_NOT_GML = rb"(?!.*opengis\.net/gml)" + _XML  # or that driver may take it, and fetch its schema
SIGNATURES = {
    **dict.fromkeys((".gpkg", ".sqlite", ".mbtiles"), rb"SQLite format 3\0"),
    **dict.fromkeys((".parquet", ".geoparquet"), rb"PAR1"),
    **dict.fromkeys((".arrow", ".feather"), rb"ARROW1"),
    ".shp": rb"\0\0\x27\x0a",
    ".fgb": rb"fgb.fgb",
    ".pmtiles": rb"PMTiles",
    ".pbf": rb"\0\0\0.\n\tOSMHeader",
    ".gml": _XML + rb"<(?:\w+:)?FeatureCollection\b",
    ".jml": _XML + rb"<JCSDataFile\b",
    ".gpx": _NOT_GML + rb"<gpx\b",
    ".mapml": _NOT_GML + rb"<mapml\b",
    ".mif": rb"(?i:version)\s",
    ".tab": rb"(?i)!table(?!.*(?:create\s+view|isseamless))",  # those two open other tables
    ".dxf": rb"\s*(?:0|999)\s|AutoCAD Binary DXF",
    ".dgn": rb"[\x08\xc8]\x09\xfe\x02",
    ".gmt": rb"# @VGMT",
    ".e00": rb"EXP ",
    ".sxf": rb"SXF\0",
    ".vfk": rb"&H",
    ".000": rb"\d{5}3L",  # S-57
    ".csv": rb"[^\0]+\Z",  # its driver is named, and would drop a row with a NUL
}
# Whatever else a file is, these make GDAL take it for a pointer to other files or to a service.
_POINTER = re.compile(rb"OGR(?:VRT|WFS)DataSource|WFS_Capabilities|gdal_streamed_alg", re.I)
_VIRTUAL_TABLE = re.compile(r"virtual(?:ogr|shape|text|dbf|xl|geojson|postgres)", re.I)
SUFFIXES = (*SIGNATURES, ".gdb")
CONVERT = "Convert it to GeoPackage, with QGIS or ogr2ogr"
LAYER_NAMES = {
    "area": "area|boundary",
    "buildings": "building|^multipolygons$",
    "no-fly zones": "no.?fly|nfz",
    "transmitters": "transmitter|mast",
}
_ABSENT_FROM_WHEELS = {rb"PAR1": "Parquet", rb"ARROW1": "Arrow"}  # drivers, by their signatures
_OPTIONS = {
    ".gml": {"DOWNLOAD_SCHEMA": "NO", "WRITE_GFS": "NO"},
    ".csv": {"GEOM_POSSIBLE_NAMES": "wkt,geom*,the_geom", "KEEP_GEOM_COLUMNS": "NO"},
}
_OTHER_TAG = re.compile(r'"((?:[^"\\]|\\.)*)"=>"((?:[^"\\]|\\.)*)"')

Key = TypeVar("Key")


def read_file(path: Path, kind: Kind) -> list[Feature]:
    """Read a file with one of the `SUFFIXES`, if it is what its suffix says."""
    suffix = path.suffix.lower()
    if not (suffix == ".gdb" and path.is_dir()) and not _is_plain(path):
        raise ValueError(
            f"{path} is not plain {suffix[1:].upper()}: it is another format, or opens other "
            f"files. {CONVERT}."
        )
    if "!" in str(path.resolve()):  # pyogrio takes what follows for a member of an archive
        raise ValueError(f"{path} cannot be read from a path with a ! in it. Move it.")
    if suffix == ".csv":
        return read_source(path, f"CSV:{path.resolve()}", kind, WGS_84)
    # GML is given as bytes, without the schema beside it, which may name other files.
    return read_source(path, path.read_bytes() if suffix == ".gml" else path.resolve(), kind)


def read_source(path: Path, source: Path | str | bytes, kind: Kind, crs: str = "") -> list[Feature]:
    """Have GDAL read `source`, which stands for `path`. `crs` holds if the file names none."""
    import pyogrio  # it imports pandas

    suffix = path.suffix.lower()
    driver = _ABSENT_FROM_WHEELS.get(SIGNATURES.get(suffix, b""))
    if driver and driver not in pyogrio.list_drivers():
        raise ValueError(
            f"This build of pyogrio cannot read {path}. Install conda-forge's pyogrio and "
            "libgdal-arrow-parquet, or convert the file to GeoPackage."
        )
    with _refusing_faults(path):
        # Listing layers takes no options, and these formats need theirs.
        listed = [("", "Unknown")] if suffix in _OPTIONS else pyogrio.list_layers(source)
    names = {number: name for number, (name, shape) in enumerate(listed) if shape}
    if suffix == ".gpx":  # its layers are only kinds of shape, and list its lines' points again
        layers = [number for number, name in names.items() if not name.endswith("_points")]
    else:
        layers = [chosen(path, names, kind, f"layers of shapes. Export the one with the {kind}")]
    with _refusing_faults(path):
        options = {"force_2d": True, **_OPTIONS.get(suffix, {})}
        tables = [pyogrio.raw.read(source, layer=layer, **options) for layer in layers]
    features: list[Feature] = []
    for about, _, geometries, fields in tables:
        if geometries is None:
            raise ValueError(
                f"{path} is a table with no shapes. Its first line must name a WKT column."
            )
        system = about["crs"] or crs or _crs_beside(path)
        shapes = shapely.from_wkb(geometries, on_invalid="ignore")
        for shape, *values in zip(shapes, *fields, strict=True):
            pairs = zip(about["fields"], values, strict=True)
            tags = [pair for pair in pairs if str(pair[1]) not in ("None", "", "nan", "NaT")]
            # GDAL packs most of OpenStreetMap's tags, heights among them, into one field.
            tags += _OTHER_TAG.findall(str(dict(tags).get("other_tags", "")))
            features.append(Feature(len(features) + 1, shape, tuple(tags), system))
    return features


def chosen(path: Path, names: dict[Key, str], kind: Kind, remedy: str) -> Key:
    """Choose the only layer or file, or else the only one that is named for the `kind`."""
    named = [key for key, name in names.items() if re.search(LAYER_NAMES[kind], name, re.I)]
    if len(named) != 1 and len(names) != 1:
        raise ValueError(f"{path} has {len(names)} {remedy}.")
    (taken,) = named or names
    if others := ", ".join(name for key, name in names.items() if key != taken):
        message = f"Took the {kind} of {path} from {names[taken]}, and left out {others[:200]}."
        warnings.warn(message, stacklevel=2)
    return taken


@contextmanager
def _refusing_faults(path: Path) -> Iterator[None]:
    """Refuse a file that GDAL fails on or warns of, since it may then have left out a feature."""
    try:
        with warnings.catch_warnings(record=True, action="always") as complaints:
            yield
        if faults := [one.message for one in complaints if one.category is RuntimeWarning]:
            raise RuntimeError(faults[0])
    except (RuntimeError, UnicodeError, sqlite3.Error) as error:
        with refusing(f"{path} is not valid as {path.suffix[1:].upper()}"):
            raise ValueError(str(error).replace(str(path.resolve().parent), "")) from error


def _crs_beside(path: Path) -> str:
    """Read the .prj file in which GIS programs keep the coordinate system of a drawing."""
    if not (beside := path.with_suffix(".prj")).is_file():
        raise ValueError(
            f"{path} names no coordinate system. Put {beside.name} beside it, with the system's "
            "WKT or its code, such as EPSG:32632."
        )
    return beside.read_text("utf-8-sig", "replace").strip()


def _is_plain(path: Path) -> bool:
    """Say whether a file begins as its suffix says, and keeps no rows in another file."""
    with path.open("rb") as file:
        start = file.read(-1 if path.suffix.lower() == ".tab" else 2**16)
    signature = SIGNATURES.get(path.suffix.lower(), rb"(?!)")
    if not re.match(signature, start, re.DOTALL) or _POINTER.search(start):
        return False
    if not start.startswith(b"SQLite"):
        return True
    address = f"{path.resolve().as_uri()}?immutable=1"
    with _refusing_faults(path), closing(sqlite3.connect(address, uri=True)) as database:
        tables = database.execute("SELECT sql FROM sqlite_master").fetchall()
    return not any(_VIRTUAL_TABLE.search(str(sql)) for (sql,) in tables)
