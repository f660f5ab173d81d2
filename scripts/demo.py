"""`uavradio demo`."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from uavradio_env.rendering.film import check_video_path
from uavradio_env.rendering.window import has_display

from . import evaluate, fly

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
    evaluate.run(evaluate.Args(episodes=args.episodes))
    print()
    save = args.save or (None if has_display() else _unused_name())
    fly.run(fly.Args(agent="lawnmower", save=save, linger_s=WINDOW_SECONDS))


def _unused_name() -> Path:
    names = (Path(f"demo-{n}.gif" if n > 1 else "demo.gif") for n in itertools.count(1))
    return next(name for name in names if not name.exists())
