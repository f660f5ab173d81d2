"""The points of a KML or GPX file, with the values in their data, names and descriptions."""

import html
import io
import re
from collections.abc import Iterator
from functools import cache
from xml.etree.ElementTree import Element, ParseError, iterparse
from xml.parsers.expat import errors

from uavradio_env.fieldwork.logs.table import Asked, Record, Table

GPX_POINTS = ("trkpt", "wpt", "rtept")
HEIGHTS = {"absolute": "altitude above the sea", "relativeToGround": "altitude above ground"}
LABEL = "dBm in the label"

_CUT_OFF = (errors.XML_ERROR_NO_ELEMENTS, errors.XML_ERROR_UNCLOSED_TOKEN)
_FIELD = re.compile(
    r"\b([a-z][\w ()]{0,40}?) *[:=][:= ]*((?:[^\n;,|]|,\d){1,80}?)"
    r"(?= *(?:[\n;|]|,\D|$)| +[a-z][\w()]* *[:=])",
    re.IGNORECASE,
)
_QUANTITY = re.compile(r"(ss.?)?(rsrp|rsrq|rssi|rscp|si?nr|rx ?lev|ec.?[in]o)", re.IGNORECASE)
_NEGATIVE = r"[-−]\d+(?:[.,]\d+)?"
_LEVEL = re.compile(rf"^ *{_NEGATIVE} *$|(?<!to ){_NEGATIVE}(?= ?dBm)", re.I)  # not a legend's band


def read_points(source: str, document: bytes, asked: Asked) -> Table:
    """Read the points of KML or GPX as a table. A file that is cut off gives its whole points."""
    rows: list[Record] = []
    doubts, firsts = [], dict[Element, int]()  # each placemark's first row
    document = document.lstrip().replace(b" xsi:schema", b" schema")  # ArcGIS never declares xsi
    try:
        for _, element in iterparse(io.BytesIO(document)):
            if (tag := _local(element.tag)) == "Placemark" or tag in GPX_POINTS:
                firsts[element] = len(rows)
                rows.extend(_placemark(element) if tag == "Placemark" else [_gpx_point(element)])
                element.clear()
            elif tag == "Folder" and (first := element.find(".//{*}Placemark")) is not None:
                _name_by_folder(rows[firsts[first] :], element.findtext("{*}name", "").strip())
    except (ParseError, LookupError, ValueError) as error:
        if not (rows and str(error).startswith(_CUT_OFF)):
            raise ValueError(f"{source} is damaged: {error}. Export it again.") from error
        doubts.append(f"{source} is cut off. Its first {len(rows):,} points were read.")
    if not rows:
        raise ValueError(f"{source} holds no points. Export the log as points, or as CSV.")
    table = Table.of_records(source, rows, asked)
    table.doubts += doubts
    return table


def _name_by_folder(rows: list[Record], folder: str) -> None:
    """Rename the rows' bare values for their folder, as in a drive test's folder of RSRP."""
    if quantity := _QUANTITY.search(folder):
        for row in (row for row in rows if LABEL in row):
            row.setdefault(quantity[0], row.pop(LABEL))


def _gpx_point(point: Element) -> Record:
    row: Record = {}
    for element in point.iter():
        row.update((_local(name), value) for name, value in element.items())
        if text := (element.text or "").strip():
            row[_local(element.tag)] = text
    return _with_labels(row, "name", "cmt", "desc")


def _placemark(placemark: Element) -> Iterator[Record]:
    """Yield a row for a point, for the start of a line, or for each point of a gx:Track."""
    row: Record = {}
    series: dict[str, list[str | None]] = {"coord": [], "when": []}
    for element in placemark.iter():
        tag = _local(element.tag)
        if tag in ("name", "description"):
            row[tag] = " ".join(element.itertext())
        elif tag in ("Data", "SimpleData"):
            row[element.get("name", "")] = element.findtext("{*}value", element.text)
        elif tag == "Point":
            series["coord"].append(element.findtext("{*}coordinates"))
        elif tag == "LineString":  # a drive test may draw each reading from where it was taken
            corners = re.sub(r"\s*,\s*", ",", element.findtext("{*}coordinates", "")).split()
            series["coord"] += corners[:1]
        elif tag in ("coord", "when"):
            series[tag].append(element.text)
        elif tag == "SimpleArrayData":
            series.setdefault(element.get("name", ""), []).extend(one.text for one in element)
    row = _with_labels(row, "name", "description")
    mode = placemark.findtext(".//{*}altitudeMode", "").strip()
    axes = "longitude", "latitude", HEIGHTS.get(mode, "elevation")
    series["timestamp"] = series.pop("when")
    for place, coordinates in enumerate(series.pop("coord")):
        own = {name: values[place] for name, values in series.items() if place < len(values)}
        angles = (coordinates or "").replace(",", " ").split()
        yield row | own | dict(zip(axes, angles, strict=False))


def _with_labels(row: Record, *labels: str) -> Record:
    """Add to the row what is written as `RSRP: -80`, in a table of HTML, or only as `-80 dBm`."""
    for text in [row[label] for label in labels if row.get(label)]:
        if "<" in text or "&" in text:
            text = re.sub(r"</t[dh]>\s*<t[dh][^<>]*>", ": ", text, flags=re.I)
            text = re.sub(r"</?(br|p|tr|li|div)\b[^<>]*>", "\n", text, flags=re.I)
            text = html.unescape(re.sub(r"<[^<>]*>", "", text))
        text = text.replace("\xa0", " ")
        if level := _LEVEL.search(text):
            row.setdefault(LABEL, level[0])
        for name, value in _FIELD.findall(text) if ":" in text or "=" in text else ():
            if not name[-2:].isdigit():  # "Point 12" is no column
                row.setdefault(name, value)
    return row


@cache
def _local(tag: str) -> str:
    return tag.rpartition("}")[2]
