"""Seeds for runs, and for the global generators that users' agents often draw from."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


def independent_seed(seed: int, stage: int) -> int:
    """A 31-bit seed for one stage of a run. Environment i of a batch adds i to its seed, so runs
    with neighbouring seeds would otherwise fly the same episodes."""
    return int(np.random.SeedSequence(seed, spawn_key=[stage]).generate_state(1)[0] >> 1)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and any imported torch, within a block."""
    short = int(np.random.SeedSequence(seed).generate_state(1)[0])
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(short)
        np.random.seed(short)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count() * torch.cuda.is_initialized())
            restore.enter_context(torch.random.fork_rng(gpus))
            torch.default_generator.manual_seed(short)
            for gpu in gpus:
                torch.cuda.default_generators[gpu].manual_seed(short)
        yield
