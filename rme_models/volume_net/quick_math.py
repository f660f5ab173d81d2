"""A logarithm and an exponential, in forms that the compiler turns into vector code."""

import math

import numpy as np

from uavradio_env.compiled.jit import inlined

f32 = np.float32


@inlined
def quick_log(value: f32) -> f32:
    """To within 0.001."""
    bits = f32(value).view(np.int32)
    fraction = f32(np.int32(bits & 0x7FFFFF)) * f32(2**-23)
    bend = fraction * (f32(1) - fraction) * (f32(0.2935) - f32(0.1086) * fraction)
    return f32(np.int32(bits - 0x3F800000)) * f32(math.log(2) / 2**23) + bend


@inlined
def quick_log10(value: f32) -> f32:
    return quick_log(value) * f32(1 / math.log(10))


@inlined
def quick_exp(value: f32) -> f32:
    """To within 0.03%, from -80 to 80."""
    octaves = value * f32(1 / math.log(2))
    whole = np.floor(octaves)
    part = octaves - whole
    rest = f32(1) + part * (f32(0.69583) + part * (f32(0.22500) + part * f32(0.07917)))
    return np.int32((np.int32(whole) + 127) << 23).view(f32) * rest
