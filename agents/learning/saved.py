"""Trained policies as folders of safetensors and JSON. SB3's own format is a pickle."""

from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces

from agents.learning.algorithms import ALGORITHMS, FOR_OWN_OBSERVATION, FOR_VOLUMES, Algorithm
from agents.learning.waypoints import policy as waypoints
from rme_models import stored
from rme_models.default import default_estimator, fits_urban_net
from rme_models.registry import NAMES, SHIPPED, as_recorded
from uavradio_env import CONTINUOUS_ENV_ID, ENV_ID, VOLUME_ENV_ID, RadioMap, Site
from uavradio_env.arguments import checks
from uavradio_env.envs.observation import shows_estimate
from uavradio_env.flight.actions import VOLUME_ACTIONS
from uavradio_env.maps.simulated import SIMULATORS

FORMAT, FORMAT_VERSION = "uavradio-policy", 2
OBSERVES = {"observation", "estimator"}
ANY_SITE = ("family-net", "general-net")  # the first is the default where no other fits
NAMED = [*ALGORITHMS.items(), *FOR_VOLUMES.items(), *FOR_OWN_OBSERVATION.items()]
ARCHITECTURES = {algorithm.architecture: algorithm for _, algorithm in NAMED}


def save_policy(
    folder: Path,
    policy: torch.nn.Module,
    algorithm: Algorithm,
    estimator: str | None,
    **provenance: Any,
) -> None:
    is_shown = algorithm.observation != "vector"
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "env_id": CONTINUOUS_ENV_ID if algorithm.continuous else ENV_ID,
        "architecture": algorithm.architecture,
        "weights": [],
        "observes": {
            "observation": algorithm.observation,
            "estimator": estimator if is_shown else None,
        },
    }
    stored.save_weights(folder, policy, header | provenance)


def read_policy_config(folder: Path) -> dict[str, Any]:
    config = stored.read_config(folder, FORMAT, FORMAT_VERSION, observes=dict, weights=list)
    checks.one_of(f"architecture in {folder}", config.get("architecture"), ARCHITECTURES)
    if config["observes"].keys() != OBSERVES:
        raise ValueError(f"{folder / stored.CONFIG} does not say what the policy observes.")
    if str(config["format_version"]) == "1":
        _keep_urban_net(config)
    learnt = learnt_from(config)
    if config["observes"] == {"observation": None, "estimator": "default"} and len(learnt) == 1:
        # An agent cannot redraw a user's own observation, so its environment needs the estimator.
        config["observes"]["estimator"] = min(learnt & set(SHIPPED), default="default")
    config["observes"]["estimator"] = as_learnt(config, config["observes"]["estimator"])
    return config


def as_learnt(config: dict[str, Any], name: Any) -> Any:
    """An estimator's name, with the digest of the policy's own weights if they are superseded."""
    recorded = (str(one) for one in config["weights"] if str(one).startswith(f"{name}@"))
    return next(map(as_recorded, recorded), name)


def _keep_urban_net(config: dict[str, Any]) -> None:
    """In version 1, "default" gave `urban-net` on some of users' maps where it no longer does."""
    match config:
        case {"observes": {"estimator": "default"}, "settings": {"task": {"maps": maps}}}:
            if maps not in SIMULATORS and learnt_from(config) == {"urban-net"}:
                config["observes"]["estimator"] = "urban-net"


def learnt_from(config: dict[str, Any]) -> set[str]:
    """The names of the estimators that gave a policy its rewards."""
    return {str(weights).partition("@")[0] for weights in config["weights"]}


def kept_estimator(config: dict[str, Any], site: RadioMap | Site) -> str:
    """What "default" means for this policy here: the estimator that it recorded, if that fits."""
    named, usual = config["observes"]["estimator"], default_estimator(site)
    if named not in ("default", None):
        return named if named in NAMES else usual
    learnt = learnt_from(config) & set(SHIPPED)
    general = learnt & set(ANY_SITE)
    if usual in ANY_SITE or ("urban-net" in learnt and not fits_urban_net(site)):
        return as_learnt(config, min(general, default=ANY_SITE[0]))
    return as_learnt(config, min(learnt - general or learnt, default=usual))


def algorithm_of(folder: Path) -> str:
    architecture = read_policy_config(folder)["architecture"]
    return next(name for name, one in NAMED if one.architecture == architecture)


def load_policy(
    folder: Path, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
) -> Any:
    config = read_policy_config(folder)
    algorithm = ARCHITECTURES[config["architecture"]]
    climbs = config.get("env_id") == VOLUME_ENV_ID
    if climbs != (action_space == spaces.Discrete(VOLUME_ACTIONS)):
        kind = "volumes, with --task 3d" if climbs else "maps, and no volumes"
        raise ValueError(f"The policy in {folder} flies {kind}.")
    seen = observation_space.spaces if isinstance(observation_space, spaces.Dict) else {}
    if algorithm.observation and not (
        shows_estimate(observation_space) if algorithm.observation == "map" else "samples" in seen
    ):
        wanted = ", ".join(f"{key}={value!r}" for key, value in config["observes"].items())
        raise ValueError(f"The policy in {folder} needs an environment with {wanted}.")
    if issubclass(algorithm.policy, waypoints.WaypointPolicy):
        observation_space, action_space = algorithm.policy.own_spaces()
    elif algorithm.continuous != isinstance(action_space, spaces.Box):
        raise ValueError(f"The policy in {folder} flies the other environment only.")
    with torch.random.fork_rng(devices=[]):  # loading must not disturb the caller's seed
        policy = algorithm.policy_for(observation_space)(
            observation_space, action_space, lambda _: 0.0
        )
    try:
        stored.load_weights(folder, policy)
    except ValueError as error:
        if algorithm.observation:
            raise
        raise ValueError(f"{error} Is this the observation that it learnt from?") from error
    return policy.float().eval()
