"""HDF5 files, held by objects that are pickled and sent to workers."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from uavradio_env.storage import check_format


class LazyFile:
    """A path that each process opens for itself when it first reads."""

    def __init__(self, path: str | Path, kind: str, version: int) -> None:
        self.path = Path(path).expanduser().absolute()
        self._open: tuple[int, h5py.File] | None = None
        check_format(self.file.attrs, kind, version, self.path)

    @property
    def file(self) -> h5py.File:
        if self._open is None or self._open[0] != os.getpid():
            self._open = (os.getpid(), open_hdf5(self.path))
        return self._open[1]

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "_open": None}


def open_hdf5(path: Path) -> h5py.File:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        return h5py.File(path, "r")
    except OSError as error:
        raise ValueError(f"{path} is cut off or is not an HDF5 file: {error}") from error


def write_arrays(group: h5py.Group, arrays: Mapping[str, np.ndarray | None]) -> None:
    for key, array in arrays.items():
        if array is not None:
            # Compression needs an index of chunks, which is larger than a small array.
            group.create_dataset(
                key, data=array, compression="gzip" if array.nbytes > 4096 else None
            )
