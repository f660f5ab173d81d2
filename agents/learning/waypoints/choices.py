"""The places that the policy may choose from: three distances in each of sixteen directions.

Distances are flown ones, round the buildings, and are multiples of the stride that would spend the
range and the samples together. So no choice collides, and none wastes a sample.
"""

import math

import numpy as np

from agents.routing.moves import FAR, OBSTACLE, UNREACHED, moves_from, way_down
from agents.routing.routes import Router
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.flight.survey import Survey

SECTORS = 16
STRIDES = (0.6, 1.0, 1.5)
RISES = (1, -1, *[0] * len(STRIDES))  # the change of layer of each choice in a direction
LONGEST_STRIDE = 0.2  # as a share of the map's side
NONE = -1
_NO_PENALTY = np.zeros((1, 1), np.float32)


class Choices:
    """The cells that a UAV may fly to next, and the ways there.

    Args:
        strides: The three distances, as multiples of the even stride.
        horizon: How far `moves` is worked out, in even strides.
        penalties: A grid of any size over the map. A cell with 1 there is as bad as one by a wall.

    Attributes:
        cells: Int (SECTORS, 3, 2) as [row, col], or NONE where a direction has no free cell at
            that distance. In a volume it is (SECTORS, 5, 2): each direction begins with a climb
            and a descent of one layer, with the shortest stride.
        moves: The moves that it takes to reach each cell, as `Router.moves_from` gives them.
        range_moves, stride: The useful range that is left, and the even stride, in moves.
        next_layers: For the layer above (0) and below (1), if it exists: the layer's number, the
            level moves to each of its cells, and its sampled cells.
    """

    def __init__(
        self,
        survey: Survey,
        strides: tuple[float, ...] = STRIDES,
        horizon: float = math.inf,
        penalties: np.ndarray = _NO_PENALTY,
    ) -> None:
        self.router, self._position = Router(survey), survey.position
        *layer, row, col = survey.position
        useful = LONGEST_STRIDE * max(survey.obstacles.shape[-2:]) * max(survey.samples_left, 1)
        self.range_moves = int(min(survey.reach_m / survey.cell_m, max(useful, 1)))
        self.stride = self.range_moves / max(survey.samples_left, 1)
        most = round(min(self.range_moves, horizon * max(self.stride, 1)))
        spare = self.range_moves
        if layer:
            most += self.router.climbs[layer[0]].max()
            spare = int(survey.reach_m / survey.cell_m)
        self.moves = self.router.moves_from([survey.position], max(most, 1))
        if survey.home is not None:  # a way out may have to be flown back
            back = moves_from(
                survey.obstacles, [survey.home], FAR, self.router.climbs, self._position
            )
            spare = min(spare, int(survey.reach_m / survey.cell_m - back[self._position]) // 2)
        lengths, longest = self.stride * np.array(strides), spare - survey.samples_left + 1
        level = self.moves[tuple(layer)]
        sampled = _samples_in(survey, *layer) if layer else survey.cells
        self.cells = ring_cells(level, sampled, row, col, lengths, longest, penalties)
        if layer:
            vertical = self._climbs_and_descents(survey, lengths[:1], longest)
            self.cells = np.concatenate([vertical, self.cells], 1)

    def _climbs_and_descents(self, survey: Survey, length: np.ndarray, longest: int) -> np.ndarray:
        own, row, col = survey.position
        cells, self.next_layers = np.full((SECTORS, 2, 2), NONE), {}
        for side, layer in enumerate((own + 1, own - 1)):
            if 0 <= layer < len(self.moves):
                cost, moves = int(self.router.climbs[own, side]), self.moves[layer]
                moves = np.where(moves >= cost, moves - cost, np.minimum(moves, UNREACHED))
                sampled = _samples_in(survey, layer)
                self.next_layers[side] = layer, moves, sampled
                if cost < longest:
                    ring = ring_cells(moves, sampled, row, col, length, longest - cost, _NO_PENALTY)
                    cells[:, side] = ring[:, 0]
        return cells

    def way_to(self, choice: int) -> np.ndarray:
        """The route to a choice, or only the UAV's own cell if that choice is not offered."""
        row, col = self.cells.reshape(-1, 2)[choice]
        if row == NONE:
            return np.array([self._position])
        layer = [own + RISES[choice % len(RISES)] for own in self._position[:-2]]
        return way_down(self.moves, (*layer, row, col), self.router.climbs)[::-1].copy()


def _samples_in(survey: Survey, layer: int) -> np.ndarray:
    return survey.cells[survey.cells[:, 0] == layer, 1:].copy()


@inlined
def bearing(down: float, right: float) -> float:
    """The direction of an offset in sectors, so that the middle of sector s lies at s."""
    return math.atan2(down, right) * SECTORS / math.tau


@kernel
def ring_cells(
    moves: np.ndarray,
    sampled: np.ndarray,
    row: int,
    col: int,
    lengths: np.ndarray,
    longest: int,
    penalties: np.ndarray,
) -> np.ndarray:
    """Int (SECTORS, len(lengths), 2): each sector's best unsampled cell at each length in moves.

    The best cell is near the sector's middle, far off in a straight line, and clear of walls.
    """
    rows, cols = moves.shape
    cells = np.full((SECTORS, len(lengths), 2), NONE, np.int64)
    taken = sampled[:, 0].astype(np.int64) * cols + sampled[:, 1]
    longest = _farthest(moves, row, col, min(longest, round(lengths[-1])))
    for ring in range(len(lengths)):
        length = max(min(round(lengths[ring]), longest), 1)
        least_costs = np.full(SECTORS, np.inf)
        for r in range(max(row - length, 0), min(row + length + 1, rows)):
            # A way of this length ends within a diamond, and on every other cell of a row.
            left, right = col - length + abs(r - row), col + length - abs(r - row)
            for c in range(max(left, left % 2), min(right + 1, cols), 2):
                if moves[r, c] != length:
                    continue
                angle, apart = bearing(r - row, c - col), math.sqrt((r - row) ** 2 + (c - col) ** 2)
                sector = round(angle) % SECTORS
                cost = abs(angle - round(angle)) - 2 * apart / length
                if cost >= least_costs[sector] or r * cols + c in taken:
                    continue
                cost += OBSTACLE in moves[max(r - 1, 0) : r + 2, max(c - 1, 0) : c + 2]
                cost += penalties[r * len(penalties) // rows, c * penalties.shape[1] // cols]
                if cost < least_costs[sector]:
                    least_costs[sector], cells[sector, ring] = cost, (r, c)
    return cells


@inlined
def _farthest(moves: np.ndarray, row: int, col: int, limit: int) -> int:
    """The most moves to any cell, or `limit` if that is less."""
    farthest = 0
    for r in range(max(row - limit, 0), min(row + limit + 1, moves.shape[0])):
        for c in range(max(col - limit, 0), min(col + limit + 1, moves.shape[1])):
            farthest = max(farthest, moves[r, c])
        if farthest >= limit:
            return limit
    return farthest
