"""The paper's claims, each as comparisons in which it says that the first figure is the lower."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rme_models import metrics
from rme_models.reproduction import plan, published
from rme_models.reproduction.findings import Findings
from rme_models.reproduction.plan import AERIAL, BOTH, NAMES, RANDOM, ST_TBS, TIGHTENING, URBAN
from rme_models.reproduction.study import BACKBONE, PAPER_NETWORKS

HELD, UNCLEAR, FAILED = "held", "unclear", "did not hold"
NO_SACRIFICE = 1.05  # the paper's own loss is 1.6%
TOLERANCE = 0.15
USES_SAMPLES = 0.9  # of its error when the readings are another map's

Comparisons = dict[str, tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Verdict:
    """A comparison holds or fails only if the 95% interval of its difference leaves out 0."""

    verdict: str
    exceptions: list[str]


def judge(comparisons: Comparisons, has_intervals: bool = True) -> Verdict:
    verdicts, exceptions = set(), []
    for name, (lower, higher) in comparisons.items():
        least, most = metrics.interval((higher - lower)[1:]) if has_intervals else (0, 0)
        verdict = HELD if least > 0 else FAILED if most < 0 else UNCLEAR
        verdicts.add(verdict)
        if verdict != HELD:
            exceptions.append(f"{name}: {lower[0]:.3g} against {higher[0]:.3g}, {verdict}")
    return Verdict(next(one for one in (FAILED, UNCLEAR, HELD) if one in verdicts), exceptions)


def verdicts(findings: dict[str, Findings]) -> dict[str, dict[str, Verdict]]:
    """By claim, and then by test set."""
    judged = {
        claim: {
            maps: judge(compare(found), found.has_intervals)
            for maps, found in findings.items()
            if claim in ON_ALL_MAPS or maps != AERIAL
        }
        for claim, compare in (ON_ALL_MAPS | ON_URBAN_MAPS).items()
    }
    urban, aerial = _sensitivity(findings[URBAN], BACKBONE), _sensitivity(findings[AERIAL], None)
    collapse = {"R → T / R → R": (urban, aerial)}  # of networks that were trained alike
    verdict = judge(collapse, findings[AERIAL].has_intervals)
    return judged | {"The shift is worse on aerial maps than on urban ones": {AERIAL: verdict}}


def _rising(figures: dict[str, np.ndarray], prefix: str = "") -> Comparisons:
    return {f"{prefix}{a} below {b}": (figures[a], figures[b]) for a, b in pairwise(figures)}


def _sensitivity(found: Findings, network: str | None) -> np.ndarray:
    return found.rmse(RANDOM, ST_TBS, network) / found.rmse(RANDOM, RANDOM, network)


def _flights_mend(found: Findings, tests: dict[str, plan.Sampling]) -> Comparisons:
    return {name: (found.rmse(ST_TBS, one), found.rmse(RANDOM, one)) for name, one in tests.items()}


def _paper_routes(found: Findings) -> dict[str, plan.Sampling]:
    routes = plan.routes(found.runner.study)
    return {name: routes[name] for name in ("GA_s", "GA_c", "RoadRandom")}


def _rises_along(
    found: Findings, tests: dict[str, plan.Sampling], trains: tuple, network: str | None = None
) -> Comparisons:
    comparisons: Comparisons = {}
    for train in trains:
        figures = {name: found.rmse(train, test, network) for name, test in tests.items()}
        comparisons |= _rising(figures, f"trained with {NAMES[train]}, ")
    return comparisons


def _stronger_is_more_sensitive(found: Findings) -> Comparisons:
    best, *_, worst = sorted(PAPER_NETWORKS, key=lambda name: found.rmse(RANDOM, RANDOM, name)[0])
    name = f"R → T / R → R of {worst}, the weakest, below that of {best}"
    return {name: (_sensitivity(found, worst), _sensitivity(found, best))}


def _near_table_3(found: Findings) -> Comparisons:
    comparisons: Comparisons = {}
    for name in plan.INTERPOLATORS:
        for test, paper in zip(BOTH, published.TABLE_3[name], strict=False):
            miss = np.abs(found.pooled(plan.Model(name), test) / paper - 1)
            comparisons[f"{name}'s miss, {NAMES[test]}"] = (miss, np.full_like(miss, TOLERANCE))
    return comparisons


ON_ALL_MAPS: dict[str, Callable[[Findings], Comparisons]] = {
    "Flights bring samples closer together (inequality 6)": lambda found: {
        "T_φ": (found.proximity(RANDOM), found.proximity(ST_TBS))
    },
    "Flights carry less information (inequality 8)": lambda found: {
        "nats": (found.information(ST_TBS), found.information(RANDOM))
    },
    "A network trained on random samples does worse on flights": lambda found: {
        "R → R below R → T": (found.rmse(RANDOM, RANDOM), found.rmse(RANDOM, ST_TBS))
    },
    "Training on flights wins some of that back": lambda found: _flights_mend(
        found, {"T → T below R → T": ST_TBS}
    ),
    "Flights stay harder even then (equation 9)": lambda found: {
        "R → R below T → T": (found.rmse(RANDOM, RANDOM), found.rmse(ST_TBS, ST_TBS))
    },
    "On random samples, training on random samples is best": lambda found: {
        "R → R below T → R": (found.rmse(RANDOM, RANDOM), found.rmse(ST_TBS, RANDOM))
    },
}
ON_URBAN_MAPS: dict[str, Callable[[Findings], Comparisons]] = {
    "Training on flights costs little on random samples (we allow 5%)": lambda found: {
        "T → R below 1.05 × R → R": (
            found.rmse(ST_TBS, RANDOM),
            NO_SACRIFICE * found.rmse(RANDOM, RANDOM),
        )
    },
    "Training on flights is better on every road route": lambda found: _flights_mend(
        found, _paper_routes(found)
    ),
    "GA_s beats GA_c, which beats RoadRandom": lambda found: _rises_along(
        found, _paper_routes(found), BOTH
    ),
    "Every architecture suffers from the shift": lambda found: {
        name: (found.rmse(RANDOM, RANDOM, name), found.rmse(RANDOM, ST_TBS, name))
        for name in PAPER_NETWORKS
    },
    "Training on flights helps every architecture but PMNet": lambda found: {
        name: (found.rmse(ST_TBS, ST_TBS, name), found.rmse(RANDOM, ST_TBS, name))
        for name in PAPER_NETWORKS
        if name != "pmnet"
    },
    "Stronger networks are more sensitive to the shift": _stronger_is_more_sensitive,
    "Error rises from Random through ST-TBS and ℓ = 10 to ℓ = 5": lambda found: _rises_along(
        found, {NAMES[test]: test for test in TIGHTENING}, TIGHTENING, BACKBONE
    ),
    "ST-TBS is the best training for every kind of flight": lambda found: {
        f"on {NAMES[test]}, below training with {NAMES[other]}": (
            found.rmse(ST_TBS, test, BACKBONE),
            found.rmse(other, test, BACKBONE),
        )
        for test in TIGHTENING[1:]
        for other in TIGHTENING
        if other != ST_TBS
    },
    "Trained on flights, RadioFormer varies less from flight to flight": lambda found: {
        "standard deviation of RMSE": (
            found.unevenness(ST_TBS, ST_TBS, "radioformer"),
            found.unevenness(RANDOM, ST_TBS, "radioformer"),
        )
    },
    "Error rises with the path ratio α": lambda found: _rises_along(
        found, {f"α = {alpha:g}": test for alpha, test in plan.HYBRIDS.items()}, BOTH
    ),
    "Random training is better at α = 0.2, and training on flights at 0.7": lambda found: (
        {"α = 0.2": (found.rmse(RANDOM, plan.HYBRIDS[0.2]), found.rmse(ST_TBS, plan.HYBRIDS[0.2]))}
        | _flights_mend(found, {"α = 0.7": plan.HYBRIDS[0.7]})
    ),
    "Our check: every network gains a tenth from the right readings": lambda found: {
        f"{name}, trained and tested with {NAMES[sampling]}": (
            found.rmse(sampling, sampling, name),
            USES_SAMPLES * found.swapped(sampling, name),
        )
        for name in PAPER_NETWORKS
        for sampling in BOTH
    },
    "Our check: kriging and cubic are within 15% of Table III": _near_table_3,
}
