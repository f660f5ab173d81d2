"""Volumes over a user's own city, which is cut into square windows. Each window is a layout.

`uavradio simulate` leaves out a fringe of less than a quarter of a window on each side. Without
given transmitters, it draws `--per-window` volumes for each window that is at least a quarter as
built-up as the densest. `--inside` keeps only windows with buildings on a tenth of each of their
nine parts. The file does not record where its windows lie on the Earth. An interrupted command goes
on when it is run again.

`--transmitters` names a CSV file, or points in a vector file:

```text
latitude,longitude,height_m,power_dbm,azimuth,downtilt
47.3977,8.5456,25,43,120,6
47.3990,8.5470,,,,
```

Other columns are ignored. `latitude` wins over `y`, and `height_m` over `z`. `height_m` counts from
the ground. Without it, a transmitter is 3 m above the roof, or on a mast of 10 m. One with an
`azimuth` has a sector antenna. Each gives a volume of the window that it stands in. With
`--together`, those of a window share one volume, and are not heard in the others.
"""

import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from uavradio_env.fieldwork.vectors.masts import Mast
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.site import Site
from uavradio_env.maps.source import MapSource
from uavradio_env.simulation.antennas import SectorAntenna
from uavradio_env.simulation.cities.footprint_city import FootprintCity
from uavradio_env.simulation.city_volumes import CityVolumes
from uavradio_env.simulation.volume_physics.sionna_rt import Corner, RayTracer
from uavradio_env.simulation.volume_physics.transmitters import Transmitter

LEAST_BUILT_SHARE = 0.25  # of the most built-up window's, or transmitters are not drawn there
INSIDE_SHARE = 0.1  # the least that is built of each ninth of a window inside the city
MOST_WINDOWS, FARTHEST_M = 10_000, 2000
ABOVE_ROOF_M, MAST_M = 3.0, 10.0  # for a transmitter that is listed with no height
DRAWS, LEVEL_WITHIN_M = 20, 3.0


@dataclass(eq=False, repr=False)
class OwnCity(MapSource):
    """Each volume is simulated when it is asked for.

    Attributes:
        place: The buildings, as footprints or as a Sionna scene.
        name: The beginning of the names of layouts and volumes.
        simulator: The grid, the radio's settings, and how transmitters are drawn.
        masts: Each gives a volume of its window. If there are none, transmitters are drawn.
        together: The masts of a window share one volume instead.
        per_window: How many volumes are drawn for each window.
        inside: Draw transmitters only in windows that are built up all over.
        seed: The seed of the drawn transmitters, and of the model's errors.
        rays: How many rays Sionna traces for each layer. With None, our own model is used.
        is_flat: Give each volume's lowest layer, as a map.
    """

    place: FootprintCity | RayTracer
    name: str
    simulator: CityVolumes
    masts: Sequence[Mast]
    together: bool
    per_window: int
    inside: bool
    seed: int
    rays: int | None
    is_flat: bool

    def __post_init__(self) -> None:
        self.description = f"{self.name} ({'Sionna RT' if self.rays else 'simulated'})"
        self._site = lru_cache(1)(lambda window: self.simulator.site(self._heights_m(window)))
        points = self.place.points(*np.reshape([mast[:2] for mast in self.masts], (-1, 2)).T)
        side_m = self.simulator.size * self.simulator.cell_m
        self._corners = _corners(self.place.bounds, points, side_m)
        # Each volume's window, and its transmitters if they are given
        self._volumes: list[tuple[int, list[Transmitter]]] = []
        for window, some in sorted(self._by_window(points).items()):
            groups = [some] if self.together else [[one] for one in some]
            self._volumes += [(window, group) for group in groups]
        if not self.masts:
            windows = self._inside() if self.inside else self._built_up()
            self._volumes = [(one, []) for one in windows for _ in range(self.per_window)]

    def __len__(self) -> int:
        return len(self._volumes)

    def layout(self, index: int) -> str:
        return f"{self.name}-{self._volumes[index][0]}"

    def read(self, index: int) -> RadioMap:
        (window, given), layout = self._volumes[index], self.layout(index)
        site, rng = self._site(window), np.random.default_rng([self.seed, index])

        def gains_db(one: Transmitter) -> np.ndarray:
            if self.rays:
                return self._tracer.gains_db(self._corners[window], site, one, self.rays)
            return self.simulator.gains_db(site, one, rng)

        sources, name = given or self._drawn(site, rng), f"{layout}-{index}"
        volume = self.simulator.volume(site, sources, map(gains_db, sources), layout, name)
        return volume.layer(0) if self.is_flat else volume

    @cached_property
    def _tracer(self) -> RayTracer:
        return self.place if isinstance(self.place, RayTracer) else self.place.ray_tracer()

    def _drawn(self, site: Site, rng: np.random.Generator) -> list[Transmitter]:
        """Draw transmitters. For Sionna they avoid a layer's height, which few rays would cross."""
        for _ in range(DRAWS):
            drawn = self.simulator.draw_transmitters(site, rng)
            heights_m = [one.position[2] for one in drawn]
            gaps_m = np.abs(np.subtract.outer(heights_m, self.simulator.altitudes_m))
            if not self.rays or gaps_m.min() > LEVEL_WITHIN_M:
                break
        return drawn

    def _heights_m(self, window: int) -> np.ndarray:
        simulator = self.simulator
        return self.place.heights_m(self._corners[window], simulator.cell_m, simulator.size)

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

    def _by_window(self, points: np.ndarray) -> dict[int, list[Transmitter]]:
        """The masts, which stand at these points, as transmitters of the windows they are in."""
        simulator, found = self.simulator, defaultdict(list)
        for number, (mast, (x, y)) in enumerate(zip(self.masts, points, strict=True), 1):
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
    """The windows' corners, by rows from the north. They leave out a fringe, but no transmitter.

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
