"""The fast network as an estimator."""

from typing import Any

from rme_models.inputs import check_unit_scale, checked_samples
from rme_models.networks.precision import float32_inference
from rme_models.old_unets.belief import FastBelief
from rme_models.old_unets.inference import predict_fields
from rme_models.old_unets.network import FastNetwork, occupancy
from uavradio_env import Estimate
from uavradio_env.beliefs.coarse import CoarseEstimate, Walls


class FastEstimator:
    """`name` says which weights these are, and is recorded in rollouts, policies and results."""

    def __init__(self, network: FastNetwork, name: str) -> None:
        self.network, self.name = network, name

    @float32_inference
    def estimate(self, blocked: Any, cells: Any, values: Any) -> Estimate:
        blocked, cells, values = checked_samples(blocked, cells, values)
        if not self.network.scale_free:
            check_unit_scale(values, self.name)
        openness = self.network.openness(blocked)
        buildings = self.network.encode_buildings(occupancy(blocked)[None].to(openness.device))
        mean, std = predict_fields(self.network, buildings, [(blocked, cells, values)])[0]
        floor = float(values.min(initial=0)) if self.network.scale_free else 0.0
        coarse = CoarseEstimate(mean, std, Walls.of(blocked, openness.cpu().numpy()), floor)
        return Estimate(coarse.mean.copy(), coarse.std.copy())

    def belief(self, num_envs: int) -> FastBelief:
        return FastBelief(self, num_envs)
