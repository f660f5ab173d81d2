"""An answer as one HTML page, which holds its own pictures and runs no script."""

import base64
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from rme_models.fieldwork.answer import Answer
from rme_models.fieldwork.outputs import findings
from rme_models.fieldwork.outputs.bands import CELL, MEASURED, Band, server_colour
from rme_models.fieldwork.outputs.pictures import lettered_holes
from uavradio_env.fieldwork.logs.flight_log import printable
from uavradio_env.fieldwork.logs.times import SINCE_1970_S
from uavradio_env.fieldwork.rasters.geographic import Geographic
from uavradio_env.files.storage import write_text
from uavradio_env.rendering.site_maps import png_bytes

FORMAT, FORMAT_VERSION = "uavradio-site-report", 1
CORNERS = ("North-west", "North-east", "South-east", "South-west")
TEMPLATES = jinja2.Environment(  # it escapes every value, so that users' text stays text
    loader=jinja2.PackageLoader("rme_models.fieldwork"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda one: printable(one) if type(one) is str else one,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(
    path: Path,
    answer: Answer,
    bands: Sequence[Band],
    images: Sequence[Image.Image],
    frame: Geographic,
    sources: Sequence[str],
) -> None:
    """Write the report. `images` are the bands' pictures, and `sources` the logs' names."""
    survey = answer.site_map.survey
    figures = [
        (band, base64.b64encode(png_bytes(image)).decode())
        for band, image in zip(bands, images, strict=True)
        if not np.isnan(band.values).all()
    ]
    figures.sort(key=lambda figure: figure[0].quantity != MEASURED)
    page = TEMPLATES.get_template("report.html").render(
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
        figures=[(band, png) for band, png in figures if band.quantity != CELL],
        cell_figures=[(band, png) for band, png in figures if band.quantity == CELL],
        servers=answer.servers.mapped if answer.servers else [],
        server_colour=server_colour,
        placed=answer.placed,
    )
    write_text(path, page)


def _layer(answer: Answer, layer: int) -> dict[str, Any]:
    site_map, survey, coverage = answer.site_map, answer.site_map.survey, answer.coverage
    own = survey.only(survey.layers == layer)
    modelled = survey.by_layer(site_map.rss_dbm)[layer][survey.free_area[layer]]
    return {
        "at": answer.at_height(layer),
        "height": answer.at_height(layer).removeprefix(" at ") or "Not logged",
        "readings": len(own),
        "unheard": int(own.is_unheard.sum()),
        "measured": _percentiles(own.signal),
        "modelled": _percentiles(modelled),
        "share": coverage.shares[layer] if coverage and len(modelled) else None,
        "measured_share": coverage.measured_shares[layer] if coverage and len(own) else None,
        "holes": lettered_holes(answer, layer),
    }


def _percentiles(signal: np.ndarray) -> Sequence[float]:
    """Return values of the signal itself, and so none between a reading and no service."""
    return np.percentile(signal, (5, 50, 95), method="nearest").tolist() if len(signal) else ()


def _without_options(note: str) -> str:
    """Leave out a note's clauses that tell the surveyor which option to give."""
    clauses = [one for one in re.split(r"(?<=[.:;]) ", note) if not re.search(r"(^| )--\w", one)]
    return re.sub("[:;]$", ".", " ".join(clauses))


def _dates(time_s: np.ndarray) -> str:
    """Return the days of the flight, or nothing if the logs' times are not dated."""
    dated = time_s[(time_s > SINCE_1970_S[0]) & (time_s < SINCE_1970_S[1])]
    ends = np.array([dated.min(), dated.max()] if len(dated) else [], np.int64).astype("M8[s]")
    return " to ".join(dict.fromkeys(np.datetime_as_string(ends, "D")))


def _area(square_m: float) -> str:
    if square_m < 1e4:
        return f"{square_m:,.0f} m²"
    return f"{square_m / 1e4:.1f} ha" if square_m < 1e6 else f"{square_m / 1e6:,.2f} km²"
