"""Recording many episodes to one rollout file, in a way that survives being interrupted."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agents.registry import AGENTS, READS_NOTHING, needs_of
from agents.task import Task
from agents.trials import AgentSpec, fixed_trials, in_groups
from rme_models.parallel.jobs import spread
from rme_models.run_folders.folder import flags_for
from rme_models.run_folders.lineage import with_inputs
from uavradio_env.arguments.naming import is_own
from uavradio_env.files.digests import code_digest, maps_digest, package_digest
from uavradio_env.files.locks import claiming
from uavradio_env.files.parts import Parts
from uavradio_env.rollouts import Rollouts, write_rollouts

EPISODES_PER_PART = 16


@dataclass(frozen=True)
class Recording:
    """The episodes to record, and where to fly them."""

    out: Path = Path("rollouts.h5")
    agent: str = "st-tbs"
    """A name, a folder from train-policy, or your own as module:function of (env, seed)."""
    task: Task = field(default_factory=Task)
    episodes: int = 100
    seed: int = 0
    observations: bool = False
    """Also store every observation. Replaying gives them again without the space."""
    device: str = "cpu"
    """Where the estimator runs."""
    workers: int = 0
    """Processes to spread the episodes over. With 0 they run in this one."""
    ray: str | None = None
    """The address of a running Ray cluster to spread them over instead, or auto."""
    overwrite: bool = False


def collect(job: Recording, progress: Callable[[int], object] = lambda episodes: None) -> None:
    """Finished episodes go to small files in `<out>.parts`, from which a rerun goes on."""
    agent, task = job.agent, job.task
    arguments = task.env_arguments() | {"device": job.device}
    needs = needs_of(agent, arguments["observation"], task.task)
    is_ours = not is_own(agent.partition(",")[0]) and (agent in AGENTS or task.actions != "legs")
    if task.observation == "features" and is_ours and needs["observation"] == "map":
        needs = needs | {"observation": "features"}  # such an agent draws its own picture
    elif needs != READS_NOTHING:
        reads_another = needs["observation"] is not arguments["observation"]
        if job.observations and task.has_own_observation and reads_another:
            raise ValueError(f"{agent} needs another observation, so yours cannot be recorded.")
        arguments["observation"] = needs["observation"]
    if task.estimator == "default" and needs["estimator"]:
        arguments |= needs
    recorder = AgentSpec(agent, arguments, job.observations)
    with claiming(job.out, overwrite=job.overwrite):
        # Mistakes show here first. Only a cluster's workers need to have the device.
        env = (AgentSpec(agent, arguments | {"device": "cpu"}) if job.ray else recorder).env
        env.reset(seed=0)
        trials = fixed_trials(len(env.unwrapped.maps), job.episodes, job.seed)
        groups = in_groups(trials, EPISODES_PER_PART)
        settings = [vars(task), job.episodes, job.seed, job.observations]
        parts = Parts(job.out, len(groups), settings + _digests(agent, task, needs), job.overwrite)

        flags = ["--agent", agent, *flags_for(task), "--episodes", job.episodes, "--seed", job.seed]
        words = ["uavradio", "collect", *map(str, flags), *["--observations"] * job.observations]
        command = with_inputs(shlex.join(words), [agent, task.estimator])

        missing = parts.missing()
        to_fly = [groups[number] for number in missing]
        progress(job.episodes - sum(map(len, to_fly)))
        flying = spread(recorder, to_fly, job.ray, job.device != "cpu", job.workers)
        for number, flown in zip(missing, flying, strict=True):
            write_rollouts(flown, parts.claim(number))
            progress(len(flown))
        joined = (one for part in parts.paths for one in Rollouts(part))
        write_rollouts(joined, job.out, job.overwrite, command)
        parts.discard()


def _digests(agent: str, task: Task, needs: dict[str, Any]) -> list[str]:
    """Digests of the files and the code that the finished parts depend on."""
    names = [name for name in (task.estimator, needs["estimator"]) if isinstance(name, str)]
    return [
        maps_digest(task.maps),
        code_digest("agent", agent),
        *(code_digest("estimator", name) for name in names),
        code_digest("objective", task.objective),
        code_digest("observation", task.observation or "map"),
        package_digest("agents", "rme_models", "uavradio_env"),
    ]
