"""Asking one environment of a batch for what a single environment would have."""

from functools import partial
from typing import Any

from uavradio_env.envs.core import SurveyCore
from uavradio_env.rendering.viewer import Viewer


def slot_attribute(core: SurveyCore, viewer: Viewer, slot: int, name: str) -> Any:
    if name in ("survey", "radio_map"):
        return getattr(core, name)(slot)
    if name in ("maps", "observation_space", "action_space"):
        return getattr(core, name)
    if name == "action_masks":
        return partial(core.action_mask, slot)
    if name == "render":
        return partial(viewer.render, slot)
    if name == "render_mode":
        return core.settings.render_mode
    raise AttributeError(f"The environments have no attribute {name!r}.")
