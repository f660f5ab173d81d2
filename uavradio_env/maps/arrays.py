"""Users' own maps, saved with `numpy.savez`.

An `.npz` holds `signal` or `rss_dbm`, and any other attribute of `RadioMap`, once or for each map.
A file with NaN must have `blocked`, to say whether those cells are buildings. `np.savez(path,
**loadmat(...))` works for MATLAB files. A folder of `.npz` files, each of one map, is a source too.

A stack may be (N, H, W) or MATLAB's (H, W, N). A single (H, W) `blocked`, or a `name` for each map,
settles which. Otherwise the maps' axis is the one along which the values jump, and the file is
refused if that is unclear.

`signal` is linear in dB. One that looks like watts, with 98% of its non-zero cells below 0.003, is
refused. `blocked` is a mask with one value inside buildings, so compare heights with a threshold
first. `rss_dbm` gets a scale of −150 to 10 dBm, widened in steps of 50 dB if need be. The map's own
span is not used, because it would tell an agent about cells that it never read.

Walls are taken to lie where `blocked` has them, unless the `family` is "urban". If your maps have
RadioMapSeer's offset, as RayVerse's do, save the key `offset_walls=True`. The same option of
`open_maps` overrides that key, and `uavradio maps --offset-walls` packs it.

The key `altitudes_m` marks a file of volumes, whose keys differ as follows:

- `rss_dbm` or `signal` is (L, H, W), MATLAB's (H, W, L), or (N, L, H, W) for several volumes.
- `heights_m` is (H, W) metres, where NaN is no building. An (L, H, W) `blocked` wins over it.
- `transmitter` or `transmitters` has a row, a column and metres of height.
- `floor_dbm` is what cells with no signal hold. The scale is then the 100 dB above it, widened in
  steps of 50 dB if need be.
- `power_dbm` is ignored, since a survey does not know it.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps import file_tree
from uavradio_env.maps.file_tree import Folders
from uavradio_env.maps.radio_map import RadioMap, covering_range
from uavradio_env.maps.radio_volume import RadioVolume
from uavradio_env.maps.source import MapSource, NotThisDataset

Arrays = dict[str, np.ndarray]

_GRIDS = ("signal", "rss_dbm", "blocked", "no_fly", "roads", "terrain", "heights_m")
_NUMBERS = ("cell_m", "frequency_mhz", "floor_dbm", "power_dbm")
_SCALARS = (*_NUMBERS, "layout", "name", "family", "offset_walls")
# How many axes each entry has for one map. With one more, it holds a value for every map.
_AXES = dict.fromkeys([*_GRIDS, "transmitters"], 2) | dict.fromkeys(_SCALARS, 0)
_AXES |= {"dbm_range": 1, "altitudes_m": 1}
_VOLUME_AXES = _AXES | {"signal": 3, "rss_dbm": 3, "blocked": 3}
PROBES = 24  # along each axis of a stack, at which its roughness is measured
CLEARLY = 2  # times as rough as the other axes


class ArrayMaps(MapSource):
    """One .npz file, with `signal` in [0, 1] or `rss_dbm`, and any other attributes of a RadioMap.

    Each entry is given once, or for each map. A file with `altitudes_m` holds volumes. The option
    `offset_walls` takes the place of the file's entry.
    """

    def __init__(self, path: Path, offset_walls: bool | None = None) -> None:
        self.description = path.name
        arrays = _read_entries(path)
        if offset_walls is not None:
            arrays["offset_walls"] = np.array(checks.flag("offset_walls", offset_walls))
        field_key = "signal" if "signal" in arrays else "rss_dbm"
        self._kind = RadioVolume if "altitudes_m" in arrays else RadioMap
        self._axes = _VOLUME_AXES if self._kind is RadioVolume else _AXES
        ndim = self._kind.ndim
        if checks.numbers(f"{path}: {field_key}", arrays[field_key]).ndim == 3:
            arrays = _maps_first(path, arrays, field_key) if ndim == 2 else _layers_first(arrays)
        field = arrays[field_key]
        self._count = len(field) if field.ndim > ndim else 1
        if self._count > 1 and np.shape(arrays.get("transmitters", ())) == (self._count, ndim):
            arrays["transmitters"] = arrays["transmitters"][:, None]
        for key, array in arrays.items():
            extra = array.ndim - self._axes[key]
            if extra and array.shape[:extra] != (self._count,):
                kind = "volume" if ndim == 3 else "map"
                raise ValueError(
                    f"{path}: {key} has shape {array.shape}, which fits neither one {kind} nor "
                    f"each of its {self._count}. For one, it has {self._axes[key]} axes."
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
        # The whole file has one scale, so that errors on its maps can be pooled.
        if "rss_dbm" in arrays and "dbm_range" not in arrays:
            if "blocked" in arrays and arrays["blocked"].shape in (field.shape, field.shape[1:]):
                field = np.where(arrays["blocked"], np.nan, field)
            arrays["dbm_range"] = np.array(covering_range(field, floor_dbm))
        self._arrays = arrays

    def __len__(self) -> int:
        return self._count

    def read(self, index: int) -> RadioMap:
        entries: dict[str, Any] = {"name": f"{Path(self.description).stem}-{index}"}
        for key, array in self._arrays.items():
            value = array[index] if array.ndim > self._axes[key] else array
            entries[key] = value.item() if key in _SCALARS else value
        try:
            return (self._kind.from_dbm if "rss_dbm" in entries else self._kind)(**entries)
        except ValueError as error:
            raise ValueError(f"{self.description}, map {index}: {error}") from error


class ArrayFolder(MapSource):
    """The .npz files that lie directly in a folder, in order of name. Each holds one map."""

    FILE_NAMES = re.compile(r"[^.].*\.npz", re.IGNORECASE)

    def __init__(self, path: Path, folders: Folders, offset_walls: bool | None = None) -> None:
        names = filter(self.FILE_NAMES.fullmatch, folders.get(f"{path.as_posix()}/", []))
        self._paths = [path / name for name in sorted(names)]
        if not self._paths:
            raise NotThisDataset
        self.description, self._offset_walls = path.name, offset_walls
        self._layouts: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self._paths)

    def layout(self, index: int) -> str:
        if index not in self._layouts:
            self._layouts[index] = self.read(index).layout
        return self._layouts[index]

    def read(self, index: int) -> RadioMap:
        path = self._paths[index]
        maps = ArrayMaps(path, self._offset_walls)
        if len(maps) != 1:
            raise ValueError(
                f"{path} holds {len(maps)} maps, but in a folder each file must hold one. "
                "Name the file itself."
            )
        radio_map = maps[0]
        if radio_map.name == f"{path.stem}-0":
            radio_map.name = path.stem
        return radio_map


def _read_entries(path: Path) -> Arrays:
    """The file's arrays under their keys in `_AXES`. An unknown key is refused."""
    try:
        stored = file_tree.read_npz(path)
    except file_tree.DAMAGE as error:
        raise ValueError(
            f"Cannot read {path}: {error}. Save plain arrays with numpy.savez, or maps of "
            "several sizes with pack_maps."
        ) from error
    # scipy.io.loadmat adds a header, and two axes to every number or pair.
    arrays = {key.lower(): array for key, array in stored.items() if not key.startswith("__")}
    if "transmitter" in arrays and "transmitters" not in arrays:
        arrays["transmitters"] = np.atleast_2d(arrays.pop("transmitter"))
    unknown = ", ".join(key for key in arrays if key not in _AXES)
    if unknown or ("signal" in arrays) == ("rss_dbm" in arrays):
        found = f"holds {unknown}, which has no meaning here" if unknown else "has no one signal"
        raise ValueError(
            f"{path} {found}. It needs either signal or rss_dbm, and may also hold: "
            f"{', '.join(list(_AXES)[2:])}."
        )
    arrays = {key: one.squeeze() if _AXES[key] < 2 else one for key, one in arrays.items()}
    if "altitudes_m" in arrays:
        arrays["altitudes_m"] = np.atleast_1d(arrays["altitudes_m"])
    return arrays


def _layers_first(arrays: Arrays) -> Arrays:
    """Turn a volume from MATLAB's order, (rows, columns, layers), if it was saved in that."""
    layers = len(arrays["altitudes_m"])
    return {
        key: np.moveaxis(one, 2, 0) if one.shape[2:] == (layers,) != one.shape[:1] else one
        for key, one in arrays.items()
    }


def _maps_first(path: Path, arrays: Arrays, field_key: str) -> Arrays:
    """Turn a stack of maps from MATLAB's order, (rows, columns, maps), if it was saved in that."""
    field = arrays[field_key]
    is_last = _has_maps_last(field, arrays) if field.size else False
    if is_last is None:
        raise ValueError(
            f"{path}: {field_key} has shape {field.shape}, which may be (maps, rows, columns) or "
            "MATLAB's (rows, columns, maps). Add a `name` for each map, or one (rows, columns) "
            "`blocked`, to say which."
        )
    if not is_last:
        return arrays
    stacks = [key for key in _GRIDS if np.ndim(arrays.get(key, ())) == 3]
    if np.shape(arrays.get("transmitters", ()))[1:] == (2, field.shape[2]):
        stacks.append("transmitters")
    return arrays | {key: np.moveaxis(arrays[key], 2, 0) for key in stacks}


def _has_maps_last(stack: np.ndarray, arrays: Arrays) -> bool | None:
    """Whether a stack is (H, W, N) and not (N, H, W), or None if nothing settles it.

    The shapes of the file's single grids and the lengths of its lists decide first. Otherwise the
    values do, because one map differs from the next far more than a cell does from its neighbour.
    """
    first, middle, last = stack.shape
    grid_shapes = [arrays[key].shape for key in _GRIDS if key in arrays]
    list_shapes = [arrays[key].shape for key in _SCALARS if key in arrays]
    fits_first = (middle, last) in grid_shapes or (first,) in list_shapes
    fits_last = (first, middle) in grid_shapes or (last,) in list_shapes
    if fits_first != fits_last:
        return fits_last

    along = [_roughness(stack, axis) for axis in range(3)]
    if first == 1 or along[0] > CLEARLY * max(along[1:]):
        return False
    is_rough_last = last == 1 or along[2] > CLEARLY * max(along[:2])
    looks_last = first == middle or 4 * last <= min(first, middle)
    if is_rough_last and looks_last:
        return True
    return None if (is_rough_last or looks_last) and middle != last else False


def _roughness(stack: np.ndarray, axis: int) -> float:
    """The mean step between neighbours along an axis, at a lattice of places."""
    if stack.shape[axis] < 2:
        return 0.0
    ends = [size - 1 - (own == axis) for own, size in enumerate(stack.shape)]
    here = [np.unique(np.linspace(0, end, PROBES).astype(int)) for end in ends]
    beside = [places + (own == axis) for own, places in enumerate(here)]
    pairs = np.array([stack[np.ix_(*here)], stack[np.ix_(*beside)]], float)
    steps = np.diff(pairs[:, np.isfinite(pairs).all(axis=0)], axis=0)
    return float(np.abs(steps).mean()) if steps.size else 0.0
