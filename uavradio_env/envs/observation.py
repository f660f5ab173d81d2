"""What a policy sees. Nothing here is given the true signal."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from uavradio_env.compiled.formulas import ONE, ZERO, at_least, at_most, f32, formula
from uavradio_env.compiled.jit import in_place, inlined, kernel
from uavradio_env.devices import HOST, Device
from uavradio_env.envs.bearing import Bearing
from uavradio_env.envs.channels import (
    BUILDINGS,
    MEAN,
    NEAR_THE_UAV,
    POSITION,
    SAMPLE_FLOOR,
    SAMPLES,
    STD,
    STD_GAIN,
    TEAMMATE,
    VIEW,
    VOLUME_CHANNELS,
)
from uavradio_env.envs.device_picture import DevicePicture
from uavradio_env.envs.dynamics import Dynamics
from uavradio_env.envs.volume_picture import VolumePicture
from uavradio_env.estimation.belief import Estimates
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.flight.actions import CLIMB, LONGEST_LEG
from uavradio_env.flight.point_mass import TOP_SPEED
from uavradio_env.flight.rules import Rules
from uavradio_env.flight.state import Flight, State, Uav
from uavradio_env.maps.resize import shrink
from uavradio_env.maps.site import Site
from uavradio_env.presets import LOCATE, PAPER

# The entries of "state".
ROW, COL, HEADING, SAMPLES_LEFT, RANGE_LEFT, FREE_RUN, STATE_SIZE = 0, 1, 2, 6, 7, 8, 12
SAMPLES_UNIT, RANGE_UNIT_CELLS, MOST_UNITS = 50, 1000, 200
HEIGHT_UNIT_M, MOST_HEIGHTS = 100, np.array([1, *[MOST_UNITS] * 3, 1, 1], np.float32)


def shows_estimate(space: spaces.Space[Any]) -> bool:
    seen = space.spaces if isinstance(space, spaces.Dict) else {}
    return "map" in seen and seen["map"].shape in [
        (channels, VIEW, VIEW) for channels in (STD + 1, VOLUME_CHANNELS)
    ]


class Observer:
    """Keeps each team's picture or list of samples up to date, and gives each UAV a copy."""

    def __init__(
        self,
        kind: str,
        num_envs: int,
        rules: Rules,
        has_estimate: bool,
        dynamics: Dynamics,
        task: str = PAPER,
    ) -> None:
        self.shows_map, self._key = kind == "map", "map" if kind == "map" else "samples"
        self._volume, axes = None, dynamics.axes
        memory: spaces.Box[Any] = spaces.Box(0, 1, ((axes + 2) * rules.uavs * rules.samples,))
        shown = memory
        if self.shows_map and axes == 3:
            self._volume = VolumePicture(num_envs, rules, has_estimate)
            shown = spaces.Box(0, 255, self._volume.shape, np.uint8)
        elif self.shows_map:
            shown = memory = spaces.Box(0, 255, (5 if has_estimate else 3, VIEW, VIEW), np.uint8)
        high = np.ones(STATE_SIZE, np.float32)
        high[[SAMPLES_LEFT, RANGE_LEFT]] = MOST_UNITS
        parts: dict[str, Any] = {
            self._key: shown,
            "rss": spaces.Box(0, 1),
            "state": spaces.Box(0 * high, high),
        }
        self._extras: dict[str, Callable[[State], np.ndarray]] = {}
        for key, is_wanted, space, extra in (
            ("home", rules.return_home, (0, 1, (axes + 1,)), _homes),
            ("height", axes == 3, (0, MOST_HEIGHTS), _heights),
            ("velocity", dynamics.has_momentum, (-1, 1, (2,)), _velocities),
            ("teammates", rules.uavs > 1, (0, 1, ((axes + 1) * (rules.uavs - 1),)), _teammates),
        ):
            if is_wanted:
                parts[key], self._extras[key] = spaces.Box(*space), extra
        self._bearing = None
        if task == LOCATE and self.shows_map and has_estimate:
            self._bearing = self._extras["transmitter"] = Bearing(num_envs)
            parts["transmitter"] = self._bearing.space
        self.space = spaces.Dict(parts)
        self._memory = np.zeros((num_envs, *memory.shape), memory.dtype)
        self._noted = np.zeros(num_envs, np.int64)  # samples
        self._on_device: DevicePicture | None = None

    def keep_on(self, device: Device) -> None:
        """From the next reset on, a map of lone UAVs is drawn on this device, and stays there."""
        if self.shows_map and not self._volume:
            self._device, self._on_device = device, DevicePicture(device, self._memory)

    def begin(
        self,
        envs: np.ndarray,
        buildings: np.ndarray,
        flights: np.ndarray,
        sites: Mapping[int, Site],
    ) -> None:
        _begin(flights, envs, buildings, self._memory, self._noted)
        if self._on_device:
            self._on_device.begin(envs)
        if self._volume:
            for env, site in sites.items():
                self._volume.begin(env, site)

    def show(self, envs: np.ndarray, estimates: Estimates) -> None:
        if self._bearing:
            self._bearing.show(envs, estimates)
        if self._volume:
            self._volume.show(envs, estimates)
            return
        if estimates.device is not HOST:
            left = envs = self._show_on_device(envs, estimates)
        elif estimates.are_coarse:
            left = _draw_fields(self._memory, envs, estimates.fields, estimates.shapes)
        else:
            left = envs
        for env in left.tolist():
            draw_estimate(self._memory[env], estimates[env])
        if self._on_device and len(envs):
            self._on_device.show(envs, self._device.put(self._memory[envs, MEAN:]))

    def _show_on_device(self, envs: np.ndarray, estimates: Estimates) -> np.ndarray:
        """Draw the fields that fill the view, where they are. Return the other environments."""
        device, fills = estimates.device, (estimates.shapes[envs, 1:] == VIEW).all(1)
        fields = estimates.fields[device.put(envs[fills]), :, 0]
        fields[:, 1] *= STD_GAIN
        greys = _grey(fields).byte()
        if self._on_device and device is self._device:
            self._on_device.show(envs[fills], greys)
        elif self._on_device:
            return envs
        else:
            self._memory[envs[fills], MEAN:] = device.get(greys)
        return envs[~fills]

    def observe(self, state: State) -> dict[str, np.ndarray]:
        """A row for each UAV, in the order [env, uav]."""
        flights, team, uavs = state.flights, state.uavs, state.uavs.shape[1]
        rss, rows = (
            np.empty((team.size, 1), np.float32),
            np.zeros((team.size, STATE_SIZE), np.float32),
        )
        _observe(
            flights,
            team,
            state.cells,
            state.values,
            state.queue,
            self._noted,
            self._memory,
            rss,
            rows,
        )
        if self._on_device:
            seen = self._on_device.draw(state)
        elif self._volume:
            seen = self._volume.draw(state)
        else:
            seen = self._memory.repeat(uavs, 0) if uavs > 1 else self._memory.copy()
        if self.shows_map and not self._on_device:
            _mark_positions(seen, rows, uavs)
        observations = {self._key: seen, "rss": rss, "state": rows}
        for key, extra in self._extras.items():
            observations[key] = extra(state).reshape(team.size, -1).astype(np.float32)
        return observations


def draw_estimate(picture: np.ndarray, estimate: Estimate) -> None:
    """Fill in the channels MEAN and STD. A coarse field is shown as if there were no walls."""
    std, dtype = estimate.field_std, f32 if estimate.walls else None  # as `_draw_fields` rounds
    picture[MEAN] = shrink(np.asarray(estimate.field, dtype), VIEW)
    picture[STD] = 0 if std is None else shrink(STD_GAIN * np.asarray(std, dtype), VIEW)


@kernel
def _draw_fields(
    pictures: np.ndarray, envs: np.ndarray, fields: np.ndarray, shapes: np.ndarray
) -> np.ndarray:
    """`draw_estimate` for those fields that fill the view, or half its side. It returns the
    other environments.
    """
    is_drawn = np.zeros(len(envs), np.bool_)
    for index, env in enumerate(envs):
        side = shapes[env, 1]
        is_drawn[index] = side == shapes[env, 2] and side in (VIEW, VIEW // 2)
        for part in range(2 if is_drawn[index] else 0):
            gain = f32(STD_GAIN if part else 1)
            for r in range(VIEW):
                line, levels = pictures[env, MEAN + part, r], fields[env, part, 0, r * side // VIEW]
                for c in range(VIEW if side == VIEW else 0):
                    line[c] = np.int32(_grey(gain * levels[c]))
                for c in range(side if side < VIEW else 0):
                    line[2 * c] = line[2 * c + 1] = np.int32(_grey(gain * levels[c]))
    return envs[~is_drawn]


@formula
def _grey(value: Any) -> Any:
    """A grey level, once its fraction is cut off."""
    return f32(255) * at_most(at_least(value, ZERO), ONE) + f32(0.5)


def _shares(state: State, layers: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
    return [
        (layers + 0.5) / state.flights["layers"][:, None],
        places.real / state.flights["rows"][:, None],
        places.imag / state.flights["cols"][:, None],
    ][-state.cells.shape[2] :]


def _homes(state: State) -> np.ndarray:
    uavs = state.uavs
    own = state.cost_to_go[*np.indices(uavs.shape), uavs["layer"], uavs["row"], uavs["col"]]
    cells = own.min(2).clip(0)
    needed = cells * state.flights["cell_m"][:, None] / uavs["range_left_m"].clip(1e-9)
    return np.dstack([*_shares(state, uavs["home_layer"], uavs["home"]), needed.clip(0, 1)])


def _heights(state: State) -> np.ndarray:
    rows = np.empty((*state.uavs.shape, 6), np.float32)
    _fill_heights(state.flights, state.uavs, rows)
    return rows


@in_place
def _fill_heights(flights: np.ndarray, uavs: np.ndarray, rows: np.ndarray) -> None:
    for env in range(len(flights)):
        for number in range(uavs.shape[1]):
            uav: Uav = uavs[env, number]
            row = rows[env, number]
            row[0], row[1] = (uav.layer + 0.5) / flights[env].layers, uav.altitude_m / HEIGHT_UNIT_M
            for side in range(2):
                row[2 + side] = abs(uav.next_altitudes_m[side] - uav.altitude_m) / HEIGHT_UNIT_M
                row[4 + side] = uav.free_distance[CLIMB + side]


def _velocities(state: State) -> np.ndarray:
    shares = state.uavs["velocity"] / TOP_SPEED
    return np.dstack([shares.real, shares.imag]).clip(-1, 1)


def _teammates(state: State) -> np.ndarray:
    uavs, count = state.uavs, state.uavs.shape[1]
    places = uavs["row"] + 1j * uavs["col"] + (0.5 + 0.5j)
    each = np.dstack([*_shares(state, uavs["layer"], places), ~uavs["landed"]])
    return each[:, (np.arange(count)[:, None] + np.arange(1, count)) % count]


@in_place
def _begin(
    flights: np.ndarray,
    envs: np.ndarray,
    buildings: np.ndarray,
    memory: np.ndarray,
    noted: np.ndarray,
) -> None:
    for env in envs:
        memory[env].fill(0)
        noted[env] = 0
        if memory.ndim > 2:  # numba compiles only the branch that fits
            picture, own = memory[env, BUILDINGS], buildings[flights[env].site]
            for r in range(VIEW):
                for c in range(VIEW):
                    picture[r, c] = own[r, c]


@in_place
def _observe(
    flights: np.ndarray,
    uavs: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    queue: np.ndarray,
    noted: np.ndarray,
    memory: np.ndarray,
    rss: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill in `rss` and the `rows` of "state", and note the new samples in `memory`."""
    count = uavs.shape[1]
    for number in range(count):
        for env in range(len(flights)):
            flight: Flight = flights[env]
            uav: Uav = uavs[env, number]
            own = np.uintp(env * count + number)
            row, rss[own, 0] = rows[own], uav.rss
            row[ROW], row[COL] = (uav.row + 0.5) / flight.rows, (uav.col + 0.5) / flight.cols
            row[HEADING + (uav.heading & 3)] = (uav.heading >= 0) & (uav.heading < CLIMB)
            row[SAMPLES_LEFT] = uav.samples_left / SAMPLES_UNIT
            row[RANGE_LEFT] = min(uav.range_left_m / flight.cell_m / RANGE_UNIT_CELLS, MOST_UNITS)
            for direction in range(4):
                row[FREE_RUN + direction] = uav.free_distance[direction] / LONGEST_LEG
    queued = 0
    for env in range(len(flights)):
        queue[queued] = env
        queued += noted[env] < flights[env].taken
    for env in queue[:queued]:
        flight = flights[env]
        for index in range(np.uintp(noted[env]), np.uintp(flight.taken)):
            down, across = (
                (cells[env, index, -2] + 0.5) / flight.rows,
                (cells[env, index, -1] + 0.5) / flight.cols,
            )
            value = min(max(values[env, index], np.float32(0)), np.float32(1))
            if memory.ndim == 2:
                entry, first = memory[env], (cells.shape[2] + 2) * np.intp(index)
                if cells.shape[2] == 3:
                    entry[first], first = (cells[env, index, 0] + 0.5) / flight.layers, first + 1
                entry[first], entry[first + 1] = down, across
                entry[first + 2], entry[first + 3] = value, 1
            else:
                grey = SAMPLE_FLOOR + (255 - SAMPLE_FLOOR) * value
                memory[env, SAMPLES, int(down * VIEW), int(across * VIEW)] = round(grey)
        noted[env] = flight.taken


@in_place
def _mark_positions(seen: np.ndarray, rows: np.ndarray, uavs: int) -> None:
    for own in range(len(rows)):
        for other in range(1, uavs):
            _mark(
                seen[own, POSITION],
                rows[own - own % uavs + (own + other) % uavs],
                TEAMMATE,
                TEAMMATE,
            )
        _mark(seen[own, POSITION], rows[own], NEAR_THE_UAV, 255)


@inlined
def _mark(channel: np.ndarray, row: np.ndarray, around: int, middle: int) -> None:
    r, c = int(row[ROW] * VIEW), int(row[COL] * VIEW)
    channel[max(r - 1, 0) : r + 2, max(c - 1, 0) : c + 2] = around
    channel[r, c] = middle
