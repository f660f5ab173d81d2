"""What a policy sees. Nothing here is given the true signal."""

from typing import Any

import numpy as np
from gymnasium import spaces

from uavradio_env.flight.actions import LONGEST_LEG
from uavradio_env.jit import kernel

VIEW = 64
BUILDINGS, SAMPLES, POSITION, MEAN, STD = range(5)  # the channels of "map"
SAMPLE_FLOOR = 64  # a sample that read 0 must still show

# The entries of "state".
ROW, COL, HEADING, SAMPLES_LEFT, RANGE_LEFT, FREE_RUN, STATE_SIZE = 0, 1, 2, 6, 7, 8, 12
SAMPLES_UNIT, RANGE_UNIT_CELLS, MOST_UNITS = 50, 1000, 200


def shows_estimate(space: spaces.Space[Any]) -> bool:
    seen = space.spaces if isinstance(space, spaces.Dict) else {}
    return "map" in seen and seen["map"].shape == (STD + 1, VIEW, VIEW)


class Observer:
    """Keeps each UAV's picture or list of samples up to date, and hands out copies."""

    def __init__(self, uavs: int, kind: str, samples: int, has_estimator: bool) -> None:
        memory: spaces.Box[Any]
        if kind == "map":
            self._key = "map"
            memory = spaces.Box(0, 255, (5 if has_estimator else 3, VIEW, VIEW), np.uint8)
        else:
            self._key = "samples"
            memory = spaces.Box(0, 1, (4 * samples,), np.float32)
        high = np.ones(STATE_SIZE, np.float32)
        high[[SAMPLES_LEFT, RANGE_LEFT]] = MOST_UNITS
        state = spaces.Box(np.zeros_like(high), high)
        rss = spaces.Box(0, 1, (1,), np.float32)
        self.space = spaces.Dict({self._key: memory, "rss": rss, "state": state})
        self._memory = np.zeros((uavs, *memory.shape), memory.dtype)

    def begin(self, slots: np.ndarray, buildings: np.ndarray, entries: np.ndarray) -> None:
        self._memory[slots] = 0
        if self._key == "map":
            self._memory[slots, BUILDINGS] = buildings[entries]

    def show_estimates(self, slots: np.ndarray, pictures: np.ndarray) -> None:
        self._memory[slots, MEAN:] = pictures

    def note_samples(
        self, fleet: np.ndarray, sites: np.ndarray, cells: np.ndarray, values: np.ndarray
    ) -> None:
        """For a step that may take several. `observe` notes only the latest."""
        for slot in np.flatnonzero(fleet["sampled"]):
            site, taken = sites[fleet["entry"][slot]], fleet["taken"][slot]
            shares, read = (
                (cells[slot, :taken] + 0.5) / (site["rows"], site["cols"]),
                values[slot, :taken],
            )
            if self._key == "map":
                rows, cols = (shares * VIEW).astype(int).T
                grey = np.round(SAMPLE_FLOOR + (255 - SAMPLE_FLOOR) * read.astype(float))
                self._memory[slot, SAMPLES, rows, cols] = grey
            else:
                self._memory[slot, : 4 * taken] = np.c_[shares, read, np.ones(taken)].ravel()

    def observe(self, fleet: np.ndarray, sites: np.ndarray) -> dict[str, np.ndarray]:
        """Call this after every step, because it also notes the step's sample."""
        rss = np.empty((len(fleet), 1), np.float32)
        state = np.zeros((len(fleet), STATE_SIZE), np.float32)
        seen = self._memory.copy()
        observe = _observe_maps if self._key == "map" else _observe_lists
        observe(fleet, sites, rss, state, self._memory, seen)
        return {self._key: seen, "rss": rss, "state": state}


@kernel
def _observe_state(
    fleet: np.ndarray, sites: np.ndarray, rss: np.ndarray, state: np.ndarray
) -> None:
    for slot in range(len(fleet)):
        uav = fleet[slot]
        site = sites[uav.entry]
        rss[slot, 0] = uav.rss
        state[slot, ROW] = (uav.row + 0.5) / site.rows
        state[slot, COL] = (uav.col + 0.5) / site.cols
        if uav.heading >= 0:
            state[slot, HEADING + uav.heading] = 1
        state[slot, SAMPLES_LEFT] = uav.samples_left / SAMPLES_UNIT
        state[slot, RANGE_LEFT] = min(uav.range_left_m / site.cell_m / RANGE_UNIT_CELLS, MOST_UNITS)
        for direction in range(4):
            run = uav.runs[direction]
            state[slot, FREE_RUN + direction] = run / LONGEST_LEG


@kernel
def _observe_lists(
    fleet: np.ndarray,
    sites: np.ndarray,
    rss: np.ndarray,
    state: np.ndarray,
    memory: np.ndarray,
    seen: np.ndarray,
) -> None:
    _observe_state(fleet, sites, rss, state)
    for slot in range(len(fleet)):
        uav = fleet[slot]
        if uav.sampled:
            place = 4 * (uav.taken - 1)
            memory[slot, place] = (uav.sample_row + 0.5) / sites[uav.entry].rows
            memory[slot, place + 1] = (uav.sample_col + 0.5) / sites[uav.entry].cols
            memory[slot, place + 2], memory[slot, place + 3] = uav.rss, 1
            for index in range(place, place + 4):
                seen[slot, index] = memory[slot, index]


@kernel
def _observe_maps(
    fleet: np.ndarray,
    sites: np.ndarray,
    rss: np.ndarray,
    state: np.ndarray,
    memory: np.ndarray,
    seen: np.ndarray,
) -> None:
    _observe_state(fleet, sites, rss, state)
    for slot in range(len(fleet)):
        uav = fleet[slot]
        row, col = int(state[slot, ROW] * VIEW), int(state[slot, COL] * VIEW)
        if uav.sampled:
            grey = round(SAMPLE_FLOOR + (255 - SAMPLE_FLOOR) * uav.rss)
            r = int((uav.sample_row + 0.5) / sites[uav.entry].rows * VIEW)
            c = int((uav.sample_col + 0.5) / sites[uav.entry].cols * VIEW)
            memory[slot, SAMPLES, r, c] = seen[slot, SAMPLES, r, c] = grey
        seen[slot, POSITION, max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2] = 128
        seen[slot, POSITION, row, col] = 255
