"""What the painters draw with, and the pen that draws pixels, which needs no display."""

import itertools
import math
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import matplotlib
import numpy as np
import pygame

Colour = tuple[int, int, int]
WHITE, INK = (238, 241, 247), (10, 12, 16)
TEAL, AMBER = (64, 211, 196), (250, 184, 72)
FONT_FOLDER = Path(matplotlib.get_data_path(), "fonts", "ttf")
ANCHORS = {"left": "midleft", "center": "center", "right": "midright"}


class Theme(NamedTuple):
    """The colours that differ between a screen and paper. The defaults are the screen's."""

    card: Colour = (27, 31, 41)
    rule: Colour = (52, 58, 73)  # grid lines, and a city's ground
    roof: Colour = (138, 148, 170)
    dim: Colour = (143, 152, 170)
    text: Colour = WHITE
    agents: tuple[Colour, Colour] = TEAL, AMBER


class Font(NamedTuple):
    pixels: int
    is_bold: bool = False
    degrees: int = 0


SMALL, PLAIN, BOLD = Font(11), Font(13), Font(13, is_bold=True)


class Pen(Protocol):
    """Places are pixels as (x, y), from the top left. `points` are (n, 2), and may hold NaN."""

    theme: Theme

    def text(self, words: str, at: Any, font: Font, colour: Colour, align: str = "left") -> None:
        """Write words whose "left", "center" or "right", at half their height, is `at`."""

    def picture(self, pixels: np.ndarray, area: pygame.Rect) -> None:
        """Stretch a uint8 (H, W, 3) picture over an area."""

    def line(self, points: np.ndarray, colour: Colour, width: int = 1) -> None:
        """Join the points. A NaN point breaks the line."""

    def polygon(self, points: np.ndarray, colour: Colour) -> None:
        """Fill the outline of three or more points."""

    def dots(self, points: np.ndarray, radius: float, fills: Any, rim: Colour = INK) -> None:
        """Draw a disc at each point but the NaN ones. `fills` is one colour, or one for each."""


class PixelPen(Pen):
    """Draws one dark frame with pygame."""

    theme = Theme()

    def __init__(self, size: tuple[int, int]) -> None:
        pygame.font.init()  # for each frame, since a user's pygame.quit() voids the fonts
        self._fonts: dict[Font, pygame.font.Font] = {}
        self._surface = pygame.Surface(size)
        self._surface.fill((17, 20, 27))

    def text(self, words: str, at: Any, font: Font, colour: Colour, align: str = "left") -> None:
        if font not in self._fonts:
            file = FONT_FOLDER / ("DejaVuSans-Bold.ttf" if font.is_bold else "DejaVuSans.ttf")
            self._fonts[font] = pygame.font.Font(file, font.pixels)
        image = pygame.transform.rotate(self._fonts[font].render(words, True, colour), font.degrees)
        self._surface.blit(image, image.get_rect(**{ANCHORS[align]: at}))

    def picture(self, pixels: np.ndarray, area: pygame.Rect) -> None:
        image = pygame.surfarray.make_surface(pixels.swapaxes(0, 1))
        is_coarse = 2 * image.width <= area.width  # then the cells are worth seeing as squares
        scale = pygame.transform.scale if is_coarse else pygame.transform.smoothscale
        self._surface.blit(scale(image, area.size), area)

    def line(self, points: np.ndarray, colour: Colour, width: int = 1) -> None:
        # Only the corners are joined, since a straight leg has a point in every cell.
        headings = np.arctan2(*np.diff(points, axis=0).T)
        corners = np.delete(points, 1 + np.flatnonzero(np.abs(np.diff(headings)) < 1e-6), axis=0)
        for start, end in itertools.pairwise(corners.tolist()):
            if not math.isnan(start[0] + end[0]):
                pygame.draw.aaline(self._surface, colour, start, end, width)

    def polygon(self, points: np.ndarray, colour: Colour) -> None:
        pygame.draw.polygon(self._surface, colour, points.tolist())

    def dots(self, points: np.ndarray, radius: float, fills: Any, rim: Colour = INK) -> None:
        fills = np.broadcast_to(fills, (len(points), 3)).tolist()
        for point, fill in zip(points.tolist(), fills, strict=True):
            if not math.isnan(point[0]):
                pygame.draw.aacircle(self._surface, rim, point, radius + 1)
                pygame.draw.aacircle(self._surface, fill, point, radius)

    def box(self, area: pygame.Rect, colour: Colour = theme.card) -> None:
        """Fill a rectangle with round corners."""
        pygame.draw.rect(self._surface, colour, area, border_radius=8)

    def pixels(self) -> np.ndarray:
        """Return the frame as uint8 (height, width, 3)."""
        raw = bytearray(pygame.image.tobytes(self._surface, "RGB"))
        return np.frombuffer(raw, np.uint8).reshape(self._surface.height, -1, 3)
