"""What the networks that take readings one by one share: an estimator's shell, and a belief's.

A *scene* is whatever a network works out from a site before any reading, such as where the walls
lie. The estimator keeps its latest scenes, so episodes on one layout share that work.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rme_models.networks.layers import device_of
from rme_models.networks.precision import float32_inference
from rme_models.stored import weights_fingerprint
from uavradio_env import Site
from uavradio_env.estimation.belief import BatchBelief
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import unpacked

KEPT_LAYOUTS = 128


class NetworkEstimator(SiteEstimator):
    """A subclass names its `make_scene`, and gives its `belief`.

    Attributes:
        make_scene: It is called with the network, the mask of the buildings and `scene_facts`.
    """

    make_scene: Callable[..., Any]

    def __init__(self, network: Any, name: str) -> None:
        self.network, self.name = network, name

    def scene_facts(self, site: Site) -> tuple[Hashable, ...]:
        """Whatever a scene depends on, beside the network and the mask."""
        return ()

    def scenes(self, sites: Sequence[Site]) -> list[Any]:
        """Each site's scene under the present weights. A site that is not served is refused."""
        weights, scenes = weights_fingerprint(self.network), []
        for site in sites:
            self.for_site(site)
            mask = np.packbits(site.blocked).tobytes()
            scenes.append(self._cached_scene(mask, site.shape, self.scene_facts(site), weights))
        return scenes

    def scene(self, site: Site) -> Any:
        return self.scenes([site])[0]

    @cached_property
    def _cached_scene(self) -> Callable[..., Any]:
        @lru_cache(KEPT_LAYOUTS)
        def scene(mask: bytes, shape: tuple[int, ...], facts: tuple[Any, ...], weights: int) -> Any:
            return self.make_scene(self.network, unpacked(mask, shape), *facts)

        return scene

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its scenes anew."""
        return {key: value for key, value in vars(self).items() if key != "_cached_scene"}


class NetworkBelief(BatchBelief):
    """A subclass gives `begin`, `update` and `fields`.

    Attributes:
        scenes: The scene of each environment's episode.
        at_once: How many environments the network takes in one call: on the CPU as many as fit its
            caches, and elsewhere as many as fit a small GPU's memory.
    """

    at_once_on_cpu, at_once_on_gpu = 48, 1024

    def __init__(self, estimator: NetworkEstimator, num_envs: int) -> None:
        super().__init__(num_envs)
        self._estimator, self.network = estimator, estimator.network
        self.device = device_of(self.network)
        self.at_once = self.at_once_on_cpu if self.device.type == "cpu" else self.at_once_on_gpu
        self.scenes: list[Any] = [None] * num_envs

    @float32_inference
    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        super().reset(envs, sites)
        for env, scene in zip(envs.tolist(), self._estimator.scenes(sites), strict=True):
            self.scenes[env] = scene
            self.begin(env, scene)

    @float32_inference
    def refresh(self, envs: np.ndarray) -> None:
        for chunk in self.chunks(envs):
            self.estimates.write(chunk, *self.fields(chunk))

    def begin(self, env: int, scene: Any) -> None:
        """Forget an environment's readings, and set the shape of its estimate."""
        raise NotImplementedError

    def chunks(self, envs: np.ndarray) -> list[np.ndarray]:
        """The groups in which these environments go through the network."""
        return in_chunks(envs, self.at_once)

    def fields(self, envs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coarse mean and standard deviation of each environment in a chunk."""
        raise NotImplementedError


def in_chunks(items: np.ndarray, size: int) -> list[np.ndarray]:
    return [items[start : start + size] for start in range(0, len(items), size)]
