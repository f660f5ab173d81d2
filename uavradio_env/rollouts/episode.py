"""One recorded episode, which holds all that is needed to fly it again."""

from collections.abc import Iterator
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import gymnasium
import numpy as np

from uavradio_env import make_alone_or_team
from uavradio_env.agent import Agent
from uavradio_env.arguments import checks
from uavradio_env.envs.core import SurveyCore
from uavradio_env.estimation.choice import AS_RECORDED
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.estimation.estimator import Estimator, estimate_once
from uavradio_env.flight.rules import Rules
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.presets import env_id_of

NOT_RECORDED = ("maps", "split", "no_fly", "device", "render_mode")
MAY_CHANGE = ("estimator", "objective", "observation", "reward")  # in a replay of the same flight


@dataclass(frozen=True, eq=False)
class Episode:
    """For an episode of T steps, `infos` and `observations` have T + 1 rows, from the reset on.

    For a team, those and `actions` have a second axis for the UAVs.
    """

    env_id: str
    radio_map: RadioMap
    settings: dict[str, Any]  # the environment's arguments, with None for a user's own object
    seed: int
    agent: str
    weights: str  # the estimator that gave the rewards
    terminated: bool  # or else a wrapper cut it off
    actions: np.ndarray  # (T,), or (T, 2) or (T, 3) where the action space is a Box
    rewards: np.ndarray  # (T,)
    cells: np.ndarray  # (n, 2), or (n, 3) in a volume
    values: np.ndarray  # (n,)
    infos: dict[str, np.ndarray]
    observations: dict[str, np.ndarray]  # empty unless they were asked for

    @property
    def estimator(self) -> str | None:
        """The name or folder that gave the rewards, even if that name now means other weights."""
        recorded = self.settings["estimator"]
        is_named = recorded in ("default", self.weights.partition("@")[0])
        return resolve_name(AS_RECORDED)(self.weights) if is_named else recorded

    @property
    def own_parts(self) -> list[str]:
        """The arguments that were a user's objects, which no file can name."""
        own = [key for key in ("objective", "observation") if self.settings.get(key, "") is None]
        return own + ["estimator"] * bool(self.weights and not self.estimator)

    def estimate(self, estimator: Estimator) -> Estimate:
        """The map that an estimator rebuilds from all of the episode's samples."""
        return estimate_once(estimator, self.radio_map.site, self.cells, self.values)

    def make_env(self, **changes: Any) -> Any:
        """An environment in which `replay` gives this episode. `changes` override its arguments."""
        for key in set(self.own_parts) - changes.keys():
            raise ValueError(f"This episode was flown with your own {key}. Pass {key}=.")
        settings: dict[str, Any] = self.settings | {"estimator": self.estimator} | changes
        return make_alone_or_team(self.env_id, maps=self.radio_map, **settings)

    def replay(self, env: Any) -> Iterator[tuple[Any, ...]]:
        """What `env.reset` returns, and then what each `env.step` does."""
        core, team = env.unwrapped.core, getattr(env, "possible_agents", None)
        now = _plain_settings(core, core.next_rules[0])
        other = [k for k in now if k not in MAY_CHANGE and now[k] != self.settings.get(k, now[k])]
        if len(core.maps) > 1 or not np.array_equal(core.maps[0].signal, self.radio_map.signal):
            other.append("maps")
        if other or _env_id(core) != self.env_id:
            raise ValueError(
                f"This environment differs from the episode's ({', '.join(other) or 'id'}). "
                "Replay it in episode.make_env()."
            )
        yield env.reset(seed=self.seed, options={"start": self.infos["position"][0]})
        for action in self.actions:
            if team:
                action = dict(zip(team, action if len(team) > 1 else [action], strict=True))
            yield env.step(action)


def record_episode(
    env: Any,
    agent: Agent,
    seed: int,
    options: dict[str, Any] | None = None,
    agent_name: str = "",
    observations: bool = False,
) -> Episode:
    """Fly one episode, alone or in a `parallel_env`. Under wrappers, it records the environment's
    own actions and rewards. An observation that is one array is recorded as "observation".
    """
    seed, core = checks.whole_number("seed", seed, 0, 2**64 - 1), env.unwrapped.core
    is_team = hasattr(env, "possible_agents")

    def each(result: Any) -> list[Any]:
        return list(result.values()) if is_team else [result]

    observation, info = env.reset(seed=seed, options=options)
    is_one_array = not isinstance(core.observation_space, gymnasium.spaces.Dict)
    is_unwrapped = is_one_array or isinstance(each(observation)[0], dict)
    if observations and not is_unwrapped:
        raise ValueError("Only the environment's observations are recorded. Take off the wrapper.")
    agent.reset()
    actions, rewards, infos, seen = [], [], [each(info)], [each(observation)]
    ended = False
    while not ended:
        observation, _, terminated, truncated, info = env.step(agent.act(observation))
        actions.append(core.last_actions[0] if core.settings.uavs > 1 else core.last_actions[0, 0])
        ended = all(each(terminated)) or all(each(truncated))
        rewards.append(core.rewards.item())
        infos.append(each(info))
        if observations:
            seen.append(each(observation))

    survey = core.survey(0)
    return Episode(
        env_id=_env_id(core),
        terminated=all(each(terminated)),
        radio_map=core.radio_map(0),
        settings=_plain_settings(core, survey.rules),
        seed=seed,
        agent=agent_name or type(agent).__name__,
        weights=core.estimator_name(0),
        actions=np.array(actions),
        rewards=np.array(rewards),
        cells=survey.cells,
        values=survey.values,
        infos=_stacked(infos),
        observations=_stacked(seen) if observations else {},
    )


def _env_id(core: SurveyCore) -> str:
    return env_id_of(core.settings.task, core.dynamics.has_momentum, core.settings.actions)


def _stacked(steps: list[list[Any]]) -> dict[str, np.ndarray]:
    """From [step][uav][key] to [key][step, uav], without that last axis for a single UAV."""
    if not isinstance(steps[0][0], dict):
        steps = [[{"observation": one} for one in team] for team in steps]
    columns = {key: np.array([[one[key] for one in team] for team in steps]) for key in steps[0][0]}
    return {key: rows if len(steps[0]) > 1 else rows[:, 0] for key, rows in columns.items()}


def _plain_settings(core: SurveyCore, rules: Rules) -> dict[str, Any]:
    """The environment's arguments as JSON holds them, with None for a user's own object."""
    plain = vars(core.settings) | vars(rules)
    plain["estimator"] = core.beliefs and core.beliefs.choice.recorded
    return {
        name: None if callable(value) else np.asarray(value).tolist()
        for name, value in plain.items()
        if name not in (*NOT_RECORDED, *core.dynamics.foreign_rules)
    }
