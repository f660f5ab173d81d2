import shutil
import subprocess
import sys
import zipfile

import numba
import pytest

from tests.helpers import ROOT, run_python
from uavradio_env.compiled.jit import kernel

IGNORED = shutil.ignore_patterns("__pycache__")


def test_the_id_works_after_an_import_which_brings_no_torch(tmp_path):
    program = """
        import sys
        import gymnasium as gym
        import uavradio_env

        env = gym.make("UAVRadioMap-v0", estimator="kriging")
        env.reset(seed=0)
        env.step(13)
        print(sorted({"torch", "pygame", "agents"} & sys.modules.keys()))
    """
    assert run_python(program, tmp_path) == "[]\n"


def test_the_prefixed_id_needs_no_import_even_in_spawned_workers(tmp_path):
    program = """
        import gymnasium as gym

        def make():
            return gym.make("uavradio_env:UAVRadioMap-v0", estimator=None)

        if __name__ == "__main__":
            envs = gym.vector.AsyncVectorEnv([make], context="spawn")
            print(envs.reset(seed=0)[1]["samples_left"])
            envs.close()
    """
    assert run_python(program, tmp_path) == "[50]\n"


def test_the_environment_steps_beside_foreign_agents_and_scripts_packages(tmp_path):
    for name in ("agents", "scripts"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise RuntimeError('not ours')")
    program = """
        import gymnasium as gym

        env = gym.make("uavradio_env:UAVRadioMap-v0")
        env.reset(seed=0)
        print(env.step(13)[4]["rmse"] > 0)
    """
    assert run_python(program, tmp_path) == "True\n"


def test_the_wheel_holds_every_module_and_the_weights_but_no_scripts_package(tmp_path):
    packages = {name: name for name in ("uavradio_env", "rme_models", "agents")}
    packages["scripts"] = "uavradio_cli"
    for name in packages:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=IGNORED)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"{installed}/{path.relative_to(tmp_path / name).as_posix()}"
        for name, installed in packages.items()
        for path in (tmp_path / name).rglob("*.*")
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    built = next((tmp_path / "dist").glob("*.whl"))
    assert built.stat().st_size < 35e6
    with zipfile.ZipFile(built) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
    assert "rme_models/weights/urban-net/weights.safetensors" in expected


def test_it_runs_where_numba_can_write_no_cache(tmp_path):
    package = shutil.copytree(ROOT / "uavradio_env", tmp_path / "uavradio_env", ignore=IGNORED)
    # A file in a folder's place stops even root from writing there.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    program = """
        from uavradio_env.flight.moves import right_angles

        print(right_angles(0, 1), right_angles.stats.cache_path)
    """
    nowhere = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": None, "NUMBA_CACHE_DIR": None}
    assert run_python(program, tmp_path, **nowhere) == "2 None\n"


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("bytes_left", [0, 100])
def test_a_cache_file_that_is_cut_off_is_compiled_again(damaged, bytes_left, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def hits_of_a_fresh_kernel():
        compiled = kernel(lambda number: number + 1)
        assert compiled(1) == 2
        return len(compiled.stats.cache_hits)

    hits_of_a_fresh_kernel()
    (file,) = tmp_path.rglob(damaged)
    file.write_bytes(file.read_bytes()[:bytes_left])
    assert [hits_of_a_fresh_kernel() for _ in range(2)] == [0, 1]


def test_the_commands_help_imports_nothing_heavy(tmp_path):
    program = """
        import contextlib, sys
        from uavradio_cli.main import main

        with contextlib.suppress(SystemExit):
            main(["--help"])
        print(sorted({"torch", "numba", "numpy"} & sys.modules.keys()))
    """
    printed = run_python(program, tmp_path)
    assert "train-policy" in printed
    assert printed.endswith("[]\n")
