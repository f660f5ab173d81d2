"""Reaching every transmitter, as one hunts interference."""

import math
from dataclasses import dataclass

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.compiled.jit import kernel
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.objective import Objective


@dataclass(frozen=True)
class Hunt(Objective):
    """The mean over the transmitters of the level metres to the nearest reading, up to `cap_m`.

    The cap keeps one transmitter that was never heard from outweighing those that were reached.
    """

    cap_m: float = 50.0
    reward_scale, scores_transmitter, unit = 0.1, True, "m"
    label = "Metres from each transmitter to a reading"

    def __post_init__(self) -> None:
        checks.positive("cap_m", self.cap_m)

    def flight_error(self, cells: np.ndarray, truth: RadioMap) -> float:
        return mean_gap_m(np.asarray(cells), targets_of(truth), truth.cell_m, float(self.cap_m))

    def risk(self, estimate: Estimate) -> np.ndarray:
        """The chance of a transmitter in each square."""
        if estimate.square_chances is None:
            raise ValueError("The risk of 'hunt' needs an estimator with a posterior.")
        return estimate.square_chances

    def expected_error(self, risk: np.ndarray) -> float:
        """An estimate does not say where the readings were taken, so it expects no error."""
        return math.nan

    def words(self, error: float, truth: RadioMap) -> str:
        return f"{error:,.1f} m"


def targets_of(truth: RadioMap) -> np.ndarray:
    """(n, 2): the row and column of each transmitter."""
    if truth.transmitters is None or not len(truth.transmitters):
        raise ValueError(f"The objective 'hunt' needs transmitters, and {truth!r} has none.")
    return np.array(truth.transmitters[:, :2], float)


@kernel
def mean_gap_m(cells: np.ndarray, targets: np.ndarray, cell_m: float, cap_m: float) -> float:
    """Hunt's error. Rows of NaN may pad the targets."""
    total, count = 0.0, 0
    while count < len(targets) and not math.isnan(targets[count, 0]):
        least, (row, col) = math.inf, targets[count]
        for at in range(len(cells)):
            least = min(least, (cells[at, -2] - row) ** 2 + (cells[at, -1] - col) ** 2)
        total, count = total + min(math.sqrt(least) * cell_m, cap_m), count + 1
    return total / count


@kernel
def batch_gaps_m(
    envs: np.ndarray, flights: np.ndarray, cells: np.ndarray, targets: np.ndarray, cap_m: float
) -> np.ndarray:
    """`mean_gap_m` for these environments of a batch."""
    errors = np.empty(len(envs))
    for at, env in enumerate(envs):
        taken, cell_m = flights[env].taken, flights[env].cell_m
        errors[at] = mean_gap_m(cells[env, :taken], targets[env], cell_m, cap_m)
    return errors
