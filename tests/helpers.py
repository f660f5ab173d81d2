import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import gymnasium as gym
import numpy as np

from rme_models.registry import ESTIMATORS
from uavradio_env import ENV_ID, Estimate, RadioMap, RadioVolume

# On small maps "accurate" runs "accurate-family", which is slow, and the RadioUNets refuse them.
MAP_ESTIMATORS = [
    name for name in ESTIMATORS if not re.search("volume|accurate-family|radiounet|unmasked", name)
]
ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests" / "formats" / "v1"


def small_map(seed=0, shape=(40, 56)):
    """A few boxes and one peak, whose values survive 8 bits."""
    rng = np.random.default_rng(seed)
    blocked = np.zeros(shape, bool)
    for row, col in rng.integers(shape, size=(5, 2)):
        blocked[row : row + 6, col : col + 5] = True
    distance = np.hypot(*(np.indices(shape) - rng.integers(shape)[:, None, None]))
    grey = (230 - 40 * np.log1p(distance)).astype(np.uint8) * ~blocked
    return RadioMap(grey, blocked, layout=f"small-{seed}")


def small_volume(seed=0, shape=(24, 30), altitudes_m=(10, 18, 40), cell_m=4.0):
    """Boxes of several heights, and a signal that falls away from a mast."""
    rng, heights_m = np.random.default_rng(seed), np.zeros(shape)
    for row, col in rng.integers(shape, size=(8, 2)):
        heights_m[row : row + 5, col : col + 4] = rng.uniform(3, 45)
    mast = np.array([*rng.integers(shape), 12])
    level_m = cell_m * np.hypot(*(np.indices(shape) - mast[:2, None, None]))
    distance_m = np.hypot(level_m, np.subtract(altitudes_m, mast[2])[:, None, None])
    known = {"heights_m": heights_m, "altitudes_m": altitudes_m, "transmitters": [mast]}
    return RadioVolume(0.9 - 0.1 * np.log1p(distance_m), cell_m=cell_m, **known)


def maps_for(env_id, maps):
    """These maps, or for the id that needs them, volumes of several sizes and layers."""
    if "3D" not in env_id:
        return maps
    return [
        small_volume(),
        small_volume(1, (70, 20), (25,)),
        small_volume(2, (20, 40), range(8, 60, 9)),
    ]


def drawn_map(*rows, **attributes):
    """A map from text, with # for a building. Every free cell holds a different value."""
    blocked = np.array([[cell == "#" for cell in row] for row in rows])
    signal = np.linspace(0.2, 0.9, blocked.size).reshape(blocked.shape) * ~blocked
    return RadioMap(signal, blocked, **attributes)


def bare_env(maps, env_id=ENV_ID, **arguments):
    return gym.make(env_id, maps=maps, **({"estimator": None} | arguments))


class MeanEstimator:
    """A user's own estimator, which counts its calls."""

    def __init__(self):
        self.calls = 0

    def estimate(self, blocked, cells, values):
        self.calls += 1
        return Estimate(np.full(blocked.shape, values.mean() if len(values) else 0.5, np.float32))


def random_actions(seed, *shape, count=48):
    return np.random.default_rng(seed).integers(count, size=shape)


def fly_randomly(env, seed=0, options=None):
    """The results of reset and of every step of one episode."""
    results, rng = [env.reset(seed=seed, options=options)], np.random.default_rng(0)
    while len(results) == 1 or not results[-1][2]:
        results.append(env.step(rng.integers(env.action_space.n)))
    return results


def assert_same(one, other, atol=0.0):
    if isinstance(one, dict):
        assert one.keys() == other.keys()
        for key in one:
            assert_same(one[key], other[key], atol)
    elif isinstance(one, list | tuple):
        for pair in zip(one, other, strict=True):
            assert_same(*pair, atol)
    elif np.asarray(one).dtype.kind in "biuf":
        # A rounding error may tip a pixel to the next grey level.
        tolerance = 1 if atol and np.asarray(one).dtype == np.uint8 else atol
        np.testing.assert_allclose(np.float64(one), np.float64(other), rtol=0, atol=tolerance)
    else:
        assert one == other


def run_python(code, cwd, **environment):
    """Run a program in a fresh interpreter, and return what it printed."""
    script = Path(cwd) / "program.py"
    script.write_text(textwrap.dedent(code))
    done = subprocess.run(
        [sys.executable, script],
        cwd=cwd,
        env={key: value for key, value in (os.environ | environment).items() if value is not None},
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
