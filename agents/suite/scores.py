"""Scores, and their aggregates as in Agarwal et al. 2021, "Deep reinforcement learning at the edge
of the statistical precipice".

A run's score is its mean error as a share of the best blind route's. So lower is better.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.suite.results import BLIND_ROW, REFERENCES, Results, Run, TaskResult
from agents.suite.tasks import BUDGETS, NOT_IN_AGGREGATE
from rme_models import metrics

THRESHOLDS = np.arange(76) / 50  # of the performance profile
NEAR_M = 10

Standings = dict[str, dict[str, Any]]


def standings(results: Results) -> Standings:
    """For each entry, the best first, and then the two references: its figures on each of its
    `tasks`, and if it flew all those of the aggregate, its `iqm` and `profile`.

    Each figure has a `value` and two 95% intervals. `interval_over_runs` is Agarwal's stratified
    bootstrap, and is None for one run. `interval` also resamples the layouts, paired with the blind
    route's. A score is None where the blind route made no error.
    """
    rows: dict[str, dict[str, list[Run]]] = {}
    for name, result in results.items():
        for run in result.runs:
            rows.setdefault(run.row, {}).setdefault(name, []).append(run)
    counted = [name for name in results if name not in NOT_IN_AGGREGATE]
    figures = {row: _entry_figures(runs, results, counted) for row, runs in rows.items()}
    entries = [row for row in rows if row not in REFERENCES]
    entries.sort(key=lambda row: _rank(figures[row]))
    return {row: figures[row] for row in (*entries, *REFERENCES)}


def _rank(entry: dict[str, Any]) -> tuple[float, int, float]:
    """Entries go by their IQM. Those with none follow, by their number of tasks and mean score."""
    scores = [one["score"]["value"] for one in entry["tasks"].values() if one["score"]]
    return entry["iqm"]["value"] if entry["iqm"] else math.inf, -len(scores), sum(scores)


def _entry_figures(runs: dict[str, list[Run]], results: Results, counted: list[str]) -> Any:
    tasks, scores = {}, dict[str, list[np.ndarray]]()
    for name, own in runs.items():
        errors = _means(own, results[name])
        blind = _means([results[name].reference(BLIND_ROW)], results[name])
        scores[name] = _resampled(errors / np.where(blind > 0, blind, np.nan), len(scores))
        steps: Any = [run.training_steps for run in own]
        tasks[name] = {
            "runs": len(own),
            "training_steps": None if None in steps else max(steps),
            "is_within_budget": None not in steps and max(steps) <= BUDGETS[own[0].track],
            "score": _figure([one.mean(1) for one in scores[name]], len(own)),
            "error": _figure([one.mean(1) for one in _resampled(errors, 0)], len(own)),
        }
        if results[name].conditions["objective"].startswith("locate"):  # far misses make its mean
            misses = np.array([run.errors for run in own])
            tasks[name] |= {"median": np.median(misses), "share_near": np.mean(misses <= NEAR_M)}
    if len(counted) < 2 or not all(name in tasks and tasks[name]["score"] for name in counted):
        return {"tasks": tasks, "iqm": None, "profile": None}
    # A task with fewer runs repeats them, so that every task weighs the same.
    most = math.lcm(*(len(runs[name]) for name in counted))
    pooled = [
        np.stack([one.repeat(most // one.shape[1], 1) for one in kind], 2)
        for kind in zip(*(scores[name] for name in counted), strict=True)
    ]
    iqm = _figure(list(map(metrics.interquartile_mean, pooled)), most)
    profile = _figure([metrics.performance_profile(one, THRESHOLDS) for one in pooled], most)
    return {"tasks": tasks, "iqm": iqm, "profile": profile}


def _means(runs: Sequence[Run], result: TaskResult) -> np.ndarray:
    """[1 + resample, run]: the mean error, and that of each resample of the layouts."""
    layouts = list(map(str, result.layouts))
    return np.column_stack([metrics.bootstrapped_mean(run.errors, layouts) for run in runs])


def _resampled(values: np.ndarray, seed: int) -> list[np.ndarray]:
    """From `_means`, three [resample, run] arrays: the runs as they are, those drawn anew with the
    layouts, and those drawn anew alone.
    """
    return [values[:1], *(metrics.resampled_runs(one, seed) for one in (values[1:], values[:1]))]


def _figure(statistics: Sequence[np.ndarray], runs: int) -> dict[str, Any] | None:
    """A statistic of each of `_resampled`'s arrays, as a value and two intervals."""
    value, both, over_runs = statistics
    if not np.isfinite(value).all():
        return None
    return {
        "value": _rounded(value[0]),
        "interval": _rounded(metrics.interval(both)) if np.isfinite(both).all() else None,
        "interval_over_runs": _rounded(metrics.interval(over_runs)) if runs > 1 else None,
    }


def _rounded(values: Any) -> Any:
    """Stored figures are compared with new ones, which must not hang on the last bit of a sum."""
    return np.round(values, 6).tolist()
