"""`uavradio simulate`."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import tyro

from uavradio_env import open_maps
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.vectors.masts import Mast, read_masts
from uavradio_env.files.digests import maps_digest
from uavradio_env.files.locks import claiming
from uavradio_env.maps.packed import SUFFIXES
from uavradio_env.maps.simulated import MAX_MAPS_PER_LAYOUT
from uavradio_env.simulation.cities.footprint_city import FootprintCity
from uavradio_env.simulation.city_volumes import CityVolumes
from uavradio_env.simulation.own_city import OwnCity
from uavradio_env.simulation.volume_physics.sionna_rt import OWN_SCENES, RayTracer, import_sionna

from .maps import describe, pack


@dataclass(frozen=True)
class Args:
    """Simulate radio volumes over your own city, and pack them into a file for --maps."""

    city: tyro.conf.Positional[str]
    """Building footprints with heights, such as an OpenStreetMap export. Or a Sionna scene: an .xml
    file, munich, etoile, florence or simple_street_canyon."""
    out: Path
    """The .h5 file to write."""
    transmitters: Path | None = None
    """A CSV file, or points in a vector file, with latitude, longitude and, if you like, height_m,
    power_dbm, azimuth and downtilt. Each gives a volume. If none is given, they are drawn."""
    at: tuple[float, float, float] | None = None
    """One transmitter: latitude, longitude and metres above the ground. In a scene, x, y and z."""
    together: bool = False
    """The given transmitters of a window share one volume, and their powers add."""
    per_window: int = 8
    """How many volumes to draw for each window of the city."""
    per_volume: int = 1
    """How many transmitters to draw for each volume. Their powers add."""
    inside: bool = False
    """Draw them only in windows that are built up all over, and not where the city ends."""
    limit: int | None = None
    """Keep only so many volumes, from all over the city."""
    model: Literal["fast", "sionna"] = "fast"
    """Ours takes milliseconds for a volume. Sionna RT, an extra, takes tens of seconds on a CPU."""
    rays: int = 8_000_000
    """Sionna's, for each layer. Fewer leave more speckle."""
    size: int = CityVolumes.size
    """The cells along a window's side."""
    cell_m: float = CityVolumes.cell_m
    altitudes_m: tuple[float, ...] = CityVolumes.altitudes_m
    map_at_m: float | None = None
    """Make maps of this one height, such as 1.5 for the street, rather than volumes."""
    frequency_mhz: float = CityVolumes.frequency_mhz
    power_dbm: float = CityVolumes.power_dbm
    floor_dbm: float = CityVolumes.floor_dbm
    """The scale is the 100 dB above this."""
    mount: Literal["any", "roof", "mast", "tower"] = "any"
    """Where drawn transmitters stand. A tower rises 15 to 35 m above the median roof."""
    antenna: Literal["isotropic", "sector"] = "isotropic"
    """That of drawn transmitters."""
    model_error: float = 0.0
    """1 adds random errors like those of our model against Sionna, which suits training."""
    default_height_m: float | None = None
    """For buildings with no height or levels. If left out, the median of the others."""
    seed: int = 0
    overwrite: bool = False


def run(args: Args) -> None:
    # Arguments set the simulator's options of the same name, but for --transmitters.
    options = {key: getattr(args, key) for key in asdict(args).keys() & asdict(CityVolumes())}
    options["transmitters"] = checks.whole_number("--per-volume", args.per_volume, 1, 64)
    if is_flat := args.map_at_m is not None:
        options["altitudes_m"] = (checks.positive("--map-at-m", args.map_at_m),)
    simulator = CityVolumes(**options)
    checks.whole_number("--per-window", args.per_window, 1, MAX_MAPS_PER_LAYOUT)
    checks.whole_number("--seed", args.seed, 0)
    if args.default_height_m is not None:
        checks.number("--default-height-m", args.default_height_m, 1, 1000)
    rays = None
    if args.model == "sionna":
        rays = checks.whole_number("--rays", args.rays, 1000, 10**9)
        import_sionna()
    with claiming(args.out, overwrite=args.overwrite, suffixes=SUFFIXES):
        place, masts = _place_and_masts(args)
        drawing = (args.together, args.per_window, args.inside, args.seed)
        city = OwnCity(place, Path(args.city).stem, simulator, masts, *drawing, rays, is_flat)
        count = len(city) if args.limit is None else checks.whole_number("--limit", args.limit, 1)
        volumes, is_file = city.spread(count), args.city not in OWN_SCENES
        origin = [repr(replace(args, overwrite=False)), masts, is_file and maps_digest(args.city)]
        pack(volumes, args.out, origin, args.overwrite, 1 if rays else None)
    print(describe(open_maps(args.out)))
    print(f"Packed {len(volumes):,} {'maps' if is_flat else 'volumes'} into {args.out}.")


def _place_and_masts(args: Args) -> tuple[FootprintCity | RayTracer, list[Mast]]:
    """Read the buildings, and the transmitters that the user has placed among them."""
    place: FootprintCity | RayTracer
    if is_scene := args.city in OWN_SCENES or args.city.lower().endswith(".xml"):
        place = RayTracer.of_scene(args.city)
    else:
        place = FootprintCity(checks.path(args.city), args.default_height_m)
    masts = read_masts(args.transmitters, is_scene) if args.transmitters else []
    if args.at:
        east, north = args.at[:2] if is_scene else args.at[1::-1]
        masts.append(Mast(east, north, checks.number("--at's height", args.at[2], 0.1, 10_000)))
    return place, masts
