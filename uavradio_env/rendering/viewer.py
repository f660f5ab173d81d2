"""Rendering for the environments. pygame is imported when the first frame is drawn."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from uavradio_env.objectives.objective import error_of
from uavradio_env.objectives.registry import make_objective
from uavradio_env.rendering import FRAMES_PER_SECOND
from uavradio_env.rendering.scene import Scene

if TYPE_CHECKING:
    from uavradio_env.envs.core import SurveyCore
    from uavradio_env.rendering.dashboard import Dashboard
    from uavradio_env.rendering.window import Window


def new_dashboard(axes: int) -> "Dashboard":
    """For maps, whose cells have 2 axes, or for volumes."""
    from uavradio_env.rendering.dashboard import Dashboard
    from uavradio_env.rendering.volume_dashboard import VolumeDashboard

    return VolumeDashboard() if axes == 3 else Dashboard()


class Viewer:
    def __init__(self, core: "SurveyCore") -> None:
        self._core = core
        self._window: Window | None = None

    @cached_property
    def dashboard(self) -> "Dashboard":
        return new_dashboard(self._core.dynamics.axes)

    def render(self, env: int, mode: str | None) -> np.ndarray | None:
        if mode is None:
            return None
        frame = self.dashboard.draw(self.scene(env))
        if mode == "rgb_array":
            return frame
        from uavradio_env.rendering.window import Window

        self._window = self._window or Window()
        if "u" in self._window.show(frame, FRAMES_PER_SECOND):
            self.dashboard.shows_uncertainty ^= True
        return None

    def scene(self, env: int) -> Scene:
        core = self._core
        team = [core.survey(env, uav) for uav in range(core.settings.uavs)]
        truth, estimate = core.radio_map(env), core.estimate(env)
        objective, errors = make_objective(core.settings.objective), np.empty(0)
        if estimate is not None:
            errors = core.scoreboard.history[env].copy()
            if np.isnan(errors[taken := len(team[0].cells)]):  # a final reward has not needed it
                errors[taken] = error_of(objective, estimate, truth)
        return Scene(
            truth=truth,
            site=team[0].site,
            rules=team[0].rules,
            paths=[survey.path for survey in team],
            cells=team[0].cells,
            values=team[0].values,
            samples=len(team) * core.settings.samples,
            range_m=len(team) * team[0].range_m,
            range_left_m=sum(survey.range_left_m for survey in team),
            flown_m=sum(survey.flown_m for survey in team),
            time_s=max(survey.time_s or 0 for survey in team),
            estimate=estimate,
            estimator_name=core.estimator_name(env).partition("@")[0],
            objective=objective,
            errors=errors,
        )

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return {"_core": self._core, "_window": None}
