"""The suite's standings as tables, and as a picture."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from agents.suite.results import BLIND_ROW, REFERENCES, Results
from agents.suite.scores import NEAR_M, THRESHOLDS, Standings
from agents.suite.tasks import NOT_IN_AGGREGATE, SUITE_VERSION, is_standard, suite_task
from rme_models.comparison.summary import bracket

Rows = list[list[str]]


def heading(results: Results) -> str:
    """What was flown, and how it was scored."""
    changed = [name for name, one in results.items() if not is_standard(one.conditions)]
    tasks = [
        f"{one.conditions['episodes']:,} episodes of {one.env_id}"
        + f" on {one.conditions['maps']}" * (one.conditions["maps"] != suite_task(name).maps)
        + f", against {one.reference(BLIND_ROW).agent}"
        for name, one in results.items()
    ]
    estimators = sorted({run.estimator for one in results.values() for run in one.runs} - {""})
    return (
        f"Suite {SUITE_VERSION}"
        + f", not as published on {', '.join(changed)}" * bool(changed)
        + f": {'; '.join(tasks)}. "
        + f"Scored by {', '.join(estimators)}. " * bool(estimators)
        + "A score is the mean error as a share of the best blind route's, so lower is better. "
        "Intervals are 95%, over runs and layouts."
    )


def tables(results: Results, standings: Standings) -> list[Rows]:
    """The scores, the errors, the misses of the tasks that locate, and the training."""

    def table(title: str, names: Sequence[str], cell: Callable[[str, Any], str]) -> Rows:
        return [[title, *names]] + [
            [
                row,
                *(cell(name, own["tasks"][name]) if name in own["tasks"] else "" for name in names),
            ]
            for row, own in standings.items()
        ]

    scores = table("score", [*results], lambda _, one: score_cell(one["score"]))
    if any(own["iqm"] for own in standings.values()):
        column = [f"IQM of {len(results.keys() - set(NOT_IN_AGGREGATE))}"]
        column += [score_cell(own["iqm"]) if own["iqm"] else "" for own in standings.values()]
        scores = [[*row, cell] for row, cell in zip(scores, column, strict=True)]
    errors = table(
        "mean error",
        [*results],
        lambda name, one: f"{one['error']['value']:#.3g} {results[name].unit}".replace(" %", "%"),
    )
    misses = table(
        f"median miss, share within {NEAR_M} m",
        [name for name in results if "median" in standings[BLIND_ROW]["tasks"][name]],
        lambda _, one: f"{one['median']:.1f} m, {one['share_near']:.0%}",
    )
    training = table("runs × training steps", [*results], lambda _, one: _training(one))
    return [one for one in (scores, errors, misses, training[:-2]) if len(one) > 1 < len(one[0])]


def score_cell(figure: Any) -> str:
    if figure is None:
        return "undefined"
    low, high = ends = figure["interval"] or (0, 0)
    return f"{figure['value']:.0%}" + bracket([100 * end for end in ends], ".0f") * (low < high)


def _training(task: Any) -> str:
    if (steps := task["training_steps"]) is None:
        return f"{task['runs']} × not stated"
    count = f"{steps / 1e6:.1f} million" if steps >= 10**6 else f"{steps:,}"
    return f"{task['runs']} × {count}" + ", over budget" * (not task["is_within_budget"])


def page(results: Results, standings: Standings) -> str:
    """The heading and the tables, as Markdown."""
    return (
        "\n\n".join([as_text(heading(results)), *map(markdown, tables(results, standings))]) + "\n"
    )


def markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = [[as_text(cell) for cell in row] for row in rows]
    lines.insert(1, ["---", *["---:"] * (len(rows[0]) - 1)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def as_text(words: str) -> str:
    """Users' names must not become Markdown. Brackets that form no link may stay."""
    return re.sub(r"([\\`*_|<>&~$]|(?<=\])\()", r"\\\1", " ".join(words.split()))


def draw_standings(standings: Standings, path: Path) -> None:
    """Bars of the score on each task and of the IQM, and the entries' performance profiles."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    from uavradio_env.rendering import charts

    rows = {row: own for row, own in standings.items() if row != BLIND_ROW}
    columns = {
        task: [own["tasks"].get(task, {}).get("score") for own in rows.values()]
        for task in standings[BLIND_ROW]["tasks"]
    }
    profiles = [own["profile"] for row, own in rows.items() if row not in REFERENCES]
    if any(profiles):
        columns["IQM"] = [own["iqm"] for own in rows.values()]
    widths = [1.5] * len(columns) + [3.2] * any(profiles)
    figure = Figure((3.4 + sum(widths), max(2.8, 1.1 + 0.32 * len(rows))), layout="constrained")
    panels = figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)[0]
    for axes, (title, figures) in zip(panels, columns.items(), strict=False):
        pairs = [(one["value"], one["interval"]) if one else (None, None) for one in figures]
        charts.draw_bars(axes, [*rows] if axes is panels[0] else [""] * len(rows), pairs)
        axes.axvline(1, color="0.3", linewidth=0.8, linestyle="--")
        axes.set_title(title, fontsize=11)
    for number, shares in enumerate(profiles):
        if shares:
            style = {"drawstyle": "steps-post", "marker": ""}
            charts.draw_curve(
                panels[-1], THRESHOLDS, shares["value"], shares["interval"], number, **style
            )
            panels[-1].set(title="Profile", ylabel="Share of runs below", ylim=(-0.02, 1.02))
    for axes in panels:
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.locator_params(axis="x", nbins=3)
        axes.tick_params(axis="x", labelsize=8)
    figure.supxlabel("Error as a share of the best blind route's (lower is better)", fontsize=10)
    charts.save_figure(figure, path)
