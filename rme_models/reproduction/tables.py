"""The report's tables, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from rme_models import metrics, theory
from rme_models.comparison.surveys import Sampling
from rme_models.reproduction import plan, published
from rme_models.reproduction.findings import NEAR_CELLS, Findings
from rme_models.reproduction.plan import AERIAL, BOTH, NAMES, RANDOM, ST_TBS
from rme_models.reproduction.study import BACKBONE

METRICS = ("RMSE", "Free-cell RMSE", "PSNR, dB", "SSIM", "G_rob")


@dataclass(frozen=True)
class Entry:
    value: float
    interval: tuple[float, float] | None
    paper: float | None
    style: str  # a format specification


@dataclass(frozen=True)
class Table:
    maps: str
    columns: tuple[str, ...]
    rows: list[list[str | Entry]]


def table_1(found: Findings) -> Table:
    paper = published.TABLE_1_AERIAL if found.maps == AERIAL else published.TABLE_1_URBAN
    rows = [_metrics(found, a, b, NAMES[b], paper[a, b]) for a, b in paper]
    return Table(found.label, ("Train → test", *METRICS), rows)


def table_2(found: Findings) -> Table:
    tests = {"ST-TBS": ST_TBS} | plan.routes(found.runner.study)
    rows = [
        _metrics(found, train, tests[name], name, published.TABLE_2.get((train, name), (None,) * 4))
        for train, name in product(BOTH, tests)
    ]
    return Table(found.label, ("Train → test", *METRICS), rows)


def table_3(found: Findings) -> Table:
    def row(name: str, figures: list[np.ndarray]) -> list[str | Entry]:
        paper = published.TABLE_3.get(name, (None,) * 4)
        return [name, *(_entry(found, *both) for both in zip(figures, paper, strict=True))]

    study, pairs, rows = found.runner.study, published.PAIRS, []
    rows.append(row("default, given no samples", [found.pooled(plan.BLIND, plan.NO_SAMPLES)] * 4))
    for model in plan.untrained(study):
        name = model.name + ", buildings set to 0" * model.masked
        rows.append(row(name, [found.pooled(model, test) for _, test in pairs]))
    for name in study.all_networks:
        rows.append(row(name, [found.rmse(*pair, name) for pair in pairs]))
    return Table(found.label, ("Model", "R → R", "R → T", "T → R", "T → T"), rows)


def controls(found: Findings) -> Table:
    rows: list[list[str | Entry]] = [
        [name, *(_entry(found, found.swapped(sampling, name)) for sampling in BOTH)]
        for name in found.runner.study.all_networks
    ]
    return Table(found.label, ("Model", "R → R", "T → T"), rows)


def table_4(found: Findings) -> Table:
    rows: list[list[str | Entry]] = [
        [f"{alpha:.1f}", *(_rmse(found, train, test) for train in BOTH)]
        for alpha, test in plan.HYBRIDS.items()
    ]
    return Table(found.label, ("Path ratio α", "Random-trained", "ST-TBS-trained"), rows)


def tightening(found: Findings) -> Table:
    rows: list[list[str | Entry]] = [
        [NAMES[train], *(_rmse(found, train, test, BACKBONE) for test in plan.TIGHTENING)]
        for train in plan.TIGHTENING
    ]
    return Table(found.label, ("Train \\ test", *map(NAMES.__getitem__, plan.TIGHTENING)), rows)


def information(found: Findings) -> Table:
    measures = (theory.mutual_information, theory.second_order_information, theory.expansion_radius)
    rows: list[list[str | Entry]] = [
        [
            NAMES[sampling],
            _entry(found, found.proximity(sampling), style=".3f"),
            *(_entry(found, found.information(sampling, one), style=".1f") for one in measures),
        ]
        for sampling in (BOTH if found.maps == AERIAL else plan.TIGHTENING)
    ]
    near = f"Pairs within {NEAR_CELLS} cells"
    columns = ("Samples", near, "Information, nats", "By equation 7", "Radius of its series")
    return Table(found.label, columns, rows)


def risk(found: Findings) -> Table:
    pairs = ((RANDOM, RANDOM), (RANDOM, ST_TBS), (ST_TBS, ST_TBS))
    paper = published.TABLE_1_AERIAL if found.maps == AERIAL else published.TABLE_1_URBAN
    ours = theory.split_risk(*(found.rmse(*pair) ** 2 for pair in pairs))
    theirs = theory.split_risk(*(paper[pair][0] ** 2 for pair in pairs))
    rows: list[list[str | Entry]] = [
        [name, _entry(found, one, other, ".5f")]
        for name, one, other in zip(("Mismatch", "Intrinsic difficulty"), ours, theirs, strict=True)
    ]
    return Table(found.label, ("Part", "Mean squared error"), rows)


def sweeps(found: Findings) -> Table:
    rows: list[list[str | Entry]] = [
        [f"{name} {value:g}", *(_entry(found, figure) for figure in shift(found, *samplings))]
        for name, sweep in plan.SWEEPS.items()
        for value, samplings in sweep.items()
    ]
    return Table(found.label, ("Tested with", "R → R", "R → T", "T → T"), rows)


def shift(found: Findings, scattered: Sampling, flown: Sampling) -> Iterator[np.ndarray]:
    """R → R, R → T and T → T, tested with these samples."""
    for pair in ((RANDOM, scattered), (RANDOM, flown), (ST_TBS, flown)):
        yield found.rmse(*pair)


def _metrics(
    found: Findings, train: Sampling, test: Sampling, name: str, paper: tuple[float | None, ...]
) -> list[str | Entry]:
    rmse, scores = found.rmse(train, test), found.scores(plan.trained(train), test)
    gain = metrics.robustness_gain(rmse, found.rmse(RANDOM, ST_TBS))
    return [
        f"{NAMES[train]} → {name}",
        _entry(found, rmse, paper[0]),
        _entry(found, scores.rmse_free()),
        _entry(found, scores.psnr(), paper[1], ".2f"),
        _entry(found, scores.ssim(), paper[2]),
        "" if train == RANDOM and test in BOTH else _entry(found, gain, paper[3], ".1%"),
    ]


def _rmse(found: Findings, train: Sampling, test: Sampling, network: str | None = None) -> Entry:
    return _entry(found, found.rmse(train, test, network), published.OTHER_RMSE.get((train, test)))


def _entry(
    found: Findings, figure: np.ndarray, paper: float | None = None, style: str = ".4f"
) -> Entry:
    interval = metrics.interval(figure[1:]) if found.has_intervals else None
    return Entry(float(figure[0]), interval, paper, style)
