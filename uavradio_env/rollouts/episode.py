"""One recorded episode, which holds all that is needed to fly it again."""

import dataclasses
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import gymnasium
import numpy as np

from uavradio_env import ENV_ID
from uavradio_env.agent import Agent
from uavradio_env.envs.single import SurveyEnv
from uavradio_env.estimation import Estimator, estimate_errors
from uavradio_env.maps.radio_map import RadioMap

NOT_RECORDED = ("maps", "split", "device", "render_mode")


@dataclass(frozen=True, eq=False)
class Episode:
    """For an episode of T steps, `infos` and `observations` have T + 1 rows, from the reset on."""

    radio_map: RadioMap
    settings: dict[str, Any]  # the environment's arguments
    seed: int
    agent: str
    weights: str  # the estimator that gave the rewards
    actions: np.ndarray  # (T,)
    rewards: np.ndarray  # (T,)
    cells: np.ndarray  # (n, 2)
    values: np.ndarray  # (n,)
    infos: dict[str, np.ndarray]
    observations: dict[str, np.ndarray]  # empty unless they were asked for

    def errors(self, estimator: Estimator) -> tuple[float, float]:
        """The `rmse` and `rmse_free` of the map that this estimator rebuilds from the samples."""
        inputs = (self.radio_map.blocked, self.cells, self.values)
        estimate = estimator.estimate(*(array.copy() for array in inputs))
        return estimate_errors(estimate.mean, self.radio_map)

    def make_env(self, **changes: Any) -> gymnasium.Env[Any, Any]:
        """An environment in which `replay` gives this episode. `changes` override its arguments."""
        return gymnasium.make(ENV_ID, maps=self.radio_map, **(self.settings | changes))

    def replay(self, env: gymnasium.Env[Any, Any]) -> Iterator[tuple[Any, ...]]:
        """What `env.reset` returns, and then what each `env.step` does."""
        yield env.reset(seed=self.seed, options={"start": self.infos["position"][0]})
        for action in self.actions:
            yield env.step(action)


def record_episode(
    env: gymnasium.Env[Any, Any],
    agent: Agent,
    seed: int,
    options: dict[str, Any] | None = None,
    agent_name: str = "",
    observations: bool = False,
) -> Episode:
    observation, info = env.reset(seed=seed, options=options)
    agent.reset()
    actions, rewards, infos, seen = [], [], [info], [observation]
    ended = False
    while not ended:
        actions.append(int(agent.act(observation)))
        observation, reward, terminated, truncated, info = env.step(actions[-1])
        ended = terminated or truncated
        rewards.append(float(reward))
        infos.append(info)
        if observations:
            seen.append(observation)

    base = cast(SurveyEnv, env.unwrapped)
    referee, survey = base.core.referee, base.survey
    return Episode(
        radio_map=base.radio_map,
        settings=_plain_settings(base),
        seed=seed,
        agent=agent_name or type(agent).__name__,
        weights=referee.choice.name_for(base.radio_map) if referee else "",
        actions=np.array(actions, np.uint8),
        rewards=np.array(rewards),
        cells=survey.cells,
        values=survey.values,
        infos=_stacked(infos, list(infos[0])),
        observations=_stacked(seen, list(seen[0])) if observations else {},
    )


def _stacked(rows: list[dict[str, Any]], keys: list[str]) -> dict[str, np.ndarray]:
    return {key: np.array([row[key] for row in rows]) for key in keys}


def _plain_settings(env: SurveyEnv) -> dict[str, Any]:
    """As JSON holds them. An estimator that was passed as an object cannot be named, so is None."""
    settings = env.core.settings
    names = [field.name for field in dataclasses.fields(settings) if field.name not in NOT_RECORDED]
    plain = {name: getattr(settings, name) for name in names}
    estimator = settings.estimator
    plain["estimator"] = os.fspath(estimator) if isinstance(estimator, str | os.PathLike) else None
    return {name: np.asarray(value).tolist() for name, value in plain.items()}
