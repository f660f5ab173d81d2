"""What an estimator is. The estimators themselves live in `rme_models`, which needs torch."""

import copy
import os
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, runtime_checkable

import numpy as np

from uavradio_env.maps.radio_map import URBAN_DBM_RANGE, URBAN_GAIN_RANGE, RadioMap
from uavradio_env.maps.site import Site, read_only

LOADER, NAMES, AS_RECORDED = (
    f"rme_models.registry:{name}" for name in ("load_for_env", "NAMES", "as_recorded")
)
OFF_SCALE = 10
MOST_FILTERED_SIDE = 1024


@dataclass(frozen=True)
class Estimate:
    """Float32 arrays of the map's or volume's shape, on the samples' scale. `std` may be None."""

    mean: np.ndarray
    std: np.ndarray | None = None


@runtime_checkable
class Estimator(Protocol):
    def estimate(self, blocked: np.ndarray, cells: np.ndarray, values: np.ndarray) -> Estimate:
        """Rebuild the map from buildings and the `values` read at (n, 2) `cells`; n may be 0.

        A volume's buildings are (L, H, W), and its cells (n, 3).
        """
        ...


def run_estimator(
    estimator: Estimator, site: Site, cells: np.ndarray, values: np.ndarray
) -> Estimate:
    """Ask an estimator that may be a user's own: it gets copies, and its answer is checked.

    One whose `reads_site` is true gets the whole `Site` in place of the buildings. So, on a
    volume, does one whose `takes_volumes` is.
    """
    reads_site = getattr(estimator, "reads_site", False) or (
        site.blocked.ndim == 3 and getattr(estimator, "takes_volumes", False)
    )
    known: Any = site if reads_site else site.blocked.copy()
    return checked_estimate(estimator.estimate(known, cells.copy(), values.copy()), site.shape)


def checked_estimate(answer: Any, shape: tuple[int, ...]) -> Estimate:
    """A copy whose mean and std are read-only. It keeps others, such as `transmitter`."""
    mean, std = getattr(answer, "mean", None), getattr(answer, "std", None)
    if mean is None or callable(mean):
        raise ValueError(
            f"An estimator must return Estimate(mean, std), not {type(answer).__name__}."
        )
    estimate = copy.copy(answer) if isinstance(answer, Estimate) else Estimate(mean)
    for name, grid in ("mean", mean), ("std", std):
        if grid is not None:
            vars(estimate)[name] = grid = read_only(np.array(grid))
            if grid.shape != shape or not np.isfinite(grid).all():
                raise ValueError(
                    f"An estimate's {name} must be finite and have the map's shape {shape}. It has "
                    f"shape {grid.shape}, and {np.sum(~np.isfinite(grid))} values that are not."
                )
    return estimate


def check_on_scale(mean: np.ndarray) -> None:
    if abs(mean.mean() - 0.5) > OFF_SCALE:
        raise ValueError(
            f"The estimate averages {mean.mean():g}. It must be on the samples' scale of [0, 1], "
            "and not in dBm or grey levels."
        )


def estimate_errors(mean: np.ndarray, truth: RadioMap) -> tuple[float, float]:
    """The RMSE over all cells, and over free cells."""
    check_on_scale(mean)
    squared = np.square(mean - truth.signal, dtype=np.float64)
    return float(np.sqrt(squared.mean())), float(np.sqrt(squared.mean(where=~truth.blocked)))


def estimated_transmitter(estimate: Estimate, altitudes_m: np.ndarray | None = None) -> Any:
    """Its own `transmitter`, or else the peak of its mean: (row, col), and in a volume, metres."""
    if (own := getattr(estimate, "transmitter", None)) is not None:
        return own
    peaks = np.argwhere(estimate.mean == estimate.mean.max())
    if altitudes_m is not None:
        peaks = np.column_stack([peaks[:, 1:], altitudes_m[peaks[:, 0]]])
    return peaks.mean(0)


def default_estimator(known: RadioMap | Site) -> str:
    """What "default" stands for. `filter-net` has learnt one propagation model and scale, and on a
    larger map its squares would miss whole streets.
    """
    if known.blocked.ndim == 3:
        return "volume-net"
    site = known.site if isinstance(known, RadioMap) else known
    is_urban = site.family == "urban" and site.cell_m == 1 and max(site.shape) <= MOST_FILTERED_SIDE
    return "filter-net" if is_urban and has_urban_scale(site) else "family-net"


def has_urban_scale(known: RadioMap | Site) -> bool:
    low, high = known.dbm_range
    return (round(low, 2), round(high, 2)) in (URBAN_DBM_RANGE, URBAN_GAIN_RANGE)


def fits_urban_net(known: RadioMap | Site) -> bool:
    """It has learnt what `filter-net` has, and on one grid."""
    return default_estimator(known) == "filter-net" and known.shape == (256, 256)


class EstimatorChoice:
    """A name, a folder or an object, which gives the estimator for each map.

    Named estimators are loaded at first use in each process, and are left out of pickles.
    """

    def __init__(self, choice: Any, device: str = "cpu") -> None:
        kinds = (["estimate"], ["belief"], ["reset", "update", "predict"])
        is_object = any(all(hasattr(choice, name) for name in kind) for kind in kinds)
        if isinstance(choice, type) or not (is_object or isinstance(choice, str | os.PathLike)):
            raise ValueError(
                "estimator must be a name, a folder, None, a belief, or an object with a method "
                f"estimate(blocked, cells, values), not {choice!r}."
            )
        if choice == "none":
            raise ValueError("For no estimator, pass None rather than 'none'.")
        self._choice, self._device = choice, device
        self._loaded: dict[str, Estimator] = {}

    def for_map(self, radio_map: RadioMap | Site) -> Any:
        """An estimator may hand volumes to another, which its `for_volumes` gives."""
        estimator = self._chosen(radio_map)
        other = radio_map.blocked.ndim == 3 and getattr(estimator, "for_volumes", None)
        return other() if other else estimator

    def _chosen(self, radio_map: RadioMap | Site) -> Any:
        if not isinstance(self._choice, str | os.PathLike):
            return self._choice
        name = (
            default_estimator(radio_map) if self._choice == "default" else os.fspath(self._choice)
        )
        if name not in self._loaded:
            self._loaded[name] = resolve_name(LOADER)(name, self._device)
        return self._loaded[name]

    def name_for(self, radio_map: RadioMap | Site) -> str:
        """What results record: for a network, its name and a digest of its weights."""
        estimator = self.for_map(radio_map)
        return str(getattr(estimator, "name", type(estimator).__name__))

    @property
    def recorded(self) -> str | None:
        """The choice as a file can hold it. An object has no name that would load it again."""
        if not isinstance(self._choice, str | os.PathLike):
            return None
        is_name = self._choice in resolve_name(NAMES)  # even if a folder is called the same
        return str(self._choice if is_name else Path(self._choice).expanduser().resolve())

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_loaded": {}}
