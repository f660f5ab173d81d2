"""PPO in one file, in CleanRL's manner, on the native batch. Copy it, and change what you like.

python -m uavradio_cli.clean_ppo --seed 1 --out runs/clean-1.safetensors
uavradio evaluate --task UAVRadioLocate-v1 --agents lawnmower \
    uavradio_cli.clean_ppo:Agent,weights=runs/clean-1.safetensors
"""

import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
import tyro
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal
from torch.nn import functional

from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, straight_to
from rme_models.stored import read_tensors, write_tensors
from uavradio_env.envs.features import feature_space
from uavradio_env.files.storage import check_output
from uavradio_env.presets import V1_IDS, VOLUME, env_id_of, task_name

FORMAT = {"format": "uavradio-clean-ppo", "format_version": "1"}


@dataclass(frozen=True)
class Args:
    task: str = "UAVRadioLocate-v1"
    """An environment's id, or paper, sparse, locate, outage or 3d for that task's -v0."""
    maps: str | None = None
    """By default the task's own."""
    out: Path = Path("runs/clean-ppo.safetensors")
    overwrite: bool = False
    seed: int = 0
    device: str = "cpu"
    total_timesteps: int = 1_000_000
    num_envs: int = 64
    num_steps: int = 32
    """Of each environment, between updates."""
    num_minibatches: int = 4
    update_epochs: int = 4
    learning_rate: float = 1e-3
    """It falls to 0 over the run."""
    reward_scale: float | None = None
    """By default the network's own."""
    gamma: float = 0.99
    gae_lambda: float = 0.9
    clip_coef: float = 0.2
    ent_coef: float = 0.003
    vf_coef: float = 0.5
    max_grad_norm: float = 0.5


class FeatureNetwork(nn.Module):
    """For a -v1 id: from the features to a Gaussian over the waypoints."""

    reward_scale = 1.0

    def __init__(self, features: int, axes: int) -> None:
        super().__init__()
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(features, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), last)
            for last in (nn.Linear(128, axes), nn.Linear(128, 1))
        )
        self.log_std = nn.Parameter(-torch.ones(axes))

    def forward(self, obs: dict[str, Tensor]) -> tuple[Distribution, Tensor]:
        policy = Independent(Normal(self.actor(obs["features"]), self.log_std.exp()), 1)
        return policy, self.critic(obs["features"])[:, 0]


class MapNetwork(nn.Module):
    """For a -v0 id. It sees the map with the UAV at its centre, so that a direction means the same
    everywhere."""

    reward_scale = 0.1  # brings returns near 1

    def __init__(self, observation_space: Any, action_space: Any) -> None:
        super().__init__()
        self.vectors = [
            key for key in ("state", "rss", "height") if key in observation_space.spaces
        ]
        channels, actions = observation_space["map"].shape[0], action_space.n
        numbers = sum(observation_space[key].shape[0] for key in self.vectors)
        self.convolutions = nn.Sequential(
            *(nn.Conv2d(channels, 16, 4, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU()),
            nn.Flatten(),
        )
        self.hidden = nn.Sequential(nn.Linear(32 * 7 * 7 + numbers, 128), nn.ReLU())
        self.actor, self.critic = nn.Linear(128, actions), nn.Linear(128, 1)
        nn.init.orthogonal_(self.actor.weight, 0.01)

    def forward(self, obs: dict[str, Tensor]) -> tuple[Categorical, Tensor]:
        picture, state = functional.avg_pool2d(obs["map"] / 255, 2), obs["state"]
        shift = 2 * state[:, :2].flip(1)[..., None] - 1  # x and y, from -1 to 1
        affine = torch.cat([torch.eye(2).to(shift).expand(len(shift), 2, 2), shift], 2)
        grid = functional.affine_grid(affine, list(picture.shape), align_corners=False)
        centred = functional.grid_sample(picture, grid, align_corners=False)
        vectors = [obs[key] for key in self.vectors]
        hidden = self.hidden(torch.cat([self.convolutions(centred), *vectors], 1))
        return Categorical(logits=self.actor(hidden)), self.critic(hidden)[:, 0]


class Agent(RouteFollower):
    """The trained network, for `uavradio evaluate` and `fly`. Its waypoints fly any id."""

    env: Any

    def __init__(self, env: Any, seed: int | None, weights: str) -> None:
        super().__init__(env, np.random.default_rng(seed))
        tensors, axes = read_tensors(Path(weights)), 2 + (env.task == VOLUME)
        (size,) = feature_space(axes, env.objective).shape
        self.network: nn.Module = FeatureNetwork(size, axes)
        if "log_std" not in tensors and env.actions == "legs":
            self.network = MapNetwork(env.observation_space, env.action_space)
        try:
            self.network.load_state_dict(tensors)
        except RuntimeError as error:
            raise ValueError(f"{weights} holds no network of clean_ppo's for this task.") from error

    @torch.no_grad()
    def act(self, obs: Any) -> Any:
        if isinstance(self.network, FeatureNetwork):
            return super().act(obs)
        policy, _ = self.network({key: torch.tensor(value)[None] for key, value in obs.items()})
        return int(policy.sample())

    def plan(self, survey: Any, obs: Any) -> Plan:
        policy, _ = self.network({"features": torch.tensor(self.env.features())[None]})
        return straight_to(self.env.way_for(policy.mean[0].numpy()))


def train(args: Args) -> None:
    check_output(args.out, args.overwrite)
    torch.manual_seed(args.seed)
    env_id = args.task if args.task in V1_IDS.values() else env_id_of(task_name(args.task))
    maps: Any = {"maps": args.maps} if args.maps else {}
    # With SameStep, the observation after an episode's last step begins the next episode.
    options: Any = {"autoreset_mode": "SameStep", "reuse_cities": True, "device": args.device}
    envs = gym.make_vec(gym.spec(env_id), args.num_envs, **options, **maps)
    spaces: Any = envs.single_observation_space, envs.single_action_space
    is_flat = isinstance(spaces[0], gym.spaces.Box)
    network = FeatureNetwork(*(one.shape[0] for one in spaces)) if is_flat else MapNetwork(*spaces)
    network.to(args.device)
    optimiser = torch.optim.Adam(network.parameters(), args.learning_rate, eps=1e-5)

    def tensor(array: Any) -> Tensor:
        return torch.as_tensor(array, device=args.device)

    def tensors(seen: Any) -> dict[str, Tensor]:
        return {key: tensor(one) for key, one in ({"features": seen} if is_flat else seen).items()}

    batch_size, errors = args.num_envs * args.num_steps, deque[float](maxlen=1000)
    updates, began = max(args.total_timesteps // batch_size, 1), time.perf_counter()
    seen, _ = envs.reset(seed=args.seed << 16)  # environment i adds i
    obs = tensors(seen)
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = args.learning_rate * (1 - update / updates)

        observations, steps = [], []
        with torch.no_grad():
            for _ in range(args.num_steps):
                policy, value = network(obs)
                action = policy.sample()
                seen, reward, ended, _, info = envs.step(action.cpu().numpy())  # never truncated
                paid = (args.reward_scale or network.reward_scale) * tensor(reward).float()
                observations.append(obs)
                steps.append((action, policy.log_prob(action), value, paid, tensor(~ended)))
                obs = tensors(seen)
                if ended.any():
                    errors.extend(info["final_info"]["error"][ended])
            actions, log_probs, values, rewards, goes_on = map(
                torch.stack, zip(*steps, strict=True)
            )

            # Generalised advantage estimation
            next_values = torch.cat([values[1:], network(obs)[1][None]])
            advantages = rewards + args.gamma * goes_on * next_values - values
            for t in reversed(range(args.num_steps - 1)):
                advantages[t] += args.gamma * args.gae_lambda * goes_on[t] * advantages[t + 1]

        batch = {key: torch.cat([one[key] for one in observations]) for key in obs}
        actions, log_probs, advantages, returns = (
            column.flatten(0, 1) for column in (actions, log_probs, advantages, advantages + values)
        )
        for _ in range(args.update_epochs):
            for rows in torch.randperm(batch_size, device=args.device).chunk(args.num_minibatches):
                policy, value = network({key: column[rows] for key, column in batch.items()})
                ratio = (policy.log_prob(actions[rows]) - log_probs[rows]).exp()
                clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
                gain = advantages[rows] - advantages[rows].mean()
                gain = gain / (gain.std(correction=0) + 1e-8)
                loss = (
                    -torch.min(ratio * gain, clipped * gain).mean()
                    - args.ent_coef * policy.entropy().mean()
                    + args.vf_coef * 0.5 * (value - returns[rows]).square().mean()
                )
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(network.parameters(), args.max_grad_norm)
                optimiser.step()

        done, error = (update + 1) * batch_size, np.mean(errors or np.nan)
        rate = done / (time.perf_counter() - began)
        print(f"step={done} error={error:.4g} steps_per_s={rate:.0f}", flush=True)
        write_tensors(args.out, network.state_dict(), **FORMAT, env_id=env_id)


if __name__ == "__main__":
    train(tyro.cli(Args))
