"""`uavradio train-rme`."""

import shlex

from rme_models.training.settings import EstimatorTraining
from uavradio_env import naming

Args = EstimatorTraining


def run(args: Args) -> None:
    from rme_models.training.trainer import train_estimator

    train_estimator(args)
    name = f"{args.out},network={args.network}" if naming.is_own(args.network) else args.out
    maps = ["--maps", args.maps[0]] if args.maps else []
    command = shlex.join(["uavradio", "evaluate", "--estimator", str(name), *maps])
    print(f"The estimator is in {args.out}. Use it with: {command}")
