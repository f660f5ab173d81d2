"""One radio volume: the signal at several heights above a place."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps.radio_map import RadioMap, layout_of, same_shape

MAX_HEIGHT_M = 10_000.0


@dataclass(eq=False, repr=False)
class RadioVolume(RadioMap):
    """A `RadioMap` with layers. Cells are [layer, row, col]. What differs from a map:

    Attributes:
        signal: float32 (L, H, W) in [0, 1], linear in dBm.
        altitudes_m: float (L,), rising: each layer's height above the ground.
        heights_m: float32 (H, W), the highest roof in each cell, where known.
        blocked: bool (L, H, W). By default, true where the roof reaches the layer's altitude.
        transmitters: float (n, 3) as row, col and metres above the ground, where known. Whole
            rows and columns are cells' centres. A transmitter may stand beyond the edge.
        no_fly: bool (H, W): a zone closes every layer.
    """

    ndim: ClassVar[int] = 3

    altitudes_m: np.ndarray = field(kw_only=True)

    def __post_init__(self) -> None:
        self.altitudes_m = checked_altitudes(self.altitudes_m)
        if self.heights_m is not None:
            self.heights_m = checked_heights(self.heights_m)
            if self.layout == "" and self.heights_m.any():  # even if no roof reaches a layer
                self.layout = layout_of(self.heights_m)
        super().__post_init__()

    @property
    def headline(self) -> str:
        return "rmse_free"

    def layer(self, index: int) -> RadioMap:
        """One layer as a map, with those of the transmitters that stand on or near its grid."""
        index = checks.whole_number("layer", index, -len(self.signal), len(self.signal) - 1)
        own = {
            "signal": self.signal[index],
            "blocked": self.blocked[index],
            "name": f"{self.name}-{self.altitudes_m[index]:g}m",
        }
        if self.transmitters is not None:
            cells, side = np.round(self.transmitters[:, :2]), max(self.shape[1:])
            is_near = (cells >= -side) & (cells < np.add(self.shape[1:], side))
            own["transmitters"] = cells[is_near.all(axis=1)]
        return RadioMap(**{one.name: getattr(self, one.name) for one in fields(RadioMap)} | own)

    @classmethod
    def _buildings(cls, blocked: Any, shape: tuple[int, ...], others: dict[str, Any]) -> np.ndarray:
        altitudes_m = checked_altitudes(others.get("altitudes_m", ()))
        if len(altitudes_m) != shape[0]:
            raise ValueError(
                f"There are {len(altitudes_m)} altitudes_m, but the signal has shape {shape}. "
                "It must be (layers, rows, columns)."
            )
        if (blocked is None or not np.size(blocked)) and others.get("heights_m") is not None:
            heights_m = same_shape("heights_m", checked_heights(others["heights_m"]), shape[1:])
            if heights_m.min() >= altitudes_m[-1]:
                raise ValueError(
                    f"No cell is free, since the lowest of heights_m is {heights_m.min():g}. Give "
                    "heights above the ground, not above the sea, and 0 where there is no building."
                )
            return blocked_layers(heights_m, altitudes_m)
        return super()._buildings(blocked, shape, others)

    def _checked_transmitters(self) -> np.ndarray:
        return checked_positions("transmitters", self.transmitters)


def blocked_layers(heights_m: np.ndarray, altitudes_m: np.ndarray) -> np.ndarray:
    return heights_m >= altitudes_m.astype(np.float32)[:, None, None]


def checked_altitudes(value: Any) -> np.ndarray:
    altitudes_m = np.atleast_1d(checks.numbers("altitudes_m", value)).astype(float)
    is_list = altitudes_m.ndim == 1 and 1 <= len(altitudes_m) <= checks.MAX_LAYERS
    if not is_list or not (np.diff([0, *altitudes_m, MAX_HEIGHT_M]) > 0).all():
        raise ValueError(
            f"altitudes_m must be 1 to {checks.MAX_LAYERS} heights above the ground, in metres, "
            f"above 0 and rising, not {value!r}."
        )
    return altitudes_m


def checked_heights(value: Any) -> np.ndarray:
    """NaN and masked cells have no building, as in a raster of footprints."""
    checks.grid_shape("heights_m", checks.numbers("heights_m", value).shape)
    heights_m = np.ascontiguousarray(np.ma.filled(value, 0), np.float32)
    heights_m = np.where(np.isnan(heights_m), np.float32(0), heights_m)
    if heights_m.min() < 0 or heights_m.max() > MAX_HEIGHT_M:
        raise ValueError(
            f"heights_m runs from {heights_m.min():g} to {heights_m.max():g}. It must be metres "
            "above the ground, and 0 where there is no building."
        )
    return heights_m


def checked_positions(name: str, value: Any) -> np.ndarray:
    """A float (n, 3) array of row, col and metres above the ground."""
    positions = checks.numbers(name, value).astype(float)
    if not positions.size:
        return np.empty((0, 3))
    is_table = positions.ndim == 2 and positions.shape[1] == 3
    if not is_table or not np.isfinite(positions).all() or (positions[:, 2] < 0).any():
        raise ValueError(
            f"{name} must be given as (row, col, metres above the ground), not {value!r}."
        )
    return positions
