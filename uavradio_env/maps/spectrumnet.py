"""SpectrumNet (Zhang et al., arXiv 2408.15252), whole or in part.

Name a zip, a folder at any depth, or a folder of per-scenario zips. The reader has been tested only
on imitations of the dataset's files. Its options are:

- `height_m`: 1.5, 30, or by default 200. "all" gives volumes of those three layers, with no
  `heights_m`. A volume that lacks a layer is left out with a warning.
- `band_mhz`: one or more of 150, 1500, 1700, 3500 and 22000. By default all are taken.
- `scenario`: one or more names or numbers, such as "DenseUrban" or 6. By default all are taken.
- `dbm_range`: what grey 0 and 255 stand for. The default, (−120, 60), is commonly quoted but not
  verified.

A layout is a scenario and an area, since all samples, bands and heights of an area share its
ground. A map without its `.npz` opens with no buildings. A map is left out if its `.npz` is damaged
or its terrain varies along one axis only. Both give a warning.

Finding those maps reads every `.npz`, so pack a large copy once. Packing is also how to give the
options to other commands: `uavradio maps PATH --band-mhz 3500 --pack band.h5`. SpectrumNet grants
no licence to redistribute it, and packed files and rollouts contain its maps.
"""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from warnings import warn

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps import file_tree
from uavradio_env.maps.radio_map import AERIAL_DBM_RANGE, BANDS_MHZ, RadioMap
from uavradio_env.maps.radio_volume import RadioVolume
from uavradio_env.maps.source import MapSource, NotThisDataset

HEIGHTS_M = (1.5, 30, 200)
SCENARIOS = (
    "grassland",
    "island",
    "ocean",
    "lake",
    "suburban",
    "denseurban",
    "rural",
    "ordinaryurban",
    "desert",
    "mountainous",
    "forest",
)

_PLACE = r"(?P<sample>T(?P<scenario>\d\d)C\dD(?P<area>\d+)_N\d+)"
_IMAGE = re.compile(_PLACE + r"_F(?P<band>\d\d)_SS_Z(?P<height>\d\d)\.PNG")
_GROUND = re.compile(_PLACE + r"_BDTR\.NPZ")


class _Entry(NamedTuple):
    """One map or volume."""

    sample: str  # which names its .npz file
    layout: str  # without the climate, since one area under two climates may be one place
    band: int


class SpectrumNet(MapSource):
    """The maps at one height, or with `height_m="all"` volumes of all three, in order of name.

    Files are recognised by their names alone.
    """

    FILE_NAMES = re.compile(_PLACE + r"_\w+\.(PNG|NPZ)", re.IGNORECASE)

    def __init__(
        self,
        root: Path,
        folders: file_tree.Folders,
        height_m: float | str = 200,
        band_mhz: float | Sequence[float] | None = None,
        scenario: str | int | Sequence[str | int] | None = None,
        dbm_range: tuple[float, float] = AERIAL_DBM_RANGE,
    ) -> None:
        by_name = {name.upper(): folder + name for folder in folders for name in folders[folder]}
        images = [match for match in map(_IMAGE.fullmatch, sorted(by_name)) if match]
        if not images:
            raise NotThisDataset
        self._grounds = {m["sample"]: by_name[m[0]] for m in map(_GROUND.fullmatch, by_name) if m}
        is_volume = height_m == "all"
        self._heights = [0, 1, 2] if is_volume else [_place_in("height_m", height_m, HEIGHTS_M)]
        self._dbm_range = dbm_range
        self.description = "SpectrumNet " + ("volumes" if is_volume else f"at {height_m:g} m")

        bands = {_place_in("band_mhz", band, BANDS_MHZ) for band in _listed(band_mhz, BANDS_MHZ)}
        scenarios = {_scenario_number(name) for name in _listed(scenario, SCENARIOS)}
        self._images: dict[_Entry, list[str]] = defaultdict(list)  # from the lowest layer up
        for match in images:
            band, layout = int(match["band"]), f"T{match['scenario']}D{match['area']}"
            is_wanted = band in bands and int(match["scenario"]) in scenarios
            if is_wanted and int(match["height"]) in self._heights:
                self._images[_Entry(match["sample"], layout, band)].append(by_name[match[0]])
        whole = [one for one, names in self._images.items() if len(names) == len(self._heights)]
        if not whole:
            raise ValueError(f"{root} has no such maps. {_contents(images)}")

        samples = {entry.sample for entry in whole}
        broken = set(filter(self._is_broken, samples))
        self._entries = [entry for entry in whole if entry.sample not in broken]
        if lacking := len(self._images) - len(whole):
            warn(f"{lacking} volumes in {root} lack a height, and are left out.", stacklevel=2)
        if dropped := len(whole) - len(self._entries):
            why = "their .npz file is damaged, or their terrain varies along one axis only"
            warn(f"{dropped} maps in {root} are left out as broken: {why}.", stacklevel=2)
        if bare := len(samples - self._grounds.keys()):
            why = "have no .npz file, so they open without buildings"
            warn(f"{bare} samples in {root} {why}.", stacklevel=2)

    def __len__(self) -> int:
        return len(self._entries)

    def layout(self, index: int) -> str:
        return self._entries[index].layout

    def read(self, index: int) -> RadioMap:
        entry = self._entries[index]
        greys = [file_tree.read_grey(name) for name in self._images[entry]]
        ground, shown = self._ground(entry.sample), file_tree.shown(self._images[entry][0])
        known: dict[str, Any] = {
            "cell_m": 10.0,
            "dbm_range": self._dbm_range,
            "layout": entry.layout,
            "family": "aerial",
            "terrain": ground.get("terrain_yx"),
            "frequency_mhz": BANDS_MHZ[entry.band],
        }
        try:
            signal, name = np.stack(greys), Path(shown).stem
            blocked = np.zeros(signal.shape, bool)
            if ground:
                blocked = ground["inBldg_zyx"][self._heights] != 0
            if len(greys) == 1:
                return RadioMap(signal[0], blocked[0], name=name, **known)
            name = name.rpartition("_")[0]
            return RadioVolume(signal, blocked, name=name, altitudes_m=np.array(HEIGHTS_M), **known)
        except (ValueError, LookupError) as error:
            raise ValueError(f"{shown} does not fit its .npz: {error}") from error

    def _ground(self, sample: str) -> dict[str, np.ndarray]:
        """A sample's buildings and terrain, or nothing if its .npz file is missing."""
        if sample not in self._grounds:
            return {}
        try:
            return file_tree.read_npz(io.BytesIO(file_tree.read_bytes(self._grounds[sample])))
        except file_tree.DAMAGE as error:
            raise file_tree.unreadable(self._grounds[sample], error) from error

    def _is_broken(self, sample: str) -> bool:
        """Maps with striped terrain hold signal in one strip only. Flat terrain is sound."""
        try:
            terrain = self._ground(sample).get("terrain_yx")
        except ValueError:
            return True
        if terrain is None or terrain.ndim != 2:
            return False
        return bool((terrain == terrain[:1]).all() != (terrain == terrain[:, :1]).all())


def _listed(choice: Any, everything: Sequence[Any]) -> Sequence[Any]:
    """The values of an option that may be one value, several, or None for everything."""
    if choice is None:
        return everything
    return [choice] if np.isscalar(choice) else choice


def _place_in(name: str, value: Any, known: tuple[float, ...]) -> int:
    if value not in known:
        raise ValueError(f"{name} must be one of {', '.join(map(str, known))}, not {value!r}.")
    return known.index(value)


def _scenario_number(scenario: str | int) -> int:
    """From "DenseUrban", "dense urban", "06.DenseUrban" or 6."""
    if str(scenario).isdigit():
        return checks.whole_number("scenario", int(scenario), 1, len(SCENARIOS))
    letters = re.sub("[^a-z]", "", str(scenario).lower())
    return SCENARIOS.index(checks.one_of("scenario", letters, SCENARIOS)) + 1


def _contents(images: list[re.Match[str]]) -> str:
    def present(part: str, labels: Sequence[Any], first: int = 0) -> str:
        numbers = {int(match[part]) for match in images}
        return ", ".join(str(label) for n, label in enumerate(labels, first) if n in numbers)

    return (
        f"It holds height_m {present('height', HEIGHTS_M)}; band_mhz {present('band', BANDS_MHZ)}; "
        f"scenario {present('scenario', SCENARIOS, 1)}."
    )
