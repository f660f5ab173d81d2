"""`uavradio evaluate`."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tyro.conf import Suppress

from agents.evaluation import fly_trials
from agents.leaderboard import RANGES_CELLS, draw_boards, summarise
from agents.registry import AGENTS, is_bound
from agents.suite.anchors import ORACLE
from agents.task import Task, estimator_from
from agents.trials import TRIALS_VERSION, fixed_trials
from rme_models.run_folders.versions import versions
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import PICTURES, write_json
from uavradio_env.presets import PAPER

from .output import console, print_board, unused_name, with_progress
from .suite import run_suite

FORMAT, FORMAT_VERSION = "uavradio-evaluation", 2
EPISODES = 40


@dataclass(frozen=True)
class Args:
    """Compare agents on the same maps and starts, at 125, 250, 500 and 1,500 cells of range or at
    the one --range-m or --battery-j. The first agent is the one to compare against."""

    agents: tuple[str, ...] = ("st-tbs", "st-tbs-fitted", "lawnmower", "spiral", "ppo")
    """Names, all, folders from train-policy, or your own as module:function of (env, seed). With
    --suite, one entry may hold several runs: mine=runs/a+runs/b, or 'mine=runs/{task}/seed-*'."""
    suite: bool = False
    """Score them on every task, or the one --task, between the best blind route and the oracle."""
    without: tuple[str, ...] = ()
    """With --suite, tasks to leave out, such as 3d where the maps or a policy are flat."""
    task: Task = field(default_factory=Task)
    also_score: tuple[str, ...] = ()
    """More estimators to score the same flights, beside --estimator."""
    observe: str | None = None
    """The estimator that agents are shown, in place of the one that each asks for."""
    episodes: int | None = None
    """By default 40, or the suite's own number."""
    seed: int = 0
    device: str = "cpu"
    """Where the estimators run."""
    out: Path | None = None
    """A JSON file for every figure and episode."""
    plot: Path | None = None
    """A PNG, PDF or SVG file. If left out: leaderboard.png for several ranges, or suite.png."""
    markdown: Path | None = None
    """With --suite, a file for its tables."""
    write_anchors: Path | None = None
    """With --suite, fly only the blind routes and the oracle, and write their errors here."""
    workers: int = 0
    """Processes to spread the episodes over. With 0 they run in this one."""
    ray: str | None = None
    """The address of a running Ray cluster to spread them over instead, or auto."""
    overwrite: bool = False
    headline: Literal["rmse", "rmse_free"] | None = None
    """The error that the tables compare: over all cells or free cells. If it is left out, free
    cells where the maps' buildings hold no data, or the error of another task or objective."""
    typed: Suppress[tuple[str, ...]] = ()  # the command line's words


def run(args: Args) -> None:
    if not args.agents or "none" in (args.task.estimator, args.observe, *args.also_score):
        raise ValueError("A comparison needs at least one agent, and estimators other than none.")
    if not args.suite and (args.markdown or args.write_anchors or args.without):
        raise ValueError("--markdown, --without and --write-anchors go with --suite.")
    if args.suite and args.headline:
        raise ValueError("The suite scores each task's own objective, so it takes no --headline.")
    names = [name for one in args.agents for name in (AGENTS if one == "all" else [one])]
    with (
        claiming(args.markdown, overwrite=args.overwrite),
        claiming(args.write_anchors, overwrite=args.overwrite),
        claiming(args.out, overwrite=args.overwrite),
        claiming(args.plot, overwrite=args.overwrite, suffixes=PICTURES),
    ):
        if args.suite:
            run_suite(args, [name for name in names if name != ORACLE])  # it is always shown
        else:
            _run(args, names)


def _run(args: Args, names: list[str]) -> None:
    arguments: dict[str, Any] = args.task.test_arguments(scored=True) | {"device": args.device}
    maps = arguments["maps"]
    trials = fixed_trials(
        len(maps), EPISODES if args.episodes is None else args.episodes, args.seed
    )
    is_swept = args.task.task == PAPER and not args.task.range_m
    flying = fly_trials(
        {name: name for name in names},
        trials,
        arguments,
        [cells * maps[0].cell_m for cells in RANGES_CELLS if is_swept],
        {name: estimator_from(name) for name in (args.task.estimator, *args.also_score)},
        args.observe and estimator_from(args.observe),
        args.workers,
        args.ray,
    )
    flown = list(with_progress(flying, len(trials)))
    boards = summarise(flown, args.headline)

    heading = f"{args.task.env_id} on {maps!r}; {len(trials):,} episodes"
    heading += f" (seed {args.seed}, version {TRIALS_VERSION})"
    heading += f"; teams of {args.task.uavs}, each with the range" * (args.task.uavs > 1)
    heading += f"; the error is that of {args.task.objective}" * (boards[0].headline == "error")
    console.print(f"{heading}; s is the seconds that an agent takes to decide", soft_wrap=True)
    for board in boards:
        if args.task.battery_j:
            print_board(board, args.task.battery_j, "J")
        else:
            print_board(board, board.range_m or args.task.range_m or flown[0][0].range_m)
    if args.out:
        report = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "env_id": args.task.env_id,
            "maps": repr(maps),
            "versions": versions() | {"episodes": TRIALS_VERSION},
            "task": vars(args.task),
            "observed": args.observe,
            "bounds": list(filter(is_bound, names)),
            "boards": list(map(vars, boards)),
            "episodes": [vars(outcome) for outcomes in flown for outcome in outcomes],
        }
        write_json(args.out, report, indent=1)
    if args.plot or is_swept:
        with nullcontext(args.plot) if args.plot else unused_name("leaderboard.png") as plot:
            draw_boards(boards, plot)
        console.print(f"\nDrew the errors in {plot}.", soft_wrap=True)
