"""`draw_samples`, the samplers that it knows by name, and `read_samples`.

A sampler gives cells directly, far faster than stepping an environment, and with no limit on range.

- "st-tbs" and "l-tbs" are the paper's Algorithm 1, with the agents' options and distribution. They
  start only in regions that can hold the samples, so they always end.
- "random" is uniform over free cells, without replacement.
- "hybrid" takes a share `alpha` by ST-TBS, and the rest at random.
- "track" walks from one known cell of a measured map to the next, and reads every `interval`-th
  (2). The paper's walks pass over unknown cells, and so spread further on such maps.
- "road-random", "ga-c" and "ga-s" drive along the roads, for `spacing` (20) cells a sample. They
  stand in for the paper's, and the last two take half a second. On a map without roads they follow
  the lines midway between buildings.
- "varied-tbs" is the walk with its settings drawn anew, and "patterned" gives parts of lanes,
  spirals and tours. Both are for training.
- "homing" closes in on a transmitter, or three times in ten on any place. It is an oracle, since it
  is told the transmitters, and serves to train and test estimators.

In a volume the walks choose among six directions, and know nothing of an environment's clearance
and ceiling. "track" and the road samplers refuse volumes.
"""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from uavradio_env.arguments import checks, naming
from uavradio_env.flight.rng import new_rng_state
from uavradio_env.maps.radio_map import RadioMap, checked_map
from uavradio_env.sampling import walk
from uavradio_env.sampling.area import Sampler, SamplingArea, as_cells, check_room
from uavradio_env.sampling.homing import homing_in
from uavradio_env.sampling.patterns import along_a_pattern
from uavradio_env.sampling.tracks import along_a_track


def draw_samples(
    sampler: str, radio_map: RadioMap, n: int = 50, seed: Any = None, **options: Any
) -> np.ndarray:
    """`n` distinct free cells as an int (n, 2) array of [row, col], in the order taken.

    A volume's are (n, 3), as [layer, row, col]. Its walks also climb and descend, a layer a move.

    Args:
        sampler: "random"; "st-tbs" (options `persistence`, `trigger`); "l-tbs" (`persistence`,
            `interval`); "hybrid" (`alpha`, the share taken by ST-TBS); "track" (`interval`), for
            measured maps; "road-random" (`spacing`), "ga-c" or "ga-s" (`spacing`, `generations`);
            or, for training, "varied-tbs", "patterned" or "homing", which is told the transmitters.
            Options may also follow the name, as in "l-tbs,interval=10".
        seed: Anything that `numpy.random.default_rng` takes.
    """
    n = checks.whole_number("n", n, 0, checks.MAX_SAMPLES)
    sample = make_sampler(sampler, **options)
    return sample(SamplingArea(checked_map(radio_map), n), n, checks.rng(seed))


def read_samples(
    radio_map: RadioMap, cells: Any, noise_db: float = 0.0, seed: Any = None
) -> np.ndarray:
    """The paper's equation 1: the signal at the cells plus Gaussian noise, clipped to [0, 1].

    On a measured map, one of each cell's own readings takes the signal's place.
    """
    cells, rng = checks.cells("cells", cells, checked_map(radio_map).shape), checks.rng(seed)
    deviation = checks.number("noise_db", noise_db, 0) / radio_map.span_db
    values = radio_map.signal[tuple(cells.T)]
    if radio_map.readings is not None:
        counts = np.isfinite(radio_map.readings[tuple(cells.T)]).sum(1)
        if not counts.all():
            raise ValueError(f"{radio_map!r} has no reading at {cells[counts == 0][0].tolist()}.")
        values = radio_map.readings[*cells.T, rng.integers(counts)]
    return (values + rng.normal(0, deviation, len(cells))).clip(0, 1).astype(np.float32)


def make_sampler(name: str, **options: Any) -> Sampler:
    """The sampler of this name. "my_module:my_sampler" names a user's own `Sampler`."""
    if naming.is_own(name):
        return _checked(name, partial(naming.own("sampler", name), **options))
    name, written = naming.with_options(str(name))
    options |= written
    factory = SAMPLERS[checks.one_of("sampler", name, SAMPLERS)]
    make = resolve_name(factory) if isinstance(factory, str) else factory
    return checks.call(name, make, **options)


def _checked(name: str, sampler: Sampler) -> Sampler:
    def sample(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
        cells = checks.cells(f"What {name} gave", sampler(site, count, rng), site.blocked.shape)
        if len(cells) != count or site.blocked[tuple(cells.T)].any():
            raise ValueError(f"{name} must give {count} cells, all outside the buildings.")
        return cells

    return sample


def _at_random(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
    return _among(~site.blocked, count, rng)


def _among(allowed: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct cells, drawn uniformly from those where `allowed` is true."""
    check_room(allowed, count)
    return as_cells(rng.choice(np.flatnonzero(allowed), count, replace=False), allowed.shape)


def _along(rule: walk.Walk) -> Sampler:
    def sample(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
        return walk.walk_samples(site, count, rule, new_rng_state(rng))[0]

    return sample


def _along_any_walk(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
    """From dense wandering to long straight legs, so that training meets every kind of flight."""
    straight, spacing = np.exp(rng.uniform(np.log([8, 4]), np.log([200, 48])))
    regular = rng.random() < 0.5
    trigger, interval = (1.0, int(spacing)) if regular else (1 / spacing, 1)
    return _along(walk.Walk(1 - 1 / straight, trigger, interval))(site, count, rng)


def _hybrid(
    alpha: float = 0.5, persistence: float = walk.PERSISTENCE, trigger: float = walk.TRIGGER
) -> Sampler:
    alpha, fly = checks.number("alpha", alpha, 0, 1), _along(walk.st_tbs_walk(persistence, trigger))

    def sample(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
        along = round(alpha * count)
        flown = fly(site, along, rng) if along else np.empty((0, site.blocked.ndim), int)
        allowed = ~site.blocked
        allowed[tuple(flown.T)] = False
        return np.concatenate([flown, _among(allowed, count - along, rng)])

    return sample


# Those given as text need scikit-image, which is slow to import.
SAMPLERS: dict[str, Callable[..., Sampler] | str] = {
    "random": lambda: _at_random,
    "st-tbs": lambda **options: _along(checks.call("st-tbs", walk.st_tbs_walk, **options)),
    "l-tbs": lambda **options: _along(checks.call("l-tbs", walk.l_tbs_walk, **options)),
    "hybrid": _hybrid,
    "track": along_a_track,
    "road-random": "uavradio_env.sampling.driving:road_random",
    "ga-c": "uavradio_env.sampling.driving:ga_coverage",
    "ga-s": "uavradio_env.sampling.driving:ga_sampling",
    "varied-tbs": lambda: _along_any_walk,
    "patterned": lambda: along_a_pattern,
    "homing": lambda: homing_in,
}
