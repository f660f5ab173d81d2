"""Whatever is done to a file, its reader gives an answer or a ValueError or OSError."""

import contextlib
import json
import shutil
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

from agents import make_agent
from agents.task import make_env
from rme_models import load_estimator
from tests.helpers import STORED, small_map
from uavradio_env import open_maps
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.vectors.shapes import read_shapes
from uavradio_env.rollouts import Rollouts

ODD_VALUES = [None, True, -1, 1e30, "", "x", [], [[1]], {}, {"a": 1}]
ODD_ARRAYS = [np.nan, "x", np.zeros(0), np.full((2, 2), -7), np.zeros((3, 3, 3)), np.array([b"a"])]
SHAPES = {"type": "Polygon", "coordinates": [[[8, 47], [8.01, 47], [8, 47.01], [8, 47]]]}


def read_maps(path):
    return list(open_maps(path, "all"))


def read_area(path):
    return read_shapes(path, Plane.centred(47, 8), np.zeros(2))


def replay(path):
    episodes = Rollouts(path)
    for index in range(1, len(episodes)):
        episodes.layout(index)
        list(episodes[index].replay(episodes[index].make_env(estimator=None)))


def open_policy(folder):
    env = make_env(True, maps=small_map(), estimator=None, observation="vector")
    env.reset(seed=0)
    make_agent(folder, env).reset()


# For each file: what is opened, and how.
READERS = {
    "maps.h5": ("maps.h5", read_maps),
    "rollouts.h5": ("rollouts.h5", replay),
    "site.tif": ("site.tif", read_maps),
    "maps.npz": ("maps.npz", read_maps),
    "seer.zip": ("seer.zip", read_maps),
    "seer/gain/DPM/0_0.png": ("seer", read_maps),
    "seer/antenna/0.json": ("seer", read_maps),
    "net/T06C1D0007_n00_bdtr.npz": ("net", read_maps),
    "area.geojson": ("area.geojson", read_area),
    "estimator/config.json": ("estimator", load_estimator),
    "estimator/weights.safetensors": ("estimator", load_estimator),
    "policy/config.json": ("policy", open_policy),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "files"))
    truth = small_map(shape=(16, 16))
    np.savez_compressed("maps.npz", signal=truth.signal, blocked=truth.blocked)
    for name, grid in {
        "seer/gain/DPM/0_0.png": truth.signal,
        "seer/png/buildings_complete/0.png": truth.blocked,
        "net/T06C1D0007_n00_f01_ss_z02.png": truth.signal,
    }.items():
        Path(name).parent.mkdir(parents=True)
        Image.fromarray((grid * 255).astype(np.uint8)).save(name)
    Path("seer/antenna").mkdir()
    Path("seer/antenna/0.json").write_text("[[3, 4]]")
    shutil.make_archive("seer", "zip", "seer")
    buildings = np.zeros((3, 16, 16), np.uint8)
    np.savez_compressed("net/T06C1D0007_n00_bdtr", inBldg_zyx=buildings, terrain_yx=buildings[0])
    features = [{"type": "Feature", "properties": {"radius": 1}, "geometry": SHAPES}]
    Path("area.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def opens(name, content=None):
    if content is not None:
        Path(name).unlink()  # readers that hold the last one open must not see it change
        Path(name).write_bytes(content)
    target, read = READERS[name]
    with contextlib.suppress(ValueError, OSError), warnings.catch_warnings(action="ignore"):
        read(Path(target))
        return True
    return False


@pytest.mark.parametrize("name", READERS)
def test_a_file_that_is_cut_off_is_refused(name):
    whole = Path(name).read_bytes()
    assert opens(name)
    for share in (0, 0.02, 0.3, 0.7):
        assert not opens(name, whole[: int(share * len(whole))])


@pytest.mark.parametrize("name", [name for name in READERS if not name.endswith(".h5")])
def test_changed_bytes(name):
    whole, rng, opened = np.fromfile(name, np.uint8), np.random.default_rng(0), []
    for _ in range(80):
        damaged = whole.copy()
        damaged[rng.integers(min(len(whole), 1500), size=2)] = rng.integers(256, size=2)
        opened.append(opens(name, damaged.tobytes()))
    assert not all(opened)


def variants_of(value, depth):
    yield from ODD_VALUES
    if depth and isinstance(value, dict):
        for key in value.keys() - {"settings", "versions"}:
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: odd} for odd in variants_of(value[key], depth - 1))
    elif depth and isinstance(value, list) and value:
        yield from ([odd, *value[1:]] for odd in variants_of(value[0], depth - 1))


@pytest.mark.parametrize("name", [name for name in READERS if name.endswith("json")])
def test_json_with_a_key_missing_or_of_another_type(name):
    variants = list(variants_of(json.loads(Path(name).read_text()), 7))
    assert not all([opens(name, json.dumps(variant).encode()) for variant in variants])  # noqa: C419


@pytest.mark.parametrize(("name", "root"), [("maps.h5", "maps/0"), ("rollouts.h5", "episodes/1")])
def test_hdf5_with_a_part_missing_or_of_another_type(name, root):
    with h5py.File(name) as file:
        paths = ["/", root, *(["layouts"] if "layouts" in file else [])]
        file[root].visit(lambda path: paths.append(f"{root}/{path}"))
        places = [(path, key) for path in paths for key in file[path].attrs]
    opened = []
    for path, key in [*places, *((path, None) for path in paths[1:])]:
        for odd in (None, *ODD_ARRAYS):
            Path(name).unlink()
            with h5py.File(shutil.copy(STORED / name, name), "r+") as file:
                holder, entry = (file[path].attrs, key) if key else (file, path)
                del holder[entry]
                if odd is not None:
                    holder[entry] = odd
            opened.append(opens(name))
    assert not all(opened)


@pytest.mark.parametrize("name", ["maps.h5", "rollouts.h5", "estimator", "policy"])
def test_a_file_from_a_later_release_says_so(name):
    if name.endswith(".h5"):
        with h5py.File(name, "r+") as file:
            file.attrs["format_version"] = 99
    else:
        config = Path(name := f"{name}/config.json")
        config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99}))
    target, read = READERS[name]
    with pytest.raises(ValueError, match=r"format version 99.* Upgrade"):
        read(Path(target))
