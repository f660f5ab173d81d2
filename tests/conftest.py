import functools
import gc
import os
from dataclasses import replace
from pathlib import Path

import pytest

# Tests run side by side, and numpy reads this when it is imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"
for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
    os.environ.pop(name, None)
gc.set_threshold(10_000)  # importing, compiling and plotting make millions of small objects

import numpy as np  # noqa: E402
from uavradio_cli.main import main  # noqa: E402

from tests.helpers import ROOT, small_map  # noqa: E402
from uavradio_env import open_maps, pack_maps  # noqa: E402
from uavradio_env.compiled import threads  # noqa: E402


def pytest_collection_modifyitems(items):
    """Two workers begin on a half each. One compiles the simulators, and the other the flight."""
    simulating = [item for item in items if item.path.parent.name == "simulation"]
    others = [item for item in items if item.path.parent.name != "simulation"]
    half = len(items) // 2
    items[:] = others[:half] + simulating + others[half:]


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk through all that has been imported


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("there is no CUDA device")


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("UAVRADIO_SHARED", ROOT.parent / "shared"))
    if not (folder / "radiomapseer").is_dir():
        pytest.skip(
            "RadioMapSeer's maps are absent: set UAVRADIO_SHARED to the folder that holds them"
        )
    return folder


@pytest.fixture(scope="session")
def radiomapseer_maps(shared):
    return list(open_maps(shared / "radiomapseer"))


@pytest.fixture(scope="session")
def urban_maps():
    return list(open_maps("urban", "test")[:4])


@pytest.fixture(scope="session")
def small_maps():
    return [small_map(seed, shape) for seed, shape in enumerate([(40, 56), (64, 30), (48, 48)])]


@pytest.fixture(scope="session")
def packed(tmp_path_factory):
    """Twenty small maps of as many layouts."""
    path = tmp_path_factory.mktemp("packed") / "small.h5"
    pack_maps([small_map(seed) for seed in range(20)], path)
    return path


@pytest.fixture(scope="session")
def located(tmp_path_factory):
    """Small maps whose transmitters are known."""
    maps = [small_map(seed) for seed in range(10)]
    path = tmp_path_factory.mktemp("located") / "maps.h5"
    peaks = [np.argwhere(one.signal == one.signal.max())[:1] for one in maps]
    pack_maps([replace(one, transmitters=at) for one, at in zip(maps, peaks, strict=True)], path)
    return path


@pytest.fixture
def uavradio(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, checks its exit status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        returned = main([*line.split(), *map(str, more)])
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.fixture(scope="session")
def policy_folder(tmp_path_factory, packed):
    folder = tmp_path_factory.mktemp("policy") / "ppo"
    tiny = "--steps 64 --envs 2 --steps-per-update 16 --batch-size 16 --evaluation-episodes 2"
    arguments = ["train-policy", *tiny.split(), "--samples", "4", "--maps", str(packed)]
    assert main([*arguments, "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def undrawn(monkeypatch):
    """Training leaves out its pictures and films, which take longer than a few steps do."""
    monkeypatch.setattr("rme_models.training.validation.Validation.draw", lambda *_: None)
    monkeypatch.setattr("agents.learning.trainer._show", lambda *_: None)


@pytest.fixture
def quick_accurate(monkeypatch):
    """Where its error does not matter, `accurate` draws few transmitters and asks one network."""
    for name in ("posterior.DRAWS", "volumes.estimator.DRAWS"):
        monkeypatch.setattr(f"rme_models.accurate.{name}", 8)
    monkeypatch.setattr("rme_models.accurate.learnt.SHARES", {"family-net": 1.0})


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr("agents.missions.route.EDITS", 1000)


@pytest.fixture
def three_threads(monkeypatch):
    """Kernels share their work among three threads, whatever the machine has."""
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr(threads.multiprocessing, "parent_process", lambda: None)
    monkeypatch.setattr(threads, "_pool", functools.cache(threads._pool.__wrapped__))
