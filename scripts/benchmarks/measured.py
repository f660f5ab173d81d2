"""The estimators against `gp` on measured maps, campaign by campaign."""

import itertools
from collections.abc import Iterator

import numpy as np

from rme_models.comparison.scores import interval_of, score_estimators
from rme_models.comparison.summary import bracket
from rme_models.comparison.surveys import Sampling, Surveys
from uavradio_env.maps.opening import open_held_out
from uavradio_env.maps.source import Selection
from uavradio_env.presets import MEASURED

from .accuracy import calibration

ESTIMATORS = {name: name for name in ("gp", "default", "open-field", "accurate")}
# Agder's fields are so small that a track which skipped cells would cover them.
TRACKS = {"agder-usrp": "track,interval=1", "agder-lte": "track", "powder": "track"}


def measured_rows(source: str, split: str, flights: int) -> Iterator[tuple[str, ...]]:
    """Any source but the shipped one counts as one campaign."""
    maps = open_held_out(MEASURED if source == "urban" else source, split)
    names = {index: one.name for index, one in enumerate(maps)}
    located = [index for index, one in enumerate(maps) if one.transmitters is not None]
    for campaign, track in (TRACKS if source in ("urban", MEASURED) else {"": "track"}).items():
        for sampler, told in (*itertools.product([track], (False, True)), ("random", False)):
            own = [at for at in (located if told else names) if names[at].startswith(campaign)]
            if not own:
                continue
            surveys = Surveys(Selection(maps, own, maps.split), flights)
            sampled = surveys.sampled(Sampling(sampler))
            scores = score_estimators(ESTIMATORS, sampled, calibration, told=told)
            errors = {name: one.mean(one.columns["rmse"]) for name, one in scores.items()}
            for name, error in errors.items():
                change, held = error / errors["gp"] - 1, np.mean(scores[name].columns["held"])
                ends = bracket(interval_of(change), "+.0%")
                yield (
                    f"{campaign}, {sampler}{', told' * told}: {name}".lstrip(", "),
                    f"{error[0] * surveys.read(0).span_db:.2f} dB",
                    f"{change[0]:+.1%}{ends}, band holds {held:.0%}",
                )
