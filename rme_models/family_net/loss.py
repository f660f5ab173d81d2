"""What the networks learn from. The loss is taken at cells drawn at random, so that maps of any
size share a batch.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from rme_models.family_net.frame import Frame
from rme_models.family_net.inputs import Inputs, as_fields, describe, has_learnt_offset
from rme_models.family_net.network import FamilyModule
from rme_models.family_net.summary import Summaries
from rme_models.filter_net.walls import free_quarters
from rme_models.networks.layers import at_places
from rme_models.networks.loss import Batch, Loss
from rme_models.networks.mirroring import Mirror
from rme_models.networks.walls import is_informative, outline, outside_walls
from rme_models.scales import working_range
from uavradio_env import RadioMap
from uavradio_env.estimation.samples import Scale, shows_scale, standard_scale

PROBES, MOST_TRANSMITTERS = 1536, 8
RESCALED_SHARE, WORKING_RANGE_SHARE, UNKNOWN_SCALE_SHARE = 0.3, 0.3, 0.15
TOLD_SHARE = 0.25  # of the examples, whose transmitters are known
LEAST_VARIANCE = 1e-3  # of a map, whose squared errors are divided by it
BAND, BAND_STDS = 0.9, 1.645
FIRST_EXIT_WEIGHT, BAND_WEIGHT, TRANSMITTER_WEIGHT, WALL_WEIGHT = 0.25, 0.3, 0.12, 0.05


class FamilyExamples:
    """One map. Each example is one of its mirror images, and some are on another scale."""

    def __init__(self, radio_map: RadioMap, most_readings: int) -> None:
        self._map, self._most_readings, self._summaries = radio_map, most_readings, Summaries(1)
        self._frame, self._may_be_offset = Frame(radio_map.shape), has_learnt_offset(radio_map.site)
        self._occupancy = self._frame.occupancy(radio_map.blocked)
        self._near_wall = outline(radio_map.blocked) & self._may_be_offset
        self._is_offset = self._may_be_offset and _is_offset(radio_map)
        counted = outside_walls(radio_map) if self._is_offset else radio_map.scored
        self._counted, self._built = np.flatnonzero(counted), radio_map.blocked.mean()
        some = radio_map.signal.take(self._counted[::7])
        self._variance, self._mean = some.var(), some.mean()
        known = np.empty((0, 2)) if radio_map.transmitters is None else radio_map.transmitters
        is_on_map = ((known >= 0) & (known < radio_map.shape)).all(1)
        self._transmitters = self._frame.places(known[is_on_map][:MOST_TRANSMITTERS])

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        kept = is_informative(self._near_wall, cells, values)
        cells, values = cells[kept], values[kept].astype(float)
        probes = rng.choice(self._counted, PROBES)
        kind, signal, variance = rng.random(), self._map.signal.take(probes), self._variance
        if kind < RESCALED_SHARE + WORKING_RANGE_SHARE:
            scale = self._other_scale(values, rng, is_random=kind < RESCALED_SHARE)
            values, signal = scale.inner(values).clip(0, 1), scale.inner(signal).clip(0, 1)
            variance /= scale.gain**2
        is_on_scale = kind < 1 - UNKNOWN_SCALE_SHARE or not shows_scale(values)
        scale = Scale() if is_on_scale else Scale(*standard_scale(values))

        mirror, places = Mirror(rng), self._frame.places
        readings = np.c_[mirror.places(places(cells)), scale.inner(values)]
        self._summaries.clear(0)
        self._summaries.add(np.zeros(len(readings), np.int64), readings)
        survey, most = np.zeros(1, np.int64), self._most_readings
        expected = self._expected(rng) if rng.random() < TOLD_SHARE else None
        told = {} if expected is None else {0: mirror.grid(expected)}
        inputs = describe(self._summaries, survey, is_on_scale, self._may_be_offset, most, told)
        level, spread = inputs.scales[0]
        inputs.scales[0] = scale.outer(level), scale.gain * spread
        transmitters = np.full((MOST_TRANSMITTERS, 2), -1, np.float32)
        transmitters[: len(self._transmitters)] = mirror.places(self._transmitters)
        probed = mirror.places(places(np.column_stack(np.divmod(probes, self._map.shape[1]))))
        is_located, weight = self._map.transmitters is not None, 1 / (variance + LEAST_VARIANCE)
        return {name: batch[0] for name, batch in inputs._asdict().items()} | {
            "occupancy": mirror.grid(self._occupancy),
            "probes": np.column_stack([probed, signal]).astype(np.float32),
            "transmitters": transmitters,
            "facts": np.array([weight, self._built, self._is_offset, is_located], np.float32),
        }

    def _expected(self, rng: np.random.Generator) -> np.ndarray | None:
        """What the network is shown of transmitters that are known to within a cell or two."""
        if (known := self._map.transmitters) is None:
            return None
        error = rng.uniform(0.1, 2)
        told = known + rng.normal(0, error, known.shape)
        site = replace(self._map.site, cell_m=1.0, known_transmitters=told, known_error_m=error)
        return self._frame.expected(site)

    def _other_scale(self, values: np.ndarray, rng: np.random.Generator, is_random: bool) -> Scale:
        """From a random scale, or else from the readings' working range, to the map's scale."""
        if not is_random:
            return Scale.between(working_range(self._map.site, values), self._map.dbm_range)
        gain, middle = np.exp(rng.uniform(-0.5, 0.8)), self._mean + rng.uniform(-0.1, 0.2)
        middle = rng.uniform(0.3, 0.8) if rng.random() < 0.5 else middle
        return Scale(self._mean - gain * middle, gain)


class FamilyLoss(Loss):
    """Squared error for the mean, the quantile loss of a 90% band for the std, a Poisson process's
    likelihood for the transmitters, and log loss for the walls.
    """

    network: FamilyModule
    skips_unknown = True

    def examples_of(self, first_map: RadioMap) -> Any:
        return partial(FamilyExamples, most_readings=self.network.most_readings)

    def forward(self, batch: Batch) -> torch.Tensor:
        """Open ground is spared the second exit. One example takes it, so every weight is used."""
        if not self.network.least_built:
            return self._by_both_exits(batch).mean()
        is_open = batch["facts"][:, 1] < self.network.least_built
        is_open[0] = False
        built, bare = ({key: one[own] for key, one in batch.items()} for own in (~is_open, is_open))
        total = self._by_both_exits(built).sum()
        if is_open.any():
            inputs = Inputs(*(bare[name] for name in Inputs._fields))
            (first,), _ = self.network(inputs, None)
            total = total + _of_fields(as_fields(first, inputs), bare).sum()
        return total / len(is_open)

    def _by_both_exits(self, batch: Batch) -> torch.Tensor:
        inputs = Inputs(*(batch[name] for name in Inputs._fields))
        exits, log_odds = self.network(inputs, self.network.encode_buildings(batch["occupancy"]))
        _, built, is_offset, _ = batch["facts"].unbind(1)
        first, last = (_of_fields(as_fields(one, inputs), batch) for one in exits)
        walls = functional.binary_cross_entropy_with_logits(
            log_odds.float(), is_offset, inputs.scalars[:, -1], reduction="none"
        )
        among_buildings = last + FIRST_EXIT_WEIGHT * first + WALL_WEIGHT * walls
        return torch.where(built >= self.network.least_built, among_buildings, first)


def _of_fields(fields: torch.Tensor, batch: Batch) -> torch.Tensor:
    """The (B,) losses of one exit's fields."""
    (weight, _, _, is_located), transmitters = batch["facts"].unbind(1), batch["transmitters"]
    mean, std = at_places(fields[:, :2], batch["probes"][..., :2]).unbind(2)
    error = mean - batch["probes"][..., 2]
    beyond = ((error.detach().abs() + 5e-4) / (BAND_STDS * std)).log()
    band = torch.maximum(BAND * beyond, (BAND - 1) * beyond).mean(1)
    # Far above 1 it grows only linearly, so that one wild square cannot wreck a step.
    log_intensity = fields[:, 2]
    expected = (log_intensity.clamp(max=0).exp() + log_intensity.relu()).sum((1, 2))
    found = at_places(fields[:, 2:], transmitters)[..., 0] * (transmitters[..., 0] >= 0)
    placing = is_located * (expected - found.sum(1))
    return weight * error.square().mean(1) + BAND_WEIGHT * band + TRANSMITTER_WEIGHT * placing


def _is_offset(radio_map: RadioMap) -> bool:
    """Whether the free cells that RadioMapSeer's walls would cover are silent, and the blocked ones
    that they would leave out are not.
    """
    quarters, blocked = free_quarters(radio_map.blocked), radio_map.blocked
    covered, bare = (quarters == 1) & ~blocked, (quarters == 3) & blocked
    heard = radio_map.signal > 0
    return bool(heard[covered].sum() * bare.sum() < 0.5 * heard[bare].sum() * covered.sum())
