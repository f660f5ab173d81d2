"""Positions as they are typed on a command line."""

from contextlib import suppress

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.vectors.footprints import TALLEST_M
from uavradio_env.fieldwork.vectors.masts import Mast


def numbers_from(words: tuple[str, ...], counts: tuple[int, ...], form: str) -> list[float]:
    """Read numbers that may have commas between them, as online maps copy a position."""
    with suppress(ValueError):
        if len(numbers := list(map(float, " ".join(words).replace(",", " ").split()))) in counts:
            return numbers
    raise ValueError(f"Give {form}.")


def mast_from(words: tuple[str, ...]) -> Mast | None:
    if words in ((), ("none",)):
        return None
    form = "--mast as a latitude, a longitude and any height and azimuth, like 47.39 8.54 30 120"
    latitude, longitude, *more = numbers_from(words, (2, 3, 4), form)
    height_m = checks.number("The mast's height", more[0], 1, TALLEST_M) if more else None
    azimuth_deg = checks.number("The mast's azimuth", more[1], -360, 360) if more[1:] else None
    return Mast(longitude, latitude, height_m, azimuth_deg=azimuth_deg)
