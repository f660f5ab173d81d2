"""The settings of `uavradio train-policy`."""

from dataclasses import dataclass, field
from pathlib import Path

from agents.task import Task
from uavradio_env import checks


@dataclass(frozen=True)
class PolicyTraining:
    """Train a policy with PPO on the batched environment."""

    out: Path = Path("runs/ppo")
    """The run's folder. Running the same command again resumes from its checkpoint."""
    task: Task = field(default_factory=Task)
    steps: int = 204_800
    """Environment steps, rounded up to whole updates. Raise it to train a finished run further."""
    envs: int = 16
    steps_per_update: int = 128
    """Steps of each environment between updates."""
    batch_size: int = 256
    epochs: int = 4
    learning_rate: float = 1e-3
    """The first rate. It falls to 0 over the run."""
    gamma: float = 0.9
    gae_lambda: float = 0.7
    entropy: float = 0.01
    """The weight of the entropy bonus."""
    seed: int = 0
    device: str = "auto"
    """Where the policy and the estimator run: auto, cpu, cuda or mps."""
    checkpoint_every: int = 40_960
    """Steps between evaluations and checkpoints."""
    evaluation_episodes: int = 32
    """The same episodes every time, on the val split if the maps have one."""
    wandb: bool = False
    """Also send curves, reconstructions and videos to Weights & Biases."""

    def check(self) -> None:
        for name in ("steps", "envs", "epochs", "checkpoint_every", "evaluation_episodes"):
            checks.whole_number(name, getattr(self, name), 1)
        for name in ("steps_per_update", "batch_size"):
            checks.whole_number(name, getattr(self, name), 2)
        checks.whole_number("seed", self.seed, 0, 2**31)
        checks.positive("learning_rate", self.learning_rate)
        checks.number("gamma", self.gamma, 0, 1)
        checks.number("gae_lambda", self.gae_lambda, 0, 1)
        checks.number("entropy", self.entropy, 0)
        if self.task.continuous:
            raise ValueError("train-policy trains on the discrete environment only.")
        if self.task.estimator == "none":
            raise ValueError("Without an estimator there is no reward to learn from.")
