"""Exporting episodes as a Minari dataset."""

import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uavradio_env import make_alone_or_team
from uavradio_env.arguments import checks
from uavradio_env.envs.own_observation import stacked
from uavradio_env.maps import reuse
from uavradio_env.maps.opening import open_maps
from uavradio_env.maps.simulated import is_simulated
from uavradio_env.maps.source import MapSource
from uavradio_env.maps.splits import SPLITS
from uavradio_env.presets import MEASURED, with_preset
from uavradio_env.rollouts.episode import Episode


def free_folder(dataset_id: str) -> Path:
    """Call this before collecting, so that a bad id or a missing extra is reported at once."""
    checks.extra("minari", "minari", "Minari export")
    import minari

    minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
    folder = minari.storage.get_dataset_path(dataset_id)
    if folder.exists():
        raise FileExistsError(f"{folder} exists. Choose another name or version.")
    return folder


def export_minari(episodes: Sequence[Episode], dataset_id: str, maps: str | None = None) -> Any:
    """Write a local dataset such as "uavradio/lawnmower-v0", and return it.

    Episodes without observations are flown again to get them. `maps` is the name or path that
    they were flown on, by default their task's, which `recover_environment()` will open. In that
    environment, each episode's `seed` and `options` give it again.
    """
    folder = free_folder(dataset_id)
    import minari

    if not len(episodes):
        raise ValueError("There are no episodes to export.")
    first = episodes[0]
    if first.settings.get("uavs", 1) > 1 or {"objective", "observation"} & {*first.own_parts}:
        raise ValueError("Minari holds one UAV, and cannot name your objective or observation.")
    maps = maps or str(with_preset(first.settings).get("maps", "urban"))
    maps = maps if is_simulated(maps) or maps == MEASURED else str(checks.path(maps).resolve())
    split = _split_flown(episodes, maps)
    arguments: dict[str, Any] = first.settings | {"maps": maps, "split": split}
    if len({episode.estimator for episode in episodes}) == 1:
        arguments["estimator"] = first.estimator
    env = make_alone_or_team(first.env_id, **arguments)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*is set to None")  # authors and links are optional
            dataset = minari.create_dataset_from_buffers(
                dataset_id, [], env, algorithm_name=first.agent, jpeg_encoding=False
            )
        for episode in episodes:
            if (episode.env_id, episode.settings) != (first.env_id, first.settings):
                raise ValueError("A dataset holds episodes of one environment's settings.")
            dataset.update_dataset_from_buffer([_buffer(episode)])
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # half a dataset would pass for a whole one
        raise
    return minari.load_dataset(dataset_id)


def _split_flown(episodes: Sequence[Episode], maps: str) -> str:
    """An episode knows its map's index in a split, but not which split that was."""
    whole = open_maps(maps)
    for split in SPLITS if whole.split == "all" else ["all"]:
        source = whole if split == "all" else whole.in_split(split)
        if episodes[0].settings.get("reuse_cities") and reuse.is_reusable(source):
            source = reuse.with_many_transmitters(source)
        if all(_was_flown_on(source, episode) for episode in episodes):
            return split
    raise ValueError(
        f"The episodes were not all flown on one split of {maps}, so they would replay on other "
        "maps. Name their source as `maps`. If it was a list or had options, write it with "
        "pack_maps, and name that file."
    )


def _was_flown_on(source: MapSource, episode: Episode) -> bool:
    index, flown = _reset_options(episode)["map"], episode.radio_map
    if index >= len(source) or (found := source[index]).shape != flown.shape:
        return False
    # Another processor may simulate a few cells a grey level apart.
    is_alike = np.abs(found.signal - flown.signal).mean() < 1e-4
    return bool(is_alike) and np.array_equal(found.obstacles, flown.obstacles)


def _reset_options(episode: Episode) -> dict[str, Any]:
    infos = episode.infos
    return {"map": int(infos["map_index"][0]), "start": infos["position"][0].tolist()}


def _buffer(episode: Episode) -> Any:
    from minari.data_collector import EpisodeBuffer

    observations: Any = episode.observations.get("observation", episode.observations)
    if not len(observations):
        env = episode.make_env()
        seen = [result[0] for result in episode.replay(env)]
        if not (now := env.get_wrapper_attr("estimator_name")).startswith(episode.weights):
            raise ValueError(f"The episodes were scored by {episode.weights}, which is now {now}.")
        observations = stacked(env.observation_space, seen)
    is_last = np.arange(len(episode.actions)) == len(episode.actions) - 1
    return EpisodeBuffer(
        seed=episode.seed,
        options=_reset_options(episode),
        observations=observations,
        actions=episode.actions.astype(np.int64 if episode.actions.ndim == 1 else np.float32),
        rewards=episode.rewards.tolist(),
        terminations=(is_last & episode.terminated).tolist(),
        truncations=(is_last & (not episode.terminated)).tolist(),
        infos=episode.infos,
    )
