"""Locate's observation `transmitter`: where the estimate puts it, as seen from each UAV.

It has seven entries, and comes with the observation "map" and an estimator. The first two are the
direction down and right. The third is the distance, as a share of the map's diagonal. The last four
say how much nearer the free run up, down, left and right would bring the UAV, in cells / 32.
"""

import numpy as np
from gymnasium import spaces

from uavradio_env.estimation.belief import Estimates
from uavradio_env.estimation.estimate import estimated_transmitter
from uavradio_env.flight.actions import COL_STEP, LONGEST_LEG, ROW_STEP
from uavradio_env.flight.state import State

STEPS = (np.array(ROW_STEP) + 1j * np.array(COL_STEP))[:4]
NEAR_CELLS = 4  # within about this distance the direction fades, as it says little there


class Bearing:
    """The direction down and right, and the distance as a share of the map's diagonal. Then how
    much nearer the free run up, down, left and right would bring the UAV, in longest legs.
    """

    def __init__(self, num_envs: int) -> None:
        self.space = spaces.Box(-1, 1, (3 + len(STEPS),))
        self._places = np.zeros((num_envs, 1), complex)

    def show(self, envs: np.ndarray, estimates: Estimates) -> None:
        self._places[envs, 0] = [complex(*estimated_transmitter(estimates[env])) for env in envs]

    def __call__(self, state: State) -> np.ndarray:
        uavs, flights = state.uavs, state.flights
        offsets = (self._places - (uavs["row"] + 1j * uavs["col"]))[..., None]
        distances = np.abs(offsets)
        after = np.abs(offsets - STEPS * uavs["free_distance"][..., : len(STEPS)])
        directions = offsets / (distances + NEAR_CELLS)
        shares = distances / np.hypot(flights["rows"], flights["cols"])[:, None, None]
        parts = directions.real, directions.imag, shares, (distances - after) / LONGEST_LEG
        return np.concatenate(parts, 2).clip(-1, 1)
