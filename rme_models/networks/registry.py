"""Networks by name. Each is imported when it is asked for, so torch loads late."""

import inspect
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from uavradio_env.arguments import checks, naming

if TYPE_CHECKING:
    import torch

NETWORKS: dict[str, tuple[str, dict[str, Any]]] = {
    "filter-net": ("rme_models.filter_net.network:FilterNetwork", {}),
    "volume-net": ("rme_models.volume_net.network:VolumeNetwork", {}),
    "family-net": ("rme_models.family_net.network:FamilyNetwork", {}),
    "urban-net": ("rme_models.old_unets.network:SmallUNet", {"scale_free": False}),
    "general-net": ("rme_models.old_unets.network:SmallUNet", {"scale_free": True}),
    "accurate": ("rme_models.accurate.walls:WallNetwork", {}),
    "accurate-family": ("rme_models.family_net.ray_network:RayNetwork", {}),
    "accurate-volumes": ("rme_models.accurate.volumes.network:Kriger", {}),
    "radiounet": ("rme_models.networks.paper.radiounet:RadioUNet", {}),
    "radiownet": ("rme_models.networks.paper.radiounet:RadioWNet", {}),
    "unet": ("rme_models.networks.paper.unet:UNet", {}),
    "cbam": ("rme_models.networks.paper.unet:UNet", {"attention": True}),
    "pmnet": ("rme_models.networks.paper.pmnet:PMNet", {}),
    "radiodun": ("rme_models.networks.paper.radiodun:RadioDUN", {}),
    "radioformer": ("rme_models.networks.paper.radioformer:RadioFormer", {}),
}
MOST_WIDTH = 4


def build_network(
    name: str, coarsen: int = 1, sample_mask: bool = False, **options: Any
) -> "torch.nn.Module":
    """An untrained network.

    The paper's networks take `width`, which scales their channels, and `coarsen`, which runs them
    on squares of that many cells a side. The convolutional ones take `inputs`, their number of
    input channels, and "radiodun" takes its grid's `shape` and its number of `samples`. With
    `sample_mask`, a network's readings are centred, and a mask of the samples is its third channel.
    A name such as "my_package.models:MyNet" builds the user's own module.
    """
    import torch

    from rme_models.networks.paper.base import ImageNetwork, PlainNetwork
    from rme_models.networks.paper.coarsened import Coarsened
    from rme_models.networks.paper.sample_mask import SampleMasked

    checks.number("width", options.get("width", 1), 0.01, MOST_WIDTH)
    for key, most in (("inputs", 64), ("samples", checks.MAX_SAMPLES)):
        checks.whole_number(key, options.get(key, 1), 1, most)
    checks.cell("shape", options.get("shape", (1, 1)), (checks.MAX_SIDE + 1,) * 2)
    if naming.is_own(name):
        network = checks.call(name, naming.own("network", name), **options)
        if not isinstance(network, torch.nn.Module):
            raise ValueError(f"{name} must give a torch.nn.Module, not a {type(network).__name__}.")
        network = network if isinstance(network, ImageNetwork) else PlainNetwork(network)
    else:
        entry_point, fixed = NETWORKS[checks.one_of("network", name, NETWORKS)]
        kind = resolve_name(entry_point)
        if sample_mask and "inputs" not in inspect.signature(kind).parameters:
            raise ValueError(f"{name} is given its samples as a list, and takes no sample mask.")
        inputs = {"inputs": 3} if sample_mask else {}
        network = checks.call(name, kind, **fixed | options | inputs)
    if sample_mask:
        network = SampleMasked(network)
    if checks.whole_number("coarsen", coarsen, 1, 16) == 1:
        return network.float()  # whatever torch's default dtype is
    if not isinstance(network, ImageNetwork):
        raise ValueError(f"{name} has a fixed grid of its own, and cannot be coarsened.")
    return Coarsened(network, coarsen).float()
