"""Fitting the constants of the model of volumes, and measuring its error."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.simulation.volume_physics.over_roofs import (
    DEFAULT_MHZ,
    Constants,
    checked_scene,
    excess_db,
    find_paths,
    free_space_db,
)

FIRST_GUESS = Constants(walls=0.5, inside_db=5.0, corner_edge=1.0)
SHIFT = 10.0  # of the logarithms, because SciPy's differences are in proportion to them


class Reference:
    """A volume of one known, isotropic transmitter, and the model's paths through it."""

    def __init__(self, volume: RadioMap, power_dbm: float) -> None:
        if volume.ndim != 3 or volume.transmitters is None or len(volume.transmitters) != 1:
            raise ValueError(f"{volume!r} must be a volume with exactly one known transmitter.")
        self._volume, self._mhz = volume, volume.frequency_mhz or DEFAULT_MHZ
        self._paths = find_paths(checked_scene(volume.site, volume.transmitters[0]))
        self._free_space_dbm = power_dbm + free_space_db(self._paths, self._mhz)

    def errors_db(self, constants: Constants) -> np.ndarray:
        """On the free cells, with the model floored as the volume is."""
        volume = self._volume
        rss_dbm = self._free_space_dbm + excess_db(self._paths, self._mhz, constants)
        return (rss_dbm.clip(*volume.dbm_range) - volume.to_dbm(volume.signal))[~volume.blocked]


def rms_db(references: Sequence[Reference], constants: Constants) -> float:
    errors_db = np.concatenate([one.errors_db(constants) for one in references])
    return float(np.sqrt(np.mean(errors_db.astype(float) ** 2)))


def fit(references: Sequence[Reference]) -> Constants:
    """The constants of least squared error."""

    def errors_db(logs: np.ndarray) -> np.ndarray:
        constants = Constants(*np.exp(logs - SHIFT).tolist())
        return np.concatenate([one.errors_db(constants)[::7] for one in references]).astype(float)

    start = np.log(FIRST_GUESS) + SHIFT
    found = optimize.least_squares(errors_db, start, diff_step=1e-3, ftol=1e-4)
    return Constants(*np.exp(found.x - SHIFT).tolist())
