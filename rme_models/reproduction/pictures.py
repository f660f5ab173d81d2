"""The report's pictures of maps: the paper's Figures 3, 4, 5 and 7."""

from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rme_models.comparison.surveys import SampledMap, Sampling
from rme_models.reproduction.findings import Findings
from rme_models.reproduction.plan import BOTH, NAMES, ST_TBS, trained
from rme_models.reproduction.study import BACKBONE
from uavradio_env import RadioMap, draw_samples, read_samples
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.estimation.estimator import estimate_once
from uavradio_env.flight.rng import new_rng_state
from uavradio_env.flight.starts import start_cells
from uavradio_env.maps.site import Site
from uavradio_env.rendering import colours
from uavradio_env.sampling import walk

PANEL_INCHES = 2.0
PICTURED_NETWORKS = ("unet", "pmnet", "radiounet", "radioformer")


def triggers(found: Findings) -> Figure:
    truth = found.held_out.read(0)
    figure, grid = _panels(1, 2, 4.0)
    walks = {"ℓ-TBS, every 20 moves": walk.l_tbs_walk(interval=20), "ST-TBS": walk.st_tbs_walk()}
    for axes, (title, rule) in zip(grid[0], walks.items(), strict=True):
        rng_state = new_rng_state(np.random.default_rng(1))
        cells, marks = walk.walk_samples(truth.blocked, start_cells(truth, 50), 50, rule, rng_state)
        picture = np.full((*truth.shape, 3), 245, np.uint8)
        picture[truth.blocked], picture[marks > 0] = (190, 194, 202), (31, 119, 180)
        _show(axes, picture, title)
        axes.scatter(cells[:, 1], cells[:, 0], s=12, c="C3")
    return figure


def four_pairs(found: Findings) -> Figure:
    figure, grid = _panels(2, 4)
    for row, test in zip(grid, BOTH, strict=True):
        survey = _typical_survey(found, test)
        _signal(row[0], survey[0], survey[0].signal, "truth")
        _samples(row[1], survey, f"{NAMES[test]} samples")
        for axes, train in zip(row[2:], BOTH, strict=True):
            _estimate(axes, found, survey, train)
    return figure


def architectures(found: Findings) -> Figure:
    figure, grid = _panels(4, 1 + len(PICTURED_NETWORKS))
    for rows, test in zip(grid.reshape(2, 2, -1), BOTH, strict=True):
        survey = _typical_survey(found, test)
        _samples(rows[0, 0], survey, f"{NAMES[test]} samples")
        _signal(rows[1, 0], survey[0], survey[0].signal, "truth")
        for row, train in zip(rows, BOTH, strict=True):
            for axes, network in zip(row[1:], PICTURED_NETWORKS, strict=True):
                _estimate(axes, found, survey, train, network)
    return figure


def trajectories(found: Findings) -> Figure:
    """Three flights over one map, and two over another."""
    figure, grid = _panels(5, 6)
    for seed, row in enumerate(grid):
        truth = found.held_out.read(len(found.held_out.maps) * (1 + seed // 3) // 3)
        cells = draw_samples(ST_TBS.sampler, truth, seed=seed)
        survey = SampledMap(truth, cells, read_samples(truth, cells))
        _signal(row[0], truth, truth.signal, "truth")
        _samples(row[1], survey, "ST-TBS samples")
        for (left, right), train in zip(row[2:].reshape(2, 2), BOTH, strict=True):
            error = np.abs(_estimate(left, found, survey, train, "radioformer") - truth.signal)
            limits = (0, colours.error_limit(truth))
            picture = colours.paint(error, limits, colours.ERROR_COLOURS)
            _show(right, picture, f"its error, 0 to {limits[1] * truth.span_db:.0f} dB")
    return figure


def _typical_survey(found: Findings, test: Sampling) -> SampledMap:
    """The flight with the median error under Random → ST-TBS, so that none is picked by hand."""
    errors = np.array(found.scores(trained(BOTH[0]), ST_TBS).columns["rmse"])
    surveys = found.runner.sampled(test, found.maps)
    return next(islice(surveys, errors.argsort()[len(errors) // 2], None))


def _estimate(
    axes: Axes, found: Findings, survey: SampledMap, train: Sampling, network: str | None = None
) -> np.ndarray:
    truth, cells, values = survey
    estimator = found.runner.estimator(trained(train, network), found.maps)
    mean = estimate_once(estimator, Site.of(truth), cells, values).mean
    title = (
        f"{network or BACKBONE}, {NAMES[train]}-trained\nRMSE {estimate_errors(mean, truth)[0]:.4f}"
    )
    _signal(axes, truth, mean, title)
    return mean


def _signal(axes: Axes, truth: RadioMap, values: np.ndarray, title: str) -> None:
    limits = colours.signal_limits(truth)
    _show(axes, colours.paint(values, limits, colours.SIGNAL_COLOURS, truth.blocked), title)


def _samples(axes: Axes, survey: SampledMap, title: str) -> None:
    truth, cells, _ = survey
    _show(axes, np.where(truth.blocked[..., None], (190, 194, 202), 245), title)
    axes.scatter(cells[:, 1], cells[:, 0], s=5, c="C3")


def _show(axes: Axes, picture: np.ndarray, title: str) -> None:
    axes.imshow(picture)
    axes.set_title(title, fontsize=8)
    axes.set_axis_off()


def _panels(rows: int, columns: int, inches: float = PANEL_INCHES) -> tuple[Figure, np.ndarray]:
    figure = Figure((columns * inches, rows * (inches + 0.3)), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)
