"""The observation "map" of a volume, as seen from each UAV's altitude.

`map` is uint8 (11, 64, 64), or has only the first five channels without an estimator:

- 0: where the UAV may not go in its own layer.
- 1 and 2: the readings of all layers, as 64 + 191 × value, and the UAV's position.
- 3 and 4: the heights of the roofs and of the readings, as 128 + the metres above the UAV.
- 5 and 6: 255 × the estimate and 1,020 × its standard deviation, in the UAV's layer.
- 7 to 10: the means of those two over the layers below, and over the layers above. They are 0 where
  there are no such layers.

`rss` and `state` are as on a map. The range is the level flight that the battery would buy, and the
heading is all 0 after a climb or descent. `height` (6,) has the layer as a share of all, the
altitude / 100 m, the metres to the next layer up and down / 100, and a 1 for each of those two
layers that is free. In `samples`, `home` and `teammates`, each place begins with the layer's share.
"""

from weakref import WeakKeyDictionary

import numpy as np

from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.compiled.threads import in_threads, jobs
from uavradio_env.envs.channels import (
    ABOVE,
    BELOW,
    BUILDINGS,
    LEVEL,
    OWN_LAYER,
    POSITION,
    ROOFS,
    SAMPLE_FLOOR,
    SAMPLE_HEIGHTS,
    SAMPLES,
    STD_GAIN,
    VIEW,
    VOLUME_CHANNELS,
)
from uavradio_env.estimation.belief import Estimates
from uavradio_env.flight.airspace import closed_cells, roofs_m
from uavradio_env.flight.rules import Rules
from uavradio_env.flight.state import Arrays, Flight, State, Uav
from uavradio_env.maps.resize import grown, pooled_max, shrink
from uavradio_env.maps.site import Site

PIXELS = VIEW * VIEW
PICTURES_A_THREAD = 32  # the fewest that repay waking one


class VolumePicture:
    """Keeps every layer of each team's site and estimate at the size of the view."""

    def __init__(self, num_envs: int, rules: Rules, has_estimate: bool) -> None:
        self.shape = (VOLUME_CHANNELS if has_estimate else OWN_LAYER, VIEW, VIEW)
        self._rules = rules
        self._sceneries: WeakKeyDictionary[Site, Arrays] = WeakKeyDictionary()
        self._roofs_m = np.zeros((num_envs, PIXELS), np.int16)
        self._closed: np.ndarray = np.zeros((num_envs, 0, PIXELS), np.uint8)  # [env, layer]
        self._altitudes_m: np.ndarray = np.zeros((num_envs, 0, 1))
        self._estimates: np.ndarray = np.zeros((num_envs, 0, 2 * PIXELS * has_estimate), np.uint8)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_sceneries": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _sceneries=WeakKeyDictionary())

    def begin(self, env: int, site: Site) -> None:
        assert site.altitudes_m is not None
        layers = site.shape[0]
        self._closed, self._altitudes_m, self._estimates = (
            grown(one, (1, layers, 0)) for one in (self._closed, self._altitudes_m, self._estimates)
        )
        if site not in self._sceneries:
            closed = [shrink(layer, VIEW).ravel() for layer in closed_cells(site, self._rules)]
            roofs = pooled_max(roofs_m(site), (VIEW, VIEW)).round().astype(np.int16)
            self._sceneries[site] = np.array(closed), roofs.ravel()
        self._closed[env, :layers], self._roofs_m[env] = self._sceneries[site]
        self._altitudes_m[env, :layers, 0] = site.altitudes_m

    def show(self, envs: np.ndarray, estimates: Estimates) -> None:
        if estimates.are_coarse:
            return _shrink_fields(envs, estimates.fields, estimates.shapes, self._estimates)
        for env in envs.tolist():
            mean, std = estimates[env].mean, estimates[env].std
            grids = np.array([mean, 0 * mean if std is None else std], np.float32)
            _shrink(grids, np.array(mean.shape), self._estimates[env])
        return None

    def draw(self, state: State) -> np.ndarray:
        """A picture for each UAV, in which its position is still to be marked."""
        seen = np.empty((state.uavs.size, self.shape[0], PIXELS), np.uint8)
        _draw(tuple(state), self._closed, self._roofs_m, self._altitudes_m, seen)
        if self._estimates.size:
            known = state.uavs, state.flights, self._estimates
            in_threads(_draw_estimates, len(seen) // PICTURES_A_THREAD, *known, seen)
        return seen.reshape(-1, *self.shape)


@kernel
def _shrink_fields(
    envs: np.ndarray, fields: np.ndarray, shapes: np.ndarray, greys: np.ndarray
) -> None:
    for env in envs:
        _shrink(fields[env], shapes[env], greys[env])


@kernel
def _shrink(grids: np.ndarray, shape: np.ndarray, greys: np.ndarray) -> None:
    """Each pixel is the mean of the cells that begin in it, or else the one that it lies in."""
    layers, rows, cols = shape
    edges = np.arange(VIEW + 1) * cols // VIEW
    sums, levels = np.empty(cols, np.float32), np.empty(cols, np.uint8)
    for layer in range(layers):
        for part in range(2):
            grid, gain = grids[part, layer], 255 * STD_GAIN if part else 255.0
            out = greys[layer, part * PIXELS : (part + 1) * PIXELS]
            if 2 * rows == 2 * cols == VIEW:
                _double(grid, cols, np.float32(gain), out.view(np.uint16))
                continue
            for r in range(VIEW):
                top, line = r * rows // VIEW, out[r * VIEW : (r + 1) * VIEW]
                bottom = max((r + 1) * rows // VIEW, top + 1)
                if r and top == (r - 1) * rows // VIEW:
                    _copy(out[(r - 1) * VIEW :], line)
                    continue
                sums.fill(0)
                for row in range(top, bottom):
                    for c in range(cols):
                        sums[c] += grid[row, c]
                scale = np.float32(gain / (bottom - top))
                for c in range(cols):
                    levels[c] = _grey(sums[c] * scale)
                _resample(levels, edges, line)


@inlined
def _grey(level: np.float32) -> np.int32:
    return np.int32(min(max(level + np.float32(0.5), np.float32(0)), np.float32(255)))


@inlined
def _double(grid: np.ndarray, side: int, gain: np.float32, pairs: np.ndarray) -> None:
    """The quick way for a grid of half the view's side, as `volume-net` has, two pixels at once."""
    for r in range(side):
        upper, lower = np.uintp(2 * r * side), np.uintp((2 * r + 1) * side)
        for c in range(np.uintp(side)):
            pairs[upper + c] = pairs[lower + c] = 0x0101 * _grey(grid[r, c] * gain)


@inlined
def _resample(levels: np.ndarray, edges: np.ndarray, line: np.ndarray) -> None:
    if len(levels) <= VIEW:
        for c in range(VIEW):
            line[c] = levels[np.uintp(edges[c])]
    else:
        for c in range(VIEW):
            total, count = 0, edges[c + 1] - edges[c]
            for col in range(np.uintp(edges[c]), np.uintp(edges[c + 1])):
                total += levels[col]
            line[c] = np.int32(total / count + 0.5)


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Several times faster than numba's assignment of a slice."""
    for index in range(len(target)):
        target[index] = source[index]


@kernel
def _draw(
    arrays: Arrays, closed: np.ndarray, roofs: np.ndarray, altitudes_m: np.ndarray, seen: np.ndarray
) -> None:
    state = State(*arrays)
    for own in range(len(seen)):
        env, number = divmod(own, state.uavs.shape[1])
        flight: Flight = state.flights[env]
        uav: Uav = state.uavs[env, number]
        picture, ground = seen[own], np.int32(LEVEL - round(uav.altitude_m))
        _copy(closed[env, uav.layer], picture[BUILDINGS])
        heights, greys = roofs[env], picture[ROOFS]
        for pixel in range(PIXELS):
            greys[pixel] = min(max(np.int32(ground + heights[pixel]), np.int32(0)), np.int32(255))
        for channel in (SAMPLES, POSITION, SAMPLE_HEIGHTS):
            picture[channel].fill(0)
        for index in range(flight.taken):
            cell, value = state.cells[env, index], min(max(state.values[env, index], 0.0), 1.0)
            pixel = int((cell[1] + 0.5) / flight.rows * VIEW) * VIEW
            pixel += int((cell[2] + 0.5) / flight.cols * VIEW)
            picture[SAMPLES, pixel] = round(SAMPLE_FLOOR + (255 - SAMPLE_FLOOR) * value)
            grey = ground + round(altitudes_m[env, cell[0], 0])
            picture[SAMPLE_HEIGHTS, pixel] = min(max(grey, 1), 255)


@kernel
def _draw_estimates(
    counter: np.ndarray,
    uavs: np.ndarray,
    flights: np.ndarray,
    estimates: np.ndarray,
    seen: np.ndarray,
) -> None:
    sums = np.empty(PIXELS, np.uint16)
    for own in jobs(counter, len(seen)):
        env, number = divmod(own, uavs.shape[1])
        layers, picture, at = estimates[env], seen[own], np.int64(uavs[env, number].layer)
        for part in range(2):
            first, above = part * PIXELS, range(at + 1, flights[env].layers)
            _copy(layers[at, first:], picture[OWN_LAYER + part])
            _average(layers, first, range(0, at), sums, picture[BELOW + part])
            _average(layers, first, above, sums, picture[ABOVE + part])


@inlined
def _average(
    layers: np.ndarray, first: int, chosen: range, sums: np.ndarray, out: np.ndarray
) -> None:
    sums.fill(0)
    for layer in chosen:
        greys = layers[layer, first:]
        for pixel in range(PIXELS):
            sums[pixel] += greys[pixel]
    share = np.float32(1 / max(len(chosen), 1))
    for pixel in range(PIXELS):
        out[pixel] = np.int32(np.float32(sums[pixel]) * share + np.float32(0.5))
