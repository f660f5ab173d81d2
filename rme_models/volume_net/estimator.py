"""`volume-net` as an estimator, and as a belief to which each reading adds its likelihood once."""

from typing import Any

import numpy as np

from rme_models.networks.estimator import NetworkBelief, NetworkEstimator
from rme_models.volume_net.draws import PERIOD
from rme_models.volume_net.features import describe, tempered_draws
from rme_models.volume_net.filtering import Filter
from rme_models.volume_net.likelihood import LOG_JOINT
from rme_models.volume_net.network import MOST_KRIGED, alike_chunks
from rme_models.volume_net.posterior import VolumePosterior
from rme_models.volume_net.quick_correction import correct
from rme_models.volume_net.readings import SPAN
from rme_models.volume_net.scene import VolumeScene, check_volume, kept_scene
from rme_models.volume_net.skyline import kept_shades
from uavradio_env import Site
from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import in_threads, jobs
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import Walls

SLABS_AT_ONCE = 128  # of layers. Their draws' shades take 64 kB each
DRAWN_A_THREAD, ESTIMATED_A_THREAD = 12, 3  # the fewest environments that repay waking one


class VolumeEstimator(NetworkEstimator):
    def for_site(self, site: Site) -> SiteEstimator:
        check_volume(site, self.name)
        return self

    def scene_facts(self, site: Site) -> tuple[VolumeScene]:
        return (kept_scene(site),)

    @staticmethod
    def make_scene(network: Any, blocked: np.ndarray, scene: VolumeScene) -> tuple[Any, ...]:
        """The scene, its walls, and the present weights of the likelihood and the correction.

        Episodes share the walls, so that the objective finds what it has summed for them.
        """
        walls = Walls(blocked)
        walls.own_shares = scene.skyline.free_shares
        return scene, walls, network.likelihood.compiled(), network.correction.compiled()

    def belief(self, num_envs: int) -> "VolumeBelief":
        return VolumeBelief(self, num_envs)


class VolumeBelief(NetworkBelief):
    """It runs compiled on the CPU, whichever device holds the network."""

    def __init__(self, estimator: VolumeEstimator, num_envs: int) -> None:
        super().__init__(estimator, num_envs)
        self._filter = Filter(self.network.likelihood, num_envs)

    def begin(self, env: int, made: tuple[Any, ...]) -> None:
        scene, self.estimates.walls[env], self._filter.weights, self._correction = made
        self.estimates.shapes[env] = scene.skyline.free_shares.shape
        self._filter.reset(env, scene)
        self._filter.state[env, LOG_JOINT] += scene.log_prior(self.estimates.sites[env])

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        self._filter.update(envs, cells, values)

    def chunks(self, envs: np.ndarray) -> list[np.ndarray]:
        readings = self._filter.readings
        chunks = alike_chunks(readings, envs, readings.counts[envs], SLABS_AT_ONCE)
        return [envs[chunk] for chunk in chunks]

    def fields(self, envs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        readings, states = self._filter.readings, self._filter.state
        candidates = np.empty((len(envs), PERIOD**2), np.int64)
        weights = np.empty(candidates.shape, np.float32)
        threads = len(envs) // DRAWN_A_THREAD
        in_threads(_draw_all, threads, envs, states, candidates, weights)
        skylines = [readings.scenes[env].skyline for env in envs.tolist()]
        drawn = candidates, weights, kept_shades(skylines, candidates)
        points = readings.some(envs, readings.counts[envs], MOST_KRIGED)
        known = states, self._filter.masts_m, readings.altitudes_m, readings.facts, readings.counts
        out = np.empty((len(envs), 2, *skylines[0].free_shares.shape), np.float32)
        threads = len(envs) // ESTIMATED_A_THREAD
        in_threads(_estimate_all, threads, self._correction, envs, drawn, points, known, out)
        return out[:, 0], out[:, 1]

    def posterior(self, env: int) -> VolumePosterior:
        state, scene = self._filter.state[env].copy(), self._filter.readings.scenes[env]
        return VolumePosterior(state, scene, self.estimates.sites[env])


@kernel
def _draw_all(
    counter: np.ndarray,
    envs: np.ndarray,
    states: np.ndarray,
    candidates: np.ndarray,
    weights: np.ndarray,
) -> None:
    for job in jobs(counter, len(envs)):
        drawn, shares = tempered_draws(states[envs[job]])
        for number in range(len(drawn)):
            candidates[job, number], weights[job, number] = drawn[number], shares[number]


@kernel
def _estimate_all(
    counter: np.ndarray,
    correction: tuple[Any, ...],
    envs: np.ndarray,
    drawn: tuple[np.ndarray, ...],
    points: np.ndarray,
    known: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    """What is `drawn`, `points` and `out` go by job, and what is `known` by environment."""
    candidates, weights, shades = drawn
    states, masts_m, altitudes_m, facts, counts = known
    for job in jobs(counter, len(envs)):
        env = envs[job]
        layers_m, own = altitudes_m[env, : out.shape[2]], points[job, : counts[env]]
        survey = states[env], masts_m[env], layers_m, facts[env], counts[env]
        features, summary = describe(candidates[job], weights[job], shades[job], *survey)
        per_level = np.float32(1) / facts[env, SPAN]
        correct(correction, features, summary, own, layers_m, per_level, out[job])
