"""Trained policies as folders of safetensors and JSON. SB3's own format is a pickle."""

from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces

from agents.learning.algorithms import ARCHITECTURES, Algorithm
from rme_models import stored
from rme_models.default import default_estimator, fits_urban_net
from rme_models.registry import NAMES, SHIPPED, as_recorded
from uavradio_env import RadioMap, Site
from uavradio_env.arguments import checks
from uavradio_env.envs.dynamics import Legs, for_task
from uavradio_env.envs.features import feature_space
from uavradio_env.envs.observation import shows_estimate
from uavradio_env.envs.view import UavView
from uavradio_env.maps.simulated import SIMULATORS
from uavradio_env.presets import TASK_OF_ID, VOLUME

FORMAT, FORMAT_VERSION = "uavradio-policy", 2
ANY_SITE = ("family-net", "general-net")  # the first is the default where no other fits


def save_policy(
    folder: Path, policy: torch.nn.Module, algorithm: Algorithm, estimator: str | None, **made: Any
) -> None:
    """Write a policy's folder. `made` holds its `env_id`, the estimators' `weights` that it learnt
    from, and whatever else says how it was made."""
    shown = None if algorithm.observation == "vector" else estimator
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    header["architecture"] = algorithm.architecture
    header["observes"] = {"observation": algorithm.observation, "estimator": shown}
    stored.save_weights(folder, policy, header | made)


def read_policy_config(folder: Path) -> dict[str, Any]:
    """A policy's checked JSON. The estimator that it observes is named as it loads today."""
    config = stored.read_config(folder, FORMAT, FORMAT_VERSION, observes=dict, weights=list)
    checks.one_of(f"architecture in {folder}", config.get("architecture"), ARCHITECTURES)
    observes, learnt = config["observes"], learnt_estimators(config)
    if observes.keys() != {"observation", "estimator"}:
        raise ValueError(f"{folder / stored.CONFIG} does not say what the policy observes.")
    if observes["estimator"] == "default" and len(learnt) == 1 and _must_name_estimator(config):
        (observes["estimator"],) = learnt
    observes["estimator"] = learnt.get(str(observes["estimator"]), observes["estimator"])
    return config


def _must_name_estimator(config: dict[str, Any]) -> bool:
    """An agent cannot redraw a user's own observation, so its environment needs the estimator. And
    in version 1, "default" gave `urban-net` on some of users' maps where it no longer does."""
    match config:
        case {"observes": {"observation": None}}:
            return True
        case {"format_version": 1 | "1", "settings": {"task": {"maps": str(maps)}}}:
            return maps not in SIMULATORS and "urban-net" in learnt_estimators(config)
    return False


def learnt_estimators(config: dict[str, Any]) -> dict[str, str]:
    """For each shipped estimator that gave a policy its rewards, the name that loads those weights.

    That name has their digest, as in "filter-net@6d1cd5e7", if they have since been replaced.
    """
    names = {one.partition("@")[0]: as_recorded(one) for one in map(str, config["weights"])}
    return {name: loaded_as for name, loaded_as in names.items() if name in SHIPPED}


def kept_estimator(config: dict[str, Any], site: RadioMap | Site) -> str:
    """What "default" means for a stored policy: the estimator that it learnt from, if that fits."""
    named, usual = config["observes"]["estimator"], default_estimator(site)
    if named not in ("default", None):
        return named if named in NAMES else usual
    learnt = learnt_estimators(config)
    general = learnt.keys() & set(ANY_SITE)
    if usual in ANY_SITE or ("urban-net" in learnt and not fits_urban_net(site)):
        name = min(general, default=ANY_SITE[0])
    else:
        name = min(learnt.keys() - general or learnt, default=usual)
    return learnt.get(name, name)


def algorithm_of(folder: Path) -> str:
    """The `--algorithm` that trained a policy."""
    return ARCHITECTURES[read_policy_config(folder)["architecture"]][0]


def stored_algorithm(folder: Path) -> Algorithm:
    return ARCHITECTURES[read_policy_config(folder)["architecture"]][1]


def check_same_actions(folder: Path, algorithm: Algorithm) -> None:
    """Before a policy trains on. `dqn` and `sac` have other networks by waypoints than by legs."""
    if (learnt := stored_algorithm(folder).actions) != algorithm.actions:
        raise ValueError(f"The policy in {folder} trains only with --actions {learnt}.")


def _spaces(folder: Path, env: UavView) -> tuple[Any, Any]:
    """The spaces of a stored network. It raises an error if the network cannot fly here."""
    config, algorithm = read_policy_config(folder), stored_algorithm(folder)
    climbs = TASK_OF_ID.get(str(config.get("env_id"))) == VOLUME
    if climbs != (env.task == VOLUME):
        kind = "volumes, with --task 3d" if climbs else "maps, and no volumes"
        raise ValueError(f"The policy in {folder} flies {kind}.")
    observations, actions = env.observation_space, env.action_space
    if algorithm.actions != "legs":  # the agent asks its view for what it reads
        is_shown = env.has_estimator or not (config["weights"] or algorithm.needs_estimator)
        actions = for_task(Legs(), env.task, algorithm.actions).action_space()
    elif env.actions != "legs":
        raise ValueError(
            f"The policy in {folder} flies no waypoints. Use a -v0 id, or --actions legs."
        )
    elif algorithm.continuous != isinstance(actions, spaces.Box):
        raise ValueError(f"The policy in {folder} flies the other environment only.")
    else:
        shows_samples = isinstance(observations, spaces.Dict) and "samples" in observations.spaces
        is_shown = shows_estimate(observations) if algorithm.observation == "map" else shows_samples
    if algorithm.observation and not is_shown:
        wanted = ", ".join(f"{key}={value!r}" for key, value in config["observes"].items())
        raise ValueError(f"The policy in {folder} needs an environment with {wanted}.")
    if algorithm.design:
        return algorithm.design.spaces
    if algorithm.observation == "features":
        return feature_space(2 + climbs, env.objective), actions
    return observations, actions


def load_policy(folder: Path, env: UavView) -> Any:
    """A stored network, to fly in this environment."""
    algorithm, (observations, actions) = stored_algorithm(folder), _spaces(folder, env)
    network = algorithm.policy_for(observations)
    with torch.random.fork_rng(devices=[]):  # loading must not disturb the caller's seed
        policy = network(observations, actions, lambda _: 0.0, **algorithm.policy_options)
    try:
        stored.load_weights(folder, policy)
    except ValueError as error:
        if algorithm.observation:
            raise
        raise ValueError(f"{error} Is this the observation that it learnt from?") from error
    return policy.float().eval()
