"""Recording many episodes to one rollout file, in a way that survives being interrupted."""

import json
import shutil
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium

from agents.evaluation import Trial, fixed_trials, in_groups
from agents.registry import make_agent, needs_of
from agents.task import Task, make_env
from rme_models.spreading import spread
from uavradio_env.maps.simulated import GENERATOR_VERSION
from uavradio_env.rollouts import Episode, Rollouts, record_episode, write_rollouts
from uavradio_env.storage import refuse_to_overwrite, replacing

EPISODES_PER_PART = 16
SETTINGS = "settings.json"


def collect(
    out: Path,
    agent: str,
    task: Task,
    episodes: int,
    seed: int = 0,
    observations: bool = False,
    device: str = "cpu",
    ray: str | None = None,
    overwrite: bool = False,
    progress: Callable[[int], object] = lambda episodes: None,
) -> None:
    """Finished episodes go to small files in `<out>.parts`, from which a rerun goes on."""
    refuse_to_overwrite(out, overwrite)
    needs = needs_of(agent)
    arguments = task.env_arguments() | (needs if task.estimator == "default" else {})
    recorder = _Recorder(agent, arguments | {"device": device}, observations)
    recorder.env.reset(seed=0)
    trials = fixed_trials(len(recorder.env.get_wrapper_attr("maps")), episodes, seed)
    groups = in_groups(trials, EPISODES_PER_PART)
    folder = out.with_name(f"{out.name}.parts")
    parts = [folder / f"{number:06}.h5" for number in range(len(groups))]
    settings = [agent, vars(task), episodes, seed, observations, GENERATOR_VERSION]
    _check_unfinished(folder, json.dumps(settings), overwrite)

    missing = {part: group for part, group in zip(parts, groups, strict=True) if not part.exists()}
    progress(episodes - sum(map(len, missing.values())))
    for part, flown in zip(missing, spread(recorder, missing.values(), ray), strict=True):
        with replacing(folder / SETTINGS) as partial:
            partial.write_text(json.dumps(settings), encoding="utf-8")
        write_rollouts(flown, part)
        progress(len(flown))
    write_rollouts((episode for part in parts for episode in Rollouts(part)), out, overwrite)
    shutil.rmtree(folder)


class _Recorder:
    def __init__(self, agent: str, arguments: dict[str, Any], observations: bool) -> None:
        self._agent, self._arguments, self._observations = agent, arguments, observations

    @cached_property
    def env(self) -> gymnasium.Env[Any, Any]:
        return make_env(**self._arguments)

    def __call__(self, trials: Sequence[Trial]) -> list[Episode]:
        return [self._record(*trial) for trial in trials]

    def _record(self, map_index: int, seed: int) -> Episode:
        agent, options = make_agent(self._agent, self.env, seed), {"map": map_index}
        return record_episode(self.env, agent, seed, options, self._agent, self._observations)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "env"}


def _check_unfinished(folder: Path, settings: str, overwrite: bool) -> None:
    record = folder / SETTINGS
    if record.exists() and record.read_text(encoding="utf-8") != settings:
        if not overwrite:
            raise FileExistsError(
                f"{folder} holds an unfinished collection with other settings. Run that command "
                "again, or pass --overwrite to discard it."
            )
        shutil.rmtree(folder)
    elif not record.exists() and any(folder.glob("[!.]*")):
        raise FileExistsError(f"{folder} holds other files. Move it, or choose another --out.")
