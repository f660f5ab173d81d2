"""`uavradio train-joint`."""

from agents.learning.joint import JointTraining, train_jointly

from .output import print_board

Args = JointTraining


def run(args: Args) -> None:
    policy, estimator, boards = train_jointly(args)
    for board in boards:
        print_board(board, args.task.range_m)
    print(f"\nThe policy is in {policy}, and the estimator in {estimator}.")
