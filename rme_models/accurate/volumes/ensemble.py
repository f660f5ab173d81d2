"""Transmitters drawn from a survey's posterior, each with a run of the propagation model."""

from typing import Any

import numpy as np

from rme_models.accurate.hypothesis import systematic_draws
from rme_models.registry import shipped
from rme_models.volume_net.filtering import Filter
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.likelihood import LOG_JOINT, POWER, Likelihood
from rme_models.volume_net.readings import EARTH_M
from rme_models.volume_net.scene import VolumeScene
from rme_models.volume_net.skyline import Resolution, Skyline, heights_on, roofs_of
from uavradio_env import Site
from uavradio_env.estimation.fields import nearest
from uavradio_env.simulation.antennas import ISOTROPIC
from uavradio_env.simulation.volume_physics import over_roofs

FINE = Resolution(points=FRAME, heights=4, squares=FRAME)
TEMPERING = 0.8  # the model's runs weigh the draws again, so these should err on the wide side
MOST_FILTERED = 256
ABOVE_ROOF_M = 1.0


def shipped_filter() -> Any:
    """The weights with whose draws `accurate-volumes` was trained."""
    return shipped("volume-net@a0532a08", "cpu")


class VolumeEnsemble:
    """Turns readings of one site into the inputs of `Kriger`.

    It keeps the runs of its latest draws, so surveys of one volume share the runs that both draw.
    """

    def __init__(self, site: Site, likelihood: Likelihood) -> None:
        self.scene, self._likelihood = (
            VolumeScene.of(site, Skyline(*roofs_of(site), FINE)),
            likelihood,
        )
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
        return running.state[: 1 + both_ways].mean(0)

    def inputs(
        self, state: np.ndarray, count: int, cells: np.ndarray, values: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Draws up to `count` transmitters from the filter's state, and describes the readings.

        `KrigedVolume` lists the arrays. One reading that is not counted stands for none.
        """
        skyline, logs = self.scene.skyline, state[LOG_JOINT] - state[LOG_JOINT].max()
        places = skyline.places(np.arange(len(logs)))
        chances = np.exp(TEMPERING * logs.astype(float))
        drawn, shares = systematic_draws(places[:, :2].astype(int), chances / chances.sum(), count)
        self._runs = {
            one: self._runs[one] if one in self._runs else self._run(*places[one].tolist())
            for one in drawn.tolist()
        }
        is_counted = len(cells) > 0
        if not is_counted:
            cells, values = np.zeros((1, 3), int), np.zeros(1)
        side_m = FRAME * np.sqrt(skyline.sides_m.prod())
        arrays: dict[str, Any] = {
            "places_m": places[drawn] * np.append(skyline.sides_m, 1),
            "shares": shares,
            "log_chances": logs[drawn],
            "powers": state[POWER, drawn],
            "facts": [side_m, skyline.roof_m + 2 * EARTH_M, self.scene.usual_power],
            "levels": values.clip(0)[:, None] * self.scene.span,
            "counted": np.full((len(values), 1), is_counted),
        }
        arrays["points_m"], arrays["excess"] = self.points(self.on_frame(cells))
        return {key: np.asarray(array, np.float32) for key, array in arrays.items()}

    def points(self, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (n, 3) metres of indices into (L, FRAME, FRAME), and the latest draws' (D, n) gains
        over free space there, in bels.
        """
        skyline, (layers, rest) = self.scene.skyline, np.divmod(flat, FRAME**2)
        ground_m = np.column_stack(np.divmod(rest, FRAME)) * skyline.sides_m
        points_m = np.column_stack([ground_m, skyline.altitudes_m[layers]]).astype(np.float32)
        return points_m, np.array([run.take(flat) for run in self._runs.values()])

    def on_frame(self, cells: np.ndarray) -> np.ndarray:
        """The indices into (L, FRAME, FRAME) of the site's (n, 3) cells."""
        rows, cols = (nearest(self.scene.shape[axis], FRAME)[cells[:, axis]] for axis in (1, 2))
        return (cells[:, 0] * FRAME + rows) * FRAME + cols

    def _run(self, row: float, col: float, height_m: float) -> np.ndarray:
        """A transmitter's gain over free space in bels, flattened from (L, FRAME, FRAME)."""
        rows, cols = self._heights_m.shape
        row, col = nearest(FRAME, rows)[int(row)], nearest(FRAME, cols)[int(col)]
        place = float(row), float(col), max(height_m, self._heights_m.item(row, col) + ABOVE_ROOF_M)
        altitudes_m = self.scene.skyline.altitudes_m
        scene = over_roofs.Geometry(self._heights_m, altitudes_m, self._cell_m, place, ISOTROPIC)
        excess_db = over_roofs.excess_db(over_roofs.find_paths(scene), self._frequency_mhz)
        if (rows, cols) != (FRAME, FRAME):
            excess_db = excess_db[:, nearest(FRAME, rows)].take(nearest(FRAME, cols), 2)
        return excess_db.ravel() / np.float32(10)
