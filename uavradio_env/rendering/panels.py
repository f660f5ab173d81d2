"""What each map of a picture shows. A map is coloured as a volume of one layer.

A frame is (656, 1056, 3) and needs no display. It shows the truth with the flight, the estimate, a
third map, the budgets and the curve of the error. Buildings are grey, no-fly zones are hatched, and
each UAV of a team has its number and colour. A volume is shown in perspective, beside the four
layers nearest the UAV. The third map follows the objective:

- For "map", or your own function, it is the estimate's error in dB.
- For your own objective with a `risk`, it is that risk as a share of its highest value.
- For "locate", or with `scores_transmitter`, it is the transmitter's posterior. A ring marks the
  true place, and a cross the estimated one.
- For "outage", or with `threshold_on`, it shows where the estimate is right, misses an outage or
  raises a false alarm. Black lines on the other two maps are the true and the estimated boundary.
- For "hunt", or with `flight_error` and no estimator, it is the distance to the nearest reading.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from uavradio_env.estimation.estimate import Estimate, estimate_errors, estimated_transmitter
from uavradio_env.estimation.fields import resampled
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.objective import Objective
from uavradio_env.rendering import colours
from uavradio_env.rendering.colours import Scale
from uavradio_env.rendering.snapshot import Snapshot

HATCHES = 128
POSTERIOR_DECADES = 4
READING_RADIUS = 0.05  # as a share of the map's side
NEIGHBOURS_IN_A_LAYER = ndimage.generate_binary_structure(2, 1)[None]
NO_CELLS = np.empty((0, 2))
# In the order 2 * (truly in outage) + (estimated to be).
OUTAGE_KEY = {
    "covered": (196, 214, 222),
    "false alarm": (240, 170, 40),
    "missed": (214, 50, 70),
    "outage": (58, 106, 176),
}


class Panel(NamedTuple):
    """A coloured map, and what is drawn over it.

    Attributes:
        picture: uint8 (layers, H, W, 3).
        key: The scale of the colour bar, or the colours of a legend by their names.
        paths, samples: The cells of each UAV's flight, and those that were sampled.
        takers: In a team, the UAV that took each sample.
        transmitters, guesses: The [row, col] of true and of estimated transmitters.
    """

    label: str
    picture: np.ndarray
    key: Scale | dict[str, tuple[int, int, int]]
    paths: Sequence[np.ndarray] = ()
    samples: np.ndarray = NO_CELLS
    takers: np.ndarray | None = None
    transmitters: np.ndarray = NO_CELLS
    guesses: np.ndarray = NO_CELLS


def overview(snapshot: Snapshot, uncertainty: bool = False) -> list[Panel]:
    """Return the truth with the flight and, given an estimator, its map and the objective's."""
    shown = [with_flight(truth_panel(snapshot), snapshot)]
    if (estimate := snapshot.estimate) is not None:
        scored = objective_panel(snapshot, estimate, uncertainty)
        scored = scored or error_panel(snapshot.truth, estimate.mean)
        shown += estimate_panel(snapshot, estimate), _with_samples(scored, snapshot)
    elif snapshot.objective.has_flight_error:
        shown += (_with_samples(one, snapshot) for one in _reading_panels(snapshot))
    return shown


def agent_panel(snapshot: Snapshot, uncertainty: bool = False) -> Panel:
    """Return the one map that best shows how an agent is doing, with the agent's flight."""
    if (estimate := snapshot.estimate) is None:
        is_scored = snapshot.objective.has_flight_error
        return with_flight(
            _reading_panels(snapshot)[0] if is_scored else truth_panel(snapshot), snapshot
        )
    panel = objective_panel(snapshot, estimate, uncertainty) or estimate_panel(snapshot, estimate)
    return with_flight(panel, snapshot)


def with_flight(panel: Panel, snapshot: Snapshot) -> Panel:
    return _with_samples(panel, snapshot)._replace(paths=snapshot.paths)


def _with_samples(panel: Panel, snapshot: Snapshot) -> Panel:
    takers = snapshot.takers if len(snapshot.paths) > 1 else None
    return panel._replace(samples=snapshot.survey.cells, takers=takers)


def _reading_panels(snapshot: Snapshot) -> tuple[Panel, Panel]:
    """With no estimator: the ground round each reading in its colour, and the gaps between them."""
    truth, survey = snapshot.truth, snapshot.survey
    levels, side = np.full(truth.shape[-2:], np.nan), max(truth.shape[-2:])
    levels[tuple(survey.cells[:, -2:].T)] = survey.values
    gaps, nearest = ndimage.distance_transform_edt(np.isnan(levels), return_indices=True)
    gaps = gaps if len(survey.cells) else np.full(gaps.shape, side)
    heard = np.where(gaps <= READING_RADIUS * side, levels[tuple(nearest)], np.nan)
    read = signal_panel(truth, heard, "Readings", snapshot.objective)
    scale = Scale(colours.ERROR_COLOURS, (0, side * truth.cell_m / 5), "m")
    apart = _panel(truth, "Distance to a reading", gaps * truth.cell_m, scale)
    return read, apart._replace(transmitters=read.transmitters)


def truth_panel(snapshot: Snapshot) -> Panel:
    return signal_panel(snapshot.truth, snapshot.truth.signal, "Truth", snapshot.objective)


def estimate_panel(snapshot: Snapshot, estimate: Estimate) -> Panel:
    label = f"Estimate by {snapshot.estimator_name[:22]}"
    return signal_panel(snapshot.truth, estimate.mean, label, snapshot.objective)


def signal_panel(
    truth: RadioMap, signal: np.ndarray, label: str, objective: Objective | None = None
) -> Panel:
    """Colour a signal on the truth's scale, and mark the threshold or transmitters that matter."""
    low, high = map(truth.to_dbm, colours.signal_limits(truth))
    dbm = truth.to_dbm(signal)
    panel = _panel(truth, label, dbm, Scale(colours.SIGNAL_COLOURS, (low, high), "dBm"))
    panel = _where_known(panel, truth) if signal is truth.signal else panel
    if objective and (threshold := objective.threshold_on(truth)) is not None:
        is_out, is_free = np.reshape([dbm < threshold, truth.scored], (2, -1, *dbm.shape[-2:]))
        is_near_coverage = ndimage.binary_dilation(~is_out & is_free, NEIGHBOURS_IN_A_LAYER)
        panel.picture[is_out & is_free & is_near_coverage] = colours.BOUNDARY
    if objective and objective.scores_transmitter:
        return panel._replace(transmitters=_on_the_map(truth, truth.transmitters))
    return panel


def error_panel(truth: RadioMap, mean: np.ndarray) -> Panel:
    """Colour an estimate's error. The label's RMSE is over all cells, or a volume's free ones."""
    rmse = estimate_errors(mean, truth)[truth.ndim > 2]
    errors = np.abs(mean - truth.signal)
    return _where_known(_decibel_panel(truth, f"Error: RMSE {rmse:.4f}", errors), truth)


def _where_known(panel: Panel, truth: RadioMap) -> Panel:
    if truth.readings is not None:
        panel.picture[:, ~(truth.scored | truth.blocked)] = colours.UNKNOWN
    return panel


def objective_panel(snapshot: Snapshot, estimate: Estimate, uncertainty: bool) -> Panel | None:
    """Return the estimate as the objective sees it, or None if the map's error says as much."""
    truth, objective = snapshot.truth, snapshot.objective
    if uncertainty and estimate.std is not None:
        return _decibel_panel(truth, "Uncertainty", estimate.std)
    if objective.scores_transmitter:
        guess = estimated_transmitter(estimate, snapshot.survey.site.altitudes_m)
        true, guessed = _on_the_map(truth, truth.transmitters), _on_the_map(truth, [guess])
        return _posterior_panel(truth, estimate)._replace(transmitters=true, guesses=guessed)
    if (threshold := objective.threshold_on(truth)) is not None:
        truly, thought = (truth.to_dbm(grid) < threshold for grid in (truth.signal, estimate.mean))
        label = f"Below {round(threshold, 1):g} dBm".replace("-", "−")
        return _where_known(_panel(truth, label, 2 * truly + thought, OUTAGE_KEY), truth)
    if objective.has_own_risk:
        risk = np.asarray(objective.risk(estimate), float)
        shares = resampled(risk / (risk.max() or 1), truth.shape[-risk.ndim :])
        return _panel(truth, "Relative risk", shares, Scale(colours.ERROR_COLOURS, (0, 1)))
    return None


def _posterior_panel(truth: RadioMap, estimate: Estimate) -> Panel:
    """An estimator without a posterior shows its map, whose peak is its answer."""
    chances = estimate.transmitter_chances
    if chances is None or chances.shape != truth.shape[-2:]:
        return signal_panel(truth, estimate.mean, "The estimate's peak")
    chances = ndimage.uniform_filter(chances, 4)  # its candidates may lie a few cells apart
    decades = np.log10(np.maximum(chances / (chances.max() or 1), 10.0**-POSTERIOR_DECADES))
    scale = Scale(colours.POSTERIOR_COLOURS, (-POSTERIOR_DECADES, 0), "log₁₀")
    return _panel(truth, "Transmitter's posterior", decades, scale)


def _decibel_panel(truth: RadioMap, label: str, errors: np.ndarray) -> Panel:
    scale = Scale(colours.ERROR_COLOURS, (0, colours.error_limit(truth) * truth.span_db), "dB")
    return _panel(truth, label, errors * truth.span_db, scale)


def _panel(truth: RadioMap, label: str, values: np.ndarray, key: Scale | dict) -> Panel:
    """Colour the values, grey the buildings and hatch the no-fly zones.

    Under a legend, each value is the index of a colour. An (H, W) grid is repeated in each layer.
    """
    values, shape = np.broadcast_to(values, truth.shape), truth.shape[-2:]
    if isinstance(key, Scale):
        picture = key.paint(values)[..., :3]
    else:
        picture = np.array(list(key.values()), np.uint8)[values]
    picture[truth.blocked] = colours.BUILDING
    if truth.no_fly is not None:
        stripes = np.indices(shape).sum(0) * HATCHES // max(shape) % 3 == 0
        picture[..., truth.no_fly & stripes, :] = colours.BUILDING
    return Panel(label, picture.reshape(-1, *shape, 3), key)


def _on_the_map(truth: RadioMap, transmitters: Any) -> np.ndarray:
    """Return each transmitter's [row, col], moved onto the map's edge if it lies beyond."""
    cells = NO_CELLS if transmitters is None else np.asarray(transmitters)[:, :2]
    return np.clip(cells, 0, np.subtract(truth.shape[-2:], 1))
