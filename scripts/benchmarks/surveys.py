"""Whether what `reconstruct` states holds on maps whose truth is known, and how its time grows."""

import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from rme_models.fieldwork.answer import answer
from rme_models.fieldwork.mapping.calibration import reliability
from rme_models.fieldwork.mapping.coverage import CONFIDENCE, find_coverage
from rme_models.fieldwork.mapping.reconstruction import reconstruct
from rme_models.fieldwork.mapping.spread import half_width
from rme_models.fieldwork.placing import scale_for
from rme_models.fieldwork.survey import Survey
from rme_models.fieldwork.transmitter.posterior import transmitter_posterior
from rme_models.fieldwork.writing import write_answer
from uavradio_env import RadioMap, Site, read_log
from uavradio_env.fieldwork.earth import Grid, Plane
from uavradio_env.maps.opening import open_held_out

NOISE_DB, LANES, READINGS_A_LANE = 2.0, (3, 8), 40
OUTAGE_SHARES = (0.1, 0.3, 0.5)


class Trial(NamedTuple):
    """A simulated survey, with the truth that it is judged by."""

    survey: Survey
    readings: np.ndarray  # what one would be in each cell
    transmitter: np.ndarray | None  # in the grid's plane
    is_on_site: bool


def trials(maps: str, split: str, flights: int) -> Iterator[Trial]:
    """Mow lanes over windows of these maps. Every second window holds the transmitter."""
    source = open_held_out(maps, split)
    for index in range(flights):
        trial = _trial(source[index % len(source)], np.random.default_rng(index), index % 2 == 0)
        if trial.survey.is_enough:
            yield trial


def coverage_rows(maps: str, split: str, flights: int) -> Iterator[tuple[str, ...]]:
    """Judge the stated error, band, chances of outage and covered share against the truth."""
    found = defaultdict[str, list[Any]](list)
    for survey, readings, *_ in trials(maps, split, flights):
        site_map, is_free = reconstruct(survey), ~survey.site.blocked
        mean, std, signal = (one[is_free] for one in (site_map.rss_dbm, site_map.std_db, readings))
        thresholds = np.quantile(signal, OUTAGE_SHARES).tolist()
        found["stated"].append(site_map.error_db)
        found["error"].append(np.sqrt(np.mean((mean - signal) ** 2)))
        found["band"].append(np.mean(np.abs(mean - signal) <= half_width(CONFIDENCE) * std))
        forecast = site_map.forecast.at(is_free.ravel())
        found["bins"] += reliability(forecast, signal, np.ones(len(signal)), thresholds)
        for threshold in thresholds:
            is_covered = (readings >= threshold).reshape(survey.free_area.shape)
            for layer, share in enumerate(find_coverage(site_map, threshold).shares):
                if 0.02 < share.expected < 0.98:
                    seen = is_covered[layer][survey.free_area[layer]].mean()
                    found["held"].append(share.low <= seen <= share.high)
                    found["width"].append(share.high - share.low)
    lows, _, weights, stated, observed = np.transpose(found["bins"])
    gaps = [(weights * (stated - observed))[lows == low].sum() for low in set(lows)]
    error_db, stated_db, band = (np.mean(found[key]) for key in ("error", "stated", "band"))
    yield "RMS error over free cells", f"{error_db:.1f} dB", f"stated: {stated_db:.1f} dB"
    yield "readings within the 90% band", f"{band:.0%}", f"{len(found['band'])} sites"
    gap = np.abs(gaps).sum() / weights.sum()
    yield "chance of outage: stated against observed", f"{gap:.1%}", ""
    wide = f"of {len(found['held'])}, {np.mean(found['width']):.0%} wide"
    yield "covered share within its 90% interval", f"{np.mean(found['held']):.0%}", wide


def locating_rows(maps: str, split: str, flights: int) -> Iterator[tuple[str, ...]]:
    """Count the transmitters in their regions. A region's width is the root of its area."""
    found = defaultdict(list)
    for survey, _, transmitter, is_on_site in trials(maps, split, flights):
        if transmitter is None:
            raise ValueError(f"The maps of {maps} must each have one transmitter that is known.")
        where = f"transmitter {'on' if is_on_site else 'off'} the site"
        bare = replace(survey.site, blocked=np.zeros_like(survey.site.blocked), heights_m=None)
        for name, site in (where, survey.site), (f"{where}, no buildings given", bare):
            (point, region), _, doubt = transmitter_posterior(replace(survey, site=site))
            is_held, miss_m = (
                region.contains(shapely.Point(transmitter)),
                math.dist(point, transmitter),
            )
            found[name].append((is_held, math.sqrt(region.area), not doubt, miss_m))
    for where, rows in found.items():
        are_held, widths_m, are_placed, misses_m = map(np.array, zip(*rows, strict=True))
        held = (
            f"{are_held.sum()} of {len(rows)} in the 90% region, {np.median(widths_m):.0f} m wide"
        )
        placed = f"placed {are_placed.sum()}, {are_held[are_placed].sum()} in it"
        yield where, held, f"{placed}; median miss {np.median(misses_m):.0f} m"


def rows_rows() -> Iterator[tuple[str, ...]]:
    """Time reading, answering and writing, for one lawnmower that is logged ever more densely."""
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100, 10**3, 10**4, 10**5, 10**6):
            flown, rng = np.linspace(0, 10, rows, endpoint=False), np.random.default_rng(0)
            points = np.column_stack([np.abs((flown + 1) % 2 - 1), flown // 1 / 10]) * 1000
            signal = -20 - 12 * np.log10(np.square(points - 400).sum(1) + 900)
            table = [*Plane.centred(47, 8).degrees(points).T, rng.normal(signal, 3)]
            path = Path(folder, "log.csv")
            np.savetxt(path, np.transpose(table), "%.7f", ",", header="lat,lon,rsrp", comments="")
            began = time.process_time()
            found = answer(read_log(path), threshold_dbm=-85, estimator="gp")
            write_answer(path.with_suffix(".tif"), found)
            if rows > 100:  # that one loads the code
                yield f"reconstruct, {rows:,} rows", f"{time.process_time() - began:.1f} s", ""


def _trial(truth: RadioMap, rng: np.random.Generator, wants_on_site: bool) -> Trial:
    """Lanes over a window of half the map's side, and in a volume at two of its heights."""
    side, cell_m = min(truth.shape[-2:]) // 2, truth.cell_m
    is_known = truth.transmitters is not None and len(truth.transmitters) == 1
    place = np.ravel(truth.transmitters if is_known else (0, 0))[:2]  # type: ignore[arg-type]
    corners = rng.integers(np.subtract(truth.shape[-2:], side) + 1, size=(100, 2))
    are_on_site = ((corners <= place) & (place < corners + side)).all(1)
    chosen = (are_on_site == wants_on_site).argmax()
    window: Any = tuple(slice(start, start + side) for start in corners[chosen])
    site, heights_m, cut = truth.site, tuple[float, ...](), window
    if site.altitudes_m is not None:
        layers = np.sort(rng.permutation(len(site.altitudes_m))[:2])
        heights_m, cut = tuple(site.altitudes_m[layers].tolist()), (layers, *window)
    blocked = truth.blocked[cut]
    readings = truth.to_dbm(truth.signal[cut]) + rng.normal(0, NOISE_DB, blocked.shape)
    cells = np.concatenate([_lanes(side, layer, rng) for layer in range(len(heights_m) or 1)])
    cells = cells[:, -blocked.ndim :]
    cells = cells[~blocked[tuple(cells.T)]]
    site = Site(
        blocked,
        cell_m,
        scale_for(readings[tuple(cells.T)]),
        "custom",
        heights_m=None if site.heights_m is None else site.heights_m[window],
        altitudes_m=np.array(heights_m) if heights_m else None,
    )
    grid = Grid(Plane.utm(0, 0), 0, 0, cell_m, (side, side))
    area, points = np.ones(grid.shape, bool), grid.points(cells[:, -2:])
    survey = Survey(grid, site, heights_m, area, points, cells, readings[tuple(cells.T)])
    transmitter = grid.points((place - corners[chosen])[None])[0] if is_known else None
    return Trial(survey, readings, transmitter, bool(are_on_site[chosen]))


def _lanes(side: int, layer: int, rng: np.random.Generator) -> np.ndarray:
    count = rng.integers(*LANES)
    along = np.linspace(0, side - 1, READINGS_A_LANE)
    lanes = [
        np.column_stack([np.full(len(along), (lane + 0.5) * side / count), along[:: (-1) ** lane]])
        for lane in range(count)
    ]
    flown = np.concatenate(lanes)[:, :: rng.choice([-1, 1])].astype(int)
    return np.column_stack([np.full(len(flown), layer), flown])
