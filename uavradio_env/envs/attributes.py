"""Reading and setting the attributes of an environment, alone or in a batch."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

from uavradio_env.envs.core import SurveyCore
from uavradio_env.envs.settings import Settings

SETTINGS = {field.name for field in fields(Settings)} - {"render_mode"}  # which is Gymnasium's


def attribute_of(core: SurveyCore, name: str, env: int, uav: int = 0) -> Any:
    """What a single environment would have."""
    if name == "survey":
        return core.survey(env, uav)
    if name in ("radio_map", "estimate", "estimator_name"):
        return getattr(core, name)(env)
    if name == "action_masks":
        return partial(core.action_masks, env, uav)
    for holder in (core.next_rules[env], core, core.settings):
        if name in vars(holder) and name in {
            *SETTINGS,
            "render_mode",
            "observation_space",
            "action_space",
        }:
            return getattr(holder, name)
    raise AttributeError(f"The environments have no attribute {name!r}.")


def expose_settings(
    env_class: type,
    get: Callable[[Any, str], Any] = lambda env, name: attribute_of(env.core, name, 0),
) -> None:
    """Make each argument a property, so that assigning to it takes effect or is refused."""

    def exposed(name: str) -> property:
        return property(
            lambda env: get(env, name),
            lambda env, value: env.core.change(env.core.envs.tolist(), name, value),
        )

    for name in SETTINGS:
        setattr(env_class, name, exposed(name))


def row_of(batch: Any, index: Any) -> Any:
    """One UAV's observation, or those of an array of them."""
    return (
        {key: rows[index] for key, rows in batch.items()}
        if isinstance(batch, dict)
        else batch[index]
    )
