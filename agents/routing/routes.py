"""Routes round and over buildings. A route is an (n, 2) or (n, 3) array of every cell flown."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy import ndimage

from agents.routing.budget import climbs_of, length_m
from agents.routing.moves import FAR, Cell, moves_from, way_down
from agents.routing.teamwork import territory
from uavradio_env.flight.point_mass import CELLS_PER_STEP
from uavradio_env.flight.survey import Survey

OVERSHOOT = 1.02
YARD = 0.2  # a part of a layer with less than this share of its largest part's cells


class Router:
    """Joins points by shortest ways, within the region that the UAV can reach.

    A route's cost includes its turns and the way home. In a team, `reachable` holds only the cells
    of the UAV's own territory.
    """

    def __init__(self, survey: Survey) -> None:
        self._survey, self.range_m = survey, survey.range_left_m
        self.climbs = climbs_of(survey)

    @cached_property
    def reachable(self) -> np.ndarray:
        regions, _ = ndimage.label(~self._survey.obstacles)
        connected = regions == regions[self._survey.position]
        own = connected & territory(self._survey)
        return np.argwhere(without_yards(own if own.any() else connected))

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest [row, col] that is `reachable`."""
        return self.reachable[:, -2:].min(0), self.reachable[:, -2:].max(0)

    def moves_from(self, cells: Sequence[Cell] | np.ndarray, most: int = FAR) -> np.ndarray:
        return moves_from(self._survey.obstacles, cells, most, self.climbs)

    def way_out(self, moves: np.ndarray, flat: int | np.intp) -> np.ndarray:
        """The way from the source of `moves` to the cell with this flat index."""
        cell = np.array(np.unravel_index(flat, moves.shape))
        return way_down(moves, cell, self.climbs)[::-1].copy()

    def way(self, start: Cell, end: Cell) -> np.ndarray:
        """A way that is shortest in one direction is so in the other, whatever the climbs cost."""
        moves = moves_from(self._survey.obstacles, [end], FAR, self.climbs, start)
        if moves[tuple(start)] < 0:
            raise ValueError(f"There is no way from {start} to {end}. Call reset() on a new map.")
        return way_down(moves, start, self.climbs)

    def through(self, points: Iterable[Sequence[float]]) -> np.ndarray:
        """From the UAV through the reachable cell nearest to each point, in its layer if it can."""
        layers, nearest = self.reachable[:, :-2].sum(1), []
        known, first = np.unique(layers, return_index=True)
        parts = np.split(self.reachable, first[1:])
        for *layer, row, col in points:
            cells = parts[np.abs(known - sum(layer)).argmin()]
            nearest.append(cells[np.argmin((cells[:, -2] - row) ** 2 + (cells[:, -1] - col) ** 2)])
        return self.joining(nearest)

    def joining(self, cells: Iterable[Cell]) -> np.ndarray:
        """The route from the UAV through each of these reachable cells."""
        parts = [np.array([self._survey.position])]
        for cell in cells:
            parts.append(self.way(parts[-1][-1], cell))
        return np.concatenate([parts[0], *(part[1:] for part in parts[1:])])

    def homeward(self, route: np.ndarray) -> np.ndarray:
        """The route with the way home added, if the flight must end there."""
        if self._survey.home is None:
            return route
        return np.concatenate([route, self.way(route[-1], self._survey.home)[1:]])

    def cost_m(self, route: np.ndarray) -> float:
        """The range that a route spends, with its turns and the way home."""
        route = self.homeward(route)
        if self._survey.has_momentum:  # it cuts corners, but overshoots
            chords = np.diff([*route[::CELLS_PER_STEP], route[-1]], axis=0)
            return OVERSHOOT * np.hypot(*chords.T).sum() * self._survey.cell_m
        moves = np.diff(route, axis=0)
        right_angles = (1 - (moves[1:] * moves[:-1]).sum(1)).sum() + 2  # it may first turn round
        return length_m(route, self._survey) + right_angles * self._survey.rules.turn_cost_m

    def affordable(self, route: np.ndarray) -> np.ndarray:
        """As much of the route as the range pays for, and at least one move."""
        fits, too_long = 2, len(route) + 1
        while too_long - fits > 1:
            middle = (fits + too_long) // 2
            if self.cost_m(route[:middle]) <= self.range_m:
                fits = middle
            else:
                too_long = middle
        return route[:fits]


def without_yards(cells: np.ndarray) -> np.ndarray:
    """A volume's mask without each layer's small parts, which would cost a climb in and out."""
    kept = cells.copy()
    for layer in kept if kept.ndim == 3 else ():
        parts, _ = ndimage.label(layer)
        sizes = np.bincount(parts[layer], minlength=1)
        layer &= sizes[parts] >= YARD * sizes.max()
    return kept
