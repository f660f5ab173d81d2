"""`open_maps`: from a name, a path or a sequence to a map source."""

import copy
import inspect
import os
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from uavradio_env.arguments import checks
from uavradio_env.maps.arrays import ArrayFolder, ArrayMaps
from uavradio_env.maps.file_tree import is_zipped, list_folders
from uavradio_env.maps.packed import PackedMaps
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.radiomapseer import RadioMap3DSeer, RadioMapSeer
from uavradio_env.maps.simulated import SimulatedMaps, is_simulated, open_simulated
from uavradio_env.maps.source import MapSource, NotThisDataset, as_source
from uavradio_env.maps.spectrumnet import SpectrumNet
from uavradio_env.maps.splits import SPLITS
from uavradio_env.presets import MEASURED

Maps = str | os.PathLike[str] | RadioMap | Sequence[RadioMap]
MEASURED_FILE = Path(__file__).parent / "measured_sites" / "maps.h5"


def _open_geotiff(path: Path, altitudes_m: Any = None) -> MapSource:
    from uavradio_env.fieldwork.rasters.geotiff import GeoTiffMap  # rasterio is slow to import

    return GeoTiffMap(path, altitudes_m)


# Each dataset's class is given a folder's files, and raises NotThisDataset if they are not its own.
DATASETS = (RadioMapSeer, RadioMap3DSeer, SpectrumNet)
FILE_READERS: dict[str, Callable[..., MapSource]] = {
    ".h5": PackedMaps,
    ".hdf5": PackedMaps,
    ".npz": ArrayMaps,
    ".tif": _open_geotiff,
    ".tiff": _open_geotiff,
}


def open_maps(maps: Maps, split: str | None = None, **options: Any) -> MapSource:
    """Open maps as a sequence that reads each one when it is asked for.

    Args:
        maps: "urban", "aerial", "campaign" or "city" (simulated); "measured"; a RadioMapSeer,
            RadioMap3DSeer or SpectrumNet folder or zip; a packed .h5 file; an .npz of arrays, or a
            folder of them; a GeoTIFF of dBm; a RadioMap or RadioVolume; or a sequence of them.
        split: "all", or "train", "val" or "test", which divide the layouts 5:1:4. "auto" is "train"
            for a dataset or a simulated source, and "all" for a list, a single layout, or a file
            that was packed from one split. If it is left out, the source holds every map, and an
            environment that is given it chooses a split as it would for the path.
        **options: For "urban" and "city", `layouts`, `maps_per_layout`, `size`, `transmitters` and
            the others that their modules list, and for "aerial", `layouts` and `height_m`. These
            may also follow the name, as in "urban,size=512". For RadioMapSeer, `simulation`. For
            SpectrumNet, `height_m` ("all" gives volumes), `band_mhz`, `scenario` and `dbm_range`.
            For a GeoTIFF whose bands do not name their heights, `altitudes_m`. For .npz files,
            `offset_walls`.
    """
    if split is not None:
        checks.one_of("split", split, (*SPLITS, "auto"))
    if isinstance(maps, str | os.PathLike):
        source = open_simulated(str(maps), options) if is_simulated(maps) else _open(maps, options)
        source.stands_for_path = True
    else:
        source = _with_options(as_source, maps, options=options)
    if not len(source):
        raise ValueError(f"There are no maps in {source.description}.")
    if split is None:
        return source
    if split == "auto":
        split = "train" if _is_whole_dataset(source) else "all"
    if split in ("all", source.split):
        if source.stands_for_path:
            source = copy.copy(source)
            source.stands_for_path = False
        return source
    chosen = source.in_split(split) if source.split == "all" else None
    if not chosen:
        raise ValueError(f"No layout falls in the {split} split of {source!r}. Use split='all'.")
    return chosen


def open_training(maps: Maps, split: str = "auto") -> MapSource:
    """As `open_maps`, but "auto" never gives a test split."""
    source = open_maps(maps)
    if (split, source.split) == ("auto", "test") and source.stands_for_path:
        raise ValueError(
            f"These maps are held out for testing ({source!r}). Name the whole dataset or its "
            "train split, or pass --split test to train on them all the same."
        )
    return open_maps(source, split)


def open_to_watch(maps: Maps, split: str = "auto") -> MapSource:
    """Here "auto" is the test split of a dataset or simulated source, and all of anything else."""
    source = open_maps(maps)
    return open_maps(source, "test" if split == "auto" and _is_whole_dataset(source) else split)


def open_held_out(maps: Maps, split: str = "auto") -> MapSource:
    """As `open_to_watch`, but "auto" never gives the train split of a file."""
    source = open_maps(maps)
    if (split, source.split) == ("auto", "train") and source.stands_for_path:
        raise ValueError(
            f"These maps are for training ({source!r}), so errors on them come out too low. Name "
            "the whole dataset or its test split, or pass --split train to score them all the same."
        )
    return open_to_watch(source, split)


def is_held_out(maps: Maps, training_split: str) -> bool:
    """Whether `open_held_out` gives maps that training on this split does not see."""
    source = open_maps(maps)
    is_apart = training_split in ("auto", "train", "val") and _is_whole_dataset(source)
    return is_apart and len(source.in_split("test")) > 0


def open_validation(maps: Maps, training: MapSource) -> MapSource:
    """The val split that goes with a train split, or where there is none, the training maps."""
    source = open_maps(maps)
    is_divided = (source.split, training.split) == ("all", "train")
    return (is_divided and source.in_split("val")) or training


def source_path(name: str | os.PathLike[str]) -> Path:
    """Where a source that is not simulated lies. "./measured" names a folder of your own."""
    return MEASURED_FILE if name == MEASURED else Path(name).expanduser().absolute()


def map_files(path: Path) -> list[Path]:
    """The files that a source may be read from. Results that lie among them are left out."""
    if not path.is_dir():
        return [path]
    patterns = [dataset.FILE_NAMES for dataset in DATASETS]
    files = [
        Path(folder, name)
        for folder, names in list_folders(path).items()
        if not is_zipped(folder)
        for name in names
        if name.lower().endswith(".zip") or any(one.fullmatch(name) for one in patterns)
    ]
    return files or [one for one in path.iterdir() if ArrayFolder.FILE_NAMES.fullmatch(one.name)]


def _is_whole_dataset(source: MapSource) -> bool:
    """Whether "auto" divides this source: it was named with no split, and has several layouts."""
    if not source.stands_for_path or source.split != "all":
        return False
    if isinstance(source, SimulatedMaps):  # even a pool of one layout has another for each split
        return True
    return any(source.layout(index) != source.layout(0) for index in range(1, len(source)))


def _open(name: str | os.PathLike[str], options: dict[str, Any]) -> MapSource:
    """Open a file by its suffix, and a folder or zip as the first dataset that knows its files."""
    if (path := source_path(name)) == MEASURED_FILE and Path(MEASURED).is_dir():
        warnings.warn("measured means the shipped maps. Your folder is ./measured.", stacklevel=3)
    if not path.exists():
        has_options = re.search(r",\s*\w+=", os.fspath(name))
        raise FileNotFoundError(
            f"There is no file or folder {os.fspath(name)!r}, and the simulated sources are "
            "urban and aerial for maps, and city for volumes. measured has real readings."
            + (" Only simulators take options after a comma." if has_options else "")
        )
    if not path.is_dir() and (suffix := path.suffix.lower()) != ".zip":
        checks.one_of("file type", suffix, [*FILE_READERS, ".zip"])
        return _with_options(FILE_READERS[suffix], path, options=options)
    folders = list_folders(path)
    for dataset in (*DATASETS, ArrayFolder):
        with suppress(NotThisDataset):
            return _with_options(dataset, path, folders, options=options)
    raise ValueError(
        f"{path} holds no maps of RadioMapSeer (such as gain/DPM/0_0.png) or SpectrumNet (such as "
        "T06C1D0123_n02_f03_ss_z02.png), and no .npz file. For an .h5 or .tif, name the file. "
        "A zip that is cut off, or lies inside another, is not read."
    )


def _with_options(reader: Callable[..., MapSource], *arguments: Any, options: Any) -> MapSource:
    """Call a reader with the options that it has. If it succeeds, any other option is an error."""
    known = options.keys() & list(inspect.signature(reader).parameters)[len(arguments) :]
    source = reader(*arguments, **{key: options[key] for key in known})
    if unknown := options.keys() - known:
        raise ValueError(f"{source.description} has no option {', '.join(sorted(unknown))}.")
    return source
