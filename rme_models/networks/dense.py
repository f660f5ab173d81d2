"""A `Perceptron`'s arithmetic for kernels, on one row of inputs at a time. It needs no torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from uavradio_env.compiled.jit import kernel

Layers = tuple[np.ndarray, ...]  # each is float32 (inputs + 1, outputs), with the bias last


def dense_layers(weights: Mapping[str, Any], name: str) -> Layers:
    """The layers of the perceptron of this name, from a network's `state_dict` on the CPU."""
    hidden = sum(key.startswith(f"{name}.hidden.") for key in weights) // 2
    layers = [*(f"{name}.hidden.{number}" for number in range(hidden)), f"{name}.head"]
    parts = ([np.asarray(weights[f"{one}.weight"]).T, weights[f"{one}.bias"]] for one in layers)
    return tuple(np.ascontiguousarray(np.vstack(part), np.float32) for part in parts)


@kernel
def forward(layers: Layers, inputs: np.ndarray) -> np.ndarray:
    """The outputs for one contiguous float32 row of inputs."""
    for number in range(len(layers)):
        layer = layers[number]
        outputs = layer[-1].copy()
        for index in range(len(inputs)):
            value, weights = inputs[index], layer[index]
            if value > 0 or number == 0:  # this is the ReLU
                for output in range(len(outputs)):
                    outputs[output] += value * weights[output]
        inputs = outputs
    return inputs
