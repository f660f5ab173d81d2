import io
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import rasterio
from PIL import Image

from tests.helpers import STORED, run_python

REFUSED = {
    "open_maps('seer')[0]": "limit",
    "open_maps('seer.zip')[0]": "limit",
    "open_maps('claim.npz')[0]": "limit",
    "open_maps('maps.h5')[0]": "limit",
    "open_maps('wide.tif')": "limit",
    "Rollouts('rollouts.h5')[0]": "limit",
    "read_log('long.csv')": "limit",
    "RadioMap(np.broadcast_to(0.5, (10**5, 10**5)))": "limit",
    "RadioMap.from_dbm(np.broadcast_to(np.float32(-80), (10**5, 10**5)))": "limit",
    "simulate_signal(np.broadcast_to(False, (10**5, 10**5)), (0, 0))": "limit",
    "draw_samples('random', small, 10**10)": "to 10,000",
    "gym.make(ENV_ID, samples=10**10)": "to 10,000",
    "gym.make_vec(ENV_ID, 10**10)": "to 65,536",
    "load_estimator('gp').estimate(small.blocked, np.zeros((10**5, 2)), np.zeros(10**5))": "limit",
}
PROGRAM = """
    import resource
    import gymnasium as gym, numpy as np, pandas, psutil, rasterio
    from rme_models import load_estimator
    from uavradio_env import *
    from uavradio_env.rollouts import Rollouts

    small = RadioMap(np.zeros((9, 9)))
    load_estimator("gp")
    cap = psutil.Process().memory_info().vms + 2**29
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    for call in {calls}:
        try:
            print("accepted", eval(call))
        except ValueError as error:
            print(error)
"""


def write_bombs():
    """Small files that stand for gigabytes."""
    for folder in ("gain/DPM", "png/buildings_complete"):
        Path("seer", folder).mkdir(parents=True)
    Image.new("1", (9000, 9000)).save("seer/gain/DPM/0_0.png")
    Path("seer/png/buildings_complete/0.png").touch()
    with zipfile.ZipFile("seer.zip", "w") as archive:
        for name in ("gain/DPM/0_0.png", "png/buildings_complete/0.png"):
            archive.writestr(name, "")
            archive.getinfo(name).file_size = 2**31 - 9
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**5, 10**5)}
    np.lib.format.write_array_header_1_0(claim := io.BytesIO(), header)
    with zipfile.ZipFile("claim.npz", "w") as archive:
        archive.writestr("signal.npy", claim.getvalue())
    for name, path in (("maps.h5", "maps/0/signal"), ("rollouts.h5", "episodes/0/actions")):
        Path(name).write_bytes((STORED / name).read_bytes())
        with h5py.File(name, "r+") as file:
            del file[path]
            file.create_dataset(path, (10**5, 10**5), "f4", chunks=(100, 100))
    layout = {"count": 1, "dtype": "float32", "sparse_ok": True, "tiled": True}
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine.scale(2, -2)}
    rasterio.open("wide.tif", "w", "GTiff", 50_000, 50_000, **layout, **place).close()
    with Path("long.csv").open("wb") as log:
        log.truncate(2**31)


@pytest.mark.skipif(sys.platform != "linux", reason="it caps the address space")
def test_what_is_too_large_is_refused_within_half_a_gigabyte(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bombs()
    printed = run_python(PROGRAM.format(calls=list(REFUSED)), tmp_path).splitlines()
    for (call, message), line in zip(REFUSED.items(), printed, strict=True):
        assert message in line, call
