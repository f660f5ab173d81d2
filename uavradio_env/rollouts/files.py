"""Rollout files: HDF5 of the format `uavradio-rollouts`, version 4.

The root's attributes are `format`, `format_version` and any `command` that collected it. The group
`episodes/<i>` holds an episode of T steps and n readings:

- Its attributes are `env_id`, `seed`, `agent`, `terminated`, `settings` (the environment's
  arguments as JSON) and `weights` (the estimator's name and digest).
- `map` is the true map or volume, as in a packed file. Episodes on one map link to one copy.
- `actions` and `rewards` have T rows.
- `cells` and `values` have n rows. The values are as they were read, noise included.
- `infos/<key>` has T + 1 rows of each `info` key, from the reset on.
- `observations/<key>` has T + 1 rows, if they were recorded. One array, such as the features, has
  the key `observation`.

These are also an `Episode`'s attributes. So step t is `observations[key][t]`, `actions[t]`,
`rewards[t]` and `observations[key][t + 1]`, and only the last is terminal. A team's `actions`,
`infos` and `observations` have a second axis for the UAVs. With momentum, `env_id` is the
continuous one, and `task` in `settings` names the preset. A user's own estimator, objective or
observation is null in `settings`.

Before version 4 the map has no `offset_walls`, and is read as a packed one is. Version 2 has no
volumes. Version 1 also has no teams, no `task` or `objective` among its settings, and no `error`
among its infos.
"""

import json
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.files.hdf5 import LazyFile, creating, read_array, write_arrays
from uavradio_env.files.storage import check_output
from uavradio_env.flight.rules import READING_LIMITS
from uavradio_env.maps.packed import read_map, write_map
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.presets import TASK_OF_ID
from uavradio_env.rollouts.episode import NOT_RECORDED, Episode

FORMAT, FORMAT_VERSION = "uavradio-rollouts", 4
_ARRAYS = ("actions", "rewards", "cells", "values")
_GROUPS = ("infos", "observations")


class Rollouts(Sequence[Episode]):
    """The episodes of one or more files, each read when it is asked for."""

    def __init__(self, *paths: str | Path) -> None:
        self._episodes = []
        for stored in (LazyFile(path, FORMAT, FORMAT_VERSION) for path in paths):
            with stored.reading() as file:
                self._episodes += [(stored, number) for number in range(len(file["episodes"]))]

    def __len__(self) -> int:
        return len(self._episodes)

    def layout(self, index: int) -> str:
        """The layout of an episode's map, for which the episode need not be read."""
        stored, number = self._episodes[index]
        with stored.reading() as file:
            return str(file[f"episodes/{number}/map"].attrs["layout"])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        stored, number = self._episodes[index]
        with stored.reading() as file:
            return _read_episode(file[f"episodes/{number}"])


def _read_episode(group: h5py.Group) -> Episode:
    radio_map, settings = read_map(group["map"]), json.loads(group.attrs["settings"])
    arrays: dict[str, Any] = {key: read_array(group[key]) for key in _ARRAYS}
    arrays |= {key: {name: read_array(one) for name, one in group[key].items()} for key in _GROUPS}
    arrays["cells"] = checks.cells("its cells", arrays["cells"], radio_map.shape)
    values, steps = arrays["values"], len(arrays["actions"])
    low, high = (0, 1) if settings.get("clip_readings", True) else READING_LIMITS
    if values.shape != (len(arrays["cells"]),) or not ((values >= low) & (values <= high)).all():
        raise ValueError(f"{group.name} lacks a value in [{low}, {high}] for each of its cells")
    team = () if settings.get("uavs", 1) == 1 else (settings["uavs"],)
    has_positions = arrays["infos"]["position"].shape == (steps + 1, *team, radio_map.ndim)
    if not has_positions or len(arrays["rewards"]) != steps:
        raise ValueError(f"{group.name} lacks a position and a reward for each of its actions")
    if settings.keys() & {*NOT_RECORDED, "estimator"} != {"estimator"}:
        raise ValueError(f"{group.name} has other settings than an episode records")
    return Episode(
        # Gymnasium would import whatever module an id names.
        env_id=checks.one_of("environment", group.attrs["env_id"], TASK_OF_ID),
        terminated=bool(group.attrs["terminated"]),
        radio_map=radio_map,
        settings=settings,
        seed=int(group.attrs["seed"]),
        agent=str(group.attrs["agent"]),
        weights=str(group.attrs["weights"]),
        **arrays,
    )


def recorded_command(path: str | Path) -> str:
    """The command that collected this file, or "" if it names none."""
    with LazyFile(path, FORMAT, FORMAT_VERSION).reading() as file:
        return str(file.attrs.get("command", ""))


def write_rollouts(
    episodes: Iterable[Episode], path: str | Path, overwrite: bool = False, command: str = ""
) -> None:
    """Write episodes to a file that `Rollouts` reads back. `command` is what collected them."""
    check_output(path := checks.path(path), overwrite)
    with creating(path, FORMAT, FORMAT_VERSION) as (file, disk):
        file.attrs["command"] = command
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
            identity = _identity(episode.radio_map)
            if identity in written:
                group["map"] = file[written[identity]]
            else:
                write_map(group.create_group("map"), episode.radio_map)
                written[identity] = group["map"].name
            disk.check()


def _identity(radio_map: RadioMap) -> tuple[object, ...]:
    """A key that is equal for two maps if all of their attributes are."""
    return tuple(
        (value.shape, zlib.crc32(value.tobytes())) if isinstance(value, np.ndarray) else repr(value)
        for value in vars(radio_map).values()
    )
