"""`uavradio fly`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agents.registry import needs_of
from agents.task import Task
from agents.trials import AgentSpec, Trial
from uavradio_env.arguments import checks
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.estimation.estimate import estimate_errors
from uavradio_env.files.locks import claiming
from uavradio_env.objectives.objective import error_of
from uavradio_env.objectives.registry import make_objective
from uavradio_env.rendering.film import VECTORS, check_video_path, film, save_video, snapshots_of
from uavradio_env.rendering.flight_figure import draw_flights
from uavradio_env.rendering.window import has_display, show_film
from uavradio_env.rollouts import Episode, Rollouts


@dataclass(frozen=True)
class Args:
    """Watch one flight in a window, or save it. Space pauses, and Escape closes the window."""

    agent: str = "st-tbs"
    """A name, a folder from train-policy, or your own as module:function of (env, seed)."""
    beside: str | None = None
    """A second agent, to fly the same episode beside the first."""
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
    """A .gif or .mp4 file, a .png of the last frame, or a light .pdf or .svg for a paper, to write
    instead of opening a window."""
    overwrite: bool = False


def run(args: Args) -> None:
    if args.rollout and args.beside:
        raise ValueError("--beside goes with --agent, and not with --rollout.")
    if args.save:
        check_video_path(args.save, args.overwrite)
    elif not has_display():
        raise OSError("There is no display. Write a file instead, with --save flight.gif.")
    with claiming(args.save, overwrite=args.overwrite):
        show(args)


def show(args: Args) -> None:
    """Fly or replay, print the errors, and show the film. The caller has claimed `args.save`."""
    arguments = args.task.env_arguments()
    estimator = arguments["estimator"]
    if args.rollout:
        episodes = Rollouts(args.rollout)
        episode = episodes[checks.whole_number("--episode", args.episode, 0, len(episodes) - 1)]
        if estimator == "default" and "estimator" in episode.own_parts:
            raise ValueError(f"It was scored by your {episode.weights}. Name it as --estimator.")
        if estimator == "default":
            estimator = episode.estimator or estimator
    else:
        episode = _flown(args.agent, args)

    choice = EstimatorChoice(estimator) if estimator else None
    if args.uncertainty and not (choice and _has_std(episode, choice)):
        raise ValueError("--uncertainty needs an estimator that gives a std, such as gp.")
    flown = [episode, _flown(args.beside, args)] if args.beside else [episode]
    for one in flown:
        print(_summary(one, choice, one.settings.get("objective") or arguments["objective"]))
    flights = [snapshots_of(one, choice, arguments["objective"]) for one in flown]
    titles = [one.agent for one in flown]
    if not args.save:
        show_film(film(flights, titles, args.uncertainty), args.linger_s)
        return
    if args.save.suffix.lower() in VECTORS:
        draw_flights([list(one)[-1] for one in flights], titles, args.uncertainty, args.save)
    else:
        save_video(film(flights, titles, args.uncertainty), args.save)
    print(f"Saved the flight as {args.save}.")


def _flown(name: str, args: Args) -> Episode:
    arguments = args.task.test_arguments()
    spec = AgentSpec(name, arguments | needs_of(name, arguments["observation"], args.task.task))
    return spec.fly(Trial(args.map, checks.whole_number("--seed", args.seed, 0)))


def _has_std(episode: Episode, choice: EstimatorChoice) -> bool:
    return episode.estimate(choice.for_map(episode.radio_map)).std is not None


def _summary(episode: Episode, choice: EstimatorChoice | None, objective: Any) -> str:
    truth = episode.radio_map
    summary = f"{episode.agent} took {len(episode.cells)} samples on {truth.name}"
    objective, estimate = (
        make_objective(objective),
        choice and episode.estimate(choice.for_map(truth)),
    )
    if not (estimate or objective.has_flight_error):
        return summary
    error = error_of(objective, estimate, episode.cells, truth)
    rmse, free = estimate_errors(estimate.mean, truth) if estimate else (None, None)
    if error != free:  # or it is about to be said
        summary += f", for an error of {objective.words(error, truth)}"
    if free is None:
        return summary
    on_free = f"on free cells {free:.4f} ({free * truth.span_db:.1f} dB)"
    if truth.headline == "rmse_free":
        return f"{summary}: RMSE {on_free}, over all cells {rmse:.4f}"
    return f"{summary}: RMSE {rmse:.4f}, {on_free}"
