"""What an agent is handed in place of the environment."""

from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from uavradio_env.envs.core import SurveyCore
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.flight.survey import Survey
from uavradio_env.objectives.objective import Objective
from uavradio_env.objectives.registry import make_objective
from uavradio_env.presets import PAPER, VOLUME


class UavView(gymnasium.Env[Any, Any]):
    """What one UAV knows, always up to date. It has no true map, no errors, and no `step`."""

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
        """The kind of survey: "volume", "paper" for the paper's task and objective, or "map"."""
        if (self.task, self.__core.settings.objective) == (PAPER, "map"):
            return "paper"
        return "volume" if self.task == VOLUME else "map"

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

    def action_masks(self) -> np.ndarray:
        return self.__core.action_masks(0, self.__uav)

    def reset(self, *arguments: Any, **options: Any) -> Any:
        raise ValueError("An agent cannot reset or step its environment. It only gives actions.")

    step = reset
