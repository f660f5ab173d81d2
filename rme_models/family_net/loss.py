"""What the networks learn from. The loss is taken at cells drawn at random, so that maps of any
size share a batch.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from rme_models.family_net.fields import as_fields, describe, may_be_offset
from rme_models.family_net.frame import GRID, Frame
from rme_models.family_net.layers import at_places
from rme_models.family_net.network import FamilyModule, Inputs
from rme_models.family_net.summary import IMAGES, SCALARS, SQUARES, Summary
from rme_models.filter_net.walls import free_quarters
from rme_models.networks.loss import Loss
from rme_models.old_unets.samples import SILENT
from rme_models.old_unets.walls import outline
from rme_models.scales import working_range
from uavradio_env import RadioMap
from uavradio_env.estimation.samples import Scale, shows_scale, standard_scale

PROBES, MOST_TRANSMITTERS = 3072, 8
RESCALED_SHARE, WORKING_RANGE_SHARE, UNKNOWN_SCALE_SHARE = 0.25, 0.35, 0.15
LEAST_VARIANCE = 1e-3  # of a map, whose squared errors are divided by it
BAND, BAND_STDS = 0.9, 1.645
FIRST_EXIT_WEIGHT, BAND_WEIGHT, TRANSMITTER_WEIGHT, WALL_WEIGHT = 0.25, 0.3, 0.04, 0.05


class FamilyExamples:
    """One map. Each example is one of its mirror images, and some are on another scale."""

    def __init__(self, radio_map: RadioMap, most_readings: int) -> None:
        signal, blocked = radio_map.signal, radio_map.blocked
        self._frame, self._most_readings = Frame(radio_map.shape), most_readings
        self._occupancy, self._built = self._frame.occupancy(blocked), blocked.mean()
        self._doubtful = outline(blocked) & may_be_offset(radio_map.shape)
        self._is_offset = self._doubtful.any() and _is_offset(radio_map)
        counted = np.where(self._doubtful & self._is_offset, signal > 0, ~blocked)
        self._counted, self._signal = np.flatnonzero(counted).astype(np.int32), signal.ravel()
        some = self._signal[self._counted[::7]]
        self._variance, self._mean = some.var(), some.mean()
        known = radio_map.transmitters
        places = np.empty((0, 2)) if known is None else known
        self._transmitters = places[((places >= 0) & (places < signal.shape)).all(1)][
            :MOST_TRANSMITTERS
        ]
        self._is_located, self._summary, self._site = known is not None, Summary(), radio_map.site

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        telling = ~self._doubtful[tuple(cells.T)] | (values >= SILENT)
        probes = self._counted[rng.integers(len(self._counted), size=PROBES)]
        cells, values, signal = cells[telling], values[telling].astype(float), self._signal[probes]
        variance, kind, level, gain = self._variance, rng.random(), 0.0, 1.0
        if RESCALED_SHARE < kind < RESCALED_SHARE + WORKING_RANGE_SHARE:
            scale = Scale.between(working_range(self._site, values), self._site.dbm_range)
            values, signal = (scale.inner(one).clip(0, 1) for one in (values, signal))
            variance /= scale.gain**2
        if kind < RESCALED_SHARE:
            factor, middle = np.exp(rng.uniform(-0.7, 0.3)), self._mean + rng.uniform(-0.1, 0.2)
            values, signal = (
                (middle + factor * (one - self._mean)).clip(0, 1) for one in (values, signal)
            )
            variance *= factor**2
        is_on_scale = kind < 1 - UNKNOWN_SCALE_SHARE or not shows_scale(values)
        if not is_on_scale:
            level, gain = standard_scale(values)

        probed = np.column_stack(np.divmod(probes, self._frame.shape[1]))
        places = self._frame.places(np.concatenate([cells, self._transmitters, probed]))
        occupancy, places = _mirrored(self._occupancy, places, rng)
        transmitters = np.full((MOST_TRANSMITTERS, 2), -1, np.float32)
        transmitters[: len(self._transmitters)] = places[len(cells) : -PROBES]
        self._summary.clear()
        self._summary.add(np.ascontiguousarray(places[: len(cells)]), (values - level) / gain)
        shapes = (IMAGES, SQUARES), SCALARS, (self._most_readings, 4)
        images, scalars, readings = (np.empty(shape, np.float32) for shape in shapes)
        own = describe(self._summary, self._frame.shape, is_on_scale, images, scalars, readings)
        return {
            "images": images.reshape(IMAGES, GRID, GRID),
            "scalars": scalars,
            "readings": readings,
            "scales": np.array([level + gain * own[0], gain * own[1]], np.float32),
            "occupancy": occupancy,
            "probes": np.column_stack([places[-PROBES:], signal]).astype(np.float32),
            "transmitters": transmitters,
            "facts": np.array(
                [1 / (variance + LEAST_VARIANCE), self._built, self._is_offset, self._is_located],
                np.float32,
            ),
        }


class FamilyLoss(Loss):
    """Squared error for the mean, the quantile loss of a 90% band for the std, a Poisson process's
    likelihood for the transmitters, and log loss for the walls.
    """

    network: FamilyModule

    def examples_of(self, first_map: RadioMap) -> Any:
        return partial(FamilyExamples, most_readings=self.network.most_readings)

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        inputs = Inputs(*(batch[name] for name in Inputs._fields))
        exits, log_odds = self.network(inputs, self.network.encode_buildings(batch["occupancy"]))
        _, built, is_offset, _ = batch["facts"].unbind(1)
        first, last = (
            _of_fields(as_fields(one, inputs.images, batch["scales"]), batch) for one in exits
        )
        walls = functional.binary_cross_entropy_with_logits(
            log_odds.float(), is_offset, inputs.scalars[:, -1], reduction="none"
        )
        among_buildings = last + FIRST_EXIT_WEIGHT * first + WALL_WEIGHT * walls
        return torch.where(built >= self.network.least_built, among_buildings, first).mean()


def _of_fields(fields: torch.Tensor, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    """(B,) losses."""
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


def _mirrored(
    occupancy: np.ndarray, places: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    for axis in (0, 1):
        if rng.random() < 0.5:
            occupancy, places[:, axis] = np.flip(occupancy, axis), 1 - places[:, axis]
    if rng.random() < 0.5:
        occupancy, places = occupancy.T, places[:, ::-1]
    return occupancy.copy(), places
