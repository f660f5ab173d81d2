"""Examples a second in `train-rme`, and how much of the time the device waits for them."""

import os
import time
from collections.abc import Iterator
from typing import Any

from rme_models.parallel.distributed import join_processes
from rme_models.training.data import open_flights
from rme_models.training.learner import Learner
from rme_models.training.settings import EstimatorTraining

ON_A_GPU = {"batch_size": 256, "flights_per_map": 16}
MOST_WORKERS = 24
WARM_UP_STEPS = 20


def training_rows(seconds: float, device: str) -> Iterator[tuple[str, ...]]:
    """Time the default training for `seconds`. On a GPU, it is also timed with torch.compile."""
    workers = min(os.cpu_count() or 1, MOST_WORKERS)
    for compiled in (False,) if device == "cpu" else (False, True):
        sizes: dict[str, Any] = {} if device == "cpu" else ON_A_GPU | {"workers": workers}
        settings = EstimatorTraining(steps=10**6, compile=compiled, **sizes)
        with join_processes(device) as context:
            learner = Learner(settings, open_flights(settings)[0], context)
            batches = enumerate(learner.batches(0), 1)
            for _ in range(WARM_UP_STEPS):  # they compile, and start the workers
                learner.learn(*next(batches)).item()
            examples, waited, began = 0, 0.0, time.perf_counter()
            while (asked := time.perf_counter()) < began + seconds:
                step, batch = next(batches)
                waited += time.perf_counter() - asked
                learner.learn(step, batch).item()
                examples += settings.batch_size
        name = f"train-rme, batches of {settings.batch_size}" + ", compiled" * compiled
        spent = asked - began
        yield name, f"{examples / spent:,.0f} examples/s", f"{waited / spent:.0%} waiting for data"
