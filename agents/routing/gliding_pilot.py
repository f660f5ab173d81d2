"""Flying a plan in the continuous environment."""

import numpy as np

from agents.routing.plan import Plan
from uavradio_env.envs.settings import GlidingSettings
from uavradio_env.flight.gliding import CELLS_PER_STEP
from uavradio_env.flight.survey import Survey

LOOK_AHEAD = 3 * CELLS_PER_STEP
BRAKING_SHARE = 0.5  # of the speed from which it could just stop: it steers only once a step


class GlidingPilot:
    """It meets the stops only roughly, so it measures whenever it has fallen behind them."""

    def __init__(self, plan: Plan, survey: Survey, settings: GlidingSettings) -> None:
        self._route, self._stops = plan
        self._settings, self._place, self._taken_before = settings, 0, len(survey.cells)
        self._has_ended = False
        step_s = CELLS_PER_STEP * survey.cell_m / settings.speed_m_s
        # A fast sensor would spend several samples on one stop, unless the UAV hovers there.
        self._hovers = (settings.sensor_hz or 0) * step_s > 1
        self._hovering_m_s = survey.cell_m / step_s

    def is_done(self, survey: Survey) -> bool:
        has_stops = 0 <= len(survey.cells) - self._taken_before < len(self._stops)
        return not has_stops or survey.flown_m == 0 or self._has_ended

    def act(self, survey: Survey) -> np.ndarray:
        ahead = self._route[self._place : self._place + LOOK_AHEAD + 1]
        apart = np.linalg.norm(ahead - survey.place, axis=1)
        apart[~_in_sight(ahead, survey)] = np.inf
        # The last of the nearest, or it would stand still where the route doubles back.
        self._place += int(
            np.flatnonzero(apart <= apart.min() + 1).max() * np.isfinite(apart.min())
        )
        due = self._stops[len(survey.cells) - self._taken_before] if len(self._stops) else 0
        measures = is_near = due - self._place < CELLS_PER_STEP
        if self._hovers:
            assert survey.velocity_m_s is not None
            measures = due <= self._place and np.hypot(*survey.velocity_m_s) < self._hovering_m_s
        # With one sample a step, it must not pass two stops in one.
        end = max(due, self._place + 1) if is_near else self._place + LOOK_AHEAD
        velocity = self._steer(self._route[self._place : end + 1], survey)
        if (
            self._hovers
            and due <= self._place
            and not (survey.cells == survey.position).all(1).any()
        ):
            velocity *= 0
        self._has_ended = measures and self._place == len(self._route) - 1
        return np.array([*velocity, 1 if measures else -1], np.float32)

    def _steer(self, way: np.ndarray, survey: Survey) -> np.ndarray:
        """As shares of the top speed, towards the last cell of `way` that is in sight."""
        offset = way[np.flatnonzero(_in_sight(way, survey)).max(initial=0)] - survey.place
        cells = max(float(np.linalg.norm(offset)), 1e-9)
        stoppable = np.sqrt(2 * self._settings.acceleration_m_s2 * cells * survey.cell_m)
        share = BRAKING_SHARE * stoppable / self._settings.speed_m_s
        return offset / cells * min(1, share, cells / CELLS_PER_STEP)


def _in_sight(cells: np.ndarray, survey: Survey) -> np.ndarray:
    assert survey.place is not None
    shares = np.linspace(0, 1, 8 * LOOK_AHEAD)[:, None, None]
    lines = (survey.place + shares * (cells - survey.place) + 0.5).astype(int)
    return ~survey.shut[lines[..., 0], lines[..., 1]].any(0)
