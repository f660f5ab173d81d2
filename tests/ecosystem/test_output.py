import csv
import sys
from pathlib import Path

import gymnasium as gym
import imageio.v2
import numpy as np
import pygame
import pytest
from stable_baselines3.common.env_util import make_vec_env

from tests.helpers import bare_env, run_python
from uavradio_env import ENV_ID
from uavradio_env.rendering.dashboard import MAPS
from uavradio_env.rendering.painters import UAV_COLOURS, fitted

TINY = {
    "train-rme": "--steps 2 --batch-size 2 --validation-maps 1 --samples 0 8",
    "train-policy": "--steps 32 --envs 2 --steps-per-update 16 --batch-size 16 --samples 3 "
    "--evaluation-episodes 1 --estimator kriging",
}


@pytest.mark.parametrize("estimator", [None, "default", "kriging"])
def test_a_frame_needs_no_display_and_shows_the_uav_where_it_is(small_maps, estimator):
    env = bare_env(small_maps[0], estimator=estimator, render_mode="rgb_array")
    env.reset(options={"start": (2, 50)})
    row, col = env.step(13)[4]["position"]
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((656, 1056, 3), np.uint8)
    assert len(np.unique(frame.reshape(-1, 3), axis=0)) > 100
    area = fitted(MAPS[0], (40, 56))
    expected = (
        area.top + (row + 0.5) * area.height / 40,
        area.left + (col + 0.5) * area.width / 56,
    )
    np.testing.assert_allclose(
        np.argwhere((frame == UAV_COLOURS[0]).all(2)).mean(0), expected, atol=1.5
    )
    assert not pygame.display.get_init()


def test_human_mode_says_so_when_there_is_no_display(small_maps, caplog):
    bare_env(small_maps, render_mode="human").reset()
    assert "no display" in caplog.text


def test_human_mode_shows_the_same_frame_in_a_window(small_maps, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    envs = [bare_env(small_maps, render_mode=mode) for mode in ("human", "rgb_array")]
    for env in envs:
        env.reset(seed=0)
        env.step(29)
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    np.testing.assert_array_equal(shown, envs[1].render())
    envs[0].close()
    assert not pygame.display.get_init()


def test_vector_envs_render_each_environment(small_maps):
    arguments = {"maps": small_maps, "estimator": None}
    native = gym.make_vec(ENV_ID, 2, render_mode="rgb_array", **arguments)
    sb3 = make_vec_env(ENV_ID, 2, seed=0, env_kwargs=arguments)
    native.reset(seed=0)
    sb3.reset()
    np.testing.assert_array_equal(native.render(), sb3.get_images())


def test_everything_but_mp4_works_without_extras(tmp_path, packed):
    program = f"""
        import sys

        absent = "moviepy imageio_ffmpeg tensorboard tqdm cv2 minari ray minigrid"
        sys.modules.update(dict.fromkeys(absent.split()))
        sys.stderr = sys.stdout
        from uavradio_cli.main import main

        maps = ["--maps", {str(packed)!r}]
        assert main(["train-policy", *{TINY["train-policy"]!r}.split(), *maps]) == 0
        assert main(["fly", "--save", "flight.mp4", *maps]) == 1
    """
    assert "MP4 needs the video extra" in run_python(program, tmp_path)
    assert (tmp_path / "runs/ppo/flight.gif").exists()


def local_files(folder):
    with (folder / "log.csv").open() as file:
        rows = [
            {k: v for k, v in row.items() if "per_s" not in k and not k.startswith("share/")}
            for row in csv.DictReader(file)
        ]
    names = sorted(path.name for path in folder.iterdir() if path.is_file())
    return names, rows, (folder / "weights.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("command", "media"), [("train-rme", {".png"}), ("train-policy", {".png", ".gif"})]
)
def test_local_files_are_the_same_with_wandb_absent_disabled_or_offline(
    uavradio, packed, monkeypatch, tmp_path, command, media
):
    import wandb

    line = f"{command} {TINY[command]} --maps"
    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "wandb-home"))
    for mode in ("disabled", "offline"):
        monkeypatch.setenv("WANDB_MODE", mode)
        uavradio(line, packed, "--out", mode, "--wandb")
        wandb.teardown()
    monkeypatch.setitem(sys.modules, "wandb", None)
    uavradio(line, packed, "--out", "absent")
    assert "pip install wandb" in uavradio(line, packed, "--out", "asked", "--wandb", status=1)

    assert (
        local_files(Path("absent")) == local_files(Path("disabled")) == local_files(Path("offline"))
    )
    (run,) = Path("offline/wandb").glob("offline-run-*")
    assert {path.suffix for path in (run / "files/media").rglob("*.*")} == media
    assert b"rmse" in next(run.glob("*.wandb")).read_bytes()


def test_gymnasiums_record_video_writes_the_frames(small_maps, tmp_path):
    env = gym.wrappers.RecordVideo(bare_env(small_maps, render_mode="rgb_array"), tmp_path / "v")
    env.reset(seed=0)
    env.step(13)
    shown = env.render()
    env.close()
    (video,) = (tmp_path / "v").glob("*.mp4")
    assert np.abs(imageio.v2.mimread(video)[-1] - shown.astype(int)).mean() < 5
