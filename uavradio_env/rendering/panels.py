"""What each map of a picture shows, for the dashboard and for still figures alike."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import Colormap
from scipy import ndimage

from uavradio_env.estimation.estimate import Estimate, estimate_errors
from uavradio_env.objectives.locate import Locate
from uavradio_env.objectives.outage import Outage
from uavradio_env.objectives.rmse import FreeCellRmse
from uavradio_env.rendering import colours
from uavradio_env.rendering.scene import Scene

HATCHES = 128
POSTERIOR_DECADES = 4
_CROSS = {2: None, 3: ndimage.generate_binary_structure(2, 1)[None]}  # within a layer
# In the order 2 * (truly in outage) + (estimated to be).
OUTAGE_KEY = {
    "covered": (196, 214, 222),
    "false alarm": (240, 170, 40),
    "missed": (214, 50, 70),
    "outage": (58, 106, 176),
}


class Scale(NamedTuple):
    limits: tuple[float, float]
    colours: Colormap
    unit: str


@dataclass(frozen=True, eq=False)
class Panel:
    label: str
    picture: np.ndarray  # uint8 (H, W, 3), or of a volume (L, H, W, 3)
    key: Scale | dict[str, tuple[int, int, int]]
    marks: dict[str, np.ndarray] = field(default_factory=dict)  # "true" and "estimated" (n, 2)


def truth_panel(scene: Scene) -> Panel:
    return _signal_panel(scene, "Truth and flight", scene.truth.signal)


def estimate_panel(scene: Scene, estimate: Estimate) -> Panel:
    return _signal_panel(scene, f"Estimate by {scene.estimator_name[:22]}", estimate.mean)


def objective_panel(scene: Scene, estimate: Estimate, uncertainty: bool = False) -> Panel:
    """The estimate against the truth, as the objective sees them."""
    truth, objective = scene.truth, scene.objective
    errors = Scale((0, colours.error_limit(truth) * truth.span_db), colours.ERROR_COLOURS, "dB")
    if uncertainty and estimate.std is not None:
        return _painted(scene, "Uncertainty", estimate.std * truth.span_db, errors)
    if isinstance(objective, Locate):
        return _posterior_panel(scene, estimate)
    if isinstance(objective, Outage):
        threshold = objective.threshold_on(truth)
        truly, thought = (truth.to_dbm(grid) < threshold for grid in (truth.signal, estimate.mean))
        picture = np.array(list(OUTAGE_KEY.values()), np.uint8)[2 * truly + thought]
        label = f"Below {round(threshold, 1):g} dBm".replace("-", "−")
        return Panel(label, _with_obstacles(scene, picture), OUTAGE_KEY)
    label = f"Error: RMSE {estimate_errors(estimate.mean, truth)[truth.ndim > 2]:.3f}"
    return _painted(scene, label, np.abs(estimate.mean - truth.signal) * truth.span_db, errors)


def agent_panel(scene: Scene, uncertainty: bool = False) -> Panel:
    """The one map that best shows how an agent is doing."""
    if scene.estimate is None:
        return truth_panel(scene)
    if uncertainty or isinstance(scene.objective, Locate | Outage):
        return objective_panel(scene, scene.estimate, uncertainty)
    return estimate_panel(scene, scene.estimate)


def error_words(scene: Scene) -> tuple[str, str]:
    """What the objective's error is, and its latest value."""
    error = float(scene.errors[len(scene.cells)])
    if isinstance(scene.objective, Locate):
        return "Metres off the transmitter", f"{error:,.0f} m"
    if isinstance(scene.objective, Outage):
        return "Share of free cells misjudged", f"{error:.1%}"
    if isinstance(scene.objective, FreeCellRmse):
        return "RMSE on free cells", f"{error:.4f} = {error * scene.truth.span_db:.1f} dB"
    return "The objective's error", f"{error:.4g}"


def _signal_panel(scene: Scene, label: str, signal: np.ndarray) -> Panel:
    truth = scene.truth
    low, high = map(truth.to_dbm, colours.signal_limits(truth))
    dbm = truth.to_dbm(signal)
    panel = _painted(scene, label, dbm, Scale((low, high), colours.SIGNAL_COLOURS, "dBm"))
    if isinstance(scene.objective, Outage):
        is_out = dbm < scene.objective.threshold_on(truth)
        beside_coverage = ndimage.binary_dilation(~is_out & ~truth.blocked, _CROSS[truth.ndim])
        panel.picture[is_out & beside_coverage & ~truth.blocked] = colours.BOUNDARY
    if isinstance(scene.objective, Locate) and truth.transmitters is not None:
        panel.marks["true"] = _on_the_map(scene, truth.transmitters)
    return panel


def _posterior_panel(scene: Scene, estimate: Estimate) -> Panel:
    """An estimator without a posterior shows its map, whose peak is its answer."""
    chances, guess = (
        getattr(estimate, key, None) for key in ("transmitter_chances", "transmitter")
    )
    if chances is None or chances.shape != scene.truth.shape[-2:]:
        panel = _signal_panel(scene, "The estimate's peak", estimate.mean)
    else:
        chances = ndimage.uniform_filter(chances, 4)  # its candidates may lie a few cells apart
        decades = np.log10(np.maximum(chances / (chances.max() or 1), 10.0**-POSTERIOR_DECADES))
        scale = Scale((-POSTERIOR_DECADES, 0), colours.POSTERIOR_COLOURS, "log₁₀")
        panel = _painted(
            scene, "Transmitter's posterior", np.broadcast_to(decades, scene.truth.shape), scale
        )
    if guess is None:
        guess = np.argwhere(estimate.mean == estimate.mean.max()).mean(0)[-2:]
    true, estimated = (_on_the_map(scene, one) for one in (scene.truth.transmitters, [guess]))
    panel.marks.update(true=true, estimated=estimated)
    return panel


def _on_the_map(scene: Scene, transmitters: Any) -> np.ndarray:
    return np.clip(np.asarray(transmitters)[:, :2], 0, np.subtract(scene.truth.shape[-2:], 1))


def _painted(scene: Scene, label: str, values: np.ndarray, scale: Scale) -> Panel:
    picture = colours.paint(values, scale.limits, scale.colours)
    return Panel(label, _with_obstacles(scene, picture), scale)


def _with_obstacles(scene: Scene, picture: np.ndarray) -> np.ndarray:
    truth = scene.truth
    picture[truth.blocked] = colours.BUILDING
    if truth.no_fly is not None:
        shape = truth.no_fly.shape
        stripes = np.indices(shape).sum(0) * HATCHES // max(shape) % 3 == 0
        picture[..., truth.no_fly & stripes, :] = colours.BUILDING
    return picture
