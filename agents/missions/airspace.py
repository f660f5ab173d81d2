"""Where a flight may go at each of its heights, and the cheapest paths through that.

A flight is level, or climbs or descends straight. Points are metres east and north of home.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import shapely
from scipy import sparse
from scipy.spatial import KDTree

from agents.missions.geofence import HOME

LATTICE_POINTS = 3000
NEIGHBOURS = 14
MOST_CORNERS = 200_000
SPARE_M = 0.1  # covers the rounding of degrees
FENCE_ROOM_M = 1.0  # that a return keeps. The home point itself may have little more
CHANGE_M = 15.0  # what the search adds for each change of height, which halts the UAV twice
LEAST_SHAFT = 4  # in squares of the clearance: a smaller opening among the roofs is not entered


def open_regions(
    allowed: shapely.Geometry,
    obstacles: np.ndarray,
    lowest_m: np.ndarray,
    heights_m: Sequence[float],
    clearance_m: float,
) -> list[shapely.Geometry]:
    """Return, for each rising height, what keeps the clearance and can be reached from home.

    `lowest_m` is the least height at which each obstacle may be passed over. Each region lies
    within the next one up, so a climb from any point is clear.
    """
    free = allowed.buffer(-SPARE_M, join_style="mitre")
    regions = []
    for above_m, height_m in itertools.pairwise([math.inf, *heights_m[::-1]]):
        in_the_way = obstacles[(height_m < lowest_m) & (lowest_m <= above_m)]
        parts = shapely.get_parts(free - _widened(in_the_way, clearance_m))
        has_home = shapely.covers(parts, HOME)
        # However low a building is, it is in the way of the take-off.
        if not has_home.any() or shapely.dwithin(obstacles, HOME, clearance_m + SPARE_M).any():
            raise ValueError(
                f"The home point lacks room for {clearance_m:g} m of clearance from the obstacles "
                "and the area's holes. Move it, or lower --clearance-m."
            )
        is_shaft = (shapely.area(parts) > LEAST_SHAFT * clearance_m**2) & (above_m < math.inf)
        regions.append(free := shapely.multipolygons(parts[has_home | is_shaft]))
    return regions[::-1]


def in_sight_of_home(
    fence: shapely.Polygon, obstacles: np.ndarray, clearance_m: float
) -> shapely.Geometry:
    """Return where the straight line home stays within the fence, and keeps the clearance."""
    free = fence.buffer(-FENCE_ROOM_M, join_style="mitre") - _widened(obstacles, clearance_m)
    parts = shapely.get_parts(shapely.orient_polygons(free))
    parts = parts[shapely.contains_xy(parts, 0, 0)]
    corners, ring_of = shapely.get_coordinates(shapely.get_rings(parts), return_index=True)
    edges = np.stack([corners[:-1], corners[1:]], 1)[np.diff(ring_of) == 0]
    edges = edges[np.linalg.det(edges) > 0]  # those that home sees from the free side
    rays = edges / np.linalg.norm(edges, axis=2, keepdims=True)
    middles = rays.sum(1, keepdims=True) / np.linalg.norm(rays.sum(1), axis=1)[:, None, None]
    beyond = fence.length * np.concatenate([rays, middles], 1)
    shadows = shapely.convex_hull(shapely.multipoints(np.concatenate([edges, beyond], 1)))
    return shapely.union_all(parts) - shapely.union_all(shadows)


class Airspace:
    """A graph of home at the lowest height (node 0), a lattice, and the regions' corners.

    `vertical_cost` is that of a metre's climb or descent, in metres of level flight.
    """

    def __init__(
        self, regions: list[shapely.Geometry], heights_m: Sequence[float], vertical_cost: float
    ) -> None:
        self.regions, self.heights_m = regions, np.array(heights_m, float)
        self.climbs_m = vertical_cost * self.heights_m + CHANGE_M * np.arange(len(regions))
        shapely.prepare(self.regions)
        self.nodes, self.layers, self.links = self._network()
        self.from_home_m = sparse.csgraph.dijkstra(self.links, indices=0)

    def points(self, nodes: np.ndarray) -> np.ndarray:
        """Return the nodes' (n, 3) metres east, north and up."""
        return np.column_stack([self.nodes[nodes], self.heights_m[self.layers[nodes]]])

    def leg(self, start: int, end: int) -> np.ndarray:
        """Return the (k, 3) corners of the cheapest way between two nodes."""
        ends, layer = np.array([start, end]), self.layers[start]
        if layer == self.layers[end] and self._is_clear(layer, *self.nodes[ends, None]).all():
            return self.points(ends)
        predecessors = sparse.csgraph.dijkstra(self.links, True, end, True)[1]
        path = [start]
        while path[-1] != end:
            path.append(predecessors[path[-1]])
        runs = np.split(path, np.flatnonzero(np.diff(self.layers[path])) + 1)
        return self.points(np.concatenate([self._straightened(run) for run in runs]))

    def _straightened(self, path: np.ndarray) -> np.ndarray:
        """Drop every node of a level path that a straight line can skip."""
        kept, points = [0], self.nodes[path]
        while kept[-1] < len(path) - 1:
            ahead = np.arange(kept[-1] + 1, len(path))
            starts = points[[kept[-1]] * len(ahead)]
            is_clear = self._is_clear(self.layers[path[0]], starts, points[ahead])
            kept.append(int(ahead[is_clear].max(initial=ahead[0])))
        return path[kept]

    def _is_clear(self, layer: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return shapely.covers(self.regions[layer], shapely.linestrings(np.stack([starts, ends], 1)))

    def _network(self) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
        """Return the nodes' points and layers, and the cost of each link, both ways."""
        west, south, east, north = self.regions[-1].bounds
        box = (east - west) * (north - south)
        count = LATTICE_POINTS / math.sqrt(len(self.regions))
        step = math.sqrt(max(self.regions[-1].area, box / 100) / count)
        lattice = np.mgrid[west + step / 2 : east : step, south + step / 2 : north : step]
        lattice = np.concatenate([[(0, 0)], lattice.reshape(2, -1).T])
        nodes, layers, pairs = np.empty((0, 2)), list[int](), []
        below = np.full(len(lattice), -1)  # the node of each lattice point in the last layer
        for layer, region in enumerate(self.regions):
            is_inside = shapely.intersects_xy(region, *lattice.T)
            points, level = self._level_network(layer, lattice[is_inside], step)
            here = np.where(is_inside, len(nodes) + is_inside.cumsum() - 1, -1)
            pairs += [len(nodes) + level, np.column_stack([below, here])[(below >= 0) & is_inside]]
            nodes, below = np.concatenate([nodes, points]), here
            layers += [layer] * len(points)
        one, other = np.concatenate(pairs).T.astype(np.int32)
        climbs_m = self.climbs_m[layers]
        metres = np.linalg.norm(nodes[one] - nodes[other], axis=1) + 1e-9
        metres += np.abs(climbs_m[one] - climbs_m[other])
        links = sparse.csr_array((metres, (one, other)), shape=(len(nodes),) * 2)
        return nodes, np.array(layers), (links + links.T).tocsr()

    def _level_network(
        self, layer: int, lattice: np.ndarray, step_m: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a layer's points, which begin with the lattice's, and the linked pairs."""
        inset = shapely.segmentize(
            self.regions[layer].buffer(-0.01, join_style="mitre"), 2 * step_m
        )
        rings = shapely.get_rings(shapely.get_parts(inset))
        rims, ring_of = shapely.get_coordinates(rings, return_index=True)
        if len(rims) > MOST_CORNERS:
            raise ValueError(
                f"The obstacles have over {MOST_CORNERS:,} corners. Take a smaller area."
            )
        rims, node_of = np.unique(rims, axis=0, return_inverse=True)
        nodes, node_of = np.concatenate([lattice, rims]), node_of.ravel() + len(lattice)

        near = KDTree(nodes).query(nodes, range(1, min(NEIGHBOURS + 1, len(nodes)) + 1))[1]
        along = np.flatnonzero(np.diff(ring_of) == 0)
        pairs = [
            np.column_stack([near[:, :1].repeat(near.shape[1], 1).ravel(), near.ravel()]),
            node_of[np.column_stack([along, along + 1])],
        ]
        keys = np.unique(np.sort(np.concatenate(pairs)) @ (len(nodes), 1))
        one, other = np.divmod(keys, len(nodes))
        is_clear = (one != other) & self._is_clear(layer, nodes[one], nodes[other])
        return nodes, np.column_stack([one, other])[is_clear]


def _widened(obstacles: np.ndarray, clearance_m: float) -> shapely.Geometry:
    slack = clearance_m / 20  # buys simpler outlines
    joined = shapely.simplify(shapely.get_parts(shapely.union_all(obstacles)), slack)
    style = {"cap_style": "square", "join_style": "mitre", "mitre_limit": 1.5}
    return shapely.union_all(shapely.buffer(joined, clearance_m + slack + SPARE_M, **style))
