"""Transmitters drawn from a survey's posterior, each with a run of the propagation model."""

from typing import Any, NamedTuple

import numpy as np

from rme_models.accurate.hypothesis import TransmitterPosterior
from rme_models.registry import shipped
from rme_models.volume_net.filtering import Filter
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.likelihood import LOG_JOINT, POWER, Likelihood
from rme_models.volume_net.readings import EARTH_M
from rme_models.volume_net.scene import Scene
from rme_models.volume_net.skyline import Resolution, Skyline, heights_on, roofs_of
from uavradio_env import Site
from uavradio_env.estimation.fields import nearest
from uavradio_env.simulation.antennas import ISOTROPIC
from uavradio_env.simulation.volume_physics import over_roofs

FINE = Resolution(points=FRAME, heights=4, squares=FRAME)
TEMPERING = 0.8  # the model's runs judge the draws again, so these should err on the wide side
MOST_FILTERED = 256
ABOVE_ROOF_M = 1.0


def shipped_filter() -> Any:
    """The weights with whose draws `accurate-volumes` was trained."""
    return shipped("volume-net@a0532a08", "cpu")


class Draws(NamedTuple):
    """Arrays or tensors, for D draws."""

    places_m: np.ndarray  # (D, 3): down, across and up
    shares: np.ndarray  # of the draws, which sum to 1
    log_chances: np.ndarray  # under the filter, less the likeliest's
    powers: np.ndarray


class Ensemble:
    """It keeps its latest runs, so surveys of one volume share those that they both draw."""

    def __init__(self, site: Site, likelihood: Likelihood) -> None:
        self.scene, self._likelihood = Scene.of(site, Skyline(*roofs_of(site), FINE)), likelihood
        self._frequency_mhz = site.frequency_mhz or over_roofs.DEFAULT_MHZ
        # The model needs square cells, and has no use for more of them than the site has.
        factor = max(max(site.shape[1:]) / FRAME, 1)
        shape = [max(round(side / factor), 1) for side in site.shape[1:]]
        self._heights_m, self._cell_m = heights_on(site, shape), site.cell_m * factor
        self._runs: dict[int, np.ndarray] = {}

    def filtered(self, cells: np.ndarray, values: np.ndarray, both_ways: bool = True) -> np.ndarray:
        """The filter's state. It depends on the readings' order, so it may average two orders."""
        every, running = len(cells) // MOST_FILTERED + 1, Filter(self._likelihood, 2)
        for survey, step in enumerate((every, -every)[: 1 + both_ways]):
            running.reset(survey, self.scene)
            own = cells[::step].copy(), values[::step].copy()
            running.update(np.full(len(own[0]), survey), *own)
        return np.mean(list(running.states.values()), 0)

    def draws(self, state: np.ndarray, count: int) -> tuple[Draws, list[np.ndarray]]:
        """Up to `count`, and each one's (L, FRAME²) gain over free space, in bels."""
        skyline, logs = self.scene.skyline, state[LOG_JOINT] - state[LOG_JOINT].max()
        places = skyline.places(np.arange(len(logs)))
        chances = np.exp(TEMPERING * logs.astype(float))
        posterior = TransmitterPosterior(places[:, :2].astype(int), chances / chances.sum(), 0.0)
        drawn, shares = posterior.draws(count)
        self._runs = {
            one: self._runs[one] if one in self._runs else self._run(*places[one].tolist())
            for one in drawn.tolist()
        }
        places_m = (places[drawn] * np.append(skyline.sides_m, 1)).astype(np.float32)
        return Draws(places_m, shares, logs[drawn], state[POWER, drawn]), list(self._runs.values())

    def points_m(self, flat: np.ndarray) -> np.ndarray:
        """(n, 3), from indices into (L, FRAME, FRAME)."""
        skyline, (layers, rest) = self.scene.skyline, np.divmod(flat, FRAME**2)
        ground_m = np.column_stack(np.divmod(rest, FRAME)) * skyline.sides_m
        return np.column_stack([ground_m, skyline.altitudes_m[layers]]).astype(np.float32)

    def on_frame(self, cells: np.ndarray) -> np.ndarray:
        """Those indices, of the site's (n, 3) cells."""
        rows, cols = (nearest(self.scene.shape[axis], FRAME)[cells[:, axis]] for axis in (1, 2))
        return (cells[:, 0] * FRAME + rows) * FRAME + cols

    def facts(self) -> np.ndarray:
        """The side of the site in metres, a roof's height, and a usual transmitter's power."""
        skyline = self.scene.skyline
        side_m = FRAME * np.sqrt(skyline.sides_m.prod())
        return np.array([side_m, skyline.roof_m + 2 * EARTH_M, self.scene.usual_power], np.float32)

    def _run(self, row: float, col: float, height_m: float) -> np.ndarray:
        rows, cols = self._heights_m.shape
        row, col = nearest(FRAME, rows)[int(row)], nearest(FRAME, cols)[int(col)]
        place = float(row), float(col), max(height_m, self._heights_m.item(row, col) + ABOVE_ROOF_M)
        altitudes_m = self.scene.skyline.altitudes_m
        scene = over_roofs.Scene(self._heights_m, altitudes_m, self._cell_m, place, ISOTROPIC)
        excess_db = over_roofs.excess_db(over_roofs.find_paths(scene), self._frequency_mhz)
        if (rows, cols) != (FRAME, FRAME):
            excess_db = excess_db[:, nearest(FRAME, rows)].take(nearest(FRAME, cols), 2)
        return excess_db.reshape(len(altitudes_m), -1) / np.float32(10)
