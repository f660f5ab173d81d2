"""`filter-net` as an estimator, and as a belief to which each reading adds its likelihood once."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from rme_models.filter_net.compiled import WIDTHS, CompiledFilter
from rme_models.filter_net.draws import DRAWS, weigh
from rme_models.filter_net.likelihood import HYPOTHESES
from rme_models.filter_net.posterior import FilterPosterior, located
from rme_models.filter_net.readings import FIELDS, Readings
from rme_models.filter_net.squares import GRID, SQUARES
from rme_models.filter_net.tables import KEPT_LAYOUTS, Table, table_of, tables_on
from rme_models.filter_net.walls import WallHypotheses, WallOdds, free_quarters, outline_layers
from rme_models.networks.dense import has_widths
from rme_models.scales import OnWorkingRange
from rme_models.transmitters import mast_log_prior
from uavradio_env import Site
from uavradio_env.devices import HOST, Device, device_named
from uavradio_env.estimation.belief import BatchBelief, Locations
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import unpacked

OFFSET_LOG_ODDS = math.log(30)  # before any reading, that walls which may be offset are so
MOST_AT_ONCE = 2048  # surveys, whose temporary arrays take about 1 GB on a GPU


class FilterScene(NamedTuple):
    """A layout's table of fields, and where its walls may lie."""

    table: Table
    walls: WallHypotheses


class FilterEstimator(SiteEstimator):
    """From the arrays of a `FilterNetwork`'s `state_dict`. On the CPU it never imports torch.

    `fine_sight` is whether the weights have learnt from tables with a `Sight`, as all new ones do.
    """

    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        name: str,
        device: Device = HOST,
        fine_sight: bool = False,
    ) -> None:
        if not all(has_widths(weights, *part) for part in WIDTHS.items()):  # kernels check none
            raise ValueError(f"The weights.safetensors of {name} does not belong to filter-net.")
        self.weights, self.name, self.device = weights, name, device
        self.outline, self.fine_sight = outline_layers(weights), fine_sight

    @classmethod
    def of(cls, network: Any, name: str) -> "FilterEstimator":
        """The estimator with a network's present weights, on that network's device."""
        weights = {key: one.numpy(force=True).copy() for key, one in network.state_dict().items()}
        return cls(
            weights, name, device_named(str(network.noise.device)), **network.estimator_options
        )

    @cached_property
    def passes(self) -> Any:
        """A `CompiledFilter`, or a `TorchFilter` on another device than the CPU."""
        if self.device is HOST:
            return CompiledFilter(self.weights, tables_on(HOST))
        from rme_models.filter_net.network import TorchFilter

        return TorchFilter(self.weights, tables_on(self.device))

    def scene(self, site: Site) -> FilterScene:
        mask = np.packbits(site.blocked).tobytes()
        return _scene(self, mask, site.shape, site.cell_m, site.offset_walls)

    def belief(self, num_envs: int) -> OnWorkingRange:
        return OnWorkingRange(FilterBelief(self, num_envs))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.weights, self.name, self.device, self.fine_sight)


@lru_cache(KEPT_LAYOUTS)
def _scene(
    estimator: FilterEstimator, mask: bytes, shape: tuple[int, ...], cell_m: float, is_offset: bool
) -> FilterScene:
    blocked = unpacked(mask, shape)
    table = table_of(
        free_quarters(blocked, is_offset), cell_m, estimator.device, estimator.fine_sight
    )
    walls = WallHypotheses(estimator.outline, blocked, is_offset)
    walls.flush.own_shares = walls.offset.own_shares = table.free_shares
    return FilterScene(table, walls)


class FilterBelief(BatchBelief):
    """It keeps each environment's log prior plus log likelihood, by hypothesis and by square.

    That array and the estimates' fields live on the estimator's device.
    """

    def __init__(self, estimator: FilterEstimator, num_envs: int) -> None:
        super().__init__(num_envs, estimator.device)
        self._estimator, self._device = estimator, estimator.device
        self._readings, self._wall_odds = Readings(num_envs), WallOdds(num_envs)
        self._log_joint = self._device.zeros((num_envs, HYPOTHESES, SQUARES), np.float32)
        self.estimates.make_room((1, GRID, GRID))
        # Each environment's table, its site on the scale of the fields, and its two kinds of wall
        self.tables, self._working_sites = np.full((2, num_envs), None)
        self._walls = np.full((num_envs, 2), None)
        self._numbers, self._log_sides = np.zeros(num_envs, int), np.zeros(num_envs, np.float32)
        self._sizes = np.zeros((num_envs, 3))  # as `Locations` has them

    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        super().reset(envs, sites)
        for env, site in zip(envs.tolist(), sites, strict=True):
            table, walls = self._estimator.for_site(site).scene(site)  # type: ignore[attr-defined]
            self._readings.reset(env, table, site.shape)
            self._wall_odds.reset(env, walls, OFFSET_LOG_ODDS)
            self.tables[env], self._walls[env] = table, (walls.flush, walls.offset)
            self._numbers[env], self._log_sides[env] = table.number, table.log_side
            self.estimates.shapes[env] = 1, *table.shape
            self._sizes[env] = *site.shape, site.cell_m
        self._working_sites[envs] = self.estimates.sites[envs]
        priors = np.array([table.log_prior for table in self.tables[envs]])
        for prior, table, site in zip(priors, self.tables[envs], sites, strict=True):
            if site.known_transmitters is not None:
                sides = np.divide(site.shape, table.shape)
                middles = (np.indices((GRID, GRID)).reshape(2, -1).T + 0.5) * sides - 0.5
                prior += mast_log_prior(site, middles, sides.max())
        self._log_joint[self._device.put(envs)] = self._device.put(priors)

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        envs, cells, values = self._wall_odds.screen(envs, cells, values)
        squares, features = self._readings.add(envs, cells, values)
        tables, passes = tables_on(self._device), self._estimator.passes
        for some in _chunks(len(envs), tables.room // FIELDS):
            with tables.lock:
                rows = tables.rows(self._numbers[envs[some]], squares[some])
                passes.add(self._log_joint, envs[some], features[some], squares[some], rows)

    def refresh(self, envs: np.ndarray) -> None:
        tables, passes = tables_on(self._device), self._estimator.passes
        points, counts = self._readings.points, self._readings.counts
        for some in _chunks(len(envs), tables.room // DRAWS):
            chunk = envs[some]
            ranked = passes.ranked(self._log_joint, chunk)
            drawn = weigh(ranked, counts[chunk], self._log_sides[chunk])
            with tables.lock:
                rows = tables.rows(self._numbers[chunk], drawn.squares)
                passes.write(self.estimates.fields, chunk, points, counts, drawn, rows)
        is_offset = self._wall_odds.log_odds[envs] > 0
        self.estimates.walls[envs] = self._walls[envs, is_offset.view(np.int8)]
        self.estimates.forget(envs)

    def posterior(self, env: int) -> FilterPosterior:
        table = self.tables[env]
        log_joint = self._device.get(self._log_joint[env]).reshape(HYPOTHESES, GRID, GRID)
        on_map = log_joint[:, *map(slice, table.shape)].copy()
        return FilterPosterior(on_map, table, self._working_sites[env], self._device)

    def locations(self, envs: np.ndarray) -> Locations:
        log_joint, rows, squares = self._log_joint, envs, self.estimates.shapes[envs, 1:]
        if self._device is not HOST:
            log_joint = self._device.get(log_joint[self._device.put(envs)])
            rows = np.arange(len(envs))
        grids = log_joint.reshape(-1, HYPOTHESES, GRID, GRID)
        return located(grids, rows, squares, self._sizes[envs])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In another process the tables have other numbers."""
        self.__dict__ = state
        self._numbers = np.array([table.number if table else 0 for table in self.tables])


def _chunks(count: int, most: int) -> list[slice]:
    size = min(most, MOST_AT_ONCE)
    return [slice(start, start + size) for start in range(0, count, size)]
