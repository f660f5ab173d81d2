"""The features of OpenStreetMap's XML, and of Overpass's JSON.

GDAL has no driver for the JSON. Its driver for the XML leaves out, in silence, the ways that have
no tags or lack a node, so a zone drawn in an editor could be lost.
"""

from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import shapely

from uavradio_env.fieldwork.refusals import refusing
from uavradio_env.fieldwork.vectors.features import STANDING, Feature, Kind

Element = dict[str, Any]  # as in Overpass's JSON
Known = dict[tuple[str, Any], Element]  # by type and id
KINDS = ("node", "way", "relation")
SURFACES = ("multipolygon", "boundary")  # the relations that are shapes


def xml_elements(path: Path) -> Iterator[Element]:
    """Yield the elements of an XML file as Overpass's JSON has them, less the deleted ones."""
    for _, node in ElementTree.iterparse(path):
        if node.tag in (*KINDS, "remark"):
            if node.get("action") != "delete" and node.get("visible") != "false":
                yield _element(node)
            node.clear()


def _element(node: ElementTree.Element) -> Element:
    corners = [one.attrib for one in node.findall("nd")]
    return {
        "type": node.tag,
        **node.attrib,
        "text": node.text,
        "tags": {one.get("k"): one.get("v") for one in node.findall("tag")},
        "nodes": [one.get("ref") for one in corners],
        "geometry": corners if any("lat" in one for one in corners) else None,
        "members": [_element(one) for one in node.findall("member")],
    }


def osm_features(path: Path, elements: Iterable[Element], kind: Kind) -> list[Feature]:
    """Return a feature for each element that is not just a part of another.

    An element of which the file lacks a part has no shape, unless buildings are being read.
    """
    with refusing(f"{path} is not valid as OpenStreetMap data"):
        known: Known = {}
        for number, element in enumerate(elements):
            if element["type"] == "remark":
                raise ValueError(f"the query did not finish: {element['text']}")
            if element["type"] not in (*KINDS, "count"):
                raise ValueError(f"an element of type {element['type']!r} has no shape")
            key = element["type"], element.get("id", ("unnamed", number))
            # A query may list an element again, without its tags.
            filled = {name: value for name, value in element.items() if value or value == 0}
            known[key] = known.get(key, {"tags": {}, "nodes": (), "members": ()}) | filled
        features = []
        for number, one in enumerate(_standing_alone(known, kind), 1):
            shape, tags = _shape(one, known), tuple(one["tags"].items())
            if is_cut := shape is None and kind == "buildings":
                # An export leaves out the nodes and members that lie beyond its edge.
                members = [known.get(_key(part), part) for part in one["members"]] or [one]
                parts = (_drawn(part, known, in_part=True) for part in members)
                shape = shapely.GeometryCollection(list(filter(None, parts)))
            features.append(Feature(one.get("id", number), shape, tags, is_cut=is_cut))
    if kind == "area" and any("highway" in dict(one.tags) for one in features):
        raise ValueError(f"{path} is a whole OpenStreetMap export. Export only the area's outline.")
    return features


def _standing_alone(known: Known, kind: Kind) -> Iterator[Element]:
    """Leave out the corners of ways, and the untagged outlines of relations."""
    surfaces = [one for one in known.values() if one["tags"].get("type") in SURFACES]
    outlines = {_key(part) for one in surfaces for part in one["members"]}
    corners = {node for one in known.values() for node in one["nodes"]}
    for (form, name), element in known.items():
        tags = element["tags"]
        is_alone = form != "count" and (tags or (form, name) not in outlines)
        if form == "node":
            stands = any(key in STANDING or "radius" in key.lower() for key in tags)
            is_alone = stands or tags.get("natural") == "tree" or (tags and name not in corners)
        elif form == "relation" and kind == "buildings":
            # Most relations only group other things, as a street or a power circuit does.
            is_alone = tags.get("type") in SURFACES or tags.keys() & STANDING - {"power"}
        if is_alone:
            yield element


def _shape(element: Element, known: Known) -> shapely.Geometry | None:
    """Return an element's shape, or None if the file lacks a part of it."""
    if element["type"] != "relation":
        return _drawn(element, known)
    members = element["members"]
    if is_surface := element["tags"].get("type") in SURFACES:
        members = [one for one in members if one["type"] == "way"]
    members = [one for one in members if one["type"] != "relation" or _key(one) not in known]
    parts = [_drawn(known.get(_key(one), one), known) for one in members]
    if not parts or None in parts:
        return None
    if not is_surface:
        return shapely.GeometryCollection(parts)
    outer = list(compress(parts, (one.get("role") != "inner" for one in members)))
    faces, *loose = shapely.polygonize_full([shapely.union_all(outer)])
    if not shapely.is_empty(loose).all():
        return None
    return shapely.build_area(shapely.union_all(parts)) if len(outer) < len(parts) else faces


def _key(member: Element) -> tuple[str, Any]:
    return member["type"], member.get("ref")


def _drawn(element: Element, known: Known, in_part: bool = False) -> shapely.Geometry | None:
    """Return a node's point or a way's line. A way needs all of its corners, unless `in_part`."""
    nodes = (known.get(("node", name)) for name in element.get("nodes", ()))
    corners = [element] if element["type"] == "node" else element.get("geometry") or list(nodes)
    points = [(float(one["lon"]), float(one["lat"])) for one in corners if one and "lat" in one]
    if not points or (len(points) < len(corners) and not in_part):
        return None
    return shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
