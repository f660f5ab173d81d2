"""`draw_samples`, and the samplers that it knows by name."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from uavradio_env import checks
from uavradio_env.flight.chance import new_chance
from uavradio_env.flight.starts import draw_start, start_cells
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.sampling.walk import Walk, l_tbs_walk, st_tbs_walk, walk_samples


class Site:
    """What a sampler may know of a map. Keep one to draw from the same map many times."""

    def __init__(self, radio_map: RadioMap, most_samples: int) -> None:
        self.blocked = radio_map.blocked
        self._find_starts = partial(start_cells, radio_map, most_samples)

    @cached_property
    def starts(self) -> np.ndarray:
        return self._find_starts()


Sampler = Callable[[Site, int, np.random.Generator], np.ndarray]


def draw_samples(
    sampler: str, radio_map: RadioMap, n: int = 50, seed: Any = None, **options: Any
) -> np.ndarray:
    """`n` distinct free cells as an int (n, 2) array of [row, col], in the order taken.

    Args:
        sampler: "random"; "st-tbs" (options `persistence`, `trigger`); "l-tbs" (`persistence`,
            `interval`); or "varied-tbs", which draws those settings anew for each flight.
        seed: Anything that `numpy.random.default_rng` takes.
    """
    n = checks.whole_number("n", n, 0, checks.MAX_SAMPLES)
    return make_sampler(sampler, **options)(Site(radio_map, n), n, np.random.default_rng(seed))


def make_sampler(name: str, **options: Any) -> Sampler:
    return checks.call(name, SAMPLERS[checks.one_of("sampler", name, SAMPLERS)], **options)


def _at_random(site: Site, count: int, rng: np.random.Generator) -> np.ndarray:
    free = np.flatnonzero(~site.blocked)
    if len(free) < count:
        raise ValueError(f"The map has {len(free)} free cells, too few for {count} samples.")
    return np.stack(np.divmod(rng.choice(free, count, replace=False), site.blocked.shape[1]), 1)


def _along(walk: Walk) -> Sampler:
    def sample(site: Site, count: int, rng: np.random.Generator) -> np.ndarray:
        chance = new_chance(rng)
        row, col = draw_start(site.starts, chance)
        return walk_samples(site.blocked, row, col, count, *walk, chance)

    return sample


def _along_any_walk(site: Site, count: int, rng: np.random.Generator) -> np.ndarray:
    """From dense wandering to long straight legs, so that training meets every kind of flight."""
    straight, spacing = np.exp(rng.uniform(np.log([8, 4]), np.log([200, 48])))
    regular = rng.random() < 0.5
    trigger, interval = (1.0, int(spacing)) if regular else (1 / spacing, 1)
    return _along(Walk(1 - 1 / straight, trigger, interval))(site, count, rng)


SAMPLERS: dict[str, Callable[..., Sampler]] = {
    "random": lambda: _at_random,
    "st-tbs": lambda **options: _along(checks.call("st-tbs", st_tbs_walk, **options)),
    "l-tbs": lambda **options: _along(checks.call("l-tbs", l_tbs_walk, **options)),
    "varied-tbs": lambda: _along_any_walk,
}
