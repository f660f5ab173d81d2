"""Steps a second in `train-policy` with its defaults, and where the time goes."""

import contextlib
import io
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agents.learning.algorithms import ALGORITHMS, DEFAULT
from agents.learning.profile import PARTS
from agents.learning.settings import PolicyTraining
from agents.learning.trainer import train_policy
from rme_models.run_folders import log

from .stepping import PEER, stepper
from .timing import rate_of

STEPS = ALGORITHMS[DEFAULT].usual["steps"]


def policy_rows(seconds: float, device: str) -> Iterator[tuple[str, ...]]:
    """Time a run from an empty pool. With the usual three seconds, it is the whole default run."""
    before = rate_of(stepper(PEER), seconds / 2)
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        began = time.perf_counter()
        train_policy(PolicyTraining(Path(out), steps=math.ceil(STEPS * seconds / 3), device=device))
        whole_s = time.perf_counter() - began
        rows = log.read_rows(Path(out, log.FILE))
    peer_rate, steps = (before + rate_of(stepper(PEER), seconds / 2)) / 2, int(rows[-1]["step"])
    updates_s = np.array([steps / len(rows) / float(row["steps_per_s"]) for row in rows])

    for name, spent in ("", updates_s.sum()), (", with set-up and checkpoints", whole_s):
        rate = steps / spent
        yield f"train-policy{name}", f"{rate:,.0f} steps/s", f"{rate / peer_rate:.3g} × CartPole"
    for part in PARTS:
        share = np.average([float(row[f"share/{part}"]) for row in rows], weights=updates_s)
        yield f"train-policy: the {part}", f"{share:.0%}", ""
