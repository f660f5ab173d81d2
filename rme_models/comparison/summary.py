"""From the scores of estimators on the same flights to plain figures, and a table of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rme_models.comparison.scores import Scores, value_and_interval

ERRORS = ("rmse", "rmse_free")
METRICS = (*ERRORS, "psnr", "ssim")
TITLES = {"rmse": "RMSE", "rmse_free": "free RMSE", "psnr": "PSNR, dB", "ssim": "SSIM"}
STYLES = {"rmse": ".4f", "rmse_free": ".4f", "psnr": ".2f", "ssim": ".3f"}

Summary = dict[str, dict[str, dict[str, Any]]]


@np.errstate(divide="ignore", invalid="ignore")
def summarise(scores: Mapping[str, Scores]) -> Summary:
    """By estimator and metric: a `value`, its 95% `interval`, and its paired `change` against each
    other estimator, which is a share for the errors and a difference for PSNR and SSIM.

    What is not finite is None, and so are intervals over a single layout.
    """
    summary: Summary = {name: {} for name in scores}
    for key in METRICS:
        figures = {name: getattr(one, key)() for name, one in scores.items()}
        for name, figure in figures.items():
            changes = {
                other: value_and_interval(figure / theirs - 1 if key in ERRORS else figure - theirs)
                for other, theirs in figures.items()
                if other != name
            }
            summary[name][key] = value_and_interval(figure) | {"change": changes}
    return summary


def summary_rows(summary: Summary, headline: str) -> list[list[str]]:
    """The headings, each estimator's figures, and under those its change against the first."""
    first, shown = next(iter(summary)), list(dict.fromkeys((headline, *METRICS[1:])))
    rows = [["estimator", *(f"{TITLES[key]} [95%]" for key in shown)]]
    for name, figures in summary.items():
        rows.append([name, *(written(figures[key], STYLES[key]) for key in shown)])
        if name != first:
            styles = {key: "+.0%" if key in ERRORS else f"+{STYLES[key]}" for key in shown}
            changes = (written(figures[key]["change"][first], styles[key]) for key in shown)
            rows.append(["  against the first", *changes])
    return rows


def written(figure: Mapping[str, Any], style: str) -> str:
    """A figure's `value` and `interval` in this format, as in "0.031 [0.024, 0.035]"."""
    value = figure["value"]
    return "-" if value is None else f"{value:{style}}{bracket(figure['interval'], style)}"


def bracket(interval: Sequence[float] | None, style: str) -> str:
    """An interval as " [low, high]" in this format, or nothing if there is none."""
    return f" [{interval[0]:{style}}, {interval[1]:{style}}]" if interval else ""
