"""The clearances of a mission, and what its autopilot holds."""

from dataclasses import dataclass

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.mission_files import AUTOPILOTS, FAILSAFES

MOST_HEIGHT_M = 3000


@dataclass(frozen=True)
class Limits:
    """What a mission must keep to."""

    clearance_m: float = 10.0
    """The least distance from every no-fly zone, edge of the area, and building in the way."""
    above_roofs_m: float = 15.0
    """The least height above a building's stated height. With inf, none is flown over."""
    flat_ground: bool = False
    """Vouch that no ground on the site is higher than the home point's, in place of --terrain."""
    failsafe: str = "return"
    """What the UAV does on losing its link. With land or retrace, it needs no straight way home."""
    approach_m: float = 100.0
    """How far outside the area the home point may be."""
    autopilot: str = "generic"
    """ardupilot or px4. QGroundControl warns on upload unless it is the vehicle's."""
    most_waypoints: int = 500
    """The mission items that your autopilot holds."""
    most_fence_points: int = 60
    """The corners of a geofence that it holds."""

    def __post_init__(self) -> None:
        checks.number("clearance_m", self.clearance_m, 0.5, 10_000)
        checks.number("above_roofs_m", min(self.above_roofs_m, MOST_HEIGHT_M), 2)
        checks.number("approach_m", self.approach_m, 0)
        checks.one_of("autopilot", self.autopilot.lower(), AUTOPILOTS)
        checks.one_of("failsafe", self.failsafe, FAILSAFES)
        checks.whole_number("most_waypoints", self.most_waypoints, 1)
        checks.whole_number("most_fence_points", self.most_fence_points, 4)
