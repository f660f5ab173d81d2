"""Finding the holes in coverage."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from uavradio_env.arguments import checks
from uavradio_env.estimation.estimate import Draws, Estimate
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.site import Site
from uavradio_env.objectives.objective import Objective

USUAL_DBM, USUAL_SHARE = -90.0, 1 / 3
# Open-air maps are far louder, and follow free-space loss from band to band.
AERIAL_DBM_AT_1_MHZ, AERIAL_MHZ = 24.0, 3500.0
EDGE_DB = 3.0  # how soft a planner takes the threshold to be


@dataclass(frozen=True)
class Outage(Objective):
    """The share of free cells on which the estimate lies on the wrong side of the threshold."""

    threshold_dbm: float | None = None
    label, unit = "Share of free cells misjudged", "% of cells"

    def threshold_on(self, site: Site | RadioMap) -> float:
        """In dBm. By default it is −90, or 24 − 20 log₁₀(MHz) on maps of the family "aerial". If
        the map's scale leaves that out, it lies a third of the way up the scale.
        """
        low, high = site.dbm_range
        if self.threshold_dbm is not None:
            return self.threshold_dbm
        usual = USUAL_DBM
        if site.family == "aerial":
            usual = AERIAL_DBM_AT_1_MHZ - 20 * math.log10(site.frequency_mhz or AERIAL_MHZ)
        return usual if low < usual < high else low + USUAL_SHARE * (high - low)

    def error(self, estimate: Estimate, truth: RadioMap) -> float:
        level, is_free = self._level_on(truth), truth.scored
        is_wrong = (estimate.mean < level) != (truth.signal < level)
        return np.count_nonzero(is_wrong & is_free) / np.count_nonzero(is_free)

    def risk(self, estimate: Estimate) -> np.ndarray:
        """The chance that each square is misjudged, times its share of the free area."""
        free, margin = estimate.free_shares, abs(estimate.field - self._level_on(estimate.site))
        return _normal_tail(margin / np.maximum(estimate.field_std, 1e-4)) * free / free.sum()  # type: ignore[arg-type]

    def expected_error(self, risk: np.ndarray) -> float:
        return float(risk.sum())

    def target(self, draws: Draws) -> np.ndarray:
        """Near 1 where a field gives coverage, and near 0 where it does not."""
        assert draws.site is not None
        threshold_db = self.threshold_on(draws.site) - draws.site.dbm_range[0]
        return special.expit((super().target(draws) - float(threshold_db)) / EDGE_DB)

    def in_unit(self, error: float, truth: RadioMap) -> float:
        return 100 * error

    def words(self, error: float, truth: RadioMap) -> str:
        return f"{error:.1%}"

    def _level_on(self, site: Any) -> float:
        """The threshold on the site's [0, 1] scale."""
        low, high = site.dbm_range
        threshold_dbm = checks.number(
            "On these maps, threshold_dbm", self.threshold_on(site), low, high
        )
        return (threshold_dbm - low) / (high - low)


def _normal_tail(z: np.ndarray) -> np.ndarray:
    """Φ(-z) to within 0.003, and far quicker: Abramowitz and Stegun's 26.2.18, less one term."""
    root = 1 + z * (0.196854 + z * (0.115194 + 0.019527 * z * z))
    return np.square(np.square(1 / root)) / 2
