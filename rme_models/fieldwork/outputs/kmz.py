"""An answer for Google Earth. The file holds all its pictures, and links to nothing else."""

import html
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from rme_models.fieldwork.answer import Answer
from rme_models.fieldwork.outputs.bands import MEASURED, Band
from rme_models.fieldwork.outputs.findings import findings, placement
from rme_models.fieldwork.outputs.pictures import readings_in
from rme_models.fieldwork.outputs.report import TEMPLATES
from uavradio_env.fieldwork.logs.flight_log import printable
from uavradio_env.fieldwork.rasters.geographic import Geographic
from uavradio_env.files.storage import replacing
from uavradio_env.rendering.site_maps import draw_legend, png_bytes

FORMAT, FORMAT_VERSION = "uavradio-kmz", 1
MOST_PLACEMARKS = 5000
OPACITY, UNTESTED_OPACITY = 200, 110


def write_kmz(
    path: Path, answer: Answer, bands: Sequence[Band], frame: Geographic, sources: Sequence[str]
) -> None:
    """Write the modelled bands as overlays, and the readings and transmitters as placemarks."""
    survey, images = answer.site_map.survey, {"dot.png": _dot()}
    opacity = np.where(answer.site_map.is_untested, UNTESTED_OPACITY, OPACITY)
    overlays, flights, legends = [], [], dict[int, str]()
    for number, band in enumerate(bands):
        if id(band.scale) not in legends:
            legends[id(band.scale)] = f"legend-{number}.png"
            images[f"legend-{number}.png"] = draw_legend(band.quantity.capitalize(), band.scale)
        entry = {"name": _plain(band.title), "legend": legends[id(band.scale)]}
        if band.quantity == MEASURED:
            flights.append(entry | {"readings": _readings(answer, band)})
        else:
            colours = band.scale.paint(band.values)
            colours[..., 3] = np.where(np.isnan(band.values), 0, opacity[band.layer])
            images[f"band-{number}.png"] = Image.fromarray(frame.resampled(colours))
            overlays.append(entry | {"image": f"band-{number}.png"})
    transmitters = [
        {
            "name": _plain(f"Likely transmitter {name}".strip()),
            "description": _as_html([placement(answer, name, one)]),
            "point": _coordinates(survey.grid.plane.degrees(one.point[None])),
            "ring": _coordinates(survey.grid.plane.degrees(np.array(one.region.exterior.coords))),
        }
        for name, one in answer.placed.items()
    ]
    document = TEMPLATES.get_template("site.kml").render(
        format=(FORMAT, FORMAT_VERSION),
        name=_plain(answer.subject),
        description=_as_html([answer.subject, *sources, *findings(answer)]),
        frame=frame,
        overlays=overlays,
        flights=flights,
        transmitters=transmitters,
        has_heights=bool(survey.heights_m),
    )
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr("doc.kml", document, zipfile.ZIP_DEFLATED)  # it must come first
        for name, image in images.items():
            archive.writestr(f"files/{name}", png_bytes(image))


def _readings(answer: Answer, band: Band) -> list[dict[str, Any]]:
    survey = answer.site_map.survey
    points, values = readings_in(survey, band.layer, MOST_PLACEMARKS // len(survey.free_area))
    height_m = max(survey.heights_m[band.layer], 0) if survey.heights_m else 0
    return [
        {
            "point": f"{_coordinates(degrees[None])},{height_m:g}",
            "value": "no service" if value < survey.floor else f"{value:.1f} {band.unit}",
            "colour": bytes(rgba[::-1]).hex(),
        }
        for degrees, value, rgba in zip(
            survey.grid.plane.degrees(points), values, band.scale.paint(values), strict=True
        )
    ]


def _coordinates(degrees: np.ndarray) -> str:
    return " ".join(f"{east:.7f},{north:.7f}" for north, east in degrees)


def _as_html(sentences: Sequence[str]) -> str:
    """Escape a description, which Google Earth reads as HTML once XML's escapes are undone."""
    return "".join(f"<p>{html.escape(printable(one))}</p>" for one in sentences)


def _plain(name: str) -> str:
    """Replace angle brackets, which some viewers read as HTML and others would show escaped."""
    return name.replace("<", "\u2039").replace(">", "\u203a")


def _dot() -> Image.Image:
    """Draw the placemarks' icon. Without one, a viewer would fetch its own from the network."""
    image = Image.new("RGBA", (32, 32))
    ImageDraw.Draw(image).ellipse((1, 1, 30, 30), "white", "black", 3)
    return image
