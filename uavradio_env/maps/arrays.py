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
        try:
            arrays = {key.lower(): array for key, array in read_npz(path).items()}
        except file_tree.DAMAGE as error:
            raise ValueError(f"Cannot read {path}: {error}. Save it with numpy.savez.") from error
        if ("signal" in arrays) == ("rss_dbm" in arrays) or arrays.keys() - _DIMENSIONS.keys():
            raise ValueError(
                f"{path} holds {', '.join(arrays) or 'nothing'}. It needs either signal "
                f"or rss_dbm, and may also hold: {', '.join(list(_DIMENSIONS)[2:])}."
            )
        field = arrays["signal" if "signal" in arrays else "rss_dbm"]
        self._count = len(field) if field.ndim == 3 else 1
        for key, array in arrays.items():
            if array.ndim != _DIMENSIONS[key] and array.shape[: array.ndim - _DIMENSIONS[key]] != (
                self._count,
            ):
                raise ValueError(
                    f"{path}: {key} has shape {array.shape}, which fits neither one map nor "
                    f"each of its {self._count}."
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


def _common_range(rss_dbm: np.ndarray, blocked: Any) -> np.ndarray:
    """One scale for the whole file, so that errors on its maps can be pooled."""
    if np.shape(blocked)[-2:] == rss_dbm.shape[-2:]:
        rss_dbm = np.where(blocked, np.nan, rss_dbm)
    return np.array(covering_range(rss_dbm))
