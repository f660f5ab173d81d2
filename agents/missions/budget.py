"""What a mission may spend: a range, a battery, or both. Routes are (k, 3) metres from home.

A battery is spent by the environment's power model, with these bounds on what it promises:

- Hovering follows `--hover-minutes`. Without that, it takes at least 200 W for each kilogram.
- Level flight takes at least 0.9 of the power to hover, and above 10 m/s a metre gets no cheaper.
- Climbs and descents are at 1.5 m/s, and the slow end of the landing counts as 20 s of hovering.
- Each waypoint is a full stop, with braking at 2.5 m/s².
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.mission_files import SPEED_M_S, holds_s
from uavradio_env.flight.power import EnergyCosts, RotaryWing

MOST_RANGE_M = 500_000
GRAVITY_M_S2, JOULES_IN_WH = 9.81, 3600
CLIMB_M_S = 1.5  # up and down: the slower of the autopilots' usual two
BRAKING_M_S2 = 2.5  # to stop at a waypoint and set off again loses speed / this in seconds
EFFICIENCY = 0.65  # from the battery to the rotors, where the model begins. A cautious guess
LEAST_HOVER_W_KG = 200  # small propellers take this much, which the model's one rotor size misses
LEAST_LEVEL_SHARE = 0.9  # of hovering. The model saves up to 40%, and real multirotors a tenth
THRIFTIEST_M_S = 10  # a real airframe's drag takes what a greater speed would save on each metre
LANDING_S = 20  # what the slow last ten metres add


@dataclass(frozen=True)
class Budget:
    """What the flight may spend."""

    range_m: float | None = None
    """The metres that the UAV can fly, with its climbs and descents."""
    reserve: float = 0.2
    """The share of the range and of the battery that is left."""
    battery_wh: float | None = None
    """The battery's watt-hours, in place of a range or beside it. It needs --mass-kg."""
    mass_kg: float | None = None
    """The mass at take-off."""
    speed_m_s: float | None = None
    """The speed that the mission sets. If left out, 5 with a battery, or else the autopilot's."""
    hover_minutes: float | None = None
    """How long your UAV hovers on the full battery. It scales the model's powers to match."""

    def __post_init__(self) -> None:
        checks.number("reserve, which is a share such as 0.2,", self.reserve, 0, 0.9)
        limits = {
            "range_m": (1, MOST_RANGE_M),
            "battery_wh": (1, 10_000),
            "mass_kg": (0.1, 150),
            "speed_m_s": (0.5, 20),
            "hover_minutes": (1, 300),
        }
        for name, (least, most) in limits.items():
            if (value := getattr(self, name)) is not None:
                checks.number(name, value, least, most)
        if bool(self.battery_wh) != bool(self.mass_kg) or not (self.range_m or self.battery_wh):
            raise ValueError("Give --range-m, or --battery-wh with the UAV's --mass-kg, or both.")
        if self.hover_minutes and not self.battery_wh:
            raise ValueError("--hover-minutes needs --battery-wh and --mass-kg.")

    @property
    def commanded_m_s(self) -> float | None:
        """The speed that the mission sets. A battery's reckoning holds for one speed only."""
        return self.speed_m_s or (SPEED_M_S if self.battery_wh else None)

    @cached_property
    def costs(self) -> EnergyCosts:
        """The joules of each kind of move, where `sample_j` is a second's hovering."""
        assert self.battery_wh
        assert self.mass_kg
        speed_m_s = self.speed_m_s or SPEED_M_S
        costs = RotaryWing(GRAVITY_M_S2 * self.mass_kg).costs(speed_m_s, CLIMB_M_S, hover_s=1)
        least_j_m = costs.sample_j * max(LEAST_LEVEL_SHARE / speed_m_s, 1 / THRIFTIEST_M_S)
        costs = costs._replace(level_j_m=max(costs.level_j_m, least_j_m))
        scale = max(1 / EFFICIENCY, LEAST_HOVER_W_KG * self.mass_kg / costs.sample_j)
        if self.hover_minutes:
            scale = 60 * self.battery_wh / self.hover_minutes / costs.sample_j
        return EnergyCosts(*(scale * one for one in costs))

    @property
    def vertical_cost(self) -> float:
        """The mean cost of a metre up and of a metre down, in metres of level flight."""
        if not self.battery_wh:
            return 1.0
        return (self.costs.climb_j_m + self.costs.descent_j_m) / 2 / self.costs.level_j_m

    def energy_wh(self, route: np.ndarray) -> float:
        """Return the watt-hours of a route, with its stops, its waits and its landing."""
        level_m, rises_m = _moves_m(route)
        stops_s = len(route) * (self.commanded_m_s or 0) / BRAKING_M_S2
        hovering_j = self.costs.sample_j * (stops_s + holds_s(route[:, :2]).sum() + LANDING_S)
        return float(self.costs.of_move(level_m, rises_m).sum() + hovering_j) / JOULES_IN_WH

    def share(self, route: np.ndarray) -> float:
        """Return the share of the usable range or battery that a route takes, whichever is more."""
        of_range = length_m(route) / self.range_m if self.range_m else 0
        of_battery = self.energy_wh(route) / self.battery_wh if self.battery_wh else 0
        return max(of_range, of_battery) / (1 - self.reserve)

    def level_m(self, height_m: float) -> float:
        """Return the level flight that is left after a take-off to this height and the landing."""
        hop, usable = np.array([[0, 0, height_m]]), 1 - self.reserve
        left_m = [usable * self.range_m - length_m(hop) if self.range_m else math.inf]
        if self.battery_wh:
            left_j = (usable * self.battery_wh - self.energy_wh(hop)) * JOULES_IN_WH
            left_m.append(left_j / self.costs.level_j_m)
        if min(left_m) <= 1:
            raise ValueError(
                f"The range or battery is too short: the climb and descent take all that the "
                f"reserve of {self.reserve:.0%} leaves."
            )
        return min(*left_m, MOST_RANGE_M)


def length_m(route: np.ndarray) -> float:
    """Return a route's length, with the take-off and the landing."""
    return float(np.hypot(*_moves_m(route)).sum())


def _moves_m(route: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each leg's level metres and its rise, from the ground to the ground."""
    moves = np.diff(np.pad(route, [(1, 1), (0, 0)]), axis=0)
    return np.hypot(moves[:, 0], moves[:, 1]), moves[:, 2]
