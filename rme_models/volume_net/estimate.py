"""An estimate of a volume, with its posterior over the transmitter."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rme_models.filter_net.estimate import geometric_median
from rme_models.volume_net.correction import FULL_SHADE
from rme_models.volume_net.draws import chances_of, draw
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.likelihood import LOG_JOINT, POWER
from rme_models.volume_net.scene import Scene
from uavradio_env.arguments import checks
from uavradio_env.beliefs.coarse import CoarseEstimate, Walls
from uavradio_env.maps.site import read_only


class Transmitters(NamedTuple):
    """Draws from the posterior."""

    positions: np.ndarray  # (n, 3): row, col and metres
    weights: np.ndarray  # (n,), which sum to 1
    fields: np.ndarray  # shaped like the estimate's `field`, on the [0, 1] scale but not cut off
    shades: np.ndarray  # likewise: 0 in sight, about 0.3 at a shadow's edge and 1 in its depths


class VolumeEstimate(CoarseEstimate):
    """From the field, its deviation, and the filter's state."""

    scene: Scene
    _state: np.ndarray

    def __init__(
        self,
        field: np.ndarray,
        std: np.ndarray,
        state: np.ndarray,
        scene: Scene,
        walls: Walls,
        floor: float = 0.0,
    ) -> None:
        super().__init__(field, std, walls, floor)
        vars(self).update(scene=scene, _state=state)

    @cached_property
    def _chances(self) -> np.ndarray:
        return chances_of(self._state[LOG_JOINT]).reshape(self.scene.skyline.masts_m.shape)

    @property
    def free_shares(self) -> np.ndarray:
        """How much of each square of `field` lies outside the buildings."""
        return self.scene.skyline.free_shares

    @cached_property
    def square_chances(self) -> np.ndarray:
        """The probability of the transmitter over each point of a square grid across the site."""
        chances = self._chances.sum(0)
        return read_only(chances / chances.sum())

    @cached_property
    def transmitter(self) -> tuple[float, float, float]:
        """(row, col, metres): the posterior's geometric median, at its mean height round there."""
        masts_m, points = self.scene.skyline.masts_m, len(self.square_chances)
        row, col = geometric_median(self.square_chances)
        down, across = (1 / (1 + (np.arange(points) - at) ** 2) for at in (row, col))
        weights = self._chances * np.outer(down, across)
        place = row * FRAME / points, col * FRAME / points, np.average(masts_m, weights=weights)
        return tuple(self.scene.positions(np.array(place)).tolist())

    @cached_property
    def transmitter_chances(self) -> np.ndarray:
        """(H, W), at any height, which sums to 1."""
        chances = self.stretched(self.square_chances) + np.float32(1e-20)
        return read_only(chances / chances.sum())

    def draw(self, period: int = 4) -> Transmitters:
        """`period`² transmitters, with their fields before the readings' local correction."""
        skyline, (points, _, squares) = self.scene.skyline, self.scene.skyline.resolution
        checks.one_of("period", str(period), ("1", "2", "4", "8", "16"))
        candidates, weights = draw(self._state[LOG_JOINT], points, period)
        places = skyline.places(candidates)
        shades = np.array([skyline.shades(one) for one in candidates]) / np.float32(255)
        grid = (np.arange(squares) + 0.5) * (FRAME / squares) - 0.5
        rows, cols = (((grid - places[:, k, None]) * skyline.sides_m[k]) ** 2 for k in (0, 1))
        rises = (skyline.altitudes_m - places[:, 2:]) ** 2 + skyline.sides_m.prod()
        above = (rises[:, :, None] + rows[:, None]).astype(np.float32)
        decades = np.log10(above[..., None] + cols[:, None, None].astype(np.float32))
        levels = self._state[POWER, candidates, None, None, None] - decades - FULL_SHADE * shades
        return Transmitters(self.scene.positions(places), weights, levels / self.scene.span, shades)
