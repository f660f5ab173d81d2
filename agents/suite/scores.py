"""Normalised scores, and their aggregates as in Agarwal et al. 2021, "Deep reinforcement learning
at the edge of the statistical precipice"."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from agents.suite.flights import TaskResult
from rme_models import metrics

BLIND_ROW, ORACLE_ROW = "best blind route", "oracle (bound)"
THRESHOLDS = np.arange(-50, 61) / 50  # of the performance profile


def standings(results: Mapping[str, TaskResult]) -> dict[str, dict[str, Any]]:
    """For each entry, and the two anchors: its figures on the `tasks`, its `iqm` and `profile`.

    A run's score is (blind - error) / (blind - oracle), of the mean errors. It is None on a task
    where the oracle did not beat the blind route, and then so are the aggregates.

    Each figure has a `value` and two 95% intervals. `interval_over_runs` is Agarwal's stratified
    bootstrap, and is None for one run. `interval` also resamples the layouts, paired with the blind
    route's. The gap between the anchors is a fixed unit, and is not resampled.
    """
    tasks = results.values()
    rows = {entry: [one.errors[entry] for one in tasks] for entry in next(iter(tasks)).errors}
    if taken := rows.keys() & {BLIND_ROW, ORACLE_ROW}:
        raise ValueError(f"An entry cannot be called {taken.pop()!r}.")
    rows[BLIND_ROW] = [[one.anchors.blind_errors] for one in tasks]
    rows[ORACLE_ROW] = [[one.anchors.oracle_errors] for one in tasks]
    means = {entry: _means(errors, list(tasks)) for entry, errors in rows.items()}
    blind = means[BLIND_ROW]
    gap = (blind - means[ORACLE_ROW])[0, 0]
    gap = np.where(gap > 0, gap, np.nan)
    has_layouts = all(len(set(one.layouts)) > 1 for one in tasks)
    return {
        entry: _entry_figures(list(results), own, blind, gap, has_layouts)
        for entry, own in means.items()
    }


def _means(errors: Sequence[Sequence[Sequence[float]]], tasks: Sequence[TaskResult]) -> np.ndarray:
    """[1 + resample, run, task]: the mean error, and that of each resample of the layouts."""
    by_task = [
        np.column_stack([metrics.bootstrapped_mean(run, task.layouts) for run in runs])
        for runs, task in zip(errors, tasks, strict=True)
    ]
    return np.stack(by_task, 2)


def _entry_figures(
    tasks: list[str], errors: np.ndarray, blind: np.ndarray, gap: np.ndarray, has_layouts: bool
) -> dict[str, Any]:
    """One row of the standings, from the entry's and the blind route's `_means`."""
    runs = errors.shape[1]

    def figure(values: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]) -> Any:
        if not np.isfinite(value := statistic(values[:1])[0]).all():
            return None
        both, over_runs = (statistic(metrics.resampled_runs(v)) for v in (values[1:], values[:1]))
        is_known = has_layouts and np.isfinite(both).all()
        return {
            "value": value.tolist(),
            "interval": metrics.interval(both) if is_known else None,
            "interval_over_runs": metrics.interval(over_runs) if runs > 1 else None,
        }

    def on_task(values: np.ndarray, task: int) -> Any:
        return figure(values, lambda some: some[..., task].mean(1))

    scores, is_scored = (blind - errors) / gap, bool(np.isfinite(gap).all())
    changes = errors / np.where(blind > 0, blind, np.nan) - 1
    profile = partial(metrics.performance_profile, thresholds=THRESHOLDS)
    each = {"error": errors, "change": changes, "score": scores}
    return {
        "runs": runs,
        "tasks": {
            name: {key: on_task(values, task) for key, values in each.items()}
            for task, name in enumerate(tasks)
        },
        "iqm": figure(scores, metrics.interquartile_mean) if is_scored else None,
        "profile": figure(scores, profile) if is_scored else None,
    }
