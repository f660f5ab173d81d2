"""`uavradio evaluate`: the leaderboard of one task, or with --suite the scores on all of them."""

import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from tyro.conf import Suppress

from agents.evaluation import fly_trials
from agents.leaderboard import RANGES_CELLS, Board, draw_boards, summarise
from agents.registry import AGENTS, is_bound
from agents.suite.entries import entries_from
from agents.suite.flights import ORACLE, Suite
from agents.suite.results import write_anchors, write_results
from agents.suite.scores import standings
from agents.suite.tasks import TASKS, is_standard
from agents.task import Task, estimator_from
from agents.trials import TRIALS_VERSION, fixed_trials
from rme_models.run_folders.versions import versions
from uavradio_env.arguments import checks
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import PICTURES, write_json
from uavradio_env.maps.opening import open_maps
from uavradio_env.presets import MEASURED, PAPER, VOLUME, task_name

from .leaderboard import show
from .output import console, counting, print_table, unused_name, with_progress

LEADERBOARD_FORMAT = {"format": "uavradio-evaluation", "format_version": 2}
EPISODES = 40


@dataclass(frozen=True)
class Args:
    """Compare agents on the same maps and starts, at 125, 250, 500 and 1,500 cells of range or at
    the one --range-m or --battery-j. The first agent is the one to compare against."""

    agents: tuple[str, ...] = ("st-tbs", "st-tbs-fitted", "lawnmower", "spiral", "ppo")
    """Names, all, folders from train-policy, or your own as module:function of (env, seed). With
    --suite, one entry may hold several runs: mine=runs/a+runs/b, or 'mine=runs/{task}/seed-*'."""
    suite: bool = False
    """Score them on every task, or the one --task, against the best blind route. --estimator is
    then the entries' own, which puts them on that track."""
    without: tuple[str, ...] = ()
    """With --suite, tasks to leave out, such as 3d where the maps or a policy are flat."""
    training_steps: int | None = None
    """With --suite, the steps that each run of your own code trained for. With an estimator of your
    own, count each reading that it learnt from as one more."""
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
    """A JSON file for every figure and episode. The suite's holds the flights too."""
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
    if not (args.agents and args.task.is_scored) or "none" in (args.observe, *args.also_score):
        raise ValueError("A comparison needs at least one agent, and estimators other than none.")
    if not args.suite and (
        args.markdown or args.write_anchors or args.without or args.training_steps
    ):
        raise ValueError(
            "--markdown, --without, --training-steps and --write-anchors go with --suite."
        )
    if args.suite and (args.headline or args.also_score):
        raise ValueError(
            "The suite scores each task's own objective by one estimator, so it takes no "
            "--headline or --also-score."
        )
    names = [name for one in args.agents for name in (AGENTS if one == "all" else [one])]
    with (
        claiming(args.markdown, args.write_anchors, args.out, overwrite=args.overwrite),
        claiming(args.plot, overwrite=args.overwrite, suffixes=PICTURES),
    ):
        if args.suite:
            _run_suite(args, [name for name in names if name != ORACLE])  # it is always shown
        else:
            _run_leaderboard(args, names)


def print_boards(boards: Sequence[Board], task: Task) -> None:
    """Print each board's table under its range or battery, and its scorer."""
    for board in boards:
        budget = task.battery_j or board.range_m or task.range_m
        ends = " to ".join(f"{end:,g}" for end in np.ravel(budget))
        title = f"{ends} {'J' if task.battery_j else 'm'}" if ends else "Full range"
        console.print(f"\n{title}, scored by {board.scored_by}", soft_wrap=True)
        print_table(board.rows(task.make_objective().unit))


def _run_leaderboard(args: Args, names: list[str]) -> None:
    task, episodes = args.task, EPISODES if args.episodes is None else args.episodes
    arguments: dict[str, Any] = task.test_arguments(scored=True) | {"device": args.device}
    maps, is_swept = arguments["maps"], task.task == PAPER and not task.range_m
    flying = fly_trials(
        {name: name for name in names},
        fixed_trials(len(maps), episodes, args.seed),
        arguments,
        [cells * maps[0].cell_m for cells in RANGES_CELLS if is_swept],
        {name: estimator_from(name) for name in (task.estimator, *args.also_score)},
        args.observe and estimator_from(args.observe),
        args.workers,
        args.ray,
    )
    flown = list(with_progress(flying, episodes))
    boards = summarise(flown, args.headline)

    heading = f"{task.env_id} on {maps!r}; {episodes:,} episodes"
    heading += f" (seed {args.seed}, version {TRIALS_VERSION})"
    heading += f"; teams of {task.uavs}, each with the range" * (task.uavs > 1)
    if boards[0].headline == "error":
        heading += f"; objective {task.objective}: {task.make_objective().label}"
    console.print(f"{heading}; s is the seconds that an agent takes to decide", soft_wrap=True)
    print_boards(boards, task)
    if args.out:
        record = LEADERBOARD_FORMAT | {
            "env_id": task.env_id,
            "maps": repr(maps),
            "versions": versions() | {"episodes": TRIALS_VERSION},
            "task": vars(task),
            "observed": args.observe,
            "bounds": list(filter(is_bound, names)),
            "boards": list(map(vars, boards)),
            "episodes": [outcome.as_json() for outcomes in flown for outcome in outcomes],
        }
        write_json(args.out, record, indent=1)
    if args.plot or is_swept:
        with nullcontext(args.plot) if args.plot else unused_name("leaderboard.png") as plot:
            draw_boards(boards, plot)
        console.print(f"\nDrew the errors in {plot}.", soft_wrap=True)


def _run_suite(args: Args, names: list[str]) -> None:
    suite, measure_references = _suite_of(args), bool(args.write_anchors)
    entries = {} if measure_references else entries_from(names)
    if not (entries or measure_references):
        raise ValueError("Name an agent. The oracle is a reference, which is always shown.")
    with counting(sum(map(suite.episodes_of, suite.tasks))) as advance:
        results = suite.fly(entries, measure_references, advance)
    command = shlex.join(["uavradio", "evaluate", *args.typed])
    if args.out:
        standard = all(is_standard(one.conditions) for one in results.values())
        write_results(
            args.out, results, command, is_standard=standard, standings=standings(results)
        )
    if args.write_anchors:
        write_anchors(args.write_anchors, results, command)
    has_name = args.plot or args.write_anchors
    with nullcontext(args.plot) if has_name else unused_name("suite.png") as plot:
        show(results, args.markdown, plot)


def _suite_of(args: Args) -> Suite:
    """A typed option changes every task, even if it has the paper's value."""
    flags = [word.partition("=")[0].replace("_", "-") for word in args.typed]
    typed = {flag[2:].removeprefix("no-").replace("-", "_") for flag in flags if flag[:2] == "--"}
    usual = vars(args.task.left_out())
    changes: dict[str, Any] = {
        key: value for key, value in vars(args.task).items() if key in typed or value != usual[key]
    }
    task, estimator = changes.pop("task", None), changes.pop("estimator", None)
    left_out = set(map(task_name, args.without))
    if "maps" in changes and not task:  # maps serve the flat tasks, and volumes the other
        are_volumes = open_maps(changes["maps"])[0].ndim == 3
        left_out |= {one for one in TASKS if (one == VOLUME) != are_volumes} | {MEASURED}
    if not (tasks := [one for one in ([task] if task else TASKS) if one not in left_out]):
        raise ValueError("--without leaves no task to fly.")
    if args.training_steps is not None:
        checks.whole_number("--training-steps", args.training_steps, 0)
    own = None if estimator in ("default", "none") else estimator
    shared = ("episodes", "seed", "observe", "training_steps", "device", "workers", "ray")
    return Suite(tasks, changes, estimator=own, **{key: getattr(args, key) for key in shared})
