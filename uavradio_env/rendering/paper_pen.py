"""The pen that draws vectors on white, for figures."""

from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from pygame import Rect

from uavradio_env.rendering.pen import INK, Colour, Font, Pen, Theme

DPI = 100
POINTS_PER_PIXEL = 72 / DPI


class PaperPen(Pen):
    """Draws one matplotlib `figure`. Every artist has one z-order, so later ones lie on top."""

    theme = Theme(
        card=(255, 255, 255),
        rule=(208, 213, 219),
        roof=(250, 249, 245),
        dim=(70, 76, 86),
        text=INK,
        agents=((0, 114, 178), (213, 94, 0)),
    )

    def __init__(self, width: int, height: int) -> None:
        self.figure = Figure((width / DPI, height / DPI))
        self._axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self._axes.set_axis_off()

    def text(self, words: str, at: Any, font: Font, colour: Colour, align: str = "left") -> None:
        text = self._axes.text(at[0], at[1], words, ha=align, va="center", parse_math=False)
        text.set(size=font.pixels * POINTS_PER_PIXEL, rotation=font.degrees)
        text.set(color=_hex(colour), weight="bold" if font.is_bold else "normal", zorder=1)

    def picture(self, pixels: np.ndarray, area: Rect) -> None:
        extent = area.left, area.right, area.bottom, area.top
        self._axes.imshow(pixels, extent=extent, interpolation="none", zorder=1)

    def line(self, points: np.ndarray, colour: Colour, width: int = 1) -> None:
        self._axes.plot(*points.T, color=_hex(colour), lw=width * POINTS_PER_PIXEL, zorder=1)

    def polygon(self, points: np.ndarray, colour: Colour) -> None:
        self._axes.fill(*points.T, color=_hex(colour), lw=0, zorder=1)

    def dots(self, points: np.ndarray, radius: float, fills: Any, rim: Colour = INK) -> None:
        area, fills = (2 * radius * POINTS_PER_PIXEL) ** 2, np.atleast_2d(fills) / 255
        xs, ys = points.T
        self._axes.scatter(xs, ys, area, fills, edgecolors=_hex(rim), linewidths=0.6, zorder=1)


def _hex(colour: Colour) -> str:
    return to_hex(tuple(np.divide(colour, 255)))
