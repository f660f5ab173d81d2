"""The features of a GeoJSON file, or the zones of an ED-269 one.

GDAL is not used for this format. It takes a `crs` that it does not know for WGS 84, fetches one
that is a link, and leaves out a circle's radius and any malformed part, all in silence.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely

from uavradio_env.fieldwork.refusals import refusing
from uavradio_env.fieldwork.vectors.features import WGS_84, Feature, Tags


def geojson_features(path: Path, content: dict[str, Any]) -> list[Feature]:
    """Return a feature for each geometry. The parts of a collection share a number and tags."""
    with refusing(f"{path} is not valid GeoJSON"):
        items = content.get("features", content.get("UASZoneList", [content]))
        crs = crs_of(content, WGS_84)
        return [part for n, item in enumerate(items, 1) for part in _parts(item, n, (), crs)]


def _parts(item: dict[str, Any] | None, number: int, tags: Tags, crs: str) -> Iterator[Feature]:
    if not item:
        yield Feature(number, None, tags, crs)
        return
    crs, properties = crs_of(item, crs), item.get("properties") or {}
    # EUROCAE's geozones give a circle an `extent`, and some OpenStreetMap exports nest `tags`.
    for holder in (properties, properties.get("tags"), item, item.get("extent")):
        if isinstance(holder, dict):
            tags += tuple(pair for pair in holder.items() if pair[1] not in (None, ""))
    if isinstance(volumes := item.get("geometry"), list):  # a zone of EUROCAE's ED-269
        # Readers differ on whether `uomDimensions` holds for a radius. Metres make the wider zone.
        for volume in volumes or [{"horizontalProjection": None}]:
            yield from _parts(volume["horizontalProjection"], number, tags, crs)
    elif item["type"] == "Circle" and "center" in item:
        yield Feature(number, shapely.Point(item["center"][:2]), tags, crs)
    elif item["type"] == "Feature":
        yield from _parts(item["geometry"], number, tags, crs)
    elif item["type"] == "GeometryCollection":
        for part in item["geometries"] or [None]:
            yield from _parts(part, number, tags, crs)
    elif "coordinates" not in item:
        raise ValueError(f"a part of type {item['type']!r} has no coordinates")
    else:
        flat = {"type": item["type"], "coordinates": _flat(item["coordinates"])}
        yield Feature(number, shapely.geometry.shape(flat), tags, crs)


def crs_of(item: dict[str, Any], inherited: str) -> str:
    """Return the coordinate system that an object names, as GeoJSON could before RFC 7946."""
    if not (crs := item.get("crs")):
        return inherited
    if isinstance(crs, str):
        return crs
    named = crs["properties"]
    if crs["type"].upper() == "EPSG":
        return f"EPSG:{named['code']}"
    return str(named.get("name") or named.get("urn") or f"link to {named.get('href')}")


def _flat(coordinates: list[Any]) -> list[Any]:
    """Drop the heights from nested lists of coordinates."""
    is_nested = coordinates and isinstance(coordinates[0], list)
    return list(map(_flat, coordinates)) if is_nested else coordinates[:2]
