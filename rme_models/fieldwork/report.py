"""An answer as one HTML page, which holds its own pictures and runs no script."""

import base64
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from rme_models.fieldwork import findings
from rme_models.fieldwork.answer import Answer
from rme_models.fieldwork.bands import CELL, MEASURED, Band, server_colour
from rme_models.fieldwork.locating import Location
from rme_models.fieldwork.pictures import lettered_holes, title_of
from rme_models.fieldwork.templating import filled
from uavradio_env.fieldwork.logs.times import SINCE_1970_S
from uavradio_env.fieldwork.rasters.geographic import Geographic
from uavradio_env.files.storage import replacing
from uavradio_env.rendering.site_maps import png_bytes

FORMAT, FORMAT_VERSION = "uavradio-site-report", 1
CORNERS = ("North-west", "North-east", "South-east", "South-west")


class _Figure(NamedTuple):
    band: Band
    title: str
    png: str  # in base 64


def write_report(
    path: Path,
    answer: Answer,
    bands: Sequence[Band],
    images: Sequence[Image.Image],
    frame: Geographic,
    sources: Sequence[str],
) -> None:
    survey = answer.site_map.survey
    figures = [
        _Figure(band, title_of(band), base64.b64encode(png_bytes(image)).decode())
        for band, image in zip(bands, images, strict=True)
        if not np.isnan(band.values).all()
    ]
    figures.sort(key=lambda one: one.band.quantity != MEASURED)
    page = filled(
        "report.html",
        format=(FORMAT, FORMAT_VERSION),
        version=version("uavradiomap"),
        answer=answer,
        site_map=answer.site_map,
        survey=survey,
        sources=sources,
        notes=[_without_options(note) for note in answer.log.notes],
        dates=_dates(answer.log.time_s),
        say=findings,
        centre=findings.position(answer, frame.corners.mean(0)),
        corners=list(zip(CORNERS, frame.corners, strict=True)),
        area=_area(survey.area.sum() * survey.grid.cell_m**2),
        as_area=_area,
        untested_share=answer.site_map.is_untested[survey.free_area].mean(),
        layers=[_layer(answer, layer) for layer in range(len(survey.free_area))],
        figures=[one for one in figures if one.band.quantity != CELL],
        cell_figures=[one for one in figures if one.band.quantity == CELL],
        servers=answer.servers.mapped if answer.servers else [],
        server_colour=server_colour,
        placed={name: one for name, one in answer.locations.items() if isinstance(one, Location)},
    )
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _layer(answer: Answer, layer: int) -> dict[str, Any]:
    site_map, survey, coverage = answer.site_map, answer.site_map.survey, answer.coverage
    own = survey.only(survey.layers == layer)
    read = own.signal
    modelled = site_map.rss_dbm.reshape(survey.free_area.shape)[layer][survey.free_area[layer]]
    return {
        "at": answer.at_height(layer),
        "height": answer.at_height(layer).removeprefix(" at ") or "Not logged",
        "readings": len(read),
        "unheard": int(own.is_unheard.sum()),
        "measured": _percentiles(read),
        "modelled": _percentiles(modelled),
        "share": coverage.shares[layer] if coverage and len(modelled) else None,
        "measured_share": coverage.measured_shares[layer] if coverage and len(read) else None,
        "holes": lettered_holes(answer, layer),
    }


def _percentiles(signal: np.ndarray) -> Sequence[float]:
    """Each is a value of the signal, and so never halfway between a reading and no service."""
    return np.percentile(signal, (5, 50, 95), method="nearest").tolist() if len(signal) else ()


def _without_options(note: str) -> str:
    """Less the clauses that tell the surveyor which option to give."""
    clauses = [one for one in re.split(r"(?<=[.:;]) ", note) if not re.search(r"(^| )--\w", one)]
    return re.sub("[:;]$", ".", " ".join(clauses))


def _dates(time_s: np.ndarray) -> str:
    """Empty unless the logs' times are dated."""
    dated = time_s[(time_s > SINCE_1970_S[0]) & (time_s < SINCE_1970_S[1])]
    ends = np.array([dated.min(), dated.max()] if len(dated) else [], np.int64).astype("M8[s]")
    return " to ".join(dict.fromkeys(np.datetime_as_string(ends, "D")))


def _area(square_m: float) -> str:
    if square_m < 1e4:
        return f"{square_m:,.0f} m²"
    return f"{square_m / 1e4:.1f} ha" if square_m < 1e6 else f"{square_m / 1e6:,.2f} km²"
