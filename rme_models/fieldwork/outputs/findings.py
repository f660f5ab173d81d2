"""An answer in words, for the terminal, the report and Google Earth alike."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rme_models.fieldwork.answer import Answer
from rme_models.fieldwork.mapping.coverage import Share
from rme_models.fieldwork.transmitter.posterior import Location


def findings(answer: Answer) -> list[str]:
    """Return all that an answer says, as sentences."""
    return [
        *error_findings(answer),
        *coverage_findings(answer),
        *server_findings(answer),
        *location_findings(answer),
        *calibration_findings(answer),
    ]


def error_findings(answer: Answer) -> Iterator[str]:
    site_map, survey, unit = answer.site_map, answer.site_map.survey, answer.error_unit
    at = f" at {listed([f'{one:g}' for one in survey.heights_m])} m" if survey.heights_m else ""
    yield (
        f"Used {site_map.estimator}{at}. Expect an error of {site_map.error_db:.1f} {unit} near "
        "the flight, and more far from it."
    )
    why = ", which is optimistic: their neighbours were known"
    yield (
        f"With random rows held out it is {site_map.random_error_db:.1f} {unit}"
        f"{why * site_map.random_rows_are_optimistic}."
    )
    if errors := site_map.height_errors_db:
        each = listed([f"{error:.1f} {unit} at {up:g} m" for up, error in errors.items()])
        yield f"With a whole height held out it is {each}. Expect that at a height not flown."
    if unflown := [f"{up:g}" for up in survey.heights_m if errors and up not in errors]:
        yield f"Nothing was measured at {listed(unflown)} m: all there is modelled."


def coverage_findings(answer: Answer) -> Iterator[str]:
    survey = answer.site_map.survey
    if survey.is_unheard.any():
        dead = float(np.average(survey.is_unheard, weights=survey.weights))
        service = f"{answer.log.technology or ''} service".lstrip()
        yield (
            f"There was no {service} along {percent(dead)} of the flight, which is an outage. "
            "The errors are those of the readings that were heard."
        )
    if coverage := answer.coverage:
        for layer, share in enumerate(coverage.shares):
            if not np.isnan(share.expected):
                yield (
                    f"Covered{answer.at_height(layer)}, at {coverage.threshold:g} {answer.unit} or "
                    f"more: {percent(share.expected)} of the area (90% interval {interval(share)})."
                )


def server_findings(answer: Answer) -> Iterator[str]:
    if servers := answer.servers:
        leaders = [f"cell {one.name} over {percent(one.share)}" for one in servers.mapped[:3]]
        others = len(answer.log.cell_counts) - len(servers.mapped)
        yield (
            f"Mapped {len(servers.mapped)} cells"
            + f", but not {others:,} with fewer readings" * bool(others)
            + f". The best server is {listed(leaders)} of the area. On held-out stretches, it was "
            f"the strongest that was logged at {servers.right_share:.0%} of the places."
        )
        if servers.overlap_share < 0.5:
            yield (
                f"Only {servers.overlap_share:.0%} of the places have readings of two cells, so "
                "margins are rough, and probably too small."
            )


def location_findings(answer: Answer) -> Iterator[str]:
    unplaced = defaultdict(list)
    for name, found in answer.locations.items():
        if isinstance(found, str):
            unplaced[found].append(name)
        else:
            yield placement(answer, name, found)
    for reason, names in unplaced.items():
        yield f"The log cannot place {_transmitter(names)}: {reason}."


def placement(answer: Answer, name: str, found: Location) -> str:
    return (
        f"The likeliest position of {_transmitter([name])} is {position(answer, found.point)}. Its "
        f"90% credible region reaches {found.reach_m:,.0f} m from there."
    )


def _transmitter(names: list[str]) -> str:
    if len(names) > 1:
        return f"the transmitters of cells {listed(names)}"
    return f"the transmitter of cell {names[0]}" if names[0] else "the transmitter"


def calibration_findings(answer: Answer) -> Iterator[str]:
    if check := answer.calibration:
        unit = answer.error_unit
        yield (
            f"On stretches that were set aside, the error was {check.error_db:.1f} {unit} "
            f"(kriging's {check.baseline_error_db:.1f}), and the 90% band held {check.in_band:.0%} "
            f"of the readings. Chances of outage were off by {100 * check.gap:.1f} points on "
            f"average, and the covered share lay in its 90% interval {check.shares_held} times of "
            f"{check.shares_tried}."
        )


def position(answer: Answer, point: np.ndarray) -> str:
    """Write a point's latitude and longitude as online maps take them."""
    north, east = answer.site_map.survey.grid.plane.degrees(point[None])[0]
    return f"{north:.5f}, {east:.5f}"


def percent(share: float) -> str:
    """Write a share so that nearly all is not rounded to all, nor a little to none."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:.0%}"


def interval(share: Share) -> str:
    """Write a share's interval, which never claims certainty."""
    return f"{min(round(100 * share.low), 99)} to {max(round(100 * share.high), 1)}%"


def listed(names: list[str]) -> str:
    """Join names as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
