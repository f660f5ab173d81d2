"""Finding the holes in coverage."""

import math
from dataclasses import dataclass

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.estimation import Estimate
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.site import Site

USUAL_DBM, USUAL_SHARE = -90.0, 1 / 3
# Open-air maps are far louder, and follow free-space loss from band to band.
AERIAL_DBM_AT_1_MHZ, AERIAL_MHZ = 24.0, 3500.0


@dataclass(frozen=True)
class Outage:
    """The share of free cells on which the estimate lies on the wrong side of the threshold."""

    threshold_dbm: float | None = None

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

    def __call__(self, estimate: Estimate, truth: RadioMap) -> float:
        name = f"On {truth!r}, threshold_dbm"
        threshold_dbm = checks.number(name, self.threshold_on(truth), *truth.dbm_range)
        level = (threshold_dbm - truth.dbm_range[0]) / truth.span_db
        is_wrong, is_free = (estimate.mean < level) != (truth.signal < level), ~truth.blocked
        return np.count_nonzero(is_wrong & is_free) / np.count_nonzero(is_free)
