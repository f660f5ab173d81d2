"""An image network as an estimator."""

from collections.abc import Sequence

import numpy as np
import torch

from rme_models.networks.layers import device_of
from rme_models.networks.paper.base import ImageNetwork
from rme_models.networks.paper.examples import as_images, network_inputs, padded_shape, site_images
from rme_models.networks.precision import float32_inference
from uavradio_env import Estimate
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.samples import UNKNOWN
from uavradio_env.maps.radio_map import URBAN_DBM_RANGE, RadioMap, has_urban_scale
from uavradio_env.maps.site import Site


class ImageEstimator(SiteEstimator):
    """`serves` describes the one kind of map that it has learnt, if it is known. It refuses others,
    on which a convolutional network's output can be anything at all.
    """

    def __init__(self, network: ImageNetwork, name: str, serves: str | None = None) -> None:
        self.network, self.name, self._serves = network, name, serves

    @float32_inference
    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        blocked, names = site.blocked, self.network.site_channels
        if names and site.family == UNKNOWN:
            raise ValueError(f"{self.name} reads {', '.join(names)}. Give it radio_map.site.")
        self.check_unit_scale(values)
        if self._serves and not self._serves.startswith(given := _kind_of(site)):
            raise ValueError(
                f"{self.name} has learnt only maps of {self._serves}, and this one has {given}. "
                "Use default or accurate, or train one on these maps with `uavradio train-rme`."
            )
        shape = padded_shape(blocked.shape, self.network.side_multiple)
        more = site_images(site, names)
        arrays = network_inputs(blocked, cells, values, shape, len(cells), more).values()
        known, samples = (torch.from_numpy(one)[None].to(device_of(self.network)) for one in arrays)
        images = as_images(known, samples).contiguous(memory_format=self.network.input_format)
        found = self.network(images, samples)
        grids = found[0, :, : blocked.shape[0], : blocked.shape[1]].cpu().numpy()
        return Estimate(*grids)


def served_by(maps: Sequence[RadioMap]) -> str | None:
    """What these maps have in common. Those of a custom source may differ from its first."""
    kinds = {_kind_of(one.site) if one.family != "custom" else None for one in maps}
    return kinds.pop() if len(kinds) == 1 else None


def _kind_of(known: Site) -> str:
    """A bare mask tells only of the grid."""
    grid = "{} x {} cells".format(*known.shape)
    if known.family == UNKNOWN:
        return grid
    low, high = URBAN_DBM_RANGE if has_urban_scale(known) else known.dbm_range
    return f"{grid} of {known.cell_m:g} m, from {low:g} to {high:g} dBm"
