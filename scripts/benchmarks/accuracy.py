"""The estimators' accuracy, calibration and time, and what each step of `accurate` adds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy.stats import spearmanr

from rme_models import load_estimator
from rme_models.accurate.calibrated import Calibrated
from rme_models.accurate.estimator import Accurate, heard_samples
from rme_models.accurate.posterior import DRAWS, locating_samples
from rme_models.comparison.scores import Scores, interval_of, score_estimators
from rme_models.comparison.summary import bracket
from rme_models.comparison.surveys import SampledMap, Sampling, Surveys
from rme_models.physics.constants import shipped_constants
from uavradio_env import Estimate, RadioMap, draw_samples, read_samples
from uavradio_env.maps.opening import open_held_out
from uavradio_env.rendering.figures import draw_reconstructions

from .unusual_maps import CASES, NOISE_DB, unusual_map

NETWORKS = ("filter-net", "family-net", "urban-net", "general-net")
ESTIMATORS = ("accurate", *NETWORKS, "gp", "kriging", "cubic")
VOLUME_ESTIMATORS = ("accurate", "volume-net", "gp", "kriging")
SAMPLERS = ("st-tbs", "random")
# Each adds one part to the last. `accurate` itself adds the rival explanations.
STEPS = (
    "the likeliest transmitter, and the mask",
    "+ learnt walls",
    "+ the mean over the posterior",
    "+ paths over the surface",
    "+ the kriged correction",
)
NINETY_PERCENT = 1.645
RANKED_EVERY = 7


def accuracy_rows(
    source: str, split: str, flights: int, picture: Path | None
) -> Iterator[tuple[str, ...]]:
    surveys = Surveys(open_held_out(source, split), flights)
    first = surveys.read(0)
    names = VOLUME_ESTIMATORS if first.ndim == 3 else ESTIMATORS
    estimators = {name: load_estimator(name) for name in names}
    accurate = cast(Accurate, estimators["accurate"])
    other = first.site if first.ndim == 3 else first.blocked[1:]  # it keeps a map's simulations
    accurate.estimate(other, [(0,) * first.ndim], [0.5])  # compiles
    for sampler in SAMPLERS:
        sampled = list(surveys.sampled(Sampling(sampler)))
        scores = score_estimators(estimators, sampled, calibration)
        for name, own in scores.items():
            yield f"{sampler}: {name}", *figures(own, is_timed=True)
        if picture and sampler == SAMPLERS[0]:
            order = np.argsort(scores["accurate"].columns["rmse"])
            shown = (sampled[place] for place in order[[0, len(order) // 2, -1]])
            rows = [(m, cells, accurate.estimate(m.site, cells, v)) for m, cells, v in shown]
            draw_reconstructions(rows, picture)


def unusual_rows(flights: int) -> Iterator[tuple[str, ...]]:
    estimators = {name: load_estimator(name) for name in ("accurate", "gp")}
    for case in CASES:
        maps = [unusual_map(case, index) for index in range(flights)]
        for sampler in SAMPLERS:
            sampled = []
            for seed, truth in enumerate(maps):
                cells = draw_samples(sampler, truth, seed=seed)
                values = read_samples(truth, cells, NOISE_DB.get(case, 0), seed)
                sampled.append(SampledMap(truth, cells, values))
            for name, scores in score_estimators(estimators, sampled).items():
                yield f"{case}, {sampler}: {name}", *figures(scores, is_timed=False)


def steps_of(accurate: Accurate) -> dict[str, Any]:
    return {f"  {name}": _Ablation(accurate, n) for n, name in enumerate(STEPS, 1)}


@dataclass(frozen=True)
class _Ablation:
    """`accurate`, cut short after this many of its `STEPS`."""

    accurate: Accurate
    steps: int

    def estimate(self, blocked: np.ndarray, cells: np.ndarray, values: np.ndarray) -> Estimate:
        scene = self.accurate.scene(blocked)
        samples = heard_samples(scene, cells, values.astype(float))
        constants = self.accurate.constants or shipped_constants()
        calibrated = Calibrated(locating_samples(scene, *samples), constants)
        if self.steps <= 2:
            likeliest = calibrated.transmitters.places[[calibrated.transmitters.probs.argmax()]]
            field = scene.levels(likeliest)[0]
        elif self.steps == 3:
            drawn, _ = calibrated.draw(DRAWS)
            field = np.tensordot(drawn.shares, scene.levels(drawn.places), 1)
        elif self.steps == 4:
            field = calibrated.ensemble(DRAWS)[0].level
        else:
            field = calibrated.predict(*samples, DRAWS)[0]
        return Estimate(field * (~blocked if self.steps == 1 else scene.openness))


def calibration(estimate: Estimate, truth: RadioMap) -> dict[str, Any]:
    """A `Measure` of how well the estimate's `std` and `transmitter` match the truth."""
    found: dict[str, Any] = {}
    if estimate.std is not None:
        error, std, free = np.abs(estimate.mean - truth.signal), estimate.std, truth.scored
        known = True if truth.readings is None else free
        found["held"] = np.mean(error <= NINETY_PERCENT * std, where=free)
        found["excess"] = np.sqrt(np.mean(error**2, where=known) / np.mean(std**2, where=known))
        found["ranked"] = np.stack([error[free], std[free]])[:, ::RANKED_EVERY]
    if estimate.transmitter and truth.transmitters is not None and len(truth.transmitters) == 1:
        miss = truth.transmitters[0] - estimate.transmitter
        found["miss_m"] = np.hypot(*miss[:2]) * truth.cell_m
    return found


def figures(scores: Scores, is_timed: bool) -> tuple[str, str]:
    """The RMSE with its interval, and notes on whatever else was measured, for a table's row."""
    columns, rmse = scores.columns, scores.rmse()
    notes = [f"free {scores.rmse_free()[0]:.4f}"]
    if "held" in columns:
        held = np.average(columns["held"], weights=columns["free_cells"])
        correlation = spearmanr(*np.concatenate(columns["ranked"], 1))[0]
        notes += [f"90% band holds {held:.1%}", f"rank correlation {correlation:.2f}"]
        notes.append(f"at worst {max(columns['excess']):.1f} × the stated error")
    if "miss_m" in columns:
        notes.append(f"transmitter missed by {np.median(columns['miss_m']):.1f} m")
    if is_timed:
        notes.append(f"{1000 * np.median(columns['seconds']):,.0f} ms")
    return f"{rmse[0]:.4f}{bracket(interval_of(rmse), '.3f')}", ", ".join(notes)
