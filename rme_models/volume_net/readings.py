"""Readings as the likelihood and the correction take them."""

import math

import numpy as np

from rme_models.networks.points import Points
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.scene import VolumeScene
from uavradio_env.compiled.jit import kernel
from uavradio_env.maps.resize import grown

# A point's entries: its place on the frame, its altitude in metres, its layer, its level in bels,
# and 1. Padding is all 0.
ROW, COL, ALTITUDE, LAYER, LEVEL, ONE, POINT = range(7)
# A survey's facts: the metres in a row and a column of the frame, and attributes of its scene
ROW_M, COL_M, SPAN, USUAL_POWER, ROOF_M, BUILT, LAYERS, ROWS, COLS, FACTS = range(10)
# A reading's feature row: its level in bels, its censoring bound, and from INPUTS on the network's
# inputs
SHORTFALL, INPUTS, WIDTH = 1, 2, 18
SILENT, WINDOW = 0.05, 200
EARTH_M = 5.0  # added to a height, to keep its logarithm finite
STRETCH = 3.0  # of heights, in the distance between readings


class Readings(Points):
    """The readings of a batch of surveys, with each survey's scene, `facts` and `altitudes_m`."""

    def __init__(self, surveys: int) -> None:
        super().__init__(surveys, POINT)
        self.facts = np.zeros((surveys, FACTS), np.float32)
        self.altitudes_m = np.zeros((surveys, 0), np.float32)
        self.scenes: dict[int, VolumeScene] = {}

    def reset(self, survey: int, scene: VolumeScene) -> None:
        skyline, self.scenes[survey] = scene.skyline, scene
        scale, city = (scene.span, scene.usual_power), (skyline.roof_m, skyline.built)
        self.facts[survey] = *skyline.sides_m, *scale, *city, *scene.shape
        self.altitudes_m = grown(self.altitudes_m, (1, scene.shape[0]))
        self.altitudes_m[survey, : scene.shape[0]] = skyline.altitudes_m
        self.clear(survey)

    def add(self, surveys: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        if ((cells[:, 0] < 0) | (cells[:, 0] >= self.facts[surveys, LAYERS])).any():
            raise ValueError("A reading's cell is [layer, row, col], in one of its site's layers.")
        self.make_room(surveys)
        new = surveys, cells, values.astype(np.float32, copy=False)
        _add(self.points, self.counts, self.facts, self.altitudes_m, *new)

    def some(self, surveys: np.ndarray, counts: np.ndarray, most: int) -> np.ndarray:
        """(B, n, POINT): each survey's first `counts` points, or `most` that are evenly spaced.

        Their altitudes are given as logarithms.
        """
        return _some(self.points, surveys, counts, most)


@kernel
def _some(points: np.ndarray, surveys: np.ndarray, counts: np.ndarray, most: int) -> np.ndarray:
    some = np.zeros((len(surveys), min(max(counts.max(), 1), most), POINT), np.float32)
    for index, count in enumerate(counts):
        for number in range(min(count, most)):
            point = points[surveys[index], number * max(count, most) // most]
            for entry in range(POINT):
                some[index, number, entry] = point[entry]
            some[index, number, ALTITUDE] = math.log(point[ALTITUDE] + EARTH_M)
    return some


@kernel
def _add(
    points: np.ndarray,
    counts: np.ndarray,
    facts: np.ndarray,
    altitudes_m: np.ndarray,
    surveys: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
) -> None:
    for index, survey in enumerate(surveys):
        own, point = facts[survey], points[survey, counts[survey]]
        for axis in (ROW, COL):
            place = (cells[index, 1 + axis] + 0.5) * FRAME / own[ROWS + axis] - 0.5
            point[axis] = min(max(place, 0), FRAME - 1)
        point[ALTITUDE], point[LAYER] = altitudes_m[survey, cells[index, 0]], cells[index, 0]
        point[LEVEL], point[ONE] = max(values[index], 0) * own[SPAN], 1
        counts[survey] += 1


@kernel
def feature_row(points: np.ndarray, facts: np.ndarray) -> np.ndarray:
    """The feature row of the last of a survey's points.

    Distances are in hundredths of the frame, so that they mean the same on any site.
    """
    earlier, point = points[-1 - WINDOW : -1], points[-1]
    row = np.empty(WIDTH, np.float32)
    level, side_m = np.float64(point[LEVEL]), math.sqrt(facts[ROW_M] * facts[COL_M])
    nearest = last = 100.0
    beside = before = strongest = level
    close = near = alike = total = 0.0
    for number, other in enumerate(earlier):
        down = (other[ROW] - point[ROW]) * facts[ROW_M]
        across = (other[COL] - point[COL]) * facts[COL_M]
        up = (other[ALTITUDE] - point[ALTITUDE]) * STRETCH
        last, before = math.sqrt(down**2 + across**2 + up**2) / side_m * 100 / FRAME, other[LEVEL]
        if last < nearest:
            nearest, beside = last, before
        strongest, total = max(strongest, before) if number else before, total + before
        nearness = 1 / (1 + (last / 15) ** 2) ** 2
        close, near = close + 1 / (1 + (last / 4) ** 2) ** 2, near + nearness
        alike += nearness / (1 + (2 * (level - before)) ** 2)
    row[0], row[SHORTFALL] = level, 0 if level < SILENT else 30
    inputs = (
        min(level, 3.0) - 2,
        1.0 * (level < SILENT),
        (level - facts[USUAL_POWER] + 2 * math.log10(50 * side_m)) / 2,
        level - strongest,
        (level - (total + level) / (len(earlier) + 1)) / 2,
        level - beside,
        abs(level - beside),
        abs(level - before),
        math.log(nearest + 1) - 2,
        math.log(last + 1) - 2,
        math.log1p(len(earlier)) - 2,
        math.log1p(close),
        math.log1p(near) - 1,
        math.log1p(alike) - 1,
        math.log((point[ALTITUDE] + EARTH_M) / (facts[ROOF_M] + 2 * EARTH_M)),
        math.log(side_m / 4),
    )
    for entry, value in enumerate(inputs):
        row[INPUTS + entry] = min(max(value, -4), 4)
    return row
