"""`UAVRadioMap-v0` as a Gymnasium environment."""

import warnings
from typing import Any

import gymnasium
import numpy as np

from uavradio_env.envs.attributes import expose_settings, row_of
from uavradio_env.envs.core import SurveyCore
from uavradio_env.envs.dynamics import Dynamics, Legs
from uavradio_env.envs.settings import RENDER_MODES
from uavradio_env.envs.wrappers import heed_wrappers
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.flight.survey import Survey
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.rendering import FRAMES_PER_SECOND
from uavradio_env.rendering.viewer import Viewer


def solo_core(dynamics: Dynamics, num_envs: int, **arguments: Any) -> SurveyCore:
    if arguments.get("uavs", 1) != 1:
        raise ValueError("A Gymnasium environment has one UAV. For a team, use parallel_env.")
    return SurveyCore(dynamics, num_envs, **arguments)


class SurveyEnv(gymnasium.Env[Any, Any]):
    """A UAV flies among buildings and chooses where to take a few signal readings.

    ## Description
    An estimator rebuilds the whole radio map from the readings, and the UAV is paid for making that
    map better. Cells are [row, col], with row 0 at the top.

    ## Action space
    `Discrete(48)`: `direction + 4 * measure + 8 * k`. The UAV flies up (0), down (1), left (2) or
    right (3) for 2**k cells, k from 0 to 5, and then measures if `measure` is 1. A leg stops before
    a building, at the map's edge, or when the range runs out. It costs the cells flown, or one cell
    if the UAV could not move. No sample is taken if it did not move or the cell already has one.

    ## Observation space
    - `rss` (1,): the latest sample, clipped to [0, 1], and 0 before the first.
    - `state` (12,): row and column as shares of the map; the heading, one-hot; samples left / 50;
      cells of range left / 1,000; and the free run up, down, left and right / 32, at most 1.
    - `map` uint8 (5, 64, 64): buildings; samples, as 64 + 191 * value; position; 255 * the
      estimate; and 1,020 * its standard deviation. Without an estimator the last two are absent.
    - With `observation="vector"`, `samples` (4 * samples,) replaces `map`: row share, column share,
      value and 1 for each sample so far, then zeros.

    ## Rewards
    A constant times the drop in the objective's `error` that the step caused. By default that is
    100 times the drop in the estimate's RMSE over free cells.

    ## Starting state
    A map drawn from the source, and a free cell drawn from its regions that can hold the samples.
    `reset(options={"map": 3, "start": (row, col)})` sets either.

    ## Episode end
    `terminated` when the samples or the range are spent. It is never truncated.

    ## Information
    `position`, `rss_dbm` (the map's floor before the first sample), `sampled`, `collided`,
    `samples_left`, `range_left_m` and `map_index`. With an estimator, also the latest `error`,
    `rmse` and `rmse_free` computed, which are for scoring and not for agents.

    ## Arguments
    The fields of `uavradio_env.envs.settings.Settings`. docs/environment.md has them as a table.
    `UAVRadioMapSparse-v0`, `UAVRadioLocate-v0` and `UAVRadioOutage-v0` are this class with other
    defaults, which `uavradio_env.presets.PRESETS` holds. So is `UAVRadioHunt-v0`, which has the
    interface of v1 and no estimator. docs/hunt.md describes it.

    ## Version history
    - v1: the same tasks with `actions="waypoints"`, `observation="features"`, `reward="log"` and
      `reuse_cities=True`. An action is `Box(-1, 1, (2,))` and names a place, to which the UAV flies
      to measure. The observation is one flat vector. docs/waypoints.md has both.
    - v0: the first, which the sections above describe.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": FRAMES_PER_SECOND}  # noqa: RUF012
    dynamics: Dynamics = Legs()

    def __init__(self, **arguments: Any) -> None:
        self.core = solo_core(self.dynamics, 1, **arguments)
        self.observation_space = self.core.observation_space
        self.action_space = self.core.action_space
        self.render_mode = self.core.settings.render_mode
        self._viewer = Viewer(self.core)
        self._seeded_by: np.random.Generator | None = None
        self._over = False

    @property
    def survey(self) -> Survey:
        """What the UAV knows."""
        return self.core.survey(0)

    @property
    def estimate(self) -> Estimate | None:
        """From the samples so far, at full size. The estimator never runs twice on the same."""
        return self.core.estimate(0)

    @property
    def radio_map(self) -> RadioMap:
        """The truth, for scoring and drawing."""
        return self.core.radio_map(0)

    @property
    def estimator_name(self) -> str:
        """Of this episode's estimator, with a digest of its weights if it has any."""
        return self.core.estimator_name(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if self._seeded_by is not self.np_random:
            self._seeded_by = self.np_random
            self.core.seed(0, self.np_random, seed)
        heed_wrappers(self, self.core)
        self.core.reset(self.core.envs, options or {})
        self._over = False
        return self._observe(), self.core.info(0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._over:
            warnings.warn(
                "The episode is over, so step() does nothing. Call reset().", stacklevel=2
            )
        reward = self.core.step(action).item()
        self._over = self.core.state.flights["over"].item()
        return self._observe(), reward, self._over, False, self.core.info(0)

    def action_masks(self) -> np.ndarray:
        """False for the actions in whose direction the UAV cannot move. For MaskablePPO."""
        return self.core.action_masks(0)

    def render(self) -> Any:
        return self._viewer.render(0, self.render_mode)

    def close(self) -> None:
        self._viewer.close()

    def _observe(self) -> Any:
        if self.render_mode == "human":
            self.render()
        return row_of(self.core.observe(), 0)


expose_settings(SurveyEnv)
