"""Pictures of a real site's maps, with latitudes and longitudes."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from PIL import Image

from uavradio_env.fieldwork.rasters.geographic import Geographic
from uavradio_env.rendering.colours import BUILDING, OUTAGE_RED, Scale

WIDTH_IN, MAP_WIDTH_IN, DPI = 5.6, 4.85, 150
METRES_IN_A_DEGREE = 111_200
GROUND, INK = "#f1f2f4", "#1d2733"
RIM = [withStroke(linewidth=2.6, foreground="white")]


class Panel(NamedTuple):
    """What one map of a site shows. Grids are (H, W), and points are in the grid's plane.

    `values` are modelled, and `readings` measured: (n, 2) points, and the value at each or None.
    """

    title: str
    scale: Scale
    values: np.ndarray | None
    blocked: np.ndarray
    readings: tuple[np.ndarray, np.ndarray | None]
    hatched: np.ndarray | None = None
    outlined: np.ndarray | None = None
    transmitters: Sequence[tuple[np.ndarray, np.ndarray]] = ()  # a point and its region's outline
    labels: Mapping[str, np.ndarray] = {}


def draw_panel(frame: Geographic, panel: Panel) -> Image.Image:
    """Draw one map, north up, with its title, graticule, scale bar and colour bar."""
    extent = frame.west, frame.east, frame.south, frame.north
    tall = (frame.north - frame.south) / (frame.east - frame.west) / frame.east_scale
    map_in = MAP_WIDTH_IN * np.clip(tall, 0.3, 1.15)
    height_in = map_in + 1.4
    figure = Figure((WIDTH_IN, height_in), DPI)
    axes = figure.add_axes((0.1, 0.98 / height_in, MAP_WIDTH_IN / WIDTH_IN, map_in / height_in))
    title: Any = {"fontsize": 11.5, "color": INK, "weight": "bold", "parse_math": False}
    figure.text(0.03, 1 - 0.27 / height_in, panel.title, **title)

    colours = np.zeros((*panel.blocked.shape, 4), np.uint8)
    if panel.values is not None:
        colours = panel.scale.paint(panel.values)
    colours[panel.blocked] = (*BUILDING, 255 if panel.values is not None else 45)
    pixels = frame.resampled(colours)
    if panel.hatched is not None:
        period = max(pixels.shape) // 57
        stripes = np.add(*np.ogrid[: len(pixels), : pixels.shape[1]]) % period < period / 5
        is_pale = stripes & frame.resampled((panel.hatched & ~panel.blocked)[..., None])[..., 0]
        pixels[is_pale, :3] = pixels[is_pale, :3] // 3 + 170
    axes.imshow(pixels, extent=extent, aspect=1 / frame.east_scale, interpolation="nearest")
    if panel.outlined is not None:
        inside = frame.resampled(panel.outlined[..., None])[::2, ::2, 0]
        axes.contour(inside, [0.5], colors=INK, linewidths=0.7, extent=extent, origin="upper")
    _draw_points(axes, frame, panel)
    axes.set(xlim=extent[:2], ylim=extent[2:], facecolor=GROUND)
    _draw_graticule(axes, tall)
    _draw_scale_bar(axes, METRES_IN_A_DEGREE * frame.east_scale)
    _draw_colour_bar(figure.add_axes((0.14, 0.5 / height_in, 0.78, 0.13 / height_in)), panel.scale)
    return _image(figure)


def draw_legend(title: str, scale: Scale) -> Image.Image:
    """Draw a colour bar by itself, for a viewer that shows the map."""
    figure = Figure((4.4, 1), 100)
    figure.text(0.05, 0.78, title, weight="bold", fontsize=9, parse_math=False)
    _draw_colour_bar(figure.add_axes((0.05, 0.5, 0.9, 0.17)), scale)
    return _image(figure)


def side_by_side(rows: Sequence[Sequence[Image.Image]]) -> Image.Image:
    """Join rows of pictures that all have one size."""
    return Image.fromarray(np.vstack([np.hstack(list(map(np.asarray, row))) for row in rows]))


def png_bytes(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG", compress_level=3)
    return buffer.getvalue()


def _draw_points(axes: Axes, frame: Geographic, panel: Panel) -> None:
    points, values = panel.readings
    if len(points):
        north, east = frame.degrees(points).T
        if values is None:
            axes.scatter(east, north, 2.2, "black", edgecolors="white", linewidths=0.2)
        else:
            size = np.clip(12_000 / len(values), 4, 24)
            axes.scatter(east, north, size, panel.scale.paint(values) / 255, linewidths=0)
    for point, outline in panel.transmitters:
        axes.plot(*frame.degrees(outline).T[::-1], "--", color=INK, lw=1.2, path_effects=RIM)
        axes.plot(*frame.degrees(point[None])[0, ::-1], "^", color=INK, mec="white", ms=9)
    for text, point in panel.labels.items():
        north, east = frame.degrees(point[None])[0]
        style: Any = {"ha": "center", "va": "center", "weight": "bold", "path_effects": RIM}
        axes.text(east, north, text, color=INK, fontsize=11, **style)


def _draw_graticule(axes: Axes, tall: float) -> None:
    counts = 4 if tall < 1.6 else 2, 4 if tall > 0.9 else 2
    for axis, count, sides in zip((axes.xaxis, axes.yaxis), counts, ("EW", "NS"), strict=True):
        axis.set_major_locator(locator := MaxNLocator(count, steps=[1, 2, 5, 10], min_n_ticks=1))
        decimals = max(-math.floor(math.log10(np.diff(locator())[0]) + 1e-6), 0)

        def label(value: float, _: int, sides: str = sides, decimals: int = decimals) -> str:
            value = (value + 180) % 360 - 180
            return f"{abs(value):.{decimals}f}°{sides[int(value < 0)]}"

        axis.set_major_formatter(FuncFormatter(label))
    axes.tick_params(labelsize=9, colors="#505a66", length=3)
    axes.tick_params("y", labelrotation=90, labelrotation_mode="ytick")
    axes.spines[:].set_color("#aab1ba")


def _draw_scale_bar(axes: Axes, unit_m: float) -> None:
    """Draw a bar of a round length. One unit along the x axis is `unit_m` metres."""
    quarter_m = np.ptp(axes.get_xlim()) * unit_m / 4
    power = 10 ** math.floor(math.log10(quarter_m))
    bar_m = max(step * power for step in (1, 2, 5) if step * power <= quarter_m)
    size = bar_m / unit_m
    label = f"{bar_m:,g} m, north up"
    axes.add_artist(
        AnchoredSizeBar(
            axes.transData, size, label, "lower left", 0.4, 0.5, 4, size_vertical=size / 40
        )
    )


def _draw_colour_bar(axes: Axes, scale: Scale) -> None:
    has_floor = scale.floor > -np.inf
    colours = ScalarMappable(
        Normalize(*scale.limits), scale.colours.with_extremes(under=OUTAGE_RED)
    )
    extend = "min" if has_floor else "neither"
    bar = axes.figure.colorbar(colours, axes, orientation="horizontal", extend=extend)
    label = scale.label + " (red: no service)" * has_floor
    bar.set_label(label, fontsize=9.5, color=INK, parse_math=False)
    axes.tick_params(labelsize=9, colors="#505a66", length=2)
    if scale.names:
        room = 56 // len(scale.names) - 1
        names = [one if len(one) <= room else f"…{one[1 - room :]}" for one in scale.names]
        bar.set_ticks(range(1, len(names) + 1), labels=names, parse_math=False)


def _image(figure: Figure) -> Image.Image:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the report's text has the names in full
        (canvas := FigureCanvasAgg(figure)).draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
