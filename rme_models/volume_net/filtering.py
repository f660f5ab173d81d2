"""The posterior over candidate transmitters of each survey in a batch."""

import numpy as np
import torch

from rme_models.networks.precision import float32_inference
from rme_models.volume_net.likelihood import STATE, Likelihood, update
from rme_models.volume_net.readings import Readings
from rme_models.volume_net.scene import VolumeScene


class Filter:
    """`states` holds a (STATE, candidates) array for each survey. A reading makes a new array."""

    def __init__(self, likelihood: Likelihood, surveys: int) -> None:
        self._likelihood, self.readings = likelihood, Readings(surveys)
        self.states: dict[int, np.ndarray] = {}

    def reset(self, survey: int, scene: VolumeScene) -> None:
        self.readings.reset(survey, scene)
        state = self.states[survey] = np.empty((STATE, scene.skyline.masts_m.size), np.float32)
        state[:] = [[0], [scene.usual_power], [self._likelihood.power_std.item() ** 2]]

    def update(self, surveys: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        points, rows = self.readings.add(surveys, cells, values)
        for survey, given, point in zip(surveys.tolist(), self.given(rows), points, strict=True):
            self.add(survey, given, point)

    @float32_inference
    def given(self, rows: np.ndarray) -> np.ndarray:
        """The likelihood's coefficients for these feature rows of readings."""
        described = torch.as_tensor(rows, device=self._likelihood.power_std.device)
        return self._likelihood.coefficients(described).cpu().numpy()

    def add(self, survey: int, given: np.ndarray, point: np.ndarray) -> np.ndarray:
        """Update a survey by one reading, and return the (2, candidates) paths to its point."""
        skyline = self.readings.scenes[survey].skyline
        known = skyline.roofs, skyline.masts_m, skyline.sides_m
        self.states[survey], paths = update(self.states[survey], given, *known, point)
        return paths
