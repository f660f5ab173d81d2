"""Telling a vector file's format, and reading its features.

Areas, buildings, no-fly zones and transmitters are read from these formats:

- GeoJSON, also with a feature on each line; JSON-FG; TopoJSON; Esri's JSON; and ED-269's zones.
- GeoPackage, Shapefile, FlatGeobuf, file geodatabase, SQLite, TAB, MIF, GML, JML, MapML, GMT, E00,
  SXF, VFK, S-57, MBTiles and PMTiles.
- KML, KMZ, GPX, and QGroundControl's `.plan`.
- DXF and DGN. They need a `.prj` file of the same name, with the coordinate system's WKT or a code
  such as `EPSG:32632`.
- CSV with a WKT column, in WGS 84. Parquet and Arrow need conda-forge's `pyogrio` and
  `libgdal-arrow-parquet`.
- OpenStreetMap's `.osm`, and Overpass's XML and JSON. A `.pbf` gives only the outlines of buildings
  and no masts, so `plan` refuses it.

A `.zip` of one will do. KML, OpenStreetMap and JSON files may have any name. Of several layers or
zipped files, the one is taken whose name has `area` or `boundary`, `building`, `no-fly` or `nfz`,
or `transmitter` or `mast`. A warning names the others.

Files that stand for other files or for services are refused, since GDAL would fetch what they name.
They include VRT, MapInfo's views and SQLite's virtual tables. Convert those, and any other format,
with `ogr2ogr`. E00, SXF, VFK, S-57, Parquet, Arrow and `.pbf` are passed to GDAL, but have not been
tried.
"""

import json
import re
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from uavradio_env.fieldwork.refusals import refusing
from uavradio_env.fieldwork.vectors import gdal
from uavradio_env.fieldwork.vectors.features import WGS_84, Feature, Kind
from uavradio_env.fieldwork.vectors.fence_files import fence_features
from uavradio_env.fieldwork.vectors.geojson import crs_of, geojson_features
from uavradio_env.fieldwork.vectors.kml import kml_features
from uavradio_env.fieldwork.vectors.openstreetmap import osm_features, xml_elements
from uavradio_env.maps.file_tree import DAMAGE

SEQUENCES = (".geojsonl", ".geojsons", ".geojsonseq", ".ndjson", ".jsonl")  # a feature a line
# GDAL is shown only these keys of TopoJSON and Esri's JSON, since it would fetch a linked `crs`.
DIALECT_KEYS = {
    "TopoJSON": ("type", "transform", "arcs", "objects"),
    "ESRIJSON": ("geometryType", "spatialReference", "hasZ", "hasM", "fields", "features"),
}
NOT_READ = {
    ".vrt": f"a VRT, which may name any file or address. {gdal.CONVERT}",
    ".dwg": "an AutoCAD drawing. Save it as DXF",
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a spreadsheet. Save it as CSV, with a WKT column"),
    **dict.fromkeys((".dbf", ".shx", ".prj", ".cpg"), "part of a Shapefile. Name its .shp"),
    **dict.fromkeys((".qgz", ".qgs", ".aprx", ".mxd", ".lyrx"), "a GIS project. Export its layer"),
    **dict.fromkeys((".7z", ".rar", ".gz", ".bz2", ".tar"), "an archive, but no zip. Unpack it"),
    **dict.fromkeys((".tif", ".tiff", ".png", ".jpg", ".pdf"), "a picture. Trace it in QGIS"),
    **dict.fromkeys(
        (".waypoints", ".fen", ".poly"), "Mission Planner's list of points. Draw its shapes as KML"
    ),
}
MAX_UNPACKED_BYTES = 2**30


def read_vector_file(path: Path, kind: Kind) -> list[Feature]:
    """Read a file's features. Of several layers, the one that is named for the `kind` is taken."""
    suffix = path.suffix.lower()
    if suffix in NOT_READ:
        raise ValueError(f"{path} is not read: it is {NOT_READ[suffix]}.")
    if suffix == ".pbf" and kind != "buildings":
        raise ValueError(f"Only buildings are read from a PBF such as {path}. Save it as .osm.")
    if suffix in (".zip", ".kmz"):
        return _read_archive(path, kind)
    if suffix in gdal.SUFFIXES:
        return gdal.read_file(path, kind)
    # Browsers save a query's answer under any name, so the others go by their content.
    with path.open("rb") as file:
        start = file.read(4096).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe\x1e \t\r\n")
    if suffix == ".osm" or re.search(rb"^<.*<osm\b|^<osm\b", start, re.DOTALL):
        return osm_features(path, xml_elements(path), kind)
    if suffix == ".kml" or re.search(rb"^<.*\bkml\b|^<kml", start, re.DOTALL):
        return kml_features(path)
    if suffix in SEQUENCES:
        lines = (line.strip(b"\x1e \t") for line in path.read_bytes().splitlines())
        with refusing(f"{path} is not valid as GeoJSON with a feature on each line"):
            features = [json.loads(line) for line in lines if line]
        return geojson_features(path, {"features": features})
    if not start.startswith((b"{", b"[")):
        seen = "XML of another kind" if start.startswith(b"<") else "in no format of shapes"
        raise ValueError(
            f"{path} is not read: it is {seen if start else 'empty'}. Export the shapes as "
            "GeoJSON, KML, GeoPackage or a Shapefile."
        )
    with refusing(f"{path} is not valid JSON"):
        content = json.loads(path.read_bytes())
    return _read_json(path, {"features": content} if isinstance(content, list) else content, kind)


def _read_json(path: Path, content: dict[str, Any], kind: Kind) -> list[Feature]:
    """Tell the formats that are written in JSON apart by their keys."""
    if content.get("fileType") in ("Plan", "GeoFence"):
        return fence_features(path, content)
    if isinstance(elements := content.get("elements"), list):
        remarks = [{"type": "remark", "text": content["remark"]}] if "remark" in content else []
        return osm_features(path, remarks + elements, kind)
    is_esri = "geometryType" in content and "type" not in content
    if not is_esri and content.get("type") != "Topology":
        return geojson_features(path, content)
    if content.get("exceededTransferLimit"):
        raise ValueError(f"{path} is only the first page of a query. Export all of its features.")
    with refusing(f"The crs of {path} cannot be read"):
        crs = crs_of(content, WGS_84)
    driver = "ESRIJSON" if is_esri else "TopoJSON"
    shown = {key: content[key] for key in DIALECT_KEYS[driver] if key in content}
    with tempfile.TemporaryDirectory() as folder:
        (plain := Path(folder, "shapes.json")).write_text(json.dumps(shown))
        return gdal.read_source(path, f"{driver}:{plain}", kind, crs)


def _read_archive(path: Path, kind: Kind) -> list[Feature]:
    """Unpack a zip, and read the file of shapes in it."""
    with tempfile.TemporaryDirectory() as folder:
        with refusing(f"Cannot unpack {path} as a zip", on=DAMAGE), zipfile.ZipFile(path) as zipped:
            if sum(member.file_size for member in zipped.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB")
            zipped.extractall(folder)
        readable = {*gdal.SUFFIXES, *SEQUENCES, ".kml", ".osm", ".plan", ".geojson", ".topojson"}
        readable -= {".csv"}
        files = [one for one in Path(folder).rglob("[!.]*") if one.suffix.lower() in readable]
        files = [one for one in files if not _is_index(one, len(files) - 1)]
        names = {file: file.name for file in files or Path(folder).rglob("[!.]*.json")}
        inner = gdal.chosen(path, names, kind, "files of shapes. Unpack it, and name one")
        try:
            return read_vector_file(inner, kind)
        except ValueError as error:
            raise ValueError(str(error).replace(folder, str(path))) from error


def _is_index(path: Path, others: int) -> bool:
    """Say whether a file is a doc.kml that only links to the others, as in GDAL's KMZ."""
    text = path.read_bytes() if path.name == "doc.kml" else b""
    return b"Placemark" not in text and 0 < text.count(b"<NetworkLink") == others
