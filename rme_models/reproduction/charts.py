"""The report's curves. Bands are 95% intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rme_models import metrics, theory
from rme_models.comparison.surveys import Sampling
from rme_models.reproduction import plan, published
from rme_models.reproduction.findings import Findings
from rme_models.reproduction.plan import BOTH, NAMES, TIGHTENING
from rme_models.reproduction.study import BACKBONE
from rme_models.reproduction.tables import shift

KERNEL_LENGTHS = (1, 2, 4, 8, 16, 32, 64)


def tightening_chart(sets: Sequence[Findings]) -> Figure:
    tests = {NAMES[test]: test for test in TIGHTENING}
    return _by_training(sets, TIGHTENING, tests, "tested with", BACKBONE)


def hybrid_chart(sets: Sequence[Findings]) -> Figure:
    return _by_training(sets, BOTH, plan.HYBRIDS, "path ratio α")


def sweep_chart(sets: Sequence[Findings]) -> Figure:
    figure = Figure((12, 2.9 * len(sets)), layout="constrained")
    grid = figure.subplots(len(sets), len(plan.SWEEPS), sharey=True, squeeze=False)
    for row, found in zip(grid, sets, strict=True):
        for axes, (name, sweep) in zip(row, plan.SWEEPS.items(), strict=True):
            curves = zip(*(shift(found, *samplings) for samplings in sweep.values()), strict=True)
            for label, curve in zip(("R → R", "R → T", "T → T"), curves, strict=True):
                _curve(axes, [f"{value:g}" for value in sweep], curve, label=label)
            axes.set_xlabel(name)
        row[0].set_ylabel(f"RMSE, {found.label}", parse_math=False)
    grid[0, 0].set_ylim(bottom=0)
    grid[0, 0].legend(frameon=False, ncols=3, fontsize=8, loc="lower left")
    return figure


def approximation_chart(found: Findings) -> Figure:
    figure = Figure((10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for number, sampling in enumerate(BOTH):
        for axes, measure, label, line in (
            (left, theory.mutual_information, ", exact", "-"),
            (left, theory.second_order_information, ", equation 7", "--"),
            (right, theory.expansion_radius, "", "-"),
        ):
            curve = [found.information(sampling, measure, length) for length in KERNEL_LENGTHS]
            style = {"label": NAMES[sampling] + label, "color": f"C{number}", "linestyle": line}
            _curve(axes, KERNEL_LENGTHS, curve, **style)
    left.axhline(0, color="grey", linewidth=0.8)
    right.axhline(1, color="grey", linewidth=0.8, label="the series diverges above")
    left.set(ylabel="information, nats")
    right.set(ylabel="spectral radius", yscale="log")
    for axes in (left, right):
        axes.set(xscale="log", xlabel="the field's correlation length, cells")
        axes.set_xticks(KERNEL_LENGTHS, map(str, KERNEL_LENGTHS))
        axes.legend(frameon=False, fontsize=8)
    return figure


def _by_training(
    sets: Sequence[Findings],
    trains: Sequence[Sampling],
    tests: dict[Any, Sampling],
    name: str,
    network: str | None = None,
) -> Figure:
    figure = Figure((5 * len(sets), 3.6), layout="constrained")
    row = figure.subplots(1, len(sets), sharey=True, squeeze=False)[0]
    for axes, found in zip(row, sets, strict=True):
        for number, train in enumerate(trains):
            curve = [found.rmse(train, test, network) for test in tests.values()]
            _curve(axes, list(tests), curve, label=f"trained with {NAMES[train]}")
            paper = [published.OTHER_RMSE.get((train, test), np.nan) for test in tests.values()]
            axes.plot(list(tests), paper, "x", color=f"C{number}")
        axes.plot([], [], "x", color="grey", label="the paper's")
        axes.set_xlabel(name)
        axes.set_title(found.label, fontsize=10, parse_math=False)
    row[0].set(ylabel="RMSE", ylim=(0, None))
    row[0].legend(frameon=False, fontsize=8)
    return figure


def _curve(axes: Axes, places: Sequence[Any], figures: Sequence[np.ndarray], **style: Any) -> None:
    (line,) = axes.plot(places, [one[0] for one in figures], marker="o", markersize=3, **style)
    low, high = zip(*(metrics.interval(one[1:]) for one in figures), strict=True)
    axes.fill_between(places, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.spines[["top", "right"]].set_visible(False)
