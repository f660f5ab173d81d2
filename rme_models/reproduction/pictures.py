"""The report's pictures of maps: the paper's Figures 3, 4, 5 and 7."""

from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rme_models.comparison.surveys import SampledMap, Sampling
from rme_models.reproduction.findings import Findings
from rme_models.reproduction.plan import BOTH, NAMES, ST_TBS, trained
from rme_models.reproduction.study import BACKBONE
from uavradio_env import RadioMap, draw_samples, read_samples
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.estimation.estimator import estimate_once
from uavradio_env.flight.rng import new_rng_state
from uavradio_env.rendering import colours
from uavradio_env.rendering.panels import signal_panel
from uavradio_env.sampling import walk
from uavradio_env.sampling.area import SamplingArea

PANEL_INCHES = 2.0
GROUND, BUILDING, FLOWN = 245, (190, 194, 202), (31, 119, 180)  # colours
NETWORKS = ("unet", "pmnet", "radiounet", "radioformer")


class Panel(NamedTuple):
    picture: np.ndarray  # (H, W, 3)
    title: str
    cells: np.ndarray = np.empty((0, 2))  # samples to mark


def triggers(found: Findings) -> Figure:
    """Figure 3: a flight of each kind, with its samples."""
    truth, row = found.held_out.read(0), []
    walks = {"ℓ-TBS, every 20 moves": walk.l_tbs_walk(interval=20), "ST-TBS": walk.st_tbs_walk()}
    for title, rule in walks.items():
        rng_state = new_rng_state(np.random.default_rng(1))
        cells, marks = walk.walk_samples(SamplingArea(truth, 50), 50, rule, rng_state)
        row.append(Panel(np.where(marks[..., None] > 0, FLOWN, _buildings(truth)), title, cells))
    return _figure([row], 2 * PANEL_INCHES)


def four_pairs(found: Findings) -> Figure:
    """Figure 4: RadioUNet's estimate of one map, for each kind of training and of test."""
    rows = []
    for test in BOTH:
        survey = _typical_survey(found, test)
        estimates = [_estimate_and_error(found, survey, train)[0] for train in BOTH]
        rows.append([*_truth_and_samples(survey, test), *estimates])
    return _figure(rows)


def architectures(found: Findings) -> Figure:
    """Figure 5: the same for four networks. The first column has the samples and the truth."""
    rows = []
    for test in BOTH:
        survey = _typical_survey(found, test)
        for first, train in zip(reversed(_truth_and_samples(survey, test)), BOTH, strict=True):
            estimates = [_estimate_and_error(found, survey, train, one)[0] for one in NETWORKS]
            rows.append([first, *estimates])
    return _figure(rows)


def trajectories(found: Findings) -> Figure:
    """Figure 7: RadioFormer's estimates from three flights over one map, and two over another."""
    rows = []
    for seed in range(5):
        truth = found.held_out.read(len(found.held_out.maps) * (1 + seed // 3) // 3)
        cells = draw_samples(ST_TBS.sampler, truth, seed=seed)
        survey = SampledMap(truth, cells, read_samples(truth, cells))
        estimates = [_estimate_and_error(found, survey, train, "radioformer") for train in BOTH]
        rows.append([*_truth_and_samples(survey, ST_TBS), *chain(*estimates)])
    return _figure(rows)


def _typical_survey(found: Findings, test: Sampling) -> SampledMap:
    """The flight with the median error under Random → ST-TBS, so that none is picked by hand."""
    errors = np.array(found.scores(trained(BOTH[0]), ST_TBS).columns["rmse"])
    surveys = found.runner.sampled(test, found.maps)
    return next(islice(surveys, errors.argsort()[len(errors) // 2], None))


def _truth_and_samples(survey: SampledMap, test: Sampling) -> tuple[Panel, Panel]:
    truth, cells, _ = survey
    samples = Panel(_buildings(truth), f"{NAMES[test]} samples", cells)
    return _signal(truth, truth.signal, "truth"), samples


def _estimate_and_error(
    found: Findings, survey: SampledMap, train: Sampling, network: str | None = None
) -> tuple[Panel, Panel]:
    truth, cells, values = survey
    estimator = found.runner.estimator(trained(train, network), found.maps)
    mean = estimate_once(estimator, truth.site, cells, values).mean
    title = f"{network or BACKBONE}, {NAMES[train]}-trained"
    estimate = _signal(truth, mean, f"{title}\nRMSE {estimate_errors(mean, truth)[0]:.4f}")
    limit = colours.error_limit(truth)
    error = colours.Scale(colours.ERROR_COLOURS, (0, limit)).paint(np.abs(mean - truth.signal))
    return estimate, Panel(error[..., :3], f"its error, 0 to {limit * truth.span_db:.0f} dB")


def _signal(truth: RadioMap, signal: np.ndarray, title: str) -> Panel:
    return Panel(signal_panel(truth, signal, title).picture[0], title)


def _buildings(truth: RadioMap) -> np.ndarray:
    return np.where(truth.blocked[..., None], BUILDING, GROUND)


def _figure(rows: list[list[Panel]], inches: float = PANEL_INCHES) -> Figure:
    figure = Figure((len(rows[0]) * inches, len(rows) * (inches + 0.3)), layout="constrained")
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    for axes, (picture, title, cells) in zip(grid.flat, chain(*rows), strict=True):
        axes.imshow(picture)
        axes.scatter(cells[:, 1], cells[:, 0], s=3 * inches, c="C3")
        axes.set_title(title, fontsize=8)
        axes.set_axis_off()
    return figure
