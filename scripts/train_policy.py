"""`uavradio train-policy`."""

import shlex
from dataclasses import replace

from agents.learning.settings import PolicyTraining

Args = PolicyTraining


def run(args: Args) -> None:
    from agents.learning.trainer import train_policy
    from rme_models.run_folders.folder import flags_for

    task = replace(train_policy(args), split="auto")
    command = shlex.join(["uavradio", "fly", "--agent", str(args.out), *flags_for(task)])
    print(f"The policy is in {args.out}. Watch it with: {command}")
