"""`uavradio reconstruct`."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import tyro

from uavradio_env.fieldwork.logs.flight_log import EVERY_CELL, printable
from uavradio_env.files.locks import claiming

from .height_options import HeightOptions
from .log_options import LogOptions
from .positions import mast_from

BESIDE = (".png", ".kmz", ".html")


@dataclass(frozen=True)
class Args:
    """Rebuild a radio map from flight logs, with its error, its coverage and its transmitter.

    The map is the best server's, unless `--cell-id` names a cell. `--cell-id every` adds a map
    of each cell, and the best server's margin."""

    logs: tyro.conf.Positional[tuple[Path, ...]]
    """Logs of one site: CSV, JSON, KML, GPX, xlsx, ArduPilot's .bin or .tlog, or PX4's .ulg."""
    out: Path | None = None
    """The GeoTIFF, beside which go a PNG, a KMZ and an HTML report. If left out, the first log's
    name in the current folder."""
    threshold_dbm: float | None = None
    """A weaker signal is an outage. It adds each cell's chance of one, and the share covered."""
    buildings: Path | None = None
    """Footprints, with any heights, as GeoJSON, KML, GeoPackage, a Shapefile or .osm."""
    area: Path | None = None
    """The ground to map and to judge coverage over. If left out, what the flight encloses."""
    terrain: Path | None = None
    """A GeoTIFF of elevations, by which the logs' heights are counted from the ground."""
    mast: tuple[str, ...] = ()
    """The transmitter's latitude and longitude, and then its height above the ground and its
    azimuth, if you know them. It lowers the error most where the flight is short."""
    mast_error_m: float = 5.0
    """How far off that place may be, as a standard deviation."""
    cell_m: float | None = None
    """The side of a cell. If left out, the map is about 256 cells across."""
    height_m: tuple[float, ...] = ()
    """The heights to map. If left out, every level at which the logs cover enough ground."""
    within_m: float = 7.5
    """Rows farther than this from every height to map are left out."""
    estimator: str = "auto"
    """auto, which is the best on held-out stretches; blend, the mean of those that it tries;
    kriging, gp, accurate or another name; a folder from train-rme; or your own as module:Class."""
    check: bool = False
    """Test the chances on stretches that are set aside. It takes about four times as long."""
    flown: HeightOptions = field(default_factory=HeightOptions)
    columns: LogOptions = field(default_factory=LogOptions)
    overwrite: bool = False


def run(args: Args) -> None:
    if not args.logs:
        raise ValueError("Name at least one log, before the options.")
    out = args.out or Path(f"{args.logs[0].stem}.tif")
    if out.suffix.lower() not in (".tif", ".tiff"):
        out = out.with_name(f"{out.name}.tif")
    paths = [out, *map(out.with_suffix, BESIDE)]
    inputs = (*args.logs, *args.columns.positions, args.buildings, args.area, args.terrain)
    with claiming(*paths, overwrite=args.overwrite, inputs=inputs):
        _reconstruct(args, paths)


def _reconstruct(args: Args, paths: list[Path]) -> None:
    from agents.task import estimator_from
    from rme_models.fieldwork.answer import answer
    from rme_models.fieldwork.outputs.findings import findings
    from rme_models.fieldwork.writing import write_answer

    estimator = estimator_from(args.estimator) or args.estimator
    cell_id, mast = args.columns.cell_id, mast_from(args.mast)
    found = answer(
        replace(args.columns, cell_id=cell_id or EVERY_CELL).read_all(args.logs),
        each_cell=cell_id is not None,
        terrain=args.terrain,
        threshold_dbm=args.threshold_dbm,
        estimator=estimator,
        check=args.check,
        within_m=args.within_m,
        heights_m=args.height_m,
        buildings=args.buildings,
        area=args.area,
        cell_m=args.cell_m,
        mast=mast,
        mast_error_m=args.mast_error_m,
        **vars(args.flown),
    )

    print(f"\nRMS error with stretches held out, {found.error_unit}")
    for name, error_db in found.site_map.stretch_errors_db.items():
        print(f"  {name:<20}{error_db:>6.1f}")
    print("", *map(printable, findings(found)), sep="\n")
    if found.calibration:
        print(f"\n{'chance of outage':<18}{'forecasts':>10}{'stated':>8}{'observed':>10}")
        for low, high, weight, stated, observed in found.calibration.bins:
            span = f"{100 * low:.0f} to {high:.0%}"
            print(f"{span:<18}{weight:>10.0%}{stated:>8.0%}{observed:>10.0%}")
    write_answer(paths[0], found, [one.name for one in args.logs])
    grid = found.site_map.survey.grid
    size = f"{grid.shape[0]} x {grid.shape[1]} cells of {grid.cell_m:g} m, {grid.plane.crs}"
    print(printable(f"Wrote {paths[0]} ({size}), {', '.join(map(str, paths[1:]))}."))
