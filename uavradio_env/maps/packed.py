"""Maps packed into one HDF5 file, which opens at once and is easy to move."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import h5py
import numpy as np

from uavradio_env import checks
from uavradio_env.hdf5 import LazyFile, write_arrays
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.source import MapSource
from uavradio_env.storage import refuse_to_overwrite, replacing

FORMAT, FORMAT_VERSION = "uavradio-maps", 1
_ARRAYS = ("signal", "blocked", "roads", "terrain", "transmitters", "no_fly")
_ATTRIBUTES = ("cell_m", "dbm_range", "layout", "name", "family")


class PackedMaps(MapSource):
    def __init__(self, path: Path) -> None:
        self._stored = LazyFile(path, FORMAT, FORMAT_VERSION)
        self._layouts = list(self._stored.file["layouts"].asstr()[:])
        self.description = str(self._stored.file.attrs["description"])
        self.split = str(self._stored.file.attrs["split"])

    def __len__(self) -> int:
        return len(self._layouts)

    def layout(self, index: int) -> str:
        return self._layouts[index]

    def read(self, index: int) -> RadioMap:
        return read_map(self._stored.file[f"maps/{index}"])


def pack_maps(
    maps: Sequence[RadioMap],
    path: str | Path,
    overwrite: bool = False,
    progress: Callable[[Sequence[RadioMap], int], Iterable[RadioMap]] = lambda maps, total: maps,
) -> None:
    """Write maps to a file that `open_maps` reads back exactly."""
    path = Path(path)
    if path.suffix.lower() not in (".h5", ".hdf5"):
        raise ValueError(f"A packed file's name ends in .h5, and {path} does not.")
    refuse_to_overwrite(path, overwrite)
    with replacing(path) as partial, h5py.File(partial, "w") as file:
        file.attrs.update(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            description=getattr(maps, "description", path.name),
            split=getattr(maps, "split", "all"),
        )
        layouts = []
        for index, radio_map in enumerate(progress(maps, len(maps))):
            write_map(file.create_group(f"maps/{index}"), radio_map)
            layouts.append(radio_map.layout)
        file.create_dataset("layouts", data=layouts, dtype=h5py.string_dtype())


def write_map(group: h5py.Group, radio_map: RadioMap) -> None:
    group.attrs.update({key: getattr(radio_map, key) for key in _ATTRIBUTES})
    arrays = {key: getattr(radio_map, key) for key in _ARRAYS}
    grey = np.round(radio_map.signal * 255).astype(np.uint8)
    if np.array_equal(grey / np.float32(255), radio_map.signal):
        arrays["signal"] = grey
    write_arrays(group, arrays)


def read_map(group: h5py.Group) -> RadioMap:
    arrays = {key: group[key] for key in _ARRAYS if key in group}
    for key in arrays.keys() - {"transmitters"}:
        checks.grid_shape(key, arrays[key].shape)
    return RadioMap(
        **{key: array[()] for key, array in arrays.items()},
        **{key: group.attrs[key] for key in _ATTRIBUTES},
    )
