"""The readings of a batch of surveys, as one array that grows with the longest survey."""

import numpy as np

from uavradio_env.compiled.jit import kernel


class Points:
    """Float32 `points` (surveys, room, entries), of which each survey has filled `counts`.

    The rest is padding, and all 0.
    """

    def __init__(self, surveys: int, entries: int) -> None:
        self.points = np.zeros((surveys, 64, entries), np.float32)
        self.counts = np.zeros(surveys, int)

    def clear(self, survey: int) -> None:
        self.points[survey], self.counts[survey] = 0, 0

    def make_room(self, surveys: np.ndarray) -> None:
        """Make room for one more point of each survey in a list, in which a survey may recur."""
        if (most := _most_points(self.counts, surveys)) > self.points.shape[1]:
            self.points = np.pad(self.points, [(0, 0), (0, most), (0, 0)])


@kernel
def _most_points(counts: np.ndarray, surveys: np.ndarray) -> int:
    after, most = counts.copy(), 0
    for survey in surveys:
        after[survey] += 1
        most = max(most, after[survey])
    return most
