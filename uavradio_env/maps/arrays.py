"""Users' own maps, saved with `numpy.savez`."""

from pathlib import Path
from typing import Any

import numpy as np

from uavradio_env.maps import file_tree
from uavradio_env.maps.npz import read_npz
from uavradio_env.maps.radio_map import RadioMap, covering_range
from uavradio_env.maps.source import MapSource

# How many dimensions each entry has for one map. With one more, it holds a value for every map.
_DIMENSIONS = {
    "signal": 2,
    "rss_dbm": 2,
    "blocked": 2,
    "no_fly": 2,
    "roads": 2,
    "terrain": 2,
    "transmitters": 2,
    "dbm_range": 1,
    "cell_m": 0,
    "layout": 0,
    "name": 0,
    "family": 0,
}


class ArrayMaps(MapSource):
    """`signal` in [0, 1] or `rss_dbm`, as (H, W) or (N, H, W), and RadioMap's other attributes."""

    def __init__(self, path: Path) -> None:
        self.description = path.name
        arrays = _entries(path)
        field = arrays["signal" if "signal" in arrays else "rss_dbm"]
        self._count = len(field) if field.ndim == 3 else 1
        if self._count > 1 and np.shape(arrays.get("transmitters", ())) == (self._count, 2):
            arrays["transmitters"] = arrays["transmitters"][:, None]
        for key, array in arrays.items():
            if array.ndim != _DIMENSIONS[key] and array.shape[: array.ndim - _DIMENSIONS[key]] != (
                self._count,
            ):
                raise ValueError(
                    f"{path}: {key} has shape {array.shape}, which fits neither one map nor "
                    f"each of its {self._count}."
                )
        if "blocked" not in arrays and field.dtype.kind == "f" and np.isnan(field).any():
            raise ValueError(
                f"{path} has NaN cells and no `blocked`. If they are buildings, add "
                "blocked=np.isnan(...). If they only heard nothing, set them to -np.inf."
            )
        if "rss_dbm" in arrays and "dbm_range" not in arrays:
            arrays["dbm_range"] = _common_range(field, arrays.get("blocked", np.False_))
        self._arrays = arrays

    def __len__(self) -> int:
        return self._count

    def read(self, index: int) -> RadioMap:
        entries: dict[str, Any] = {"name": f"{Path(self.description).stem}-{index}"}
        for key, array in self._arrays.items():
            value = array[index] if array.ndim > _DIMENSIONS[key] else array
            entries[key] = value if _DIMENSIONS[key] else value.item()
        try:
            return RadioMap.from_dbm(**entries) if "rss_dbm" in entries else RadioMap(**entries)
        except ValueError as error:
            raise ValueError(f"{self.description}, map {index}: {error}") from error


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
    unknown = ", ".join(key for key in arrays if key not in _DIMENSIONS)
    if unknown or ("signal" in arrays) == ("rss_dbm" in arrays):
        found = f"holds {unknown}, which has no meaning here" if unknown else "has no one signal"
        raise ValueError(
            f"{path} {found}. It needs either signal or rss_dbm, and may also hold: "
            f"{', '.join(list(_DIMENSIONS)[2:])}."
        )
    return {key: one.squeeze() if _DIMENSIONS[key] < 2 else one for key, one in arrays.items()}


def _common_range(rss_dbm: np.ndarray, blocked: Any) -> np.ndarray:
    """One scale for the whole file, so that errors on its maps can be pooled."""
    if np.shape(blocked)[-2:] == rss_dbm.shape[-2:]:
        rss_dbm = np.where(blocked, np.nan, rss_dbm)
    return np.array(covering_range(rss_dbm))
