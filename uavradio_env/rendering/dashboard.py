"""One frame of the live view: the maps or the city, above the budgets and the charts."""

import functools
from collections.abc import Sequence

import numpy as np
from pygame import Rect

from uavradio_env.rendering import painters, panels
from uavradio_env.rendering.painters import MOST_LAYERS, map_card
from uavradio_env.rendering.pen import (
    AMBER,
    BOLD,
    PLAIN,
    SMALL,
    TEAL,
    WHITE,
    Colour,
    Font,
    PixelPen,
)
from uavradio_env.rendering.perspective import Perspective
from uavradio_env.rendering.snapshot import Snapshot

WIDTH, HEIGHT = 1056, 656
MAPS = [map_card(column, top=84) for column in range(3)]
CITIES, TILES_CORNER = (Rect(24, 60, 496, 392), Rect(536, 60, 496, 392)), (568, 78)
BUDGETS, ERRORS = Rect(24, 464, 320, 172), Rect(368, 464, 664, 172)
HEIGHTS, NARROW_ERRORS = Rect(360, 464, 320, 172), Rect(696, 464, 336, 172)


class Dashboard:
    """Draws frames. It keeps the latest views of a volume's buildings, which are slow to make."""

    def __init__(self) -> None:
        self._view_of = functools.lru_cache(len(CITIES))(Perspective)

    def draw(
        self,
        snapshots: Sequence[Snapshot],
        titles: Sequence[str],
        uncertainty: bool,
        hint: str = "",
    ) -> np.ndarray:
        """Return a uint8 (656, 1056, 3) frame of one agent, or of two on the same episode.

        Args:
            snapshots, titles: One of each for every agent.
            uncertainty: Whether the estimate's standard deviation replaces the objective's map.
            hint: A line for the foot of the frame.
        """
        pen, truth = PixelPen((WIDTH, HEIGHT)), snapshots[0].truth
        height_m, width_m = np.multiply(truth.shape[-2:], truth.cell_m)
        place = f"{truth.name[:40]}  ·  {width_m:,.0f} × {height_m:,.0f} m"
        pen.text("UAVRadioMap", (24, 30), Font(20, is_bold=True), WHITE)
        pen.text(place, (WIDTH - 24, 30), PLAIN, pen.theme.dim, "right")
        pen.text(hint, (WIDTH // 2, HEIGHT - 10), SMALL, pen.theme.dim, "center")
        if truth.ndim == 2 and snapshots[0].objective.scores_transmitter:
            key = "○ a transmitter" + "    × its estimate" * (snapshots[0].estimate is not None)
            pen.text(key, (WIDTH - 24, 48), SMALL, pen.theme.dim, "right")
        pen.box(BUDGETS)
        if len(snapshots) == 1:
            pen.text(titles[0][-40:], (196, 30), Font(20), TEAL)
            self._draw_one(pen, snapshots[0], uncertainty)
        else:
            self._draw_two(pen, snapshots, titles, uncertainty)
        return pen.pixels()

    def _draw_one(self, pen: PixelPen, snapshot: Snapshot, uncertainty: bool) -> None:
        shown = panels.overview(snapshot, uncertainty)
        _draw_budgets(pen, snapshot)
        if snapshot.truth.ndim == 2:
            for card, panel in zip(MAPS, shown, strict=False):
                painters.draw_map(pen, card, panel)
            for card in MAPS[len(shown) :]:
                pen.box(card)
            _draw_errors(pen, ERRORS, [snapshot])
            return
        view = self._view_of(snapshot.survey.site, CITIES[0].size, pen.theme)
        painters.draw_city(pen, CITIES[0], view, snapshot, WHITE)
        layers = range(len(snapshot.altitudes_m))  # those nearest the first UAV are shown
        lowest = max(min(snapshot.paths[0][-1, 0] - 1, len(layers) - MOST_LAYERS), 0)
        painters.draw_layers(pen, TILES_CORNER, snapshot, shown, layers[lowest:][:MOST_LAYERS])
        pen.box(HEIGHTS)
        painters.draw_heights(pen, HEIGHTS, [snapshot])
        _draw_errors(pen, NARROW_ERRORS, [snapshot])

    def _draw_two(
        self, pen: PixelPen, snapshots: Sequence[Snapshot], titles: Sequence[str], uncertainty: bool
    ) -> None:
        for number, (snapshot, title) in enumerate(zip(snapshots, titles, strict=True)):
            colour, city, card = pen.theme.agents[number], CITIES[number], MAPS[1 + number]
            if snapshot.truth.ndim == 2:
                panel = panels.agent_panel(snapshot, uncertainty)
                painters.draw_map(pen, card, panel._replace(label=panel.label[:24]), colour)
                pen.text(title[-14:], (card.right, card.top - 14), BOLD, colour, "right")
            else:
                view = self._view_of(snapshot.survey.site, city.size, pen.theme)
                painters.draw_city(pen, city, view, snapshot, colour)
                pen.text(title[-24:], (city.right - 14, city.top + 18), BOLD, colour, "right")
            taken, spent = len(snapshot.survey.cells), 1 - snapshot.range_left_m / snapshot.range_m
            figure = f"{taken:,} of {snapshot.samples:,} samples, {snapshot.flown_m:,.0f} m"
            _draw_gauge(pen, 0.2 + 1.3 * number, title[-12:], figure, spent, colour)
        if snapshots[0].truth.ndim == 2:
            painters.draw_map(pen, MAPS[0], panels.truth_panel(snapshots[0]))
        _draw_errors(pen, ERRORS, snapshots)


def _draw_errors(pen: PixelPen, card: Rect, snapshots: Sequence[Snapshot]) -> None:
    """Draw the chart of errors, with each agent's latest in the corner."""
    pen.box(card)
    if not len(snapshots[0].errors):
        pen.text("no estimator", card.center, PLAIN, pen.theme.dim, "center")
        return
    painters.draw_errors(pen, card, snapshots)
    for number, snapshot in enumerate(snapshots):
        corner = card.right - 18 - 150 * (len(snapshots) - 1 - number), card.top + 20
        pen.text(snapshot.error_words, corner, BOLD, pen.theme.agents[number], "right")


def _draw_budgets(pen: PixelPen, snapshot: Snapshot) -> None:
    """Draw the samples and the range left. In a volume, the range is a battery."""
    samples, left = snapshot.samples, snapshot.samples - len(snapshot.survey.cells)
    range_m, left_m, flown = snapshot.range_m, snapshot.range_left_m, f"{snapshot.flown_m:,.0f} m"
    label, figure = "Range left", f"{left_m:,.0f} of {range_m:,.0f} m"
    if snapshot.truth.ndim == 3:
        kj_per_m = snapshot.survey.rules.costs.level_j_m / 1000
        label, figure = "Battery", f"{left_m * kj_per_m:,.1f} of {range_m * kj_per_m:,.1f} kJ"
        minutes, seconds = divmod(round(snapshot.time_s), 60)
        flown += f" in {minutes}:{seconds:02} min"
    _draw_gauge(pen, 0, "Samples left", f"{left:,} of {samples:,}", left / samples, TEAL)
    _draw_gauge(pen, 1, label, figure, left_m / range_m, AMBER)
    _draw_row(pen, 2, "Flown", flown)


def _draw_gauge(
    pen: PixelPen, row: float, label: str, figure: str, share: float, colour: Colour
) -> None:
    track = _draw_row(pen, row, label, figure).move(0, 21)
    pen.box(track, pen.theme.rule)
    pen.box(Rect(track.topleft, (round(track.width * share), track.height)), colour)


def _draw_row(pen: PixelPen, row: float, label: str, figure: str) -> Rect:
    """Write a label and its figure among the budgets, and return the strip that they lie on."""
    strip = Rect(BUDGETS.left + 18, BUDGETS.top + 21 + 58 * row, BUDGETS.width - 36, 10)
    pen.text(label, strip.midleft, PLAIN, pen.theme.dim)
    pen.text(figure, strip.midright, BOLD, WHITE, "right")
    return strip
