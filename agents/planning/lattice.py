"""A map or volume reduced to about a thousand places, with the shortest paths between them."""

import math
from collections import deque
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from skimage.segmentation import watershed

from agents.planning.graph import graph_of
from agents.routing.budget import climbs_of
from agents.routing.moves import FAR, moves_from, step_down
from agents.routing.plan import by_a_wall
from agents.routing.routes import without_yards
from uavradio_env.compiled.jit import kernel
from uavradio_env.flight.survey import Survey

SQUARES = 32  # along the map's longer side
LAYERS = 4  # of a volume, at most. They share the places
KEPT = 32  # the latest lattices, of about 5 MB each
NO_HOME = -1


class Lattice:
    """One place in each square that has a cell to map. Those that the UAV cannot reach are kept,
    because they too must be mapped. A place lies as near as it can to the share `aim` of the way
    across its square.

    `graph` holds the shortest paths, `moves[a, b]` is the length of one in cells, and
    `nearest[row, col]` is the place that a reachable cell belongs to. In a volume, a climb and a
    descent each cost the mean of the two, and `heights` is that from the lowest layer.
    """

    def __init__(self, survey: Survey, aim: float = 0.5) -> None:
        self._blocked, self._obstacles, self.aim = _unmapped(survey), survey.obstacles, aim
        obstacles = survey.obstacles
        self._climbs = climbs_of(survey)
        gaps = (self._climbs[:-1, 0] + self._climbs[1:, 1] + 1) // 2
        climbs = np.column_stack([np.append(gaps, 0), np.append(0, gaps)])
        is_reachable = moves_from(obstacles, [survey.position], FAR, climbs) >= 0
        layers = min(len(climbs), LAYERS)
        self.spacing = math.ceil(max(obstacles.shape[-2:]) / int(SQUARES / math.sqrt(layers)))
        find = _places if obstacles.ndim == 2 else _layered_places
        self.cells, self.areas = find(self._blocked, is_reachable, self.spacing, aim)
        self.reachable = np.flatnonzero(is_reachable[tuple(self.cells.T)])
        self.heights = climbs[:, 1].cumsum()[self.cells[:, :-2].sum(1)]

        sources = self.cells[self.reachable]
        moves = moves_from(obstacles, sources, FAR, climbs)
        marks = np.zeros(obstacles.shape, np.int32)
        marks[tuple(sources.T)] = self.reachable + 1
        if obstacles.ndim == 2:
            self.nearest = watershed(moves, marks, mask=is_reachable) - 1
        else:  # a watershed would leak between the layers
            self.nearest = _spread(marks, moves, climbs, moves.argsort(None)) - 1
        self.graph = graph_of(len(self.cells), *_links(self.nearest, moves, gaps))
        self.moves, _ = self.graph

    @cached_property
    def of_square(self) -> np.ndarray:
        """The reachable place that is nearest to each square."""
        squares = np.moveaxis(np.indices(self.cells.max(0) // self.spacing + 1), 0, -1)
        tree = KDTree(self.cells[self.reachable] / self.spacing)
        return self.reachable[tree.query(squares + self.aim)[1]]

    def start_and_home(self, survey: Survey) -> tuple[int, int]:
        """The place where the UAV is, and the one where it must end or else NO_HOME."""
        home = NO_HOME if survey.home is None else self.nearest[survey.home]
        return int(self.nearest[survey.position]), int(home)

    def is_of(self, survey: Survey) -> bool:
        """Whether this lattice serves the survey's site and rules, from where its UAV is."""
        known = self._obstacles, self._blocked, self._climbs
        pairs = zip((survey.obstacles, _unmapped(survey), climbs_of(survey)), known, strict=True)
        return all(np.array_equal(*pair) for pair in pairs) and self.nearest[survey.position] >= 0


def _unmapped(survey: Survey) -> np.ndarray:
    """The cells that are neither read nor scored."""
    return survey.blocked if survey.site.readable is None else ~survey.site.readable


_latest: deque[Lattice] = deque(maxlen=KEPT)


def lattice_of(survey: Survey, aim: float = 0.5) -> Lattice:
    """The survey's lattice, which is made only if none of the latest ones serves."""
    found = next((one for one in _latest.copy() if one.aim == aim and one.is_of(survey)), None)
    if found is None:
        _latest.appendleft(found := Lattice(survey, aim))
    return found


def _places(
    blocked: np.ndarray, is_reachable: np.ndarray, spacing: int, aim: float
) -> tuple[np.ndarray, np.ndarray]:
    """The best free cell of each square, and how many it has."""
    free = np.argwhere(~blocked)
    squares = free // spacing @ (SQUARES, 1)
    off_centre = np.square(free % spacing / spacing - aim).sum(1)
    order = np.lexsort((off_centre, by_a_wall(blocked)[~blocked], ~is_reachable[~blocked], squares))
    _, first, areas = np.unique(squares[order], return_index=True, return_counts=True)
    return free[order[first]], areas


def _layered_places(
    blocked: np.ndarray, is_reachable: np.ndarray, spacing: int, aim: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each group of layers is stood for by its middle one, of those that can be reached."""
    cells, areas, is_open = [], [], without_yards(is_reachable)
    for group in np.array_split(np.arange(len(blocked)), min(len(blocked), LAYERS)):
        some = [layer for layer in group if is_reachable[layer].any()] or group
        layer = some[len(some) // 2]
        places, counts = _places(blocked[layer], is_open[layer], spacing, aim)
        cells.append(np.insert(places, 0, layer, 1))
        areas.append(counts * len(group))
    return np.concatenate(cells), np.concatenate(areas)


@kernel
def _spread(
    marks: np.ndarray, moves: np.ndarray, climbs: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """Each cell takes the mark of the one that it was reached from, in this flat order."""
    _, rows, cols = moves.shape
    for flat in order:
        cell = flat // (rows * cols), flat // cols % rows, flat % cols
        if moves[cell] > 0:
            marks[cell] = marks[step_down(moves, climbs, cell, 0)[0]]
    return marks


def _links(nearest: np.ndarray, moves: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """(3, n): two places and the moves between them, wherever their cells touch.

    So no passage is too narrow to be found.
    """
    links = []
    for axis, step in enumerate((gaps[:, None, None], 1, 1)[-moves.ndim :]):
        one, other = ((slice(None),) * axis + (part,) for part in np.s_[:-1, 1:])
        touch = (nearest[one] != nearest[other]) & (nearest[one] >= 0) & (nearest[other] >= 0)
        lengths = moves[one] + step + moves[other]
        links.append([nearest[one][touch], nearest[other][touch], lengths[touch]])
    return np.hstack(links)
