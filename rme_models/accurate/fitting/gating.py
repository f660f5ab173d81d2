"""Fitting the gate, to flights over the given maps and over simulated ones of every kind."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import optimize

from rme_models.accurate.estimator import Accurate
from rme_models.accurate.fitting.flights import Flight, draw_cells, flight_over
from rme_models.accurate.gate import BARRED, Rivals
from rme_models.accurate.posterior import judging_survey
from rme_models.physics.constants import Constants, Gate
from uavradio_env import RadioMap, draw_samples, open_maps

CALIBRATED, SHADOWED, OTHER = range(3)
_UNKNOWN_POWER = "placement=anywhere,power_std_db=6,shadowing_db=2"
_DRAWN = "constants=drawn,placement=anywhere"
# For each source: the right answer, its share of the flights, and the prior weight of them all.
SOURCES = {
    "urban": (CALIBRATED, 0.06, 0.1),
    "urban,size=128,placement=anywhere": (CALIBRATED, 0.05, 0.05),
    f"urban,{_UNKNOWN_POWER}": (SHADOWED, 0.14, 0.15),
    f"urban,size=128,{_UNKNOWN_POWER}": (SHADOWED, 0.04, 0.02),
    f"urban,size=384,{_UNKNOWN_POWER}": (SHADOWED, 0.08, 0.15),
    "urban,size=384,transmitters=3,placement=anywhere": (OTHER, 0.04, 0.02),
    "urban,transmitters=3": (OTHER, 0.14, 0.15),
    f"urban,physics=diffraction,dense=true,{_DRAWN}": (OTHER, 0.17, 0.3),
    f"urban,physics=multipath,scale=drawn,{_DRAWN}": (OTHER, 0.08, 0.1),
    f"urban,scale=drawn,{_DRAWN}": (OTHER, 0.06, 0.05),
    f"urban,size=128,physics=masts,transmitters=3,cell_m=4,scale=drawn,{_DRAWN}": (
        OTHER,
        0.08,
        0.2,
    ),
    "aerial,height_m=any": (OTHER, 0.06, 0.2),
}
# The weights of flights over the given maps, and of more that stay in shadow. Those are the ones
# that look least like the model, and on which doubting it costs most.
GIVEN = {"any": 1.0, "in shadow": 3.0}
MAPS_PER_FLIGHT = 3  # of one layout, which share the runs from its samples
NOISY_SHARES, MOST_NOISE_DB = (0.12, 0.7, 0.15), 4.0  # the shares go by the answer
FEW_SHARE, FEW_SAMPLES = 0.3, (1, 16)
RIDGE = 1e-4


class Gating(NamedTuple):
    layout: str | None  # of a given map
    source: str
    answer: int
    has_calibrated: bool
    features: Gate


def given_examples(
    accurate: Accurate, constants: Constants, truth: RadioMap, count: int, rng: np.random.Generator
) -> Iterator[Gating]:
    for _ in range(count):
        flight = _flown(accurate, truth, _cells(truth, rng), CALIBRATED, rng)
        if len(flight.cells):
            yield Gating(truth.layout, "any", CALIBRATED, *_features(flight, constants))


def in_shadow_example(flight: Flight, constants: Constants) -> Gating:
    return Gating(flight.truth.layout, "in shadow", CALIBRATED, *_features(flight, constants))


def simulated_examples(
    accurate: Accurate, constants: Constants, count: int, rng: np.random.Generator
) -> Iterator[Gating]:
    for source, (answer, share, _) in SOURCES.items():
        layouts = max(round(share * count / MAPS_PER_FLIGHT), 1)
        for layout in _by_layout(source, layouts):
            cells = _cells(layout[0], rng)
            for truth in layout:
                flight = _flown(accurate, truth, cells, answer, rng)
                if len(flight.cells):
                    yield Gating(None, source, answer, *_features(flight, constants))


def fit_gate(constants: Constants, examples: Sequence[Gating]) -> Constants:
    _, sources, answers, has_calibrated, features = map(np.array, zip(*examples, strict=True))
    priors = [GIVEN.get(one) or SOURCES[one][2] for one in sources]
    weights = torch.tensor(np.divide(priors, (sources[:, None] == sources).sum(1)))
    barred = torch.tensor(np.outer(~has_calibrated, (BARRED, 0, 0)))

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = torch.tensor(flat.reshape(-1, 2), requires_grad=True)
        logits = torch.nn.functional.pad(torch.tensor(features) @ slopes, (0, 1)) + barred
        surprise = torch.nn.functional.cross_entropy(
            logits, torch.tensor(answers), reduction="none"
        )
        value = weights @ surprise + RIDGE * slopes.square().sum()
        return value.item(), torch.autograd.grad(value, slopes)[0].numpy().ravel()

    slopes = optimize.minimize(cost, np.zeros(2 * len(Gate())), jac=True).x.reshape(-1, 2)
    calibrated, shadowed = map(Gate._make, slopes.T.tolist())
    return constants._replace(calibrated_gate=calibrated, shadowed_gate=shadowed)


def _by_layout(source: str, layouts: int) -> list[list[RadioMap]]:
    found: dict[str, list[RadioMap]] = {}
    pool = f"layouts={layouts},maps_per_layout={MAPS_PER_FLIGHT}"
    if source.startswith("aerial"):  # which has one map to a layout
        pool = f"layouts={layouts * MAPS_PER_FLIGHT}"
    for truth in open_maps(f"{source},{pool}", "train"):
        found.setdefault(truth.layout, []).append(truth)
    return list(found.values())


def _cells(truth: RadioMap, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < FEW_SHARE:
        sampler = str(rng.choice(["random", "varied-tbs", "homing"]))
        return draw_samples(sampler, truth, int(rng.integers(*FEW_SAMPLES)), rng)
    return draw_cells(truth, rng)


def _flown(
    accurate: Accurate, truth: RadioMap, cells: np.ndarray, answer: int, rng: np.random.Generator
) -> Flight:
    noise_db = rng.uniform(0, MOST_NOISE_DB) * (rng.random() < NOISY_SHARES[answer])
    return flight_over(accurate, truth, cells, noise_db, rng)


def _features(flight: Flight, constants: Constants) -> tuple[bool, Gate]:
    rivals = Rivals(judging_survey(flight.scene, flight.cells, flight.values), constants)
    return rivals.calibrated is not None, rivals.features()
