"""Measuring our propagation models against ray-traced maps and volumes, and fitting them."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage, optimize

from uavradio_env.arguments import checks
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.simulation.map_physics.dominant_path import level_in_sight, unclipped_signal
from uavradio_env.simulation.map_physics.masts import distances
from uavradio_env.simulation.map_physics.multipath import Multipath, multipath_gains
from uavradio_env.simulation.map_physics.outlines import find_outlines
from uavradio_env.simulation.map_physics.physics import Diffraction
from uavradio_env.simulation.volume_physics import over_roofs
from uavradio_env.simulation.volume_physics.over_roofs import Constants

CORNER_CONSTANTS = ("corner_db", "edge_db", "shadow_db", "mirror_db")
FIRST_STEP_DB, MOST_EVALUATIONS = 4.0, 60
FIRST_GUESS = Constants(walls=0.5, inside_db=5.0, corner_edge=1.0)
SHIFT = 10.0  # of the logarithms, because SciPy's differences are in proportion to them

# From the constants of the model of volumes to its errors in dB on one volume's free cells
VolumeErrors = Callable[[Constants], np.ndarray]


class StreetReference:
    """A map of one known transmitter on RayVerse's scale, which spans 181 dB below that at 1 m.

    Errors are on the [0, 1] scale. Cells beside a wall do not count, since a mask may lie off.
    """

    def __init__(self, radio_map: RadioMap) -> None:
        row, col = checks.cell("The transmitter", _only_transmitter(radio_map), radio_map.shape)
        self._cell, self._cell_m = (row, col), radio_map.cell_m
        self._walls = radio_map.blocked.copy()
        self._walls[row, col] = False
        self._outlines = find_outlines(self._walls)
        self._scored = ~ndimage.binary_dilation(self._walls, np.ones((3, 3), bool))
        self._truth = radio_map.signal[self._scored]

    def multipath_rmse(self, constants: Multipath) -> float:
        """The error of the ray caster with these constants."""
        power = multipath_gains(self._outlines, self._cell, self._cell_m, constants)[self._scored]
        return self._rmse(1 - 10 * np.log10(power + 1e-30) / Diffraction.FIXED_SCALE_DB[0])

    def dominant_path_rmse(self) -> float:
        """The error of that model, with its level, decay and shadows' depth fitted to this map."""
        in_sight = level_in_sight(self._cell_m * distances(self._walls.shape, *self._cell))
        field = unclipped_signal(self._walls, *self._cell, self._cell_m)
        terms = np.dstack([np.ones_like(field), in_sight, field])[self._scored].astype(float)
        return self._rmse(terms @ np.linalg.lstsq(terms, self._truth)[0])

    def _rmse(self, signal: np.ndarray) -> float:
        return float(np.sqrt(np.mean((signal.clip(0, 1) - self._truth) ** 2)))


def fit_corners(references: Sequence[StreetReference], start: Multipath) -> Multipath:
    """`start`, with the CORNER_CONSTANTS that give the least mean RMSE."""

    def constants(values: np.ndarray) -> Multipath:
        return start._replace(**dict(zip(CORNER_CONSTANTS, values.tolist(), strict=True)))

    def mean_rmse(values: np.ndarray) -> float:
        return float(np.mean([one.multipath_rmse(constants(values)) for one in references]))

    first = np.array([getattr(start, name) for name in CORNER_CONSTANTS])
    simplex = first + FIRST_STEP_DB * np.eye(len(first) + 1, len(first))
    search = {"initial_simplex": simplex, "maxfev": MOST_EVALUATIONS}
    return constants(optimize.minimize(mean_rmse, first, method="Nelder-Mead", options=search).x)


def volume_errors(volume: RadioMap, power_dbm: float) -> VolumeErrors:
    """Trace a volume of one isotropic transmitter. The model is floored as the volume is."""
    geometry = over_roofs.checked_geometry(volume.site, _only_transmitter(volume), None)
    paths, mhz = over_roofs.find_paths(geometry), volume.frequency_mhz or over_roofs.DEFAULT_MHZ
    free_space_dbm = power_dbm + over_roofs.free_space_db(paths, mhz)

    def errors_db(constants: Constants) -> np.ndarray:
        rss_dbm = free_space_dbm + over_roofs.excess_db(paths, mhz, constants)
        return (rss_dbm.clip(*volume.dbm_range) - volume.to_dbm(volume.signal))[~volume.blocked]

    return errors_db


def rms_db(volumes: Sequence[VolumeErrors], constants: Constants) -> float:
    """The root mean square error over the free cells of all the volumes."""
    errors_db = np.concatenate([errors_of(constants) for errors_of in volumes])
    return float(np.sqrt(np.mean(errors_db.astype(float) ** 2)))


def fit_volumes(volumes: Sequence[VolumeErrors]) -> Constants:
    """The constants of least squared error, on every seventh free cell."""

    def errors_db(logs: np.ndarray) -> np.ndarray:
        constants = Constants(*np.exp(logs - SHIFT).tolist())
        return np.concatenate([errors_of(constants)[::7] for errors_of in volumes]).astype(float)

    start = np.log(FIRST_GUESS) + SHIFT
    found = optimize.least_squares(errors_db, start, diff_step=1e-3, ftol=1e-4)
    return Constants(*np.exp(found.x - SHIFT).tolist())


def _only_transmitter(radio_map: RadioMap) -> np.ndarray:
    if radio_map.transmitters is None or len(radio_map.transmitters) != 1:
        raise ValueError(f"{radio_map!r} must have exactly one known transmitter.")
    return radio_map.transmitters[0]
