"""`uavradio curves`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tyro.conf import Positional

from agents.suite.entries import entries_from, runs_on
from rme_models.run_folders import log
from uavradio_env.arguments import checks
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import PICTURES


@dataclass(frozen=True)
class Args:
    """Draw learning curves: each entry's runs as thin lines, and their mean as a thick one."""

    entries: Positional[tuple[str, ...]]
    """Folders from train-policy or train-rme. One entry may hold several runs: mine=runs/a+runs/b,
    or 'mine=runs/seed-*'."""
    column: str = "eval/error"
    """Of the runs' log.csv."""
    out: Path = Path("curves.png")
    """A PNG, PDF or SVG file."""
    overwrite: bool = False


def run(args: Args) -> None:
    from matplotlib.figure import Figure

    from uavradio_env.rendering import charts

    if not args.entries:
        raise ValueError("Name at least one run's folder.")
    with claiming(args.out, overwrite=args.overwrite, suffixes=PICTURES):
        figure = Figure((6, 3.6), layout="constrained")
        axes = figure.add_subplot(xlabel="Steps")
        for number, (name, runs) in enumerate(entries_from(list(args.entries)).items()):
            curves = [_curve(Path(str(folder)), args.column) for folder in runs_on("paper", runs)]
            for curve in curves:
                thin = {"marker": "", "linewidth": 0.8, "alpha": 0.5}
                charts.draw_curve(axes, list(curve), list(curve.values()), None, number, **thin)
            if not (steps := sorted(set.intersection(*map(set, curves)))):
                raise ValueError(f"The runs of {name} logged {args.column} at no common step.")
            means = [np.mean([curve[step] for curve in curves]) for step in steps]
            style = {"label": name, "linewidth": 2, "markevery": 1 + len(steps) // 20}
            charts.draw_curve(axes, steps, means, None, number, **style)
            last = ", ".join(f"{curve[steps[-1]]:.4g}" for curve in curves)
            print(f"{name}: {args.column} at step {steps[-1]:,} is {last}")
        axes.set_ylabel(args.column, parse_math=False)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        charts.plain_legend(axes.legend())
        charts.save_figure(figure, args.out)
    print(f"Drew the curves in {args.out}.")


def _curve(folder: Path, column: str) -> dict[int, float]:
    if not (rows := log.read_rows(folder / log.FILE)):
        raise ValueError(f"{folder} has no {log.FILE} with a row. Give a training run's folder.")
    checks.one_of("--column", column, list(rows[0]))
    return {int(row["step"]): float(row[column]) for row in rows if row[column]}
