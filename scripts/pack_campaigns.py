"""Make the source "measured" from its two campaigns: python -m uavradio_cli.pack_campaigns FOLDER.

FOLDER holds agder/*.npz, with `xyz`, `db` and `tx`, and powder/readings.csv.gz and receivers.csv.
They are the authors' files with their values unchanged. NOTICE.md, beside the output, names them.
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fclusterdata

from uavradio_env import RadioMap, open_maps, pack_maps
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.maps.gridding import measured_map
from uavradio_env.maps.opening import MEASURED_FILE
from uavradio_env.maps.splits import split_of

SPAN_DB, LEVELS = 100, 512  # float16 holds these steps of 0.2 dB exactly
# The flights of one day share their ground and their weather. The authors test on the first three.
AGDER_SITES = {
    "test": ["lte_001 lte_002", "5 6 7 8 9", "15 16 17", "26 29 30 31 33", "40 41 42"],
    "val": ["43 44"],
    "train": ["lte_000", "0 1 2 3 4", "10 11 12 13 14", "18 19 23 27 28"],
}
AGDER_SITES["train"] += ["20 21 22 24 25 32", "34 35 36 37 38 39"]
POWDER_SPLITS = ("test", "train", "test", "train", "val", "train", "test", "train", "test")
FEWEST_ROWS, ONE_PLACE_M = 2000, 120


def agder(folder: Path) -> Iterator[RadioMap]:
    for split, sites in AGDER_SITES.items():
        for names, layout in zip(sites, _layouts("agder", split), strict=False):
            for name in (one if "_" in one else f"usrp_{one:0>3}" for one in names.split()):
                file, is_lte = np.load(folder / f"{name}.npz"), "lte" in name
                own: dict[str, Any] = {"frequency_mhz": None if is_lte else 918, "layout": layout}
                known = file["xyz"][:, :2], file["db"], file["tx"][:2], 5 if is_lte else 1.5
                yield _map(*known, -140 if is_lte else 5, name=f"agder-{name}", **own)


def powder(folder: Path) -> Iterator[RadioMap]:
    """By reciprocity, each fixed receiver stands for a transmitter."""
    rows, masts = pd.read_csv(folder / "readings.csv.gz"), pd.read_csv(folder / "receivers.csv")
    masts = masts[masts["rows"] > FEWEST_ROWS].sort_values("receiver")
    plane = Plane.utm(masts["latitude"].mean(), masts["longitude"].mean())
    places = plane.points(masts["latitude"].to_numpy(), masts["longitude"].to_numpy())
    sites = fclusterdata(places, ONE_PLACE_M, "distance")
    names = {split: _layouts("powder", split) for split in POWDER_SPLITS}
    for site, split in zip(dict.fromkeys(sites), itertools.cycle(POWDER_SPLITS)):
        layout = next(names[split])
        for name, place in zip(
            masts["receiver"][sites == site], places[sites == site], strict=True
        ):
            own = rows[rows["receiver"] == name]
            points = plane.points(own["latitude"].to_numpy(), own["longitude"].to_numpy())
            known = {"frequency_mhz": 462.7, "layout": layout, "name": f"powder-{name}"}
            yield _map(points, own["db"].to_numpy(), place, 32, -103, **known)


def _layouts(campaign: str, split: str) -> Iterator[str]:
    """Names that fall in this split."""
    names = (f"{campaign}-{number}" for number in itertools.count())
    return (name for name in names if split_of(name) == split)


def _map(
    points: np.ndarray, db: np.ndarray, mast: np.ndarray, cell_m: float, low: int, **known: Any
) -> RadioMap:
    """`points` and `mast` are metres east and north. The scale runs from `low`."""
    corner = points[:, 0].min(), points[:, 1].max()
    places = (np.vstack([points, mast]) - corner)[:, ::-1] * (-1, 1) // cell_m
    cells, step = places[:-1].astype(int), SPAN_DB / LEVELS
    known["transmitters"] = places[-1:].astype(int) if np.isfinite(mast).all() else None
    assert low < db.min() <= db.max() < low + SPAN_DB
    rounded, scale = low + step * np.round((db - low) / step), (low, low + SPAN_DB)
    shape = tuple(cells.max(0) + 1)
    return measured_map(shape, cells, rounded, cell_m=cell_m, dbm_range=scale, **known)


if __name__ == "__main__":
    maps = open_maps([*agder(Path(sys.argv[1], "agder")), *powder(Path(sys.argv[1], "powder"))])
    maps.description = "measured (Agder and POWDER)"
    pack_maps(maps, MEASURED_FILE, overwrite=True)
