"""The report's tables, as plain data. Each function yields its headings, and then its rows."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product, starmap, zip_longest
from typing import Any

import numpy as np

from rme_models import metrics, theory
from rme_models.comparison.scores import value_and_interval
from rme_models.comparison.surveys import Sampling
from rme_models.registry import UNMASKED
from rme_models.reproduction import plan, published
from rme_models.reproduction.findings import NEAR_CELLS, Findings
from rme_models.reproduction.plan import AERIAL, BOTH, NAMES, RANDOM, ST_TBS, TIGHTENING
from rme_models.reproduction.study import BACKBONE

METRICS = ("RMSE", "Free-cell RMSE", "PSNR, dB", "SSIM", "G_rob")
# Under their plain names, Table III has the interpolators that are not told of the buildings.
ROW_NAMES = {name + UNMASKED: name for name in plan.INTERPOLATORS}
ROW_NAMES |= {name: f"{name}, buildings set to 0" for name in plan.INTERPOLATORS}

Rows = Iterator[list[Any]]  # each a label, and then entries


def tabulate(rows_of: Callable[[Findings], Rows], sets: Sequence[Findings]) -> list[dict[str, Any]]:
    """One table for each test set."""
    tables = []
    for found in sets:
        columns, *rows = rows_of(found)
        tables.append({"maps": found.label, "columns": columns, "rows": rows})
    return tables


def table_1(found: Findings) -> Rows:
    yield ["Train → test", *METRICS]
    for (train, test), paper in _published_table_1(found).items():
        yield [f"{NAMES[train]} → {NAMES[test]}", *_metrics(found, train, test, paper)]


def table_2(found: Findings) -> Rows:
    yield ["Train → test", *METRICS]
    tests = {"ST-TBS": ST_TBS} | plan.routes(found.runner.study)
    for train, name in product(BOTH, tests):
        paper = published.TABLE_2.get((train, name), (None,) * 4)
        yield [f"{NAMES[train]} → {name}", *_metrics(found, train, tests[name], paper)]


def table_3(found: Findings) -> Rows:
    yield ["Model", "R → R", "R → T", "T → R", "T → T"]
    study = found.runner.study
    rows = [("default, given no samples", [found.pooled(plan.BLIND, plan.NO_SAMPLES)] * 4)]
    for model in plan.untrained(study):
        name = ROW_NAMES.get(model.name, model.name)
        rows.append((name, [found.pooled(model, test) for _, test in published.PAIRS]))
    for name in study.all_networks:
        rows.append((name, [found.rmse(*pair, name) for pair in published.PAIRS]))
    for name, figures in rows:
        yield [name, *starmap(_entry, zip_longest(figures, published.TABLE_3.get(name, ())))]


def controls(found: Findings) -> Rows:
    yield ["Model", "R → R", "T → T"]
    for name in found.runner.study.all_networks:
        yield [name, *(_entry(found.swapped(sampling, name)) for sampling in BOTH)]


def table_4(found: Findings) -> Rows:
    yield ["Path ratio α", "Random-trained", "ST-TBS-trained"]
    for alpha, test in plan.HYBRIDS.items():
        yield [f"{alpha:.1f}", *(_rmse(found, train, test) for train in BOTH)]


def tightening(found: Findings) -> Rows:
    yield ["Train \\ test", *(NAMES[test] for test in TIGHTENING)]
    for train in TIGHTENING:
        yield [NAMES[train], *(_rmse(found, train, test, BACKBONE) for test in TIGHTENING)]


def information(found: Findings) -> Rows:
    near = f"Pairs within {NEAR_CELLS} cells"
    yield ["Samples", near, "Information, nats", "By equation 7", "Radius of its series"]
    measures = (theory.mutual_information, theory.second_order_information, theory.expansion_radius)
    for sampling in BOTH if found.maps == AERIAL else TIGHTENING:
        entries = (_entry(found.information(sampling, one), style=".1f") for one in measures)
        yield [NAMES[sampling], _entry(found.proximity(sampling), style=".3f"), *entries]


def risk(found: Findings) -> Rows:
    yield ["Part", "Mean squared error"]
    pairs = ((RANDOM, RANDOM), (RANDOM, ST_TBS), (ST_TBS, ST_TBS))
    paper = _published_table_1(found)
    ours = theory.split_risk(*(found.rmse(*pair) ** 2 for pair in pairs))
    theirs = theory.split_risk(*(paper[pair][0] ** 2 for pair in pairs))
    yield ["Mismatch", _entry(ours.mismatch, theirs.mismatch, ".5f")]
    yield ["Intrinsic difficulty", _entry(ours.intrinsic, theirs.intrinsic, ".5f")]


def sweeps(found: Findings) -> Rows:
    yield ["Tested with", "R → R", "R → T", "T → T"]
    for name, sweep in plan.SWEEPS.items():
        for value, samplings in sweep.items():
            yield [f"{name} {value:g}", *map(_entry, found.shift(*samplings))]


def _published_table_1(found: Findings) -> dict[tuple[Sampling, Sampling], Any]:
    return published.TABLE_1_AERIAL if found.maps == AERIAL else published.TABLE_1_URBAN


def _metrics(found: Findings, train: Sampling, test: Sampling, paper: Sequence[Any]) -> list[Any]:
    """The entries under METRICS. The paper has no RMSE over free cells."""
    rmse, scores = found.rmse(train, test), found.scores(plan.trained(train), test)
    gain = metrics.robustness_gain(rmse, found.rmse(RANDOM, ST_TBS))
    return [
        _entry(rmse, paper[0]),
        _entry(scores.rmse_free()),
        _entry(scores.psnr(), paper[1], ".2f"),
        _entry(scores.ssim(), paper[2]),
        "" if train == RANDOM and test in BOTH else _entry(gain, paper[3], ".1%"),
    ]


def _rmse(found: Findings, train: Sampling, test: Sampling, network: str | None = None) -> Any:
    return _entry(found.rmse(train, test, network), published.OTHER_RMSE.get((train, test)))


def _entry(figure: np.ndarray, paper: float | None = None, style: str = ".4f") -> dict[str, Any]:
    """Our figure beside the paper's, with the format specification that shows them."""
    return value_and_interval(figure) | {"paper": paper, "style": style}
