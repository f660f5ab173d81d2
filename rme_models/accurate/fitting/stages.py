"""The whole fit, stage by stage, for all the maps and for each fold of their layouts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from rme_models.accurate.calibrated import URBAN_SHAPE
from rme_models.accurate.estimator import Accurate
from rme_models.accurate.fitting import gating, locating, mapping
from rme_models.accurate.fitting.flights import hard_flights
from rme_models.physics.constants import Constants
from uavradio_env import RadioMap

GIVEN_GATE_SHARE, SIMULATED_GATE_SHARE = 0.25, 0.6  # of the number of flights
Progress = Callable[[Iterable[Any], int], Iterable[Any]]


def fit_constants(
    accurate: Accurate,
    maps: Sequence[RadioMap],
    flights: int,
    folds: int,
    seed: int,
    progress: Progress = lambda items, total: items,
) -> dict[tuple[str, ...], Constants]:
    """The constants that are fitted without each fold, by its layouts. The key () leaves none out.

    Running the propagation models takes most of the time, so the folds share their examples. Those
    of the later stages hold the draws and evidences of the likelihood that was fitted to all maps.
    """
    layouts = _checked_layouts(maps, folds)
    fits = dict.fromkeys([(), *(tuple(layouts[k::folds]) for k in range(folds))], Constants())
    rng, tries = np.random.default_rng(seed), -(-flights // len(maps))

    def refit(fit: Any, examples: list[Any], layout_of: Callable[[Any], Any] = _layout_of) -> None:
        for out in progress(list(fits), len(fits)):
            fits[out] = fit(fits[out], [one for one in examples if layout_of(one) not in out])

    by_map, located = [], []
    for truth in progress(maps, len(maps)):
        if flown := list(hard_flights(accurate, truth, tries, rng)):
            errors = locating.squared_errors_of(flown[0], rng)
            located += [locating.locating_example(one, errors, rng) for one in flown]
            by_map.append(flown)
            flown[0].scene.forget()
    refit(locating.fit_likelihood, located)

    shared, mapped, gated = fits[()], [], []
    for flown in progress(by_map, len(by_map)):
        mapped += [mapping.mapping_example(one, shared, rng) for one in flown[::2]]
        in_shadow = (one for one in flown[1::2] if one.weight == 1)
        gated += [gating.gate_example(one, "in shadow", shared) for one in in_shadow]
        flown[0].scene.forget()
    refit(mapping.fit_rescoring, mapped)
    refit(mapping.fit_correction, mapped)

    count = round(SIMULATED_GATE_SHARE * flights)
    gated += progress(gating.simulated_examples(accurate, shared, count, rng), count)
    for truth in progress(maps, len(maps)):
        for _ in range(max(round(GIVEN_GATE_SHARE * tries), 1)):
            gated += gating.layout_examples(accurate, shared, [truth], "any", rng)
    refit(gating.fit_gate, gated, lambda one: one.layout)
    return fits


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
