"""An answer's bands as maps, in which what was measured looks unlike what was modelled."""

from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase

import numpy as np
from PIL import Image

from rme_models.fieldwork.answer import Answer
from rme_models.fieldwork.mapping.coverage import Hole
from rme_models.fieldwork.outputs.bands import BEST_SERVER, CELL, DEVIATION, MEASURED, OUTAGE, Band
from rme_models.fieldwork.survey import Survey
from uavradio_env.fieldwork.rasters.geographic import Geographic
from uavradio_env.fieldwork.rasters.geotiff import SIGNAL
from uavradio_env.files.storage import replacing
from uavradio_env.rendering.site_maps import Panel, draw_panel, side_by_side

MOST_DRAWN = 20_000


def readings_in(survey: Survey, layer: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres of up to `most` cells that have a reading, and the mean in each."""
    measured = survey.by_layer(survey.measured)[layer]
    cells = np.argwhere(~np.isnan(measured))
    cells = cells[np.sort(np.random.default_rng(0).permutation(len(cells))[:most])]
    return survey.grid.points(cells), measured[tuple(cells.T)]


def lettered_holes(answer: Answer, layer: int) -> dict[str, Hole]:
    """Return a layer's holes by the letters that mark them."""
    holes = [one for one in answer.coverage.holes if one.layer == layer] if answer.coverage else []
    return dict(zip(ascii_uppercase, holes, strict=False))


def draw_bands(answer: Answer, bands: Sequence[Band], frame: Geographic) -> list[Image.Image]:
    """Draw each band as a map, with the flight, the transmitters and the holes."""
    survey, untested = answer.site_map.survey, answer.site_map.is_untested
    own = {one.name: one.survey for one in answer.servers.mapped} if answer.servers else {}
    images = []
    for band in bands:
        points, values = readings_in(own.get(band.cell or "", survey), band.layer, MOST_DRAWN)
        blocked = survey.by_layer(survey.site.blocked)[band.layer]
        hatched = untested[band.layer]
        panel = Panel(band.title, band.scale, band.values, blocked, (points, None), hatched)
        if band.quantity == MEASURED:
            built = blocked if survey.site.heights_m is None else survey.site.heights_m > 0
            panel = Panel(panel.title, band.scale, None, built, (points, values))
        if band.quantity in (SIGNAL, CELL):
            placed = [one for name, one in answer.placed.items() if band.cell in (None, name)]
            marks = [(one.point, np.array(one.region.exterior.coords)) for one in placed]
            panel = panel._replace(transmitters=marks)
        if band.quantity == OUTAGE:
            holes = lettered_holes(answer, band.layer)
            labels = {letter: hole.worst_point for letter, hole in holes.items()}
            panel = panel._replace(outlined=survey.area, labels=labels)
        images.append(draw_panel(frame, panel))
    return images


def write_overview(path: Path, bands: Sequence[Band], images: Sequence[Image.Image]) -> None:
    """Write the main bands side by side, in a row for each height."""
    rows = [list[Image.Image]() for _ in range(bands[-1].layer + 1)]
    for band, image in zip(bands, images, strict=True):
        if band.quantity in (SIGNAL, DEVIATION, OUTAGE, BEST_SERVER):
            rows[band.layer].append(image)
    with replacing(path) as partial:
        side_by_side(rows).save(partial, compress_level=3)
