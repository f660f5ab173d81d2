"""Recording many episodes to one rollout file, in a way that survives being interrupted."""

from collections.abc import Callable
from pathlib import Path

from agents.registry import needs_of
from agents.task import Task
from agents.trials import Entrant, fixed_trials, in_groups
from rme_models.runs.spreading import spread
from uavradio_env.parts import Parts
from uavradio_env.rollouts import Rollouts, write_rollouts
from uavradio_env.storage import check_output

EPISODES_PER_PART = 16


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
    check_output(out, overwrite)
    needs = needs_of(agent)
    arguments = task.env_arguments() | {"device": device, "observation": needs["observation"]}
    if task.estimator == "default" and needs["estimator"]:
        arguments |= needs
    recorder = Entrant(agent, arguments, observations)
    recorder.env.reset(seed=0)
    trials = fixed_trials(len(recorder.env.get_wrapper_attr("maps")), episodes, seed)
    groups = in_groups(trials, EPISODES_PER_PART)
    parts = Parts(out, len(groups), [agent, vars(task), episodes, seed, observations], overwrite)

    missing = parts.missing()
    progress(episodes - sum(len(groups[number]) for number in missing))
    flying = spread(recorder, [groups[number] for number in missing], ray, workers=workers)
    for number, flown in zip(missing, flying, strict=True):
        write_rollouts(flown, parts.claim(number))
        progress(len(flown))
    write_rollouts((episode for part in parts.paths for episode in Rollouts(part)), out, overwrite)
    parts.discard()
