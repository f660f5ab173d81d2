"""What a UAV knows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from uavradio_env.flight.airspace import closed_cells
from uavradio_env.flight.point_mass import TOP_SPEED
from uavradio_env.flight.rules import Rules
from uavradio_env.flight.state import VOLUME_FIELDS, State
from uavradio_env.maps.site import Site


@dataclass(frozen=True, eq=False)
class Survey:
    """A snapshot of one UAV's flight so far. It never holds the true map.

    In a volume, cells have 3 columns where 2 are named, and the range is the level flight that the
    battery would buy.

    Attributes:
        site: What is known before the flight.
        rules: The environment's budgets and limits, by the names of its arguments.
        cells: int (n, 2): where the whole team's readings were taken.
        values: (n,): those readings, on the [0, 1] scale.
        samples_left: The readings that this UAV may still take.
        range_m: The range that it began with. `flown_m` and `range_left_m` follow the flight.
        landed: Whether its readings or its range are spent.
        uav: Its number in a team.
        positions: (uavs, 2): the team's cells now. `starts` has them at the start.
        yielded: Whether a teammate has just changed its course.
        place: With momentum, its exact position. `velocity_m_s` is then its velocity.
    """

    site: Site
    rules: Rules
    cells: np.ndarray  # int (n, 2): where its team's samples were taken, in order
    values: np.ndarray  # float32 (n,): what they read, on the map's [0, 1] scale
    waypoints: np.ndarray  # int (legs + 1, 2): the start, and the end of each leg
    samples_left: int
    range_m: float  # at the start
    range_left_m: float
    flown_m: float
    uav: int  # its number in the team
    starts: np.ndarray  # int (uavs, 2): where each of the team began
    positions: np.ndarray  # int (uavs, 2): where each is now
    landed: bool  # whether its part in the episode is over
    yielded: bool  # whether a teammate changed its course in the last step
    # In the continuous environment: (row, col) with fractions, and the velocity along them.
    place: np.ndarray | None = None
    velocity_m_s: np.ndarray | None = None
    # In a volume.
    altitude_m: float | None = None
    time_s: float | None = None
    energy_j: float | None = None  # spent
    energy_left_j: float | None = None

    @property
    def blocked(self) -> np.ndarray:
        return self.site.blocked

    @property
    def obstacles(self) -> np.ndarray:
        """Where the UAV may not go. In a volume, that takes in the clearance and the ceiling."""
        return closed_cells(self.site, self.rules)

    @property
    def cell_m(self) -> float:
        return self.site.cell_m

    @property
    def position(self) -> tuple[Any, ...]:
        return tuple(self.waypoints[-1].tolist())

    @property
    def home(self) -> tuple[Any, ...] | None:
        """Where the flight must end, if anywhere."""
        return tuple(self.waypoints[0].tolist()) if self.rules.return_home else None

    @property
    def has_momentum(self) -> bool:
        """Whether this is the continuous environment."""
        return self.place is not None

    @property
    def reach_m(self) -> float:
        """How far the range left will go, if turns and walls take the same share as so far."""
        spent_m = self.range_m - self.range_left_m
        return self.range_left_m * min((self.flown_m + self.cell_m) / (spent_m + self.cell_m), 1)

    @cached_property
    def path(self) -> np.ndarray:
        """int (moves + 1, 2): every cell flown through, from the start to the present one."""
        legs = np.diff(self.waypoints, axis=0)
        moves = np.repeat(np.sign(legs), np.abs(legs).sum(1), axis=0)
        return np.concatenate([self.waypoints[:1], moves]).cumsum(0)


def survey_of(
    state: State, env: int, number: int, site: Site, rules: Rules, has_momentum: bool
) -> Survey:
    flight, team, uav = state.flights[env], state.uavs[env], state.uavs[env, number]
    place, velocity = uav["place"] - (0.5 + 0.5j), uav["velocity"] / TOP_SPEED
    axes = ("layer", "row", "col")[-state.cells.shape[2] :]
    in_volume: dict[str, Any] = {key: float(uav[key]) for key in VOLUME_FIELDS if len(axes) == 3}
    return Survey(
        site=site,
        rules=rules,
        cells=state.cells[env, : flight["taken"]].astype(np.int64),
        values=state.values[env, : flight["taken"]].copy(),
        waypoints=state.waypoints[env, number, : uav["legs"] + 1].astype(np.int64),
        samples_left=int(uav["samples_left"]),
        range_m=float(flight["range_m"]),
        range_left_m=float(uav["range_left_m"]),
        flown_m=float(uav["flown_m"]),
        uav=number,
        starts=state.waypoints[env, :, 0].astype(np.int64),
        positions=np.array([team[axis] for axis in axes]).T,
        landed=bool(uav["landed"]),
        yielded=bool(uav["yielded"]),
        place=np.array([place.real, place.imag]) if has_momentum else None,
        velocity_m_s=np.clip([velocity.real, velocity.imag], -1, 1) * rules.speed_m_s
        if has_momentum
        else None,
        **in_volume,
    )
