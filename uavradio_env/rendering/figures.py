"""Still pictures, drawn by matplotlib without a display."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from uavradio_env.estimation.estimate import Estimate, estimate_errors
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.radio_volume import RadioVolume
from uavradio_env.rendering import colours
from uavradio_env.rendering.charts import save_figure

PANEL_INCHES = (3.3, 2.8)


def draw_maps(maps: Sequence[RadioMap], path: Path) -> None:
    columns = min(len(maps), 4)
    figure, grid = _panels(math.ceil(len(maps) / columns), columns)
    for axes, radio_map in zip(grid.flat, maps, strict=False):
        _show_signal(axes, radio_map, radio_map.signal, radio_map.name)
    save_figure(figure, path)


def draw_reconstructions(rows: Sequence[tuple[RadioMap, np.ndarray, Estimate]], path: Path) -> None:
    """For each (truth, sampled cells, estimate): the truth, the estimate and its error.

    Of a volume, it shows the layer with the most samples.
    """
    figure, grid = _panels(len(rows), 3)
    for (left, middle, right), (truth, cells, estimate) in zip(grid, rows, strict=True):
        if isinstance(truth, RadioVolume):
            layer = int(np.bincount(cells[:, 0], minlength=1).argmax())
            truth, cells = truth.layer(layer), cells[cells[:, 0] == layer, 1:]
            estimate = Estimate(estimate.mean[layer])
        _show_signal(left, truth, truth.signal, f"{truth.name}, {len(cells)} samples")
        left.scatter(cells[:, 1], cells[:, 0], s=9, c="white", edgecolors="black", linewidths=0.4)
        _show_signal(middle, truth, estimate.mean, "estimate")
        error_db = np.abs(estimate.mean - truth.signal) * truth.span_db
        limits = (0, colours.error_limit(truth) * truth.span_db)
        title = f"error, RMSE {estimate_errors(estimate.mean, truth)[0]:.4f}"
        _show(right, truth, error_db, limits, colours.ERROR_COLOURS, title, "dB")
    save_figure(figure, path)


def _panels(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    size = (columns * PANEL_INCHES[0], rows * PANEL_INCHES[1])
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    return figure, grid


def _show_signal(axes: Axes, truth: RadioMap, values: np.ndarray, title: str) -> None:
    low, high = map(truth.to_dbm, colours.signal_limits(truth))
    _show(axes, truth, truth.to_dbm(values), (low, high), colours.SIGNAL_COLOURS, title, "dBm")


def _show(
    axes: Axes,
    truth: RadioMap,
    values: np.ndarray,
    limits: tuple[float, float],
    colour_map: Colormap,
    title: str,
    unit: str,
) -> None:
    palette = colours.palette(colour_map)
    image = axes.imshow(np.ma.array(values, mask=truth.blocked), palette, clim=limits)
    axes.set_title(title, fontsize=9, parse_math=False)
    axes.figure.colorbar(image, ax=axes, label=unit, shrink=0.85)
