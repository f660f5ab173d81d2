"""Trains, draws and scores. Each result is a file named by a digest of what it depends on."""

import math
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rme_models import load_estimator
from rme_models.comparison.scores import score_estimators, ssim
from rme_models.comparison.surveys import SampledMap, Sampling
from rme_models.reproduction.held_out import open_test_sets
from rme_models.reproduction.plan import AERIAL, BOTH, Cell, Model, routes
from rme_models.reproduction.study import PAPER_NETWORKS, Study
from rme_models.run_folders import log
from rme_models.training.settings import EstimatorTraining
from rme_models.training.trainer import train_estimator
from uavradio_env import Estimator, draw_samples, open_maps, read_samples
from uavradio_env.arguments import naming
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.estimation.estimator import estimate_once
from uavradio_env.files.digests import code_digest, digest, maps_digest, package_digest
from uavradio_env.files.storage import read_record, write_json
from uavradio_env.maps.simulated import is_simulated

FORMAT, FORMAT_VERSION = "uavradio-study-result", 1
# For urban and aerial maps: the epochs, and the training maps of the dataset that they stand for.
EPOCHS = {False: (20, 28_040), True: (100, 50_000)}
CHECKPOINTS = 5


class Training(NamedTuple):
    model: Model
    aerial: bool


class Drawing(NamedTuple):
    sampler: str
    samples: int
    maps: str


Job = Training | Drawing | Cell


class ExperimentRunner:
    """Does the jobs of one study. Calling it with a job does that job and stores the result."""

    def __init__(self, study: Study) -> None:
        self.study, self.test_sets = study, open_test_sets(study)
        self._paths: dict[Job, Path] = {}
        self._sources = {False: study.urban, True: study.aerial}
        self._identities = {key: maps_digest(name) for key, name in self._sources.items()}
        self._code = package_digest("rme_models", "uavradio_env")
        self._sizes = {key: _size_of(name, key) for key, name in self._sources.items()}

    def __call__(self, job: Job) -> None:
        began, path = time.perf_counter(), self.path(job)
        result: dict[str, Any] = {}
        if isinstance(job, Training):
            machine: dict[str, Any] = {"device": self.study.device, "workers": self.study.workers}
            settings = EstimatorTraining(path.parent, **self.settings(job), **machine)
            train_estimator(settings, quiet=True)
        elif isinstance(job, Drawing):
            drawn = self.test_sets[job.maps].draw(job.sampler, job.samples)
            result["cells"] = [cells.tolist() for cells in drawn]
        else:
            result = self._score(job)
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "job": job}
        write_json(path, result | header | {"seconds": time.perf_counter() - began}, indent=None)

    def result(self, job: Job) -> dict[str, Any]:
        return read_record(self.path(job), FORMAT, FORMAT_VERSION, seconds=float)

    def path(self, job: Job) -> Path:
        if job not in self._paths:
            self._paths[job] = self.study.folder / self._place(job)
        return self._paths[job]

    def cells(self, sampling: Sampling, maps: str) -> np.ndarray:
        drawn = self.result(drawing_for(sampling, maps))["cells"]
        return np.array(drawn, np.int64).reshape(len(drawn), sampling.samples, 2)

    def sampled(self, sampling: Sampling, maps: str) -> Iterator[SampledMap]:
        return self.test_sets[maps].sampled(sampling, self.cells(sampling, maps))

    def estimator(self, model: Model, maps: str) -> Estimator:
        if model.trained_with:
            folder = self.path(Training(model, maps == AERIAL)).parent
            return load_estimator(folder, self.study.device, model.name)
        if naming.is_own(model.name):
            return naming.own("estimator", model.name)()
        return EstimatorChoice(model.name, self.study.device).for_map(self.test_sets[maps].read(0))

    def settings(self, job: Training) -> dict[str, Any]:
        """The settings of `train-rme` for this network."""
        sizes, name = self.study.sizes, job.model.name
        maps, side = self._sizes[job.aerial]
        epoch = math.ceil(maps / sizes.training["batch_size"])
        is_fast = name in ("filter-net", "family-net", "urban-net", "general-net")
        settings = {
            "network": name,
            "width": 1.0,
            "coarsen": 1 if is_fast else min(math.ceil(side / (sizes.network_side or side)), 16),
            "sample_mask": False,
            "maps": (self._sources[job.aerial],),
            "split": "train",
            "samplers": (job.model.trained_with,),
            "samples": (50, 50),
            "noise_db": 0.0,
            "steps": sizes.steps or EPOCHS[job.aerial][0] * epoch,
            "keep": "best",
            "seed": self.study.seed,
            **sizes.training,
            **(sizes.published if name in (*PAPER_NETWORKS, "radiownet") else {}),
            **sizes.by_network.get(name, {}),
            **(sizes.main if job.model.is_main and not job.aerial else {}),
        }
        every = max(settings["steps"] // CHECKPOINTS, 2) if sizes.steps else epoch
        return settings | {"checkpoint_every": every}

    def errors(self, job: Training) -> dict[str, float | None]:
        """A network's errors at its last step. Maps with no val split give no validation error."""
        last = log.read_rows(self.path(job).parent / log.FILE)[-1]
        logged = {key.split("/")[1]: float(last[key]) for key in last if key.startswith("rmse/")}
        return {"training_rmse": logged.get("train"), "validation_rmse": logged.get("val")}

    def _place(self, job: Job) -> str:
        """The result's path in the folder, which holds a digest of all that it depends on."""
        if isinstance(job, Training):
            code = code_digest("network", job.model.name)
            key = digest(self.settings(job), self._identities[job.aerial], code, self._code)
            label = re.sub(r"\W+", "-", f"{job.model.name}-{job.model.trained_with}")
            return f"networks/{label}-{key}/finished.json"
        if isinstance(job, Drawing):
            code, maps = code_digest("sampler", job.sampler), self.test_sets[job.maps]
            return f"flights/{digest(code, job.samples, maps.digest, self._code)}.json"
        if job.model.trained_with:
            model = self._place(Training(job.model, job.maps == AERIAL))
        elif naming.is_own(job.model.name):
            model = code_digest("estimator", job.model.name) + self._answer(job)
        else:  # a network's name carries a digest of its weights
            model = getattr(self.estimator(job.model, job.maps), "name", job.model.name)
        flights = self._place(drawing_for(job.sampling, job.maps))
        how = (job.swapped, job.sampling.noise_db, self._has_ssim(job))
        return f"scores/{digest(model, flights, *how)}.json"

    def _has_ssim(self, cell: Cell) -> bool:
        """SSIM costs as much as an estimate, and only Tables I and II show it."""
        return cell.model.is_main and cell.sampling in (*BOTH, *routes(self.study).values())

    def _answer(self, cell: Cell) -> str:
        """A digest of one estimate, which tells when the user's estimator has new weights."""
        truth = self.test_sets[cell.maps].read(0)
        cells = draw_samples("random", truth, seed=0)
        estimator = self.estimator(cell.model, cell.maps)
        mean = estimate_once(estimator, truth.site, cells, read_samples(truth, cells)).mean
        return digest(mean.round(4).tolist())

    def _score(self, cell: Cell) -> dict[str, Any]:
        estimators = {"": self.estimator(cell.model, cell.maps)}
        measures = [ssim] if self._has_ssim(cell) else []
        sampled = self.sampled(cell.sampling, cell.maps)
        if cell.swapped:  # far apart in the list, because neighbours may share a layout
            values = [one.values for one in self.sampled(cell.sampling, cell.maps)]
            others = np.roll(values, len(self.test_sets[cell.maps].maps) // 2, axis=0)
            sampled = (one._replace(values=v) for one, v in zip(sampled, others, strict=True))
        return dict(score_estimators(estimators, sampled, *measures)[""].columns)


def trainings_for(cells: list[Cell]) -> list[Training]:
    return [Training(one.model, one.maps == AERIAL) for one in cells if one.model.trained_with]


def drawing_for(sampling: Sampling, maps: str) -> Drawing:
    return Drawing(sampling.sampler, sampling.samples, maps)


def _size_of(name: str, aerial: bool) -> tuple[int, int]:
    """The maps in an epoch, and the longer side of the first."""
    maps = open_maps(name, "train")
    return EPOCHS[aerial][1] if is_simulated(name) else len(maps), max(maps[0].shape)
