"""Which model meets which samples, for each of the experiments."""

from itertools import product
from typing import NamedTuple

from rme_models.comparison.surveys import Sampling
from rme_models.registry import UNMASKED
from rme_models.reproduction.study import BACKBONE, Study

URBAN, AERIAL, ALSO = "urban", "aerial", "also"  # the test sets

INTERPOLATORS = ("kriging", "cubic")  # which the paper does not tell of the buildings


class Model(NamedTuple):
    """A network to train, or a finished estimator."""

    name: str
    trained_with: str | None = None  # a sampler; None for an estimator that is taken as it is
    is_main: bool = False  # Table I's RadioUNet, which a preset may train for longer


class Cell(NamedTuple):
    """One score of the report: a model, tested with these samples of this test set."""

    model: Model
    sampling: Sampling
    maps: str
    swapped: bool = False  # a control: each flight is given another's readings


RANDOM, ST_TBS = Sampling("random"), Sampling("st-tbs")
EVERY_10, EVERY_5 = Sampling("l-tbs,interval=10"), Sampling("l-tbs,interval=5")
NO_SAMPLES, BLIND = Sampling("random", 0), Model("default")  # a guess from the buildings alone
BOTH = (RANDOM, ST_TBS)
TIGHTENING = (RANDOM, ST_TBS, EVERY_10, EVERY_5)
NAMES = {RANDOM: "Random", ST_TBS: "ST-TBS", EVERY_10: "ℓ = 10", EVERY_5: "ℓ = 5"}

HYBRIDS = (
    {0.0: RANDOM} | {a: Sampling(f"hybrid,alpha={a}") for a in (0.2, 0.5, 0.7)} | {1.0: ST_TBS}
)
# For each setting that the paper holds fixed: its values, and the (random, flown) samples at each.
SWEEPS: dict[str, dict[float, tuple[Sampling, Sampling]]] = {
    "persistence": {
        p: (RANDOM, ST_TBS if p == 0.9 else Sampling(f"st-tbs,persistence={p}"))
        for p in (0.5, 0.7, 0.9, 0.98)
    },
    "trigger": {
        p: (RANDOM, ST_TBS if p == 0.05 else Sampling(f"st-tbs,trigger={p}"))
        for p in (0.01, 0.05, 0.1, 0.3)
    },
    "noise, dB": {
        db: (Sampling("random", 50, db), Sampling("st-tbs", 50, db)) for db in (0.0, 2.0, 4.0, 8.0)
    },
    "samples": {n: (Sampling("random", n), Sampling("st-tbs", n)) for n in (10, 25, 50, 100)},
}


def trained(sampling: Sampling, network: str | None = None) -> Model:
    """The main RadioUNet, or else one of the networks that are all trained alike."""
    return Model(network or BACKBONE, sampling.sampler, is_main=network is None)


def routes(study: Study) -> dict[str, Sampling]:
    """Table II's samplers, by the paper's names."""
    effort = f",generations={study.sizes.generations}"
    paper = {"RoadRandom": "road-random", "GA_c": f"ga-c{effort}", "GA_s": f"ga-s{effort}"}
    named = paper | {name: name for name in study.samplers}
    return {name: Sampling(sampler) for name, sampler in named.items()}


def untrained(study: Study) -> list[Model]:
    """The interpolators as the paper has them, then with the buildings, and the user's."""
    names = [*(name + UNMASKED for name in INTERPOLATORS), *INTERPOLATORS, *study.estimators]
    return list(map(Model, dict.fromkeys(names)))


def all_cells(study: Study) -> list[Cell]:
    """Every score that the report needs, once."""
    swept = [sampling for sweep in SWEEPS.values() for pair in sweep.values() for sampling in pair]
    networks = {trained(train, name): train for name in study.all_networks for train in BOTH}
    pairs = [
        *product(map(trained, BOTH), [*routes(study).values(), *HYBRIDS.values(), *swept]),
        *product([trained(train, BACKBONE) for train in TIGHTENING], TIGHTENING),
        *product([*networks, *untrained(study)], BOTH),
        (BLIND, NO_SAMPLES),
    ]
    cells = []
    for maps in (URBAN, ALSO) if study.also_test else (URBAN,):
        cells += [Cell(*pair, maps) for pair in pairs]
        cells += [Cell(*pair, maps, swapped=True) for pair in networks.items()]
    cells += [Cell(trained(train), test, AERIAL) for train, test in product(BOTH, BOTH)]
    return list(dict.fromkeys(cells))
