"""The whole fit, stage by stage, for all the maps and for each fold of their layouts."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rme_models.accurate.calibrated import URBAN_SHAPE
from rme_models.accurate.estimator import Accurate
from rme_models.accurate.fitting import gating, locating, mapping
from rme_models.accurate.fitting.flights import hard_flights
from rme_models.physics.constants import Constants
from uavradio_env import RadioMap

GIVEN_GATE_SHARE, SIMULATED_GATE_SHARE = 0.25, 0.6  # of the number of flights
Progress = Callable[[Iterable[Any], int], Iterable[Any]]


class Fit(NamedTuple):
    held_out: Collection[str]  # layouts
    constants: Constants


def fit_constants(
    accurate: Accurate,
    maps: Sequence[RadioMap],
    flights: int,
    folds: int,
    seed: int,
    progress: Progress = lambda items, total: items,
) -> list[Fit]:
    """The fit to all the maps, and then one without each fold.

    Running the propagation models takes most of the time, so the folds share their examples. Those
    of the later stages hold the draws and evidences of the likelihood that was fitted to all maps.
    """
    layouts = _checked_layouts(maps, folds)
    fits = [Fit((), Constants()), *(Fit(layouts[k::folds], Constants()) for k in range(folds))]
    rng, tries = np.random.default_rng(seed), -(-flights // len(maps))

    def refitted(fit: Any, examples: list[Any], layout_of: Callable[[Any], Any]) -> list[Fit]:
        return [
            Fit(out, fit(constants, [one for one in examples if layout_of(one) not in out]))
            for out, constants in progress(fits, len(fits))
        ]

    by_map, located = [], []
    for truth in progress(maps, len(maps)):
        if flown := list(hard_flights(accurate, truth, tries, rng)):
            errors = locating.squared_errors_of(flown[0], rng)
            located += [locating.locating_example(one, errors, rng) for one in flown]
            by_map.append(flown)
            flown[0].scene.forget()
    fits = refitted(locating.fit_likelihood, located, _layout_of)

    shared, mapped, gated = fits[0].constants, [], []
    for flown in progress(by_map, len(by_map)):
        mapped += [mapping.mapping_example(one, shared, rng) for one in flown[::2]]
        gated += [gating.in_shadow_example(one, shared) for one in flown[1::2] if one.weight == 1]
        flown[0].scene.forget()
    fits = refitted(mapping.fit_rescoring, mapped, _layout_of)
    fits = refitted(mapping.fit_correction, mapped, _layout_of)

    count = round(SIMULATED_GATE_SHARE * flights)
    gated += progress(gating.simulated_examples(accurate, shared, count, rng), count)
    for truth in progress(maps, len(maps)):
        count = max(round(GIVEN_GATE_SHARE * tries), 1)
        gated += gating.given_examples(accurate, shared, truth, count, rng)
    return refitted(gating.fit_gate, gated, lambda one: one.layout)


def _layout_of(example: Any) -> str:
    return example.flight.truth.layout


def _checked_layouts(maps: Sequence[RadioMap], folds: int) -> list[str]:
    for truth in maps:
        has_one = truth.transmitters is not None and len(truth.transmitters) == 1
        if not has_one or truth.shape != URBAN_SHAPE or truth.cell_m != 1:
            raise ValueError(
                f"{truth!r} must have 256 × 256 cells of 1 m and one known transmitter, as "
                "RadioMapSeer's maps do if their png/antennas folder is there."
            )
    layouts = list(dict.fromkeys(truth.layout for truth in maps))
    if folds == 1 or folds > len(layouts):
        raise ValueError(f"folds must be 0, or from 2 to the number of layouts, {len(layouts)}.")
    return layouts
