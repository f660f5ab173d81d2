"""The vector formats that GDAL reads.

GDAL picks its driver by content, and some drivers fetch what a file names. So it is shown only
files that begin as these formats do.
"""

import json
import re
import sqlite3
import tempfile
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import shapely

from uavradio_env.fieldwork.vectors.features import WGS_84, Feature, Kind, Tags, understood
from uavradio_env.fieldwork.vectors.geojson import crs_of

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
    usual_crs = WGS_84 if path.suffix.lower() == ".csv" else None
    return _read_with_gdal(path, _checked(path), kind, usual_crs)


def read_dialect(
    path: Path, driver: str, content: dict[str, Any], keys: tuple[str, ...], kind: Kind
) -> list[Feature]:
    """GDAL is shown only these keys, since it would fetch a `crs` that is a link."""
    if content.get("exceededTransferLimit"):
        raise ValueError(f"{path} is only the first page of a query. Export all of its features.")
    try:
        crs = crs_of(content, WGS_84)
    except (KeyError, TypeError, AttributeError):
        raise ValueError(f"The crs of {path} cannot be read.") from None
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "shapes.json")
        plain.write_text(json.dumps({key: content[key] for key in keys if key in content}))
        return _read_with_gdal(path, f"{driver}:{plain}", kind, crs)


def _read_with_gdal(
    path: Path, source: Path | str | bytes, kind: Kind, usual_crs: str | None = None
) -> list[Feature]:
    import pyogrio  # it imports pandas

    suffix = path.suffix.lower()
    driver = _ABSENT_FROM_WHEELS.get(SIGNATURES.get(suffix, b""))
    if driver and driver not in pyogrio.list_drivers():
        raise ValueError(
            f"This build of pyogrio cannot read {path}. Install conda-forge's pyogrio and "
            "libgdal-arrow-parquet, or convert the file to GeoPackage."
        )
    options = {"force_2d": True, **_OPTIONS.get(suffix, {})}
    is_one_set = suffix == ".gpx"  # whose layers are only kinds of shape
    try:
        with warnings.catch_warnings(record=True, action="always") as complaints:
            # Listing layers takes no options, and these formats need theirs.
            listed = [("", "Unknown")] if suffix in _OPTIONS else pyogrio.list_layers(source)
            names = {number: name for number, (name, shape) in enumerate(listed) if shape}
            if is_one_set:  # GPX lists the points of its lines again
                names = {key: name for key, name in names.items() if not name.endswith("_points")}
            layers = list(names) if is_one_set else chosen(names, kind)
            tables = [pyogrio.raw.read(source, layer=layer, **options) for layer in layers]
            if faults := [one.message for one in complaints if one.category is RuntimeWarning]:
                raise RuntimeError(faults[0])  # GDAL's own
    except (RuntimeError, UnicodeError) as error:
        with understood(path, f"as {suffix[1:].upper()}"):
            raise ValueError(str(error).replace(str(path.resolve().parent), "")) from error
    if len(layers) != 1 and not is_one_set:
        raise ValueError(
            f"{path} has {len(layers)} layers of shapes. Export the one with the {kind}."
        )
    warn_of_others(path, names, layers, kind)
    features: list[Feature] = []
    for about, _, geometries, fields in tables:
        if geometries is None:
            raise ValueError(
                f"{path} is a table with no shapes. Its first line must name a WKT column."
            )
        crs = about["crs"] or usual_crs or _crs_beside(path)
        shapes = shapely.from_wkb(geometries, on_invalid="ignore")
        for shape, *values in zip(shapes, *fields, strict=True):
            pairs = zip(about["fields"], values, strict=True)
            tags = tuple(pair for pair in pairs if str(pair[1]) not in ("None", "", "nan", "NaT"))
            features.append(Feature(len(features) + 1, shape, _unpacked(tags), crs))
    return features


def _crs_beside(path: Path) -> str:
    """Drawings cannot name a coordinate system, so GIS programs keep one in a .prj file."""
    if not (beside := path.with_suffix(".prj")).is_file():
        raise ValueError(
            f"{path} names no coordinate system. Put {beside.name} beside it, with the system's "
            "WKT or its code, such as EPSG:32632."
        )
    return beside.read_text("utf-8-sig", "replace").strip()


def chosen(names: dict[Key, str], kind: Kind) -> list[Key]:
    named = [key for key, name in names.items() if re.search(LAYER_NAMES[kind], name, re.I)]
    return named if len(named) == 1 else list(names)


def warn_of_others(path: Path, names: dict[Key, str], chosen: list[Key], kind: Kind) -> None:
    if others := ", ".join(name for key, name in names.items() if key not in chosen):
        message = f"Took the {kind} of {path} from {names[chosen[0]]}, and left out {others[:200]}."
        warnings.warn(message, stacklevel=2)


def _unpacked(tags: Tags) -> Tags:
    """GDAL puts most of OpenStreetMap's tags, heights among them, into one field."""
    packed = [str(value) for key, value in tags if key == "other_tags"]
    return (*tags, *(pair for text in packed for pair in _OTHER_TAG.findall(text)))


def _checked(path: Path) -> Path | str | bytes:
    """What GDAL may be given for it."""
    if not (path.suffix.lower() == ".gdb" and path.is_dir()):
        with path.open("rb") as file:
            start = file.read(-1 if path.suffix.lower() == ".tab" else 2**16)
        signature = SIGNATURES.get(path.suffix.lower(), rb"(?!)")
        is_other = not re.match(signature, start, re.DOTALL) or _POINTER.search(start)
        if is_other or (start.startswith(b"SQLite") and _has_virtual_table(path)):
            raise ValueError(
                f"{path} is not plain {path.suffix[1:].upper()}: it is another format, or opens "
                f"other files. {CONVERT}."
            )
    if "!" in str(path.resolve()):  # pyogrio takes what follows for a member of an archive
        raise ValueError(f"{path} cannot be read from a path with a ! in it. Move it.")
    if path.suffix.lower() == ".gml":  # without the schema beside it, which may name others
        return path.read_bytes()
    return f"CSV:{path.resolve()}" if path.suffix.lower() == ".csv" else path.resolve()


def _has_virtual_table(path: Path) -> bool:
    """One whose rows are in another file."""
    address = f"{path.resolve().as_uri()}?immutable=1"
    with understood(path, f"as {path.suffix[1:].upper()}"):
        try:
            with closing(sqlite3.connect(address, uri=True)) as database:
                tables = database.execute("SELECT sql FROM sqlite_master").fetchall()
        except sqlite3.Error as error:
            raise ValueError(error) from error
    return any(_VIRTUAL_TABLE.search(str(sql)) for (sql,) in tables)
