"""The features of OpenStreetMap's XML, and of Overpass's JSON.

GDAL has no driver for the JSON. Its driver for the XML leaves out, in silence, the ways that have
no tags or lack a node, so a zone drawn in an editor could be lost.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import shapely

from uavradio_env.fieldwork.vectors.features import STANDING, WGS_84, Feature, Kind, understood

Element = dict[str, Any]  # as in Overpass's JSON
Known = dict[tuple[str, Any], Element]  # by type and id
KINDS = ("node", "way", "relation")
SURFACES = ("multipolygon", "boundary")  # the relations that are shapes


def xml_elements(path: Path) -> Iterator[Element]:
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
    """An element of which the file lacks a part has no shape, unless it is a building."""
    with understood(path, "as OpenStreetMap data"):
        known: Known = {}
        for number, element in enumerate(elements):
            if element["type"] == "remark":
                raise ValueError(f"the query did not finish: {element['text']}")
            if element["type"] not in (*KINDS, "count"):
                raise ValueError(f"an element of type {element['type']!r} has no shape")
            key = element["type"], element.get("id", ("unnamed", number))
            # A query may list an element again, without its tags.
            known[key] = known.get(key, {}) | {k: v for k, v in element.items() if v or v == 0}
        shaped = [one for one in _standing_alone(known) if kind != "buildings" or _has_a_form(one)]
        features = []
        for number, one in enumerate(shaped, 1):
            shape, tags = _shape(one, known), tuple(_tags(one).items())
            if is_cut := shape is None and kind == "buildings":
                shape = _known_parts(one, known)
            features.append(Feature(one.get("id", number), shape, tags, WGS_84, is_cut=is_cut))
    if kind == "area" and any("highway" in _tags(one) for one in shaped):
        raise ValueError(f"{path} is a whole OpenStreetMap export. Export only the area's outline.")
    return features


def _has_a_form(element: Element) -> bool:
    """Most relations only group other things, such as a street and its houses."""
    tags = _tags(element)
    stands = bool(tags.keys() & STANDING - {"power"})  # a circuit's lines are ways of their own
    return element["type"] != "relation" or tags.get("type") in SURFACES or stands


def _tags(element: Element) -> dict[str, str]:
    return element.get("tags", {})


def _standing_alone(known: Known) -> Iterator[Element]:
    """Not the corners of ways, nor the untagged outlines of relations."""
    surfaces = [one for one in known.values() if _tags(one).get("type") in SURFACES]
    parts = {(part["type"], part.get("ref")) for one in surfaces for part in one.get("members", ())}
    corners = {node for one in known.values() for node in one.get("nodes", ())}
    for (kind, name), element in known.items():
        tags = _tags(element)
        if kind == "node":
            stands = any(key in STANDING or "radius" in key.lower() for key in tags)
            is_alone = (
                stands or tags.get("natural") == "tree" or (bool(tags) and name not in corners)
            )
        else:
            is_alone = kind in ("way", "relation") and bool(tags or (kind, name) not in parts)
        if is_alone:
            yield element


def _shape(element: Element, known: Known) -> shapely.Geometry | None:
    if element["type"] != "relation":
        return _drawn(element, known)
    members = element.get("members", [])
    if is_surface := _tags(element).get("type") in SURFACES:
        members = [one for one in members if one["type"] == "way"]
    members = [one for one in members if one["type"] != "relation" or _key(one) not in known]
    parts = [_drawn(known.get(_key(one), one), known) for one in members]
    if not parts or None in parts:
        return None
    if not is_surface:
        return shapely.GeometryCollection(parts)
    outer, inner = (
        [
            part
            for part, one in zip(parts, members, strict=True)
            if (one.get("role") == "inner") == i
        ]
        for i in (False, True)
    )
    faces, *loose = shapely.polygonize_full([shapely.union_all(outer)])
    if not shapely.is_empty(loose).all():
        return None
    return shapely.build_area(shapely.union_all(outer + inner)) if inner else faces


def _known_parts(element: Element, known: Known) -> shapely.Geometry:
    """An export leaves out the nodes and members that lie beyond its edge."""
    members = [known.get(_key(one), one) for one in element.get("members", ())]
    parts = [_drawn(one, known, in_part=True) for one in members or [element]]
    return shapely.GeometryCollection([part for part in parts if part])


def _key(member: Element) -> tuple[str, Any]:
    return member["type"], member.get("ref")


def _drawn(element: Element, known: Known, in_part: bool = False) -> shapely.Geometry | None:
    nodes = (known.get(("node", name)) for name in element.get("nodes", ()))
    corners = [element] if element["type"] == "node" else element.get("geometry") or list(nodes)
    points = [(float(one["lon"]), float(one["lat"])) for one in corners if one and "lat" in one]
    if not points or (len(points) < len(corners) and not in_part):
        return None
    return shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
