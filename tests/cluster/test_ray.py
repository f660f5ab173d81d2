import json
import os
import signal
from functools import partial
from pathlib import Path

import pytest

from agents import collection, make_agent
from agents.evaluation import Outcome, fly_trials
from agents.trials import fixed_trials
from rme_models.parallel.jobs import spread
from rme_models.reproduction import running
from rme_models.reproduction.plan import RANDOM, ST_TBS, URBAN, Cell, trained
from rme_models.reproduction.study import Study
from tests.helpers import assert_same
from uavradio_env.rollouts import Rollouts


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two workers on the loopback address."""
    home = tmp_path_factory.mktemp("home")
    # Without this file Ray asks the clouds' metadata addresses where it is, statistics or none.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # also keeps Linux to loopback
        import ray

        context = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=10**8)
        address = context.address_info["gcs_address"]
        assert address.startswith("127.0.0.1:")
        yield address
        ray.shutdown()


def test_a_cluster_gives_one_processs_results_though_a_worker_is_killed(
    cluster, uavradio, packed, tmp_path, monkeypatch
):
    def die_once_at(seed, fatal_seed, marker):
        with (tmp_path / "workers").open("a") as file:
            print(os.getpid(), file=file)
        if seed == fatal_seed and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def spread_mortally(record, jobs, address, *_):
        def mortal(trials):
            die_once_at(trials[0].seed, 16, tmp_path / "killed-collecting")
            return record(trials)

        return spread(mortal, jobs, address)

    line = "collect --agent random --episodes 40 --samples 5 --noise-db 1 --estimator gp --maps"
    uavradio(line, packed, "--out", "alone.h5")
    monkeypatch.setattr(collection, "spread", spread_mortally)
    uavradio(line, packed, "--out", "spread.h5", "--ray", cluster)
    alone, together = (
        [(e.actions, e.rewards, e.values, e.infos) for e in Rollouts(name)]
        for name in ("alone.h5", "spread.h5")
    )
    assert_same(alone, together)
    assert (tmp_path / "killed-collecting").exists()

    def mortal_agent(env, seed):
        die_once_at(seed, 6, tmp_path / "killed-evaluating")
        return make_agent("random", env, seed)

    fly = partial(
        fly_trials,
        trials=fixed_trials(8, 12, 0),
        arguments={"maps": packed, "estimator": "gp", "samples": 5},
    )
    assert list(fly({"one": mortal_agent}, ray=cluster)) == list(fly({"one": "random"}))
    assert (tmp_path / "killed-evaluating").exists()
    workers = set((tmp_path / "workers").read_text().split())
    assert len(workers - {str(os.getpid())}) >= 3

    line = "evaluate --agents lawnmower --episodes 6 --samples 5 --maps"
    uavradio(line, packed, "--out", "alone.json")
    uavradio(line, packed, "--out", "spread.json", "--ray", cluster)
    alone, together = (json.loads(Path(f"{n}.json").read_text()) for n in ("alone", "spread"))
    assert [Outcome(**e) for e in alone["episodes"]] == [Outcome(**e) for e in together["episodes"]]
    assert "Did you mean 'kriging'" in uavradio(
        line, packed, "--estimator", "krigging", "--ray", cluster, status=1
    )


def test_a_study_gives_the_same_scores_over_a_cluster(
    cluster, tmp_path, packed, monkeypatch, undrawn
):
    cell = Cell(trained(ST_TBS), RANDOM, URBAN)
    monkeypatch.setattr(running, "all_cells", lambda study: [cell])
    monkeypatch.setattr(running, "write_report", lambda runner: runner.result(cell))
    alone, together = (
        running.reproduce(Study("smoke", tmp_path / name, str(packed), device="cpu", ray=ray))
        for name, ray in (("alone", None), ("together", cluster))
    )
    assert together["rmse"] == pytest.approx(alone["rmse"], rel=1e-4)


@pytest.mark.parametrize(("device", "gpus"), [("cpu", 0), ("cuda", 1), ("auto", 1)])
@pytest.mark.parametrize("command", ["collect --agent", "evaluate --range-m 9 --agents"])
def test_jobs_ask_for_a_gpu_if_they_are_to_use_one(
    cluster, uavradio, packed, monkeypatch, command, device, gpus
):
    import ray

    asked = []

    def noting(**options):
        asked.append(options["num_gpus"])
        raise KeyboardInterrupt

    monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 2, "GPU": 1})
    monkeypatch.setattr(ray, "remote", noting)
    uavradio(command, "random", "--maps", packed, "--ray", cluster, "--device", device, status=130)
    assert asked == [gpus]
