"""Rendering for the environments. pygame is imported when the first frame is drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

from uavradio_env.envs.core import SurveyCore
from uavradio_env.rendering import FRAMES_PER_SECOND
from uavradio_env.rendering.snapshot import Snapshot

if TYPE_CHECKING:
    from uavradio_env.rendering.dashboard import Dashboard
    from uavradio_env.rendering.window import Window


class Viewer:
    """Renders the environments of one batch. A copied or pickled viewer has no window open."""

    def __init__(self, core: SurveyCore) -> None:
        self._core = core
        self._dashboard: Dashboard | None = None
        self._window: Window | None = None
        self._shows_uncertainty = False

    def render(self, env: int, mode: str | None) -> np.ndarray | None:
        """Return a frame in the mode "rgb_array", or show it in a window in the mode "human"."""
        if mode is None:
            return None
        from uavradio_env.rendering.dashboard import Dashboard
        from uavradio_env.rendering.window import Window

        self._dashboard = self._dashboard or Dashboard()
        frame = self._dashboard.draw([Snapshot.of(self._core, env)], [""], self._shows_uncertainty)
        if mode == "rgb_array":
            return frame
        self._window = self._window or Window()
        self._shows_uncertainty ^= "u" in self._window.show(frame, FRAMES_PER_SECOND)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Viewer, (self._core,)
