"""The paper's claims, each as comparisons in which it says that the first figure is the lower.

R is random sampling and T is ST-TBS. Training comes before the arrow, and testing after it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np

from rme_models import metrics
from rme_models.registry import UNMASKED
from rme_models.reproduction import plan, published
from rme_models.reproduction.findings import Findings
from rme_models.reproduction.plan import AERIAL, BOTH, NAMES, RANDOM, ST_TBS, TIGHTENING, URBAN
from rme_models.reproduction.study import BACKBONE, PAPER_NETWORKS

HELD, UNCLEAR, FAILED = "held", "unclear", "did not hold"
NO_SACRIFICE = 1.05  # the paper's own loss is 1.6%
TOLERANCE = 0.15
USES_SAMPLES = 0.9  # of a network's error when the readings are another map's

# The claim, the comparison's name, the figure that should be the lower, and the higher
Comparison = tuple[str, str, np.ndarray, np.ndarray]


def verdicts(findings: dict[str, Findings]) -> dict[str, dict[str, Any]]:
    """The verdicts of `judge`, by claim and then by test set."""
    by_claim: dict[str, dict[str, Any]] = defaultdict(dict)
    for maps, found in findings.items():
        others = _on_aerial(found, findings[URBAN]) if maps == AERIAL else _on_urban(found)
        for claim, verdict in judge([*_on_all_maps(found), *others]).items():
            by_claim[claim][maps] = verdict
    return by_claim


def judge(comparisons: Iterable[Comparison]) -> dict[str, dict[str, Any]]:
    """Each claim's `verdict`, which is its worst comparison's, and the `exceptions` to "held".

    A comparison holds or fails only if the 95% interval of its difference leaves out 0.
    """
    judged: dict[str, dict[str, Any]] = defaultdict(lambda: {"verdict": HELD, "exceptions": []})
    for claim, name, lower, higher in comparisons:
        least, most = metrics.interval((higher - lower)[1:])
        verdict, entry = HELD if least > 0 else FAILED if most < 0 else UNCLEAR, judged[claim]
        if verdict != HELD:
            entry["verdict"] = FAILED if entry["verdict"] == FAILED else verdict
            entry["exceptions"].append(f"{name}: {lower[0]:.3g} against {higher[0]:.3g}, {verdict}")
    return dict(judged)


def _on_all_maps(found: Findings) -> Iterator[Comparison]:
    r_r, r_t, t_r, t_t = (found.rmse(*pair) for pair in published.PAIRS)
    claim = "Flights bring samples closer together (inequality 6)"
    yield claim, "T_φ", found.proximity(RANDOM), found.proximity(ST_TBS)
    claim = "Flights carry less information (inequality 8)"
    yield claim, "nats", found.information(ST_TBS), found.information(RANDOM)
    yield "A network trained on random samples does worse on flights", "R → R below R → T", r_r, r_t
    yield "Training on flights wins some of that back", "T → T below R → T", t_t, r_t
    yield "Flights stay harder even then (equation 9)", "R → R below T → T", r_r, t_t
    yield "On random samples, training on random samples is best", "R → R below T → R", r_r, t_r


def _on_aerial(aerial: Findings, urban: Findings) -> Iterator[Comparison]:
    """The urban figure is that of the RadioUNet which was trained as the aerial one was."""
    claim = "The shift is worse on aerial maps than on urban ones"
    yield claim, "R → T / R → R", _sensitivity(urban, BACKBONE), _sensitivity(aerial, None)


def _on_urban(found: Findings) -> Iterator[Comparison]:
    rmse, all_routes = found.rmse, plan.routes(found.runner.study)
    routes = {name: all_routes[name] for name in ("GA_s", "GA_c", "RoadRandom")}
    hybrids = {f"α = {alpha:g}": test for alpha, test in plan.HYBRIDS.items()}

    claim = "Training on flights costs little on random samples (we allow 5%)"
    allowed = NO_SACRIFICE * rmse(RANDOM, RANDOM)
    yield claim, "T → R below 1.05 × R → R", rmse(ST_TBS, RANDOM), allowed

    claim = "Training on flights is better on every road route"
    for name, route in routes.items():
        yield claim, name, rmse(ST_TBS, route), rmse(RANDOM, route)

    yield from _rising("GA_s beats GA_c, which beats RoadRandom", found, BOTH, routes)

    claim = "Every architecture suffers from the shift"
    for name in PAPER_NETWORKS:
        yield claim, name, rmse(RANDOM, RANDOM, name), rmse(RANDOM, ST_TBS, name)

    claim = "Training on flights helps every architecture but PMNet"
    for name in PAPER_NETWORKS:
        if name != "pmnet":
            yield claim, name, rmse(ST_TBS, ST_TBS, name), rmse(RANDOM, ST_TBS, name)

    claim = "Stronger networks are more sensitive to the shift"
    best, *_, worst = sorted(PAPER_NETWORKS, key=lambda name: rmse(RANDOM, RANDOM, name)[0])
    name = f"R → T / R → R of {worst}, the weakest, below that of {best}"
    yield claim, name, _sensitivity(found, worst), _sensitivity(found, best)

    claim = "Error rises from Random through ST-TBS and ℓ = 10 to ℓ = 5"
    yield from _rising(claim, found, TIGHTENING, {NAMES[one]: one for one in TIGHTENING}, BACKBONE)

    claim = "ST-TBS is the best training for every kind of flight"
    for test, other in product(TIGHTENING[1:], TIGHTENING):
        if other != ST_TBS:
            name = f"on {NAMES[test]}, below training with {NAMES[other]}"
            yield claim, name, rmse(ST_TBS, test, BACKBONE), rmse(other, test, BACKBONE)

    claim = "Trained on flights, RadioFormer varies less from flight to flight"
    on_random, on_flights = (found.rmse_std(train, ST_TBS, "radioformer") for train in BOTH)
    yield claim, "standard deviation of RMSE", on_flights, on_random

    yield from _rising("Error rises with the path ratio α", found, BOTH, hybrids)

    claim = "Random training is better at α = 0.2, and training on flights at 0.7"
    yield claim, "α = 0.2", rmse(RANDOM, plan.HYBRIDS[0.2]), rmse(ST_TBS, plan.HYBRIDS[0.2])
    yield claim, "α = 0.7", rmse(ST_TBS, plan.HYBRIDS[0.7]), rmse(RANDOM, plan.HYBRIDS[0.7])

    claim = "Our check: every network gains a tenth from the right readings"
    for network, sampling in product(PAPER_NETWORKS, BOTH):
        name = f"{network}, trained and tested with {NAMES[sampling]}"
        allowed = USES_SAMPLES * found.swapped(sampling, network)
        yield claim, name, rmse(sampling, sampling, network), allowed

    claim = "Our check: kriging and cubic are within 15% of Table III"
    for name in plan.INTERPOLATORS:
        for test, paper in zip(BOTH, published.TABLE_3[name], strict=False):
            miss = np.abs(found.pooled(plan.Model(name + UNMASKED), test) / paper - 1)
            yield claim, f"{name}'s miss, {NAMES[test]}", miss, np.full_like(miss, TOLERANCE)


def _rising(
    claim: str, found: Findings, trains: tuple, tests: dict[str, Any], network: str | None = None
) -> Iterator[Comparison]:
    """The comparisons by which the RMSE rises from each test to the next, for each training."""
    for train, (first, second) in product(trains, pairwise(tests)):
        lower, higher = (found.rmse(train, tests[name], network) for name in (first, second))
        yield claim, f"trained with {NAMES[train]}, {first} below {second}", lower, higher


def _sensitivity(found: Findings, network: str | None) -> np.ndarray:
    return found.rmse(RANDOM, ST_TBS, network) / found.rmse(RANDOM, RANDOM, network)
