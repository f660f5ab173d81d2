"""Doing whatever a study still lacks, and then writing its report."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from rme_models import build_network
from rme_models.parallel.jobs import spread
from rme_models.reproduction.plan import all_cells
from rme_models.reproduction.report import claim_folder, write_report
from rme_models.reproduction.runner import ExperimentRunner, Job, drawing_for, trainings_for
from rme_models.reproduction.study import Study
from uavradio_env.arguments import checks
from uavradio_env.devices import choose_device
from uavradio_env.files.locks import claiming_folder
from uavradio_env.sampling.samplers import make_sampler

# Is given a stage's name, its jobs that are left, and an iterable that does one at each turn.
Progress = Callable[[str, Sequence[Job], Iterable[None]], Iterable[None]]


def reproduce(study: Study, progress: Progress = lambda stage, jobs, turns: turns) -> Path:
    """Run the study, or go on with it, and return the path of its HTML report."""
    checks.whole_number("seed", study.seed, 0)
    for sampler in study.samplers:
        make_sampler(sampler)
    for network in study.networks:
        build_network(network)
    if study.ray is None:
        choose_device(study.device)
    runner, cells = ExperimentRunner(study), all_cells(study)

    stages: dict[str, list[Job]] = {
        "Drawing flights": [drawing_for(cell.sampling, cell.maps) for cell in cells],
        "Training": [*trainings_for(cells)],
        "Scoring": list(cells),
    }
    paths = {stage: {runner.path(job): job for job in jobs} for stage, jobs in stages.items()}
    with claiming_folder(study.folder):
        claim_folder(study)
        for stage, job_of in paths.items():
            left = [job for path, job in job_of.items() if not path.exists()]
            wants_gpu = stage != "Drawing flights" and study.device != "cpu"
            for _ in progress(stage, left, spread(runner, left, study.ray, wants_gpu)):
                pass
        return write_report(runner)
