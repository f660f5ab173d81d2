"""Simulated cities that break one of RadioMapSeer's habits each."""

from collections.abc import Callable

import numpy as np

from uavradio_env import RadioMap, simulate_signal
from uavradio_env.maps.radio_map import URBAN_DBM_RANGE
from uavradio_env.simulation.cities.city import SIDE, City, generate_city
from uavradio_env.simulation.urban import TRANSMITTER_CELLS

SPAN_DB = URBAN_DBM_RANGE[1] - URBAN_DBM_RANGE[0]
MARGIN = 80

Rng = np.random.Generator


def unusual_map(case: str, index: int) -> RadioMap:
    rng = np.random.default_rng([index, 77])
    city = generate_city(rng)
    if case == "no buildings":
        city = City(*np.zeros((3, SIDE, SIDE), bool))
    signal = CASES[case](city.walls, rng).clip(0, 1) * ~city.walls
    return RadioMap(
        np.round(signal * 255) / 255, city.blocked, layout=str(index), offset_walls=True
    )


def _field(walls: np.ndarray, rng: Rng, lines: tuple[int, int] = TRANSMITTER_CELLS) -> np.ndarray:
    free = np.argwhere(~walls[slice(*lines), slice(*lines)]) + lines[0]
    return simulate_signal(walls, rng.choice(free))


def _outside(walls: np.ndarray, rng: Rng, nearest: int, farthest: int) -> np.ndarray:
    """From a transmitter this many cells beyond the edge. The city goes on as its mirror image."""
    wider = np.pad(walls, MARGIN, "reflect")
    free = np.argwhere(~wider)
    beyond = np.abs(free - (len(wider) - 1) / 2).max(1) - SIDE / 2
    transmitter = rng.choice(free[(beyond > nearest) & (beyond < farthest)])
    return simulate_signal(wider, transmitter)[MARGIN:-MARGIN, MARGIN:-MARGIN]


def _several(walls: np.ndarray, rng: Rng) -> np.ndarray:
    fields = np.array([_field(walls, rng, (0, SIDE)) for _ in range(rng.integers(2, 5))], float)
    return 10 * np.log10((10 ** (fields * SPAN_DB / 10)).sum(0)) / SPAN_DB


def _either_way(rng: Rng, least: float, most: float) -> float:
    return rng.choice([-1, 1]) * rng.uniform(least, most)


CASES: dict[str, Callable[[np.ndarray, Rng], np.ndarray]] = {
    "power 5 to 20 dB off": lambda walls, rng: (
        _field(walls, rng) + _either_way(rng, 5, 20) / SPAN_DB
    ),
    "exponent 15 to 35% off": lambda walls, rng: (
        1 + (1 + _either_way(rng, 0.15, 0.35)) * (_field(walls, rng) - 1)
    ),
    "2 to 4 transmitters": _several,
    "within 15 m of the edge": lambda walls, rng: _outside(walls, rng, -15, 0),
    "10 to 80 m off the map": lambda walls, rng: _outside(walls, rng, 10, MARGIN),
    "no buildings": lambda walls, rng: _field(walls, rng, (0, SIDE)),
    "4 dB of noise": _field,
}
NOISE_DB = {"4 dB of noise": 4.0}
