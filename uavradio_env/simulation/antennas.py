"""Antenna patterns, as tables of power gain that compiled code reads."""

import math
from dataclasses import dataclass

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.compiled.jit import inlined

ISOTROPIC = np.ones((1, 1), np.float32)
BEARINGS, ELEVATIONS = 180, 400
ELEMENT_DBI, ELEMENT_BEAMWIDTH_DEG, FRONT_TO_BACK_DB = 8.0, 65.0, 30.0
NULL_FILL = 0.003  # of the array's peak: no built antenna has perfect nulls


@dataclass(frozen=True)
class SectorAntenna:
    """A base station's panel: a column of 3GPP TR 38.901 elements, half a wavelength apart.

    At an elevation θ, and φ degrees off its azimuth, N elements tilted down by τ give

        G = 8 − min(12 (φ / beamwidth)² + 12 (θ / 65°)², 30) + 10 log₁₀ |Σₙ exp(jπnu)|² / N  dBi

    where u = sin θ + sin τ. The sum's side lobes are what a UAV above the antenna hears.

    Attributes:
        azimuth_deg: Where it faces, clockwise from north, which is towards row 0.
        downtilt_deg: The electrical tilt of its beam below the horizontal.
        beamwidth_deg: The horizontal width of the beam at half power.
        elements: More make the beam flatter, and add side lobes.
    """

    azimuth_deg: float = checks.ranged(0.0, -360, 360)
    downtilt_deg: float = checks.ranged(6.0, -90, 90)
    beamwidth_deg: float = checks.ranged(ELEMENT_BEAMWIDTH_DEG, 10, 360)
    elements: int = checks.ranged(8, 1, 32)

    def __post_init__(self) -> None:
        checks.field_values(self)

    def gain_dbi(self, bearing_deg: np.ndarray, elevation_deg: np.ndarray) -> np.ndarray:
        """G in dBi, towards bearings and elevations that broadcast against each other."""
        off_deg = (bearing_deg - self.azimuth_deg + 180) % 360 - 180
        off_axis = (off_deg / self.beamwidth_deg) ** 2
        off_axis = off_axis + (elevation_deg / ELEMENT_BEAMWIDTH_DEG) ** 2
        u = np.sin(np.radians(elevation_deg)) + math.sin(math.radians(self.downtilt_deg))
        phases = np.multiply.outer(math.pi * u, np.arange(self.elements))
        share = np.maximum(np.abs(np.exp(1j * phases).mean(axis=-1)) ** 2, NULL_FILL)
        element_dbi = ELEMENT_DBI - np.minimum(12 * off_axis, FRONT_TO_BACK_DB)
        return element_dbi + 10 * np.log10(self.elements * share)

    def cuts_db(self) -> tuple[np.ndarray, np.ndarray]:
        """The gain below the peak, at each degree of bearing from 0, and of elevation from −90."""
        round_db = self.gain_dbi(np.arange(360) + 0.5, np.array(-self.downtilt_deg))
        up_db = self.gain_dbi(np.array(self.azimuth_deg), np.arange(181) - 90.0)
        return (round_db - round_db.max()).astype("f4"), (up_db - up_db.max()).astype("f4")

    def pattern(self) -> np.ndarray:
        """Linear gains, by even steps of bearing from north and of the sine of the elevation."""
        bearings_deg = (np.arange(BEARINGS) + 0.5) * 360 / BEARINGS
        elevations_deg = np.degrees(np.arcsin((np.arange(ELEVATIONS) + 0.5) * 2 / ELEVATIONS - 1))
        gains_dbi = self.gain_dbi(bearings_deg[:, None], elevations_deg)
        return np.float32(10) ** (gains_dbi / 10).astype(np.float32)


@inlined
def gain_at(pattern: np.ndarray, turn: float, slope: float) -> float:
    """The linear gain towards a bearing, in turns below 1, and a slope, as rise over run."""
    bearings, elevations = pattern.shape
    if elevations == 1:
        return pattern[0, 0]
    elevation = min(int((sine(slope) + 1) / 2 * elevations), elevations - 1)
    return pattern[int(turn * bearings), elevation]


@inlined
def sine(slope: float) -> float:
    return slope / math.sqrt(1 + slope * slope)
