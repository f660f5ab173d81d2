"""A map for each transmitter of a network, with the best server and its margin.

A log lists a cell only where it is among the strongest. Mapped from those readings alone, it would
seem as strong everywhere. So where it is missing, it is taken to be below the weakest one listed,
or close to its own readings, below the strongest.

`--cell-id every` maps up to 32 cells that have readings in ten squares or more, each in about the
time of one map. The report and the KMZ show the seven that serve most ground. The summary says how
often the best server was right on held-out stretches.

If the log holds only the serving cell, margins are rough and probably too small. Logs that share no
cell may each have been locked to one, so they need a `--cell-id`. Only the cells' own bands compare
such flights.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import log_ndtr

from rme_models.classical.gaussian_process import GaussianProcess
from rme_models.fieldwork.mapping.candidates import AUTO, FALLBACK, Candidates
from rme_models.fieldwork.mapping.reconstruction import SiteMap
from rme_models.fieldwork.mapping.validation import stretches, thinned, validate
from rme_models.fieldwork.survey import Rows, Survey

MISSED_WITHIN_M = 30  # so near a reading of it, a cell that is not listed may only have been missed
MOST_SAMPLES, MOST_HEARD, MOST_BOUNDS = 500, 150, 2000
SHADOWING_DB, NOISE_DB = 6.0, 2.0
MINOR_SHARE = 0.05  # a cell that is the strongest less often is not worth the time of a choice


class Server(NamedTuple):
    """One cell's map."""

    name: str
    survey: Survey  # its own readings
    rss_dbm: np.ndarray
    estimator: str
    error_db: float  # RMS on held-out stretches, where it was heard
    share: float = 0.0  # of the area, in which it is the best


@dataclass(frozen=True, eq=False)
class Servers:
    """The maps of a network's cells. The grids have the site's shape.

    Attributes:
        mapped: The cells, beginning with the one that is best over most of the area.
        best: The best server at each place, as an index into `mapped`.
        margin_db: By how much the best beats the second.
        right_share: The share of held-out places at which the best was the strongest one logged.
        overlap_share: The share of the places visited at which two cells were heard.
    """

    mapped: list[Server]
    best: np.ndarray
    margin_db: np.ndarray
    right_share: float
    overlap_share: float


def map_servers(
    site_map: SiteMap, surveys: Mapping[str, Survey], estimator: Any = AUTO
) -> Servers | None:
    """Map each cell, given the best server's map. It is None unless two have enough readings."""
    strongest, is_dead = site_map.survey.only_heard(), site_map.rss_dbm < site_map.survey.floor
    surveys = {name: one.only_heard() for name, one in surveys.items()}
    enough = {name: one for name, one in surveys.items() if len(one) and one.is_enough}
    if len(enough) < 2:
        return None
    track = thinned(strongest)
    visited, first_rows = np.unique(track.flat, return_index=True)
    folds = stretches(track.points, track.layers)[first_rows]
    logged = np.array([one.measured.take(visited) for one in surveys.values()])
    is_listed = ~np.isnan(logged)
    winners = np.array(list(surveys))[np.nan_to_num(logged, nan=-np.inf).argmax(0)]
    logged = np.vstack([logged, strongest.measured.take(visited)])  # for any cell not mapped
    weakest = replace(track.only(first_rows), signal=np.fmin.reduce(logged))

    mapped, held, everywhere = [], [], np.arange(track.site.blocked.size)
    nearest = KDTree(weakest.cells)
    for name, own in enough.items():
        is_minor = estimator == AUTO and np.mean(winners == name) < MINOR_SHARE
        candidates = Candidates(own, FALLBACK if is_minor else estimator)
        bounded = _Bounded.of(thinned(own), weakest, np.fmax.reduce(logged))
        found = validate(candidates, bounded, folds[nearest.query(bounded.cells)[1]])
        held.append(found.held_out.mean[len(bounded.heard) :])
        bounded = _Bounded.of(own, weakest, bounded.strongest)
        whole = candidates.estimate([found.chosen], bounded, everywhere)
        rss_dbm = whole[found.chosen].mean.reshape(own.site.shape).astype(np.float32)
        rss_dbm[is_dead] = site_map.rss_dbm[is_dead]
        mapped.append(Server(name, own, rss_dbm, found.chosen, found.errors_db[found.chosen]))

    signals = np.array([one.rss_dbm for one in mapped])
    second, first = np.sort(signals, 0)[-2:]
    guessed = np.array(list(enough))[np.argmax(held, 0)]
    best, is_free = signals.argmax(0), strongest.free_area.reshape(is_dead.shape)
    counts = np.bincount(best[is_free & ~is_dead], minlength=len(mapped))
    order = np.argsort(-counts, kind="stable")
    return Servers(
        [mapped[index]._replace(share=counts[index] / is_free.sum()) for index in order],
        np.argsort(order)[best],
        first - second,
        float(np.mean((guessed == winners)[is_listed.any(0)])),
        float(np.mean(is_listed.sum(0) > 1)),
    )


@dataclass(frozen=True, eq=False)
class _Bounded(Survey):
    """One transmitter's readings, and then a row for each cell visited, with the weakest there."""

    heard: Survey
    strongest: np.ndarray  # in each cell visited

    @classmethod
    def of(cls, heard: Survey, weakest: Survey, strongest: np.ndarray) -> "_Bounded":
        points, cells, signal = (
            np.concatenate([getattr(one, name) for one in (heard, weakest)])
            for name in ("points", "cells", "signal")
        )
        site = heard.grid, heard.site, heard.heights_m, heard.area
        return cls(*site, points, cells, signal, heard, strongest)

    @cached_property
    def weights(self) -> np.ndarray:
        """Errors can be measured only where it was heard."""
        return np.pad(self.heard.weights, (0, len(self.strongest)))

    def samples(
        self, rows: Rows = slice(None), most: int = MOST_SAMPLES
    ) -> tuple[np.ndarray, np.ndarray]:
        return super().samples(rows, most)

    def _known(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """A bound b becomes E[x | x < b], for x as a Gaussian process on the readings has it."""
        rows, first_bound = np.arange(len(self))[rows], len(self.heard)
        heard, bounds = self.heard.only(rows[rows < first_bound]), rows[rows >= first_bound]
        if not len(heard):
            return self.flat[bounds], self.signal[bounds] - SHADOWING_DB
        distances_m = np.full((len(self.free_area), *self.grid.shape), np.inf)
        for layer in np.flatnonzero(np.bincount(heard.layers)):
            in_layer = heard.flat[heard.layers == layer]
            distances_m[layer] = self.distances(in_layer) * self.grid.cell_m
        bounds = bounds[distances_m.take(self.flat[bounds]) > 0]
        if not len(bounds):
            return heard.flat, heard.signal
        bounds, (low, high) = bounds[:: len(bounds) // MOST_BOUNDS + 1], self.site.dbm_range
        flat, samples = self.flat[bounds], heard.samples(most=MOST_HEARD)
        is_far = distances_m.take(flat) > MISSED_WITHIN_M
        bound = np.where(is_far, self.signal[bounds], self.strongest[bounds - first_bound])
        prior = GaussianProcess().estimate_at(self.site, *samples, flat)
        mean = low + (high - low) * prior.mean
        std = np.hypot((high - low) * prior.std, np.where(is_far, SHADOWING_DB, NOISE_DB))
        z = (bound - mean) / std
        below = mean - std * np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        return np.append(heard.flat, flat), np.append(heard.signal, below)
