"""What an estimator is, the shell that all shipped ones share, and the wrapper for a user's own.

The estimators themselves live in `rme_models`, which needs torch.
"""

import copy
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from uavradio_env.estimation.belief import (
    BatchBelief,
    Belief,
    ReadingsBelief,
    checked_estimate,
    estimate_by,
)
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.estimation.samples import (
    are_watts,
    as_site,
    checked_samples,
    is_unit_scale,
    units_of,
)
from uavradio_env.maps.site import Site


@runtime_checkable
class Estimator(Protocol):
    def estimate(self, blocked: Any, cells: np.ndarray, values: np.ndarray) -> Estimate:
        """Rebuild the map from buildings and the `values` read at (n, 2) `cells`; n may be 0.

        A volume's buildings are (L, H, W), and its cells (n, 3).
        """
        ...


class SiteEstimator:
    """The shell of every estimator: it checks the samples and converts their units.

    A subclass overrides `belief` if it takes readings one by one, or else `from_samples`. Each is
    written here in terms of the other.

    Attributes:
        name: What results, rollouts and policies record. A network's ends in its weights' digest.
    """

    name: str

    def estimate(self, blocked: Any, cells: Any, values: Any) -> Estimate:
        """Rebuild a map or a volume from samples.

        Args:
            blocked: The `Site`, or a bare (H, W) or (L, H, W) mask of the buildings.
            cells: Int (n, 2) as [row, col], or (n, 3) as [layer, row, col]. n may be 0.
            values: (n,) readings on the site's [0, 1] scale, or in dBm within its `dbm_range`.

        Returns:
            A full-size estimate in the unit of `values`, whose arrays the caller may change.
        """
        site = as_site(blocked)
        estimator = self.for_site(site)
        cells, values = checked_samples(site, cells, values)
        units = units_of(site, values)
        return estimator.from_samples(site, cells, units.inner(values)).scaled(units, site)

    def for_site(self, site: Site) -> "SiteEstimator":
        """The estimator that serves this site. By default it is this one, and takes no volumes."""
        if len(site.shape) == 3:
            raise ValueError(
                f"This estimator takes a map of (rows, columns), not a volume of {site.shape}. "
                "Use accurate, volume-net, gp or kriging, or take one layer as volume.layer(0)."
            )
        return self

    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        """The estimate from checked samples. Those in dBm are on the [0, 1] scale by now."""
        self.check_unit_scale(values)
        if are_watts(values):
            raise ValueError(f"{self.name} takes no linear powers. Give dBm, or use family-net.")
        return estimate_by(self.belief(1), site, cells, values)

    def belief(self, num_envs: int) -> BatchBelief:
        """A new belief for a batch of environments."""
        return ReadingsBelief(num_envs, self.estimate)

    def check_unit_scale(self, values: np.ndarray) -> None:
        if not is_unit_scale(values):
            raise ValueError(
                f"{self.name} takes values on the [0, 1] scale, but they run from {values.min():g} "
                f"to {values.max():g}. Give dBm with a Site whose dbm_range covers them, or use "
                "family-net or gp, which take any scale."
            )


def as_site_estimator(given: Any) -> SiteEstimator:
    """The boundary: behind it, a user's estimator or belief looks like a shipped one."""
    is_wrapped = isinstance(given, UsersEstimator)
    is_shipped = getattr(type(given), "estimate", None) is SiteEstimator.estimate
    return given if is_wrapped or is_shipped else UsersEstimator(given)


def estimate_once(estimator: Any, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
    """What any estimator or belief makes of these readings."""
    return as_site_estimator(estimator).estimate(site, cells, values)


class UsersEstimator(SiteEstimator):
    """A user's estimator, belief or maker of beliefs. It gets copies, and its answers are checked.

    An estimator gets the bare mask, unless it has `reads_site = True` or extends a shipped one.
    """

    def __init__(self, given: Any) -> None:
        methods = (["estimate"], ["belief"], ["reset", "update", "predict"])
        is_usable = any(all(hasattr(given, name) for name in some) for some in methods)
        if isinstance(given, type) or not is_usable:
            raise ValueError(
                "estimator must be a name, a folder, None, a belief, or an object with a method "
                f"estimate(blocked, cells, values), not {given!r}."
            )
        self.given, self.name = given, str(getattr(given, "name", type(given).__name__))

    def for_site(self, site: Site) -> SiteEstimator:
        return self

    def estimate(self, blocked: Any, cells: Any, values: Any) -> Estimate:
        site, given = blocked, self.given
        if not isinstance(given, Estimator):
            return estimate_by(self.belief(1), site, cells.copy(), values.copy())
        reads_site = getattr(given, "reads_site", isinstance(given, SiteEstimator))
        known = site if reads_site else site.blocked.copy()
        return checked_estimate(given.estimate(known, cells.copy(), values.copy()), site)

    def belief(self, num_envs: int) -> BatchBelief:
        if isinstance(self.given, Belief):
            belief = copy.deepcopy(self.given)  # Gymnasium hands one object to many environments
        elif hasattr(self.given, "belief") and not isinstance(self.given, SiteEstimator):
            belief = self.given.belief(num_envs)
        else:  # the belief of a shipped base class would pass over the user's own `estimate`
            return super().belief(num_envs)
        is_shipped = type(belief).predict is BatchBelief.predict
        return belief if is_shipped else _UsersBelief(num_envs, belief)  # type: ignore[return-value]


class _UsersBelief(BatchBelief):
    def __init__(self, num_envs: int, belief: Belief) -> None:
        super().__init__(num_envs)
        self._belief = belief

    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        super().reset(envs, sites)
        self._belief.reset(envs.copy(), sites)

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        self._belief.update(envs, cells, values)

    def refresh(self, envs: np.ndarray) -> None:
        for env, answer in zip(envs.tolist(), self._belief.predict(envs.copy()), strict=True):
            self.estimates[env] = checked_estimate(answer, self.estimates.sites[env])
