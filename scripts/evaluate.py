"""`uavradio evaluate`: the leaderboard of one task, or with --suite the scores on all of them."""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from tyro.conf import Suppress

from agents.evaluation import fly_trials
from agents.leaderboard import RANGES_CELLS, Board, draw_boards, summarise
from agents.registry import AGENTS, is_bound
from agents.suite import report
from agents.suite.anchors import ORACLE, write_anchors
from agents.suite.entries import entries_from
from agents.suite.flights import SUITE_VERSION, Suite, TaskResult
from agents.suite.scores import ORACLE_ROW, THRESHOLDS, standings
from agents.task import Task, estimator_from
from agents.trials import TRIALS_VERSION, fixed_trials
from rme_models.run_folders.versions import versions
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import PICTURES, write_json, write_text
from uavradio_env.maps.opening import open_maps
from uavradio_env.objectives.registry import make_objective
from uavradio_env.presets import PAPER, PRESETS, VOLUME, task_name

from .output import console, counting, print_table, unused_name, with_progress

LEADERBOARD_FORMAT = {"format": "uavradio-evaluation", "format_version": 2}
SUITE_FORMAT = {"format": "uavradio-suite", "format_version": 1}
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
        print_table(board.rows())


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
        heading += f"; objective {task.objective}: {make_objective(arguments['objective']).label}"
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
            "episodes": [vars(outcome) for outcomes in flown for outcome in outcomes],
        }
        write_json(args.out, record, indent=1)
    if args.plot or is_swept:
        with nullcontext(args.plot) if args.plot else unused_name("leaderboard.png") as plot:
            draw_boards(boards, plot)
        console.print(f"\nDrew the errors in {plot}.", soft_wrap=True)


def _run_suite(args: Args, names: list[str]) -> None:
    suite, measure_anchors = _suite_of(args), bool(args.write_anchors)
    entries = {} if measure_anchors else entries_from(names)
    if not (entries or measure_anchors):
        raise ValueError("Name an agent. The oracle is a bound, which is always shown.")
    with counting(suite.episodes * len(suite.tasks)) as advance:
        results = suite.fly(entries, measure_anchors, args.device, args.workers, args.ray, advance)
    command = shlex.join(["uavradio", "evaluate", *args.typed])
    if args.write_anchors:
        anchors = [one.anchors for tasks in results.values() for one in tasks.values()]
        write_anchors(args.write_anchors, anchors, command)

    boards = {scorer: standings(tasks) for scorer, tasks in results.items()}
    if args.out:
        record = SUITE_FORMAT | {
            "command": command,
            "is_standard": suite.is_standard,
            "versions": versions() | {"suite": SUITE_VERSION},
            "entries": entries,
            "thresholds": THRESHOLDS.tolist(),
            "standings": boards,
            "results": {
                scorer: {name: asdict(one) for name, one in tasks.items()}
                for scorer, tasks in results.items()
            },
        }
        write_json(args.out, record, indent=None)

    page = []
    for scorer, board in boards.items():
        heading = _heading(suite, results[scorer])
        console.print(heading, soft_wrap=True)
        page.append(report.as_text(heading))
        for rows in (report.score_rows(board), report.error_rows(board)):
            console.print()
            print_table(rows)
            page.append(report.markdown(rows))
        console.print()
        if lost := [task for task, one in board[ORACLE_ROW]["tasks"].items() if not one["score"]]:
            message = f"On {', '.join(lost)}, the oracle did not beat the best blind route"
            warnings.warn(f"{message}, so there is no score. Fly more --episodes.", stacklevel=1)
    if args.markdown:
        write_text(args.markdown, "\n\n".join(page) + "\n")
    if not args.write_anchors:
        with nullcontext(args.plot) if args.plot else unused_name("suite.png") as plot:
            report.draw_standings(boards, plot)
        console.print(f"Drew the scores and performance profiles in {plot}.", soft_wrap=True)


def _suite_of(args: Args) -> Suite:
    """A typed option changes every task, even if it has the paper's value."""
    flags = [word.partition("=")[0].replace("_", "-") for word in args.typed]
    typed = {flag[2:].removeprefix("no-").replace("-", "_") for flag in flags if flag[:2] == "--"}
    usual = vars(args.task.left_out())
    changes: dict[str, Any] = {
        key: value for key, value in vars(args.task).items() if key in typed or value != usual[key]
    }
    episodes = Suite.episodes if args.episodes is None else args.episodes
    task = changes.pop("task", None)
    left_out = set(map(task_name, args.without))
    if "maps" in changes and not task:  # maps serve the flat tasks, and volumes the other
        are_volumes = open_maps(changes["maps"])[0].ndim == 3
        left_out |= {one for one in PRESETS if (one == VOLUME) != are_volumes}
    if not (tasks := [one for one in ([task] if task else PRESETS) if one not in left_out]):
        raise ValueError("--without leaves no task to fly.")
    return Suite(tasks, changes, episodes, args.seed, args.also_score, args.observe)


def _heading(suite: Suite, tasks: Mapping[str, TaskResult]) -> str:
    changes = [f"{key}={value}" for key, value in (suite.changes or {}).items()]
    weights = dict.fromkeys(one.anchors.conditions["weights"] for one in tasks.values())
    blind = [f"{one.anchors.blind} on {name}" for name, one in tasks.items()]
    are_shipped = all(one.anchors_are_shipped for one in tasks.values())
    parts = [
        f"Suite {SUITE_VERSION}" + ", not as published" * (not suite.is_standard),
        *changes,
        f"{suite.episodes:,} episodes of each task (seed {suite.seed})",
        f"scored by {', '.join(weights)}",
        f"the anchors {'are shipped' if are_shipped else 'were flown now'}",
        f"the best blind route is {', '.join(blind)}",
    ]
    return "; ".join(parts) + ". Intervals are 95%, over runs and layouts."
