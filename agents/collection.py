"""Recording many episodes to one rollout file, in a way that survives being interrupted."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from agents.registry import needs_of
from agents.task import Task
from agents.trials import Entrant, fixed_trials, in_groups
from rme_models.spreading import spread
from uavradio_env.maps.simulated import GENERATOR_VERSION
from uavradio_env.rollouts import Rollouts, write_rollouts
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
    workers: int = 0,
    ray: str | None = None,
    overwrite: bool = False,
    progress: Callable[[int], object] = lambda episodes: None,
) -> None:
    """Finished episodes go to small files in `<out>.parts`, from which a rerun goes on."""
    refuse_to_overwrite(out, overwrite)
    needs = needs_of(agent)
    arguments = task.env_arguments() | {"device": device, "observation": needs["observation"]}
    if task.estimator == "default" and needs["estimator"]:
        arguments |= needs
    recorder = Entrant(agent, arguments, observations)
    recorder.env.reset(seed=0)
    trials = fixed_trials(len(recorder.env.get_wrapper_attr("maps")), episodes, seed)
    groups = in_groups(trials, EPISODES_PER_PART)
    folder = out.with_name(f"{out.name}.parts")
    parts = [folder / f"{number:06}.h5" for number in range(len(groups))]
    settings = [agent, vars(task), episodes, seed, observations, GENERATOR_VERSION]
    _check_unfinished(folder, json.dumps(settings), overwrite)

    missing = {part: group for part, group in zip(parts, groups, strict=True) if not part.exists()}
    progress(episodes - sum(map(len, missing.values())))
    flying = spread(recorder, missing.values(), ray, workers=workers)
    for part, flown in zip(missing, flying, strict=True):
        with replacing(folder / SETTINGS) as partial:
            partial.write_text(json.dumps(settings), encoding="utf-8")
        write_rollouts(flown, part)
        progress(len(flown))
    write_rollouts((episode for part in parts for episode in Rollouts(part)), out, overwrite)
    shutil.rmtree(folder)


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
