"""Training a policy and its estimator in turn, each on the other's latest weights."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agents.collection import Recording, collect
from agents.evaluation import fly_trials
from agents.leaderboard import Board, summarise
from agents.learning.algorithms import algorithm_for
from agents.learning.saved import (
    algorithm_of,
    check_same_actions,
    kept_estimator,
    read_policy_config,
    stored_algorithm,
)
from agents.learning.settings import PolicyTraining
from agents.learning.trainer import train_policy
from agents.seeding import independent_seed
from agents.task import Task
from agents.trials import fixed_trials
from rme_models.registry import load_estimator, weights_folder
from rme_models.run_folders.folder import open_run, settings_as_begun
from rme_models.training.settings import EstimatorTraining
from rme_models.training.trainer import train_estimator
from uavradio_env.arguments import checks
from uavradio_env.files.locks import claiming_folder
from uavradio_env.files.storage import write_json
from uavradio_env.maps.opening import open_training

FORMAT, FORMAT_VERSION = "uavradio-joint-report", 2
MAY_CHANGE_ON_RESUME = ("out", "rounds", "judges", "test_episodes", "workers", "device", "wandb")


@dataclass(frozen=True)
class JointTraining:
    """In each round: record the policy's flights, train the estimator on them, and then train the
    policy with that estimator. Ends by comparing the last pair with the first."""

    out: Path = Path("runs/joint")
    """The run's folder. Running the same command again resumes."""
    policy: str = "ppo"
    """The policy to start from: ppo, or a folder from train-policy. --estimator is the other,
    by default the one that it learnt from."""
    task: Task = field(default_factory=Task)
    rounds: int = checks.ranged(2, 1)
    episodes: int = checks.ranged(1000, 1)
    """Flights recorded in a round. Fresh ones of the usual kinds make up half of the examples."""
    estimator_steps: int = checks.ranged(1000, 1)
    policy_steps: int = checks.ranged(40_960, 1)
    learning_rate: float = 2e-4
    """For both. It is low, because both start out trained."""
    judges: tuple[str, ...] = ("accurate",)
    """Estimators that take no part in the training, and also score the comparison."""
    test_episodes: int = checks.ranged(100, 1)
    seed: int = checks.ranged(0, 0)
    workers: int = 0
    """Processes that fly."""
    device: str = "auto"
    wandb: bool = False

    def __post_init__(self) -> None:
        checks.settings(self)


def train_jointly(settings: JointTraining) -> tuple[Path, Path, list[Board]]:
    """Run or resume every round. Return the last policy's folder, the last estimator's folder, and
    the boards that compare the last policy with the first."""
    checks.field_values(settings)
    checks.positive("learning_rate", settings.learning_rate)
    if (start := settings.task.policy_folder(settings.policy)) is None:
        raise ValueError(
            f"{settings.policy} has no weights to train. Give ppo or a policy's folder."
        )
    algorithm = algorithm_of(start)
    if settings.task.continuous != stored_algorithm(start).continuous:
        raise ValueError(f"{settings.policy} does not train in this environment. See --continuous.")
    check_same_actions(start, algorithm_for(algorithm, settings.task))
    training = open_training(settings.task.maps, settings.task.split)
    first = settings.task.estimator
    if first == "default":
        begun = settings_as_begun(settings.out / "round-1" / "estimator")
        first = begun.get("start_from") or kept_estimator(read_policy_config(start), training[0])
    weights_folder(first)
    for judge in settings.judges:
        load_estimator(judge)
    arguments = replace(settings.task, split="auto").test_arguments()

    with claiming_folder(settings.out):
        open_run("train-joint", settings, MAY_CHANGE_ON_RESUME, progress="round-1")
        policy, estimator = settings.policy, first
        for number in range(1, settings.rounds + 1):
            policy, estimator = _round(settings, number, algorithm, policy, estimator)
        boards = _compare(settings, arguments, first, policy, estimator)
    return Path(policy), Path(estimator), boards


def _compare(
    settings: JointTraining, arguments: dict[str, Any], first: str, policy: str, estimator: str
) -> list[Board]:
    """Score the first policy and the last on test episodes, and write the report."""
    trials = fixed_trials(len(arguments["maps"]), settings.test_episodes, seed=0)
    scorers = {first: first, "trained": estimator} | {name: name for name in settings.judges}
    pair = {"before": settings.policy, "after": policy}
    flown = fly_trials(pair, trials, arguments, scorers=scorers, workers=settings.workers)
    boards = summarise(flown)
    report = {"format": FORMAT, "format_version": FORMAT_VERSION, "boards": list(map(vars, boards))}
    report |= {"env_id": settings.task.env_id, "task": vars(settings.task)}
    write_json(settings.out / "report.json", report)
    return boards


def _round(
    settings: JointTraining, number: int, algorithm: str, policy: str, estimator: str
) -> tuple[str, str]:
    """Run or resume one round, and return the folders of its policy and its estimator."""
    folder, task = settings.out / f"round-{number}", replace(settings.task, estimator=estimator)
    flights, new_estimator = folder / "flights.h5", folder / "estimator"
    seed = settings_as_begun(new_estimator).get("seed", independent_seed(settings.seed, number))
    shared: dict[str, Any] = {"learning_rate": settings.learning_rate, "seed": seed}
    shared |= {"device": settings.device, "wandb": settings.wandb}
    print(f"Round {number} of {settings.rounds}: flights, the estimator, the policy.", flush=True)
    if not flights.exists():
        recording = Recording(flights, policy, task, settings.episodes, seed, overwrite=True)
        collect(replace(recording, workers=settings.workers))
    estimator_stage = EstimatorTraining(
        out=new_estimator,
        start_from=estimator,
        maps=(task.maps,),
        split=task.split,
        rollouts=(flights,),
        samples=(0, min(2 * task.samples, 1024)),
        steps=settings.estimator_steps,
        **shared,
    )
    train_estimator(estimator_stage)
    task = replace(task, estimator=str(new_estimator))
    shared |= {"steps": settings.policy_steps, "workers": settings.workers}
    train_policy(PolicyTraining(folder / "policy", algorithm, policy, task, **shared))
    return str(folder / "policy"), str(new_estimator)
