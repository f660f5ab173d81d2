"""Stand-ins for the paper's RoadRandom, GA_c and GA_s, whose source is not public."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.compiled.jit import kernel
from uavradio_env.sampling.area import Sampler, SamplingArea, evenly_spaced
from uavradio_env.sampling.roads import Roads
from uavradio_env.sampling.walk import TRIGGER

WAYPOINTS = 8
POPULATION, GENERATIONS, ELITE, TOURNAMENT = 32, 40, 2, 3
CROSSOVER, MUTATION = 0.9, 0.1
PROBES = 4096  # coverage is judged on a lattice of about this many cells


class _Drive(NamedTuple):
    gap: float  # the mean distance from a free cell to its nearest sample
    waypoints: np.ndarray
    samples: np.ndarray


def road_random(spacing: float = 1 / TRIGGER) -> Sampler:
    """RoadRandom: a random drive of `spacing` cells a sample, by default as long as ST-TBS's."""
    return _driver(evenly_spaced, spacing, 1, 0)


def ga_coverage(spacing: float = 1 / TRIGGER, generations: int = GENERATIONS) -> Sampler:
    """GA_c: the drive of best coverage that a genetic algorithm finds, sampled evenly."""
    return _driver(evenly_spaced, spacing, POPULATION, generations)


def ga_sampling(spacing: float = 1 / TRIGGER, generations: int = GENERATIONS) -> Sampler:
    """GA_s: as GA_c, but the samples are the cells of the drive that lie farthest apart."""
    return _driver(_farthest_apart, spacing, POPULATION, generations)


def _driver(
    choose: Callable[[np.ndarray, int], np.ndarray], spacing: float, size: int, generations: int
) -> Sampler:
    checks.number("spacing", spacing, 1, 1000)
    checks.whole_number("generations", generations, 0, 10_000)

    def sample(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
        roads = Roads(site, max(count, 2))
        every = math.ceil(math.sqrt(site.blocked.size / PROBES))
        probes = (np.argwhere(~site.blocked[::every, ::every]).T * every).astype(np.float32, "C")

        def drive(waypoints: np.ndarray) -> _Drive:
            route = roads.route(waypoints.tolist(), round(count * spacing), count, rng)
            samples = choose(roads.cells[route], count)
            return _Drive(_mean_gap(probes, samples.astype(np.float32)), waypoints, samples)

        drives = list(map(drive, rng.integers(len(roads.cells), size=(size, WAYPOINTS))))
        for _ in range(generations):
            drives.sort(key=lambda one: one.gap)
            drives[ELITE:] = [drive(_child(drives, len(roads.cells), rng)) for _ in drives[ELITE:]]
        return min(drives, key=lambda one: one.gap).samples

    return sample


def _child(ranked: list[_Drive], nodes: int, rng: np.random.Generator) -> np.ndarray:
    winners = rng.integers(len(ranked), size=(2, TOURNAMENT)).min(1)
    mother, father = (ranked[place].waypoints for place in winners)
    cut = rng.integers(1, WAYPOINTS) if rng.random() < CROSSOVER else WAYPOINTS
    crossed = np.concatenate([mother[:cut], father[cut:]])
    return np.where(rng.random(WAYPOINTS) < MUTATION, rng.integers(nodes, size=WAYPOINTS), crossed)


@kernel
def _farthest_apart(route: np.ndarray, count: int) -> np.ndarray:
    """Beginning with the first, each next cell is the farthest from those chosen so far."""
    gaps, place = np.full(len(route), 2**62), 0
    for _ in range(count):
        for other in range(len(route)):
            down, across = route[other, 0] - route[place, 0], route[other, 1] - route[place, 1]
            gaps[other] = min(gaps[other], down * down + across * across)
        place = int(gaps.argmax())
    return route[gaps == 0]


@kernel
def _mean_gap(probes: np.ndarray, samples: np.ndarray) -> float:
    rows, cols = probes[0], probes[1]
    nearest = np.full(len(rows), 1e12, np.float32)
    for sample in samples:
        for probe in range(len(rows)):
            down, across = rows[probe] - sample[0], cols[probe] - sample[1]
            nearest[probe] = min(nearest[probe], down * down + across * across)
    return np.sqrt(nearest).sum() / max(len(rows), 1)
