"""What `accurate` makes of a map that its own propagation model does not explain."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from rme_models.classical.gaussian_process import posterior_mean
from rme_models.family_net.posterior import REACH
from rme_models.located import Located
from rme_models.registry import shipped
from uavradio_env import Estimate, Site
from uavradio_env.estimation.fields import stretched
from uavradio_env.estimation.samples import as_site, is_unit_scale, shows_scale, thinned

SHARES = {"accurate-family": 0.7, "family-net": 0.3}
TOLD_SHARE = 0.85  # that `family-net` takes over where the masts are known
MOST_LEARNT = 160  # the most samples of a flight in their training
KRIGING_SQUARES = 38  # at most 1,444 samples, which keeps it quick


def walls_only(site: Site) -> Site:
    """The site that a bare mask stands for, but with this one's walls, cells and masts."""
    kept = ("offset_walls", "cell_m", "known_transmitters", "known_error_m")
    return replace(as_site(site.blocked), **{name: getattr(site, name) for name in kept})


def learnt_estimate(site: Site, cells: np.ndarray, values: np.ndarray, device: str) -> Estimate:
    """The mean of both networks, each with and without the level of the samples.

    A network that trusts the level is far off on maps that are scaled unlike those it has learnt.
    Only `family-net` has learnt known masts and flights that home in, so it takes over with the
    former, and for the share of the samples that lie round a transmitter. Samples that are denser
    than either network has met also krige what they got wrong.
    """
    site = walls_only(site)
    networks: list[Any] = [shipped(name, device) for name in SHARES]
    found = [one.from_samples(site, cells, values) for one in networks]
    taken = max(_homing_share(found[-1], cells), TOLD_SHARE * bool(len(site.masts)))
    usual = [(1 - taken) * share for share in SHARES.values()]
    shares = [*usual[:-1], usual[-1] + taken]
    first, is_unit = found[np.argmax(shares)], is_unit_scale(values)
    outside = first.walls.openness()[tuple(cells.T)] > 0.5
    if is_unit and shows_scale(values[outside]):
        found += [one.scale_free(site, cells[outside], values[outside]) for one in networks]
        shares += usual
    mean = np.average([stretched(one.field, site.shape) for one in found], 0, shares)
    # A mean errs less than its members do, so their geometric mean suits its spread.
    log_std = np.average([np.log(stretched(one.field_std, site.shape)) for one in found], 0, shares)
    if outside.sum() > MOST_LEARNT:
        errors = cells[outside], (values - mean[tuple(cells.T)])[outside]
        errors = thinned(*errors, site.shape, KRIGING_SQUARES)
        mean += posterior_mean(site.blocked, *errors)
    mean, counts = mean.clip(0, 1) if is_unit else mean, first.transmitter_counts
    transmitter = first.transmitter if counts.sum() >= 0.5 or taken > 0.5 else None
    posterior = Located(transmitter, counts, counts / max(counts.sum(), 1))
    return Estimate(mean, np.exp(log_std), posterior, walls=first.walls, floor=first.floor)


def _homing_share(estimate: Estimate, cells: np.ndarray) -> float:
    """The share of the samples that lie round one of the estimate's transmitters."""
    distances = cdist(cells, [estimate.transmitter, *estimate.transmitters]).min(1)
    return np.count_nonzero(distances < REACH * max(estimate.mean.shape)) / max(len(cells), 1)
