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
from uavradio_env.presets import PAPER
from uavradio_env.rendering import FRAMES_PER_SECOND
from uavradio_env.rendering.viewer import Viewer


def solo_core(dynamics: Dynamics, num_envs: int, **arguments: Any) -> SurveyCore:
    if arguments.get("uavs", 1) != 1:
        raise ValueError("A Gymnasium environment has one UAV. For a team, use parallel_env.")
    return SurveyCore(dynamics, num_envs, **arguments)


class SurveyEnv(gymnasium.Env[Any, Any]):
    """`UAVRadioMap-v0`: a UAV flies among buildings and chooses where to take 50 readings.

    ## Description

    This is the paper's task. An estimator rebuilds the whole radio map from the readings, and the
    UAV is rewarded for making that map better. A map is 256 × 256 cells of 1 m, with one
    transmitter near its middle. The range of 1,500 m nearly always lets the paper's walk finish.

    ## Action space

    `Discrete(48)`: `direction + 4 * measure + 8 * k`. The UAV flies a leg of `2**k` cells up (0),
    down (1), left (2) or right (3), and then takes a reading if `measure` is 1. Actions 0 to 7 are
    the moves of the paper's Algorithm 1. Without the longer legs, an untrained policy would spend
    its readings beside the start.

    A leg stops before a building, a no-fly zone or the map's edge, or when the range runs out. It
    costs the cells flown, or one cell if the UAV could not move. No reading is spent if the UAV did
    not move or the cell already has one. `action_masks()` rules out the directions that are shut,
    unless all are.

    ## Observation space

    - `rss` (1,): the latest reading on the [0, 1] scale, or 0 before the first.
    - `state` (12,): the row and column as shares of the map; the heading, one-hot; readings left /
      50; cells of range left / 1,000; and the free cells up, down, left and right / 32, at most 1.
    - `map`, uint8 (5, 64, 64): buildings and no-fly zones; readings, as 64 + 191 × value; the
      position; 255 × the estimate; and 1,020 × its standard deviation. A map of any shape is
      stretched to this size. Without an estimator the last two channels are absent.

    With `observation="vector"`, `samples` replaces `map`. It has a row share, a column share, a
    value and a 1 for each reading so far, and then zeros.

    ## Rewards

    The reward is 100 times the drop in the estimate's RMSE over free cells. Building cells are left
    out, or an estimator that ignores them would reward the UAV for seeking weak readings.

    ## Starting state

    A map is drawn from `maps`, and then a free cell from a connected region that can hold all
    the readings. `reset(options={"map": 3, "start": (row, col)})` sets either.

    ## Episode end

    The episode is `terminated` when the readings or the range are spent. It is never truncated.

    ## Information

    `info` holds `position`, `rss_dbm` (the scale's floor before the first reading), `sampled`,
    `collided`, `samples_left`, `range_left_m` and `map_index`. It also holds the latest `error`,
    `rmse` and `rmse_free`, which are for scoring. An agent must not read those three.

    ## Arguments

    It takes every argument of [`Settings`][uavradio_env.envs.settings.Settings]. The most used are
    `maps`, `split`, `samples`, `range_m` and `estimator`.

    ## Version history

    - v0: the first version.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": FRAMES_PER_SECOND}  # noqa: RUF012
    dynamics: Dynamics = Legs()
    default_task = PAPER

    def __init__(self, **arguments: Any) -> None:
        self.core = solo_core(self.dynamics, 1, **{"task": self.default_task, **arguments})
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
