"""What `filter-net` learns from: where the transmitter was, and the map at cells drawn at random.

Each flight is scored after several of its readings. The filter runs over all squares without
gradients, and then with them over the few that matter.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from rme_models.filter_net.draws import Drawn, weigh
from rme_models.filter_net.likelihood import HYPOTHESES
from rme_models.filter_net.network import FilterNetwork
from rme_models.filter_net.readings import Readings
from rme_models.filter_net.squares import GRID, SQUARES, squares_over
from rme_models.filter_net.tables import table_of, tables_on
from rme_models.filter_net.walls import MARGINS, free_quarters, unsure_cells
from rme_models.networks.layers import at_places
from rme_models.networks.loss import (
    SCORED_AT,
    Batch,
    Loss,
    ScoredFlight,
    laplace_loss,
    locating_loss,
    priority_noise,
    sample_rivals,
    strongest_cell,
)
from rme_models.networks.walls import is_informative, outline, outside_walls, patches
from uavradio_env import RadioMap
from uavradio_env.devices import device_named
from uavradio_env.simulation.cities.city import City, generate_city

RIVALS, FIELD_PROBES, WALL_PROBES = 256, 2048, 512
MERGED_SHARE = 0.4  # of cities, which are merged with a shifted copy
LOCATING_WEIGHT, FIELD_WEIGHT, WALL_WEIGHT = 0.5, 100, 5
LEAST_SQUARED_ERROR = 0.001  # under a root, so that no flight outweighs the rest


class FilterExamples:
    def __init__(self, radio_map: RadioMap) -> None:
        self._map, self._outline = radio_map, outline(radio_map.blocked)
        self._outside = outside_walls(radio_map)
        self._city: City | None = None
        self._squares = np.array(squares_over(radio_map.shape))
        known, transmitter = radio_map.transmitters, strongest_cell(radio_map)
        if known is not None and len(known) == 1:
            transmitter = known[0].clip(0, np.subtract(radio_map.shape, 1))
        # The transmitter's bilinear weight on each square
        apart = np.abs(np.arange(GRID) - self._on_grid(transmitter)[:, None])
        self._transmitter = np.outer(*(1 - apart).clip(0)).ravel()

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        kept = is_informative(self._outline, cells, values)
        probes = rng.integers(self._map.shape, size=(FIELD_PROBES, 2))
        places = self._on_grid(probes).clip(0, self._squares - 1)
        return {
            "flight": ScoredFlight(self._map.site, cells[kept], values[kept], rng),
            "noise": priority_noise(SQUARES, rng),
            "transmitter": self._transmitter.astype(np.float32),
            "places": ((places + 0.5) / GRID).astype(np.float32),
            "signal": self._map.signal[tuple(probes.T)],
            "counted": self._outside[tuple(probes.T)],
        } | self._wall_example(rng)

    def _on_grid(self, cells: np.ndarray) -> np.ndarray:
        return (cells + 0.5) * self._squares / self._map.shape - 0.5

    def _wall_example(self, rng: np.random.Generator) -> dict[str, Any]:
        """The walls come from a new city, since a pool's few layouts would be learnt by heart."""
        city = self._city = self._city or generate_city(rng)
        both = np.array([city.blocked, city.walls])
        if rng.random() < MERGED_SHARE:  # which makes the notches and slits of surveyed buildings
            other = np.roll(both, rng.integers(30, 200, 2), (1, 2))
            both = both | other if rng.random() < 0.6 else both & ~other
        cells = rng.choice(np.r_[0, unsure_cells(free_quarters(both[0]))], WALL_PROBES)
        return {"patches": patches(both[0], cells, MARGINS), "open": ~both[1].take(cells)}


class FilterLoss(Loss):
    """The log loss of the transmitter's place and of the walls, the field's root mean squared
    error, and the Laplace likelihood of that error under the standard deviation.
    """

    network: FilterNetwork
    needs_float32 = True

    def examples_of(self, first_map: RadioMap) -> type[FilterExamples]:
        return FilterExamples

    def forward(self, batch: Batch) -> torch.Tensor:
        flown = map(self._filtered, batch["flight"], batch["transmitter"], batch["noise"])
        locating, grids = map(torch.stack, zip(*flown, strict=True))
        mean, std = at_places(grids, batch["places"]).chunk(2, 2)
        errors, counted = mean - batch["signal"][..., None], batch["counted"][..., None]
        field = ((errors.square() * counted).mean(1) + LEAST_SQUARED_ERROR).sqrt().mean()
        spread = (laplace_loss(errors, std) * counted).mean()
        logits = self.network.outline(batch["patches"].float())[..., 0]
        walls = functional.binary_cross_entropy_with_logits(logits, batch["open"].float())
        estimating = FIELD_WEIGHT * field + spread
        return LOCATING_WEIGHT * locating.mean() + estimating + WALL_WEIGHT * walls

    def _filtered(
        self, flight: ScoredFlight, transmitter: torch.Tensor, noise: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """One flight's locating loss, and its SCORED_AT means followed by their deviations."""
        site, network, device = flight.site, self.network, device_named(str(noise.device))
        table = table_of(free_quarters(site.blocked, site.offset_walls), site.cell_m, device)
        readings, count = Readings(1), max(len(flight.cells), 1)  # one that is not scored, if none
        readings.reset(0, table, site.shape)
        taken = np.resize(flight.cells, (count, 2)), np.resize(flight.values, count)
        squares, features = readings.add(np.zeros(count, int), *taken)
        is_among = (np.arange(count) < flight.scored_at[:, None]).astype(np.float32)
        tensor, tables = partial(torch.as_tensor, device=noise.device), tables_on(device)

        def fields_of(squares: np.ndarray) -> list[torch.Tensor]:
            """The squares' fields, and each first one's field in sight."""
            fields = tables.fields([table.number] * len(squares), squares)
            return [tensor(fields), tensor(tables.store[device.put(squares[:, 0])])]

        def log_joint(fields: list[torch.Tensor], log_prior: np.ndarray) -> torch.Tensor:
            each = network.log_likelihoods(tensor(features), *fields)
            return torch.tensordot(tensor(is_among), each, 1) + tensor(log_prior)

        fields = fields_of(squares)
        with torch.no_grad():
            whole = log_joint(fields, table.log_prior)
        log_sides = np.full(SCORED_AT, table.log_side, np.float32)
        drawn = weigh(network.ranked(whole).cpu().numpy(), flight.scored_at, log_sides)
        points = tensor(readings.points[:, :count] * is_among[..., None])
        grids = network(*fields_of(drawn.squares), Drawn(*map(tensor, drawn)), points)

        weights = np.bincount(table.nearest_open, transmitter.cpu().numpy(), SQUARES)
        nearness = np.sqrt(weights, dtype=np.float32)
        chances = whole.flatten(1).softmax(1).view(-1, SQUARES).sum(0).cpu().numpy()
        rivals, log_weights = sample_rivals(chances, nearness, RIVALS, noise.cpu().numpy())
        chosen = [one[..., tensor(rivals)] for one in fields]
        among_rivals = log_joint(chosen, table.log_prior[:, rivals] + log_weights).flatten(1)
        locating = locating_loss(among_rivals, tensor(nearness[rivals]).repeat(HYPOTHESES))
        return locating, grids.transpose(0, 1).flatten(0, 1)
