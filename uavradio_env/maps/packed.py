"""Maps and volumes packed into one HDF5 file, which opens at once and is easy to move.

The format is `uavradio-maps`, version 4. The root's attributes are `format`, `format_version`,
`description` and `split`, and the array `layouts` has each map's layout. The group `maps/<i>` holds
one map:

- Its attributes are `cell_m`, `dbm_range`, `layout`, `name`, `family`, `offset_walls` and, where
  known, `frequency_mhz`.
- `signal` (H, W) is uint8 grey levels where that loses nothing, and otherwise float32 in [0, 1].
  `blocked` is bool.
- `roads`, `terrain`, `transmitters`, `no_fly` and `heights_m` are there where known.
- A measured map has `readings` (H, W, k) in [0, 1], rising in each cell and then NaN. They are
  float16 where that loses nothing.
- A volume has the attribute `altitudes_m`. Its `signal` and `blocked` are (L, H, W), and its
  `transmitters` are (n, 3).

Version 1 has no heights or frequency, and versions 1 and 2 have no volumes. Versions 1 to 3 have no
`readings` and no `offset_walls`. That is then true for the family "urban" and for any map of 256 ×
256 cells, as it was when they were written.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.files.hdf5 import Disk, LazyFile, creating, read_array, write_arrays
from uavradio_env.files.locks import claiming
from uavradio_env.files.parts import Parts
from uavradio_env.maps.radio_map import MOST_KEPT, RadioMap
from uavradio_env.maps.radio_volume import RadioVolume
from uavradio_env.maps.source import GivenMaps, MapSource

FORMAT, FORMAT_VERSION = "uavradio-maps", 4
SUFFIXES = (".h5", ".hdf5")
MAPS_PER_PART = 128
_ARRAYS: tuple[str, ...] = (
    "signal",
    "blocked",
    "roads",
    "terrain",
    "transmitters",
    "no_fly",
    "heights_m",
)
_ARRAYS += ("readings",)
_LAYERED = ("signal", "blocked")
_REQUIRED = ("cell_m", "dbm_range", "layout", "name", "family")
_ATTRIBUTES = (*_REQUIRED, "frequency_mhz", "altitudes_m", "offset_walls")


class PackedMaps(MapSource):
    """The maps of a file that `pack_maps` wrote."""

    def __init__(self, path: Path) -> None:
        self._stored = LazyFile(path, FORMAT, FORMAT_VERSION)
        with self._stored.reading() as file:
            self._layouts = [layout.decode() for layout in read_array(file["layouts"])]
            self.description, self.split = str(file.attrs["description"]), str(file.attrs["split"])

    def __len__(self) -> int:
        return len(self._layouts)

    def layout(self, index: int) -> str:
        return self._layouts[index]

    @cached_property
    def most_layouts(self) -> int:
        return len(set(self._layouts))

    def read(self, index: int) -> RadioMap:
        with self._stored.reading() as file:
            radio_map = read_map(file[f"maps/{index}"])
        # Version 1 files may call the maps of any of RadioMapSeer's simulations "urban".
        if re.fullmatch(r"RadioMapSeer (?!DPM$)[\w-]+", self.description):
            radio_map.family = "custom"
        return radio_map


def pack_maps(maps: Sequence[RadioMap], path: str | Path, overwrite: bool = False) -> None:
    """Write maps to a file that `open_maps` reads back exactly."""
    path, source = checks.path(path), maps if isinstance(maps, MapSource) else GivenMaps(maps)
    claim = claiming(path, overwrite=overwrite, suffixes=SUFFIXES)
    with claim, _packing(path, source) as (group, disk):
        for index, radio_map in enumerate(source):
            write_map(group.create_group(str(index)), radio_map)
            disk.check()


def pack_in_parts(
    maps: MapSource,
    path: Path,
    origin: Any,
    overwrite: bool,
    progress: Callable[[int], object],
    maps_per_part: int | None = None,
) -> None:
    """As `pack_maps`, but a rerun with the same `origin`, which names the maps, goes on.

    The caller must have claimed `path`.
    """
    maps_per_part = maps_per_part or MAPS_PER_PART
    starts = range(0, len(maps), maps_per_part)
    parts = Parts(path, len(starts), [origin, repr(maps)], overwrite)
    for number, start in enumerate(starts):
        some = maps[start : start + maps_per_part]
        if not parts.paths[number].exists():
            pack_maps(some, parts.claim(number))
        progress(len(some))
    with _packing(path, maps) as (group, disk):
        for start, part in zip(starts, parts.paths, strict=True):
            with LazyFile(part, FORMAT, FORMAT_VERSION).reading() as file, file:
                for index, stored in file["maps"].items():
                    file.copy(stored, group, str(start + int(index)))
            disk.check()
    parts.discard()


@contextmanager
def _packing(path: Path, maps: MapSource) -> Iterator[tuple[h5py.Group, Disk]]:
    """Create a packed file, and give the group that the caller fills with the maps."""
    with creating(path, FORMAT, FORMAT_VERSION) as (file, disk):
        file.attrs.update(description=maps.description, split=maps.split)
        yield (group := file.create_group("maps")), disk
        layouts = [group[str(index)].attrs["layout"] for index in range(len(maps))]
        file.create_dataset("layouts", data=layouts, dtype=h5py.string_dtype())


def write_map(group: h5py.Group, radio_map: RadioMap) -> None:
    """Store a map in an empty group. Its signal takes fewer bits if that loses nothing."""
    for key in _ATTRIBUTES:
        if (value := getattr(radio_map, key, None)) is not None:
            group.attrs[key] = value
    arrays = {key: getattr(radio_map, key) for key in _ARRAYS}
    grey = np.round(radio_map.signal * 255).astype(np.uint8)
    if np.array_equal(grey / np.float32(255), radio_map.signal):
        arrays["signal"] = grey
    halves = None if radio_map.readings is None else radio_map.readings.astype(np.float16)
    if halves is not None and np.array_equal(halves, arrays["readings"], equal_nan=True):
        arrays["readings"] = halves
    write_arrays(group, arrays)


def read_map(group: h5py.Group) -> RadioMap:
    """The map or volume in a group of a packed file or a rollout file, of any version."""
    known = {key: group.attrs[key] for key in _ATTRIBUTES if key in _REQUIRED or key in group.attrs}
    kind = RadioVolume if "altitudes_m" in known else RadioMap
    arrays = {key: group[key] for key in _ARRAYS if key in group}
    for key in arrays.keys() - {"transmitters"}:
        shape = arrays[key].shape
        if key == "readings":
            shape, _ = (
                shape[:-1],
                checks.whole_number("readings to a cell", shape[-1], 1, MOST_KEPT),
            )
        checks.grid_shape(key, shape, kind.ndim if key in _LAYERED else 2)
    known |= {key: read_array(array) for key, array in arrays.items()}
    # Before version 4 a map did not state this, and it was scored by the following rule.
    was_offset = known["family"] == "urban" or known["signal"].shape == (256, 256)
    known.setdefault("offset_walls", was_offset)
    return kind(**known, is_on_scale=True)  # what was stored always opens
