"""Where a UAV may be: clear of roofs and no-fly zones, and under the ceiling.

`clearance_m` is kept above roofs, but not above open ground or from walls. Layers above `ceiling_m`
are scored but not entered, and a no-fly zone closes every layer.

Where a volume has buildings but no `heights_m`, every roof is taken to reach the first free layer
above it. A house may also stand under the lowest layer, so the clearance closes that layer unless
it is at most 2 m up.
"""

from weakref import WeakKeyDictionary

import numpy as np

from uavradio_env.flight.rules import Rules
from uavradio_env.maps.site import Site, read_only

LOWEST_ROOF_M = 2.0  # a layer at street level has no building beneath it

_closed: WeakKeyDictionary[Site, dict[tuple[float, float], np.ndarray]] = WeakKeyDictionary()
_roofs: WeakKeyDictionary[Site, np.ndarray] = WeakKeyDictionary()


def closed_cells(site: Site, rules: Rules) -> np.ndarray:
    """bool, of the site's shape: its obstacles, and in a volume the cells that lie less than
    `clearance_m` above a roof, or above `ceiling_m`.
    """
    if site.altitudes_m is None:
        return site.obstacles
    known, limits = _closed.setdefault(site, {}), (rules.clearance_m, rules.ceiling_m)
    if limits not in known:
        altitudes_m, roofs = site.altitudes_m[:, None, None], _highest_roofs_m(site)
        is_near = (roofs > 0) & (altitudes_m < roofs + rules.clearance_m)
        known[limits] = read_only(site.obstacles | is_near | (altitudes_m > rules.ceiling_m))
    return known[limits]


def _highest_roofs_m(site: Site) -> np.ndarray:
    """Where a town's heights are unknown, a roof may reach up to the first free layer above it.

    That holds for ground that looks open too, since a house may stand under the lowest layer.
    """
    assert site.altitudes_m is not None
    if site.heights_m is not None or not site.blocked.any():
        return roofs_m(site)
    altitudes_m = np.append(site.altitudes_m, np.inf).astype(np.float32)
    highest = altitudes_m[altitudes_m.searchsorted(roofs_m(site), "right")]
    return np.where(highest > LOWEST_ROOF_M, highest, 0)


def roofs_m(site: Site) -> np.ndarray:
    """(H, W) of a volume, as pictures show it. An unknown roof is at its highest blocked layer."""
    assert site.altitudes_m is not None
    if site not in _roofs:
        known = (site.blocked * site.altitudes_m.astype(np.float32)[:, None, None]).max(0)
        _roofs[site] = read_only(np.maximum(known, 0 if site.heights_m is None else site.heights_m))
    return _roofs[site]
