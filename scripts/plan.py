"""`uavradio plan`."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.missions.budget import Budget, length_m
from agents.missions.limits import Limits
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.logs.flight_log import ALL_CELLS, EVERY_CELL, FlightLog
from uavradio_env.fieldwork.mission_files import WRITERS
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import replacing

from .height_options import HeightOptions
from .log_options import LogOptions

if TYPE_CHECKING:
    from agents.missions.grounds import Grounds
    from agents.missions.planning import Plan


@dataclass(frozen=True)
class Args:
    """Plan a survey flight, and write it for QGroundControl, Mission Planner and GIS programs."""

    area: Path
    """The ground to survey, as GeoJSON, KML, GeoPackage, a Shapefile or a .plan's geofence."""
    home: tuple[str, ...]
    """The latitude and longitude of take-off and landing."""
    height_m: tuple[float, ...]
    """One or more heights above the ground, to map and to fly at."""
    budget: Budget
    buildings: Path | None = None
    """A file of footprints. Those that state a height are flown over, if they are low enough."""
    no_fly: Path | None = None
    """A file of no-fly zones."""
    terrain: Path | None = None
    """A GeoTIFF of the ground's elevations, which the route then follows."""
    mast: tuple[str, ...] = ()
    """The latitude and longitude of the transmitter's mast, and its height if known. Or
    none, if it has no mast or that is among the buildings."""
    log: tuple[Path, ...] = ()
    """The logs of earlier flights. The route then goes where their readings leave most doubt."""
    objective: str = "map"
    """map; or with a log, locate for the transmitter's place, or outage."""
    threshold_dbm: float | None = None
    """For outage: a weaker signal than this is no coverage."""
    limits: Limits = field(default_factory=Limits)
    flown: HeightOptions = field(default_factory=HeightOptions)
    columns: LogOptions = field(default_factory=LogOptions)
    out: Path = Path("mission")
    """The name for the files of the mission, its fence, its parameters and its picture."""
    overwrite: bool = False


def run(args: Args) -> None:
    suffixes = (*WRITERS, ".png")
    stem = args.out.with_suffix("") if args.out.suffix in suffixes else args.out
    paths = {suffix: Path(f"{stem}{suffix}") for suffix in suffixes}
    inputs = (
        args.area,
        args.buildings,
        args.no_fly,
        args.terrain,
        *args.log,
        *args.columns.positions,
    )
    with claiming(*paths.values(), overwrite=args.overwrite, inputs=inputs):
        _plan(args, paths)


def _plan(args: Args, paths: dict[str, Path]) -> None:
    from agents.missions.grounds import Grounds
    from agents.missions.mast import with_given_mast
    from agents.missions.planning import plan_flight
    from uavradio_env.rendering.site_figures import draw_route

    objective, budget = _objective(args), args.budget
    log = _log(args) if args.log else None
    home = _numbers(args.home, (2,), "--home as a latitude and a longitude, like 47.39 8.54")
    site = args.area, (home[0], home[1]), args.height_m, args.buildings, args.no_fly
    grounds = Grounds(*site, args.limits, args.terrain)
    has_mast = args.mast != ("none",)
    if args.mast and has_mast:
        form = "--mast as a latitude, a longitude and any height, like 47.39 8.54 30"
        grounds = with_given_mast(grounds, *_numbers(args.mast, (2, 3), form))
    plan = plan_flight(grounds, budget, log, objective, has_mast)

    for suffix, writer in WRITERS.items():
        with replacing(paths[suffix]) as partial:
            partial.write_text(writer(plan.mission), encoding="utf-8")
    flown = _listed([f"{height_m:g}" for height_m in np.unique(plan.route[:, 2])])
    summary = f"{length_m(plan.flown):,.0f} m, {len(plan.route)} waypoints, {flown} m above "
    summary += "the ground" if args.terrain else "home"
    if math.isfinite(plan.clearance_m):
        summary += f", at least {_rounded_down(plan.clearance_m)} m from every obstacle"
    zones, masts = _zones(plan.grounds), np.array([mast.point for mast in plan.grounds.masts])
    draw_route(paths[".png"], summary, zones, plan.fence, plan.route, plan.earlier, masts)
    print(f"{summary}.")
    if unflown := [f"{one:g}" for one in grounds.heights_m if one not in plan.route[:, 2]]:
        print(f"It does not fly at {_listed(unflown)} m: the other heights tell more for the cost.")
    if plan.earlier is not None:
        levels = _listed([f"{height_m:g}" for height_m in np.unique(plan.earlier[:, 2])])
        print(f"It heeds {len(plan.earlier):,} earlier readings, at {levels} m.")
    _print_clearances(plan)
    _print_reserve(budget, plan.flown)
    _print_failsafe(plan)
    if plan.mission.autopilot == "generic":
        print("Give --autopilot ardupilot or px4, or QGroundControl will warn on upload.")
    print(f"Wrote {', '.join(map(str, paths.values()))}. Check the mission before you fly it.")


def _zones(grounds: "Grounds") -> dict[str, Any]:
    """What the picture shows, by the names in its legend."""
    count = len(grounds.buildings) - len(grounds.masts)
    shapes, masts = np.split(grounds.buildings, [count])
    closed = np.searchsorted(grounds.heights_m, grounds.lowest_m[:count])  # so many heights each
    is_closed = closed == len(grounds.heights_m)
    return {
        "area": [grounds.area],
        "open to the route": [grounds.regions[-1]],
        "where a mast may reach": masts,
        "low obstacles": shapes[closed == 0],
        "obstacles lower down": shapes[(closed > 0) & ~is_closed],
        "obstacles in the way": shapes[is_closed],
        "no-fly zones": [grounds.no_fly],
    }


def _print_clearances(plan: "Plan") -> None:
    grounds = plan.grounds
    for place, mast in enumerate(grounds.masts, -len(grounds.masts)):
        latitude, longitude = grounds.plane.degrees(mast.point[None])[0]
        lowest_m = grounds.lowest_m[place]
        print(
            f"{f'Below {lowest_m:.0f} m' if lowest_m < math.inf else 'At every height'} it keeps "
            f"clear of where a mast may reach: up to {mast.reach_m:,.0f} m from {latitude:.5f} "
            f"{longitude:.5f}."
        )
    if not grounds.is_ground_known:
        print("With neither --terrain nor --flat-ground, it passes over no obstacle.")
    elif unknown := np.isnan(grounds.roofs_m).sum():
        print(f"{unknown:,} of the obstacles state no height, and are never flown over.")
    if math.isfinite(plan.above_roofs_m):
        print(f"It passes over obstacles, at least {_rounded_down(plan.above_roofs_m)} m above.")
    if grounds.reachable_share < 0.95:
        print(f"{grounds.reachable_share:.0%} of the open area can be reached.")


def _print_failsafe(plan: "Plan") -> None:
    mission, stranded = plan.mission, plan.grounds.stranded_share
    if plan.failsafe_crosses:
        print(
            f"A straight return could meet {_listed(plan.failsafe_crosses)}. Set every failsafe "
            f"to {mission.failsafe}."
        )
    else:
        print(f"A straight return at {mission.return_m} m above home is clear from all the route.")
    if stranded >= 0.005:
        print(
            f"That leaves out {stranded:.0%} of the open area. Another home point may lose less. "
            "If your UAV lands in place or retraces its path, give --failsafe land or retrace."
        )
    print(
        f"Load your autopilot's parameter file. It sets the return height, and a fence of "
        f"{sum(map(len, mission.fence))} points, {mission.radius_m:,} m in radius and "
        f"{mission.ceiling_m} m high."
    )


def _log(args: Args) -> FlightLog:
    from rme_models.fieldwork.joining import join_logs

    is_named = args.columns.cell_id not in (None, ALL_CELLS)
    columns = args.columns if is_named else replace(args.columns, cell_id=EVERY_CELL)
    return join_logs(columns.read_all(args.log), **vars(args.flown), terrain=args.terrain)


def _objective(args: Args) -> str:
    """As the environments take it."""
    if (args.objective == "outage") != (args.threshold_dbm is not None):
        raise ValueError("Give --objective outage and --threshold-dbm together.")
    if args.threshold_dbm is None:
        return args.objective
    return f"outage,threshold_dbm={checks.number('--threshold-dbm', args.threshold_dbm, -200, 30)}"


def _print_reserve(budget: Budget, route: np.ndarray) -> None:
    if budget.range_m:
        print(f"{budget.range_m - length_m(route):,.0f} m of the range are left in reserve.")
    if budget.battery_wh:
        used_wh = budget.energy_wh(route)
        left = 1 - used_wh / budget.battery_wh
        print(f"It takes {used_wh:.1f} Wh at {budget.commanded_m_s:g} m/s, and leaves {left:.0%}.")
    if budget.battery_wh and not budget.hover_minutes:
        print(
            f"That takes the battery to last {60 * budget.battery_wh / budget.costs.sample_j:.0f} "
            "minutes in a hover, which is a guess. Give yours as --hover-minutes."
        )


def _listed(words: list[str]) -> str:
    return " and ".join(", ".join(words).rsplit(", ", 1))


def _rounded_down(metres: float) -> str:
    return f"{math.floor(metres * 10) / 10:g}"


def _numbers(words: tuple[str, ...], counts: tuple[int, ...], form: str) -> list[float]:
    """Online maps copy a position with a comma."""
    with suppress(ValueError):
        if len(numbers := list(map(float, " ".join(words).replace(",", " ").split()))) in counts:
            return numbers
    raise ValueError(f"Give {form}.")
