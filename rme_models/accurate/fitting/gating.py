"""Fitting the gate, to flights over the given maps and over simulated ones of every kind."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import log_softmax

from rme_models.accurate.estimator import Accurate
from rme_models.accurate.fitting.flights import Flight, draw_cells, flight_over
from rme_models.accurate.gate import BARRED, Rivals
from rme_models.accurate.posterior import locating_samples
from rme_models.physics.constants import Constants, Gate
from uavradio_env import RadioMap, draw_samples, open_maps

CALIBRATED, SHADOWED, OTHER = range(3)
_UNKNOWN_POWER = "placement=anywhere,power_std_db=6,shadowing_db=2"
_DRAWN = "constants=drawn,placement=anywhere"
_MASTS = "physics=masts,transmitters=3,cell_m=4"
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
    f"urban,size=128,{_MASTS},scale=drawn,{_DRAWN}": (OTHER, 0.08, 0.2),
    "aerial,height_m=any": (OTHER, 0.06, 0.2),
}
# The weights of flights over the given maps, and of more that stay in shadow. Those are the ones
# that look least like the model, and on which doubting it costs most.
GIVEN = {"any": 1.0, "in shadow": 3.0}
MAPS_PER_FLIGHT = 3  # of one layout, which share the runs from its samples
NOISY_SHARES, MOST_NOISE_DB = (0.12, 0.7, 0.15), 4.0  # the shares go by the answer
FEW_SHARE, FEW_SAMPLES = 0.3, (1, 16)
RIDGE = 1e-4


class GateExample(NamedTuple):
    layout: str | None  # of a given map; simulated ones are never held out
    source: str  # a key of GIVEN or of SOURCES
    features: Gate


def gate_example(flight: Flight, source: str, constants: Constants) -> GateExample:
    rivals = Rivals(locating_samples(flight.scene, flight.cells, flight.values), constants)
    return GateExample(flight.truth.layout if source in GIVEN else None, source, rivals.features())


def layout_examples(
    accurate: Accurate,
    constants: Constants,
    maps: Sequence[RadioMap],
    source: str,
    rng: np.random.Generator,
) -> Iterator[GateExample]:
    """One flight, which may be short or noisy, over each of some maps of one layout."""
    if rng.random() < FEW_SHARE:
        sampler = str(rng.choice(["random", "varied-tbs", "homing"]))
        cells = draw_samples(sampler, maps[0], int(rng.integers(*FEW_SAMPLES)), rng)
    else:
        cells = draw_cells(maps[0], rng)
    for truth in maps:
        noise_db = rng.uniform(0, MOST_NOISE_DB) * (rng.random() < NOISY_SHARES[_answer(source)])
        flight = flight_over(accurate, truth, cells, noise_db, rng)
        if len(flight.cells):
            yield gate_example(flight, source, constants)


def simulated_examples(
    accurate: Accurate, constants: Constants, count: int, rng: np.random.Generator
) -> Iterator[GateExample]:
    """About `count` examples, from all the SOURCES."""
    for source, (_, share, _) in SOURCES.items():
        for maps in _by_layout(source, max(round(share * count / MAPS_PER_FLIGHT), 1)):
            yield from layout_examples(accurate, constants, maps, source, rng)


def fit_gate(constants: Constants, examples: Sequence[GateExample]) -> Constants:
    """Fit the multinomial logistic regression, with a ridge."""
    _, sources, features = map(np.array, zip(*examples, strict=True))
    priors = [GIVEN.get(one) or SOURCES[one][2] for one in sources]
    weights = np.divide(priors, (sources[:, None] == sources).sum(1))
    targets = weights[:, None] * np.eye(3)[list(map(_answer, sources))]
    barred = np.outer([one.features.large_squares for one in examples], (BARRED, 0, 0))

    def cost(slopes: np.ndarray) -> float:
        logits = np.pad(features @ slopes.reshape(-1, 2), ((0, 0), (0, 1))) + barred
        return RIDGE * slopes @ slopes - np.vdot(targets, log_softmax(logits, 1))

    slopes = optimize.minimize(cost, np.zeros(2 * len(Gate()))).x.reshape(-1, 2)
    calibrated, shadowed = map(Gate._make, slopes.T.tolist())
    return constants._replace(calibrated_gate=calibrated, shadowed_gate=shadowed)


def _answer(source: str) -> int:
    return CALIBRATED if source in GIVEN else SOURCES[source][0]


def _by_layout(source: str, layouts: int) -> list[list[RadioMap]]:
    found: dict[str, list[RadioMap]] = {}
    pool = f"layouts={layouts},maps_per_layout={MAPS_PER_FLIGHT}"
    if source.startswith("aerial"):  # which has one map to a layout
        pool = f"layouts={layouts * MAPS_PER_FLIGHT}"
    for truth in open_maps(f"{source},{pool}", "train"):
        found.setdefault(truth.layout, []).append(truth)
    return list(found.values())
