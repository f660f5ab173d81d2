"""`uavradio fit-accurate`."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from rme_models.comparison.scores import score_estimators
from rme_models.comparison.surveys import SampledMap, Sampling, Surveys
from uavradio_env.arguments.checks import field_values, ranged
from uavradio_env.files.locks import claiming
from uavradio_env.maps.opening import open_maps

from .output import console, print_table, with_progress

MOST_MAPS, MOST_FLIGHTS = 200, 20_000
RANDOM_SHARE = 0.2  # of the checks, since the error from random samples varies far less


@dataclass(frozen=True)
class Args:
    """Fit the constants of `accurate` to maps like RadioMapSeer's, whose transmitters are known,
    and cross-validate them by layout. The defaults take about 20 minutes on one core."""

    maps: str
    """A RadioMapSeer folder or zip, or other maps of 256 × 256 cells of 1 m on its scale. Up to 200
    are used."""
    out: Path = Path("constants.json")
    split: str = "all"
    """all, train, val or test."""
    flights: int = ranged(1100, 1, MOST_FLIGHTS)
    """Flights to draw. Those that stay in shadow are all fitted to, and some of the rest."""
    folds: int = ranged(4, 0)
    """The layouts are cut into this many parts, and the fit is repeated without each. 0 is none."""
    checks: int = ranged(435, 1, MOST_FLIGHTS)
    """Fresh ST-TBS flights that score those fits, each on the layouts that it has not seen."""
    seed: int = ranged(0, 0)
    overwrite: bool = False


def run(args: Args) -> None:
    field_values(args)
    with claiming(args.out, overwrite=args.overwrite, suffixes=(".json",)):
        _run(args)


def _run(args: Args) -> None:
    from rme_models import load_estimator
    from rme_models.accurate.estimator import Accurate
    from rme_models.accurate.fitting.stages import fit_constants
    from rme_models.physics.constants import write_constants
    from rme_models.run_folders.versions import versions

    from .benchmarks.accuracy import calibration, figures, steps_of

    maps = open_maps(args.maps, args.split).spread(min(MOST_MAPS, args.flights))
    accurate, read = cast(Accurate, load_estimator("accurate")), list(maps)
    fits = fit_constants(accurate, read, args.flights, args.folds, args.seed, with_progress)
    options = (f"--{key}={getattr(args, key)}" for key in ("maps", "split", "flights", "seed"))
    command = shlex.join(["uavradio", "fit-accurate", *options])
    made = {"command": command, "maps": [one.name for one in read], "versions": versions()}
    write_constants(args.out, fits[()], **made)
    console.print(f"Wrote {args.out}, from {maps!r}.", soft_wrap=True)
    if not args.folds:
        return

    def held_out(sampler: str, flights: int) -> Iterator[SampledMap]:
        sampled = Surveys(maps, flights, args.seed).sampled(Sampling(sampler))
        for one in with_progress(sampled, flights):
            (accurate.constants,) = (fits[fold] for fold in fits if one.truth.layout in fold)
            yield one

    rows = [("Held out, 50 samples", "RMSE", "")]
    counts = {"st-tbs": args.checks, "random": max(round(RANDOM_SHARE * args.checks), 1)}
    for sampler, flights in counts.items():
        estimators = {"accurate": accurate} | steps_of(accurate)
        scores = score_estimators(estimators, held_out(sampler, flights), calibration)
        for name, scored in scores.items():
            rows.append((f"{sampler}, {flights} flights: {name}", *figures(scored, is_timed=False)))
    print_table(rows)
