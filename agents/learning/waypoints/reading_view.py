"""The waypoint view with no estimator: the readings themselves take the estimate's place."""

import numpy as np

from agents.learning.waypoints import view
from agents.learning.waypoints.choices import SECTORS, Choices
from uavradio_env.compiled.jit import kernel
from uavradio_env.envs.channels import MEAN, STD, VIEW
from uavradio_env.envs.reading_features import SLOPE_LENGTHS, fit_plane
from uavradio_env.flight.survey import Survey

STRIDES = (0.35, 1.0, 2.1)
OVERALL = 4
WIDTH = view.WIDTH + 2 * len(SLOPE_LENGTHS) + OVERALL


def reading_view(survey: Survey, *_: object) -> tuple[Choices, np.ndarray]:
    """The choices, and float32 (SECTORS, WIDTH). After the usual columns come the signal's slopes
    along each direction, and the strongest and the latest readings.
    """
    choices, shape = Choices(survey, STRIDES, STRIDES[-1]), survey.blocked.shape
    cells, values = survey.cells, survey.values
    planes = _planes(cells, values, survey.position, max(shape))
    levels = 8 * np.append(np.full(3, 0.5), values) - 4
    seen = np.empty((SECTORS, WIDTH), np.float32)
    seen[:, : view.WIDTH] = view.view_from(survey, _nearest_readings(cells, values, shape), choices)
    seen[:, view.WIDTH : -OVERALL] = view.HEADINGS @ planes.T.clip(-3, 3)
    seen[:, -OVERALL:] = levels.max(), *levels[-3:]
    return choices, seen


@kernel
def _planes(cells: np.ndarray, values: np.ndarray, here: tuple[int, int], side: int) -> np.ndarray:
    planes = np.empty((len(SLOPE_LENGTHS), 4))
    for index, share in enumerate(SLOPE_LENGTHS):
        fit_plane(planes[index], cells, values, here[0], here[1], share * side)
    return planes.reshape(-1, 2)


@kernel
def _nearest_readings(cells: np.ndarray, values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A picture whose estimate is the nearest reading, and whose spread is the distance to it."""
    picture, f32 = np.zeros((STD + 1, VIEW, VIEW), np.uint8), np.float32
    across = (np.arange(VIEW) + 0.5).astype(f32)
    least, level = np.empty(VIEW, f32), np.empty(VIEW, f32)
    for r in range(VIEW):
        least[:], level[:] = (VIEW / 4) ** 2, 0.4
        for index in range(len(cells)):
            down = f32(r + 0.5 - (cells[index, 0] + 0.5) * VIEW / shape[0])
            col, value = f32((cells[index, 1] + 0.5) * VIEW / shape[1]), values[index]
            for c in range(VIEW if abs(down) < VIEW / 4 else 0):
                squared = down * down + (across[c] - col) ** 2
                level[c] = value if squared < least[c] else level[c]
                least[c] = squared if squared < least[c] else least[c]
        for c in range(VIEW):
            picture[MEAN, r, c] = np.uint8(min(max(level[c], f32(0)), f32(1)) * f32(255))
            picture[STD, r, c] = np.uint8(f32(5) * np.sqrt(least[c]))
    return picture
