"""Measuring the models of the streets against ray-traced maps, and fitting the corners' constants.

The maps are taken to be on RayVerse's scale, where 1 is the power at 1 m and the span is 181 dB.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, optimize

from uavradio_env.arguments import checks
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.simulation.map_physics.dominant_path import level_in_sight, unclipped_signal
from uavradio_env.simulation.map_physics.masts import distances
from uavradio_env.simulation.map_physics.multipath import Multipath, multipath_gains
from uavradio_env.simulation.map_physics.outlines import find_outlines
from uavradio_env.simulation.map_physics.physics import Diffraction

FITTED_FIELDS = ("corner_db", "edge_db", "shadow_db", "mirror_db")
FIRST_STEP_DB, MOST_EVALUATIONS = 4.0, 60


class StreetReference:
    """A map of one known transmitter. Cells beside a wall do not count: a mask may lie off."""

    def __init__(self, radio_map: RadioMap) -> None:
        if radio_map.transmitters is None or len(radio_map.transmitters) != 1:
            raise ValueError(f"{radio_map!r} must have exactly one known transmitter.")
        row, col = checks.cell("The transmitter", radio_map.transmitters[0], radio_map.shape)
        self._walls, self._cell, self._cell_m = (
            radio_map.blocked.copy(),
            (row, col),
            radio_map.cell_m,
        )
        self._walls[row, col] = False
        self._outlines = find_outlines(self._walls)
        self._scored = ~ndimage.binary_dilation(self._walls, np.ones((3, 3), bool))
        self._truth = radio_map.signal[self._scored]

    def multipath_rmse(self, constants: Multipath) -> float:
        power = multipath_gains(self._outlines, self._cell, self._cell_m, constants)[self._scored]
        signal = 1 - 10 * np.log10(power + 1e-30) / Diffraction.FIXED_SCALE_DB[0]
        return self._rmse(signal)

    def dominant_path_rmse(self) -> float:
        """With its level, its loss in sight and the depth of its shadows fitted to this map."""
        in_sight = level_in_sight(self._cell_m * distances(self._walls.shape, *self._cell))
        field = unclipped_signal(self._walls, *self._cell, self._cell_m)
        terms = np.dstack([np.ones_like(field), in_sight, field])[self._scored].astype(float)
        return self._rmse(terms @ np.linalg.lstsq(terms, self._truth)[0])

    def _rmse(self, signal: np.ndarray) -> float:
        return float(np.sqrt(np.mean((signal.clip(0, 1) - self._truth) ** 2)))


def fit_corners(references: Sequence[StreetReference], start: Multipath) -> Multipath:
    """The constants of least mean RMSE."""

    def constants(values: np.ndarray) -> Multipath:
        return start._replace(**dict(zip(FITTED_FIELDS, values.tolist(), strict=True)))

    first = np.array([getattr(start, name) for name in FITTED_FIELDS])
    simplex = first + FIRST_STEP_DB * np.eye(len(first) + 1, len(first))
    found = optimize.minimize(
        lambda values: np.mean([one.multipath_rmse(constants(values)) for one in references]),
        first,
        method="Nelder-Mead",
        options={"initial_simplex": simplex, "maxfev": MOST_EVALUATIONS},
    )
    return constants(found.x)
