"""The time of one propagation run, beside a distance transform of the same mask."""

from collections.abc import Iterator

from scipy.ndimage import distance_transform_edt

from uavradio_env import open_maps, simulate_signal

from .timing import rates

MAPS = 16


def propagation_rows(seconds: float) -> Iterator[tuple[str, ...]]:
    maps = open_maps("urban", "test")[:MAPS]
    cases = [(m.blocked, m.transmitters[0]) for m in maps if m.transmitters is not None]
    works = {
        "ours": lambda: len([simulate_signal(*case) for case in cases]),
        "peer": lambda: len([distance_transform_edt(~blocked) for blocked, _ in cases]),
    }
    rate = rates(works, dict.fromkeys(works, seconds))
    ratio = f"{rate['peer'] / rate['ours']:.2f} × distance_transform_edt"
    yield "one 256 × 256 propagation run", f"{1000 / rate['ours']:.1f} ms", ratio
