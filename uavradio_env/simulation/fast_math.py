"""The two functions on which the propagation model would otherwise spend most of its time."""

import math

import numpy as np

from uavradio_env.jit import kernel


@kernel
def angle(y: float, x: float) -> float:
    """atan2(y, x) for y >= 0, to 1e-4 rad."""
    ratio = min(y, abs(x)) / max(y, abs(x), 1e-12)
    square = ratio * ratio
    result = ratio * (0.999215 + square * (-0.3211819 + square * (0.1462766 - square * 0.0389929)))
    result = math.pi / 2 - result if y > abs(x) else result
    return math.pi - result if x < 0 else result


@kernel
def decades(length_m: float) -> float:
    """log10 of a length of at least 1 m, in single precision."""
    return math.log(np.float32(max(length_m, 1.0))) * (1 / math.log(10))
