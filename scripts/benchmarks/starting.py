"""How long things take to start, each in a new interpreter."""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from uavradio_env import open_maps

PROGRAMS = {
    "import uavradio_env": ["-c", "import uavradio_env"],
    "uavradio --help": ["-m", "uavradio_cli", "--help"],
    "import, gym.make, reset and the first sample": [
        "-c",
        "import gymnasium; env = gymnasium.make('uavradio_env:UAVRadioMap-v0'); "
        "env.reset(seed=0); env.step(13)",
    ],
}
LAYOUTS, TRANSMITTERS = 701, 80


def starting_rows() -> Iterator[tuple[str, ...]]:
    """Give the median of three runs of each program, and the time to open a large dataset."""
    for name, arguments in PROGRAMS.items():
        run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
        yield name, f"{statistics.median(timeit.repeat(run, repeat=3, number=1)):.2f} s", ""

    with tempfile.TemporaryDirectory() as folder:
        _imitate_radiomapseer(Path(folder))
        began = time.perf_counter()
        maps = open_maps(folder)
        seconds = time.perf_counter() - began
    yield f"opening a folder of {len(maps):,} RadioMapSeer maps", f"{seconds:.2f} s", ""


def _imitate_radiomapseer(root: Path) -> None:
    """Empty files will do, because opening reads only their names."""
    maps = [f"{m}_{t}" for m, t in itertools.product(range(LAYOUTS), range(TRANSMITTERS))]
    layouts = [str(m) for m in range(LAYOUTS)]
    contents = {"gain/DPM": maps, "png/antennas": maps, "png/buildings_complete": layouts}
    for folder, names in contents.items():
        (root / folder).mkdir(parents=True)
        for name in names:
            (root / folder / f"{name}.png").touch()
