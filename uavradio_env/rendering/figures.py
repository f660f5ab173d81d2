"""Still pictures of maps and of their estimates, drawn without a display."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from uavradio_env.estimation.estimate import Estimate
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.radio_volume import RadioVolume
from uavradio_env.rendering.charts import save_figure
from uavradio_env.rendering.painters import draw_map, map_card
from uavradio_env.rendering.panels import Panel, error_panel, signal_panel
from uavradio_env.rendering.paper_pen import PaperPen

ROW = 396  # the height of a map with its label and its key, in pixels


def draw_maps(maps: Sequence[RadioMap], path: Path) -> None:
    """Save a picture of the maps, four to a row."""
    _save_grid([signal_panel(one, one.signal, one.name) for one in maps], min(len(maps), 4), path)


def draw_reconstructions(
    rows: Sequence[tuple[RadioMap, np.ndarray, Estimate]], path: str | Path
) -> None:
    """Save a row for each (truth, sampled cells, estimate): the truth, the estimate and its error.

    Of a volume, the layer with the most samples is shown.
    """
    panels = []
    for truth, cells, estimate in rows:
        mean = estimate.mean
        if isinstance(truth, RadioVolume):
            layer = int(np.bincount(cells[:, 0], minlength=1).argmax())
            truth, cells, mean = truth.layer(layer), cells[cells[:, 0] == layer, 1:], mean[layer]
        sampled = signal_panel(truth, truth.signal, f"{truth.name}, {len(cells)} samples")
        panels.append(sampled._replace(samples=cells))
        panels += signal_panel(truth, mean, "Estimate"), error_panel(truth, mean)
    _save_grid(panels, 3, Path(path))


def _save_grid(panels: Sequence[Panel], columns: int, path: Path) -> None:
    pen = PaperPen(map_card(columns, 0).left, ROW * math.ceil(len(panels) / columns))
    for number, panel in enumerate(panels):
        draw_map(pen, map_card(number % columns, 32 + ROW * (number // columns)), panel)
    save_figure(pen.figure, path)
