"""A `Perceptron`'s arithmetic for kernels, on one row of inputs at a time. It needs no torch."""

from collections.abc import Mapping
from itertools import pairwise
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


def has_widths(weights: Mapping[str, Any], name: str, widths: tuple[int, ...]) -> bool:
    """Whether the weights hold a perceptron of this name and these widths, from its inputs on."""
    wanted = [(inputs + 1, outputs) for inputs, outputs in pairwise(widths)]
    try:
        return [layer.shape for layer in dense_layers(weights, name)] == wanted
    except (KeyError, ValueError):
        return False


@kernel
def forward(layers: Layers, inputs: np.ndarray) -> np.ndarray:
    """The outputs for one contiguous float32 row of inputs. An input of 0 costs nothing."""
    for number in range(len(layers)):
        layer, count = layers[number], 0
        used, values = np.zeros(len(inputs) + 4, np.uint32), np.zeros(len(inputs) + 4, np.float32)
        for index in range(len(inputs)):
            used[count], values[count] = index, inputs[index]
            count += inputs[index] > 0 if number else inputs[index] != 0  # the first is the ReLU
        values[count], outputs = 0, layer[-1].copy()
        for k in range(0, count, 4):  # four at a time, since storing takes longer than adding
            w0, w1, w2, w3 = values[k], values[k + 1], values[k + 2], values[k + 3]
            k0, k1, k2, k3 = used[k], used[k + 1], used[k + 2], used[k + 3]
            for j in range(len(outputs)):
                first = w0 * layer[k0, j] + w1 * layer[k1, j]
                outputs[j] += first + (w2 * layer[k2, j] + w3 * layer[k3, j])
        inputs = outputs
    return inputs
