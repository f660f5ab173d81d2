"""What `filter-net` learns from: where the transmitter was, and the map at cells drawn at random.

Each flight is scored after several of its readings.
"""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from rme_models.filter_net import walls
from rme_models.filter_net.network import FilterNetwork
from rme_models.filter_net.readings import Readings
from rme_models.filter_net.squares import GRID, SQUARES, free_shares
from rme_models.filter_net.tables import Table, table_on, tables_on
from rme_models.networks.loss import Loss
from rme_models.old_unets.loss import FIELD_PROBES, STD_PER_MEAN_ERROR
from rme_models.old_unets.samples import SILENT
from rme_models.old_unets.walls import outline
from uavradio_env import RadioMap
from uavradio_env.simulation.cities.city import City, generate_city

SCORED_AT = 3
RIVALS = 256  # of all the squares, those through which the likelihood learns
WALL_PROBES, MERGED_SHARE = 512, 0.4
LOCATING_WEIGHT, FIELD_WEIGHT, WALL_WEIGHT = 0.5, 100, 5
LEAST_SQUARED_ERROR = 0.001  # under a root, so that no flight outweighs the rest


class FilterExamples:
    def __init__(self, radio_map: RadioMap) -> None:
        self._map, self._outline = radio_map, outline(radio_map.blocked)
        self._outside = np.where(self._outline, radio_map.signal > 0, ~radio_map.blocked)
        quarters = ~radio_map.blocked * np.uint8(4)
        if walls.looks_offset(radio_map.shape, radio_map.family):
            quarters = walls.free_quarters(radio_map.blocked)
        self._shares = free_shares(quarters)
        self._city: City | None = None

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        signal, shape, (rows, cols) = self._map.signal, self._map.shape, self._shares.shape
        telling = ~self._outline[tuple(cells.T)] | (values >= SILENT)
        readings, count = np.zeros((length, 3), np.float32), telling.sum()
        readings[:count] = np.column_stack([cells, values])[telling]
        per_cell = np.divide((rows, cols), shape)
        probes = rng.integers(shape, size=(FIELD_PROBES, 2))
        places = ((probes + 0.5) * per_cell - 0.5).clip(0, (rows - 1, cols - 1))
        # The strongest cell stands for a transmitter that is not known, or for one of several.
        transmitter = np.unravel_index(signal.argmax(), shape)
        if self._map.transmitters is not None and len(self._map.transmitters) == 1:
            transmitter = self._map.transmitters[0].clip(0, np.subtract(shape, 1))
        return {
            "shares": np.pad(self._shares, [(0, GRID - rows), (0, GRID - cols)]),
            "sizes": np.array([*shape, rows, cols, count]),
            "side_m": max(shape) * self._map.cell_m / GRID,
            "readings": readings,
            "scored_at": np.r_[rng.integers(count + 1, size=SCORED_AT - 1), count],
            "transmitter": (np.add(transmitter, 0.5) * per_cell - 0.5).astype(np.float32),
            "places": (places[:, ::-1] * 2 / (GRID - 1) - 1).astype(np.float32),
            "signal": signal[tuple(probes.T)],
            "counted": self._outside[tuple(probes.T)],
            "luck": 1 / (1 - rng.random(SQUARES, np.float32)),
        } | self._wall_example(rng)

    def _wall_example(self, rng: np.random.Generator) -> dict[str, Any]:
        """From a new city, since the few layouts of a pool would be learnt by heart."""
        city = self._city = self._city or generate_city(rng)
        both = np.array([city.blocked, city.walls])
        if rng.random() < MERGED_SHARE:  # which makes the notches and slits of surveyed buildings
            other = np.roll(both, rng.integers(30, 200, 2), (1, 2))
            both = both | other if rng.random() < 0.6 else both & ~other
        cells = rng.choice(np.r_[0, walls.unsure_cells(walls.free_quarters(both[0]))], WALL_PROBES)
        return {"patches": walls.patches(both[0], cells), "open": ~both[1].take(cells)}


class FilterLoss(Loss):
    network: FilterNetwork

    def examples_of(self, first_map: RadioMap) -> type[FilterExamples]:
        return FilterExamples

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        with torch.autocast(
            self.network.luck.device.type, enabled=False
        ):  # bytes need more than bf16
            examples = zip(*batch.values(), strict=True)
            losses = [self._of_flight(dict(zip(batch, one, strict=True))) for one in examples]
            logits = self.network.outline(batch["patches"].float())[..., 0]
            surprise = functional.binary_cross_entropy_with_logits(logits, batch["open"].float())
            return torch.stack(losses).mean() + WALL_WEIGHT * surprise

    def _of_flight(self, example: dict[str, torch.Tensor]) -> torch.Tensor:
        network, device, scored_at = self.network, self.network.luck.device, example["scored_at"]
        *shape, rows, cols, count = example["sizes"].tolist()
        shares = example["shares"][:rows, :cols].cpu().numpy()
        table = table_on(device, shares, example["side_m"].item())
        readings, taken = Readings(1), example["readings"][: max(count, 1)].cpu().numpy()
        readings.reset(0, table, tuple(shape))
        squares, described = readings.add(
            np.zeros(len(taken), int), taken[:, :2].astype(int), taken[:, 2]
        )
        fields = tables_on(device).fields([table] * len(taken), squares)
        numbers, prior = (torch.from_numpy(one).to(device) for one in (described, table.log_prior))
        is_among = (torch.arange(len(taken), device=device) < scored_at[:, None]).float()

        with torch.no_grad():
            whole = torch.tensordot(is_among, network.likelihood(numbers, fields), 1) + prior
        points = readings.points[:, : len(taken)] * is_among.cpu().numpy()[..., None]
        mean, std = network(whole, [table] * SCORED_AT, points, scored_at.cpu().numpy())

        # The softmax's sum is estimated by priority sampling, as a mean over the draws is.
        nearness = torch.from_numpy(_nearness(table, example["transmitter"].tolist())).to(device)
        likely = whole.flatten(1).softmax(1).view_as(whole).sum((0, 1)) + nearness + 1e-30
        priorities, rivals = (likely * example["luck"]).topk(RIVALS + 1)
        rivals = rivals[:RIVALS]
        included = (likely[rivals] / priorities[RIVALS]).clamp(max=1)
        each = network.likelihood(
            numbers,
            fields.flatten(0, 1)
            .gather(1, rivals.expand(fields[..., 0].numel(), -1))
            .view(len(taken), -1, RIVALS),
        )
        log_joint = torch.tensordot(is_among, each, 1) + prior[:, rivals] - included.log()
        chances = log_joint.flatten(1).softmax(1).view_as(log_joint).sum(1)
        locating = -(chances @ nearness[rivals] + 1e-6).log().mean()
        return LOCATING_WEIGHT * locating + _of_estimate(mean, std, example)


def _nearness(table: Table, transmitter: list[float]) -> np.ndarray:
    """For each open square, the root of the transmitter's bilinear weight on it."""
    weights = np.outer(*((1 - np.abs(np.arange(GRID) - place)).clip(0) for place in transmitter))
    return np.sqrt(np.bincount(table.nearest_open, weights.ravel(), SQUARES), dtype=np.float32)


def _of_estimate(
    mean: torch.Tensor, std: torch.Tensor, example: dict[str, torch.Tensor]
) -> torch.Tensor:
    """The field's error, and the Laplace likelihood of that error under the spread."""
    grids, places = torch.stack([mean, std]), example["places"].expand(2, 1, -1, -1)
    mean, std = functional.grid_sample(grids, places, align_corners=True)[:, :, 0]
    error, expected = mean - example["signal"], std / STD_PER_MEAN_ERROR
    surprise = (error.detach().abs() / expected + expected.log()) * example["counted"]
    squared = (error.square() * example["counted"]).mean(1)
    return FIELD_WEIGHT * (squared + LEAST_SQUARED_ERROR).sqrt().mean() + surprise.mean()
