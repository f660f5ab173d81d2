from pathlib import Path
from types import SimpleNamespace

import imageio.v2
import pygame
import pytest
from PIL import Image
from uavradio_cli import play
from uavradio_cli.benchmarks import stepping, timing
from uavradio_cli.main import SUBCOMMANDS, main

from agents import trials
from agents.task import Task
from tests.helpers import assert_same
from uavradio_env import open_maps
from uavradio_env.rendering.window import Window
from uavradio_env.rollouts import Rollouts


@pytest.mark.parametrize("command", SUBCOMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"uavradio {command}" in capsys.readouterr().out


def test_the_demo_prints_errors_and_writes_a_gif_without_overwriting(uavradio):
    Path("demo.gif").write_text("mine")
    printed = uavradio("demo --episodes 2")
    assert all(name in printed for name in ("st-tbs", "l-tbs", "random", "lawnmower", "RMSE"))
    assert Path("demo.gif").read_text() == "mine"
    with Image.open("demo-2.gif") as gif:
        assert gif.n_frames > 50


def test_maps_describes_shows_and_packs(uavradio):
    printed = uavradio("maps aerial --split val --limit 3 --show maps.png --pack maps.h5")
    assert "128 x 128 cells of 10 m" in printed
    with Image.open("maps.png") as picture:
        assert picture.width > 600
    assert [m.name for m in open_maps("maps.h5")] == [
        m.name for m in open_maps("aerial", "val")[:3]
    ]
    assert "aerial (simulated), split val, 3 maps" in uavradio("maps maps.h5")


def test_fly_saves_an_agent_or_a_rollout(uavradio, packed, policy_folder):
    task = ("--range-m", 30, "--maps", packed)
    uavradio("fly --save policy.mp4 --uncertainty --agent", policy_folder, *task)
    with imageio.v2.get_reader("policy.mp4") as video:
        assert video.get_data(0).shape == (656, 1056, 3)
    assert uavradio("fly --beside spiral --samples 5 --save two.png", *task).count("RMSE") == 2
    with Image.open("two.png") as both:
        assert both.size == (1056, 656)
    uavradio("collect --agent lawnmower --episodes 2 --estimator kriging", *task)
    rmse = Rollouts("rollouts.h5")[1].infos["rmse"][-1]
    assert f"over all cells {rmse:.4f}" in uavradio(
        "fly --rollout rollouts.h5 --episode 1 --save replay.gif"
    )


def test_an_interrupted_collection_goes_on_to_the_same_file(uavradio, packed, monkeypatch):
    line = "collect --agent random --episodes 20 --samples 3 --estimator none --maps"
    uavradio(line, packed, "--out", "straight.h5")
    record, seeds = trials.record_episode, []

    def stopping_once(env, agent, seed, *more):
        seeds.append(seed)
        if len(seeds) == 18:
            raise KeyboardInterrupt
        return record(env, agent, seed, *more)

    monkeypatch.setattr(trials, "record_episode", stopping_once)
    uavradio(line, packed, status=130)
    assert "other settings" in uavradio(line, packed, "--seed", 1, status=1)
    uavradio(line, packed)
    assert seeds[18:] == [16, 17, 18, 19]
    assert_same(*([e.actions for e in Rollouts(name)] for name in ("rollouts.h5", "straight.h5")))
    assert sorted(path.name for path in Path().iterdir()) == ["rollouts.h5", "straight.h5"]


def test_play_climbs_only_in_a_volume(packed):
    for task, layers in (("3d", [0, 1, 2, 1]), ("paper", [])):
        maps = "city,size=32" if layers else str(packed)
        game = play.Game(play.Args(Task(maps, estimator="none", task=task), seed=0))
        for key in ("w", "page up", "s"):
            game.press(key)
        flown = game.env.unwrapped.survey.waypoints
        assert flown[:, 0].tolist() == layers or (not layers and len(flown) == 1)
        assert game.frame().shape == (656, 1056, 3)


def test_play_flies_by_the_keys(uavradio, packed, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(play, "has_display", lambda: True)
    keys, games = ["2", "down", "space", "1", "right", "u", "escape"], []
    show, press = Window.show, play.Game.press

    def typing(window, *arguments):
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.key.key_code(keys.pop(0))))
        return show(window, *arguments)

    monkeypatch.setattr(Window, "show", typing)
    monkeypatch.setattr(
        play.Game, "press", lambda game, key: games.append(game) or press(game, key)
    )
    uavradio("play --seed 0 --estimator gp --maps", packed)
    survey = games[0].env.unwrapped.survey
    assert (survey.waypoints - survey.waypoints[0]).tolist() == [[0, 0], [2, 0], [2, 1]]
    assert survey.cells.tolist() == [survey.waypoints[1].tolist()]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("maps nowhere", "no file or folder 'nowhere'"),
        ("maps urban --pack all.h5", "--limit"),
        ("maps urban --band-mhz 150", "Unknown urban option 'band_mhz'"),
        ("fly", "no display"),
        ("fly --save flight.avi", "Unknown file type"),
        ("fly --save flight.gif --rollout none.h5", "no file"),
        ("fly --save f.png --uncertainty --estimator cubic --samples 1", "gives a std"),
        ("play", "no display"),
        ("evaluate --agents st-tsb", "Did you mean 'st-tbs'"),
        ("evaluate --episodes 0", "episodes"),
        ("collect --estimator krigging", "Did you mean 'kriging'"),
        ("train-rme --samplers tbs", "Unknown sampler"),
        ("train-rme --device gpu", "Cannot use device"),
        ("train-policy --estimator none", "no reward"),
        ("train-policy --algorithm a2c", "Unknown algorithm"),
        ("train-policy --continuous", "--algorithm sac"),
        ("train-policy --start-from ppo --algorithm dqn", "same --algorithm"),
        ("train-rme --start-from runs/a,network=lab:Net", "FOLDER --network"),
        ("train-joint --policy spiral", "no weights"),
        ("train-joint --estimator kriging", "Unknown estimator"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_files(uavradio, line, message):
    printed = uavradio(line, status=1)
    assert message in printed
    assert printed.count("\n") == 1
    assert not any(Path().iterdir())


def test_the_benchmark_measures_ours_beside_its_peers(uavradio, monkeypatch):
    monkeypatch.setattr(stepping, "MAPS_IN_MEMORY", 2)
    monkeypatch.setattr(stepping, "POOL", "urban,layouts=1,maps_per_layout=2")
    monkeypatch.setattr(stepping, "BUILT_POOL", "urban,layouts=1,maps_per_layout=2,physics=any")
    monkeypatch.setattr(stepping, "VOLUME_POOL", "city,size=32,layouts=1,maps_per_layout=2")
    monkeypatch.setattr(stepping, "STEPS_AT_ONCE", 2)
    monkeypatch.setattr(stepping, "WARM_UP_STEPS", 2)
    monkeypatch.setattr(timing, "ROUNDS", 1)
    printed = uavradio("bench --seconds 0.01 --parts stepping volumes propagation")
    assert printed.count("× CartPole") == 18
    assert "MiniGrid" in printed
    assert "× distance_transform_edt" in printed


@pytest.mark.parametrize(("cold_s", "settled"), [(0, True), (3, True), (1000, False)])
def test_a_benchmark_warms_up_until_its_rate_stops_rising(cold_s, settled, monkeypatch):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(timing, "time", clock)

    def work():
        clock.now += 0.01
        return 1 + int(100 * min(clock.now, cold_s))

    assert timing.settles(work, 1) == settled
    assert min(cold_s, 15) < clock.now < (4 if cold_s == 0 else 16)


def test_curves_draws_the_runs_of_an_entry(uavradio):
    for seed, last in enumerate((4, 6)):
        Path(f"run-{seed}").mkdir()
        Path(f"run-{seed}/log.csv").write_text(f"step,eval/error\n1,9\n2,\n3,{last}\n")
    assert "mine: eval/error at step 3 is 4, 6" in uavradio("curves mine=run-* --out a.png")
    assert Image.open("a.png").size == (600, 360)
    assert "eval/error" in uavradio("curves run-0 --column loss", status=1)
    assert "has no log.csv" in uavradio("curves nowhere", status=1)
