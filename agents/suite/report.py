"""The suite's standings as rows of a table, and as a picture."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agents.suite.scores import BLIND_ROW, ORACLE_ROW, THRESHOLDS
from rme_models.comparison.summary import bracket

Standings = Mapping[str, Mapping[str, Any]]


def score_rows(standings: Standings) -> list[list[str]]:
    """The headings, and a row for each entry."""
    has_runs = any(one["runs"] > 1 for one in standings.values())
    rows = [["score", *standings[BLIND_ROW]["tasks"], "IQM", *["runs [IQM over runs]"] * has_runs]]
    for entry, own in standings.items():
        style = None if entry in (BLIND_ROW, ORACLE_ROW) else ".2f"
        figures = [*(task["score"] for task in own["tasks"].values()), own["iqm"]]
        over_runs = bracket(own["iqm"] and own["iqm"]["interval_over_runs"], ".2f")
        cells = [_cell(figure, ".2f", style) for figure in figures]
        rows.append([entry, *cells, *[f"{own['runs']}{over_runs}"] * has_runs])
    return rows


def error_rows(standings: Standings) -> list[list[str]]:
    """Each mean error, with its paired change against the best blind route."""
    rows = [["error, against blind", *standings[BLIND_ROW]["tasks"]]]
    for entry, own in standings.items():
        rows.append([entry])
        for task in own["tasks"].values():
            change = f", {_cell(task['change'], '+.0%', '+.0%')}" * (entry != BLIND_ROW)
            rows[-1].append(_cell(task["error"], "#.3g", None) + change)
    return rows


def markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = [[as_text(cell) for cell in row] for row in rows]
    lines.insert(1, ["---", *["---:"] * (len(rows[0]) - 1)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def as_text(words: str) -> str:
    """Users' names must not become Markdown. Brackets that form no link may stay."""
    return re.sub(r"([\\`*_|<>&~$]|(?<=\])\()", r"\\\1", " ".join(words.split()))


def draw_standings(boards: Mapping[str, Standings], path: Path) -> None:
    """For each scorer, a row: bars of the score on each task and of the IQM, and the profile."""
    from matplotlib.figure import Figure

    from uavradio_env.rendering import charts

    first = next(iter(boards.values()))
    names, tasks = [*first][:-2], list(first[BLIND_ROW]["tasks"])
    height = max(2.8, 1.1 + 0.32 * len(names))
    figure = Figure((6.4 + 1.6 * len(tasks), height * len(boards)), layout="constrained")
    grid = figure.subplots(
        len(boards), len(tasks) + 2, squeeze=False, width_ratios=[1] * (len(tasks) + 1) + [2.2]
    )
    for (*panels, profile), (scorer, standings) in zip(grid, boards.items(), strict=True):
        entries = [standings[name] for name in names]
        columns = {task: [one["tasks"][task]["score"] for one in entries] for task in tasks}
        columns["IQM"] = [one["iqm"] for one in entries]
        for axes, (title, figures) in zip(panels, columns.items(), strict=True):
            pairs = [(one["value"], one["interval"]) if one else (None, None) for one in figures]
            charts.draw_bars(axes, names if axes is panels[0] else [""] * len(names), pairs)
            for anchor in (0, 1):
                axes.axvline(anchor, color="0.3", linewidth=0.8, linestyle="--" if anchor else "-")
            axes.set_title(title, fontsize=11)
        panels[len(panels) // 2].set_xlabel("Score: the best blind route is 0, the oracle 1")
        for number, one in enumerate(entries):
            if shares := one["profile"]:
                style = {"drawstyle": "steps-post", "marker": ""}
                charts.draw_curve(
                    profile, THRESHOLDS, shares["value"], shares["interval"], number, **style
                )
        profile.set(xlabel="Score τ", ylabel="Share of runs above τ", ylim=(-0.02, 1.02))
        profile.set_title(f"Scored by {scorer}", fontsize=9, parse_math=False)
    charts.save_figure(figure, path)


def _cell(figure: Any, style: str, interval_style: str | None) -> str:
    if figure is None:
        return "undefined"
    ends = bracket(figure["interval"], interval_style) if interval_style else ""
    return f"{figure['value']:{style}}{ends}"
