"""From readings of an `Ensemble`'s site to the arrays, and then the tensors, of a `Survey`."""

from collections.abc import Mapping

import numpy as np
import torch

from rme_models.accurate.volumes.ensemble import Draws, Ensemble
from rme_models.accurate.volumes.network import Points, Survey


def points_at(
    ensemble: Ensemble, runs: list[np.ndarray], flat: np.ndarray
) -> dict[str, np.ndarray]:
    return {
        "points_m": ensemble.points_m(flat),
        "excess": np.array([run.take(flat) for run in runs]),
    }


def survey_arrays(
    ensemble: Ensemble, draws: Draws, runs: list[np.ndarray], cells: np.ndarray, values: np.ndarray
) -> dict[str, np.ndarray]:
    """One reading that is not counted stands for none."""
    count, flat = len(cells), ensemble.on_frame(cells)
    levels = np.zeros((max(count, 1), 1), np.float32)
    levels[:count, 0] = values.clip(0) * ensemble.scene.span
    known = {
        "facts": ensemble.facts(),
        "levels": levels,
        "counted": np.full_like(levels, count > 0),
    }
    return draws._asdict() | known | points_at(ensemble, runs, flat if count else np.zeros(1, int))


def as_survey(batch: Mapping[str, torch.Tensor]) -> Survey:
    draws = Draws._make(batch[key] for key in Draws._fields)
    points = Points(batch["points_m"], batch["excess"])
    return Survey(draws, batch["facts"], points, batch["levels"], batch["counted"])
