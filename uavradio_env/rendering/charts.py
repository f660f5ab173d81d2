"""What charts share: colours that differ, curves with bands, bars with intervals, and saving."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from uavradio_env.files.storage import replacing

# The first six are Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a3d9a", "#b2182b", "#8c564b", "#9acd32", "#e7298a", "#808080"),
)
MARKERS, LINES = "osD^vP*", ("-", "--", ":")


def draw_curve(axes: Axes, places: Any, values: Any, band: Any, number: int, **style: Any) -> None:
    """Draw a series in the style of its `number`. `band` is (lows, highs), or None."""
    laps, colour = number // len(COLOURS), COLOURS[number % len(COLOURS)]
    usual = {"marker": MARKERS[number % len(MARKERS)], "linestyle": LINES[laps % len(LINES)]}
    style = usual | style
    axes.plot(places, values, color=colour, markersize=4, **style)
    if band is not None:
        step: Any = style.get("drawstyle", "").removeprefix("steps-") or None
        axes.fill_between(places, band[0], band[1], color=colour, alpha=0.15, lw=0, step=step)
    axes.spines[["top", "right"]].set_visible(False)


def draw_bars(axes: Axes, names: Sequence[str], figures: Sequence[tuple[Any, Any]]) -> None:
    """Draw a bar for each (value, interval), from the top down. Either may be None."""
    for row, (value, ends) in enumerate(figures):
        if value is None:
            axes.text(0, row, " no figure", color="0.45", fontsize=8, va="center")
        else:
            axes.barh(row, value, 0.7, color=COLOURS[row % len(COLOURS)])
        if ends is not None:
            axes.plot(ends, (row, row), "|-", color="black", linewidth=1.2, markersize=6)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def plain_legend(legend: Legend) -> None:
    """Take off a legend's frame, and keep a $ in a user's name from being read as mathematics."""
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set_parse_math(False)


def save_figure(figure: Figure, path: Path) -> None:
    """Save on white. A PDF's fonts are TrueType, since publishers refuse matplotlib's Type 3."""
    with replacing(path) as partial, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(partial, dpi=100)
