"""Telling a log's format from its first bytes, whatever the file is called."""

import gzip
import json
import re
import tempfile
import zipfile
from pathlib import Path

from uavradio_env.fieldwork.log_formats import autopilots, points, records, sheets
from uavradio_env.fieldwork.log_formats.delimited import read_delimited
from uavradio_env.fieldwork.logs.table import Asked, Table
from uavradio_env.fieldwork.refusals import check_bytes, refusing
from uavradio_env.files.storage import MAX_JSON_BYTES
from uavradio_env.maps.file_tree import DAMAGE

MAX_BYTES = 2**30  # also of an archive, unpacked

_AS_CSV = "Export the log as CSV."
_NOT_READ = {
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd": "compressed. Unpack it.",
    rb"SQLite format 3": f"an SQLite database. {_AS_CSV}",
    rb"\0\0\x27\x0a": f"a Shapefile. {_AS_CSV}",
    rb"PAR1|ARROW1": f"a Parquet or Arrow table. {_AS_CSV}",
    rb"MATLAB \d|\x89HDF|\x93NUMPY": f"a MATLAB, HDF5 or NumPy file. {_AS_CSV}",
    rb"\xd4\xc3\xb2\xa1|\n\r\r\n.{4}\x4d\x3c": f"a packet capture. {_AS_CSV}",
    rb"%PDF|\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*": "a document or picture. Give the log itself.",
    rb"\s*\$G[A-Z]{4},": "NMEA sentences. Convert it to GPX, as GPSBabel does.",
    rb"1\r?\n00:00:\d\d,\d+ --> ": "a video's subtitles. Export the flight's own log as CSV.",
    rb"#PRODUCT,|#FF,": "a Nemo recording. Export it as CSV with Nemo Outdoor or Analyze.",
}
# A line of JSON may follow a banner, or an MQTT topic or a time.
_JSON = re.compile(r'\s*\[\s*[][]|(?:.*\n){0,3}(?:[\s\[]*|[^\n{,;\t]{1,200} )\{\s*["}]')


def open_table(path: Path, asked: Asked, name: str = "") -> Table:
    """Read a log of any format as a table.

    Args:
        asked: The columns that the user named. For a file of positions it has no key "signal".
        name: The file that the user gave, if `path` is an unpacked copy.
    """
    name = name or str(path)
    check_bytes(name, path.stat().st_size, MAX_BYTES)
    with path.open("rb") as file:
        start = file.read(2**14)
    if start.startswith(b"\x1f\x8b") and name == str(path):
        with tempfile.TemporaryDirectory() as folder, gzip.open(path) as packed:
            with refusing(f"{path} cannot be unpacked", "Copy it again", DAMAGE):
                (plain := Path(folder, path.stem)).write_bytes(packed.read(MAX_BYTES + 1))
            return open_table(plain, asked, name)
    for signature, (kind, load) in autopilots.FORMATS.items():
        if re.match(signature, start, re.DOTALL):
            return autopilots.read_autopilot(f"{name} ({kind})", path, load, asked)
    if start.startswith(b"PK\x03\x04"):
        return _open_archive(path, asked)
    if start.startswith(b"\xd0\xcf\x11\xe0"):  # Excel before 2007
        return sheets.read_workbook(path, asked)
    if re.match(rb"SQLite format 3.{53}GP", start, re.DOTALL):
        return sheets.read_geopackage(f"{name} (GeoPackage)", path, asked)
    for signature, what in _NOT_READ.items():
        if re.match(signature, start, re.DOTALL):
            raise ValueError(f"{name} is not read, since it is {what}")
    opening = _decoded(start)
    if len(re.findall(r"[\0-\x08\x0e-\x1f]", opening.rstrip("\0"))) > len(opening) / 30:
        raise ValueError(f"{name} is a binary file of no known format. {_AS_CSV}")
    if opening.lstrip().startswith("<") and (root := re.search(r"<(?:\w+:)?(kml|gpx)\b", opening)):
        return points.read_points(f"{name} ({root[1].upper()})", path.read_bytes(), asked)
    if re.match(r"\s*<(\?xml|!|html)", opening, re.IGNORECASE):
        raise ValueError(f"{name} is XML or HTML, but not KML or GPX. {_AS_CSV}")
    if _JSON.match(opening):
        return records.read_records(f"{name} (JSON)", read_text(path, MAX_JSON_BYTES), asked)
    return read_delimited(f"{name} (delimited text)", read_text(path), asked)


def read_text(path: Path, most_bytes: int = MAX_BYTES) -> str:
    """Read a file in UTF-8, UTF-16 or UTF-32. Bytes of any other encoding are replaced."""
    check_bytes(path, path.stat().st_size, most_bytes)
    return _decoded(path.read_bytes())


def _decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def _open_archive(path: Path, asked: Asked) -> Table:
    """Read a zip, which may be a workbook or a KMZ."""
    damaged = refusing(f"{path} is a damaged zip, KMZ or workbook", "Export the log as CSV", DAMAGE)
    with damaged, zipfile.ZipFile(path) as archive:
        size, names = sum(one.file_size for one in archive.infolist()), archive.namelist()
        inner = [one for one in names if re.search(r"(^|/)[^./][^/]*\.kml$", one, re.I)]
        documents = [archive.read(one) for one in inner] if size <= MAX_BYTES else []
    check_bytes(path, size, MAX_BYTES)
    if any(name.startswith(("xl/", "content.xml")) for name in names):
        return sheets.read_workbook(path, asked)
    documents = [one for one in documents if b"Placemark" in one]  # others only link to these
    if len(documents) != 1:
        raise ValueError(
            f"{path} is a zip archive with {len(documents)} KML files of points. Unpack it, and "
            "name the log."
        )
    return points.read_points(f"{path} (KMZ)", documents[0], asked)
