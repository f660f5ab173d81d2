"""What an agent is handed in place of the environment."""

from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from uavradio_env.envs.core import SurveyCore
from uavradio_env.envs.features import features
from uavradio_env.envs.observation import Observer
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.flight.state import State
from uavradio_env.flight.survey import Survey, survey_of
from uavradio_env.flight.waypoints import MOST_LEGS, step_waypoints
from uavradio_env.objectives.objective import Objective
from uavradio_env.objectives.outlook import Outlook
from uavradio_env.objectives.registry import make_objective
from uavradio_env.presets import MEASURED, PAPER, VOLUME


class UavView(gymnasium.Env[Any, Any]):
    """What one UAV knows, always up to date. It has no true map, no errors, and no `step`.

    It has the `observation_space` and `action_space`, and the members below, also under
    `unwrapped`. For each shipped agent, a test changes the cells that it did not read, and checks
    that its flight stays the same.
    """

    def __init__(
        self,
        core: SurveyCore,
        uav: int,
        observations: gymnasium.Space[Any],
        actions: gymnasium.Space[Any],
    ) -> None:
        self.__core, self.__uav = core, uav
        self.observation_space, self.action_space = observations, actions

    @property
    def task(self) -> str:
        return self.__core.settings.task

    @property
    def problem(self) -> str:
        """The kind of survey: "volume", "paper" for the paper's objective with many samples, "hunt"
        where the places of the readings are scored, or "map".
        """
        if self.task in (PAPER, MEASURED) and self.__core.settings.objective == "map":
            return "paper"
        if self.task == VOLUME:
            return "volume"
        return "hunt" if self.objective.has_flight_error else "map"

    @property
    def variant(self) -> tuple[Any, int]:
        """The arguments `objective` and `uavs`, by which a shipped policy is chosen."""
        return self.__core.settings.objective, self.__core.settings.uavs

    @cached_property
    def objective(self) -> Objective:
        return make_objective(self.__core.settings.objective)

    @property
    def survey(self) -> Survey:
        return self.__core.survey(0, self.__uav)

    @property
    def estimate(self) -> Estimate | None:
        return self.__core.estimate(0)

    @property
    def estimator_name(self) -> str:
        return self.__core.estimator_name(0)

    @property
    def has_default_estimator(self) -> bool:
        return self.__core.settings.estimator == "default"

    @property
    def has_estimator(self) -> bool:
        return self.__core.beliefs is not None

    @property
    def actions(self) -> str:
        """The environment's argument of that name."""
        return self.__core.settings.actions

    def features(self, estimate: Estimate | None = None) -> np.ndarray:
        """The observation "features" of this estimate or the environment's, whatever it gives."""
        core, outlook = self.__core, Outlook(self.objective, 1)
        if estimate := estimate or self.estimate:
            outlook.note(0, estimate)
        return features(core.state, outlook, core.bank.grids)[self.__uav]

    def picture(self) -> np.ndarray:
        """The "map" of the observation "map", whichever the environment gives."""
        core, observer = self.__core, self._observer
        observer.begin(core.envs, core.bank.buildings, core.state.flights, {0: core.site(0)})
        for envs, estimates in core.beliefs.current(core.envs, core.state) if core.beliefs else ():
            observer.show(envs, estimates)
        return observer.observe(core.state)["map"][self.__uav]

    @cached_property
    def _observer(self) -> Observer:
        return self.__core.new_observer("map")

    def way_for(self, action: np.ndarray) -> np.ndarray:
        """int (moves + 1, 2 or 3): the cells through which this waypoint action would fly."""
        core, survey = self.__core, self.survey
        trial = State(*map(np.copy, core.state))
        trial = trial._replace(
            waypoints=np.zeros((*trial.uavs.shape, MOST_LEGS + 1, len(action)), np.int16)
        )
        trial.uavs["legs"], trial.waypoints[0, self.__uav, 0] = 0, survey.position
        actions = np.tile(np.clip(action, -1, 1).astype(np.float32), (*trial.uavs.shape, 1))
        moving = np.arange(core.settings.uavs)[None] == self.__uav
        step_waypoints(tuple(trial), tuple(core.bank.grids), actions, moving)
        return survey_of(trial, 0, self.__uav, survey.site, survey.rules, False).path

    def action_masks(self) -> np.ndarray:
        return self.__core.action_masks(0, self.__uav)

    def reset(self, *arguments: Any, **options: Any) -> Any:
        raise ValueError("An agent cannot reset or step its environment. It only gives actions.")

    step = reset
