"""What the estimator "default" stands for.

It is `volume-net` on volumes. It is `filter-net` on a `Site` of the family "urban" that has
RadioMapSeer's dB scale and at most 1,024 cells of 1 m a side. It is `family-net` on any other map,
and whenever it is given a bare mask in place of a `Site`.
"""

from uavradio_env import RadioMap, Site
from uavradio_env.maps.radio_map import has_urban_scale

MOST_FILTERED_SIDE = 1024  # on a larger map, `filter-net`'s squares would miss whole streets


def is_urban(known: RadioMap | Site) -> bool:
    """Whether a site states that one transmitter follows our model, on its cells and its scale."""
    site = known.site if isinstance(known, RadioMap) else known
    return site.family == "urban" and site.cell_m == 1 and has_urban_scale(site)


def default_estimator(known: RadioMap | Site) -> str:
    if len(known.shape) == 3:
        return "volume-net"
    fits_filter = is_urban(known) and max(known.shape) <= MOST_FILTERED_SIDE
    return "filter-net" if fits_filter else "family-net"


def fits_urban_net(known: RadioMap | Site) -> bool:
    """It has learnt what `filter-net` has, and on one grid."""
    return is_urban(known) and known.shape == (256, 256)
