"""Approximate functions, on which kernels would otherwise spend most of their time.

They call no library, so the compiler can turn loops over them into vector code.
"""

import math

import numpy as np

from uavradio_env.compiled.jit import inlined

f32 = np.float32
# For a float32's bits as a whole number, its log is LOG_OF_NO_BITS + LOG_PER_BIT × bits, to 0.03.
LOG_OF_NO_BITS, LOG_PER_BIT = -87.99, math.log(2) / 2**23


@inlined
def angle(y: float, x: float) -> float:
    """atan2(y, x) for y >= 0, to 1e-4 rad."""
    ratio = min(y, abs(x)) / max(y, abs(x), 1e-12)
    square = ratio * ratio
    result = ratio * (0.999215 + square * (-0.3211819 + square * (0.1462766 - square * 0.0389929)))
    result = math.pi / 2 - result if y > abs(x) else result
    return math.pi - result if x < 0 else result


@inlined
def decades(length_m: float) -> float:
    """log10 of a length of at least 1 m, to 1e-5."""
    bits = np.float32(max(length_m, 1.0)).view(np.int32)
    mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
    ratio = (mantissa - math.sqrt(2)) / (mantissa + math.sqrt(2))
    atanh = ratio * (1 + ratio * ratio * (1 / 3 + ratio * ratio / 5))
    return ((bits >> 23) - 126.5) * math.log10(2) + atanh * (2 / math.log(10))


@inlined
def quick_log(value: f32) -> f32:
    """The natural logarithm of a positive number, to within 0.001."""
    bits = f32(value).view(np.int32)
    fraction = f32(np.int32(bits & 0x7FFFFF)) * f32(2**-23)
    bend = fraction * (f32(1) - fraction) * (f32(0.2935) - f32(0.1086) * fraction)
    return f32(np.int32(bits - 0x3F800000)) * f32(LOG_PER_BIT) + bend


@inlined
def quick_log10(value: f32) -> f32:
    """log10 of a positive number, to within 0.0005. It is quicker than `decades`."""
    return quick_log(value) * f32(1 / math.log(10))


@inlined
def quick_exp(value: f32) -> f32:
    """exp of a number from -80 to 80, to within 0.03%."""
    octaves = value * f32(1 / math.log(2))
    whole = np.floor(octaves)
    part = octaves - whole
    rest = f32(1) + part * (f32(0.69583) + part * (f32(0.22500) + part * f32(0.07917)))
    return np.int32((np.int32(whole) + 127) << 23).view(f32) * rest
