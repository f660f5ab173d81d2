"""RadioMapSeer and RadioMap3DSeer (Yapar, Levie, Kutyniok and Caire, CC BY 4.0), or parts.

For **RadioMapSeer**, name the zip, the unpacked folder or any folder above it. Only
`gain/<simulation>/` and `png/buildings_complete/` are needed, and roads and antennas are read if
they are there. Maps whose buildings are missing are left out with a warning. Images saved again as
RGB or RGBA read the same. A folder that holds two unpacked copies is refused.

`simulation="IRT2"` chooses a folder under `gain/`. The default is DPM, or the only one present.
Only DPM maps have the `family` "urban", because `filter-net` has learnt no other propagation. The
signal is grey / 255 with no threshold, as in the paper, and cars are not obstacles.

The published masks lie half a cell left of and below the walls that stopped the signal. So some
building cells hold signal, and some free cells beside a wall read 0. Every map states this as
`offset_walls`, and estimators allow for it.

In **RadioMap3DSeer**, transmitters stand on roofs and are heard at street level, so it gives maps
with `heights_m`, and not volumes. `gain/` and `png/buildingsWHeight/` are needed, and `antenna/` is
read if it is there. **This reader has not been run on the dataset itself.** Several public loaders
agree on those folders. One group's code takes grey levels 1 to 255 for roofs of 6.6 to 19.8 m, as
we do. Loaders differ on the signal's scale. We take path gains of −111 to −75 dB from 23 dBm, which
is −88 to −52 dBm, and `dbm_range` changes that. We take its walls to be offset too.
"""

import json
import re
import warnings
from abc import abstractmethod
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps import file_tree
from uavradio_env.maps.file_tree import Folders
from uavradio_env.maps.radio_map import URBAN_DBM_RANGE, URBAN_MHZ, RadioMap
from uavradio_env.maps.source import MapSource, NotThisDataset

_MAP = re.compile(r"(\d+)_(\d+)\.png", re.IGNORECASE)
_LAYOUT = re.compile(r"(\d+)()\.png", re.IGNORECASE)
_SIMULATION = re.compile(r"(cars)?(dpm|irt\d+)")
_ANTENNA_LIST = re.compile(r"(\d+)()\.json", re.IGNORECASE)
# RadioMap3DSeer's gains of -111 to -75 dB from 23 dBm, and the roofs of its grey levels 1 and 255
ROOFTOP_DBM_RANGE, ROOFTOP_MHZ, ROOFS_M = (-88.0, -52.0), 3500.0, (6.6, 19.8)

Key = tuple[int, int]  # the layout, and the transmitter, or -1 for a file of the whole layout


class _SeerMaps(MapSource):
    """What the two datasets share. Their maps are in order of layout and transmitter.

    Files are recognised by their own folder's name, so the tree may lie at any depth.
    """

    FILE_NAMES = re.compile(r"\d+(_\d+)?\.(png|json)", re.IGNORECASE)

    def __init__(self, root: Path, folders: Folders, gains: Folders, buildings: str) -> None:
        self._gains = _numbered(gains, _MAP)
        self._buildings = _numbered(_named(buildings, folders), _LAYOUT)
        self._antenna_lists = _numbered(_named("antenna", folders), _ANTENNA_LIST)
        self._keys = sorted(key for key in self._gains if (key[0], -1) in self._buildings)
        if not self._keys:
            raise ValueError(
                f"{root} has RadioMapSeer's gain maps but not their png/{buildings}. "
                "Name the folder that holds both gain/ and png/."
            )
        if missing := len(self._gains) - len(self._keys):
            reason = f"their layouts are missing from png/{buildings}"
            warnings.warn(f"{missing} maps in {root} are left out, because {reason}.", stacklevel=3)

    def __len__(self) -> int:
        return len(self._keys)

    def layout(self, index: int) -> str:
        return str(self._keys[index][0])

    @property
    def most_layouts(self) -> int:
        return len(self._buildings)

    def read(self, index: int) -> RadioMap:
        layout, transmitter = key = self._keys[index]
        signal = file_tree.read_grey(self._gains[key])
        known = self._attributes((layout, -1))
        known.update(name=f"{layout}_{transmitter}", transmitters=self._antenna(key, signal.shape))
        try:
            return RadioMap(signal, layout=str(layout), offset_walls=True, **known)
        except ValueError as error:
            raise ValueError(f"{file_tree.shown(self._gains[key])}: {error}") from error

    @abstractmethod
    def _attributes(self, layout: Key) -> dict[str, Any]:
        """The arguments of `RadioMap` that all maps of a layout share."""

    def _antenna(self, key: Key, shape: tuple[int, ...]) -> np.ndarray | None:
        """The transmitter's (1, 2) cell from its layout's list, whose y runs north."""
        if not (listing := self._antenna_lists.get((key[0], -1))):
            return None
        try:
            x, y, *_ = json.loads(file_tree.read_bytes(listing))[key[1]]
            return checks.cells("The antenna", [[shape[0] - 1 - round(y), round(x)]], shape)
        except (*file_tree.DAMAGE, LookupError, TypeError, OverflowError) as error:
            raise file_tree.unreadable(listing, error) from error


class RadioMapSeer(_SeerMaps):
    """The maps of one `simulation`: by default DPM, or the only one that is present."""

    def __init__(self, root: Path, folders: Folders, simulation: str | None = None) -> None:
        gains: dict[str, Folders] = defaultdict(dict)
        for folder, names in folders.items():
            parent, own = _last_names(folder)
            is_simulation = parent == "gain" or _SIMULATION.fullmatch(own)
            if is_simulation and own != "antennas" and any(map(_MAP.fullmatch, names)):
                gains[own.upper().replace("CARS", "cars")][folder] = names
        if not gains:
            raise NotThisDataset

        chosen = (simulation or "DPM").upper().replace("CARS", "cars")
        if simulation is None and len(gains) == 1:
            (chosen,) = gains
        if chosen not in gains:
            choices = ", ".join(sorted(gains))
            raise ValueError(f"{root} has no {chosen} maps. Choose a simulation from: {choices}.")
        super().__init__(root, folders, gains[chosen], "buildings_complete")
        self.description = f"RadioMapSeer {chosen}"
        family = "urban" if chosen == "DPM" else "custom"  # the others add rays or cars
        self._radio = {"dbm_range": URBAN_DBM_RANGE, "frequency_mhz": URBAN_MHZ, "family": family}
        self._roads = _numbered(_named("roads", folders), _LAYOUT)
        self._antenna_images = _numbered(_named("antennas", folders), _MAP)
        self._masks: dict[str, tuple[np.ndarray, int]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_masks": {}}

    def _attributes(self, layout: Key) -> dict[str, Any]:
        blocked = self._mask(self._buildings[layout])
        roads = self._mask(self._roads[layout]) if layout in self._roads else None
        return {"blocked": blocked, "roads": roads, **self._radio}

    def _mask(self, name: str) -> np.ndarray:
        """An image is decoded once for all of a layout's maps. As bits, all of them take 11 MB."""
        if name not in self._masks:
            mask = file_tree.read_grey(name) > 127
            self._masks[name] = np.packbits(mask, axis=1), mask.shape[1]
        bits, cols = self._masks[name]
        return np.unpackbits(bits, axis=1, count=cols).view(bool)

    def _antenna(self, key: Key, shape: tuple[int, ...]) -> np.ndarray | None:
        if image := self._antenna_images.get(key):
            return np.argwhere(file_tree.read_grey(image) > 127)
        return super()._antenna(key, shape)


class RadioMap3DSeer(_SeerMaps):
    """Maps at street level of transmitters on roofs, with the buildings' heights."""

    def __init__(self, root: Path, folders: Folders, dbm_range: Any = ROOFTOP_DBM_RANGE) -> None:
        gains = _named("gain", folders)
        has_maps = any(_MAP.fullmatch(name) for names in gains.values() for name in names)
        if not (has_maps and _named("buildingsWHeight", folders)):
            raise NotThisDataset
        super().__init__(root, folders, gains, "buildingsWHeight")
        self.description = "RadioMap3DSeer"
        self._radio = {"dbm_range": dbm_range, "frequency_mhz": ROOFTOP_MHZ}

    def _attributes(self, layout: Key) -> dict[str, Any]:
        roofs = file_tree.read_grey(self._buildings[layout])
        heights_m = np.interp(roofs, (1, 255), ROOFS_M, left=0)
        return {"blocked": roofs > 0, "heights_m": heights_m, **self._radio}


def _last_names(folder: str) -> list[str]:
    """The name of the folder above, and the folder's own, in lower case."""
    return ["", "", *re.findall(r"[^/\\\0]+", folder.lower().replace(".zip/", "/"))][-2:]


def _named(name: str, folders: Folders) -> Folders:
    """The folders of this name, at any depth."""
    return {key: files for key, files in folders.items() if _last_names(key)[1] == name.lower()}


def _numbered(folders: Folders, pattern: re.Pattern[str]) -> dict[Key, str]:
    """The full names of the files that match the pattern, by the numbers in their names.

    A zip may lie beside its unpacked copy. Any other two copies might differ, so are refused.
    """
    files: dict[Key, str] = {}
    for folder, names in folders.items():
        matches = filter(None, map(pattern.fullmatch, names))
        found = {(int(match[1]), int(match[2] or -1)): folder + match[0] for match in matches}
        for key in found.keys() & files.keys():
            if file_tree.is_zipped(files[key]) == file_tree.is_zipped(folder):
                one, other = file_tree.shown(files[key]), file_tree.shown(found[key])
                raise ValueError(f"Both {one} and {other} exist. Name the folder of one copy.")
        files |= found
    return files
