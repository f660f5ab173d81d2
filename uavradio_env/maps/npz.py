"""Reading .npz files without unpickling, and without unpacking more than a stated limit."""

import io
import zipfile
from pathlib import Path

import numpy as np

MAX_UNPACKED_BYTES = 4 * 2**30


def read_npz(file: Path | io.BytesIO) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GB")
        try:
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        except MemoryError as error:  # an array's header may claim any size
            raise ValueError(f"it is over this machine's limit of memory: {error}") from error
