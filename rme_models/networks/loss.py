"""What training needs to know of a kind of network, and the terms that several losses share."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

from rme_models.transmitters import priority_sample
from uavradio_env import RadioMap, Site

Batch = dict[str, Any]  # tensors whose first axis is the example, and lists of `ScoredFlight`

SCORED_AT = 3  # how many times a filter is scored along one flight
MEAN_ERROR_PER_STD = math.sqrt(2 / math.pi)  # of a normal distribution


class Examples(Protocol):
    """One map, prepared for one kind of network."""

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> Mapping[str, Any]:
        """The arrays for one flight. `length` is the most samples that any flight has."""
        ...


class Loss(nn.Module):
    """`forward` takes a batch of examples, and gives its scalar loss.

    A network names its subclass as `loss_class`, and its estimator as `estimator_class`.

    Attributes:
        optimiser: The one that `--optimiser auto` stands for.
        mirrors_maps: Whether a dataset's maps are mirrored before they are prepared.
        needs_float32: Whether bfloat16 is too coarse for the network, even in training.
        skips_unknown: Whether it leaves out the cells that a measured map does not know.
    """

    optimiser, mirrors_maps, needs_float32, skips_unknown = "muon", False, False, False

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def examples_of(self, first_map: RadioMap) -> Any:
        """A function from a map to its `Examples`, which can be sent to a worker."""
        raise NotImplementedError

    def stages(self) -> list[nn.Module]:
        """The parts that are trained one after another."""
        return [self.network]


class ScoredFlight:
    """A flight through which a filter is run in training. It stays on the CPU, and is not padded.

    Attributes:
        scored_at: SCORED_AT numbers of readings, after each of which the filter is scored. The last
            is the whole flight's.
    """

    def __init__(
        self, site: Site, cells: np.ndarray, values: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.site, self.cells, self.values = site, cells, values
        self.scored_at = np.r_[rng.integers(len(cells) + 1, size=SCORED_AT - 1), len(cells)]


def priority_noise(count: int, rng: np.random.Generator) -> np.ndarray:
    return -np.log1p(-rng.random(count, np.float32))


def sample_rivals(
    chances: np.ndarray, nearness: np.ndarray, count: int, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A few candidate transmitters that stand for all, and the logs of their importance weights.

    A filter learns through these alone. They are a priority sample of the candidates that the
    filter gives high `chances`, and of those with a high `nearness` to the true transmitter.
    """
    sizes = chances + nearness + np.float32(1e-20)
    rivals, weights = priority_sample(sizes, count, noise)
    return rivals, np.log(weights / sizes[rivals])


def locating_loss(log_joint: torch.Tensor, nearness: torch.Tensor) -> torch.Tensor:
    """The mean of −log Σ posterior × nearness, where the last axis runs over the candidates."""
    return -((log_joint.softmax(-1) * nearness).sum(-1) + 1e-6).log().mean()


def laplace_loss(errors: torch.Tensor, std: torch.Tensor, least: float = 0) -> torch.Tensor:
    """Each error's negative log likelihood, from which only the standard deviation learns."""
    expected = MEAN_ERROR_PER_STD * std + least
    return errors.detach().abs() / expected + expected.log()


def strongest_cell(radio_map: RadioMap) -> np.ndarray:
    """The [row, col] that stands for a transmitter whose place is not known."""
    return np.array(np.unravel_index(radio_map.signal.argmax(), radio_map.shape)[-2:])
