"""The evidence for rivals that assume no constant: a + b × a shape, plus a Gaussian process.

The shape is a transmitter's field among the buildings, its field in the open, or nothing. `a` takes
up an unknown power, `b` an unknown path-loss exponent, and the process whatever else there is.
"""

import itertools

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import gammaln, logsumexp

from rme_models.accurate.hypothesis import LocatingSamples
from rme_models.conditioning import Conditional
from uavradio_env.simulation.map_physics.dominant_path import level_in_sight

LENGTHS = (1 / 16, 1 / 4, 1)  # as shares of the map's longer side
NUGGETS = (1e-3, 0.03, 0.3, 3.0)  # as shares of the process's variance
SLOPE_STD, LEAST_SLOPE = 0.5, 0.1  # of b, round 1
LEVEL_SPAN = 0.5  # of the flat prior of a
PRIOR_VARIANCE, PRIOR_SAMPLES = 0.02**2, 1  # of the process, and how many samples that is worth
TEMPERING = 0.4  # no shape is the true one
LATTICE = 86  # places along the map's longer side
OPEN_LATTICE, OPEN_MARGIN = 72, 0.5


def log_evidences(samples: LocatingSamples) -> list[float]:
    """Of the best fit among the buildings, in the open and with no shape."""
    cells, values, side = samples.cells, samples.values, max(samples.scene.shape)
    kernels = [np.exp(cdist(cells, cells) / (-share * side)) for share in LENGTHS]
    return [
        max(_log_evidence(values, shapes, *one) for one in itertools.product(kernels, NUGGETS))
        for shapes in (_in_town(samples), _in_the_open(samples), np.zeros((len(cells), 1)))
    ]


def _log_evidence(
    values: np.ndarray, shapes: np.ndarray, kernel: np.ndarray, nugget: float
) -> float:
    """Over (n, m) shapes of m places, with a, b and the process's variance σ² integrated out."""
    whitening, log_jacobian = Conditional(kernel, nugget).whitening_without_level()
    signal, whitened = whitening @ values, whitening.astype(np.float32) @ shapes
    power = np.einsum("ij,ij->j", whitened, whitened).astype(float) + 1e-12
    overlap = signal.astype(np.float32) @ whitened

    contrasts = len(values) - 1
    dof = contrasts + PRIOR_SAMPLES
    prior_squares = PRIOR_SAMPLES * PRIOR_VARIANCE / (1 + nugget)
    least_squares = np.maximum(signal @ signal - overlap**2 / power, 0)
    ridge = (least_squares + prior_squares) / dof / SLOPE_STD**2
    slopes = np.maximum((overlap + ridge) / (power + ridge), LEAST_SLOPE)
    squares = signal @ signal - 2 * slopes * overlap + slopes**2 * power
    squares = np.maximum(squares, 0) + ridge * (slopes - 1) ** 2 + prior_squares

    constant = gammaln(dof / 2) - gammaln(PRIOR_SAMPLES / 2) - contrasts / 2 * np.log(np.pi)
    constant += PRIOR_SAMPLES / 2 * np.log(prior_squares) + log_jacobian - np.log(LEVEL_SPAN)
    fit = constant - dof / 2 * np.log(squares) - np.log1p(power / ridge) / 2
    return float(logsumexp(TEMPERING * fit) - np.log(len(fit))) / TEMPERING


def _in_town(samples: LocatingSamples) -> np.ndarray:
    """The propagation model's levels, from open cells on a lattice."""
    places = np.argwhere(~samples.scene.walls)
    on_lattice = (places % -(-max(samples.scene.shape) // LATTICE) == 0).all(1)
    return samples.levels_from(places[on_lattice] if on_lattice.any() else places)


def _in_the_open(samples: LocatingSamples) -> np.ndarray:
    """Log-distance path loss, from squares that reach beyond the map's edges."""
    shape = samples.scene.shape
    margin = round(OPEN_MARGIN * max(shape))
    step = -(-(max(shape) + 2 * margin) // OPEN_LATTICE)
    rows, cols = (slice(-margin, side + margin, step) for side in shape)
    places = np.mgrid[rows, cols].reshape(2, -1).T
    return level_in_sight(np.hypot(cdist(samples.cells, places), step / 2))
