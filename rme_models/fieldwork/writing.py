"""`write_answer`: the GeoTIFF, the picture, the KMZ and the report."""

from collections.abc import Sequence
from pathlib import Path

from rme_models.fieldwork.answer import Answer
from rme_models.fieldwork.outputs.bands import bands_of, shown, write_site_map
from rme_models.fieldwork.outputs.kmz import write_kmz
from rme_models.fieldwork.outputs.pictures import draw_bands, write_overview
from rme_models.fieldwork.outputs.report import write_report
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.rasters.geographic import Geographic


def write_answer(path: Path | str, answer: Answer, sources: Sequence[str] = ()) -> None:
    """Write the GeoTIFF at `path`, and the other files beside it. `sources` name the logs."""
    path, bands = checks.path(path), bands_of(answer)
    write_site_map(path, answer, bands)
    bands, frame = shown(answer, bands), Geographic(answer.site_map.survey.grid)
    images = draw_bands(answer, bands, frame)
    write_overview(path.with_suffix(".png"), bands, images)
    write_kmz(path.with_suffix(".kmz"), answer, bands, frame, sources)
    write_report(path.with_suffix(".html"), answer, bands, images, frame, sources)
