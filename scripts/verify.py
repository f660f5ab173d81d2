"""`uavradio verify`."""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from agents.suite.flights import Suite
from agents.suite.replay import replayed
from agents.suite.results import read_results
from agents.suite.scores import standings
from uavradio_env.files.storage import read_json

from .leaderboard import show
from .output import console, counting


@dataclass(frozen=True)
class Args:
    """Fly a result file's recorded actions again, and score them anew. None of the agent's code is
    run. It fails if the file's errors or scores are not what its flights give."""

    file: Positional[Path]
    """From `uavradio evaluate --suite --out`."""
    estimator: str | None = None
    """The entry's own estimator, as a folder or module:Class, if it is not one that ships."""
    maps: str | None = None
    """Where the file's maps are on this machine, if they are not simulated."""
    objective: str | None = None
    """The file's objective as module:name, if it is a user's own."""
    workers: int = 0
    """Processes to spread the episodes over. With 0 they run in this one."""


def run(args: Args) -> None:
    results = read_results(args.file)
    changes = {key: vars(args)[key] for key in ("maps", "objective") if vars(args)[key]}
    given = Suite(changes=changes, estimator=args.estimator, workers=args.workers)
    if not results or read_json(args.file).get("standings") != standings(results):
        raise ValueError(f"The standings in {args.file} do not follow from its errors.")
    with counting(sum(one.conditions["episodes"] for one in results.values())) as advance:
        checked = {name: replayed(one, given, advance) for name, one in results.items()}
    show(checked)
    flights = sum(len(run.flights) for one in results.values() for run in one.runs)
    console.print(f"\nVerified: the {flights:,} flights give the file's scores.", soft_wrap=True)
