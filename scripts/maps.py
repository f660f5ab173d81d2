"""`uavradio maps`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro

from uavradio_env import RadioMap, RadioVolume, open_maps
from uavradio_env.arguments import checks
from uavradio_env.files.digests import maps_digest, package_digest
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import PICTURES
from uavradio_env.maps.packed import SUFFIXES, pack_in_parts
from uavradio_env.maps.simulated import SimulatedMaps
from uavradio_env.maps.source import MapSource
from uavradio_env.maps.splits import SPLITS

from .output import counting

MAPS_TO_INSPECT, LAYERS_TO_DRAW = 12, 4
DATASET_OPTIONS = ("simulation", "height_m", "band_mhz", "scenario", "dbm_range", "altitudes_m")


@dataclass(frozen=True)
class Args:
    """Describe a map source. It can also be drawn, or packed into one HDF5 file."""

    source: tyro.conf.Positional[str] = "urban"
    """urban, aerial, city, measured, a dataset's folder or zip, an .h5, an .npz or a folder of
    them, or a GeoTIFF. A simulator's options follow its name, as in urban,layouts=32."""
    split: str = "all"
    """all, train, val or test."""
    limit: int | None = None
    """Keep only the first maps. Packing a simulated source needs it, or `layouts`."""
    show: Path | None = None
    """A PNG file in which to draw a dozen maps, or four layers of each of three volumes."""
    pack: Path | None = None
    """An .h5 file to pack the maps into. Every command takes it as --maps."""
    simulation: str | None = None
    """RadioMapSeer's folder under gain/, such as IRT2. DPM if left out."""
    height_m: float | Literal["all"] | None = None
    """SpectrumNet's height: 1.5, 30 or, if left out, 200. all gives volumes."""
    band_mhz: tuple[int, ...] = ()
    """SpectrumNet's bands: 150, 1500, 1700, 3500, 22000. All if left out."""
    scenario: tuple[str, ...] = ()
    """SpectrumNet's scenarios, such as DenseUrban or 6. All if left out."""
    dbm_range: tuple[float, float] | None = None
    """What SpectrumNet's grey levels 0 and 255 stand for. -120 and 60 if left out."""
    altitudes_m: tuple[float, ...] = ()
    """The height of each band of a GeoTIFF that does not name them."""
    offset_walls: bool = False
    """State that the walls of .npz maps lie half a cell off their masks, as RadioMapSeer's do."""
    overwrite: bool = False


def run(args: Args) -> None:
    with (
        claiming(args.show, overwrite=args.overwrite, suffixes=PICTURES),
        claiming(args.pack, overwrite=args.overwrite, suffixes=SUFFIXES),
    ):
        _run(args)


def _run(args: Args) -> None:
    options = {key: vars(args)[key] for key in DATASET_OPTIONS if vars(args)[key] not in (None, ())}
    if args.offset_walls:
        options["offset_walls"] = True
    maps = open_maps(args.source, args.split, **options)
    if args.limit is not None:
        maps = maps[: checks.whole_number("--limit", args.limit, 1)]
    if args.pack and isinstance(maps, SimulatedMaps) and not maps.pool:
        raise ValueError(f"{maps!r} is too many to pack. Say how many with --limit.")

    inspected = list(maps.spread(MAPS_TO_INSPECT))
    print(describe(maps, inspected))
    if args.pack:
        pack(maps, args.pack, [maps_digest(args.source), options], args.overwrite, None)
        print(f"Packed {len(maps):,} maps into {args.pack}.")
    if args.show:  # last, or the picture would stand in the way of a rerun
        from uavradio_env.rendering.figures import draw_maps

        drawn = [layer for one in inspected for layer in _layers(one)][:MAPS_TO_INSPECT]
        draw_maps(drawn, args.show)
        print(f"Drew {len(drawn)} maps in {args.show}.")


def pack(maps: MapSource, out: Path, origin: Any, overwrite: bool, per_part: int | None) -> None:
    """Pack maps with a progress bar. A rerun goes on, unless `origin` or our code has changed."""
    with counting(len(maps)) as advance:
        depends_on = [origin, package_digest("uavradio_env")]
        pack_in_parts(maps, out, depends_on, overwrite, advance, per_part)


def _built_share(one: RadioMap) -> float:
    """The share of the ground that is built on. A volume's layers may all lie above its roofs."""
    if isinstance(one, RadioVolume) and one.heights_m is not None:
        return float(np.mean(one.heights_m > 0))
    return float(one.blocked.mean())


def _layers(one: RadioMap) -> list[RadioMap]:
    if not isinstance(one, RadioVolume):
        return [one]
    indices = np.unique(np.linspace(0, len(one.signal) - 1, LAYERS_TO_DRAW).round().astype(int))
    return [one.layer(index) for index in indices if not one.blocked[index].all()]


def describe(maps: MapSource, inspected: list[RadioMap] | None = None) -> str:
    """A few lines on a source's splits, grids and signal, from a dozen of its maps."""
    inspected = inspected or list(maps.spread(MAPS_TO_INSPECT))
    splits = ", ".join(f"{split} {len(maps.in_split(split)):,}" for split in SPLITS[1:])
    grids = {f"{' x '.join(map(str, m.shape))} cells of {m.cell_m:g} m" for m in inspected}
    volumes = [m for m in inspected if isinstance(m, RadioVolume)]
    layers = {", ".join(f"{one:g}" for one in m.altitudes_m) + " m" for m in volumes}
    scales = {"{:g} to {:g} dBm".format(*m.dbm_range) for m in inspected}
    free_dbm = np.concatenate([m.to_dbm(m.signal[m.scored]) for m in inspected])
    low, middle, high = np.percentile(free_dbm, [5, 50, 95])
    lines = [
        repr(maps),
        *([f"Splits by layout: {splits}"] if maps.split == "all" else []),
        f"From {len(inspected)} of its maps:",
        f"  grid       {'; '.join(sorted(grids))}",
        *([f"  layers at  {'; '.join(sorted(layers))}"] if layers else []),
        f"  scale      {'; '.join(sorted(scales))}",
        f"  buildings  {np.mean([_built_share(m) for m in inspected]):.0%} of cells",
        f"  signal     median {middle:.0f} dBm on free cells, 90% from {low:.0f} to {high:.0f}",
    ]
    return "\n".join(lines)
