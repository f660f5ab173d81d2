"""Cities like RadioMapSeer's: districts of blocks, built on in several styles, turned and bent."""

import bisect
import cmath
import itertools
import math
from dataclasses import dataclass

import numpy as np

from uavradio_env.compiled.jit import kernel
from uavradio_env.simulation.cities import buildings, raster
from uavradio_env.simulation.cities.streets import (
    Grain,
    Polygon,
    Street,
    bounds,
    cut,
    cut_into_blocks,
    inset,
)

SIDE = 256
PLOT_RADIUS_M = 230.0
VISIBLE_RADIUS_M = 185.0
ALONG_A_STREET = np.linspace(0, 1, 24)
GAP_M = 1.6
MIN_BUILT_SHARE, MIN_DENSE_SHARE = 0.04, 0.24
# In RadioMapSeer the walls that stop the signal lie half a cell right of and above the mask's.
WALL_OFFSET = 0.5 - 0.5j
# Its outlines have their corners on whole metres, so walls often pass through a cell's very centre.
# This decides such cells as RadioMapSeer does.
TIE_BREAK = -1e-4 + 2e-4j
BEVEL_M = 2.0

flatten = itertools.chain.from_iterable

STYLES = (
    buildings.houses,
    buildings.terraces,
    buildings.slabs,
    buildings.halls,
    buildings.scattered,
)
# For each kind of district: how common it is, its blocks' depth, and the share of each style.
DISTRICTS = (
    (0.46, (48, 72), (0.86, 0.02, 0.03, 0.04, 0.05)),
    (0.18, (52, 95), (0.10, 0.65, 0.08, 0.09, 0.08)),
    (0.13, (65, 120), (0.10, 0.10, 0.60, 0.05, 0.15)),
    (0.23, (70, 140), (0.08, 0.10, 0.08, 0.40, 0.34)),
)


@dataclass(frozen=True)
class City:
    """A city's (H, W) grids. They are boolean, but for the heights."""

    blocked: np.ndarray  # the buildings as the published mask shows them
    walls: np.ndarray  # the same buildings where the signal meets them
    roads: np.ndarray | None
    cell_m: float = 1.0
    heights_m: np.ndarray | None = None  # also of buildings that are lower than the receiver


def generate_city(rng: np.random.Generator, side: int = SIDE, is_dense: bool = False) -> City:
    """Draw a city of `side` × `side` cells of 1 m, with offset walls and enough buildings."""
    while True:
        city = _draft_city(rng, side, is_dense)
        if city.blocked.mean() >= (MIN_DENSE_SHARE if is_dense else MIN_BUILT_SHARE):
            return city


def _draft_city(rng: np.random.Generator, side: int, is_dense: bool) -> City:
    """A smaller city is the middle of one of the usual size, and a larger one has a larger plot."""
    blocked, walls, roads = (np.zeros((side, side), bool) for _ in range(3))
    scale = max(side / SIDE, 1.0)
    near_north = rng.random() < 0.15  # many real towns are laid out by the compass
    angle = rng.normal(0, 0.04) if near_north else rng.uniform(0, math.pi / 2)
    turn = cmath.rect(1, angle + math.pi / 2 * rng.integers(4))
    bend = rng.uniform(1e-3, 3.8e-3) / scale if rng.random() < 0.3 else 1e-6

    streets: list[Street] = []
    kind = _pick([district[0] for district in DISTRICTS], rng)
    open_share = (0.1 if is_dense else 0.75) * rng.random() ** 2
    size_m = 11 + 14 * rng.random() ** 1.2
    for district in _districts(streets, scale, rng):
        if rng.random() < 0.25:
            kind = _pick([district[0] for district in DISTRICTS], rng)
        if rng.random() < 0.22 * open_share:
            continue
        _, depths_m, style_shares = DISTRICTS[kind]
        depth_m = rng.uniform(*depths_m)
        grain = Grain(depth_m, depth_m * rng.uniform(1.4, 3), 0.16 * rng.random() ** 2)
        setback_m = rng.uniform(2.5, 6 if is_dense else 9)
        for block in cut_into_blocks(district, grain, VISIBLE_RADIUS_M * scale, streets, rng):
            kerb = np.array(block)
            if rng.random() < 0.7 * open_share or not _is_in_view(kerb, turn, bend, side):
                continue
            if not (plot := inset(block, setback_m)):
                continue
            style = STYLES[_pick(style_shares, rng)]
            proposed = list(style(plot, size_m * rng.uniform(0.85, 1.2), rng))
            parts = np.fromiter(flatten(flatten(proposed)), complex).reshape(-1, 4)
            counts = np.fromiter(map(len, proposed), np.int64)
            _build(blocked, walls, parts, counts, kerb, setback_m - 1.5, turn, bend)
    for start, end in streets:
        points = start + (end - start) * ALONG_A_STREET
        raster.trace(roads, _to_grid(points, turn, bend, side))
    return City(blocked, walls, roads)


def _districts(streets: list[Street], scale: float, rng: np.random.Generator) -> list[Polygon]:
    """The plot, divided by up to three main roads for each plot of the usual size."""
    districts = [[PLOT_RADIUS_M * scale * way for way in (-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)]]
    for _ in range(round(rng.integers(1, 4) * scale**2)):
        angle = rng.uniform(0, math.pi) if rng.random() < 0.5 else rng.integers(2) * math.pi / 2
        through = complex(*rng.uniform(-100, 100, 2))
        divided = districts.pop(rng.integers(len(districts)))
        if scale > 1:  # most districts lie far from the middle
            through += sum(divided) / len(divided)
        districts += cut(divided, through, cmath.rect(1, angle), streets)
    return districts


def _pick(shares: list[float] | tuple[float, ...], rng: np.random.Generator) -> int:
    return bisect.bisect(list(itertools.accumulate(shares[:-1])), rng.random())


@kernel
def _to_grid(points: np.ndarray, turn: complex, bend: float, side: int) -> np.ndarray:
    """Bend the plan round a centre 1 / `bend` metres away, which keeps its right angles."""
    placed = np.empty(len(points), np.complex128)
    for index, point in enumerate(points):
        bent = 1j / bend - 1j * (1 / bend - point.imag) * cmath.rect(1.0, bend * point.real)
        placed[index] = bent * turn + (side - 1) / 2 * (1 + 1j)
    return placed


def _is_in_view(polygon: np.ndarray, turn: complex, bend: float, side: int) -> bool:
    low, high = bounds(_to_grid(polygon, turn, bend, side).tolist(), 1)
    bulge = 4000 * bend  # edges curve
    return min(high.real, high.imag) > -bulge and max(low.real, low.imag) < side + bulge


@kernel
def _build(
    blocked: np.ndarray,
    walls: np.ndarray,
    parts: np.ndarray,
    counts: np.ndarray,
    kerb: np.ndarray,
    setback_m: float,
    turn: complex,
    bend: float,
) -> None:
    """Build on a block. Each building is the next `count` of the (n, 4) parts.

    Those of its parts that keep the setback are added, unless one of them meets a neighbour.
    """
    outlines, end = np.empty_like(parts), 0
    for count in counts:
        end += count
        kept = 0
        for index in range(end - count, end):
            if raster.within(parts[index], kerb, setback_m):
                for corner, point in enumerate(_to_grid(parts[index], turn, bend, len(blocked))):
                    outlines[kept, corner] = point
                if raster.touches(blocked, outlines[kept], GAP_M):
                    kept = 0
                    break
                kept += 1
        for index in range(kept):
            outline = outlines[index]
            if kept == 1 and outline[0].real % 1 < 0.5:  # about every other plain house
                outline = _bevelled(outline)
            for corner, point in enumerate(outline):
                whole = complex(math.floor(point.real), math.floor(point.imag))
                outline[corner] = whole + (0.5 + 0.5j + TIE_BREAK)
            raster.fill(blocked, outline)
            for corner in range(len(outline)):
                outline[corner] += WALL_OFFSET
            raster.fill(walls, outline)


@kernel
def _bevelled(outline: np.ndarray) -> np.ndarray:
    """With its upper right corner cut off, as many of RadioMapSeer's are."""
    corner, count = 0, len(outline)
    for index in range(count):
        if (outline[index] * (1 + 1j)).real > (outline[corner] * (1 + 1j)).real:
            corner = index
    cut = np.empty(count + 1, np.complex128)
    for index in range(count + 1):
        cut[index] = outline[(corner + index) % count]
    for end, neighbour in ((0, 1), (count, count - 1)):
        along = cut[neighbour] - cut[end]
        cut[end] += along * BEVEL_M / abs(along) * (0.5 + 0.5 * (abs(along.real) > abs(along.imag)))
    return cut
