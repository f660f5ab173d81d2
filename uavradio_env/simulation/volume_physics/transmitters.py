"""Drawing a volume's transmitters, and adding up their signals."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from uavradio_env.simulation.antennas import SectorAntenna

ABOVE_ROOF_M, MAST_M, DOWNTILT_DEG = (2.0, 7.0), (6.0, 16.0), (2.0, 12.0)
TOWER_ABOVE_ROOFS_M = (15.0, 35.0)
MARGIN = 0.06  # of the side, along the edges


class Transmitter(NamedTuple):
    position: tuple[float, float, float]  # row, col, metres
    antenna: SectorAntenna | None
    power_dbm: float


def draw_position(
    heights_m: np.ndarray, ceiling_m: float, mount: str, rng: np.random.Generator
) -> tuple[float, float, float]:
    """(row, col, metres): above a roof that is under the ceiling, or on a mast on open ground.

    Where the site has no place for the one, it is the other. A tower stands on either, and rises
    above the site's median roof.
    """
    top, left = (int(MARGIN * side) for side in heights_m.shape)
    inner_m = heights_m[top : len(heights_m) - top, left : heights_m.shape[1] - left]
    roofs, ground = (inner_m > 0) & (inner_m < ceiling_m), inner_m == 0
    is_on_roof = rng.random() < {"roof": 1, "mast": 0}.get(mount, 0.5)
    choices = (roofs, ground) if is_on_roof else (ground, roofs)
    places = np.flatnonzero(next((one for one in choices if one.any()), ~ground))
    row, col = divmod(int(rng.choice(places)), inner_m.shape[1])
    roof_m = float(inner_m[row, col])
    rise_m = ABOVE_ROOF_M if roof_m else MAST_M
    if mount == "tower":
        roof_m, rise_m = max(roof_m, median_roof_m(heights_m)), TOWER_ABOVE_ROOFS_M
    return row + top, col + left, roof_m + rng.uniform(*rise_m)


def median_roof_m(heights_m: np.ndarray) -> float:
    return float(np.median(heights_m[heights_m > 0])) if heights_m.any() else 0.0


def draw_antenna(kind: str, rng: np.random.Generator) -> SectorAntenna | None:
    azimuth_deg, downtilt_deg = rng.uniform(0, 360), rng.uniform(*DOWNTILT_DEG)
    return SectorAntenna(azimuth_deg, downtilt_deg) if kind == "sector" else None


def summed_dbm(signals_dbm: Iterable[np.ndarray]) -> np.ndarray:
    """The sum of signals in dBm, whose powers add in milliwatts."""
    total_mw = sum(np.exp(one * np.float32(np.log(10) / 10)) for one in signals_dbm)
    with np.errstate(divide="ignore"):
        return 10 * np.log10(total_mw)
