"""Agents by name. Each is imported when it is asked for, so scripted ones need no torch."""

import os
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.team import Team
from uavradio_env.agent import Agent
from uavradio_env.arguments import checks, naming
from uavradio_env.envs.single import SurveyEnv
from uavradio_env.envs.view import UavView
from uavradio_env.objectives.registry import OBJECTIVES
from uavradio_env.presets import CONTINUOUS_ENV_ID, PAPER, PRESETS, task_name

if TYPE_CHECKING:
    from agents.learning.vec_env import SurveyVecEnv

SHIPPED_FOLDER = Path(__file__).parent / "weights"
# What is called as factory(env, rng, **options), or None for the shipped policy of the env's task.
AGENTS: dict[str, str | None] = {
    "st-tbs": "agents.scripted.walker:st_tbs",
    "st-tbs-fitted": "agents.scripted.walker:fitted_st_tbs",
    "l-tbs": "agents.scripted.walker:l_tbs",
    "l-tbs-fitted": "agents.scripted.walker:fitted_l_tbs",
    "random": "agents.scripted.random_actions:RandomAgent",
    "lawnmower": "agents.scripted.lawnmower:Lawnmower",
    "spiral": "agents.scripted.spiral:Spiral",
    "coverage": "agents.planning.planner:coverage",
    "uncertainty": "agents.planning.uncertainty:Uncertainty",
    "planner": "agents.planning.planner:Planner",
    "ppo": None,
}
# References, which are no agents. Each is called as factory(env, rng, transmitters, **options),
# where `transmitters()` gives the true (n, 2) or (n, 3) places in the episode under way.
BOUNDS = {"oracle": "agents.planning.planner:oracle"}
READS_NOTHING: dict[str, Any] = {"observation": "map", "estimator": None}
AGENT_STREAM = 0xA6E27  # keeps an agent's random numbers apart from an env's of the same seed


def make_agent(name: Any, env: Any, seed: int | None = None, **options: Any) -> Agent:
    """An agent for this environment, or for a `parallel_env`, a `Team` with one for each UAV.

    `name` is in `AGENTS` or `BOUNDS`, a folder that `uavradio train-policy` wrote, or your own
    function of (env, seed), which may be written as "module:function". In place of the environment,
    that is handed a `UavView`: what its UAV knows. "ppo" is the shipped policy of the env's task.

    "st-tbs" has the options `persistence` and `trigger`, "l-tbs" `persistence` and `interval`,
    "lawnmower" `lanes`, `width` and `length`, "spiral" `rings`, `first` and `last`, and a policy
    `deterministic`. In a volume those two patterns also have `layer`, `bottom`, `top` and `passes`.
    "planner" has `estimator`, `objective`, `search` and `replan_at`.
    They may also follow the name: "l-tbs,interval=10".
    """
    seed = None if seed is None else checks.whole_number("seed", seed, 0)
    if isinstance(env, UavView):
        return _agent(name, env, seed, options)
    base: Any = getattr(env, "unwrapped", None)
    if isinstance(base, SurveyEnv):
        if not _is_own(name) and env.action_space != base.action_space:
            raise ValueError(
                f"{name} gives the environment's own actions. Take off the action wrapper."
            )
        view = UavView(base.core, 0, env.observation_space, env.action_space)
        return _agent(name, view, seed, options, base.core)
    if not hasattr(base, "possible_agents"):
        raise ValueError(
            "An agent flies one environment from gym.make or parallel_env, not a batch."
        )
    members, views = {}, {}
    for uav, member in enumerate(base.possible_agents):
        views[member] = UavView(
            base.core, uav, env.observation_space(member), env.action_space(member)
        )
        members[member] = _agent(name, views[member], member_seed(seed, uav), options, base.core)
    return Team(members, views)


def member_seed(seed: int | None, uav: int) -> int | None:
    """The first UAV has the seed of one that flies alone."""
    if seed is None or uav == 0:
        return seed
    return int(np.random.SeedSequence([seed, uav]).generate_state(1)[0])


def is_built_in(name: Any) -> bool:
    return isinstance(name, str) and name.partition(",")[0] in AGENTS | BOUNDS


def is_bound(name: Any) -> bool:
    return isinstance(name, str) and name.partition(",")[0] in BOUNDS


def _agent(
    name: Any, view: UavView, seed: int | None, options: dict[str, Any], core: Any = None
) -> Agent:
    found, written = (name, {}) if callable(name) else _find(name, view.task, *view.variant)
    options = written | options
    if _is_own(name):
        agent = checks.call(f"{name}(env, seed)", found, view, seed, **options)
        if not isinstance(agent, Agent):
            raise ValueError(f"An agent needs reset() and act(observation), and {agent!r} has not.")
        return agent
    rng = np.random.default_rng(None if seed is None else [seed, AGENT_STREAM])
    if isinstance(found, Path):
        factory = resolve_name("agents.learning.policy_agent:PolicyAgent")
        return checks.call("policy", factory, view, rng, found, **options)
    if not is_bound(name):
        return checks.call(str(name), found, view, rng, **options)
    if core is None:
        raise ValueError(
            f"{name} is a reference that is told the transmitter. No agent may use it."
        )
    return checks.call(name, found, view, rng, partial(_transmitters, core), **options)


def _transmitters(core: Any) -> np.ndarray:
    truth = core.radio_map(0)
    if truth.readings is not None and truth.transmitters is None:  # some campaigns do not say
        return np.empty((0, 2))
    if truth.transmitters is None or not len(truth.transmitters):
        raise ValueError(f"The oracle is told the transmitters, and {truth!r} has none.")
    return truth.transmitters.copy()


def _is_own(name: Any) -> bool:
    return callable(name) or naming.is_own(str(name).partition(",")[0])


def needs_of(agent: Any, observation: Any = "map", task: str = PAPER) -> dict[str, Any]:
    """The environment arguments that give an agent the observation that it reads.

    A factory says so in its attribute `needs`. Without one, a built-in agent reads no estimate, and
    a user's own gets the task's estimator and this `observation`.
    """
    found = agent if callable(agent) else _find(agent, task)[0]
    if isinstance(found, Path):
        from agents.learning.saved import read_policy_config

        observes = (config := read_policy_config(found))["observes"]
        if observes["observation"] != "vector" and config["weights"] and not observes["estimator"]:
            observes["estimator"] = "default"  # it learnt from an object, which no file can name
        if observes["observation"] is None:
            if not callable(observation):
                raise ValueError(
                    f"{agent} learnt from your own observation. Name it as --observation."
                )
            observes["observation"] = observation
        return observes
    estimator = PRESETS[task_name(task)].settings.get("estimator", "default")
    usual = (
        READS_NOTHING
        if is_built_in(agent)
        else {"observation": observation, "estimator": estimator}
    )
    needs = getattr(found, "needs", {})
    if not isinstance(needs, dict) or needs.keys() - usual.keys():
        raise ValueError(
            f"The needs of {agent} may hold only 'observation' and 'estimator', not {needs!r}. "
            "The rest of the task is the same for all agents, and is set by --samples and so on."
        )
    return usual | needs


def policy_folder(name: str, task: str = PAPER, objective: Any = "", uavs: int = 1) -> Path | None:
    found, _ = _find(name, task, objective, uavs)
    return found if isinstance(found, Path) else None


def make_vec_env(num_envs: int = 16, seed: int | None = None, **arguments: Any) -> "SurveyVecEnv":
    """The batched environment as a Stable-Baselines3 `VecEnv`. It takes `gym.make`'s arguments.

    `task` is an id or its short name, such as "locate", and `continuous=True` gives the UAV
    momentum. With `uavs`, each of the `num_envs` teams is that many of SB3's environments, so one
    policy learns to fly them all.
    """
    from agents.learning.vec_env import SurveyVecEnv

    if arguments.get("task") == CONTINUOUS_ENV_ID:
        arguments["continuous"] = True
    env = SurveyVecEnv(num_envs, **arguments)
    if seed is not None:
        env.seed(seed)
    return env


def _find(name: Any, task: str, objective: Any = "", uavs: int = 1) -> tuple[Any, dict[str, Any]]:
    """A policy's folder or a factory, and the options that were written after its name."""
    if not isinstance(name, str | os.PathLike) or name == "":
        raise ValueError(f"An agent is given by a name or a folder, not {name!r}.")
    known = AGENTS | BOUNDS
    is_folder = name not in known and Path(name).expanduser().is_dir()
    name, options = (os.fspath(name), {}) if is_folder else naming.with_options(os.fspath(name))
    if is_folder or (name not in known and Path(name).expanduser().is_dir()):
        return Path(name).expanduser(), options
    if naming.is_own(name):
        return naming.own("agent", name), options
    if name not in known and Path(name).is_file():
        raise ValueError(
            f"{name} is a file. Give a folder from train-policy, or load your model in a class of "
            "your own and give it as module:Class. See docs/agents.md."
        )
    found = known[checks.one_of("agent or folder", name, known)]
    return resolve_name(found) if found else _shipped_policy(
        task_name(task), objective, uavs
    ), options


def _shipped_policy(task: str, objective: Any, uavs: int) -> Path:
    """The task's own, unless one ships that learnt it as a team or for this objective."""
    folder = SHIPPED_FOLDER / PRESETS[task].policy
    objective = objective.partition(",")[0] if isinstance(objective, str) else ""
    for variant in ["team"] * (uavs > 1) + [objective] * (objective in OBJECTIVES):
        if (own := folder.with_name(f"{folder.name}-{variant}")).is_dir():
            return own
    if not folder.is_dir():
        raise ValueError(
            f"No ppo is shipped for {PRESETS[task].env_id}. Train one with `uavradio train-policy "
            f"--task {task}`, and give its folder."
        )
    return folder
