"""Beliefs: estimators that serve a batch of environments, and are told each reading once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from uavradio_env.devices import HOST, Device
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.maps.site import Site

Estimating = Callable[[Site, np.ndarray, np.ndarray], Estimate]  # from a site, cells and values


@runtime_checkable
class Belief(Protocol):
    """An estimate for each environment of a batch. `envs` is an int array of their numbers."""

    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        """Forget these environments' readings. Each begins an episode on its site."""
        ...

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        """Environment `envs[i]` read `values[i]` at `cells[i]`. It may recur.

        Values are on the [0, 1] scale, which unclipped noise may leave by up to a half.
        """
        ...

    def predict(self, envs: np.ndarray) -> Sequence[Estimate]: ...


class Locations(NamedTuple):
    """Where n estimates of maps put the transmitter.

    Attributes:
        chances: Float32 (n, h, w): each one's `square_chances`, padded with zeros to the largest.
        squares: Int (n, 2): the rows and columns that they fill.
        cells: (n, 2): each one's `transmitter`.
        sizes: (n, 3): the rows and columns of each map's cells, and the side of a cell in metres.
    """

    chances: np.ndarray
    squares: np.ndarray
    cells: np.ndarray
    sizes: np.ndarray


class Estimates:
    """The latest estimate of each of B environments, as arrays. Indexing gives one `Estimate`.

    A belief either `write`s coarse fields, which compiled code scores and draws for the whole
    batch, or assigns a full-size `Estimate` to each environment.

    Attributes:
        fields: Float32 (B, 2, layers, h, w): each `field` and `field_std`, padded to the largest.
            It lives on the `device`, and the other arrays on the host.
        shapes: (B, 3): the layers, rows and columns of each field. A map has one layer.
        walls, floors, sites: (B,), as an `Estimate` has them.
    """

    def __init__(self, num_envs: int, belief: "BatchBelief", device: Device = HOST) -> None:
        self.device, self.fields = device, device.zeros((num_envs, 2, 0, 0, 0), np.float32)
        self.shapes, self.floors = np.zeros((num_envs, 3), np.int64), np.zeros(num_envs)
        self.walls, self.sites, self._made = np.full((3, num_envs), None)
        self._posterior, self.locations = belief.posterior, belief.locations

    @property
    def are_coarse(self) -> bool:
        return self.fields.shape[2] > 0

    def write(self, envs: np.ndarray, mean: np.ndarray, std: np.ndarray) -> None:
        """The (n, h, w) or (n, layers, h, w) fields of these environments, in full or padded."""
        shape = (1, *mean.shape[1:])[-3:]
        self.make_room(shape)
        for part, grids in enumerate((mean, std)):
            self.fields[envs, part, : shape[0], : shape[1], : shape[2]] = grids.reshape(-1, *shape)
        self.forget(envs)

    def make_room(self, shape: tuple[int, ...]) -> None:
        """Pad `fields` so that one of (layers, h, w) fits."""
        self.fields = self.device.grown(self.fields, (1, 2, *shape))

    def forget(self, envs: np.ndarray) -> None:
        """A belief that writes to `fields` itself says here whose have changed."""
        self._made[envs] = None

    def __setitem__(self, env: int, estimate: Estimate) -> None:
        self._made[env] = estimate

    def __getitem__(self, env: int) -> Estimate:
        if self._made[env] is None:
            site, (layers, rows, cols) = self.sites[env], self.shapes[env]
            own = self.fields[env, :, slice(layers) if len(site.shape) == 3 else 0, :rows, :cols]
            mean, std = self.device.get(own).copy()
            walls, floor = self.walls[env], float(self.floors[env])
            self._made[env] = Estimate(mean, std, self._posterior(env), site, walls, floor)
        return self._made[env]


class BatchBelief:
    """The belief that the environment works with. It keeps its predictions in `estimates`."""

    def __init__(self, num_envs: int, device: Device = HOST) -> None:
        self.estimates = Estimates(num_envs, self, device)

    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        self.estimates.sites[envs] = sites

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        raise NotImplementedError

    def refresh(self, envs: np.ndarray) -> None:
        """Bring these environments' `estimates` up to date with their readings."""
        raise NotImplementedError

    def posterior(self, env: int) -> Any:
        """The posterior of a coarse estimate. Later readings must not change it."""
        return None

    def locations(self, envs: np.ndarray) -> Locations | None:
        """What each `posterior` would say of the transmitter, if it can be had for all at once."""
        return None

    def predict(self, envs: np.ndarray) -> list[Estimate]:
        self.refresh(envs)
        return [self.estimates[env] for env in envs.tolist()]


class ReadingsBelief(BatchBelief):
    """It keeps the readings, and estimates each map anew from all of them."""

    def __init__(self, num_envs: int, estimate: Estimating) -> None:
        super().__init__(num_envs)
        self._estimate = estimate
        self._readings: dict[int, list[list[float]]] = {}

    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        super().reset(envs, sites)
        self._readings.update({env: [] for env in envs.tolist()})

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        for env, cell, value in zip(envs.tolist(), cells.tolist(), values.tolist(), strict=True):
            self._readings[env].append([*cell, value])

    def refresh(self, envs: np.ndarray) -> None:
        for env in envs.tolist():
            survey = self.survey(env)
            self.estimates[env] = checked_estimate(self._estimate(*survey), survey[0])

    def survey(self, env: int) -> tuple[Site, np.ndarray, np.ndarray]:
        site = self.estimates.sites[env]
        rows = np.reshape(self._readings[env], (-1, len(site.shape) + 1))
        return site, rows[:, :-1].astype(np.int64), rows[:, -1].astype(np.float32)


def estimate_by(belief: Belief, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
    """What a belief makes of one survey."""
    env = np.zeros(1, np.int64)
    belief.reset(env, [site])
    if len(cells):
        belief.update(env.repeat(len(cells)), cells, values)
    return belief.predict(env)[0]


def checked_estimate(answer: Any, site: Site) -> Estimate:
    """A read-only copy of any object with a `mean`. The object stays on as the posterior."""
    mean, std = getattr(answer, "mean", None), getattr(answer, "std", None)
    if mean is None or callable(mean):
        raise ValueError(
            f"An estimator must return Estimate(mean, std), not {type(answer).__name__}."
        )
    grids = {"mean": np.array(mean)} | ({} if std is None else {"std": np.array(std)})
    for name, grid in grids.items():
        grid.flags.writeable = False
        if grid.shape != site.shape or not np.isfinite(grid).all():
            raise ValueError(
                f"An estimate's {name} must be finite and have the map's shape {site.shape}. It "
                f"has shape {grid.shape}, and {np.sum(~np.isfinite(grid))} values that are not."
            )
    return Estimate(grids["mean"], grids.get("std"), answer, site)
