"""HDF5 files, held by objects that are pickled and sent to workers."""

import io
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.files.storage import check_format, replacing

MAX_ARRAY_BYTES = 2**30
# What h5py, or the code that uses its answer, raises when a file lacks something or is damaged.
DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError)


class LazyFile:
    """A path that each process opens for itself when it first reads."""

    def __init__(self, path: str | Path, kind: str, version: int) -> None:
        self.path = checks.path(path).absolute()
        self._open: tuple[int, h5py.File] | None = None
        if not self.path.is_file():
            raise FileNotFoundError(f"There is no file {self.path}.")
        with self.reading() as file:
            header = dict(file.attrs)
        check_format(header, kind, version, self.path)

    @contextmanager
    def reading(self) -> Iterator[h5py.File]:
        try:
            if self._open is None or self._open[0] != os.getpid():
                self._open = (os.getpid(), h5py.File(self.path, "r"))
            yield self._open[1]
        except DAMAGE as error:
            raise ValueError(
                f"{self.path} is cut off, damaged or not one of our HDF5 files ({error}). "
                "Copy or write it again."
            ) from error

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "_open": None}


class Disk(io.FileIO):
    """HDF5 crashes the process after a failed write, so it is never told of a full disk or of
    Ctrl-C. `check` raises them, and must be called every now and then.
    """

    _error: BaseException | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data)
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self._error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except OSError as error:
            self._error = error
        return size or 0

    def check(self) -> None:
        if self._error:
            raise self._error

    @contextmanager
    def noting_ctrl_c(self) -> Iterator[None]:
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, lambda *_: setattr(self, "_error", KeyboardInterrupt()))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def creating(path: Path, kind: str, version: int) -> Iterator[tuple[h5py.File, Disk]]:
    """Write a new HDF5 file of this format, which appears at `path` only once it is whole."""
    with replacing(path) as partial, Disk(partial, "w+") as disk:
        with disk.noting_ctrl_c(), h5py.File(disk, "w") as file:
            file.attrs.update(format=kind, format_version=version)
            yield file, disk
        disk.check()


def read_array(dataset: h5py.Dataset) -> Any:
    """A dataset's values. One that claims to be huge is refused before it is read."""
    if dataset.nbytes > MAX_ARRAY_BYTES:
        raise ValueError(f"{dataset.name} is over the limit of {MAX_ARRAY_BYTES // 2**20:,} MB")
    return dataset[()]


def write_arrays(group: h5py.Group, arrays: Mapping[str, np.ndarray | None]) -> None:
    """Store each array that is not None under its key."""
    for key, array in arrays.items():
        if array is not None:
            # Compression needs an index of chunks, which is larger than a small array.
            compression = "gzip" if array.nbytes > 4096 else None
            group.create_dataset(key, data=array, compression=compression)
