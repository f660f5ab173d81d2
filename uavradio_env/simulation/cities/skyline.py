"""Cities with heights: districts of suburbs, old town and towers, as a grid of highest roofs."""

import cmath
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from uavradio_env.simulation.cities import buildings, raster
from uavradio_env.simulation.cities.streets import (
    Grain,
    Polygon,
    bounds,
    cut,
    cut_into_blocks,
    inset,
)

Range = tuple[float, float]
Part = tuple[Polygon, float]  # a quadrilateral of a building, and its height in metres
Style = Callable[[Polygon, float, np.random.Generator], Iterator[buildings.Building]]

DISTRICT_SIDE_M = 420.0
FOREIGN_SHARE = 0.12  # of districts, which are of another kind than their city
OVERHANG = 0.3  # a cell holds a roof that comes this near its centre, in cells


@dataclass(frozen=True)
class District:
    """A kind of district. Each one draws its own value from every range."""

    share: float  # of cities
    styles: tuple[Style, ...]  # each block draws one
    block_depth_m: Range
    half_street_m: Range
    skew_rad: float
    frontage_m: Range
    roof_m: Range  # the median
    roof_spread: Range  # the standard deviation of its logarithm
    open_share: Range  # of blocks, which are squares and parks
    tower_share: Range  # of blocks
    tower_m: Range
    tower_side_m: Range


DISTRICTS = {
    "old-town": District(
        share=0.62,
        styles=(buildings.closed_block,),
        block_depth_m=(45, 95),
        half_street_m=(2.5, 7.5),
        skew_rad=0.3,
        frontage_m=(13, 28),
        roof_m=(13, 21),
        roof_spread=(0.1, 0.28),
        open_share=(0.0, 0.2),
        tower_share=(0.0, 0.15),
        tower_m=(35, 100),
        tower_side_m=(6, 15),
    ),
    "towers": District(
        share=0.2,
        styles=(buildings.closed_block, buildings.slabs, buildings.halls, buildings.scattered),
        block_depth_m=(60, 110),
        half_street_m=(7, 13),
        skew_rad=0.05,
        frontage_m=(18, 30),
        roof_m=(14, 28),
        roof_spread=(0.25, 0.5),
        open_share=(0.0, 0.2),
        tower_share=(0.15, 0.6),
        tower_m=(45, 160),
        tower_side_m=(18, 38),
    ),
    "suburb": District(
        share=0.18,
        styles=(*[buildings.houses] * 4, buildings.terraces, buildings.slabs, buildings.halls),
        block_depth_m=(50, 90),
        half_street_m=(6, 11),
        skew_rad=0.15,
        frontage_m=(10, 17),
        roof_m=(7, 13),
        roof_spread=(0.15, 0.35),
        open_share=(0.0, 0.3),
        tower_share=(0.0, 0.1),
        tower_m=(22, 50),
        tower_side_m=(8, 20),
    ),
}


def generate_heights(
    rng: np.random.Generator, side: int, cell_m: float, kind: str = "any"
) -> np.ndarray:
    """The float32 (side, side) highest roofs in metres. `kind` is "any" or one of DISTRICTS."""
    heights_m, radius_m = np.zeros((side, side), np.float32), side * cell_m / math.sqrt(2)
    turn, middle = cmath.rect(1 / cell_m, rng.uniform(0, 2 * math.pi)), (side - 1) / 2 * (1 + 1j)
    usual = _any_district(rng) if kind == "any" else DISTRICTS[kind]
    for plot in _plots(radius_m, rng):
        district = _any_district(rng) if kind == "any" and rng.random() < FOREIGN_SHARE else usual
        depth_m = rng.uniform(*district.block_depth_m)
        half_street_m = rng.uniform(*district.half_street_m)
        grain = Grain(depth_m, depth_m * rng.uniform(1.2, 2.2), district.skew_rad * rng.random())
        build = _builder(district, rng)
        for block in cut_into_blocks(plot, grain, radius_m, [], rng):
            corners = [point * turn + middle for point in block]
            low, high = bounds(corners, 1)
            if min(high.real, high.imag) < 0 or max(low.real, low.imag) > side:
                continue
            if built := build(inset(block, half_street_m * rng.uniform(0.7, 1.3))):
                parts, roofs_m = map(np.array, zip(*built, strict=True))
                outlines = parts * turn + middle
                raster.raise_roofs(heights_m, outlines, roofs_m, np.array(corners), OVERHANG)
    return np.round(heights_m * 2) / 2


def _builder(district: District, rng: np.random.Generator) -> Callable[[Polygon], list[Part]]:
    """Draw a district's character, and return a function that builds on one of its blocks."""
    frontage_m = rng.uniform(*district.frontage_m)
    roof_m, spread = rng.uniform(*district.roof_m), rng.uniform(*district.roof_spread)
    open_share, tower_share = rng.uniform(*district.open_share), rng.uniform(*district.tower_share)

    def build(plot: Polygon) -> list[Part]:
        if not plot or rng.random() < open_share:
            return []
        style = district.styles[rng.integers(len(district.styles))]
        built = list(style(plot, frontage_m, rng))
        # A block's houses are more alike than a district's.
        spreads = 0.6 * rng.standard_normal() + 0.8 * rng.standard_normal(len(built)).clip(max=2)
        roofs_m = (roof_m * np.exp(spread * spreads)).tolist()
        if rng.random() < tower_share:
            built += buildings.landmark(plot, rng.uniform(*district.tower_side_m), rng)
            tower_m = math.exp(rng.uniform(*np.log(district.tower_m)))
            roofs_m += [tower_m, tower_m * rng.uniform(0.25, 0.55)]
        return [(part, top_m) for one, top_m in zip(built, roofs_m, strict=True) for part in one]

    return build


def _any_district(rng: np.random.Generator) -> District:
    kinds = list(DISTRICTS.values())
    return kinds[rng.choice(len(kinds), p=[kind.share for kind in kinds])]


def _plots(radius_m: float, rng: np.random.Generator) -> list[Polygon]:
    """The districts' ground, between avenues at any angle."""
    plots, pending = [], [[radius_m * way for way in (-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)]]
    while pending:
        plot = pending.pop()
        low, high = bounds(plot, 1)
        size = high - low
        if math.sqrt(size.real * size.imag) < DISTRICT_SIDE_M * rng.uniform(0.7, 1.5):
            plots.append(inset(plot, 12 * rng.random() ** 2))
            continue
        stray_m = rng.normal(0, 0.1 * min(size.real, size.imag), 2)
        through = sum(plot) / len(plot) + complex(*stray_m)
        angle = rng.normal(0, 0.5) + math.pi / 2 * (size.real > size.imag)
        pending += cut(plot, through, cmath.rect(1, angle), [])
    return [plot for plot in plots if plot]
