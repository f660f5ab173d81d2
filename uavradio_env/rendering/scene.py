"""Everything that one frame shows."""

from dataclasses import dataclass

import numpy as np

from uavradio_env.estimation.estimate import Estimate
from uavradio_env.flight.rules import Rules
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.site import Site
from uavradio_env.objectives.objective import Objective


@dataclass(frozen=True, eq=False)
class Scene:
    """The budgets and the metres flown are the whole team's."""

    truth: RadioMap
    site: Site
    rules: Rules
    paths: list[np.ndarray]  # of each UAV
    cells: np.ndarray
    values: np.ndarray
    samples: int
    range_m: float
    range_left_m: float
    flown_m: float
    time_s: float  # the longest of the team's, in a volume
    estimate: Estimate | None
    estimator_name: str
    objective: Objective
    errors: np.ndarray  # the objective's after 0, 1, 2, ... samples; NaN where it was not computed
