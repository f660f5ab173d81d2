"""Recording many episodes to one rollout file, in a way that survives being interrupted."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import gymnasium

from agents.evaluation import Trial, fixed_trials
from agents.registry import make_agent, needs_of
from agents.task import Task
from uavradio_env import ENV_ID, open_maps
from uavradio_env.maps.simulated import GENERATOR_VERSION
from uavradio_env.rollouts import Rollouts, record_episode, write_rollouts
from uavradio_env.storage import refuse_to_overwrite

EPISODES_PER_PART = 16


def collect(
    out: Path,
    agent: str,
    task: Task,
    episodes: int,
    seed: int = 0,
    observations: bool = False,
    device: str = "cpu",
    overwrite: bool = False,
    progress: Callable[[int], object] = lambda episodes: None,
) -> None:
    """Finished episodes go to small files in `<out>.parts`, from which a rerun goes on."""
    refuse_to_overwrite(out, overwrite)
    needs_of(agent)  # a misspelt name is reported before anything is written
    trials = fixed_trials(len(open_maps(task.maps, task.split)), episodes, seed)
    env = gymnasium.make(ENV_ID, **task.env_arguments(), device=device)
    env.reset(seed=0)
    folder = out.with_name(f"{out.name}.parts")
    _claim(
        folder,
        json.dumps([agent, vars(task), episodes, seed, observations, GENERATOR_VERSION]),
        overwrite,
    )

    parts = []
    for start in range(0, episodes, EPISODES_PER_PART):
        parts.append(folder / f"{start:08}.h5")
        share: list[Trial] = trials[start : start + EPISODES_PER_PART]
        if not parts[-1].exists():
            flown = (
                record_episode(
                    env, make_agent(agent, env, s), s, {"map": index}, agent, observations
                )
                for index, s in share
            )
            write_rollouts(flown, parts[-1])
        progress(len(share))
    write_rollouts((episode for part in parts for episode in Rollouts(part)), out, overwrite)
    shutil.rmtree(folder)


def _claim(folder: Path, settings: str, overwrite: bool) -> None:
    record = folder / "settings.json"
    if any(folder.glob("[0-9]*.h5")) and record.read_text(encoding="utf-8") != settings:
        if not overwrite:
            raise FileExistsError(
                f"{folder} holds an unfinished collection with other settings. Run that command "
                "again, or pass --overwrite to discard it."
            )
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    record.write_text(settings, encoding="utf-8")
