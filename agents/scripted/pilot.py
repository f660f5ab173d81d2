"""Flying a route of cells in the continuous environment."""

import numpy as np

from uavradio_env.envs.settings import GlidingSettings
from uavradio_env.flight.gliding import CELLS_PER_STEP
from uavradio_env.flight.survey import Survey

LOOK_AHEAD = 3 * CELLS_PER_STEP
BRAKING_SHARE = 0.5  # of the speed from which it could just stop: it steers only once a step


def nearest_place(route: np.ndarray, last: int, survey: Survey) -> int:
    """How far along the route the UAV has come since it was at `last`."""
    ahead = route[last : last + LOOK_AHEAD + 1]
    apart = np.linalg.norm(ahead - survey.place, axis=1)
    return last + int(np.where(_in_sight(ahead, survey), apart, np.inf).argmin())


def steer(way: np.ndarray, survey: Survey, settings: GlidingSettings) -> np.ndarray:
    """The velocity, as shares of the top speed, towards the last cell of `way` that is in sight."""
    way = way[: LOOK_AHEAD + 1]
    target = way[np.flatnonzero(_in_sight(way, survey)).max(initial=0)]
    offset = target - survey.place
    cells = max(float(np.linalg.norm(offset)), 1e-9)
    stoppable = np.sqrt(2 * settings.acceleration_m_s2 * cells * survey.cell_m) / settings.speed_m_s
    return offset / cells * min(1, BRAKING_SHARE * stoppable, cells / CELLS_PER_STEP)


def _in_sight(cells: np.ndarray, survey: Survey) -> np.ndarray:
    assert survey.place is not None
    shares = np.linspace(0, 1, 8 * LOOK_AHEAD)[:, None, None]
    lines = (survey.place + shares * (cells - survey.place) + 0.5).astype(int)
    return ~survey.shut[lines[..., 0], lines[..., 1]].any(0)
