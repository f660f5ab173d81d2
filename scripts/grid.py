"""`uavradio grid`."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import tyro

from uavradio_env import open_maps, pack_maps
from uavradio_env.fieldwork.logs.flight_log import printable
from uavradio_env.files.locks import claiming
from uavradio_env.maps.packed import SUFFIXES

from .height_options import HeightOptions
from .log_options import LogOptions
from .maps import describe
from .positions import mast_from


@dataclass(frozen=True)
class Args:
    """Pack your own dense logs as measured maps, which every command takes as --maps.

    Each log gives a map for each of its heights, and with `--cell-id every`, for each cell."""

    logs: tyro.conf.Positional[tuple[Path, ...]]
    """Logs of any sites, in any format that reconstruct reads."""
    out: Path = Path("measured.h5")
    cell_m: float | None = None
    """The side of a cell. If left out, each map is about 64 cells across."""
    buildings: Path | None = None
    """Footprints, with any heights, as GeoJSON, KML, GeoPackage, a Shapefile or .osm."""
    mast: tuple[str, ...] = ()
    """The latitude and longitude of the transmitter, if all the logs heard the same one."""
    flown: HeightOptions = field(default_factory=HeightOptions)
    columns: LogOptions = field(default_factory=LogOptions)
    overwrite: bool = False


def run(args: Args) -> None:
    from rme_models.fieldwork.joining import join_logs, without_terrain
    from rme_models.fieldwork.measured import FEWEST_CELLS, measured_maps

    if not args.logs:
        raise ValueError("Name at least one log, before the options.")
    if len(heights_m := args.flown.flown_at_m) not in (0, 1, len(args.logs)):
        raise ValueError("Give --flown-at-m one value, or one for each log.")
    inputs, mast = (*args.logs, *args.columns.positions, args.buildings), mast_from(args.mast)
    with claiming(args.out, overwrite=args.overwrite, inputs=inputs, suffixes=SUFFIXES):
        logs = []
        for place, log in enumerate(args.columns.read_each(args.logs, args.columns.cell_id)):
            flown = replace(
                args.flown, flown_at_m=heights_m and (heights_m[place % len(heights_m)],)
            )
            logs.append((args.logs[place].stem, without_terrain(join_logs([log], **vars(flown)))))
        maps, left_out = measured_maps(logs, args.cell_m, args.buildings, mast)
        lack = f"readings in fewer than {FEWEST_CELLS} cells"
        if not maps:
            raise ValueError(f"Each map would have {lack}. Try another --cell-m, or a denser log.")
    source = open_maps(maps)
    source.description = "measured (your own logs)"
    pack_maps(source, args.out, args.overwrite)
    if left_out:
        print(printable(f"Left out, with {lack}: {'; '.join(left_out)}."))
    print(f"\n{describe(source)}\nWrote {args.out}. Use it as --maps {args.out}.")
