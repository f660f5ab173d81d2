"""Estimators by name. Each is imported when it is asked for, so torch loads late.

Every shipped estimator follows these rules:

- A bare mask stands for cells of 1 m on RadioMapSeer's scale, with unknown physics. One of 256 ×
  256 cells stands for RadioMapSeer's offset walls too.
- Inside buildings an estimate is the floor of the scale. If the scale is unknown, it is the weakest
  sample where that is below 0.
- With no samples, `accurate`, `filter-net`, `family-net` and the RadioUNets go by the buildings.
  The others give 0.35 on free cells, with any `std` at 0.15, and with one sample they give its
  value.
- Readings of one cell are averaged. Above 1,024 samples, `accurate`, `family-net` and the older
  U-Nets average neighbouring ones. Above 1,500, the `std` of `gp` comes from nearby samples, and is
  slightly high.
- `accurate`, `volume-net`, `default`, `gp` and `kriging` take volumes, and the others refuse them.
  The first three need the `Site`. `gp` fits how much faster the signal changes upwards than
  sideways. Given a bare mask, it and `kriging` put the layers one cell apart.

An estimator's `name` ends in a digest of every file of weights that it uses. When shipped weights
are replaced, the earlier ones still load by their recorded name, such as `filter-net@6d1cd5e7`, and
stored rollouts, policies and runs go on with those. `accurate` and the RadioUNets have only their
current form, so a file that names them opens with today's.

The `config.json` beside each set of weights, in `rme_models/weights/`, holds the commands that made
them. They run in an empty folder, and `differences` lists what a rerun cannot repeat.
"""

import multiprocessing
import os
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from rme_models.default import default_estimator
from uavradio_env import Site
from uavradio_env.arguments import checks, naming
from uavradio_env.estimation.estimator import SiteEstimator

SHIPPED_FOLDER = Path(__file__).parent / "weights"
OFFERED = (
    "accurate",
    "filter-net",
    "family-net",
    "volume-net",
    "radiounet-random",
    "radiounet-st-tbs",
)
# The parts of `accurate`, and the U-Nets that stored files still use, load but are not offered.
SHIPPED = (*OFFERED, "accurate-family", "accurate-volumes", "urban-net", "general-net")
UNMASKED = "-unmasked"
CLASSICAL = {
    "kriging": "rme_models.classical.kriging:Kriging",
    "cubic": "rme_models.classical.cubic:Cubic",
    "gp": "rme_models.classical.gaussian_process:GaussianProcess",
}
CLASSICAL |= {f"{name}{UNMASKED}": kind for name, kind in CLASSICAL.items()}
OPEN_FIELD = "open-field"
ESTIMATORS = ("default", *SHIPPED, *CLASSICAL, OPEN_FIELD)
# Earlier weights, such as "filter-net@6d1cd5e7", with which stored rollouts and policies go on
SUPERSEDED = tuple(sorted(folder.name for folder in SHIPPED_FOLDER.glob("*@*")))
NAMES = (*ESTIMATORS, *SUPERSEDED)


def load_estimator(
    name: str | os.PathLike[str] = "default", device: str = "cpu", network: str | None = None
) -> SiteEstimator:
    """An estimator by name, or from a folder that `uavradio train-rme` wrote.

    "accurate" gives the best map. "filter-net", "family-net" and "volume-net" are quick enough for
    rewards, and "default" picks among them for each site. The baselines are "radiounet-random",
    "radiounet-st-tbs", "kriging", "cubic" and "gp". With "-unmasked" after them, the last three
    ignore the buildings, as in the paper's tables. "open-field" fits one transmitter's path loss.

    `device` is where a network runs. A folder with the weights of your own network needs its
    "module:Class" as `network`.
    """
    if not isinstance(name, str | os.PathLike) or name == "":
        raise ValueError(f"An estimator is loaded by its name or folder, not {name!r}.")
    if name in CLASSICAL:
        return resolve_name(CLASSICAL[str(name)])(masked=not str(name).endswith(UNMASKED))
    if name == OPEN_FIELD:
        return resolve_name("rme_models.classical.open_field:OpenField")()
    if name == "default":
        return Default(device)
    folder = weights_folder(name, ("default", *OFFERED, *CLASSICAL, OPEN_FIELD))
    from rme_models.networks.saved import load_network_estimator

    return load_network_estimator(folder, device, network)


class Default(SiteEstimator):
    """It hands each site to the reward model that suits it."""

    name = "default"

    def __init__(self, device: str) -> None:
        self._device = device

    def for_site(self, site: Site) -> SiteEstimator:
        return shipped(default_estimator(site), self._device)


@cache
def shipped(name: str, device: str) -> SiteEstimator:
    """What another estimator hands part of its work to. It is loaded when first needed."""
    from rme_models.networks.saved import load_network_estimator

    return load_network_estimator(SHIPPED_FOLDER / name, device)


def as_recorded(weights: str) -> str:
    """The name that loads the estimator whose name and digest a file has recorded."""
    own = weights.partition("+")[0]
    return own if own in SUPERSEDED else own.partition("@")[0]


def weights_folder(name: str | os.PathLike[str], offered: tuple[str, ...] = OFFERED) -> Path:
    if name in (*SHIPPED, *SUPERSEDED):
        return SHIPPED_FOLDER / name
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    if ",network=" in str(name) or naming.is_own(name):
        raise ValueError(
            f"{name} names your own code, which cannot be done here. In Python, pass the object, "
            "or load_estimator(folder, network='my_module:MyNet'). train-rme takes --start-from "
            "FOLDER --network my_module:MyNet, and train-joint takes only the built-in networks."
        )
    return SHIPPED_FOLDER / checks.one_of("estimator or folder", os.fspath(name), offered)


def load_for_env(name: str | os.PathLike[str], device: str) -> SiteEstimator:
    """The environment's entry point. Workers keep to one thread each, or they fight for cores."""
    if multiprocessing.parent_process() is not None and name not in (*CLASSICAL, OPEN_FIELD):
        import torch

        torch.set_num_threads(1)
    return load_estimator(name, device)
