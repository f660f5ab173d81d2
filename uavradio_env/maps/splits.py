"""Training, validation and test splits of 5:1:4, decided by a layout's name alone.

So no place appears in two splits, whatever other files are present. The paper does not publish its
own split.

A name, a path, and a source or slice that `open_maps` gave without a split are split when they are
used: environments and training take "train", and comparisons take "test". A list of maps, or a
single layout, is flown as it is given. A file that was packed from one split stays that split.
`evaluate` refuses one of "train", and training refuses one of "test", unless `--split` names it.
"""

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
