"""`uavradio demo`."""

from dataclasses import dataclass
from pathlib import Path

from agents.task import Task
from uavradio_env.rendering.film import check_video_path
from uavradio_env.rendering.window import has_display

from . import evaluate, fly
from .output import unused_name

AGENTS = ("st-tbs", "l-tbs", "random", "lawnmower", "ppo")
WINDOW_SECONDS = 8


@dataclass(frozen=True)
class Args:
    """Fly the baselines over simulated cities, print their errors, and show one flight."""

    episodes: int = 16
    """Episodes for each agent."""
    save: Path | None = None
    """A .gif or .mp4 file to write. Without one, a window opens or, with no display, demo.gif."""


def run(args: Args) -> None:
    if args.save:
        check_video_path(args.save, overwrite=False)
    print("Flying the baselines. The first run also compiles the simulator.", flush=True)
    evaluate.run(evaluate.Args(AGENTS, Task(range_m=(1500,)), episodes=args.episodes))
    print()
    save = args.save or (None if has_display() else unused_name("demo.gif"))
    fly.run(fly.Args(agent="ppo", save=save, linger_s=WINDOW_SECONDS))
