"""Where an estimator places the transmitters, and the mixture of two estimates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rme_models.family_net.posterior import likely_transmitters
from rme_models.transmitters import geometric_median, mast_log_prior
from uavradio_env import Estimate, Site


class Located(NamedTuple):
    """The posterior over the transmitters, as an `Estimate` takes it.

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
        return likely_transmitters(self.transmitter_counts)


def located(shape: tuple[int, ...], places: np.ndarray, probs: np.ndarray) -> Located:
    """The posterior from one transmitter's (m, 2) possible places, which may lie off the map."""
    grid, transmitter = np.zeros(shape, np.float32), None
    inside = ((places >= 0) & (places < shape)).all(1)
    np.add.at(grid, tuple(places[inside].T), probs[inside])
    if probs.sum() >= 0.5:
        if grid.sum() >= probs.sum() / 2:
            row, col = map(round, geometric_median(grid / grid.sum()))
        else:
            row, col = places[~inside][probs[~inside].argmax()].tolist()
        transmitter = row, col
    return Located(transmitter, grid, grid)


def round_the_masts(site: Site, counts: np.ndarray) -> Located:
    """One transmitter at each known mast, drawn towards where these (H, W) counts are high."""
    cells, found = np.indices(site.shape).reshape(2, -1).T, np.zeros(site.shape, np.float32)
    for mast in site.masts:
        if ((mast[:2] > -0.5) & (mast[:2] + 0.5 < site.shape)).all():
            prior = np.exp(mast_log_prior(replace(site, known_transmitters=mast), cells, 1))
            own = prior.reshape(site.shape) * (counts + counts.mean() + np.float32(1e-12))
            found += own / own.sum()
    is_alone = len(site.masts) == 1 and found.any()
    row, col = geometric_median(found) if is_alone else site.masts[0, :2]
    return Located((round(row), round(col)), found, found / max(found.sum(), 1))


def mixed(one: Estimate, other: Estimate, share: float) -> Estimate:
    """The mixture in which `one` has the probability `share`. The likelier gives `transmitter`."""

    def mean_of(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return second + np.float32(share) * (first - second)

    between = np.float32(share * (1 - share)) * np.square(one.mean - other.mean)
    posterior = Located(
        (one if share >= 0.5 else other).transmitter,
        mean_of(one.transmitter_counts, other.transmitter_counts),
        mean_of(one.transmitter_chances, other.transmitter_chances),
    )
    std = np.sqrt(mean_of(one.std**2, other.std**2) + between)
    return Estimate(mean_of(one.mean, other.mean), std, posterior)
