"""The report's curves. Bands are 95% intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rme_models import theory
from rme_models.comparison.chart import draw_series
from rme_models.comparison.scores import value_and_interval
from rme_models.comparison.surveys import Sampling
from rme_models.reproduction import plan, published
from rme_models.reproduction.findings import Findings
from rme_models.reproduction.plan import BOTH, NAMES
from uavradio_env.rendering.charts import COLOURS

LENGTHS = (1, 2, 4, 8, 16, 32, 64)  # of the kernel, in cells


def training_chart(
    sets: Sequence[Findings],
    trains: Sequence[Sampling],
    tests: dict[Any, Sampling],
    tests_label: str,
    network: str | None = None,
) -> Figure:
    """Figures 6 and 8: a curve of RMSE over the tests for each training, and the paper's points."""
    figure = Figure((5 * len(sets), 3.6), layout="constrained")
    row = figure.subplots(1, len(sets), sharey=True, squeeze=False)[0]
    for axes, found in zip(row, sets, strict=True):
        for number, train in enumerate(trains):
            curve = [value_and_interval(found.rmse(train, one, network)) for one in tests.values()]
            draw_series(axes, list(tests), curve, number, label=f"trained with {NAMES[train]}")
            paper = [published.OTHER_RMSE.get((train, test), np.nan) for test in tests.values()]
            axes.plot(list(tests), paper, "x", color=COLOURS[number])
        axes.plot([], [], "x", color="grey", label="the paper's")
        axes.set_xlabel(tests_label)
        axes.set_title(found.label, fontsize=10, parse_math=False)
    row[0].set(ylabel="RMSE", ylim=(0, None))
    row[0].legend(frameon=False, fontsize=8)
    return figure


def sweep_chart(sets: Sequence[Findings]) -> Figure:
    """The shift against each setting that the paper holds fixed, in a row for each test set."""
    figure = Figure((12, 2.9 * len(sets)), layout="constrained")
    grid = figure.subplots(len(sets), len(plan.SWEEPS), sharey=True, squeeze=False)
    for row, found in zip(grid, sets, strict=True):
        for axes, (name, sweep) in zip(row, plan.SWEEPS.items(), strict=True):
            shifts = [found.shift(*samplings) for samplings in sweep.values()]
            for number, label in enumerate(("R → R", "R → T", "T → T")):
                curve = [value_and_interval(shift[number]) for shift in shifts]
                draw_series(axes, [f"{value:g}" for value in sweep], curve, number, label=label)
            axes.set_xlabel(name)
        row[0].set_ylabel(f"RMSE, {found.label}", parse_math=False)
    grid[0, 0].set_ylim(bottom=0)
    grid[0, 0].legend(frameon=False, ncols=3, fontsize=8, loc="lower left")
    return figure


def approximation_chart(found: Findings) -> Figure:
    """The samples' information, exactly and by equation 7, and the radius of that series."""
    figure = Figure((10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for number, sampling in enumerate(BOTH):
        for axes, measure, label, line in (
            (left, theory.mutual_information, ", exact", "-"),
            (left, theory.second_order_information, ", equation 7", "--"),
            (right, theory.expansion_radius, "", "-"),
        ):
            curve = [value_and_interval(found.information(sampling, measure, n)) for n in LENGTHS]
            draw_series(axes, LENGTHS, curve, number, label=NAMES[sampling] + label, linestyle=line)
    left.axhline(0, color="grey", linewidth=0.8)
    right.axhline(1, color="grey", linewidth=0.8, label="the series diverges above")
    left.set(ylabel="information, nats")
    right.set(ylabel="spectral radius", yscale="log")
    for axes in (left, right):
        axes.set(xscale="log", xlabel="the field's correlation length, cells")
        axes.set_xticks(LENGTHS, map(str, LENGTHS))
        axes.legend(frameon=False, fontsize=8)
    return figure
