"""RadioMapSeer and RadioMap3DSeer (Yapar, Levie, Kutyniok and Caire, CC BY 4.0), or parts."""

import json
import re
import warnings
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
_COMPANIONS = {
    "buildings_complete": _LAYOUT,
    "roads": _LAYOUT,
    "antennas": _MAP,
    "antenna": re.compile(r"(\d+)()\.json", re.IGNORECASE),
}
# RadioMap3DSeer's gains of -111 to -75 dB from 23 dBm, and the roofs of its grey levels 1 and 255
ROOFTOP_DBM_RANGE, ROOFTOP_MHZ, ROOFS_M = (-88.0, -52.0), 3500.0, (6.6, 19.8)

Key = tuple[int, int]  # layout, and transmitter or -1


class RadioMapSeer(MapSource):
    """The maps of one simulation, in order of layout and transmitter.

    Files are recognised by their own folder's name, so the tree may lie at any depth.
    """

    FILE_NAMES = re.compile(r"\d+(_\d+)?\.(png|json)", re.IGNORECASE)

    def __init__(self, root: Path, folders: Folders, simulation: str | None = None) -> None:
        gains: dict[str, Folders] = defaultdict(dict)
        companions: dict[str, Folders] = {kind: {} for kind in _COMPANIONS}
        for folder, names in folders.items():
            parent, own = _last_names(folder)
            if own in _COMPANIONS:
                companions[own][folder] = names
            elif (parent == "gain" or _SIMULATION.fullmatch(own)) and any(
                map(_MAP.fullmatch, names)
            ):
                gains[own][folder] = names
        if not gains:
            raise NotThisDataset

        chosen = (simulation or "DPM").lower()
        if simulation is None and len(gains) == 1:
            (chosen,) = gains
        if chosen not in gains:
            raise ValueError(
                f"{root} has no {simulation or 'DPM'} maps. Choose a simulation from: "
                f"{', '.join(sorted(map(_spelt, gains)))}."
            )
        self.description = f"RadioMapSeer {_spelt(chosen)}"
        self._family = "urban" if chosen == "dpm" else "custom"  # the others add rays or cars
        self._gains = _numbered(gains[chosen], _MAP)
        self._companions = {k: _numbered(companions[k], names) for k, names in _COMPANIONS.items()}
        self._masks: dict[str, tuple[np.ndarray, int]] = {}
        masks = self._companions["buildings_complete"]
        self._keys = _with_buildings(root, self._gains, masks, "buildings_complete")

    def __len__(self) -> int:
        return len(self._keys)

    def layout(self, index: int) -> str:
        return str(self._keys[index][0])

    @property
    def most_layouts(self) -> int:
        return len(self._companions["buildings_complete"])

    def read(self, index: int) -> RadioMap:
        layout, transmitter = key = self._keys[index]
        signal = file_tree.read_grey(self._gains[key])
        blocked = self._mask(self._companions["buildings_complete"][layout, -1])
        roads = self._companions["roads"].get((layout, -1))
        try:
            return RadioMap(
                signal,
                blocked,
                dbm_range=URBAN_DBM_RANGE,
                layout=str(layout),
                name=f"{layout}_{transmitter}",
                family=self._family,
                frequency_mhz=URBAN_MHZ,
                roads=self._mask(roads) if roads else None,
                transmitters=self._transmitters(key, signal.shape),
                offset_walls=True,
            )
        except ValueError as error:
            raise ValueError(f"{file_tree.shown(self._gains[key])}: {error}") from error

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_masks": {}}

    def _mask(self, name: str) -> np.ndarray:
        """Decoded once for all of a layout's maps. The whole dataset's take 11 MB as bits."""
        if name not in self._masks:
            mask = file_tree.read_grey(name) > 127
            self._masks[name] = np.packbits(mask, axis=1), mask.shape[1]
        bits, cols = self._masks[name]
        return np.unpackbits(bits, axis=1, count=cols).view(bool)

    def _transmitters(self, key: Key, shape: tuple[int, ...]) -> np.ndarray | None:
        if image := self._companions["antennas"].get(key):
            return np.argwhere(file_tree.read_grey(image) > 127)
        if listing := self._companions["antenna"].get((key[0], -1)):
            try:
                x, y, *_ = json.loads(file_tree.read_bytes(listing))[key[1]]
                return checks.cells("The antenna", [[shape[0] - 1 - round(y), round(x)]], shape)
            except (*file_tree.DAMAGE, LookupError, TypeError, OverflowError) as error:
                raise file_tree.unreadable(listing, error) from error
        return None


class RadioMap3DSeer(RadioMapSeer):
    """Maps at street level of transmitters on roofs, with the buildings' heights."""

    def __init__(self, root: Path, folders: Folders, dbm_range: Any = ROOFTOP_DBM_RANGE) -> None:
        def files(own: str, pattern: re.Pattern[str]) -> dict[Key, str]:
            named = {key: folders[key] for key in folders if _last_names(key)[1] == own}
            return _numbered(named, pattern)

        self._roofs, self._gains = files("buildingswheight", _LAYOUT), files("gain", _MAP)
        if not (self._roofs and self._gains):
            raise NotThisDataset
        self.description, self._dbm_range = "RadioMap3DSeer", dbm_range
        self._companions = {"antennas": {}, "antenna": files("antenna", _COMPANIONS["antenna"])}
        self._keys = _with_buildings(root, self._gains, self._roofs, "buildingsWHeight")

    @property
    def most_layouts(self) -> int:
        return len(self._roofs)

    def read(self, index: int) -> RadioMap:
        layout, transmitter = key = self._keys[index]
        signal, roofs = map(file_tree.read_grey, (self._gains[key], self._roofs[layout, -1]))
        try:
            return RadioMap(
                signal,
                roofs > 0,
                dbm_range=self._dbm_range,
                layout=str(layout),
                name=f"{layout}_{transmitter}",
                heights_m=np.interp(roofs, (1, 255), ROOFS_M, left=0),
                frequency_mhz=ROOFTOP_MHZ,
                transmitters=self._transmitters(key, signal.shape),
                offset_walls=True,
            )
        except ValueError as error:
            raise ValueError(f"{file_tree.shown(self._gains[key])}: {error}") from error


def _last_names(folder: str) -> list[str]:
    """Of the folder above, and its own, in lower case."""
    return ["", "", *re.findall(r"[^/\\\0]+", folder.lower().replace(".zip/", "/"))][-2:]


def _with_buildings(
    root: Path, gains: dict[Key, str], buildings: dict[Key, str], folder: str
) -> list[Key]:
    keys = sorted(key for key in gains if (key[0], -1) in buildings)
    if not keys:
        raise ValueError(
            f"{root} has RadioMapSeer's gain maps but not their png/{folder}. "
            "Name the folder that holds both gain/ and png/."
        )
    if len(keys) < len(gains):
        warnings.warn(
            f"{len(gains) - len(keys)} maps in {root} are left out, because their "
            f"layouts are missing from png/{folder}.",
            stacklevel=3,
        )
    return keys


def _numbered(folders: Folders, pattern: re.Pattern[str]) -> dict[Key, str]:
    """A zip may lie beside its unpacked copy. Any other two copies might differ, so are refused."""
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


def _spelt(simulation: str) -> str:
    return simulation.upper().replace("CARS", "cars")
