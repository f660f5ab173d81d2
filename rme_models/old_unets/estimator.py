"""The fast network as an estimator."""

import numpy as np

from rme_models.old_unets.belief import FastBelief
from rme_models.old_unets.network import FastNetwork
from uavradio_env import Estimate, Site
from uavradio_env.estimation.belief import estimate_by
from uavradio_env.estimation.estimator import SiteEstimator


class FastEstimator(SiteEstimator):
    def __init__(self, network: FastNetwork, name: str) -> None:
        self.network, self.name = network, name

    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        if not self.network.scale_free:
            return super().from_samples(site, cells, values)
        belief = self.belief(1)
        belief.estimates.floors[:] = values.min(initial=0)
        return estimate_by(belief, site, cells, values)

    def belief(self, num_envs: int) -> FastBelief:
        return FastBelief(self, num_envs)
