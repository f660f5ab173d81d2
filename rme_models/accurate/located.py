"""An estimate that also places transmitters, and the mixture of two."""

from dataclasses import dataclass

import numpy as np

from rme_models.family_net.estimate import likely_transmitters
from rme_models.filter_net.estimate import geometric_median
from uavradio_env import Estimate
from uavradio_env.beliefs.coarse import CoarseEstimate


@dataclass(frozen=True, kw_only=True)
class LocatedEstimate(Estimate):
    """
    Attributes:
        transmitter: The (row, col) that misses by least on average, or the surest of several. It is
            the likeliest if it probably lies off the map, and None if the samples point to none.
        transmitter_counts: (H, W), the expected number of transmitters in each cell.
        transmitter_chances: (H, W), where one of them stands. It sums to at most 1, and to less if
            there may be none on the map.
    """

    transmitter: tuple[int, int] | None
    transmitter_counts: np.ndarray
    transmitter_chances: np.ndarray

    @property
    def transmitters(self) -> np.ndarray:
        """Int (k, 2): those that it has found on the map, the surest first."""
        return likely_transmitters(self.transmitter_counts)


def located(estimate: CoarseEstimate, places: np.ndarray, probs: np.ndarray) -> LocatedEstimate:
    """From one transmitter's (m, 2) possible places, which may lie off the map."""
    mean, std = estimate.mean.copy(), estimate.std.copy()
    grid, transmitter = np.zeros(mean.shape, np.float32), None
    inside = ((places >= 0) & (places < mean.shape)).all(1)
    np.add.at(grid, tuple(places[inside].T), probs[inside])
    if probs.sum() >= 0.5:
        if grid.sum() >= probs.sum() / 2:
            row, col = map(round, geometric_median(grid / grid.sum()))
        else:
            row, col = places[~inside][probs[~inside].argmax()].tolist()
        transmitter = row, col
    return LocatedEstimate(
        mean,
        std,
        transmitter=transmitter,
        transmitter_counts=grid,
        transmitter_chances=grid,
    )


def mixed(one: LocatedEstimate, other: LocatedEstimate, share: float) -> LocatedEstimate:
    """`one` is true with the probability `share`. The likelier gives `transmitter`."""
    assert one.std is not None
    assert other.std is not None

    def mean_of(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return second + np.float32(share) * (first - second)

    between = np.float32(share * (1 - share)) * np.square(one.mean - other.mean)
    return LocatedEstimate(
        mean_of(one.mean, other.mean),
        np.sqrt(mean_of(one.std**2, other.std**2) + between),
        transmitter=(one if share >= 0.5 else other).transmitter,
        transmitter_counts=mean_of(one.transmitter_counts, other.transmitter_counts),
        transmitter_chances=mean_of(one.transmitter_chances, other.transmitter_chances),
    )
