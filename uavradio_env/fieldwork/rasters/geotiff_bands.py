"""Which bands of a GeoTIFF are the layers of a volume, and at what heights."""

import re
from typing import Any, NamedTuple

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.units import METRES_IN
from uavradio_env.maps.radio_volume import checked_altitudes

SIGNAL, ROOFS = "signal", "building heights"  # how our own files describe those bands
_NUMBER, _UNIT = r"(\d+(?:[.,]\d+)?)", r"(m|met(?:er|re)s?|ft|feet)(?![a-z])"
_WORD = r"(?<![a-z])(?:altitude|alt|height|agl|z|h)"
# "RSRP at 30 m", "100ft", or a tag such as altitude_m=30
_NUMBER_THEN_UNIT = re.compile(rf"{_NUMBER}[\s_]*{_UNIT}")
_WORD_THEN_NUMBER = re.compile(rf"{_WORD}[\s_(]*(?:{_UNIT})?[\s_=:)]*{_NUMBER}")
_ROOFS = re.compile(r"building|roof|^heights([\s_]m)?$")


class Bands(NamedTuple):
    """Bands are counted from 1."""

    signals: list[int]  # from the lowest layer up
    roofs: list[int]  # the band of buildings' heights, if there is one
    altitudes_m: np.ndarray | None  # None for a map


def find_bands(file: Any, altitudes_m: Any = None, is_ours: bool = False) -> Bands:
    """A volume's if `altitudes_m` is given, or if several bands name different heights."""
    described = {band: (file.descriptions[band - 1] or "").lower() for band in file.indexes}
    if is_ours:  # its other bands follow from these
        ours = {band: text for band, text in described.items() if text.startswith((SIGNAL, ROOFS))}
        described = ours or described
    stated = {band: _altitude_m(text, file.tags(band)) for band, text in described.items()}
    roofs = [band for band in described if _ROOFS.search(described[band]) and not stated[band]][:1]
    signals = [band for band in described if band not in roofs]
    if altitudes_m is None:
        named = [stated[band] for band in signals]
        if len(set(named) - {None}) < 2:
            return Bands([1], [], None)
        if None in named or len(set(named)) < len(named):
            raise ValueError(
                f"The bands of {file.name} name several heights, but not one each. Keep one band "
                "for each height, as with gdal_translate -b 1 -b 3."
            )
        altitudes_m = named
    altitudes_m = np.atleast_1d(checks.numbers("altitudes_m", altitudes_m))
    if altitudes_m.shape != (len(signals),):
        raise ValueError(f"{file.name} has {len(signals)} bands of signal. Give a height for each.")
    order = np.argsort(altitudes_m)
    return Bands([signals[index] for index in order], roofs, checked_altitudes(altitudes_m[order]))


def _altitude_m(description: str, tags: dict[str, str]) -> float | None:
    tagged = [f"{key}={value}".lower() for key, value in tags.items()]
    for text in (description, *(one for one in tagged if re.search(_WORD + "(?![a-z])", one))):
        if found := _NUMBER_THEN_UNIT.search(text):
            number, unit = found.groups()
        elif found := _WORD_THEN_NUMBER.search(text):
            unit, number = found.groups()
        else:
            continue
        return float(number.replace(",", ".")) * METRES_IN[unit or "m"]
    return None
