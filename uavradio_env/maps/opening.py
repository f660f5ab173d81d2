"""`open_maps`: from a name, a path or a sequence to a map source."""

import inspect
import os
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from uavradio_env import checks
from uavradio_env.maps.file_tree import list_folders
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.simulated import SIMULATORS, SimulatedMaps
from uavradio_env.maps.source import GivenMaps, MapSource, NotThisDataset
from uavradio_env.maps.splits import SPLITS

Maps = str | os.PathLike[str] | RadioMap | Sequence[RadioMap]

# Each dataset's class is given a folder's files, and raises NotThisDataset if they are not its own.
DATASETS = (
    "uavradio_env.maps.radiomapseer:RadioMapSeer",
    "uavradio_env.maps.spectrumnet:SpectrumNet",
)
FILE_READERS = {
    ".h5": "uavradio_env.maps.packed:PackedMaps",
    ".hdf5": "uavradio_env.maps.packed:PackedMaps",
    ".npz": "uavradio_env.maps.arrays:ArrayMaps",
    ".tif": "uavradio_env.fieldwork.geotiff:GeoTiffMap",
    ".tiff": "uavradio_env.fieldwork.geotiff:GeoTiffMap",
}


def open_maps(maps: Maps, split: str = "all", **options: Any) -> MapSource:
    """Open maps as a sequence that reads each one when it is asked for.

    Args:
        maps: "urban" or "aerial" (simulated); a RadioMapSeer or SpectrumNet folder or zip; a packed
            .h5 file; an .npz of arrays; a GeoTIFF of dBm; a RadioMap; or a sequence of them.
        split: "all", or "train", "val" or "test", which divide the layouts 5:1:4. "auto" is "train"
            for a dataset or a simulated source, and "all" for a sequence, a single layout, or a
            file that was packed from one split.
        **options: For RadioMapSeer, `simulation`. For SpectrumNet, `height_m`, `band_mhz`,
            `scenario` and `dbm_range`.
    """
    checks.one_of("split", split, (*SPLITS, "auto"))
    source = _open(maps, options)
    if not len(source):
        raise ValueError(f"There are no maps in {source.description}.")
    if split == "auto":
        split = "train" if _is_whole_dataset(maps, source) else "all"
    if split in ("all", source.split):
        return source
    chosen = source.in_split(split) if source.split == "all" else None
    if not chosen:
        raise ValueError(f"No layout falls in the {split} split of {source!r}. Use split='all'.")
    return chosen


def open_held_out(maps: Maps, split: str = "auto") -> MapSource:
    """Here "auto" is the test split of a dataset or simulated source, and all of anything else."""
    if split != "auto":
        return open_maps(maps, split)
    source = open_maps(maps)
    return open_maps(source, "test") if _is_whole_dataset(maps, source) else source


def open_validation(maps: Maps, training: MapSource) -> MapSource:
    """The val split that goes with a train split, or where there is none, the training maps."""
    source = open_maps(maps)
    is_divided = (source.split, training.split) == ("all", "train")
    return (is_divided and source.in_split("val")) or training


def _is_whole_dataset(maps: Maps, source: MapSource) -> bool:
    if not isinstance(maps, str | os.PathLike) or source.split != "all":
        return False
    return any(source.layout(index) != source.layout(0) for index in range(1, len(source)))


def _open(maps: Maps, options: dict[str, Any]) -> MapSource:
    if isinstance(maps, str | os.PathLike) and maps not in SIMULATORS:
        path = Path(maps).expanduser().absolute()
        if not path.exists():
            raise FileNotFoundError(
                f"There is no file or folder {os.fspath(maps)!r}, and the simulated sources are "
                f"{' and '.join(SIMULATORS)}."
            )
        if path.is_dir() or path.suffix.lower() == ".zip":
            return _open_dataset(path, options)
        reader = FILE_READERS[
            checks.one_of("file type", path.suffix.lower(), [*FILE_READERS, ".zip"])
        ]
        source: MapSource = resolve_name(reader)(path)
    elif isinstance(maps, str):
        source = SimulatedMaps(maps)
    elif isinstance(maps, MapSource):
        source = maps
    elif isinstance(maps, RadioMap):
        source = GivenMaps([maps])
    else:
        source = GivenMaps(maps)
    if options:
        raise ValueError(f"{source.description} has no option {', '.join(options)}.")
    return source


def _open_dataset(path: Path, options: dict[str, Any]) -> MapSource:
    folders = list_folders(path)
    for dataset in map(resolve_name, DATASETS):
        own = {key: options[key] for key in options if key in inspect.signature(dataset).parameters}
        try:
            source = dataset(path, folders, **own)
        except NotThisDataset:
            continue
        if foreign := options.keys() - own.keys():
            raise ValueError(f"{source.description} has no option {', '.join(sorted(foreign))}.")
        return source
    raise ValueError(
        f"{path} holds no maps of RadioMapSeer (such as gain/DPM/0_0.png) or SpectrumNet (such as "
        "T06C1D0123_n02_f03_ss_z02.png). For an .h5, .npz or .tif file, name the file. "
        "A zip that is cut off, or lies inside another, is not read."
    )
