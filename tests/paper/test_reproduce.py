import dataclasses
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import tyro

import rme_models
from rme_models.comparison.scores import Scores
from rme_models.registry import SHIPPED_FOLDER
from rme_models.reproduction import claims
from rme_models.reproduction.held_out import open_test_sets
from rme_models.reproduction.plan import ALSO, BOTH, RANDOM, URBAN, Cell, Model, all_cells, trained
from rme_models.reproduction.runner import ExperimentRunner, Training, drawing_for
from rme_models.reproduction.study import Study
from rme_models.training.settings import EstimatorTraining
from tests.helpers import small_map
from uavradio_env import open_maps, pack_maps
from uavradio_env.files.locks import claiming_folder

OWN_CODE = """
import numpy as np, torch
from uavradio_env import Estimate

def network():
    return torch.nn.Conv2d(2, 1, 3, padding=1)

def first_cells(site, count, rng):
    return np.argwhere(~site.blocked)[:count]

class Zero:
    def estimate(self, blocked, cells, values):
        return Estimate(np.zeros(blocked.shape))
"""


@pytest.mark.usefixtures("undrawn")
def test_the_smoke_preset_resumes_and_takes_a_users_own_methods(uavradio, monkeypatch, tmp_path):
    do, done = ExperimentRunner.__call__, []

    def stop_once(self, job):
        if isinstance(job, Training) and done.count(Training) == 3 and None not in done:
            done.append(None)
            raise KeyboardInterrupt
        do(self, job)
        done.append(type(job))

    monkeypatch.setattr(ExperimentRunner, "__call__", stop_once)
    uavradio("reproduce --preset smoke", status=130)
    assert "Drawing flights: none to do\nTraining: 13 to do" in uavradio("reproduce --preset smoke")
    folder = Path("runs/paper-smoke")
    page = (folder / "report.html").read_text()
    assert page.count('src="data:image/png') == 8
    assert not re.search(r'(src|href)="(?!data:|#)', page)

    monkeypatch.setattr("rme_models.reproduction.report.save_figure", lambda *_: None)
    monkeypatch.syspath_prepend(tmp_path)
    Path("lab.py").write_text(OWN_CODE)
    line = "reproduce --preset smoke --networks lab:network --samplers lab:first_cells"
    line += " --estimators lab:Zero"
    assert "other settings" in uavradio(line, status=1)
    assert "Training: 2 to do\nScoring: 10 to do" in uavradio(line, "--overwrite")

    report = json.loads((folder / "report.json").read_text())
    rows = {
        key: part["tables"][0]["rows"] for key, part in report["sections"].items() if "tab" in key
    }
    assert "Random → lab:first_cells" in [row[0] for row in rows["table-2"]]
    models = {name: entries for name, *entries in rows["table-3"]}
    assert models["radioformer"][0]["paper"] == 0.0186
    assert models["lab:network"][0]["paper"] is None
    controls = {name: one for name, one, _ in report["sections"]["controls"]["tables"][0]["rows"]}
    assert controls["lab:network"]["value"] != models["lab:network"][0]["value"]
    signals = [m.signal for m in open_maps("urban", "test").spread(2)]
    assert models["lab:Zero"][0]["value"] == pytest.approx(np.sqrt(np.mean(np.square(signals))))
    assert all(one["training_rmse"] and one["validation_rmse"] for one in report["networks"])
    inequalities = [verdicts for claim, verdicts in report["claims"].items() if "inequ" in claim]
    assert [one[URBAN]["verdict"] for one in inequalities] == ["held", "held"]


def test_a_result_is_never_shared_between_settings(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    maps, code = tmp_path / "maps.h5", tmp_path / "changing.py"
    pack_maps([small_map(seed) for seed in range(10)], maps)
    code.write_text(OWN_CODE)
    study = Study("smoke", tmp_path, urban=str(maps))
    cell = Cell(trained(RANDOM, "changing:network"), RANDOM, URBAN)

    def path(**changes):
        return ExperimentRunner(dataclasses.replace(study, **changes)).path(cell)

    paths = [path(), path(seed=1), path(preset="cpu"), path(preset="paper")]
    assert path(device="cpu", workers=2, aerial=str(maps)) == paths[0]
    code.write_text(OWN_CODE.replace("3, padding=1", "1"))
    paths.append(path())
    pack_maps([small_map(seed, (41, 56)) for seed in range(10)], maps, overwrite=True)
    paths.append(path())
    assert len(set(paths)) == len(paths)
    study = dataclasses.replace(study, preset="cpu")
    assert len(set(map(ExperimentRunner(study).path, all_cells(study)))) == len(all_cells(study))


def test_an_edit_to_the_package_makes_every_result_stale(tmp_path, monkeypatch):
    study = Study("smoke", tmp_path)

    def paths():
        runner = ExperimentRunner(study)
        kriging = Cell(Model("kriging"), RANDOM, URBAN)
        jobs = (Training(trained(RANDOM), False), drawing_for(RANDOM, URBAN), kriging)
        return set(map(runner.path, jobs))

    monkeypatch.setattr("rme_models.__path__", [str(tmp_path), *rme_models.__path__])
    (tmp_path / "metrics.py").write_text("WINDOW = 11")
    before = paths()
    assert paths() == before
    (tmp_path / "metrics.py").write_text("WINDOW = 7")
    assert paths().isdisjoint(before)


def test_figure_6_trains_alike_and_the_shipped_radiounets_began_as_table_is():
    runner = ExperimentRunner(Study("cpu"))
    steps = {
        runner.settings(Training(cell.model, False))["steps"]
        for cell in all_cells(runner.study)
        if cell.model.name == "radiounet" and not cell.model.is_main
    }
    assert len(steps) == 1
    for sampling in BOTH:
        config = SHIPPED_FOLDER / f"radiounet-{sampling.sampler}" / "config.json"
        wanted = json.loads(json.dumps(runner.settings(Training(trained(sampling), False))))
        line = json.loads(config.read_text())["started_from"]["command"]
        began = vars(tyro.cli(EstimatorTraining, args=shlex.split(line)[2:]))
        assert wanted.items() <= json.loads(json.dumps(began, default=str)).items()


def test_a_second_study_in_one_folder_is_refused(uavradio):
    with claiming_folder(Path("runs/paper-smoke")):
        assert "Another run" in uavradio("reproduce --preset smoke", status=1)


def test_the_paper_preset_is_full_size():
    settings = ExperimentRunner(Study("paper")).settings(Training(trained(RANDOM, "pmnet"), False))
    assert (settings["width"], settings["coarsen"], settings["optimiser"]) == (1, 1, "adamw")
    assert settings["steps"] * settings["batch_size"] == pytest.approx(20 * 28_040, rel=0.002)


def test_extra_test_maps_leave_out_the_layouts_that_are_trained_on(packed):
    sets = open_test_sets(Study("cpu", urban=str(packed), also_test=str(packed)))
    assert set(sets[ALSO].layouts) == {m.layout for m in open_maps(packed, "test")}


def test_a_verdict_needs_the_whole_interval():
    noise = np.append(0, np.random.default_rng(0).normal(size=2000))
    clear, close, wrong = ((noise, 2 * noise + lead) for lead in (3, 1, -3))

    def judged(**comparisons):
        return claims.judge(("claim", name, *both) for name, both in comparisons.items())["claim"]

    assert judged(a=clear) == {"verdict": "held", "exceptions": []}
    assert judged(a=clear, b=close)["verdict"] == "unclear"
    assert judged(b=close, c=wrong)["verdict"] == "did not hold"
    assert judged(c=wrong, b=close)["verdict"] == "did not hold"
    one_layout = (Scores({}, ["only"] * 2).mean(values) for values in ([1, 1], [5, 5]))
    assert judged(a=one_layout)["verdict"] == "unclear"


@pytest.mark.parametrize("wrong", ["--preset gpu", "--networks unett", "--samplers lost:f"])
def test_mistakes_are_reported_before_any_work(uavradio, wrong):
    assert wrong.split()[1] in uavradio("reproduce", *wrong.split(), status=1)
    assert not Path("runs").exists()
