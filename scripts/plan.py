"""`uavradio plan`."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from agents.missions.budget import Budget
from agents.missions.limits import Limits
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.logs.flight_log import ALL_CELLS, EVERY_CELL, FlightLog
from uavradio_env.fieldwork.mission_files import WRITERS
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import replacing

from .height_options import HeightOptions
from .log_options import LogOptions
from .positions import mast_from, numbers_from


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
    """The latitude and longitude of the transmitter's mast, and its height and azimuth if
    known. The route keeps clear of it, and a log is read in its light. Or none, if there is no mast
    or that is among the buildings."""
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
    site_files = args.area, args.buildings, args.no_fly, args.terrain
    inputs = (*site_files, *args.log, *args.columns.positions)
    with claiming(*paths.values(), overwrite=args.overwrite, inputs=inputs):
        _plan(args, paths)


def _plan(args: Args, paths: dict[str, Path]) -> None:
    from agents.missions.grounds import Grounds
    from agents.missions.mast import with_given_mast
    from agents.missions.planning import plan_flight
    from agents.missions.summary import draw_plan, summary

    objective, budget = _objective(args), args.budget
    log = _log(args) if args.log else None
    home = numbers_from(args.home, (2,), "--home as a latitude and a longitude, like 47.39 8.54")
    site = args.area, (home[0], home[1]), args.height_m, args.buildings, args.no_fly
    grounds = Grounds(*site, args.limits, args.terrain)
    if mast := mast_from(args.mast):
        grounds = with_given_mast(grounds, mast.north, mast.east, mast.height_m)
    plan = plan_flight(grounds, budget, log, objective, args.mast != ("none",), mast)

    for suffix, writer in WRITERS.items():
        with replacing(paths[suffix]) as partial:
            partial.write_text(writer(plan.mission), encoding="utf-8")
    draw_plan(paths[".png"], plan)
    print(*summary(plan, budget), sep="\n")
    print(f"Wrote {', '.join(map(str, paths.values()))}. Check the mission before you fly it.")


def _log(args: Args) -> FlightLog:
    from rme_models.fieldwork.joining import join_logs

    is_named = args.columns.cell_id not in (None, ALL_CELLS)
    columns = args.columns if is_named else replace(args.columns, cell_id=EVERY_CELL)
    return join_logs(columns.read_all(args.log), **vars(args.flown), terrain=args.terrain)


def _objective(args: Args) -> str:
    """Return the objective as the environments take it."""
    if (args.objective == "outage") != (args.threshold_dbm is not None):
        raise ValueError("Give --objective outage and --threshold-dbm together.")
    if args.threshold_dbm is None:
        return args.objective
    return f"outage,threshold_dbm={checks.number('--threshold-dbm', args.threshold_dbm, -200, 30)}"
