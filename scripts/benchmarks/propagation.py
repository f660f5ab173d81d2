"""The time of one run of each propagation model, and their fit to ray-traced maps."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.ndimage import distance_transform_edt

from uavradio_env import RadioMap, open_maps, simulate_signal, simulate_volume
from uavradio_env.simulation.calibration import (
    CORNER_CONSTANTS,
    StreetReference,
    VolumeErrors,
    fit_corners,
    fit_volumes,
    rms_db,
    volume_errors,
)
from uavradio_env.simulation.city_volumes import CityVolumes
from uavradio_env.simulation.map_physics.multipath import Multipath
from uavradio_env.simulation.map_physics.physics import Diffraction
from uavradio_env.simulation.volume_physics.over_roofs import FITTED, Constants

from .timing import rates

MAPS, MOST_VOLUMES, MOST_MAPS = 16, 200, 40
SOURCES = (
    "urban",
    "urban,physics=multipath",
    "urban,physics=diffraction",
    "urban,physics=masts,transmitters=3,cell_m=4",
    "urban,physics=any",
    "aerial",
)


def propagation_rows(seconds: float) -> Iterator[tuple[str, ...]]:
    """The time of `simulate_signal` beside a peer, and that of each other simulator beside it."""
    maps = open_maps("urban", "test")[:MAPS]
    cases = [(m.blocked, m.transmitters[0]) for m in maps if m.transmitters is not None]
    cities = open_maps("city", "test")[:MAPS]
    sites = [(v.site, v.transmitters[0]) for v in cities if v.transmitters is not None]
    others = {
        "one 4 × 128 × 128 volume": lambda: len([simulate_volume(*case) for case in sites]),
        "one volume of a new city": lambda: len(list(cities[:4])),
    }
    others |= {f"a map of {source}": _reading(source) for source in SOURCES}
    works = others | {
        "ours": lambda: len([simulate_signal(*case) for case in cases]),
        "peer": lambda: len([distance_transform_edt(~blocked) for blocked, _ in cases]),
    }
    rate = rates(works, dict.fromkeys(works, seconds))
    ratio = f"{rate['peer'] / rate['ours']:.2f} × distance_transform_edt"
    yield "one 256 × 256 propagation run", f"{1000 / rate['ours']:.1f} ms", ratio
    for name in others:
        yield name, f"{1000 / rate[name]:.1f} ms", f"{rate['ours'] / rate[name]:.2f} × that run"


def _reading(source: str) -> Callable[[], int]:
    """Work that goes on through the source, since its maps differ much in cost."""
    maps = iter(open_maps(source, "test"))
    return lambda: len([next(maps)])


def calibration_rows(maps: str, split: str) -> Iterator[tuple[str, ...]]:
    """Our models' errors on ray-traced maps or volumes, with shipped and with fitted constants."""
    source = open_maps(maps, "all" if split == "auto" else split)
    if source[0].ndim == 2:
        yield from _street_rows(source[:MOST_MAPS])
    else:
        yield from _volume_rows(source[:MOST_VOLUMES])


def _street_rows(maps: Sequence[RadioMap]) -> Iterator[tuple[str, ...]]:
    """For maps like RayVerse's. The corners have no random flaws here."""
    references, typical = [StreetReference(one) for one in maps], Diffraction(None, 0).model()

    def row(name: str, errors: list[float], note: str) -> tuple[str, ...]:
        return name, f"{np.mean(errors):.3f} RMSE", note

    errors = [one.dominant_path_rmse() for one in references]
    yield row("dominant-path", errors, "fitted to each map")
    for name, constants in {"multipath": Multipath(), "diffraction": typical}.items():
        yield row(name, [one.multipath_rmse(constants) for one in references], "typical constants")
    fitted = fit_corners(references, typical)
    values = ", ".join(f"{name} {getattr(fitted, name):.1f}" for name in CORNER_CONSTANTS)
    yield row("diffraction, fitted", [one.multipath_rmse(fitted) for one in references], values)
    if len(references) > 1:
        others = [fit_corners(references[start::2], typical) for start in (1, 0)]
        errors = [one.multipath_rmse(others[k % 2]) for k, one in enumerate(references)]
        yield row("diffraction, cross-validated", errors, "each half fitted to the other")


def _volume_rows(volumes: Sequence[RadioMap]) -> Iterator[tuple[str, ...]]:
    """For volumes of one 20 dBm transmitter each. Those named city_0, city_1... are one city's."""
    cities = defaultdict(list)
    for volume in volumes:
        cities[re.sub(r"[-_\d]+$", "", volume.name)].append(
            volume_errors(volume, CityVolumes.power_dbm)
        )
    references = [one for some in cities.values() for one in some]

    def row(name: str, scored: list[VolumeErrors], constants: Constants) -> tuple[str, ...]:
        values = ", ".join(f"{key} {value:.3g}" for key, value in constants._asdict().items())
        return name, f"{rms_db(scored, constants):.2f} dB RMS", values

    yield row(f"{len(references)} volumes, shipped constants", references, FITTED)
    yield row("the same, fitted to them", references, fit_volumes(references))
    for city, own in cities.items():
        if others := [one for one in references if one not in own]:
            yield row(f"{city}, shipped constants", own, FITTED)
            yield row(f"{city}, fitted to the others", own, fit_volumes(others))
