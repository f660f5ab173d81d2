"""The placemarks of a KML file.

GDAL is not used for this format. Unless it was built with LIBKML, it leaves out `ExtendedData` in
silence, and with that a zone's radius and a building's height.
"""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import shapely

from uavradio_env.fieldwork.refusals import refusing
from uavradio_env.fieldwork.vectors.features import Feature, Tags

GEOMETRIES = ("Point", "LineString", "LinearRing", "Polygon", "Model", "Track")


def kml_features(path: Path) -> list[Feature]:
    """Return a feature for each placemark. A file with links or overlays is refused."""
    with refusing(f"{path} is not valid KML"):
        root = _without_namespaces(path.read_bytes().lstrip())
        if root.tag != "kml":
            raise ValueError(f"its root is {root.tag}")
        placemarks = enumerate(root.iter("Placemark"), 1)
        features = [Feature(number, _shape(one), _tags(one)) for number, one in placemarks]
    if root.find(".//NetworkLink") is not None:
        raise ValueError(f"{path} links to other files, which are not fetched. Save their shapes.")
    if root.find(".//GroundOverlay") is not None:
        raise ValueError(f"{path} is KML with a picture in it. Trace or delete that overlay.")
    return features


def _tags(placemark: Element) -> Tags:
    pairs = [("name", placemark.findtext("name"))]
    pairs += [(one.get("name", ""), one.findtext("value")) for one in placemark.iter("Data")]
    pairs += [(one.get("name", ""), one.text) for one in placemark.iter("SimpleData")]
    return tuple((key, text.strip()) for key, text in pairs if text and text.strip())


def _shape(element: Element) -> shapely.Geometry | None:
    """Return an element's geometry, or None if any part of it cannot be read."""
    if element.tag not in GEOMETRIES:
        kinds = (*GEOMETRIES, "MultiGeometry", "MultiTrack")
        parts = [_shape(one) for one in element if one.tag in kinds]
        return shapely.GeometryCollection(parts) if parts and all(parts) else None
    if element.tag == "Polygon":
        outer, inner = (element.findall(f"{side}BoundaryIs/*") for side in ("outer", "inner"))
        rings = [_corners(ring) for ring in outer + inner]
        return shapely.Polygon(rings[0], rings[1:]) if len(outer) == 1 and all(rings) else None
    corners = _corners(element)
    if element.tag == "LinearRing":  # Google Earth closes one that was left open
        corners += corners[:1]
    return shapely.LineString(corners) if len(corners) > 1 else shapely.MultiPoint(corners)


def _corners(element: Element) -> list[tuple[float, float]]:
    text = re.sub(r"\s*,\s*", ",", element.findtext("coordinates", ""))
    return [(float(east), float(north)) for east, north, *_ in (c.split(",") for c in text.split())]


def _without_namespaces(document: bytes) -> Element:
    """Parse XML with a prefix that is not declared, as ArcGIS writes it and ElementTree refuses."""
    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, named: tree.start(tag.rpartition(":")[2], named)
    parser.EndElementHandler, parser.CharacterDataHandler = tree.end, tree.data
    parser.Parse(document, True)
    return tree.close()
