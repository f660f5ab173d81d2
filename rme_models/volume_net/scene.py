"""A skyline with the grid and the scale of a site. Levels are in bels above the scale's floor."""

import math
from typing import NamedTuple

import numpy as np

from rme_models.transmitters import mast_log_prior
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.skyline import Skyline, kept_skyline, roofs_of
from uavradio_env import Site

USUAL_POWER_DBM, USUAL_MHZ = 20.0, 3500.0
FREE_SPACE_DB = -27.55  # the loss over 1 m at 1 MHz


class VolumeScene(NamedTuple):
    skyline: Skyline
    shape: tuple[int, ...]
    span: float  # the level of a reading of 1
    usual_power: float  # the level 1 m from a usual transmitter

    @classmethod
    def of(cls, site: Site, skyline: Skyline) -> "VolumeScene":
        low, high = site.dbm_range
        loss_db = 20 * math.log10(site.frequency_mhz or USUAL_MHZ) + FREE_SPACE_DB
        return cls(skyline, site.shape, (high - low) / 10, (USUAL_POWER_DBM - loss_db - low) / 10)

    def positions(self, places: np.ndarray) -> np.ndarray:
        """Places (..., 3) on the frame as the site's row, col and metres."""
        half = np.array([0.5, 0.5, 0])
        return (places + half) * np.append(np.divide(self.shape[1:], FRAME), 1) - half

    def log_prior(self, site: Site) -> np.ndarray | float:
        """What the site's known masts add to each candidate's log joint."""
        if site.known_transmitters is None:
            return 0.0
        places = self.skyline.places(np.arange(self.skyline.masts_m.size))
        spacing = max(self.shape[1:]) / self.skyline.resolution.points
        return mast_log_prior(site, self.positions(places), spacing)


def check_volume(site: Site, estimator: str) -> Site:
    if len(site.shape) != 3:
        raise ValueError(f"{estimator} takes volumes, not maps. Use default, accurate or gp.")
    if site.altitudes_m is None:
        raise ValueError(
            f"{estimator} needs a volume's altitudes and cell size. Give it volume.site in place "
            "of the mask."
        )
    return site


def kept_scene(site: Site) -> VolumeScene:
    """The site's scene on the COARSE skyline, whose fields the tables keep."""
    return VolumeScene.of(site, kept_skyline(*roofs_of(site)))
