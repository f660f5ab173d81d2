"""The budgets and limits of a survey, stated once for the environments and the commands."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.flight.power import EnergyCosts, RotaryWing

MAX_UAVS = 64
READING_LIMITS = (-0.5, 1.5)  # where an unclipped sensor saturates: 50 dB off the urban scale
# They shape the state, the observation and the grids.
FIXED = ("samples", "uavs", "return_home", "clearance_m", "ceiling_m")
VOLUME_RULES = ("battery_j", "weight_n", "climb_m_s", "hover_s", "clearance_m", "ceiling_m")


@dataclass(frozen=True, kw_only=True)
class Rules:
    samples: int = 50
    """Readings that each UAV may take."""
    range_m: str | float | tuple[float, ...] = "auto"
    """Metres that each UAV may fly, or (low, high) to draw them between. auto is 1,500 cells,
    or 600 on Locate and 1,200 on Sparse and Outage."""
    return_home: bool = False
    """End where the flight began."""
    noise_db: float = 0.0
    """The standard deviation of the readings' Gaussian noise."""
    rician_k_db: float | None = None
    """Fade each reading, with this ratio of direct to scattered power. -30 is nearly Rayleigh."""
    position_error_m: float = 0.0
    """The standard deviation, along each axis, of where a reading is truly taken."""
    clip_readings: bool = True
    """Clip readings to the map's scale, as the paper does. That biases those near its ends."""
    uavs: int = 1
    """The size of the team."""
    separation_m: float = 5.0
    """The least distance between two UAVs of a team."""
    max_leg_m: float | None = None
    """The longest leg, in the discrete environment."""
    turn_cost_m: float = 0.0
    """Range charged for each right angle turned, in the discrete environment."""
    speed_m_s: float = 10.0
    """The top speed in the continuous environment, and the level speed in three dimensions."""
    acceleration_m_s2: float = 4.0
    """The largest acceleration, in the continuous environment."""
    sensor_hz: float | None = None
    """In the continuous environment, measure at this rate rather than once a step."""
    battery_j: float | tuple[float, ...] | None = None
    """In three dimensions, each UAV's joules in place of a range, or (low, high) to draw them."""
    weight_n: float = 20.0
    """The UAV's weight, in three dimensions."""
    climb_m_s: float = 3.0
    """The speed of climbs and descents, in three dimensions."""
    hover_s: float = 2.0
    """How long the UAV hovers for each reading, in three dimensions."""
    clearance_m: float = 5.0
    """The least height above a roof, in three dimensions."""
    ceiling_m: float = 120.0
    """The greatest height above the ground, in three dimensions."""

    def __post_init__(self) -> None:
        checks.whole_number("uavs", self.uavs, 1, MAX_UAVS)
        checks.whole_number("samples", self.samples, 1, checks.MAX_SAMPLES // self.uavs)
        for name in ("return_home", "clip_readings"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        for name in ("noise_db", "separation_m", "turn_cost_m", "hover_s", "clearance_m"):
            checks.number(name, getattr(self, name), 0)
        checks.number("position_error_m", self.position_error_m, 0, 10_000)
        if self.rician_k_db is not None:
            checks.number("rician_k_db", self.rician_k_db, -100, 100)
        for name in ("speed_m_s", "acceleration_m_s2", "climb_m_s", "weight_n"):
            checks.number(name, getattr(self, name), 0.01, 1000)
        checks.positive("ceiling_m", self.ceiling_m)
        for name in ("max_leg_m", "sensor_hz"):
            if getattr(self, name) is not None:
                checks.positive(name, getattr(self, name))
        self.range_bounds_m()

    @property
    def longest_leg_m(self) -> float:
        return self.max_leg_m or math.inf

    @property
    def scattered_share(self) -> float:
        """Of the mean power: 1 / (1 + K), and 0 without fading."""
        return 0.0 if self.rician_k_db is None else 1 / (1 + 10 ** (self.rician_k_db / 10))

    @property
    def is_exact(self) -> bool:
        """Whether a reading is the map's own value."""
        return not (self.noise_db or self.scattered_share or self.position_error_m)

    @property
    def costs(self) -> EnergyCosts:
        """What a battery pays for each metre and each sample."""
        return _costs(self.weight_n, self.speed_m_s, self.climb_m_s, self.hover_s)

    @property
    def sample_cost_m(self) -> float:
        """The level flight that takes a sample's joules. Only a battery pays for hovering."""
        return 0.0 if self.battery_j is None else self.costs.sample_j / self.costs.level_j_m

    def range_bounds_m(self) -> tuple[float, float]:
        """The lowest and highest range, or (0, 0) if it follows from each map's cell size."""
        if self.battery_j is not None:
            low, high = _bounds("battery_j", self.battery_j, "joules")
            return low / self.costs.level_j_m, high / self.costs.level_j_m
        if isinstance(self.range_m, str) and self.range_m == "auto":
            return 0.0, 0.0
        return _bounds("range_m", self.range_m, "'auto', metres")

    def check_cell(self, cell_m: float) -> None:
        if self.battery_j is not None and self.range_bounds_m()[0] < cell_m + self.sample_cost_m:
            least_j = self.costs.of_move(cell_m) + self.costs.sample_j
            raise ValueError(
                f"battery_j={self.battery_j} is less than the {least_j:,.0f} J that it takes to "
                f"fly a cell of {cell_m:g} m and measure. A watt-hour is 3,600 J."
            )
        for name, metres in ("range_m", self.range_bounds_m()[0]), ("max_leg_m", self.max_leg_m):
            if metres and metres < cell_m:
                raise ValueError(
                    f"{name}={metres:g} is less than a cell of {cell_m:g} m: a UAV cannot move."
                )


def _bounds(name: str, given: str | float | tuple[float, ...], what: str) -> tuple[float, float]:
    ends = [checks.positive(name, end) for end in np.ravel(given).tolist()]
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise ValueError(f"{name} must be {what} or (low, high), not {given}.")
    return ends[0], ends[-1]


@lru_cache
def _costs(weight_n: float, speed_m_s: float, climb_m_s: float, hover_s: float) -> EnergyCosts:
    return RotaryWing(weight_n).costs(speed_m_s, climb_m_s, hover_s)
