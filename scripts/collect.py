"""`uavradio collect`."""

from dataclasses import dataclass

from agents.collection import Recording, collect
from uavradio_env.rollouts import Rollouts, export_minari
from uavradio_env.rollouts.to_minari import free_folder

from .output import counting


@dataclass(frozen=True)
class Args(Recording):
    """Record an agent's rollouts to HDF5. If it is interrupted, the same command goes on."""

    minari: str | None = None
    """Also export them as a local Minari dataset with this id, such as uavradio/walks-v0."""


def run(args: Args) -> None:
    if args.minari:
        if args.task.uavs > 1 or args.task.has_own_observation or ":" in args.task.objective:
            raise ValueError(
                "--minari goes with one UAV, and the built-in objectives and observations."
            )
        free_folder(args.minari)
    with counting(args.episodes) as advance:
        collect(args, advance)
    print(f"Wrote {args.episodes:,} episodes to {args.out}.")
    if args.minari:
        dataset = export_minari(Rollouts(args.out), args.minari, args.task.maps)
        print(f"Exported them to {dataset.storage.data_path}.")
