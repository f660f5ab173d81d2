"""The end of one flight, or of two on the same episode, on white, for a paper."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pygame import Rect

from uavradio_env.rendering import painters, panels
from uavradio_env.rendering.charts import save_figure
from uavradio_env.rendering.painters import MAP_GAP, MOST_LAYERS, map_card
from uavradio_env.rendering.paper_pen import PaperPen
from uavradio_env.rendering.pen import BOLD
from uavradio_env.rendering.perspective import Perspective
from uavradio_env.rendering.snapshot import Snapshot

CITY_PIXELS = 992, 784  # twice its card's, for print
VOLUME_ROW = 420  # the height that each flight through a volume takes


def draw_flights(
    snapshots: Sequence[Snapshot], titles: Sequence[str], uncertainty: bool, path: Path
) -> None:
    """Save a figure of the truth, each agent's flight and estimate, and the errors."""
    captions = [
        f"{title}: {snapshot.error_words}".removesuffix(": ")
        for title, snapshot in zip(titles, snapshots, strict=True)
    ]
    draw = _over_a_map if snapshots[0].truth.ndim == 2 else _through_a_volume
    save_figure(draw(snapshots, captions, uncertainty).figure, path)


def _over_a_map(snapshots: Sequence[Snapshot], captions: list[str], uncertainty: bool) -> PaperPen:
    """Draw one row: the truth, a map for each agent, and the errors."""
    has_errors = len(snapshots[0].errors) > 0
    cards = [map_card(column, top=52) for column in range(1 + len(snapshots) + has_errors)]
    pen = PaperPen(cards[-1].right + MAP_GAP, cards[-1].bottom + 52)
    painters.draw_map(pen, cards[0], panels.truth_panel(snapshots[0]))
    for number, snapshot in enumerate(snapshots):
        card = cards[1 + number]
        painters.draw_map(pen, card, panels.agent_panel(snapshot, uncertainty))
        pen.text(captions[number], (card.left, 18), BOLD, pen.theme.agents[number])
    if has_errors:
        painters.draw_errors(pen, cards[-1].inflate(24, 72), snapshots)
    return pen


def _through_a_volume(
    snapshots: Sequence[Snapshot], captions: list[str], uncertainty: bool
) -> PaperPen:
    """Draw a row for each agent, of the city beside its layers, and then the heights and errors."""
    first, chart = snapshots[0], Rect(24, VOLUME_ROW * len(snapshots) + 10, 496, 200)
    pen = PaperPen(1056, chart.bottom)
    view = Perspective(first.survey.site, CITY_PIXELS, pen.theme)
    layers = np.unique(np.linspace(0, len(first.altitudes_m) - 1, MOST_LAYERS).round().astype(int))
    for number, snapshot in enumerate(snapshots):
        city, colour = Rect(24, 24 + VOLUME_ROW * number, 496, 392), pen.theme.agents[number]
        painters.draw_city(pen, city, view, snapshot, colour)
        pen.text(captions[number], (city.left + 14, city.top - 2), BOLD, colour)
        shown = panels.overview(snapshot, uncertainty)
        painters.draw_layers(pen, (568, city.top + 8), snapshot, shown, layers)
    painters.draw_heights(pen, chart, snapshots)
    if len(first.errors):
        painters.draw_errors(pen, chart.move(528, 0), snapshots)
    return pen
