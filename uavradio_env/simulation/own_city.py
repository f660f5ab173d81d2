"""Volumes over a user's own city, which is cut into square windows. Each window is a layout."""

import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from uavradio_env.fieldwork.vectors.masts import Mast
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.site import Site
from uavradio_env.maps.source import MapSource
from uavradio_env.simulation.antennas import SectorAntenna
from uavradio_env.simulation.cities.places import Place
from uavradio_env.simulation.city_volumes import CityVolumes
from uavradio_env.simulation.volume_physics.transmitters import Transmitter

LEAST_BUILT_SHARE = 0.25  # of the most built-up window's, or transmitters are not drawn there
INSIDE_SHARE = 0.1  # the least that is built of each ninth of a window inside the city
MOST_WINDOWS, FARTHEST_M = 10_000, 2000
ABOVE_ROOF_M, MAST_M = 3.0, 10.0  # for a transmitter that is listed with no height
DRAWS, LEVEL_WITHIN_M = 20, 3.0

Corner = tuple[float, float]


class OwnCity(MapSource):
    """Each volume is simulated when it is asked for.

    Args:
        name: It begins the names of layouts and volumes.
        simulator: The grid, the radio's settings, and how transmitters are drawn.
        masts: Each gives a volume of its window. If there are none, transmitters are drawn.
        together: The masts of a window share one volume instead.
        per_window: How many volumes are drawn for each.
        rays: Sionna's, for each layer. With None, our own model is used.
        is_flat: Give each volume's lowest layer, as a map.
        is_inside: Draw transmitters only in windows that are built up all over.
    """

    def __init__(
        self,
        place: Place,
        name: str,
        simulator: CityVolumes,
        masts: Sequence[Mast] = (),
        together: bool = False,
        per_window: int = 1,
        rays: int | None = None,
        seed: int = 0,
        is_flat: bool = False,
        is_inside: bool = False,
    ) -> None:
        self._place, self._name, self._simulator = place, name, simulator
        self._rays, self._seed, self._is_flat = rays, seed, is_flat
        self._site = lru_cache(maxsize=1)(self._new_site)
        self.description = f"{name} ({'Sionna RT' if rays else 'simulated'})"
        points = place.points(*np.reshape([mast[:2] for mast in masts], (-1, 2)).T)
        self._corners = _corners(place.bounds, points, simulator.size * simulator.cell_m)
        # Each volume's window, and its transmitters if they are given
        self._volumes: list[tuple[int, list[Transmitter]]] = []
        if masts:
            for window, some in sorted(self._by_window(masts, points).items()):
                self._volumes += [(window, some)] if together else [(window, [one]) for one in some]
        else:
            windows = self._inside() if is_inside else self._built_up()
            self._volumes = [(one, []) for one in windows for _ in range(per_window)]

    def __len__(self) -> int:
        return len(self._volumes)

    def layout(self, index: int) -> str:
        return f"{self._name}-{self._volumes[index][0]}"

    def read(self, index: int) -> RadioMap:
        (window, given), simulator = self._volumes[index], self._simulator
        site, rng = self._site(window), np.random.default_rng([self._seed, index])

        def traced_db(one: Transmitter) -> np.ndarray:
            grid = (self._corners[window], site.cell_m, simulator.size, simulator.altitudes_m)
            radio = (simulator.frequency_mhz, one.position, one.antenna)
            return self._place.tracer.gains_db(*grid, *radio, self._rays or 0)

        names = (self.layout(index), f"{self.layout(index)}-{index}")
        transmitters = given or self._drawn(site, rng)
        gains_db = traced_db if self._rays else None
        volume = simulator.volume(site, transmitters, rng, *names, gains_db)
        return volume.layer(0) if self._is_flat else volume

    def _drawn(self, site: Site, rng: np.random.Generator) -> list[Transmitter]:
        """For Sionna, not level with a layer if that can be helped: few rays would cross it."""
        for _ in range(DRAWS):
            drawn = self._simulator.draw_transmitters(site, rng)
            heights_m = [one.position[2] for one in drawn]
            gaps_m = np.abs(np.subtract.outer(heights_m, self._simulator.altitudes_m))
            if not self._rays or gaps_m.min() > LEVEL_WITHIN_M:
                break
        return drawn

    def _heights_m(self, window: int) -> np.ndarray:
        simulator = self._simulator
        return self._place.heights_m(self._corners[window], simulator.cell_m, simulator.size)

    def _new_site(self, window: int) -> Site:
        return self._simulator.site(self._heights_m(window))

    def _built_up(self) -> list[int]:
        shares = np.array([np.mean(self._heights_m(one) > 0) for one in range(len(self._corners))])
        return np.flatnonzero(shares >= LEAST_BUILT_SHARE * shares.max()).tolist()

    def _inside(self) -> list[int]:
        def least_share(window: int) -> float:
            strips = np.array_split(self._heights_m(window) > 0, 3)
            return min(part.mean() for one in strips for part in np.array_split(one, 3, axis=1))

        found = [one for one in range(len(self._corners)) if least_share(one) >= INSIDE_SHARE]
        if not found:
            raise ValueError("No window is built up all over. Use smaller ones, or drop --inside.")
        return found

    def _by_window(self, masts: Sequence[Mast], points: np.ndarray) -> dict[int, list[Transmitter]]:
        simulator, found = self._simulator, defaultdict(list)
        for number, (mast, (x, y)) in enumerate(zip(masts, points, strict=True), 1):
            places = (np.array(self._corners) - (x, y))[:, ::-1] * (1, -1) / simulator.cell_m - 0.5
            window = int(np.abs(places - (simulator.size - 1) / 2).max(axis=1).argmin())
            row, col = places[window].clip(-0.49, simulator.size - 0.51).tolist()
            heights_m = self._site(window).heights_m
            assert heights_m is not None
            roof_m = float(heights_m[round(row), round(col)])
            height_m = mast.height_m or (roof_m + ABOVE_ROOF_M if roof_m else MAST_M)
            if height_m < roof_m:
                warnings.warn(
                    f"Transmitter {number} is {height_m:g} m above the ground, in a cell whose "
                    f"roof is {roof_m:g} m high, so it may be shut in. Heights count from the "
                    "ground, not from the roof.",
                    stacklevel=3,
                )
            power_dbm = simulator.power_dbm if mast.power_dbm is None else mast.power_dbm
            found[window].append(Transmitter((row, col, height_m), _antenna(mast), power_dbm))
        return found


def _antenna(mast: Mast) -> SectorAntenna | None:
    if mast.azimuth_deg is None:
        return None
    tilt_deg = SectorAntenna.downtilt_deg if mast.downtilt_deg is None else mast.downtilt_deg
    return SectorAntenna(mast.azimuth_deg, tilt_deg)


def _corners(bounds: Sequence[float], points: np.ndarray, side_m: float) -> list[Corner]:
    """Of the windows, by rows from the north. They leave out a fringe, but no transmitter.

    No window is centred on a transmitter, which would tell an agent where it is.
    """
    low, high = np.reshape(bounds, (2, 2))
    is_near = ((points > low - FARTHEST_M) & (points < high + FARTHEST_M)).all(axis=1)
    if not is_near.all():
        raise ValueError(
            f"Transmitter {is_near.argmin() + 1} lies over {FARTHEST_M // 1000} km from the "
            "buildings. Are its two coordinates swapped?"
        )
    middle = (low + high) / 2
    needed = np.ceil(2 * np.abs(points - middle).max(axis=0, initial=1) / side_m)
    counts = np.maximum(np.round((high - low) / side_m), needed).astype(int)
    if math.prod(counts) > MOST_WINDOWS:
        raise ValueError(
            f"The city makes {math.prod(counts):,} windows; the limit is {MOST_WINDOWS:,}. Crop "
            "it, or use larger windows."
        )
    west, north = middle + counts * side_m / 2 * (-1, 1)
    steps = itertools.product(range(counts[1]), range(counts[0]))
    return [(float(west + col * side_m), float(north - row * side_m)) for row, col in steps]
