"""The options that say how high logs were flown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HeightOptions:
    """How high the logs were flown, if their own columns do not say so."""

    flown_at_m: tuple[float, ...] = ()
    """Each log's height above the ground, in place of a column of heights."""
    ground_m: float | None = None
    """The ground's height at the first fix, as that column counts. If left out, a wait before
    the take-off or --terrain must show it, unless the column counts from the ground."""
