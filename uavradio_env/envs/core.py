"""The batched simulator of which every environment class is a thin adapter."""

import dataclasses
import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from uavradio_env.arguments import checks
from uavradio_env.compiled.jit import kernel
from uavradio_env.devices import HOST, Device
from uavradio_env.envs.bank import MapBank
from uavradio_env.envs.dynamics import Dynamics, Ring, for_task, owner_of
from uavradio_env.envs.features import feature_space, features
from uavradio_env.envs.observation import Observer
from uavradio_env.envs.options import checked_options, chosen_maps, chosen_starts
from uavradio_env.envs.own_observation import space_of, stacked
from uavradio_env.envs.settings import Settings
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.estimation.runner import BeliefRunner
from uavradio_env.flight import homing
from uavradio_env.flight.actions import action_mask
from uavradio_env.flight.rng import new_rng_state
from uavradio_env.flight.rules import FIXED, Rules
from uavradio_env.flight.starts import DRAWN, draw_maps, take_off
from uavradio_env.flight.state import EPISODES, UAV, VOLUME_FIELDS, State, Uav
from uavradio_env.flight.survey import Survey, survey_of
from uavradio_env.maps import reuse
from uavradio_env.maps.opening import open_maps
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.site import Site
from uavradio_env.objectives.outlook import Outlook
from uavradio_env.objectives.registry import make_objective
from uavradio_env.objectives.scoreboard import ERROR_KEYS, NOT_SCORED, Scoreboard
from uavradio_env.presets import PRESETS, with_preset

INFO_FIELDS = ("rss_dbm", "sampled", "collided", "samples_left", "range_left_m", "map_index")
INFO_KEYS = (*INFO_FIELDS, "position")
MAX_ENVS = 65_536
NO_LIMIT = 2**62
# Reads the leading fields of a UAV's record several times faster than numpy does.
_unpack: Any = struct.Struct(
    "".join(UAV[key].char for key in ("row", "col", *INFO_FIELDS))
).unpack_from
_unpack_volume: Any = struct.Struct(
    f"{UAV.fields['layer'][1]}x h {UAV.fields['altitude_m'][1] - UAV.fields['layer'][1] - 2}x 4d"  # type: ignore[index]
).unpack_from


class SurveyCore:
    """Joins the five parts for a batch of environments, each with its own map and random streams.

    Actions, observations and `batched_info` have a row for each UAV, in the order [env, uav].
    """

    def __init__(self, dynamics: Dynamics, num_envs: int, **arguments: Any) -> None:
        self.envs = np.arange(checks.whole_number("num_envs", num_envs, 1, MAX_ENVS))
        self.settings = settings = checks.call(
            "The environment", Settings, **with_preset(arguments)
        )
        self.dynamics = dynamics = for_task(dynamics, settings.task, settings.actions)
        for name in dynamics.foreign_rules:
            if not np.array_equal(getattr(settings, name), getattr(Rules, name)):
                who = dynamics.env_id if settings.actions == "legs" else "Flight by waypoints"
                raise ValueError(f"{who} has no {name}. {owner_of(name)} has.")
        self.maps, self.window = open_maps(settings.maps, settings.split), None
        if settings.reuse_cities and reuse.is_reusable(self.maps):
            self.maps = reuse.with_many_transmitters(self.maps)
            self.window = reuse.Window(self.maps, num_envs)
        self.bank = MapBank(self.maps, settings, dynamics.axes, self.window is not None)

        rules = settings.rules()
        self.rules, self.next_rules = [rules] * num_envs, [rules] * num_envs
        self._changed: set[int] = set()
        self.step_limit = NO_LIMIT  # where the caller truncates an episode
        self.state = State.empty(num_envs, rules, dynamics.axes)
        self.state.flights["auto_cells"] = PRESETS[settings.task].range_cells
        self._everyone = np.ones(self.state.uavs.shape, bool)
        self._flying, self._spare_waypoints = False, 0

        self.beliefs, self.objective = None, make_objective(settings.objective)
        kind, self._outlook = settings.observation, None
        if kind == "features" or settings.reward == "log":
            self._outlook = Outlook(self.objective, num_envs)
        if settings.estimator is not None:
            choice = EstimatorChoice(settings.estimator, settings.device)
            self.beliefs = BeliefRunner(choice, num_envs)
        # The errors that `info` reports. Where there are none, there is no reward either.
        without_estimator = ("error",) if self.objective.has_flight_error else ()
        self.error_keys = ERROR_KEYS if self.beliefs else without_estimator
        if self.error_keys:
            samples, is_log = rules.uavs * rules.samples, settings.reward == "log"
            self.scoreboard = Scoreboard(self.objective, num_envs, samples, is_log, self._outlook)

        self.action_space, self._observer = dynamics.action_space(), None
        self.observation_space: Any
        if callable(kind):
            self.observation_space = space_of(kind)
        elif kind == "features":
            self.observation_space = feature_space(dynamics.axes, self.objective)
        else:
            self._observer = self.new_observer(kind)
            self.observation_space = self._observer.space

    def new_observer(self, kind: str) -> Observer:
        team = len(self.envs), self.rules[0]
        return Observer(kind, *team, bool(self.beliefs), self.dynamics, self.settings.task)

    def observe_on(self, device: Device) -> None:
        """Keep the observation's picture on a device, for a batch of lone UAVs."""
        if self._observer and device is not HOST:
            self._observer.keep_on(device)

    def seed(self, env: int, rng: np.random.Generator, seed: int | None = None) -> None:
        """Everything random in this environment's episodes follows from one draw of `rng`, and the
        `seed` that made it, if the user gave one.
        """
        self.state.rng_states[env, EPISODES] = new_rng_state(rng)
        if self.window:
            self.window.begin(env, seed or 0)

    def change(self, envs: Iterable[int], name: str, value: Any) -> None:
        """Set a rule for the episodes that these environments begin from now on."""
        changeable = sorted(vars(self.rules[0]).keys() - {*FIXED, *self.dynamics.foreign_rules})
        if name not in changeable:
            raise AttributeError(
                f"{name} cannot be set on an environment, as {', '.join(changeable)} can. Make a "
                "new environment, or for a curriculum of maps, change the sequence that it has."
            )
        for env in envs:
            self.next_rules[env] = dataclasses.replace(self.next_rules[env], **{name: value})
            self._changed.add(env)

    def reset(self, envs: np.ndarray, options: Mapping[str, Any] | None = None) -> None:
        """`options` is None for an automatic reset."""
        self._begin(envs, options)
        if self.error_keys:
            self._score(envs)

    def _begin(self, envs: np.ndarray, options: Mapping[str, Any] | None = None) -> None:
        bank, state, num_envs = self.bank, self.state, len(self.envs)
        chosen = checked_options(options) if options else {}
        indices = draw_maps(state.rng_states, envs, reuse.MAPS if self.window else len(self.maps))
        if self.window:
            indices = self.window.indices(envs, indices)
        if "map" in chosen:
            indices = chosen_maps(chosen["map"], envs, num_envs, len(self.maps))
        was_flying, self._flying = self._flying, False  # an error below leaves no episode to step
        entries = bank.enter(indices.tolist(), envs, state.flights, options is not None)
        sites, axes = {}, self.dynamics.axes
        if chosen or self._changed or self.beliefs or axes == 3:
            pairs = zip(envs.tolist(), entries.tolist(), strict=True)
            sites = {env: bank.sites[entry] for env, entry in pairs}
        for env in self._changed.intersection(sites):
            self.next_rules[env].check_cell(sites[env].cell_m)
            self.rules[env] = self.next_rules[env]
            state.set_rules(env, self.rules[env])
        starts, margin = DRAWN, self.dynamics.separation_margin
        if "start" in chosen:
            starts = chosen_starts(chosen["start"], sites, num_envs, self.settings, axes)
        if not take_off(tuple(state), tuple(bank.grids), envs, indices, entries, starts, margin):
            raise ValueError("The UAVs cannot start that far apart. Lower separation_m or uavs.")
        if self.settings.return_home:
            self._find_ways_home(envs.tolist())
        if self._observer:
            self._observer.begin(envs, bank.buildings, state.flights, sites)
        if self.beliefs:
            self.beliefs.begin(envs, list(sites.values()))
        if self.error_keys:
            self.scoreboard.begin(envs, [bank.maps[entry] for entry in entries.tolist()])
        self._flying = was_flying or bool((state.flights["entry"] >= 0).all())

    def step(self, actions: Any, moving: np.ndarray | None = None, restart: Any = ()) -> np.ndarray:
        """Move each UAV that has not landed and is `moving`, and return each team's reward.

        The environments `restart` begin anew, and are scored in the same pass as the others.
        """
        self._require_episode()
        dynamics, grids, returns_home = self.dynamics, self.bank.grids, self.settings.return_home
        self.last_actions = actions = dynamics.checked(actions, self._everyone.shape)
        braking = sum(grids.signal.shape[1:]) if returns_home and dynamics.has_momentum else 0
        self._make_room_for_waypoints(dynamics.waypoints_per_step + braking)
        moving = self._everyone if moving is None else moving
        if not dynamics.step(tuple(self.state), tuple(grids), actions, moving):
            last = self.action_space.n - 1  # type: ignore[attr-defined]
            wrong = actions[(actions < 0) | (actions > last)][0]
            raise ValueError(f"An action must be from 0 to {last}, not {wrong}.")
        if returns_home:
            self._fly_home()
        if len(restart):
            self._begin(restart)
        self.rewards = self._rewards() if self.error_keys else np.zeros(len(actions))
        return self.rewards

    def observe(self) -> Any:
        if self._observer:
            return self._observer.observe(self.state)
        own: Any = self.settings.observation
        if self._outlook and own == "features":
            return features(self.state, self._outlook, self.bank.grids)
        rows = (
            own(self.survey(*uav), self.estimate(uav[0]))
            for uav in np.ndindex(self._everyone.shape)
        )
        return stacked(self.observation_space, rows)

    def info(self, env: int, uav: int = 0) -> dict[str, Any]:
        offset = (env * self.settings.uavs + uav) * UAV.itemsize
        row, col, rss_dbm, sampled, collided, samples, range_m, index = _unpack(
            self.state.uavs, offset
        )
        info = {
            "rss_dbm": rss_dbm,
            "sampled": sampled,
            "collided": collided,
            "samples_left": samples,
            "range_left_m": range_m,
            "map_index": index,
            "position": np.array((row, col)),
        }
        if self.dynamics.axes == 3:
            layer, *more = _unpack_volume(self.state.uavs, offset)
            info.update(zip(VOLUME_FIELDS, more, strict=True), position=np.array((layer, row, col)))
        if self.error_keys:
            info.update(zip(self.error_keys, self.scoreboard.errors[env].tolist(), strict=False))
        return info

    def batched_info(self) -> dict[str, np.ndarray]:
        info = dict(zip(INFO_KEYS, _info_columns(self.state.uavs), strict=True))
        if self.dynamics.axes == 3:
            uavs = self.state.uavs.reshape(-1)
            info["position"] = np.column_stack([uavs["layer"], info["position"]])
            info.update({key: uavs[key].copy() for key in VOLUME_FIELDS})
        if self.error_keys:
            errors = self.scoreboard.errors.T.repeat(self.settings.uavs, 1)
            info.update(zip(self.error_keys, errors, strict=False))
        return info

    def radio_map(self, env: int) -> RadioMap:
        self._require_episode()
        return self.bank.maps[self.state.flights["entry"][env]]

    def site(self, env: int) -> Site:
        self._require_episode()
        return self.bank.sites[self.state.flights["entry"][env]]

    def survey(self, env: int, uav: int = 0) -> Survey:
        site = self.site(env)
        return survey_of(self.state, env, uav, site, self.rules[env], self.dynamics.has_momentum)

    def estimate(self, env: int) -> Estimate | None:
        self._require_episode()
        return self.beliefs.estimate(env, self.state) if self.beliefs else None

    def estimator_name(self, env: int) -> str:
        return self.beliefs.choice.name_for(self.site(env)) if self.beliefs else ""

    def action_masks(self, env: int, uav: int = 0) -> np.ndarray:
        if isinstance(self.action_space, spaces.Box):
            raise ValueError("Only the discrete environment has action masks.")
        self._require_episode()
        if isinstance(self.dynamics, Ring):
            return np.ones(self.dynamics.actions, bool)
        directions = 2 * self.dynamics.axes
        if self.settings.return_home or self.dynamics.axes == 3:
            return action_mask(homing.affordable_runs(tuple(self.state), env, uav, directions))
        return action_mask(self.state.uavs["free_distance"][env, uav, :directions])

    def _rewards(self) -> np.ndarray:
        settings, board = self.settings, self.scoreboard
        kinds = settings.reward == "final", settings.observation != "vector"
        is_due, stale = _due(self.state.flights, board.scored_at, self.step_limit, *kinds)
        if len(stale):
            self._score(stale)
        return board.pay(is_due, self.state.flights, self.step_limit)

    def _score(self, envs: np.ndarray) -> None:
        try:
            if not self.beliefs:
                return self.scoreboard.score(envs, None, self.state)
            for some, estimates in self.beliefs.current(envs, self.state):
                if self._observer and self._observer.shows_map:
                    self._observer.show(some, estimates)
                self.scoreboard.score(some, estimates, self.state)
        except BaseException:  # an episode whose first error is not known cannot be paid
            self._flying &= NOT_SCORED not in self.scoreboard.scored_at[envs]
            raise

    def _find_ways_home(self, envs: Iterable[int]) -> None:
        grids, costs, flights = self.bank.grids, self.state.cost_to_go, self.state.flights
        *shape, directions = grids.free_distance.shape[1:]
        needed = (*shape, directions if flights["turn_cost_m"].any() else 1)
        if (missing := np.subtract(needed, costs.shape[2:]).clip(0)).any():
            costs = np.pad(costs, [(0, more) for more in (0, 0, *missing)], "edge")
            self.state = self.state._replace(cost_to_go=costs)
        for env in envs:
            site = flights["site"][env]
            tables = flights[env], grids.free_distance[site], grids.altitudes_m[site]
            for own, uav in zip(costs[env], self.state.uavs[env], strict=True):
                homing.fill_cost_to_go(own, *tables, _cell(uav))

    def _fly_home(self) -> None:
        uavs = self.state.uavs
        for env in np.flatnonzero((uavs["landed"] & ~uavs["is_home"]).any(1)).tolist():
            while found := homing.next_to_fly_home(self.state, self.bank.grids, env):
                uav, costs, free = found
                self._make_room_for_waypoints(
                    2 * int(max(costs[_cell(uavs[env, uav])].min(), 0)) + 3
                )
                homing.fly_home(self.state, self.bank.grids, env, uav, costs, free)

    def _make_room_for_waypoints(self, more: int) -> None:
        """The longest flight says how many can be added before it is time to look again."""
        if self._spare_waypoints < more:
            waypoints, used = self.state.waypoints, int(self.state.uavs["legs"].max()) + 1
            if 2 * used + more > waypoints.shape[2]:
                waypoints = np.pad(waypoints, ((0, 0), (0, 0), (0, used + more + 128), (0, 0)))
                self.state = self.state._replace(waypoints=waypoints)
            self._spare_waypoints = waypoints.shape[2] - used
        self._spare_waypoints -= more

    def _require_episode(self) -> None:
        if not self._flying:
            raise ResetNeeded("No episode has begun. Call reset() first.")


def _cell(uav: np.void) -> homing.Cell:
    return int(uav["layer"]), int(uav["row"]), int(uav["col"])


@kernel
def _due(
    flights: np.ndarray, scored_at: np.ndarray, step_limit: int, is_final: bool, is_shown: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each environment is paid now, and those whose estimates must be scored first."""
    is_due, stale, count = np.empty(len(flights), np.bool_), np.empty(len(flights), np.int64), 0
    for env in range(len(flights)):
        flight, stale[count] = flights[env], env
        is_due[env] = not is_final or flight.over or flight.steps >= step_limit
        is_needed = is_due[env] or is_shown or scored_at[env] == NOT_SCORED
        count += is_needed and flight.taken > scored_at[env]
    return is_due, stale[:count]


@kernel
def _info_columns(teams: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of `INFO_KEYS`, in one pass over the records."""
    uavs, count = teams.reshape(-1), teams.size
    rss_dbm, range_m = np.empty(count), np.empty(count)
    sampled, collided = np.empty(count, np.bool_), np.empty(count, np.bool_)
    samples, index = np.empty(count, np.int64), np.empty(count, np.int64)
    position = np.empty((count, 2), np.int64)
    for row in range(count):
        uav: Uav = uavs[row]
        rss_dbm[row], sampled[row], collided[row] = uav.rss_dbm, uav.sampled, uav.collided
        samples[row], range_m[row], index[row] = uav.samples_left, uav.range_left_m, uav.map_index
        position[row, 0], position[row, 1] = uav.row, uav.col
    return rss_dbm, sampled, collided, samples, range_m, index, position
