"""An answer's grids, with their names and colours. Every file that is written draws on these.

The GeoTIFF's format is `uavradio-geotiff`, version 3. It is north-up float32 in the site's UTM
zone, with −9999 in buildings. Each quantity has a band for every height, from the lowest up,
described as in `signal at 30 m`. So for one height, band 1 is the signal and band 2 its standard
deviation.

- `signal` is modelled, in the log's unit. Where there is likely no service, it is just below the
  receiver's floor.
- `standard deviation` is that of a single reading, in dB.
- `measured signal` is the mean of what was heard in a cell, or −9999. It is just below the floor
  where most fixes had no service.
- `chance of outage` is in percent. It needs a threshold, or a fix with no service.
- With `--cell-id every`, `best server` is the n of the tag `server_n`, which names the cell, and
  `margin` is its lead in dB. Both are −9999 where there is no service. `cell 173` and so on are
  each cell's modelled signal.
- `building heights` is one last band, in metres, where they are known.

The tags are `format`, `format_version`, `estimator`, `signal`, `cell_id`, `expected_error_db`, any
`threshold` and, for one known height, `height_m`. Versions 1 and 2 have one height and the first
two bands, and version 1 has no `height_m`.

The KMZ is `uavradio-kmz`, version 1, in its document's `ExtendedData`. The report is
`uavradio-site-report`, version 1, in its `meta` tags.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, ListedColormap

from rme_models.fieldwork.answer import Answer
from uavradio_env.fieldwork.logs.flight_log import printable
from uavradio_env.fieldwork.rasters.geotiff import ROOFS, SIGNAL, write_geotiff
from uavradio_env.rendering.colours import OUTAGE_RED, Scale

DEVIATION, OUTAGE, MEASURED = "standard deviation", "chance of outage", "measured signal"
BEST_SERVER, MARGIN, CELL = "best server", "margin", "cell"
# Each quantity has hues of its own, so that a colour means one thing on every map.
COLOURS = {
    quantity: LinearSegmentedColormap.from_list(quantity, stops)
    for quantity, stops in {
        SIGNAL: ["#1c3f94", "#1f7fb8", "#1fae9a", "#7fd34e", "#f6ee3c"],
        DEVIATION: ["#f6f2fb", "#b79ad9", "#5b1f94"],
        OUTAGE: ["#fff7f5", "#f4978a", OUTAGE_RED],
        MARGIN: ["#faf4e8", "#c69c5d", "#5e3a0e"],
    }.items()
}
CELL_COLOURS = ("#f39c12", "#9fb4c7", "#e14fc0", "#7c7f2a", "#ffd9a8", "#566573", "#c9cc8a")
MOST_SHOWN = len(CELL_COLOURS)  # cells with a colour and pictures of their own


class Band(NamedTuple):
    """One quantity at one height, with the colours that it is drawn in."""

    quantity: str
    name: str  # with any cell and height
    layer: int
    values: np.ndarray  # (H, W); NaN in buildings, and for MEASURED where there is no reading
    unit: str
    scale: Scale
    cell: str | None = None

    @property
    def title(self) -> str:
        """The name, which says whether the band is measured or modelled."""
        return self.name.capitalize() if self.quantity == MEASURED else f"Modelled {self.name}"


def bands_of(answer: Answer) -> list[Band]:
    """Return the bands by quantity, and within each from the lowest up. The signal is first."""
    survey, bands = answer.site_map.survey, []
    for quantity, cell, values, unit, scale in _quantities(answer):
        name = quantity if cell is None else f"{quantity} {printable(cell)}"
        layers = survey.by_layer(np.where(survey.site.blocked, np.nan, values))
        bands += [
            Band(quantity, name + answer.at_height(layer), layer, one, unit, scale, cell)
            for layer, one in enumerate(layers)
        ]
    return bands


def shown(answer: Answer, bands: list[Band]) -> list[Band]:
    """Return the bands that are drawn. Only the GeoTIFF has all the bands of many cells."""
    names = [one.name for one in answer.servers.mapped[:MOST_SHOWN]] if answer.servers else []
    return [one for one in bands if one.cell is None or one.cell in names]


def write_site_map(path: Path, answer: Answer, bands: list[Band]) -> None:
    """Write the bands and any roofs as a GeoTIFF."""
    site_map, survey = answer.site_map, answer.site_map.survey
    tags = {
        "estimator": site_map.estimator,
        "signal": answer.log.signal_name,
        "cell_id": answer.log.cell_id or "",
        "expected_error_db": f"{site_map.error_db:.2f}",
    }
    if len(survey.heights_m) == 1:
        tags["height_m"] = f"{survey.heights_m[0]:.1f}"
    if answer.coverage:
        tags["threshold"] = f"{answer.coverage.threshold:g}"
    for number, server in enumerate(answer.servers.mapped if answer.servers else (), 1):
        tags[f"server_{number}"] = server.name
    written = [(one.name, one.unit.replace("units", ""), one.values) for one in bands]
    if survey.site.heights_m is not None:
        written.append((ROOFS, "m", survey.site.heights_m))
    write_geotiff(path, survey.grid, written, **{key: printable(tags[key]) for key in tags})


def _quantities(answer: Answer) -> Iterator[tuple[str, str | None, np.ndarray, str, Scale]]:
    site_map, survey = answer.site_map, answer.site_map.survey
    unit, error_unit, is_free = answer.unit, answer.error_unit, ~survey.site.blocked
    is_served = is_free & (site_map.rss_dbm >= survey.floor)
    cells = [one.rss_dbm[is_served] for one in answer.servers.mapped] if answer.servers else []
    limits = _limits(survey.only_heard().measured, site_map.forecast.mean[is_free.ravel()], *cells)
    signal = Scale(COLOURS[SIGNAL], limits, unit, floor=survey.floor)
    yield SIGNAL, None, site_map.rss_dbm, unit, signal
    deviation = Scale(COLOURS[DEVIATION], _limits(site_map.std_db[is_free]), error_unit)
    yield DEVIATION, None, site_map.std_db, error_unit, deviation
    yield MEASURED, None, survey.measured, unit, signal
    if coverage := answer.coverage:
        label = f"chance of no service or a reading below {coverage.threshold:g} {unit}, %"
        scale = Scale(COLOURS[OUTAGE], (0, 100), label)
        yield OUTAGE, None, 100 * coverage.outage_chances, "%", scale
    if servers := answer.servers:
        names = [printable(one.name) for one in servers.mapped]
        names[MOST_SHOWN:] = ["others"] if len(names) > MOST_SHOWN else []
        colours = ListedColormap([server_colour(index) for index in range(len(names))])
        scale = Scale(colours, (0.5, len(names) + 0.5), "cell", names)
        yield BEST_SERVER, None, np.where(is_served, servers.best + 1, np.nan), "", scale
        label = f"lead over the second strongest, {error_unit}"
        scale = Scale(COLOURS[MARGIN], _limits(np.zeros(1), servers.margin_db[is_free]), label)
        yield MARGIN, None, servers.margin_db, error_unit, scale
        for one in servers.mapped:
            yield CELL, one.name, one.rss_dbm, unit, signal


def server_colour(index: int) -> str:
    return CELL_COLOURS[index] if index < MOST_SHOWN else "#d9dde3"


def _limits(*grids: np.ndarray) -> tuple[float, float]:
    """Return a range that holds nearly all the values of each grid."""
    ends = np.array([np.nanpercentile(one, (0.5, 99.5)) for one in grids if one.size])
    return float(ends.min()), float(max(ends.max(), ends.min() + 0.1))
