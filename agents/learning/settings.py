"""The settings of `uavradio train-policy`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agents.task import Task
from uavradio_env.arguments import checks


@dataclass(frozen=True)
class PolicyTraining:
    """Train a policy on the batched environment.

    A default of None depends on the algorithm. The run's run.json holds the values that it took.
    """

    out: Path = Path("runs/ppo")
    """The run's folder. Running the same command again resumes from its checkpoint."""
    algorithm: str | None = None
    """feature-ppo, the default, chooses waypoints from the observation "features". waypoint-ppo,
    posterior-ppo and reading-ppo, which needs no estimator, have richer views and are slower. ppo
    is whichever trained the task's shipped agent. leg-ppo and maskable-ppo choose legs. So does
    dqn, and sac flies the continuous environment, unless the task is flown by waypoints."""
    start_from: str | None = None
    """Go on from these weights, with their algorithm: a folder from train-policy, or ppo."""
    task: Task = field(default_factory=Task)
    steps: int | None = None
    """Steps of a UAV, rounded up to whole updates. By default about a million for feature-ppo,
    and at most 204,800 for the others. Raise it to train a finished run further."""
    envs: int | None = None
    """Environments that are stepped as one batch."""
    workers: int = 0
    """Processes that share the environments out. With 0 they run in this one."""
    steps_per_update: int | None = None
    """Steps of each environment between PPO's updates, and between rows of the log."""
    batch_size: int | None = None
    epochs: int | None = None
    """How often each step is learnt from."""
    learning_rate: float | None = None
    """The first rate. It falls to 0 over the run."""
    gamma: float | None = None
    gae_lambda: float | None = None
    """For PPO."""
    entropy: float | None = None
    """The weight of the entropy bonus, for PPO and SAC."""
    seed: int = 0
    device: str = "auto"
    """Where the policy and the estimator run: auto, cpu, cuda or mps."""
    checkpoint_every: int | None = None
    """Steps between evaluations and checkpoints."""
    evaluation_episodes: int = 32
    """The same episodes every time, on the val split if the maps have one."""
    wandb: bool = False
    """Also send curves, reconstructions and videos to Weights & Biases."""

    def __post_init__(self) -> None:
        checks.settings(self)

    def completed(self, usual: Mapping[str, Any]) -> Any:
        """A checked copy, with the `usual` value of every setting that was left out."""
        missing = {key: usual[key] for key in usual if getattr(self, key) is None}
        full: Any = replace(self, **missing)
        for name in ("steps", "envs", "epochs", "checkpoint_every", "evaluation_episodes"):
            checks.whole_number(name, getattr(full, name), 1)
        for name in ("steps_per_update", "batch_size"):
            checks.whole_number(name, getattr(full, name), 2)
        checks.whole_number("uavs", full.task.uavs, 1)
        checks.whole_number("workers", full.workers, 0, full.envs)
        checks.whole_number("seed", full.seed, 0, 2**31)
        checks.positive("learning_rate", full.learning_rate)
        checks.number("gamma", full.gamma, 0, 1)
        checks.number("gae_lambda", full.gae_lambda, 0, 1)
        checks.number("entropy", full.entropy, 0)
        if not full.task.is_scored:
            raise ValueError("Without an estimator there is no reward to learn from.")
        return full
