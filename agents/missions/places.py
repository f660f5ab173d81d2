"""An airspace reduced to some hundred places, as the planners' search takes it."""

import itertools
import math
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import shapely
from scipy import sparse

from agents.missions.airspace import Airspace
from agents.missions.geofence import HOME
from agents.planning.graph import Graph, graph_of
from uavradio_env.fieldwork.mission_files import level_runs

PLACES = 400  # at one height. Several have more between them, and fewer each
LONGEST_LEG_M = 850  # PX4 before 1.14 refuses a leg of over 900 m (MIS_DIST_WPS)


class Places:
    """Home, and then by height one node in each square of `area` that the range can reach.

    `graph` holds the cheapest ways from place to place, whose costs are metres of level flight.
    """

    def __init__(self, airspace: Airspace, area: shapely.Geometry, range_m: float) -> None:
        is_inside = shapely.contains_xy(area, *airspace.nodes.T) & airspace.nodes.any(1)
        usable = np.flatnonzero(is_inside & (2 * airspace.from_home_m <= range_m))
        if not len(usable):
            raise ValueError(
                "The range is too short to climb, reach the area round the obstacles and come back."
                f" The area is {area.distance(HOME):,.0f} m from the home point."
            )
        most = int(PLACES * math.sqrt(len(airspace.heights_m)))
        kept, self.spacing_m = thinned(airspace.points(usable), most)
        self.nodes = np.append(0, usable[kept])
        self.points = airspace.points(self.nodes)
        self.graph = _graph(airspace.links, self.nodes)
        self.climbs_m = airspace.climbs_m[airspace.layers[self.nodes]]
        self._leg = cache(airspace.leg)

    def corners(self, passed: np.ndarray) -> np.ndarray:
        """Return the places passed at which the way bends by over half a square, or climbs."""
        numbered, kept = np.column_stack([self.points[passed, :2], range(len(passed))]), set()
        for run in level_runs(self.points[passed, 2]):
            kept |= {run.start, run.stop - 1}
            if run.stop - run.start > 2:
                line = shapely.LineString(numbered[run])
                line = line.simplify(self.spacing_m / 2, preserve_topology=False)
                kept |= {round(one[2]) for one in line.coords}
        return passed[sorted(kept)]

    def route(self, passed: np.ndarray) -> np.ndarray:
        """Return the (k, 3) waypoints of a flight that passes these places."""
        return joined(self._leg, self.nodes[self.corners(passed)].tolist())


def joined(leg: Callable[[int, int], np.ndarray], nodes: Iterable[int]) -> np.ndarray:
    """Return the (k, 3) waypoints through these nodes, from above the take-off to the landing."""
    ground = np.zeros((1, 3))
    legs = [leg(*pair) for pair in itertools.pairwise([0, *nodes, 0])]
    points = np.concatenate([ground, *legs, ground])
    points = points[np.append(True, np.diff(points, axis=0).any(1))]
    rises = np.sign(np.diff(points[:, 2]))
    points = points[1:-1][rises[:-1] * rises[1:] <= 0]  # a climb does not pause on its way
    parts = np.ceil(np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1) / LONGEST_LEG_M)
    pieces = zip(points[:-1], points[1:], np.maximum(parts, 1).astype(int), strict=True)
    return np.concatenate([*(np.linspace(*one, endpoint=False) for one in pieces), points[-1:]])


def thinned(points: np.ndarray, most: int) -> tuple[np.ndarray, float]:
    """Keep up to `most` of (n, 3) points: at each height, the most central in each square.

    It returns their indices, and the squares' side.
    """
    ground, layers = points[:, :2] - points[:, :2].min(0), np.unique(points[:, 2], True, True)[2]
    side = max(ground.max() / most, 1)
    while True:
        squares, within = np.divmod(ground, side)
        labels = (layers * 2 * most + squares[:, 0]) * 2 * most + squares[:, 1]
        if len(np.unique(labels)) <= max(most, layers.max() + 1):
            order = np.linalg.norm(within - side / 2, axis=1).argsort(kind="stable")
            return order[np.unique(labels[order], return_index=True)[1]], side
        side *= 1.1


def _graph(links: sparse.csr_array, nodes: np.ndarray) -> Graph:
    """Return the graph of the places, which are linked where their nearest nodes touch."""
    away_m, _, sources = sparse.csgraph.dijkstra(links, True, nodes, True, min_only=True)
    place_of = np.zeros(links.shape[0], int)
    place_of[nodes] = range(len(nodes))
    pairs = links.tocoo()
    is_reached = np.isfinite(away_m[pairs.row])
    one, other = pairs.row[is_reached], pairs.col[is_reached]
    lengths_m = away_m[one] + pairs.data[is_reached] + away_m[other]
    return graph_of(len(nodes), place_of[sources[one]], place_of[sources[other]], lengths_m)
