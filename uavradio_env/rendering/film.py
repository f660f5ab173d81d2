"""A flight as a sequence of frames at a steady speed, and as a GIF or MP4 file."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from uavradio_env.arguments import checks
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.files.storage import check_output, replacing
from uavradio_env.rendering import FRAMES_PER_SECOND
from uavradio_env.rendering.dashboard import Dashboard
from uavradio_env.rendering.snapshot import Snapshot
from uavradio_env.rollouts import Episode

FRAMES_FOR_FULL_RANGE = 150
LAST_FRAME_SECONDS = 2
VECTORS = (".pdf", ".svg")


def snapshots_of(
    episode: Episode, estimator: EstimatorChoice | None, objective: Any = "map"
) -> Iterator[Snapshot]:
    """Replay an episode, and yield a snapshot of each step with the map that `estimator` rebuilds.

    `objective` is shown where the episode names none, as when it was flown with a user's own.
    """
    env = episode.make_env(
        estimator=estimator and estimator.for_map(episode.radio_map),
        objective=episode.settings.get("objective") or objective,
        reward="improvement",
        observation="vector",
    )
    return (Snapshot.of(env.unwrapped.core) for _ in episode.replay(env))


def film(
    flights: Sequence[Iterable[Snapshot]], titles: Sequence[str], uncertainty: bool = False
) -> Iterator[np.ndarray]:
    """Yield the frames of one flight, or of two side by side. The first to end stands still."""
    dashboard, shown = Dashboard(), dict[int, Snapshot]()
    for latest in itertools.zip_longest(*map(_at_steady_speed, flights)):
        shown |= {number: snapshot for number, snapshot in enumerate(latest) if snapshot}
        yield dashboard.draw(list(shown.values()), titles, uncertainty)


def _at_steady_speed(snapshots: Iterable[Snapshot]) -> Iterator[Snapshot]:
    """Turn one snapshot a step into one every few cells, however long the legs are."""
    snapshots = iter(snapshots)
    before, moves = next(snapshots), 0
    stride = max(round(before.survey.range_m / before.truth.cell_m / FRAMES_FOR_FULL_RANGE), 1)
    for after in snapshots:
        legs = [(new, len(old)) for old, new in zip(before.paths, after.paths, strict=True)]
        longest = max(len(path) - flown for path, flown in legs)
        for move in range(-moves % stride, longest, stride):
            spent_m = move / longest * (after.flown_m - before.flown_m)
            yield dataclasses.replace(
                before,
                paths=[path[: flown + move] for path, flown in legs],
                range_left_m=before.range_left_m - spent_m,
                flown_m=before.flown_m + spent_m,
                time_s=before.time_s + move / longest * (after.time_s - before.time_s),
            )
        before, moves = after, moves + longest
    yield before


def check_video_path(path: Path, overwrite: bool) -> None:
    """Call this before flying, so that no work is lost to a bad name or a missing extra."""
    check_output(path, overwrite, (".gif", ".mp4", ".png", *VECTORS))
    if path.suffix.lower() == ".mp4":
        checks.extra("video", "imageio_ffmpeg", "MP4")


def save_video(frames: Iterable[np.ndarray], path: Path) -> None:
    """Save a .gif or .mp4 of the frames, or a .png of the last."""
    frames = list(frames)
    with replacing(path) as partial:
        if path.suffix.lower() == ".mp4":
            import imageio.v2

            held = [frames[-1]] * (LAST_FRAME_SECONDS * FRAMES_PER_SECOND)
            imageio.v2.mimwrite(partial, [*frames, *held], fps=FRAMES_PER_SECOND, quality=7)
        elif path.suffix.lower() == ".gif":
            _save_gif(frames, partial)
        else:
            Image.fromarray(frames[-1]).save(partial)


def _save_gif(frames: list[np.ndarray], path: Path) -> None:
    # With one palette and no dithering, only what changes between frames is stored.
    typical = Image.fromarray(np.vstack([frames[0], frames[-1]]))
    palette = typical.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2000)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    durations = [1000 // FRAMES_PER_SECOND] * len(rest) + [1000 * LAST_FRAME_SECONDS]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)
