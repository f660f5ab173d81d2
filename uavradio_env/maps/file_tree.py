"""Listing and reading a dataset's files, in a folder, a zip, or a folder of zips."""

import io
import lzma
import os
import tokenize
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from uavradio_env.arguments import checks

Folders = dict[str, list[str]]  # a file's full name is its folder's key + its own name

MAX_FILES = 2_000_000
MAX_FILE_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 4 * 2**30
# RuntimeError is how zipfile refuses a password, or a kind of compression.
DAMAGE = (
    *(OSError, ValueError, EOFError, SyntaxError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, tokenize.TokenError),
)


def list_folders(root: Path) -> Folders:
    """The names of the files in every folder below `root`. A zip counts as a folder.

    Zipped folders come first, so a reader that keeps the last of two copies prefers loose files.
    """
    folders, total = {}, 0
    for folder, names in _zipped(root) if root.is_file() else _unpacked(root):
        if "__MACOSX/" not in folder:
            folders[folder] = names
        if (total := total + len(names)) > MAX_FILES:
            raise ValueError(f"{root} holds over {MAX_FILES:,} files. Name the dataset's folder.")
    return dict(sorted(folders.items(), key=lambda item: (not is_zipped(item[0]), item[0])))


def read_bytes(name: str) -> bytes:
    """The content of a loose or zipped file, named as in `Folders`."""
    path, _, member = name.partition("/\0")
    archive = _open_zip(path) if member else None
    size = archive.getinfo(member).file_size if archive else Path(path).stat().st_size
    if size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
    return archive.read(member) if archive else Path(path).read_bytes()


def read_grey(name: str) -> np.ndarray:
    """An 8-bit grey image. Copies that were saved again as RGB or RGBA give the same array."""
    try:
        with Image.open(io.BytesIO(read_bytes(name))) as image:
            checks.grid_shape("The image", image.size[::-1])
            if image.mode.startswith("I"):  # Pillow would clip 16 bits rather than scale them
                return np.round(np.asarray(image) / 257).astype(np.uint8)
            return np.asarray(image.convert("L"))
    except (*DAMAGE, Image.DecompressionBombError) as error:
        raise unreadable(name, error) from error


def read_npz(file: Path | io.BytesIO) -> dict[str, np.ndarray]:
    """The arrays of an .npz file. Nothing is unpickled, and an oversized file is refused."""
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GB")
        keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        try:
            return {key: np.lib.format.read_array(archive.open(f"{key}.npy")) for key in keys}
        except MemoryError as error:  # an array's header may claim any size
            raise ValueError(f"it is over this machine's limit of memory: {error}") from error


def unreadable(name: str, error: Exception) -> ValueError:
    """The error to raise for a damaged file of a dataset."""
    return ValueError(f"Cannot read {shown(name)}: {error}. Download or unpack it again.")


def is_zipped(name: str) -> bool:
    return "\0" in name


def shown(name: str) -> str:
    """A file's name as a message shows it."""
    return name.replace("\0", "")


def _unpacked(root: Path) -> Iterator[tuple[str, list[str]]]:
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        subfolders[:] = [] if real in seen else [s for s in subfolders if not s.startswith(".")]
        seen.add(real)
        yield f"{Path(folder).as_posix()}/", names
        for name in names:
            if name.endswith((".zip", ".ZIP")) and zipfile.is_zipfile(Path(folder, name)):
                yield from _zipped(Path(folder, name))


def _zipped(path: Path) -> Iterable[tuple[str, list[str]]]:
    """Members are named after their zip and a NUL, which no file name holds."""
    try:
        archive = _open_zip(path.as_posix())
    except DAMAGE as error:
        raise unreadable(str(path), error) from error
    folders = defaultdict(list)
    for member in archive.namelist():
        cut = max(member.rfind("/"), member.rfind("\\")) + 1
        folders[f"{path.as_posix()}/\0{member[:cut]}"].append(member[cut:])
    return folders.items()


def _open_zip(path: str) -> zipfile.ZipFile:
    return _cached_zip(path, os.getpid(), Path(path).stat().st_mtime_ns)


@lru_cache(maxsize=32)
def _cached_zip(path: str, process: int, modified_ns: int) -> zipfile.ZipFile:
    """Forked workers must not share a file position, so the process is part of the key."""
    return zipfile.ZipFile(path)
