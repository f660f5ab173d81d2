"""`uavradio evaluate`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from agents.evaluation import fixed_trials, fly_trials, summarise
from agents.registry import needs_of
from agents.task import Task
from uavradio_env import CONTINUOUS_ENV_ID, ENV_ID
from uavradio_env.storage import refuse_to_overwrite, write_json

from .output import console, with_progress

FORMAT, FORMAT_VERSION = "uavradio-evaluation", 1


@dataclass(frozen=True)
class Args:
    """Compare agents on the same maps and starts. The first is the one to compare against."""

    agents: tuple[str, ...] = ("st-tbs", "l-tbs", "random", "lawnmower")
    """Names, or folders from train-policy."""
    task: Task = field(default_factory=Task)
    episodes: int = 100
    seed: int = 0
    device: str = "cpu"
    """Where the estimators run."""
    out: Path | None = None
    """A JSON file for every figure and episode."""
    ray: str | None = None
    """The address of a running Ray cluster to spread the episodes over, or auto."""
    overwrite: bool = False


def run(args: Args) -> None:
    if not args.agents or args.task.estimator == "none":
        raise ValueError("A comparison needs at least one agent, and an estimator to score with.")
    if args.out:
        refuse_to_overwrite(args.out, args.overwrite)
    for agent in args.agents:
        needs_of(agent)  # a misspelt name is reported before any flying
    arguments = args.task.test_arguments() | {"device": args.device}
    trials = fixed_trials(len(arguments["maps"]), args.episodes, args.seed)
    outcomes = {
        agent: list(with_progress(fly_trials(agent, trials, arguments, args.ray), len(trials)))
        for agent in dict.fromkeys(args.agents)
    }

    summary = summarise(outcomes)
    weights = sorted({outcome.weights for outcome in outcomes[args.agents[0]]})
    console.print(
        f"{arguments['maps']!r}; {len(trials):,} episodes, scored by {', '.join(weights)}",
        soft_wrap=True,
    )
    table = _table(summary, args.agents[0])
    # A narrow terminal would otherwise cut figures short.
    table.width = console.measure(table, options=console.options.update(width=1000)).maximum
    console.print(table, crop=False)
    if args.out:
        report = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "env_id": CONTINUOUS_ENV_ID if args.task.continuous else ENV_ID,
            "maps": repr(arguments["maps"]),
            "task": vars(args.task),
            "weights": weights,
            "summary": summary,
            "episodes": {agent: list(map(vars, flights)) for agent, flights in outcomes.items()},
        }
        write_json(args.out, report, indent=1)


def _table(summary: dict[str, dict[str, Any]], reference: str) -> Table:
    table = Table(
        "agent", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1)
    )
    for heading in ("RMSE [95%]", f"against {reference}", "free", "dB", "samples", "metres"):
        table.add_column(heading, justify="right")
    for agent, figures in summary.items():
        change = figures["change"].get(reference)
        table.add_row(
            agent,
            f"{figures['rmse']:.4f}{_bracket(figures['rmse_interval'], '.3f')}",
            f"{change['share']:+.0%}{_bracket(change['interval'], '+.0%')}" if change else "",
            f"{figures['rmse_free']:.4f}",
            f"{figures['error_db']:.1f}",
            f"{figures['samples']:.1f}",
            f"{figures['flown_m']:,.0f}",
        )
    return table


def _bracket(interval: tuple[float, float] | None, style: str) -> str:
    return f" [{interval[0]:{style}}, {interval[1]:{style}}]" if interval else ""
