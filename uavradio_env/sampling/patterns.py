"""Samples along lanes, spirals and tours of any size, so that training meets planned flights."""

import numpy as np

from uavradio_env.sampling.area import (
    SamplingArea,
    as_cells,
    check_room,
    evenly_spaced,
    first_visits,
)

SPACING_CELLS = (3, 40)
MOST_EXTRA_LEGS = 10_000


def along_a_pattern(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
    """The part of a pattern that has been flown so far. It passes over buildings unsampled."""
    check_room(~site.blocked, count)
    pattern = (_lanes, _spiral, _tour)[rng.integers(3)](rng)
    pattern = pattern[:, :: rng.choice([-1, 1])] * rng.choice([-1, 1], 2)
    centre, reach = rng.normal(0.5, 0.05, 2), rng.uniform(0.15, 0.5)
    corners = np.concatenate([rng.random((1, 2)), centre + reach * pattern])
    corners = _at_heights(corners, site, rng)
    route = _free_cells_along(corners, site)
    for _ in range(MOST_EXTRA_LEGS):
        if len(route) >= count:
            spacing = np.exp(rng.uniform(*np.log(SPACING_CELLS)))
            return as_cells(evenly_spaced(route[: int(count * spacing)], count), site.blocked.shape)
        corners = np.concatenate([corners[-1:], rng.random((1, site.blocked.ndim))])
        route = first_visits(np.concatenate([route, _free_cells_along(corners, site)]))
    raise ValueError(f"The map has too few free cells for a pattern of {count} samples.")


def _lanes(rng: np.random.Generator) -> np.ndarray:
    across = np.linspace(-1, 1, rng.integers(2, 8)).repeat(2)
    return np.stack([across, np.resize([-1, 1, 1, -1], len(across))], 1)


def _spiral(rng: np.random.Generator) -> np.ndarray:
    corners = rng.integers(5, 14)
    square = np.resize([(-1, -1), (-1, 1), (1, 1), (1, -1)], (corners, 2))
    return (square * np.linspace(1, rng.random(), corners)[:, None])[:: rng.choice([-1, 1])]


def _tour(rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-1, 1, (rng.integers(3, 12), 2))


def _at_heights(corners: np.ndarray, site: SamplingArea, rng: np.random.Generator) -> np.ndarray:
    """In a volume, a pattern keeps to one height, or changes it at a share of its corners."""
    if site.blocked.ndim == 2:
        return corners
    changes = (rng.random(len(corners)) < rng.random()).cumsum()
    return np.column_stack([rng.uniform(-0.15, 1.15, len(corners) + 1)[changes], corners])


def _free_cells_along(corners: np.ndarray, site: SamplingArea) -> np.ndarray:
    last = np.subtract(site.blocked.shape, 1)
    corners = corners.clip(0, 1) * last
    flown = np.append(0, np.abs(np.diff(corners, axis=0)).sum(1).cumsum())
    axes = [np.interp(np.arange(flown[-1] + 1), flown, axis).round() for axis in corners.T]
    flat = first_visits(np.ravel_multi_index(tuple(np.array(axes, int)), site.blocked.shape))
    return flat[~site.blocked.ravel()[flat]]
