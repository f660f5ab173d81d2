"""`uavradio train-policy`."""

from agents.learning.settings import PolicyTraining

Args = PolicyTraining


def run(args: Args) -> None:
    from agents.learning.trainer import train_policy

    train_policy(args)
    print(f"The policy is in {args.out}. Watch it with: uavradio fly --agent {args.out}")
