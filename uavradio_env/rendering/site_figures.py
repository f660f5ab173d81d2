"""The picture of a planned route."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely.plotting
from matplotlib.figure import Figure

from uavradio_env.rendering.charts import save_figure

MOST_FIXES_DRAWN = 20_000
ZONE_COLOURS = {
    "area": "#f4f4ee",
    "open to the route": "#dcecd5",
    "obstacles below every height": "#c9ced4",
    "obstacles at some heights": "#949ba7",
    "obstacles at every height": "#454b57",
    "where a mast may reach": "#f3d68a",
    "no-fly zones": "#f0a9a2",
}
HEIGHT_COLOURS = ("#0072b2", "#7b3294", "#008f5d", "#000000", "#56b4e9", "#cc79a7", "#8c510a", "C8")


def draw_route(
    path: Path,
    title: str,
    zones: Mapping[str, Any],
    fence: shapely.Polygon,
    route: np.ndarray,
    earlier: np.ndarray | None,
    transmitters: np.ndarray,
) -> None:
    """Save a plan of a route, with its geofence and the `zones` that it passes.

    `route` and the `earlier` samples are (n, 3) metres east, north and up from home, and
    `transmitters` (n, 2). `zones` holds shapes under the names of `ZONE_COLOURS`.
    """
    figure = Figure((8, 9), layout="constrained")
    axes = figure.subplots()
    for name, shapes in zones.items():
        widened = shapely.buffer(np.array(shapes, object), 0.5, quad_segs=1)
        if parts := [
            one for one in shapely.get_parts(shapely.orient_polygons(widened)) if one.area
        ]:
            outline, style = shapely.MultiPolygon(parts), {"color": ZONE_COLOURS[name], "lw": 0}
            axes.add_patch(shapely.plotting.patch_from_polygon(outline, label=name, **style))
    style = {"fill": False, "edgecolor": "C3", "linestyle": "--", "label": "geofence"}
    axes.add_patch(shapely.plotting.patch_from_polygon(fence, **style))
    if earlier is not None:
        earlier = earlier[:: math.ceil(len(earlier) / MOST_FIXES_DRAWN), :2]
        axes.plot(*earlier.T, ".", color="C1", markersize=3, label="earlier samples")
    if len(transmitters):
        axes.plot(*transmitters.T, "kX", markersize=10, label="transmitter")
    points, heights_m = route[:, :2], route[:, 2]
    for height_m, colour in zip(np.unique(heights_m), HEIGHT_COLOURS, strict=False):
        level = np.where((heights_m == height_m)[:, None], points, np.nan)
        axes.plot(*level.T, ".-", color=colour, label=f"route at {height_m:g} m")
    for way, marker, label in (1, "k^", "climb"), (-1, "kv", "descent"):
        if (changes := np.sign(np.diff(heights_m)) == way).any():
            axes.plot(*points[1:][changes].T, marker, markerfacecolor="white", label=label)
    axes.annotate("", points[1], points[0], arrowprops={"arrowstyle": "-|>", "color": "k"}, size=18)
    axes.plot(*points[0], "k*", markersize=14, label="home")
    shown = shapely.get_coordinates([fence, *zones["area"]])
    margin = 0.05 * np.ptp(shown, axis=0).max()
    (west, south), (east, north) = shown.min(0) - margin, shown.max(0) + margin
    axes.set(xlim=(west, east), ylim=(south, north), aspect="equal")
    axes.set(xlabel="metres east of home", ylabel="metres north of home")
    figure.suptitle(title, fontsize=11, wrap=True)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9, columnspacing=1)
    save_figure(figure, path)
