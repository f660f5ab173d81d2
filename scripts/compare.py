"""`uavradio compare`."""

import itertools
import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from agents.task import estimator_from
from rme_models.comparison.scores import score_estimators, ssim
from rme_models.comparison.summary import summarise, summary_rows
from rme_models.comparison.surveys import SampledMap, Sampling, Surveys
from rme_models.run_folders.versions import versions
from uavradio_env.arguments import checks
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import PICTURES, write_json
from uavradio_env.maps.opening import open_held_out
from uavradio_env.maps.simulated import is_simulated
from uavradio_env.maps.source import MapSource, Selection
from uavradio_env.sampling.samplers import make_sampler

from .output import console, counting, print_table, unused_name

FORMAT, FORMAT_VERSION = "uavradio-comparison", 1
WITH_THE_MODEL = {"urban": ("accurate", "filter-net"), "city": ("accurate-volumes", "volume-net")}


@dataclass(frozen=True)
class Args:
    """Score estimators on the same samples of the same maps, under every combination of sampler,
    count and noise. Nothing is trained. The first estimator is the one to compare against."""

    estimators: tuple[str, ...] = ("radiounet-random", "radiounet-st-tbs")
    """Those two, default, accurate, filter-net, family-net, volume-net, open-field,
    gp, kriging, cubic, those three with -unmasked, folders from train-rme, or your own as
    module:Class."""
    samplers: tuple[str, ...] = ("random", "st-tbs")
    """Names, with any options after commas (l-tbs,interval=10), or your own as module:function."""
    samples: tuple[int, ...] = (50,)
    """Readings in a survey."""
    noise_db: tuple[float, ...] = (0.0,)
    """Standard deviations of the readings' noise."""
    maps: str = "urban"
    """urban, aerial, city, measured, a dataset's folder or zip, .h5, .npz or GeoTIFF."""
    split: str = "auto"
    """all, train, val or test. auto is a dataset's test split."""
    transmitters_known: bool = False
    """Tell the estimators where the transmitters stand. Maps that do not say are left out."""
    flights: int = 100
    """Surveys for each combination. Every map gets one before any gets two."""
    seed: int = 0
    device: str = "cpu"
    """Where the networks run."""
    out: Path | None = None
    """A JSON file for every figure, the changes between all estimators, and every flight."""
    plot: Path | None = None
    """A PNG, PDF or SVG file; comparison.png if left out."""
    headline: Literal["rmse", "rmse_free"] | None = None
    """The error that leads the table and is drawn: over all cells or free cells. If it is left
    out, free cells where the maps' buildings hold no data."""
    overwrite: bool = False


def run(args: Args) -> None:
    combined = itertools.product(args.samplers, args.samples, args.noise_db)
    samplings = list(dict.fromkeys(itertools.starmap(Sampling, combined)))
    if not (args.estimators and samplings) or "none" in args.estimators:
        raise ValueError("Name at least one estimator other than none, sampler, count and noise.")
    for sampler, samples, noise_db in samplings:
        make_sampler(sampler)
        checks.whole_number("samples", samples, 0, checks.MAX_SAMPLES)
        checks.number("noise_db", noise_db, 0)
    with (
        claiming(args.out, overwrite=args.overwrite),
        claiming(args.plot, overwrite=args.overwrite, suffixes=PICTURES),
    ):
        _run(args, samplings)


def _run(args: Args, samplings: list[Sampling]) -> None:
    from rme_models.comparison.chart import draw_comparison

    maps = open_held_out(args.maps, args.split)
    if args.transmitters_known and not is_simulated(args.maps):
        known = [index for index, one in enumerate(maps) if one.transmitters is not None]
        if not (maps := Selection(maps, known, maps.split)):
            raise ValueError("None of these maps says where its transmitters stand.")
    surveys = Surveys(maps, args.flights, args.seed)
    choices = {name: EstimatorChoice(estimator_from(name), args.device) for name in args.estimators}
    weights: dict[str, set[str]] = {name: set() for name in choices}
    headlines = set()

    def noted(sampling: Sampling) -> Iterator[SampledMap]:
        """The flights, with a note of each map's headline and of the weights that serve it."""
        for one in surveys.sampled(sampling):
            headlines.add(one.truth.headline)
            for name, choice in choices.items():
                weights[name].add(choice.name_for(one.truth))
            yield one
            advance(1)

    with counting(len(samplings) * args.flights) as advance:
        scores = {
            one: score_estimators(choices, noted(one), ssim, told=args.transmitters_known)
            for one in samplings
        }
    summaries = {sampling: summarise(some) for sampling, some in scores.items()}
    headline = args.headline or ("rmse_free" if "rmse_free" in headlines else "rmse")

    flown = f"{args.flights:,} flights over {len(set(surveys.layouts)):,} layouts"
    console.print(f"{maps!r}; {flown} (seed {args.seed})", soft_wrap=True)
    for name, used in weights.items():
        if any("@" in one for one in used):
            console.print(f"{name} is {', '.join(sorted(used))}", soft_wrap=True)
    if favoured := [name for name, used in weights.items() if _contains_model(used, maps)]:
        console.print(
            f"The propagation model that made these maps is part of {' and '.join(favoured)}. "
            "Expect less of a lead on other maps.",
            soft_wrap=True,
        )
    for (sampler, samples, noise_db), summary in summaries.items():
        noise = f"{noise_db:g} dB of noise" if noise_db else "no noise"
        console.print(f"\n{sampler}, {samples:,} samples, {noise}", soft_wrap=True)
        print_table(summary_rows(summary, headline))
    if args.out:
        results: list[dict[str, Any]] = [
            sampling._asdict()
            | {"estimators": summaries[sampling]}
            | {"flights": {name: _plain(one.columns) for name, one in some.items()}}
            for sampling, some in scores.items()
        ]
        report = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "maps": repr(maps),
            "seed": args.seed,
            "transmitters_known": args.transmitters_known,
            "versions": versions(),
            "headline": headline,
            "weights": {name: sorted(used) for name, used in weights.items()},
            "layouts": surveys.layouts,
            "results": results,
        }
        write_json(args.out, report, indent=1)
    with nullcontext(args.plot) if args.plot else unused_name("comparison.png") as plot:
        draw_comparison(summaries, headline, plot)
    console.print(f"\nDrew the comparison in {plot}.", soft_wrap=True)


def _contains_model(weights: set[str], maps: MapSource) -> bool:
    """A packed file keeps the description of the simulator that it came from."""
    made_by = re.search(r"\b(urban|city)(,\S*)? \(simulated\)", maps.description)
    if not made_by or re.search(r"physics=(?!dominant-path|any)", maps.description):
        return False
    return any(name.partition("@")[0] in WITH_THE_MODEL[made_by[1]] for name in weights)


def _plain(columns: Any) -> dict[str, list[Any]]:
    """JSON has no NaN."""
    return {key: [one if one == one else None for one in some] for key, some in columns.items()}
