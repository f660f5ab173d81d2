"""Telling a vector file's format, and reading its features."""

import json
import re
import tempfile
import zipfile
from pathlib import Path

from uavradio_env.fieldwork.vectors import gdal
from uavradio_env.fieldwork.vectors.features import Feature, Kind, understood
from uavradio_env.fieldwork.vectors.fence_files import fence_features
from uavradio_env.fieldwork.vectors.geojson import SEQUENCES, geojson_features, read_sequence
from uavradio_env.fieldwork.vectors.kml import kml_features
from uavradio_env.fieldwork.vectors.openstreetmap import osm_features, xml_elements
from uavradio_env.maps.file_tree import DAMAGE

ARCHIVES = (".zip", ".kmz")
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
    """Of several layers, the one that is named for the `kind` is taken."""
    suffix = path.suffix.lower()
    if suffix in NOT_READ:
        raise ValueError(f"{path} is not read: it is {NOT_READ[suffix]}.")
    if suffix == ".pbf" and kind != "buildings":
        raise ValueError(f"Only buildings are read from a PBF such as {path}. Save it as .osm.")
    if suffix in ARCHIVES:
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
        return geojson_features(path, read_sequence(path))
    if not start.startswith((b"{", b"[")):
        seen = "XML of another kind" if start.startswith(b"<") else "in no format of shapes"
        raise ValueError(
            f"{path} is not read: it is {seen if start else 'empty'}. Export the shapes as "
            "GeoJSON, KML, GeoPackage or a Shapefile."
        )
    with understood(path, "JSON"):
        content = json.loads(path.read_bytes())
    if isinstance(content, list):
        content = {"type": "FeatureCollection", "features": content}
    if content.get("fileType") in ("Plan", "GeoFence"):
        return fence_features(path, content)
    if isinstance(elements := content.get("elements"), list):
        remarks = [{"type": "remark", "text": content["remark"]}] if "remark" in content else []
        return osm_features(path, remarks + elements, kind)
    if content.get("type") == "Topology":
        keys: tuple[str, ...] = ("type", "transform", "arcs", "objects")
        return gdal.read_dialect(path, "TopoJSON", content, keys, kind)
    if "geometryType" in content and "type" not in content:
        keys = ("geometryType", "spatialReference", "hasZ", "hasM", "fields", "features")
        return gdal.read_dialect(path, "ESRIJSON", content, keys, kind)
    return geojson_features(path, content)


def _read_archive(path: Path, kind: Kind) -> list[Feature]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB")
                archive.extractall(folder)
        except DAMAGE as error:
            raise ValueError(f"Cannot unpack {path} as a zip: {error}. Export it again.") from error
        readable = {*gdal.SUFFIXES, *SEQUENCES, ".kml", ".osm", ".plan", ".geojson", ".topojson"}
        readable -= {".csv"}
        files = [one for one in Path(folder).rglob("[!.]*") if one.suffix.lower() in readable]
        files = [one for one in files if not _is_index(one, len(files) - 1)]
        names = {file: file.name for file in files or Path(folder).rglob("[!.]*.json")}
        if len(files := gdal.chosen(names, kind)) != 1:
            raise ValueError(f"{path} holds {len(files)} files of shapes. Unpack it, and name one.")
        gdal.warn_of_others(path, names, files, kind)
        try:
            return read_vector_file(files[0], kind)
        except ValueError as error:
            raise ValueError(str(error).replace(folder, str(path))) from error


def _is_index(path: Path, others: int) -> bool:
    """In a KMZ that GDAL wrote, doc.kml only links to the other files."""
    text = path.read_bytes() if path.name == "doc.kml" else b""
    return b"Placemark" not in text and 0 < text.count(b"<NetworkLink") == others
