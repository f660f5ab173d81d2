"""The batched simulator of `UAVRadioMap-v0`, whose UAVs fly straight legs from cell to cell."""

from typing import Any

import numpy as np
from gymnasium import spaces

from uavradio_env import ENV_ID
from uavradio_env.envs.core import SurveyCore
from uavradio_env.envs.settings import LegSettings
from uavradio_env.flight import fleet, homing
from uavradio_env.flight.actions import ACTIONS


class LegCore(SurveyCore):
    env_id, settings_class = ENV_ID, LegSettings
    settings: LegSettings

    def __init__(self, uavs: int, **arguments: Any) -> None:
        super().__init__(uavs, **arguments)
        self.action_space = spaces.Discrete(ACTIONS)
        self.turn_cost_m = float(self.settings.turn_cost_m)
        self._rules = (
            self.settings.longest_leg_m(),
            self.turn_cost_m,
            float(self.settings.noise_db),
        )

    def checked_actions(self, actions: Any) -> np.ndarray:
        array = np.array(actions, ndmin=1)
        if array.dtype.kind not in "iu" or array.size != len(self.slots):
            raise ValueError(
                f"Expected {len(self.slots)} integer action(s) from 0 to {ACTIONS - 1}, but got "
                f"{array.dtype} of shape {array.shape}."
            )
        return array.astype(np.int64, copy=False).ravel()

    def latest_action(self, slot: int) -> np.uint8:
        return np.uint8(self.fleet["action"][slot])

    def action_mask(self, slot: int) -> np.ndarray:
        self._require_episode()
        can_move = self.fleet["runs"][slot] > 0
        return np.tile(can_move | ~can_move.any(), ACTIONS // 4)

    def _move(self, actions: np.ndarray) -> None:
        self._make_room_for_waypoints(1)
        bank = self._bank
        if self._ways is not None and not _wrong(actions).size:
            homing.keep_reserve(self.fleet, bank.sites, self._ways, actions, self.turn_cost_m)
        if not fleet.fly(
            self.fleet,
            self._chances,
            self._waypoints,
            self._cells,
            self._values,
            bank.sites,
            bank.runs,
            bank.signal,
            actions,
            *self._rules,
        ):
            raise ValueError(
                f"An action must be from 0 to {ACTIONS - 1}, not {_wrong(actions)[0]}."
            )


def _wrong(actions: np.ndarray) -> np.ndarray:
    return actions[(actions < 0) | (actions >= ACTIONS)]
