"""The parts of a picture: maps, layers, the city and the charts. Each draws with any `Pen`."""

import itertools
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from pygame import Rect

from uavradio_env.flight.airspace import roofs_m
from uavradio_env.rendering import colours
from uavradio_env.rendering.colours import Scale
from uavradio_env.rendering.panels import Panel
from uavradio_env.rendering.pen import BOLD, INK, PLAIN, SMALL, WHITE, Colour, Font, Pen
from uavradio_env.rendering.perspective import Perspective
from uavradio_env.rendering.snapshot import Snapshot

UAV_COLOURS = ((255, 61, 200), (64, 200, 255), (255, 140, 40), (150, 255, 90), (170, 130, 255))
MAP, MAP_GAP = 320, 24  # the side of a whole map, and the pixels between two
TILE, GAP, MOST_LAYERS = 113, 4, 4  # the same for a volume's layers, and how many are shown
MOST_STEMS = 200
# Outlines of marks, in pixels from their centres. A UAV's rotors are at the ends of the cross.
CROSS = np.array([(-5, -5), (5, 5), (np.nan, np.nan), (5, -5), (-5, 5)])
RING = 11 * np.sin(np.linspace(0, 2 * np.pi, 25)[:, None] + [0, np.pi / 2])


def map_card(column: int, top: int) -> Rect:
    """Return the square for one of a row of whole maps."""
    return Rect(MAP_GAP + column * (MAP + MAP_GAP), top, MAP, MAP)


def fitted(card: Rect, shape: tuple[int, ...]) -> Rect:
    """Return the part of a card that a map of this (rows, cols) covers, at least a pixel thick."""
    return Rect(0, 0, shape[1], shape[0]).fit(card).union(Rect(card.center, (1, 1)))


def draw_map(pen: Pen, card: Rect, panel: Panel, colour: Colour = WHITE) -> None:
    """Draw a whole map, with its label above the card and its key below."""
    pen.text(panel.label, (card.left, card.top - 14), PLAIN, pen.theme.text)
    _draw_layer(pen, card, panel, 0, colour)
    _draw_key(pen, Rect(card.left, card.bottom + 12, card.width, 10), panel.key)


def draw_layers(
    pen: Pen,
    corner: tuple[int, int],
    snapshot: Snapshot,
    panels: Sequence[Panel],
    layers: Iterable[int],
) -> None:
    """Draw a row of tiles for each panel and a column for each layer, with the keys below."""
    first = Rect(corner, (TILE, TILE))
    for column, layer in enumerate(layers):
        tile = first.move(column * (TILE + GAP), 0)
        is_flown = layer == snapshot.paths[0][-1, 0]
        font, colour = (BOLD, UAV_COLOURS[0]) if is_flown else (PLAIN, pen.theme.dim)
        above = tile.centerx, tile.top - 10
        pen.text(f"{snapshot.altitudes_m[layer]:g} m", above, font, colour, "center")
        for row, panel in enumerate(panels):
            _draw_layer(pen, tile.move(0, row * (TILE + GAP)), panel, layer, WHITE)
    for row, panel in enumerate(panels):
        label = textwrap.fill(panel.label, 16, max_lines=2)
        beside = first.left - 5, first.centery + row * (TILE + GAP)
        pen.text(label, beside, Font(11, degrees=90), pen.theme.text, "right")
    bar = Rect(first.left, first.top + len(panels) * (TILE + GAP) + 3, 2 * TILE - GAP, 10)
    for half, panel in enumerate(panels[::2]):  # an estimate shares the truth's key
        _draw_key(pen, bar.move(half * 240, 0), panel.key)


def draw_city(pen: Pen, card: Rect, view: Perspective, snapshot: Snapshot, colour: Colour) -> None:
    """Draw the flight among the buildings, with each sample in the colour of its reading.

    Stems stand samples, masts and UAVs on what is below them. A path is thin where it is hidden.
    """
    survey, truth = snapshot.survey, snapshot.truth

    def points_of(cells: np.ndarray) -> np.ndarray:
        return np.column_stack([cells[:, 1:], snapshot.altitudes_m[cells[:, 0]]])

    def placed(points: np.ndarray) -> np.ndarray:
        return view.pixels(points) * card.height / len(view.picture) + card.topleft

    def where_seen(points: np.ndarray) -> np.ndarray:
        return np.where(view.is_hidden(points)[..., None], np.nan, placed(points))

    pen.picture(view.picture, card)
    samples, paths = points_of(survey.cells), [points_of(path) for path in snapshot.paths]
    masts = np.empty((0, 3)) if truth.transmitters is None else truth.transmitters
    masts = masts[((masts[:, :2].round() >= 0) & (masts[:, :2].round() < truth.shape[1:])).all(1)]
    tops = np.vstack([samples[-MOST_STEMS:], masts, *(path[-1:] for path in paths)])
    roofs = roofs_m(survey.site)[tuple(tops[:, :2].round().astype(int).T)]
    for stem in where_seen(np.linspace(tops, np.column_stack([tops[:, :2], roofs]), 17, axis=1)):
        pen.line(stem, pen.theme.dim)
    _draw_marks(pen, placed(masts), 0.7 * RING)
    for path, ink in zip(paths, _path_colours(len(paths), colour), strict=True):
        pen.line(placed(path), ink)
        quarters = np.linspace(path[:-1], path[1:], 4, endpoint=False, axis=1).reshape(-1, 3)
        _draw_rimmed(pen, where_seen(np.vstack([quarters, path[-1:]])), ink, rim=pen.theme.card)
    scale = Scale(colours.SIGNAL_COLOURS, colours.signal_limits(truth))
    pen.dots(placed(samples), 4, scale.paint(survey.values)[:, :3])
    _draw_ends(pen, [placed(path) for path in paths], 1)
    now = ", ".join(f"{path[-1, 2]:g}" for path in paths[:4])
    pen.text(f"Flight at {now} m", (card.left + 14, card.top + 18), PLAIN, pen.theme.text)
    key = f"heights × {view.exaggeration}" + "   ○ transmitter" * bool(len(masts))
    pen.text(key, (card.left + 14, card.bottom - 14), SMALL, pen.theme.dim)


def draw_errors(pen: Pen, card: Rect, snapshots: Sequence[Snapshot]) -> None:
    """Draw each agent's error against the samples taken."""
    first, errors = snapshots[0], np.array([snapshot.errors for snapshot in snapshots])
    lowest = min(float(np.nanmin(errors)), 0)
    highest = max(float(np.nanmax(errors)) * 1.1, lowest + 1e-3, 0)
    placed = _draw_axes(
        pen, card, first.objective.label, "samples taken", first.samples, lowest, highest
    )
    for curve, colour in zip(errors, pen.theme.agents, strict=False):
        counts = np.flatnonzero(np.isfinite(curve))
        points = placed(counts, curve[counts])
        pen.line(points, colour, 2)
        pen.dots(points[-1:], 3, colour, colour)


def draw_heights(pen: Pen, card: Rect, snapshots: Sequence[Snapshot]) -> None:
    """Draw each UAV's height and samples against the metres that it has flown level.

    For one agent, the roofs under its first UAV are drawn too. Two agents each have one colour.
    """
    first, site = snapshots[0], snapshots[0].survey.site
    paths = [path for snapshot in snapshots for path in snapshot.paths]
    moves = [np.diff(path[:, 1:], axis=0, prepend=path[:1, 1:]) for path in paths]
    distances_m = [np.abs(one).sum(1).cumsum() * site.cell_m for one in moves]
    right_m, top_m = max(first.survey.range_m / 2, *map(np.max, distances_m)), first.altitudes_m[-1]
    placed = _draw_axes(pen, card, "Height, m", "metres of level flight", right_m, 0, top_m)
    agents = [number // len(first.paths) for number in range(len(paths))]
    inks: Sequence[Colour] = [pen.theme.agents[agent] for agent in agents]
    if len(snapshots) == 1:
        inks = _path_colours(len(paths), inks[0])
        roofs = np.pad(roofs_m(site)[paths[0][:, 1], paths[0][:, 2]], 1)
        pen.polygon(placed(np.pad(distances_m[0], 1, "edge"), roofs), pen.theme.rule)
    for path, distance_m, agent, ink in zip(paths, distances_m, agents, inks, strict=True):
        points = placed(distance_m, first.altitudes_m[path[:, 0]])
        pen.line(points, ink, 2)
        cells = snapshots[agent].survey.cells
        visited, sampled = (np.ravel_multi_index(tuple(one.T), site.shape) for one in (path, cells))
        first_visits = np.intersect1d(visited, sampled, return_indices=True)[1]
        pen.dots(points[first_visits], 2, WHITE)


def _draw_layer(pen: Pen, card: Rect, panel: Panel, layer: int, colour: Colour) -> None:
    """Draw one layer of a panel, and the parts of its flight and marks that lie in that layer."""
    picture, size = panel.picture[layer], 1 if card.width > TILE else 0.6
    area = fitted(card, picture.shape)

    def placed(cells: np.ndarray) -> np.ndarray:
        """Cells without a layer, as a map's are, lie in every layer."""
        shares = (cells[:, -2:] + 0.5) / picture.shape[:2]
        pixels = np.floor(shares[:, ::-1] * area.size) + area.topleft
        return np.where((cells[:, :-2] == layer).all(1, keepdims=True), pixels, np.nan)

    pen.picture(picture, area)
    paths = [placed(path) for path in panel.paths]
    for path, ink in zip(paths, _path_colours(len(paths), colour), strict=True):
        _draw_rimmed(pen, path, ink, 1 if ink == WHITE else 2)
    fills = WHITE if panel.takers is None else np.take(UAV_COLOURS, panel.takers, 0, mode="wrap")
    pen.dots(placed(panel.samples), round(3 * size) if paths else 2, fills)
    _draw_ends(pen, paths, size)
    _draw_marks(pen, placed(panel.transmitters), size * RING)
    _draw_marks(pen, placed(panel.guesses), size * CROSS)


def _path_colours(uavs: int, alone: Colour) -> Sequence[Colour]:
    """A team's paths have their UAVs' colours."""
    return [alone] if uavs == 1 else (UAV_COLOURS * uavs)[:uavs]


def _draw_ends(pen: Pen, paths: Sequence[np.ndarray], size: float) -> None:
    """Draw a dot at the start of each path, and its UAV at the end. A team's bear their numbers."""
    for number, (path, colour) in enumerate(zip(paths, itertools.cycle(UAV_COLOURS))):
        pen.dots(path[:1], 4 * size, INK, WHITE)
        pen.dots(path[-1] + size * CROSS, 4 * size, WHITE)
        pen.dots(path[-1:], 5 * size if len(paths) == 1 else 7, colour)
        if len(paths) > 1 and not np.isnan(path[-1, 0]):
            pen.text(str(number), tuple(path[-1].tolist()), Font(11, is_bold=True), INK, "center")


def _draw_marks(pen: Pen, centres: np.ndarray, outline: np.ndarray) -> None:
    """Draw an outline, such as `RING`, round each centre."""
    for centre in centres:
        _draw_rimmed(pen, centre + outline, WHITE)


def _draw_rimmed(
    pen: Pen, points: np.ndarray, colour: Colour, width: int = 2, rim: Colour = INK
) -> None:
    """Draw a line with a rim, so that it shows on any background."""
    pen.line(points, rim, width + 2)
    pen.line(points, colour, width)


def _draw_key(pen: Pen, bar: Rect, key: Scale | dict[str, Colour]) -> None:
    """Draw a colour bar with its ticks and unit, or a legend of two columns."""
    if not isinstance(key, Scale):
        for number, (name, colour) in enumerate(key.items()):
            x, y = bar.left + 6 + 100 * (number % 2), bar.centery + 16 * (number // 2)
            pen.dots(np.array([(x, y)]), 5, colour, colour)
            pen.text(name, (x + 11, y), SMALL, pen.theme.dim)
        return
    pen.text(key.label, bar.midright, SMALL, pen.theme.dim, "right")
    ramp = Rect(bar.topleft, (bar.width - 36, bar.height))
    pen.picture(key.paint(np.linspace(*key.limits, ramp.width)[None])[..., :3], ramp)
    for tick, label in _ticks(*key.limits, ramp.width // 45):
        x = round(np.interp(tick, key.limits, (ramp.left, ramp.right - 1)))
        pen.line(np.array([(x, bar.bottom), (x, bar.bottom + 3)]), pen.theme.dim)
        pen.text(label, (x, bar.bottom + 11), SMALL, pen.theme.dim, "center")


def _draw_axes(
    pen: Pen, card: Rect, title: str, x_unit: str, right: float, bottom: float, top: float
) -> Callable[[Any, Any], np.ndarray]:
    """Draw an empty chart whose x runs from 0. Return the function from (xs, ys) to its pixels."""
    plot = Rect(card.left + 52, card.top + 42, card.width - 76, card.height - 80)

    def placed(xs: Any, ys: Any) -> np.ndarray:
        across = np.interp(xs, (0, right), (plot.left, plot.right))
        return np.column_stack([across, np.interp(ys, (bottom, top), (plot.bottom, plot.top))])

    pen.text(title, (card.left + 18, card.top + 20), PLAIN, pen.theme.dim)
    pen.text(x_unit, (plot.centerx, plot.bottom + 27), SMALL, pen.theme.dim, "center")
    for tick, label in _ticks(bottom, top, plot.height // 23):
        rule = placed([0, right], [tick, tick]).round()
        pen.line(rule, pen.theme.rule)
        pen.text(label, (plot.left - 8, rule[0, 1]), SMALL, pen.theme.dim, "right")
    for tick, label in _ticks(0, right, min(right, plot.width // 48)):
        below = placed(tick, bottom)[0, 0], plot.bottom + 12
        pen.text(label, below, SMALL, pen.theme.dim, "center")
    return placed


def _ticks(low: float, high: float, most: float) -> list[tuple[float, str]]:
    """Return round values between the limits, each with its label."""
    found = MaxNLocator(max(int(most), 1), steps=[1, 2, 5, 10]).tick_values(low, high)
    ticks = [round(tick, 10) + 0.0 for tick in found if low <= tick <= high]
    return [(tick, f"{tick:,g}".replace("-", "−")) for tick in ticks]
