"""One radio map: the signal at every cell of a grid, and the buildings on it."""

import zlib
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps.site import Site, read_only

URBAN_GAIN_RANGE = (-147.0, -47.84)  # RadioMapSeer's path gains, in dB
URBAN_DBM_RANGE = (-124.0, -24.84)  # the same, from its 23 dBm transmitter
URBAN_MHZ = 5900.0
AERIAL_DBM_RANGE = (-120.0, 60.0)  # commonly quoted for SpectrumNet, but not verified
USUAL_DBM_RANGE = (-150.0, 10.0)
SPAN_ABOVE_FLOOR_DB = 100.0
BANDS_MHZ = (150, 1500, 1700, 3500, 22000)
MOST_KEPT = 64  # readings of one cell
MEASURED_SIDES = 8  # how far beyond the edge of a measured map its transmitter may stand
FAMILIES = ("urban", "aerial", "custom")


@dataclass(eq=False, repr=False)
class RadioMap:
    """A true signal field. Cells are [row, col], with row 0 at the top.

    Attributes:
        signal: float32 (H, W) in [0, 1], linear in dBm. uint8 input is read as grey levels.
        blocked: bool (H, W), true inside buildings. By default there are none.
        cell_m: The side of a cell.
        dbm_range: The signal strengths that 0 and 1 stand for.
        layout: Maps of one place share a layout, and with it a split. By default, maps with the
            same buildings do.
        name: What the map is called in tables and pictures.
        family: "urban" for maps made as RadioMapSeer's DPM maps are, by the dominant path model;
            "aerial" for those like SpectrumNet's; or "custom".
        roads: bool (H, W), where known.
        terrain: float32 (H, W) elevation in metres, where known.
        transmitters: int (n, 2) cells, where known. They may lie up to a side beyond the edge, or
            eight on a measured map.
        no_fly: bool (H, W), true on cells that are mapped but may not be entered.
        heights_m: float32 (H, W) heights of the buildings, where known.
        frequency_mhz: The carrier's, where known.
        offset_walls: Whether the walls that stop the signal lie half a cell above and right of
            those in `blocked`, as RadioMapSeer's do. By default, only the family "urban" has them.
        is_on_scale: Pass True to vouch for a `signal` that is almost all so near 0 that it would
            be refused as linear power.
        readings: float32 (H, W, k) on the scale of `signal`: up to k single readings of each cell,
            and then NaN. A sensor gives one of them. A cell with none is never read nor scored,
            and its `signal` is 0. `from_readings` makes such a map.
    """

    ndim: ClassVar[int] = 2

    signal: np.ndarray
    blocked: np.ndarray = None  # type: ignore[assignment]  # an array once the map is made
    cell_m: float = 1.0
    dbm_range: tuple[float, float] = URBAN_DBM_RANGE
    layout: str = ""
    name: str = ""
    family: str = "custom"
    roads: np.ndarray | None = None
    terrain: np.ndarray | None = None
    transmitters: np.ndarray | None = None
    no_fly: np.ndarray | None = None
    heights_m: np.ndarray | None = None
    frequency_mhz: float | None = None
    offset_walls: bool | None = field(default=None, kw_only=True)
    is_on_scale: bool = field(default=False, kw_only=True)
    readings: np.ndarray | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        signal = checks.numbers("signal", self.signal)
        if np.ma.is_masked(self.signal):
            signal = np.where(np.ma.getmaskarray(self.signal), signal.dtype.type(0), signal)
        checks.grid_shape("signal", signal.shape, self.ndim)
        self.blocked = self._buildings(self.blocked, signal.shape, vars(self))
        if self.blocked.all():
            raise ValueError("The map has no free cell. `blocked` is true inside buildings.")
        self.signal = _unit_signal(signal, self.blocked)
        if not self.is_on_scale:
            _check_not_linear(self.signal)
            self.is_on_scale = True
        self.cell_m = checks.positive("cell_m", self.cell_m)
        self.dbm_range = _dbm_range(self.dbm_range)
        self.family = checks.one_of("family", self.family, FAMILIES)
        if self.offset_walls is None:
            self.offset_walls = self.family == "urban"
        self.offset_walls = checks.flag("offset_walls", self.offset_walls)
        for name in ("roads", "no_fly"):
            if (grid := getattr(self, name)) is not None:
                setattr(self, name, same_shape(name, checks.mask(name, grid), self.shape[-2:]))
        for name in ("terrain", "heights_m"):
            if (grid := getattr(self, name)) is not None:
                grid = checks.numbers(name, grid).astype(np.float32)
                setattr(self, name, same_shape(name, grid, self.shape[-2:]))
        if self.frequency_mhz is not None:
            self.frequency_mhz = checks.positive("frequency_mhz", self.frequency_mhz)
        if self.transmitters is not None:
            self.transmitters = self._checked_transmitters()
        if self.readings is not None:
            self.readings = self._checked_readings()
        if self.layout == "":
            self.layout = layout_of(self.blocked if self.blocked.any() else self.signal)
        self.layout = str(self.layout)
        self.name = str(self.name) or self.layout

    @classmethod
    def from_dbm(
        cls,
        rss_dbm: Any,
        blocked: Any = None,
        dbm_range: tuple[float, float] | None = None,
        **attributes: Any,
    ) -> Self:
        """Scale a grid of dBm to [0, 1]. NaN, -inf and masked cells heard nothing, and become 0.

        Values outside `dbm_range` are clipped. If it is left out, `covering_range` chooses it.
        """
        checks.grid_shape("rss_dbm", checks.numbers("rss_dbm", rss_dbm).shape, cls.ndim)
        rss_dbm = np.ma.filled(np.ma.asarray(rss_dbm, np.float64), np.nan)
        blocked = cls._buildings(blocked, rss_dbm.shape, attributes)
        if dbm_range is None:
            dbm_range = covering_range(rss_dbm[~blocked])
        low, high = _dbm_range(dbm_range)
        heard = rss_dbm[~blocked & np.isfinite(rss_dbm)]
        if heard.size and (heard.min() >= 0 or heard.min() >= high or heard.max() < low - 100):
            raise ValueError(
                f"The signal runs from {heard.min():g} to {heard.max():g}, so it is not in dBm on "
                f"a scale of {low:g} to {high:g}. Convert path loss or linear power first."
            )
        signal = np.clip(np.nan_to_num((rss_dbm - low) / (high - low), nan=0), 0, 1)
        return cls(signal, blocked, dbm_range=(low, high), is_on_scale=True, **attributes)

    @classmethod
    def from_readings(
        cls, readings_db: Any, dbm_range: tuple[float, float] | None = None, **attributes: Any
    ) -> Self:
        """From (H, W, k) single readings in dB, with NaN where a cell has fewer than k.

        The `signal` is each cell's mean in dB. The unit need not be calibrated.
        """
        readings_db = np.ma.filled(np.ma.asarray(readings_db, np.float32), np.nan)
        checks.grid_shape("A layer of the readings", readings_db.shape[:-1])
        low, high = _dbm_range(dbm_range or covering_range(readings_db))
        readings = ((readings_db - low) / (high - low)).clip(0, 1)
        signal = np.nansum(readings, 2) / np.isfinite(readings).sum(2).clip(1)
        return cls(signal, dbm_range=(low, high), is_on_scale=True, readings=readings, **attributes)

    @property
    def readable(self) -> np.ndarray | None:
        """The free cells that have `readings`, or None if the map is known everywhere."""
        return None if self.readings is None else np.isfinite(self.readings[..., 0])

    @property
    def scored(self) -> np.ndarray:
        """The cells of "rmse_free": those outside the buildings whose signal is known."""
        return ~self.blocked if (readable := self.readable) is None else readable

    @property
    def shape(self) -> tuple[Any, ...]:
        """(H, W), or (L, H, W) for a volume."""
        return self.signal.shape

    @property
    def site(self) -> Site:
        """What is known of the place before a flight."""
        known = {one.name: read_only(getattr(self, one.name, one.default)) for one in fields(Site)}
        if self.family == "urban" and self.transmitters is not None and len(self.transmitters) > 1:
            known["family"] = "custom"
        return Site(**known)

    def told(self, site: Site | None = None) -> Site:
        """The `site` as an engineer knows it who knows its transmitters to within a cell."""
        site = site or self.site
        return replace(site, known_transmitters=self.transmitters, known_error_m=self.cell_m)

    @property
    def obstacles(self) -> np.ndarray:
        """Where a UAV may not go."""
        return self.blocked if self.no_fly is None else self.blocked | self.no_fly

    @property
    def headline(self) -> str:
        """The error that ranks results: "rmse" over all cells, or "rmse_free".

        Where buildings hold no data, most of their cells hold one filler, such as the 0 that NaN
        becomes. An error over all cells would mostly score that. The paper's families keep its
        metric all the same, so that figures compare with it.
        """
        inside = self.signal[self.blocked]
        if self.readings is not None:
            return "rmse_free"
        if self.family != "custom" or not inside.size:
            return "rmse"
        return "rmse_free" if np.mean(inside == np.median(inside)) > 0.5 else "rmse"

    @property
    def span_db(self) -> float:
        """Multiply an error on the [0, 1] scale by this to get dB."""
        return self.dbm_range[1] - self.dbm_range[0]

    def to_dbm(self, values: Any) -> Any:
        """From the [0, 1] scale to dBm: low + (high − low) × values, by `dbm_range`."""
        return self.dbm_range[0] + self.span_db * values

    def __repr__(self) -> str:
        size = " x ".join(map(str, self.shape))
        return f"{type(self).__name__}({self.name!r}, {size} cells of {self.cell_m:g} m)"

    @classmethod
    def _buildings(cls, blocked: Any, shape: tuple[int, ...], others: dict[str, Any]) -> np.ndarray:
        """The checked mask. `others` holds the other attributes, as they were given."""
        if blocked is None:
            return np.zeros(shape, bool)
        mask = same_shape("blocked", checks.mask("blocked", blocked, len(shape)), shape)
        inside = np.asarray(blocked)[mask]
        if inside.size and inside.min() != inside.max():
            raise ValueError(
                f"blocked must be a mask, but it holds values from {inside.min():g} to "
                f"{inside.max():g}. If they are heights, compare them with the flight's, as "
                "heights >= 30, or for every building, heights > 0."
            )
        return mask

    def _checked_readings(self) -> np.ndarray:
        """A copy in which each cell's readings come first, and buildings have none."""
        readings = np.array(checks.numbers("readings", self.readings), np.float32)
        if readings.shape[:-1] != self.shape or self.ndim != 2 or not readings.size:
            raise ValueError(f"readings must be (H, W, k), on a map, not {readings.shape}.")
        checks.whole_number("The readings to a cell", readings.shape[-1], 1, MOST_KEPT)
        readings[self.blocked] = np.nan
        readings.sort()
        if not 0 <= np.nanmin(readings, initial=2) <= np.nanmax(readings, initial=-1) <= 1:
            raise ValueError("readings must hold some values outside the buildings, all in [0, 1].")
        return readings

    def _checked_transmitters(self) -> np.ndarray:
        beyond = max(self.shape) * (1 if self.readings is None else MEASURED_SIDES)
        return checks.cells("transmitters", self.transmitters, self.shape, beyond)


def checked_map(radio_map: Any) -> RadioMap:
    if not isinstance(radio_map, RadioMap):
        raise ValueError(
            f"Expected one RadioMap, but got a {type(radio_map).__name__}. Take one from a source "
            "as maps[0], or wrap arrays as RadioMap(signal=array, blocked=mask)."
        )
    return radio_map


def layout_of(grid: np.ndarray) -> str:
    """The name of a layout that has none, from a checksum of its buildings."""
    return f"layout-{zlib.crc32(grid.data)}"


def covering_range(rss_dbm: np.ndarray, floor_dbm: float | None = None) -> tuple[float, float]:
    """-150 to 10 dBm, or the 100 dB above a floor, widened in steps of 50 dB if it would clip.

    The values' own span would tell an agent how each reading compares with cells it never sampled.
    """
    heard = rss_dbm[np.isfinite(rss_dbm)]
    if not heard.size:
        raise ValueError("rss_dbm holds no finite value on a free cell.")
    if np.abs(heard).max() > 500:
        raise ValueError(
            f"rss_dbm runs from {heard.min():g} to {heard.max():g}. Set its no-data cells to NaN."
        )
    low, high = USUAL_DBM_RANGE
    if floor_dbm is not None:
        low, high, heard = floor_dbm, floor_dbm + SPAN_ABOVE_FLOOR_DB, heard.clip(floor_dbm)
    below, above = np.ceil(np.maximum([low - heard.min(), heard.max() - high], 0) / 50) * 50
    return float(low - below), float(high + above)


def same_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but the signal has shape {shape}.")
    return array


def _unit_signal(signal: np.ndarray, blocked: np.ndarray) -> np.ndarray:
    """A checked float32 copy in [0, 1]. Buildings that hold no data become 0."""
    if signal.dtype == np.uint8:
        signal = signal / np.float32(255)
    signal = np.array(signal, np.float32, order="C")
    unknown = ~np.isfinite(signal)
    if unknown.any():
        if (unknown & ~blocked).any():
            raise ValueError(
                "signal holds NaN or infinity on free cells. Set them to 0, mark them as blocked, "
                "or use RadioMap.from_dbm, which reads them as no signal."
            )
        signal = np.where(unknown, np.float32(0), signal)
    if signal.min() < 0 or signal.max() > 1:
        raise ValueError(
            f"signal must lie in [0, 1], but runs from {signal.min():g} to {signal.max():g}. "
            "For dBm, use RadioMap.from_dbm (or the key rss_dbm in an .npz file)."
        )
    return signal


def _check_not_linear(signal: np.ndarray) -> None:
    """Watts fall by orders of magnitude, so nearly all lie within a grey level of 0."""
    heard = np.count_nonzero(signal)
    if np.count_nonzero(signal >= 0.003) < 0.02 * heard:
        raise ValueError(
            f"signal has a median of {np.median(signal[signal > 0]):.2g}, so it looks like linear "
            "power, and it must be linear in dB. Give 10 * log10(watts) + 30 to RadioMap.from_dbm "
            "(or as rss_dbm in an .npz file)."
        )


def _dbm_range(value: Any) -> tuple[float, float]:
    ends = checks.numbers("dbm_range", value).astype(float)
    if ends.shape != (2,) or not np.isfinite(ends).all() or ends[0] >= ends[1]:
        raise ValueError(f"dbm_range must be (low, high) with low below high, not {value!r}.")
    return float(ends[0]), float(ends[1])


def has_urban_scale(known: RadioMap | Site) -> bool:
    """Whether the scale is RadioMapSeer's, in dBm or as path gain."""
    low, high = known.dbm_range
    return (round(low, 2), round(high, 2)) in (URBAN_DBM_RANGE, URBAN_GAIN_RANGE)
