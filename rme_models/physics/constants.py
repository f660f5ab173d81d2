"""The constants of `accurate` that `uavradio fit-accurate` fits, and their file.

Levels, errors and depths of shadow are on the [0, 1] scale. All but the gates' are positive, and
their defaults are the round numbers from which a fit starts.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rme_models.registry import SHIPPED_FOLDER
from uavradio_env.files.storage import read_record, write_json

FORMAT, FORMAT_VERSION = "uavradio-constants", 1
SHIPPED_FILE = SHIPPED_FOLDER / "accurate" / "constants.json"


class Errors(NamedTuple):
    """The covariance of the propagation model's errors in shadow: see `errors.py`."""

    ground: float = 0.004
    ground_growth: float = 0.2
    wall_growth: float = 1.5
    roof: float = 0.035
    roof_rivalry: float = 0.04
    nugget_share: float = 0.06
    least: float = 0.004
    ground_m: float = 200.0
    ground_depth: float = 0.2
    ground_rad: float = 1.5
    roof_m: float = 300.0
    roof_depth: float = 0.6


class Likelihood(NamedTuple):
    """What samples say of the transmitter: see `likelihood.py`."""

    tempering: float = 0.3
    tempering_decay: float = 0.3
    roof_lag: float = 0.02
    shadow_loss: float = 0.002
    sight_error: float = 0.001
    mistaken_prob: float = 0.02
    scale_samples: float = 5.0
    clearance_m: float = 1.0


class Rescoring(NamedTuple):
    """The importance weights of the transmitters that were drawn: see `ensemble.py`."""

    surface_share: float = 0.6
    gain: float = 0.5
    roof_factor: float = 0.8


class Correction(NamedTuple):
    """How the ensemble's mean is blurred and kriged: see `correction.py`."""

    blur_share: float = 0.8
    edge_nugget: float = 1.0
    between_nugget: float = 0.3
    between_share: float = 0.1
    surface_doubt: float = 0.3
    outlier_share: float = 0.05


class Spread(NamedTuple):
    """The stated variance is the sum of these times four parts: see `correction.py`."""

    between: float = 1.0
    unexplained: float = 0.7
    edges: float = 1.0
    least: float = 2e-6


class Gate(NamedTuple):
    """The features of `gate.py`, or their weights in one logit."""

    constant: float = 0.0
    samples: float = 0.0
    usual_grid: float = 0.0
    large_squares: float = 0.0
    calibrated: float = 0.0
    shadowed: float = 0.0
    in_town: float = 0.0
    in_the_open: float = 0.0
    lead: float = 0.0
    mean_level: float = 0.0
    power_offset: float = 0.0
    typical_error: float = 0.0


class Constants(NamedTuple):
    """All the constants, in the eight groups that their file has."""

    likelihood: Likelihood = Likelihood()
    likelihood_errors: Errors = Errors()
    rescoring: Rescoring = Rescoring()
    correction: Correction = Correction()
    correction_errors: Errors = Errors()
    spread: Spread = Spread()
    calibrated_gate: Gate = Gate()
    shadowed_gate: Gate = Gate()


@cache
def shipped_constants() -> Constants:
    return read_constants(SHIPPED_FILE)


def read_constants(path: str | Path) -> Constants:
    """Reads the constants from a JSON file that `uavradio fit-accurate` wrote."""
    kinds: dict[str, type] = dict.fromkeys(Constants._fields, dict)
    record, groups = read_record(Path(path), FORMAT, FORMAT_VERSION, **kinds), []
    for name, group in Constants()._asdict().items():
        least = -math.inf if isinstance(group, Gate) else 0
        for key in group._fields:
            value = record[name].get(key)
            if not (isinstance(value, int | float) and least < value < math.inf):
                raise ValueError(f"{path} has no proper {name}.{key}. Undo any edit, or fit again.")
        groups.append(group._make(record[name][key] for key in group._fields))
    return Constants._make(groups)


def write_constants(path: Path, constants: Constants, **provenance: Any) -> None:
    """Writes the constants to four digits, after the `provenance` that says how they were made."""
    groups = {
        name: {key: float(f"{value:.4g}") for key, value in group._asdict().items()}
        for name, group in constants._asdict().items()
    }
    write_json(path, {"format": FORMAT, "format_version": FORMAT_VERSION} | provenance | groups)
