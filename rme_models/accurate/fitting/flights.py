"""The flights that the constants are fitted to."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from rme_models.accurate.estimator import Accurate, heard_samples
from rme_models.physics.scene import SHADOW_FROM, PropagationScene
from uavradio_env import RadioMap, draw_samples, read_samples

SAMPLERS = {
    "st-tbs": 0.47,
    "l-tbs": 0.1,
    "patterned": 0.07,
    "varied-tbs": 0.08,
    "random": 0.13,
    "homing": 0.15,
}
USUAL_SAMPLES, USUAL_SHARE, SAMPLES = 50, 0.6, (8, 128)
EASY_SHARE = 0.3


class Flight(NamedTuple):
    """The heard samples of one flight, and its weight in the fit."""

    truth: RadioMap
    scene: PropagationScene
    cells: np.ndarray
    values: np.ndarray
    weight: float = 1.0


def draw_cells(truth: RadioMap, rng: np.random.Generator) -> np.ndarray:
    count = round(np.exp(rng.uniform(*np.log(SAMPLES))))
    sampler = str(rng.choice(list(SAMPLERS), p=list(SAMPLERS.values())))
    return draw_samples(sampler, truth, USUAL_SAMPLES if rng.random() < USUAL_SHARE else count, rng)


def flight_over(
    accurate: Accurate,
    truth: RadioMap,
    cells: np.ndarray,
    noise_db: float = 0.0,
    rng: np.random.Generator | None = None,
) -> Flight:
    scene, values = accurate.scene(truth.site), read_samples(truth, cells, noise_db, rng)
    return Flight(truth, scene, *heard_samples(scene, cells, values.astype(float)))


def hard_flights(
    accurate: Accurate, truth: RadioMap, tries: int, rng: np.random.Generator
) -> Iterator[Flight]:
    """Flights that never see the transmitter make most of the error. So of the others only a share
    is kept, with weights that make up for it.
    """
    assert truth.transmitters is not None
    for _ in range(tries):
        flight = flight_over(accurate, truth, draw_cells(truth, rng))
        in_sight = flight.scene.in_sight(truth.transmitters[0])[tuple(flight.cells.T)]
        share = EASY_SHARE if (in_sight - flight.values < SHADOW_FROM).any() else 1.0
        if len(flight.cells) and rng.random() < share:
            yield flight._replace(weight=1 / share)


def heard_cells(flight: Flight, count: int, rng: np.random.Generator) -> np.ndarray:
    """So many cells, spread evenly over those that lie outside the walls and hear the signal."""
    heard = np.argwhere(~flight.scene.walls & (flight.truth.signal > 0))
    return heard[((np.arange(count) + rng.random(count)) * len(heard) / count).astype(int)]


def weights_of(examples: Sequence[Any]) -> torch.Tensor:
    """The weights of the examples' flights, which sum to 1."""
    weights = np.array([one.flight.weight for one in examples], np.float32)
    return torch.from_numpy(weights / weights.sum())
