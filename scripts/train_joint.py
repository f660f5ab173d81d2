"""`uavradio train-joint`."""

from agents.learning.joint import JointTraining, train_jointly
from uavradio_env.maps.opening import is_held_out

from .evaluate import print_boards

Args = JointTraining


def run(args: Args) -> None:
    policy, estimator, boards = train_jointly(args)
    print_boards(boards, args.task)
    if not is_held_out(args.task.maps, args.task.split):
        print("\nThese are not test errors: training saw the maps that were scored.")
    print(f"\nThe policy is in {policy}, and the estimator in {estimator}.")
