"""Everything that one frame shows."""

from dataclasses import dataclass

import numpy as np

from uavradio_env.estimation import Estimate
from uavradio_env.maps.radio_map import RadioMap


@dataclass(frozen=True, eq=False)
class Scene:
    truth: RadioMap
    path: np.ndarray
    cells: np.ndarray
    samples: int
    range_m: float
    range_left_m: float
    flown_m: float
    estimate: Estimate | None
    estimator_name: str
    rmse_free: np.ndarray  # after 0, 1, 2, ... samples; NaN where it was not computed
