"""A volume's site as the filter takes it: its roofs, and the transmitters that may stand there."""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from rme_models.filter_net.draws import SCATTERING
from rme_models.filter_net.squares import SQUARES
from rme_models.filter_net.tables import tables_on
from rme_models.volume_net.horizons import FRAME, framed, shades_from
from uavradio_env.devices import HOST
from uavradio_env.estimation.fields import nearest
from uavradio_env.maps.site import Site, read_only

# Quantiles of a transmitter's height above a roof, and above the ground
QUANTILES = (0, 0.15, 0.5, 0.75, 0.9, 1)
ON_ROOFS_M, ON_MASTS_M = (1.8, 2.6, 4, 5.5, 7, 20), (4, 7, 11, 14, 17, 45)
LOWEST_ROOF_M = 2.0
MOST_ABOVE_LAYER_M = 15.0  # of a roof that is known only by the layers that it blocks
BLOCKED_WEIGHT = np.float32(0.01)  # of a point in a square's mean


class Resolution(NamedTuple):
    """Candidates stand at `heights` heights over `points` x `points` of the frame, and are numbered
    by height, row and column. Fields have `squares` a side: as many as the points, or half.
    """

    points: int
    heights: int
    squares: int

    @property
    def candidates(self) -> int:
        return self.heights * self.points**2


COARSE = Resolution(points=64, heights=2, squares=32)
SLAB = SQUARES // COARSE.squares**2  # the layers in one row of the tables


class Skyline:
    """From (FRAME, FRAME) heights, the layers' altitudes, and the metres in a row and a column.

    As one of the `Tables`, its entries go by candidate, and then by SLAB.
    """

    def __init__(
        self,
        heights_m: np.ndarray,
        altitudes_m: np.ndarray,
        sides_m: np.ndarray,
        resolution: Resolution = COARSE,
    ) -> None:
        self.heights_m, self.altitudes_m, self.sides_m = heights_m, altitudes_m, sides_m
        self.resolution, self.roofs = resolution, framed(heights_m)
        (points, heights, squares), self._side_m = resolution, math.sqrt(sides_m.prod())
        under = heights_m[:: FRAME // points, :: FRAME // points]
        on_roofs, on_masts = _mast_heights(points, heights)
        self.masts_m = np.where(under > LOWEST_ROOF_M, under + on_roofs, on_masts)
        is_built = heights_m > LOWEST_ROOF_M
        self.roof_m = float(heights_m.sum(where=is_built) / max(is_built.sum(), 1))
        self.built = float(is_built.mean())

        is_free = under < altitudes_m[:, None, None]
        weights = is_free.reshape(-1, *(squares, points // squares) * 2) + BLOCKED_WEIGHT
        totals = weights.sum(2, keepdims=True).sum(4, keepdims=True)
        self._weights = (weights / totals).reshape(is_free.shape)
        self.slabs = math.ceil(len(altitudes_m) / SLAB)
        self.sources, self.number = resolution.candidates * self.slabs, 0

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of `number` would go on pointing at fields that others have been given since."""
        roofs = self.heights_m, self.altitudes_m, self.sides_m
        if self.resolution == COARSE:
            return kept_skyline, roofs
        return Skyline, (*roofs, self.resolution)

    @cached_property
    def free_shares(self) -> np.ndarray:
        """(L, squares, squares): how much of each square lies outside the buildings."""
        squares, is_free = self.resolution.squares, self.heights_m < self.altitudes_m[:, None, None]
        return read_only(is_free.reshape(-1, *(squares, FRAME // squares) * 2).mean((2, 4), "f4"))

    def places(self, candidates: Any) -> np.ndarray:
        """(..., 3): their rows and columns on the frame, and their metres above the ground."""
        on_frame = frame_places(self.resolution)[candidates]
        return np.concatenate([on_frame, self.masts_m.take(candidates)[..., None]], -1)

    def shades(self, candidate: int, layers: slice = slice(None)) -> np.ndarray:
        altitudes_m, weights = self.altitudes_m[layers], self._weights[layers]
        row, col = frame_places(self.resolution)[candidate].tolist()
        place, squares = (row, col, self.masts_m.item(candidate)), self.resolution.squares
        return shades_from(self.roofs, place, altitudes_m, self._side_m, weights, squares)

    def simulate(self, source: int) -> np.ndarray:
        candidate, slab = divmod(source, self.slabs)
        shades = self.shades(candidate, slice(slab * SLAB, (slab + 1) * SLAB)).ravel()
        return shades if len(shades) == SQUARES else np.resize(shades, SQUARES)


def roofs_of(site: Site) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arguments of a site's `Skyline`. The frame covers the site, whatever its shape."""
    sides_m = np.multiply(site.shape[1:], site.cell_m / FRAME)
    return heights_on(site, (FRAME, FRAME)), np.array(site.altitudes_m, float), sides_m


def heights_on(site: Site, shape: Sequence[int]) -> np.ndarray:
    """The roofs on a grid of this shape. A site that tells none has them from its layers' masks."""
    rows, cols = map(nearest, shape, site.shape[1:])
    if site.heights_m is not None:
        return site.heights_m[rows].take(cols, 1).astype(np.float32)
    altitudes_m = np.array(site.altitudes_m, float)
    tops_m = altitudes_m + np.minimum(np.diff(altitudes_m, append=np.inf) / 2, MOST_ABOVE_LAYER_M)
    return (site.blocked[:, rows].take(cols, 2) * tops_m[:, None, None]).max(0).astype(np.float32)


def kept_skyline(heights_m: np.ndarray, altitudes_m: np.ndarray, sides_m: np.ndarray) -> Skyline:
    """The COARSE skyline, whose fields the tables keep."""
    roofs = heights_m, altitudes_m, sides_m
    return tables_on(HOST).kept(tuple(one.tobytes() for one in roofs), lambda: Skyline(*roofs))


def kept_shades(skylines: Sequence[Skyline], candidates: np.ndarray) -> np.ndarray:
    """uint8 (B, D, slabs × SQUARES), of (B, D) candidates of skylines with as many layers."""
    slabs = skylines[0].slabs
    entries = (candidates[..., None] * slabs + np.arange(slabs)).reshape(len(skylines), -1)
    rows = tables_on(HOST).fields([one.number for one in skylines], entries)
    return rows.reshape(*candidates.shape, -1)


@cache
def frame_places(resolution: Resolution) -> np.ndarray:
    """(candidates, 2): each candidate's row and column on the frame."""
    points = np.indices((resolution.points,) * 2, np.float32).reshape(2, -1).T
    return np.tile(points * (FRAME // resolution.points), (resolution.heights, 1))


@cache
def _mast_heights(points: int, heights: int) -> list[np.ndarray]:
    """Neighbouring points try different heights, so that together they try them all."""
    dither = np.indices((points, points)).T @ SCATTERING % 1
    quantiles = (dither + np.arange(heights)[:, None, None]) / heights
    mounts = ON_ROOFS_M, ON_MASTS_M
    return [np.interp(quantiles, QUANTILES, one).astype(np.float32, "C") for one in mounts]
