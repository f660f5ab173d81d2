"""`uavradio fly`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agents.registry import make_agent, needs_of
from agents.task import Task, make_env
from uavradio_env import checks
from uavradio_env.estimation import EstimatorChoice
from uavradio_env.rendering.film import check_video_path, film_episode, save_video
from uavradio_env.rendering.window import has_display, show_film
from uavradio_env.rollouts import Episode, Rollouts, record_episode


@dataclass(frozen=True)
class Args:
    """Watch one flight in a window, or save it. Space pauses, and Escape closes the window."""

    agent: str = "st-tbs"
    """A name, or a folder from train-policy."""
    rollout: Path | None = None
    """A file from `uavradio collect`, to replay instead. Only --estimator changes its task."""
    episode: int = 0
    """Which episode of the rollout file."""
    task: Task = field(default_factory=Task)
    map: int | None = None
    """The map's index in the split. The seed draws one if it is left out."""
    seed: int = 0
    uncertainty: bool = False
    """Show the estimator's uncertainty in place of its error."""
    linger_s: float = 60.0
    """How long the window stays open after the flight."""
    save: Path | None = None
    """A .gif or .mp4 file, or a .png of the last frame, to write instead of opening a window."""
    overwrite: bool = False


def run(args: Args) -> None:
    if args.save:
        check_video_path(args.save, args.overwrite)
    elif not has_display():
        raise OSError("There is no display. Write a file instead, with --save flight.gif.")
    estimator = args.task.env_arguments()["estimator"]
    if args.rollout:
        episodes = Rollouts(args.rollout)
        episode = episodes[checks.whole_number("--episode", args.episode, 0, len(episodes) - 1)]
        if estimator == "default":
            estimator = episode.settings["estimator"] or estimator
    else:
        episode = _flown(args)

    summary = f"{episode.agent} took {len(episode.cells)} samples on {episode.radio_map.name}"
    choice = EstimatorChoice(estimator) if estimator else None
    if choice:
        truth = episode.radio_map
        rmse, rmse_free = episode.errors(choice.for_map(truth))
        summary += (
            f": RMSE {rmse:.4f}, on free cells {rmse_free:.4f} ({rmse_free * truth.span_db:.1f} dB)"
        )
    print(summary)

    frames = film_episode(episode, episode.agent, choice, args.uncertainty)
    if args.save:
        save_video(frames, args.save)
        print(f"Saved the flight as {args.save}.")
    else:
        show_film(frames, args.linger_s)


def _flown(args: Args) -> Episode:
    arguments: dict[str, Any] = (
        args.task.test_arguments() | {"estimator": None} | needs_of(args.agent)
    )
    env = make_env(**arguments)
    agent = make_agent(args.agent, env, args.seed)
    return record_episode(env, agent, args.seed, {"map": args.map}, args.agent)
