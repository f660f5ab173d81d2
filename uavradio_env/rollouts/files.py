"""Rollout files. docs/formats.md describes their layout."""

import json
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from uavradio_env import CONTINUOUS_ENV_ID, ENV_ID, checks
from uavradio_env.hdf5 import LazyFile, write_arrays
from uavradio_env.maps.packed import read_map, write_map
from uavradio_env.rollouts.episode import Episode
from uavradio_env.storage import refuse_to_overwrite, replacing

FORMAT, FORMAT_VERSION = "uavradio-rollouts", 1
ENV_IDS = (ENV_ID, CONTINUOUS_ENV_ID)
_ARRAYS = ("actions", "rewards", "cells", "values")
_GROUPS = ("infos", "observations")


class Rollouts(Sequence[Episode]):
    """The episodes of one or more files, each read when it is asked for."""

    def __init__(self, *paths: str | Path) -> None:
        files = [LazyFile(path, FORMAT, FORMAT_VERSION) for path in paths]
        self._episodes = [(one, n) for one in files for n in range(len(one.file["episodes"]))]

    def __len__(self) -> int:
        return len(self._episodes)

    def layout(self, index: int) -> str:
        return str(self._group(index)["map"].attrs["layout"])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        group = self._group(index)
        radio_map = read_map(group["map"])
        arrays: dict[str, Any] = {key: group[key][()] for key in _ARRAYS}
        arrays |= {key: {name: data[()] for name, data in group[key].items()} for key in _GROUPS}
        arrays["cells"] = checks.cells("The episode's cells", arrays["cells"], radio_map.shape)
        if arrays["values"].shape != (len(arrays["cells"]),):
            raise ValueError(
                f"Episode {index} of {group.file.filename} lacks values for its cells."
            )
        return Episode(
            # Gymnasium would import whatever module an id names.
            env_id=checks.one_of("environment", group.attrs.get("env_id", ENV_ID), ENV_IDS),
            terminated=bool(group.attrs.get("terminated", True)),
            radio_map=radio_map,
            settings=json.loads(group.attrs["settings"]),
            seed=int(group.attrs["seed"]),
            agent=group.attrs["agent"],
            weights=group.attrs["weights"],
            **arrays,
        )

    def _group(self, index: int) -> h5py.Group:
        stored, number = self._episodes[index]
        return stored.file[f"episodes/{number}"]


def write_rollouts(episodes: Iterable[Episode], path: str | Path, overwrite: bool = False) -> None:
    refuse_to_overwrite(Path(path), overwrite)
    with replacing(Path(path)) as partial, h5py.File(partial, "w") as file:
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
        groups = file.create_group("episodes")
        written: dict[tuple[object, ...], str] = {}
        for number, episode in enumerate(episodes):
            group = groups.create_group(str(number))
            group.attrs.update(
                env_id=episode.env_id,
                terminated=episode.terminated,
                settings=json.dumps(episode.settings),
                seed=np.uint64(episode.seed),
                agent=episode.agent,
                weights=episode.weights,
            )
            write_arrays(group, {key: getattr(episode, key) for key in _ARRAYS})
            for key in _GROUPS:
                write_arrays(group.create_group(key), getattr(episode, key))

            # Episodes on one map share a single copy of it, through an HDF5 hard link.
            truth = episode.radio_map
            digests = (
                zlib.crc32(truth.signal.data),
                zlib.crc32(np.array([truth.blocked, truth.shut]).data),
            )
            identity = (truth.name, truth.layout, truth.cell_m, truth.dbm_range, *digests)
            if identity in written:
                group["map"] = file[written[identity]]
            else:
                write_map(group.create_group("map"), truth)
                written[identity] = group["map"].name
