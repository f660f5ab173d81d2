"""The posterior over candidate transmitters of each survey in a batch."""

import numpy as np

from rme_models.networks.dense import Layers
from rme_models.volume_net.likelihood import STATE, Likelihood, hear
from rme_models.volume_net.readings import Readings
from rme_models.volume_net.scene import VolumeScene
from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import in_threads, jobs

READINGS_A_THREAD = 3


class Filter:
    """For surveys whose skylines have one resolution.

    Attributes:
        weights: The likelihood's, as `Likelihood.compiled` gives them.
        state: Float32 (surveys, STATE, candidates), which readings change in place.
        masts_m: (surveys, heights, points, points): each skyline's candidates.
    """

    def __init__(self, likelihood: Likelihood, surveys: int) -> None:
        self.weights, self.readings = likelihood.compiled(), Readings(surveys)
        none: np.ndarray = np.empty(0, np.float32)  # the first skyline gives their shapes
        self.state = self.masts_m = self._roofs = none
        # Surveys of one skyline share a slot in `_roofs`, which then stays in the cache.
        self._slots, self._skylines = np.zeros(surveys, np.int64), np.full(surveys, None)

    def reset(self, survey: int, scene: VolumeScene) -> None:
        skyline, (_, power_variance) = scene.skyline, self.weights
        if not self.state.size:
            shapes = (STATE, skyline.masts_m.size), skyline.masts_m.shape, skyline.roofs.shape
            self.state, self.masts_m, self._roofs = (
                np.zeros((len(self._slots), *shape), np.float32) for shape in shapes
            )
        self.readings.reset(survey, scene)
        if skyline not in self._skylines:
            free = np.bincount(np.delete(self._slots, survey), minlength=len(self._slots)).argmin()
            self._skylines[free], self._roofs[free] = skyline, skyline.roofs
        self._slots[survey] = np.argmax(self._skylines == skyline)
        self.masts_m[survey] = skyline.masts_m
        self.state[survey] = np.array([[0], [scene.usual_power], [power_variance]], np.float32)

    def update(self, surveys: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        readings, heard = self.readings, self.readings.counts.copy()
        readings.add(surveys, cells, values)
        changed = np.flatnonzero(readings.counts > heard)
        threads = min(len(changed), len(surveys) // READINGS_A_THREAD)
        known = self._slots, self._roofs, self.masts_m, readings.facts, readings.points
        news = changed, heard, readings.counts
        in_threads(_hear_all, threads, *news, self.state, self.weights[0], *known)

    def hear(self, survey: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Update a survey by the last of its first `count` readings, as the kernel `hear` does."""
        facts, points = self.readings.facts[survey], self.readings.points[survey, :count]
        known = self._roofs[self._slots[survey]], self.masts_m[survey], facts, points
        return hear(self.state[survey], self.weights[0], *known)


@kernel
def _hear_all(
    counter: np.ndarray,
    surveys: np.ndarray,
    heard: np.ndarray,
    counts: np.ndarray,
    states: np.ndarray,
    layers: Layers,
    slots: np.ndarray,
    roofs: np.ndarray,
    masts_m: np.ndarray,
    facts: np.ndarray,
    points: np.ndarray,
) -> None:
    for job in jobs(counter, len(surveys)):
        own = surveys[job]
        known = roofs[slots[own]], masts_m[own], facts[own]
        for count in range(heard[own] + 1, counts[own] + 1):
            hear(states[own], layers, *known, points[own, :count])
