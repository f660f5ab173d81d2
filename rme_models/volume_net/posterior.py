"""The posterior over a volume's transmitter."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from rme_models.transmitters import geometric_median
from rme_models.volume_net.correction import FULL_SHADE
from rme_models.volume_net.draws import chances_of, draw
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.likelihood import LOG_JOINT, POWER
from rme_models.volume_net.scene import VolumeScene
from uavradio_env.arguments import checks
from uavradio_env.estimation.estimate import Draws
from uavradio_env.estimation.fields import stretched
from uavradio_env.maps.site import Site, read_only

MOST_PERIOD = 16


class VolumePosterior:
    """From the filter's (STATE, candidates) `state`."""

    def __init__(self, state: np.ndarray, scene: VolumeScene, site: Site) -> None:
        self._state, self.scene, self._site = state, scene, site

    @cached_property
    def _chances(self) -> np.ndarray:
        return chances_of(self._state[LOG_JOINT]).reshape(self.scene.skyline.masts_m.shape)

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
        chances = stretched(self.square_chances, self._site.shape) + np.float32(1e-20)
        return read_only(chances / chances.sum())

    def draw(
        self, count: int, log_prior: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> Draws:
        """Likely transmitters, with the model's fields before the readings' local correction.

        Args:
            count: How many to draw. It is rounded to a power of four, up to 256.
            log_prior: From (m, 3) positions, what else is known of them, as a log probability.
        """
        skyline, (points, _, squares) = self.scene.skyline, self.scene.skyline.resolution
        period = min(2 ** round(math.log(checks.whole_number("count", count, 1), 4)), MOST_PERIOD)
        log_joint = self._state[LOG_JOINT].copy()
        if log_prior:
            log_joint += log_prior(self.scene.positions(skyline.places(np.arange(len(log_joint)))))
        candidates, weights = draw(log_joint, points, period)
        places = skyline.places(candidates)
        shades = np.array([skyline.shades(one) for one in candidates]) / np.float32(255)
        grid = (np.arange(squares) + 0.5) * (FRAME / squares) - 0.5
        rows, cols = (((grid - places[:, k, None]) * skyline.sides_m[k]) ** 2 for k in (0, 1))
        rises = (skyline.altitudes_m - places[:, 2:]) ** 2 + skyline.sides_m.prod()
        above = (rises[:, :, None] + rows[:, None]).astype(np.float32)
        decades = np.log10(above[..., None] + cols[:, None, None].astype(np.float32))
        levels = self._state[POWER, candidates, None, None, None] - decades - FULL_SHADE * shades
        return Draws(
            self.scene.positions(places), weights, levels / self.scene.span, shades, self._site
        )
