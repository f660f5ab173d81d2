"""Multipath in the streets: rays that reflect off walls and are diffracted at their corners.

Each cell hears its strongest ray. Relative to the power 1 m from the antenna, a ray that has run
s since its last corner, and L before it, has the power

    from the antenna   G R / s²
    from a corner      P₀ s₀ L R / ((e (s + s₀) + κ s s₀ / T) (s + L))

G is the antenna's gain and R the product of the reflectances on the way. P₀ is the power of the
strongest ray that meets the corner, after a run of s₀. T is a weighted sum of the squares of
Keller's two terms for the wedge, and a constant. So a corner passes 1 / e of the incident ray
along its shadow's edge, and follows the geometrical theory of diffraction far from it. In that
theory e is 4, and κ is 2πk.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined
from uavradio_env.compiled.stack import pop, push
from uavradio_env.simulation.map_physics.outlines import FIRST_CORNER, FREE, Outlines


class Multipath(NamedTuple):
    """The model's constants. The defaults are those of concrete at about 6 GHz."""

    reflections: int = 4  # the most of each that a ray may undergo
    diffractions: int = 2
    interactions: int = 5
    reflection_db: float = 8.0  # the loss head-on
    grazing: float = 1.0  # from 0, if that loss is the same at any angle, to 1, if it vanishes
    corner_db: float = 29.0  # κ, in 1 / m
    edge_db: float = 6.0  # e
    shadow_db: float = 0.0  # in T, the weight of the term that peaks on the shadow's edge,
    mirror_db: float = -8.0  # that of the term that peaks on a reflected beam's edge,
    even_db: float = -30.0  # and the constant
    floor_db: float = -153.0  # weaker rays are dropped
    margin_db: float = 40.0  # and so, for speed, are those this far below their cell's strongest


FIRST_RAYS, FAN_STEP_RAD = 64, 0.2
MOST_WAITING = 512
ALL_ROUND = np.ones(1)
# What a corner keeps of the strongest ray that met it
POWER, HEADING, RUN, LENGTH, BOUNCES, IS_NEW = range(6)


def multipath_gains(
    outlines: Outlines,
    transmitter: tuple[int, int],
    cell_m: float,
    constants: Multipath,
    pattern: np.ndarray = ALL_ROUND,
    flaws: np.ndarray | None = None,
) -> np.ndarray:
    """float32 (H, W) linear power, over that at 1 m. It is 0 where no ray arrives.

    Args:
        transmitter: A free cell.
        pattern: The antenna's linear gains at even steps of bearing, clockwise from north.
        flaws: (corners, 2): a gain in dB for each corner, and a turn of its lobes in radians.
    """
    power = np.zeros(outlines.cells.shape, np.float32)
    arrivals, waiting = np.zeros((len(outlines.corners), 6)), np.empty((MOST_WAITING, 10))
    reflection, corner, edge, shadow, mirror, even, floor, margin = (
        10 ** (value / 10) for key, value in constants._asdict().items() if key.endswith("_db")
    )
    # Lengths count cells from here on.
    laws = (
        (1 / reflection, float(constants.grazing), floor * cell_m**2, 1 / margin),
        (corner * cell_m, edge, shadow, mirror, even),
    )
    scene = (outlines.cells, outlines.walls, *laws, pattern, waiting, arrivals, power)
    sources, incident = np.array([[complex(*transmitter[::-1]), -1j, -1j]]), np.zeros((1, 6))
    for order in range(min(constants.diffractions, constants.interactions) + 1):
        left = constants.interactions - order
        _radiate(sources, incident, min(constants.reflections, left), *scene)
        lit = np.flatnonzero(arrivals[:, IS_NEW] * (arrivals[:, BOUNCES] < left))
        lit = lit[np.argsort(-arrivals[lit, POWER])]  # so that weak rays are dropped early
        sources, incident = outlines.corners[lit], arrivals[lit]
        arrivals[:, IS_NEW] = 0
        if flaws is not None:
            incident[:, POWER] *= 10 ** (flaws[lit, 0] / 10)
            incident[:, HEADING] += flaws[lit, 1]
    return power / np.float32(cell_m**2)


@in_place
def _radiate(
    sources: np.ndarray,
    incident: np.ndarray,
    most_bounces: int,
    cells: np.ndarray,
    walls: np.ndarray,
    law: tuple[float, ...],
    corner_law: tuple[float, ...],
    pattern: np.ndarray,
    waiting: np.ndarray,
    arrivals: np.ndarray,
    power: np.ndarray,
) -> None:
    """Follow a fan of rays from each source. A ray splits in two before it would miss a cell."""
    (rows, cols), (reflectance, grazing, floor, margin) = cells.shape, law
    kappa, on_edge, shadow, mirrored, even = corner_law
    for source in range(len(sources)):
        origin, face = sources[source, 0], sources[source, 1]
        before, length = incident[source, RUN], incident[source, LENGTH]
        spread = _turn(sources[source, 2] / face) if length else 2 * math.pi
        came = _turn(-cmath.rect(1.0, incident[source, HEADING]) / face)
        came = min(came, spread) if came < math.pi + spread / 2 else 0.0
        wedge = math.pi / spread
        edge, slope = math.cos(math.pi * wedge), (wedge * math.sin(math.pi * wedge)) ** 2
        strength = incident[source, POWER] * before * length if length else 1.0
        fan = int(spread / FAN_STEP_RAD) if length else FIRST_RAYS
        for first in range(fan):
            width = spread / fan
            angle = (first + 0.5) * width
            way = face * cmath.rect(1.0, angle)
            ray = (origin.imag, origin.real, way.imag, way.real, 0.0, width, angle, 1.0)
            count = push(waiting, 0, (*ray, strength, incident[source, BOUNCES]))
            while count:
                count -= 1
                y, x, south, east, run, width, angle, hand, gain, bounces = pop(waiting, count)
                # The power is top / ((base + rise × run) (run + length)).
                top, base, rise = gain, 0.0, 1.0
                if length:
                    direct = slope / ((edge - math.cos((angle - came) * wedge)) ** 2 + 1e-9)
                    mirror = slope / ((edge - math.cos((angle + came) * wedge)) ** 2 + 1e-9)
                    keller = shadow * direct + mirrored * mirror + even
                    base, rise = on_edge * before, on_edge + kappa * before / keller
                else:
                    top *= pattern[int(angle / spread * len(pattern)) % len(pattern)]

                # Step from the middle of one row, or column, to the next.
                is_steep = abs(south) > abs(east)
                stride, major = 1 / max(abs(south), abs(east)), y if is_steep else x
                ahead = (math.floor(major + 0.5) - major) / (south if is_steep else east)
                y, x, run = y + ahead * south, x + ahead * east, run + ahead
                down, across, split_at = south * stride, east * stride, 1 / (width * stride)
                while -0.5 < y < rows - 0.5 and -0.5 < x < cols - 0.5:
                    if run > split_at:
                        for side in (-0.25 * width, 0.25 * width):
                            keep = 1 - side * side / 2
                            start = (y + side * run * east, x - side * run * south)
                            way_on = (keep * south + side * east, keep * east - side * south)
                            rest = (run, width / 2, angle + hand * side, hand, gain, bounces)
                            count = push(waiting, count, (*start, *way_on, *rest))
                        break
                    r, c = np.uint32(y + 0.5), np.uint32(x + 0.5)
                    cell, far = cells[r, c], max(run, 0.9)
                    if cell == FREE or cell <= FIRST_CORNER:
                        heard, best = top / ((base + rise * far) * (far + length)), power[r, c]
                        if heard < max(floor, margin * best):
                            break
                        power[r, c] = max(best, heard)
                        corner = FIRST_CORNER - cell
                        if corner >= 0 and run > 1.5 and heard > arrivals[corner, POWER]:
                            met = (heard, math.atan2(south, east), run, run + length, bounces, 1.0)
                            for column in range(len(met)):
                                arrivals[corner, column] = met[column]
                    elif cell < 0:
                        break
                    else:
                        point, out = walls[cell, 0], walls[cell, 1]
                        gap = (y - point.imag) * out.imag + (x - point.real) * out.real
                        facing = south * out.imag + east * out.real
                        if gap < 0 and facing < 0:
                            if bounces >= most_bounces:
                                break
                            gain *= reflectance + (1 - reflectance) * grazing * (1 + facing) ** 4
                            start = (y - 2 * gap * out.imag, x - 2 * gap * out.real)
                            way_on = (south - 2 * facing * out.imag, east - 2 * facing * out.real)
                            rest = (run, width, angle, -hand, gain, bounces + 1)
                            count = push(waiting, count, (*start, *way_on, *rest))
                            break
                        if gap < -0.5:
                            break
                    y, x, run = y + down, x + across, run + stride


@inlined
def _turn(ratio: complex) -> float:
    """Its angle, from 0 to 2π."""
    return math.atan2(ratio.imag, ratio.real) % (2 * math.pi)
