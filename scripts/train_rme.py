"""`uavradio train-rme`."""

from rme_models.training.settings import EstimatorTraining

Args = EstimatorTraining


def run(args: Args) -> None:
    from rme_models.training.trainer import train_estimator

    train_estimator(args)
    print(f"The estimator is in {args.out}. Use it with: uavradio evaluate --estimator {args.out}")
