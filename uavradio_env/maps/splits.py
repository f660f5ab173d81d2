"""Training, validation and test splits of 5:1:4, decided by a layout's name alone."""

import re
import zlib

SPLITS = ("all", "train", "val", "test")
PATTERN = ("train", "test", "train", "test", "train", "val", "train", "test", "train", "test")


def split_of(layout: str) -> str:
    """Layouts numbered 0 to 9, 10 to 19 and so on split exactly 5:1:4; other names on average."""
    digits = re.search(r"[0-9]{0,18}$", layout)
    assert digits is not None
    decade, unit = divmod(int(digits[0] or 0), len(PATTERN))
    shift = zlib.crc32(f"{layout[: digits.start()]}{decade}".encode())
    return PATTERN[(unit + shift) % len(PATTERN)]
