"""Each UAV's cheapest way home from every cell, for `return_home`."""

from typing import Any

import numpy as np

from uavradio_env.envs.bank import MapBank
from uavradio_env.flight import homing


class WaysHome:
    def __init__(self, uavs: int, bank: MapBank) -> None:
        self._bank = bank
        self._homes = np.zeros((uavs, 2))  # as shares of the map
        self.costs = np.empty((uavs, 0, 0, 4))  # see `homing.find_ways_home`

    def begin(self, slots: np.ndarray, fleet: Any, turn_cost_m: float) -> None:
        runs = self._bank.runs
        if self.costs.shape[1:] != runs.shape[1:]:
            missing = np.subtract(runs.shape[1:], self.costs.shape[1:])
            self.costs = np.pad(self.costs, [(0, 0), *((0, more) for more in missing)])
        for slot, uav in zip(slots, fleet[slots], strict=True):
            site, row, col = self._bank.sites[uav["entry"]], uav["row"], uav["col"]
            own, turn = np.s_[: site["rows"], : site["cols"]], turn_cost_m / site["cell_m"]
            homing.find_ways_home(runs[uav["entry"]][own], row, col, turn, self.costs[slot][own])
            self._homes[slot] = (row + 0.5) / site["rows"], (col + 0.5) / site["cols"]

    def observe(self, fleet: Any) -> np.ndarray:
        cells = self.costs[np.arange(len(fleet)), fleet["row"], fleet["col"]].min(1).clip(0)
        needed_m = cells * self._bank.sites["cell_m"][fleet["entry"]]
        shares = (needed_m / fleet["range_left_m"].clip(1e-9)).clip(0, 1)
        return np.column_stack([self._homes, shares])

    def fly(self, slot: int, uav: Any, turn_cost_m: float) -> tuple[list[Any], float]:
        """Puts the UAV at home, and returns the end of each leg and the metres that they cost."""
        cell_m, here = self._bank.sites["cell_m"][uav["entry"]], np.array([uav["row"], uav["col"]])
        ends, cells = homing.way_home(self.costs[slot], here, uav["heading"], turn_cost_m / cell_m)
        uav["row"], uav["col"] = ends[-1] if ends else here
        uav["runs"] = self._bank.runs[uav["entry"], uav["row"], uav["col"]]
        uav["range_left_m"] = max(uav["range_left_m"] - cells * cell_m, 0)
        return ends, cells * cell_m
