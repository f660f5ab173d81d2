"""An observation that the user supplies."""

from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from uavradio_env.estimation.estimate import Estimate
from uavradio_env.flight.survey import Survey


class OwnObservation(Protocol):
    """`space` is a `Box`, or a `Dict` of them. Without an estimator, `estimate` is None."""

    space: spaces.Space[Any]

    def __call__(self, survey: Survey, estimate: Estimate | None) -> Any: ...


def space_of(observation: OwnObservation) -> spaces.Space[Any]:
    space = getattr(observation, "space", None)
    parts = space.values() if isinstance(space, spaces.Dict) else [space]
    if isinstance(observation, type) or not all(isinstance(part, spaces.Box) for part in parts):
        raise ValueError(
            "Your observation must be a function or an object, with an attribute `space` that is "
            f"a gymnasium Box or a Dict of them. {observation!r} has the space {space!r}."
        )
    return observation.space


def stacked(space: Any, observations: Iterable[Any]) -> Any:
    """As a batch of the space's own dtypes, with the shapes checked."""
    rows = list(observations)
    if isinstance(space, spaces.Dict):
        if not all(isinstance(row, dict) and row.keys() == set(space) for row in rows):
            raise ValueError(f"Your observation must be a dict with the keys {list(space)}.")
        return {key: stacked(part, (row[key] for row in rows)) for key, part in space.items()}
    if any(np.shape(row) != space.shape or not np.isfinite(row).all() for row in rows):
        raise ValueError(
            f"Your observation must be finite, and have its space's shape {space.shape}."
        )
    return np.array(rows, space.dtype)
