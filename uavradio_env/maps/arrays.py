"""Users' own maps, saved with `numpy.savez`."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps import file_tree
from uavradio_env.maps.npz import read_npz
from uavradio_env.maps.radio_map import RadioMap, covering_range
from uavradio_env.maps.radio_volume import RadioVolume
from uavradio_env.maps.source import MapSource, NotThisDataset
from uavradio_env.maps.stack_order import has_maps_last

# How many dimensions each entry has for one map. With one more, it holds a value for every map.
_DIMENSIONS = {
    "signal": 2,
    "rss_dbm": 2,
    "blocked": 2,
    "no_fly": 2,
    "roads": 2,
    "terrain": 2,
    "heights_m": 2,
    "frequency_mhz": 0,
    "transmitters": 2,
    "dbm_range": 1,
    "cell_m": 0,
    "layout": 0,
    "name": 0,
    "family": 0,
    "offset_walls": 0,
    "altitudes_m": 1,
    "floor_dbm": 0,
    "power_dbm": 0,
}
_VOLUME_DIMENSIONS = _DIMENSIONS | {"signal": 3, "rss_dbm": 3, "blocked": 3}


class ArrayMaps(MapSource):
    """`signal` in [0, 1] or `rss_dbm`, and RadioMap's other attributes, once or for each map.

    A file with `altitudes_m` holds volumes.
    """

    def __init__(self, path: Path) -> None:
        self.description = path.name
        arrays = _entries(path)
        field_key = "signal" if "signal" in arrays else "rss_dbm"
        self._kind = RadioVolume if "altitudes_m" in arrays else RadioMap
        self._dimensions = _VOLUME_DIMENSIONS if self._kind is RadioVolume else _DIMENSIONS
        ndim = self._kind.ndim
        if checks.numbers(f"{path}: {field_key}", arrays[field_key]).ndim == 3:
            arrays = _maps_first(path, arrays, field_key) if ndim == 2 else _layers_first(arrays)
        field = arrays[field_key]
        self._count = len(field) if field.ndim > ndim else 1
        if self._count > 1 and np.shape(arrays.get("transmitters", ())) == (self._count, ndim):
            arrays["transmitters"] = arrays["transmitters"][:, None]
        for key, array in arrays.items():
            extra = array.ndim - self._dimensions[key]
            if extra and array.shape[:extra] != (self._count,):
                kind = "volume" if ndim == 3 else "map"
                raise ValueError(
                    f"{path}: {key} has shape {array.shape}, which fits neither one {kind} nor "
                    f"each of its {self._count}. For one, it has {self._dimensions[key]} axes."
                )
        has_buildings = "blocked" in arrays or (ndim == 3 and "heights_m" in arrays)
        if not has_buildings and field.dtype.kind == "f" and np.isnan(field).any():
            raise ValueError(
                f"{path} has NaN cells and no `blocked`. If they are buildings, add "
                "blocked=np.isnan(...). If they only heard nothing, set them to -np.inf."
            )
        arrays.pop("power_dbm", None)  # a survey does not know it
        floor_dbm = None
        if "floor_dbm" in arrays:
            lowest = checks.numbers(f"{path}: floor_dbm", arrays.pop("floor_dbm")).min().item()
            floor_dbm = checks.number(f"{path}: floor_dbm", lowest, -500, 0)
        if "rss_dbm" in arrays and "dbm_range" not in arrays:
            arrays["dbm_range"] = _common_range(field, arrays.get("blocked", np.False_), floor_dbm)
        self._arrays = arrays

    def __len__(self) -> int:
        return self._count

    def read(self, index: int) -> RadioMap:
        entries: dict[str, Any] = {"name": f"{Path(self.description).stem}-{index}"}
        for key, array in self._arrays.items():
            value = array[index] if array.ndim > self._dimensions[key] else array
            entries[key] = value if _DIMENSIONS[key] else value.item()
        try:
            return (self._kind.from_dbm if "rss_dbm" in entries else self._kind)(**entries)
        except ValueError as error:
            raise ValueError(f"{self.description}, map {index}: {error}") from error


class ArrayFolder(MapSource):
    """The .npz files that lie in a folder itself, each of one map or volume, by their names."""

    FILE_NAMES = re.compile(r"[^.].*\.npz", re.IGNORECASE)

    def __init__(self, path: Path, folders: file_tree.Folders) -> None:
        names = filter(self.FILE_NAMES.fullmatch, folders.get(f"{path.as_posix()}/", []))
        self.description, self._paths = path.name, [path / name for name in sorted(names)]
        self._layouts: dict[int, str] = {}
        if not self._paths:
            raise NotThisDataset

    def __len__(self) -> int:
        return len(self._paths)

    def layout(self, index: int) -> str:
        if index not in self._layouts:
            self._layouts[index] = self.read(index).layout
        return self._layouts[index]

    def read(self, index: int) -> RadioMap:
        path = self._paths[index]
        maps = ArrayMaps(path)
        if len(maps) != 1:
            raise ValueError(
                f"{path} holds {len(maps)} maps, but in a folder each file must hold one. "
                "Name the file itself."
            )
        radio_map = maps[0]
        if radio_map.name == f"{path.stem}-0":
            radio_map.name = path.stem
        return radio_map


def _entries(path: Path) -> dict[str, np.ndarray]:
    try:
        arrays = {key.lower(): array for key, array in read_npz(path).items()}
    except file_tree.DAMAGE as error:
        raise ValueError(
            f"Cannot read {path}: {error}. Save plain arrays with numpy.savez, or maps of "
            "several sizes with pack_maps."
        ) from error
    # What scipy.io.loadmat adds: a header, and two dimensions to every number or pair.
    arrays = {key: array for key, array in arrays.items() if not key.startswith("__")}
    if "transmitter" in arrays and "transmitters" not in arrays:
        arrays["transmitters"] = np.atleast_2d(arrays.pop("transmitter"))
    unknown = ", ".join(key for key in arrays if key not in _DIMENSIONS)
    if unknown or ("signal" in arrays) == ("rss_dbm" in arrays):
        found = f"holds {unknown}, which has no meaning here" if unknown else "has no one signal"
        raise ValueError(
            f"{path} {found}. It needs either signal or rss_dbm, and may also hold: "
            f"{', '.join(list(_DIMENSIONS)[2:])}."
        )
    arrays = {key: one.squeeze() if _DIMENSIONS[key] < 2 else one for key, one in arrays.items()}
    if "altitudes_m" in arrays:
        arrays["altitudes_m"] = np.atleast_1d(arrays["altitudes_m"])
    return arrays


def _layers_first(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """MATLAB's users save a volume as (rows, columns, layers)."""
    layers = len(arrays["altitudes_m"])
    return {
        key: np.moveaxis(one, 2, 0) if one.shape[2:] == (layers,) != one.shape[:1] else one
        for key, one in arrays.items()
    }


def _maps_first(path: Path, arrays: dict[str, np.ndarray], field_key: str) -> dict[str, np.ndarray]:
    field, places = arrays[field_key], arrays.get("transmitters", np.empty(0))
    if not field.size:
        return arrays
    grids = {key: arrays[key] for key in arrays if _DIMENSIONS[key] == 2 and key != "transmitters"}
    counts = [len(one) for key, one in arrays.items() if (_DIMENSIONS[key], one.ndim) == (0, 1)]
    is_last = has_maps_last(field, [grid.shape for grid in grids.values()], counts)
    if is_last is None:
        raise ValueError(
            f"{path}: {field_key} has shape {field.shape}, which may be (maps, rows, columns) or "
            "MATLAB's (rows, columns, maps). Add a `name` for each map, or one (rows, columns) "
            "`blocked`, to say which."
        )
    if not is_last:
        return arrays
    if places.shape[1:] == (2, field.shape[2]):
        grids["transmitters"] = places
    return arrays | {key: np.moveaxis(one, 2, 0) for key, one in grids.items() if one.ndim == 3}


def _common_range(rss_dbm: np.ndarray, blocked: Any, floor_dbm: float | None) -> np.ndarray:
    """One scale for the whole file, so that errors on its maps can be pooled."""
    if np.shape(blocked) in (rss_dbm.shape, rss_dbm.shape[1:]):
        rss_dbm = np.where(blocked, np.nan, rss_dbm)
    return np.array(covering_range(rss_dbm, floor_dbm))
