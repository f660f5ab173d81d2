"""The geofence of a QGroundControl plan: the ground to stay in, and the zones to stay out of."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.refusals import refusing
from uavradio_env.fieldwork.vectors.features import Feature, kept_whole


def fence_features(path: Path, plan: dict[str, Any]) -> list[Feature]:
    """Return a plan's area and its no-fly zones.

    If the fence has nothing to stay in, the area is that of the plan's survey patterns.
    The polygon of a Structure Scan outlines the structure, so it is a zone to stay out of.
    """
    with refusing(f"{path} is not valid as a QGroundControl plan"):
        fence = plan.get("geoFence", plan)  # a .fence file has it at the top
        parts = [*fence.get("polygons", ()), *fence.get("circles", ())]
        if fence.get("polygon"):  # version 1
            parts.append({"inclusion": True, "polygon": fence["polygon"]})
        if any(not isinstance(one["inclusion"], bool) for one in parts):
            raise ValueError("an inclusion is neither true nor false")
        zones = [_zone(number, one) for number, one in enumerate(parts, 1) if not one["inclusion"]]
        inside = [_outline(one) for one in parts if one["inclusion"]]
        # Of several, ArduPilot keeps to their overlap and PX4 to any one. The overlap suits both.
        if inside and (overlap := shapely.intersection_all(inside)).area:
            inside = [overlap]
        drawn = [one for one in plan.get("mission", {}).get("items", ()) if one.get("polygon")]
        structures = [one for one in drawn if one.get("complexItemType") == "StructureScan"]
        zones += [_zone(number, one) for number, one in enumerate(structures, len(parts) + 1)]
        inside = inside or [_outline(one) for one in drawn if one not in structures]
    if not inside and not zones:
        raise ValueError(f"{path} is a QGroundControl plan with no geofence. Draw one under Fence.")
    return [Feature(1, shape, kind="area") for shape in inside] + zones


def _zone(number: int, part: dict[str, Any]) -> Feature:
    if "circle" not in part:
        return Feature(number, _outline(part), kind="no-fly zones")
    centre, tags = part["circle"]["center"], (("radius", part["circle"]["radius"]),)
    return Feature(number, shapely.Point(centre[1], centre[0]), tags, kind="no-fly zones")


def _outline(part: dict[str, Any]) -> shapely.Geometry:
    """Return a part's polygon, which for a circle lies inside it. Plans put the latitude first."""
    if "circle" in part:
        ring = shapely.Point(0, 0).buffer(float(part["circle"]["radius"])).exterior
        corners = Plane.centred(*part["circle"]["center"][:2]).degrees(np.array(ring.coords))
    else:
        corners = np.array(part["polygon"], float)
    if not (np.abs(corners[:, :2]) <= (90, 180)).all():
        raise ValueError("a corner is no latitude and longitude")
    return kept_whole(shapely.Polygon(corners[:, 1::-1]))
