"""A picture of a comparison: a row for each metric, with 95% intervals."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rme_models.comparison.summary import TITLES, Summary
from rme_models.comparison.surveys import Sampling
from uavradio_env.rendering.charts import draw_bars, draw_curve, plain_legend, save_figure

AXES = {"samples": "samples", "noise_db": "noise, dB"}


def draw_comparison(results: Mapping[Sampling, Summary], headline: str, path: Path) -> None:
    """Draws curves against the samples or the noise if either varies, and otherwise bars.

    Each sampler has a column, and one for each noise if both the samples and the noise vary.
    """
    varied = [key for key in AXES if len({getattr(one, key) for one in results}) > 1]
    columns: dict[str, list[Sampling]] = {}
    for one in sorted(results, key=lambda one: (one.samples, one.noise_db)):
        title = one.sampler + f", {one.noise_db:g} dB" * (len(varied) == 2)
        columns.setdefault(title, []).append(one)
    names = list(next(iter(results.values())))

    figure = Figure((2.4 + 3.2 * len(columns), 7.4), layout="constrained")
    grid = figure.subplots(3, len(columns), sharex="row", sharey="row", squeeze=False)
    for panels, (title, samplings) in zip(grid.T, columns.items(), strict=True):
        panels[0].set_title(title, parse_math=False)
        for axes, metric in zip(panels, (headline, "psnr", "ssim"), strict=True):
            series = [[results[one][name][metric] for one in samplings] for name in names]
            if varied:
                places = [getattr(one, varied[0]) for one in samplings]
                for number, figures in enumerate(series):
                    draw_series(axes, places, figures, number)
                axes.set(xlabel=AXES[varied[0]], ylabel=TITLES[metric])
            else:
                draw_bars(axes, names, [(one["value"], one["interval"]) for (one,) in series])
                axes.set_xlabel(TITLES[metric])
    if varied:
        grid[0, 0].set_ylim(bottom=0)
        plain_legend(figure.legend(grid[0, 0].lines, names, loc="outside right center"))
    save_figure(figure, path)


def draw_series(
    axes: Axes, places: Any, figures: Sequence[dict[str, Any]], number: int, **style: Any
) -> None:
    """Draws the `number`th curve through figures' values, with a band for their intervals."""
    values = np.array([one["value"] for one in figures], float)
    band = np.transpose([one["interval"] or (np.nan, np.nan) for one in figures])
    draw_curve(axes, places, values, band, number, **style)
