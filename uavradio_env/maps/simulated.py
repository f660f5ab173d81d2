"""Simulated sources, indexed like a dataset: map i is the same everywhere.

Each simulator has a million layouts with one map each, and a map is made when it is asked for.
Options go to `open_maps`, or follow the name, as in "urban,size=512,transmitters=3". Two of them
make a pool:

- `layouts` (1 to 100,000) keeps the first so many layouts of the split. So validation and tests
  never meet a city that training flew. With no split, the pool mixes the splits.
- `maps_per_layout` (1 to 1,000), on "urban" and "city", gives each city more maps, with other
  transmitters, powers and shadowing. They are neighbours in the source, and share read-only
  `blocked` and `roads` arrays. The first has the city and transmitter of the plain source. Such a
  source keeps its latest cities, up to 100 MB.
"""

import copy
import os
from pkgutil import resolve_name
from typing import Any

import numpy as np

from uavradio_env.arguments import checks, naming
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.source import MapSource
from uavradio_env.maps.splits import PATTERN, split_of

SIMULATORS = ("urban", "aerial", "city", "campaign")
CITY_SIMULATORS = {
    "urban": "uavradio_env.simulation.urban:Urban",
    "city": "uavradio_env.simulation.city_volumes:CityVolumes",
    "campaign": "uavradio_env.simulation.campaign:Campaign",
}
ANY_URBAN = "uavradio_env.simulation.family:AnyUrban"
AERIAL_HEIGHTS_M = (1.5, 30.0, 200.0)
LAYOUTS = 1_000_000
MAX_POOL = LAYOUTS // len(PATTERN)  # as many as the smallest split has
MAX_MAPS_PER_LAYOUT = 1000
SHARED_GRIDS = ("blocked", "roads", "heights_m")  # read-only, by the maps of a layout
KEPT_CITY_CELLS = 2**25  # 512 cities of the usual size, in 100 MB
# Raise this with any change to what a simulator produces, and note it as that simulator's.
GENERATOR_VERSION = 3
LAST_CHANGED = {"urban": 2, "aerial": 3, "city": 2, "campaign": 3}


def is_simulated(maps: Any) -> bool:
    """Whether this is a simulator's name, with or without options, rather than a path."""
    if not isinstance(maps, str) or maps.partition(",")[0].rstrip() not in SIMULATORS:
        return False
    return maps in SIMULATORS or not os.path.exists(maps)  # noqa: PTH110  (never too long)


def generator_version(maps: Any) -> int:
    """The version in which these maps last changed, so that a change to others outdates nothing."""
    if is_simulated(maps):
        return LAST_CHANGED[maps.partition(",")[0].rstrip()]
    return min(LAST_CHANGED.values())


def open_simulated(text: str, options: dict[str, Any]) -> "SimulatedMaps":
    """Open a simulator by its name. Options may follow the name, or be given beside it."""
    name, written = naming.with_options(",".join(part.strip() for part in text.split(",")))
    if twice := written.keys() & options.keys():
        raise ValueError(f"{text!r} already sets {', '.join(sorted(twice))}.")
    return (AerialMaps if name == "aerial" else CityMaps)(name, written | options)


class SimulatedMaps(MapSource):
    """A million layouts, or with the option `layouts` the first so many of each split."""

    maps_per_layout = 1

    def __init__(self, simulator: str, options: dict[str, Any], known: list[str]) -> None:
        """`known` names the options that the simulator has, beside `layouts`."""
        self.simulator = simulator
        for option in options:
            checks.one_of(f"{simulator} option", option, ["layouts", *known])
        self.pool = options.get("layouts")
        if self.pool is not None:
            self.pool = checks.whole_number("layouts", self.pool, 1, MAX_POOL)
        written = "".join(f",{key}={value}" for key, value in options.items() if value is not None)
        self.description = f"{simulator}{written} (simulated)"

    def __len__(self) -> int:
        return (self.pool or MAX_POOL * self._per_decade()) * self.maps_per_layout

    def layout(self, index: int) -> str:
        return self._name(self._number(index))

    @property
    def most_layouts(self) -> int:
        return len(self) // self.maps_per_layout

    def in_split(self, split: str) -> MapSource:
        chosen = copy.copy(self)
        chosen.split, chosen.stands_for_path = split, False
        return chosen

    def _rng(self, *numbers: int) -> np.random.Generator:
        return np.random.default_rng([SIMULATORS.index(self.simulator), *numbers])

    def _per_decade(self) -> int:
        return len(PATTERN) if self.split == "all" else PATTERN.count(self.split)

    def _name(self, number: int) -> str:
        return f"{self.simulator}-{number}"

    def _number(self, index: int) -> int:
        """The number of a map's layout, among the million."""
        decade, place = divmod(index // self.maps_per_layout, self._per_decade())
        numbers = range(decade * len(PATTERN), (decade + 1) * len(PATTERN))
        return [n for n in numbers if self.split in ("all", split_of(self._name(n)))][place]


class AerialMaps(SimulatedMaps):
    """The source "aerial", with one map for each layout."""

    def __init__(self, simulator: str, options: dict[str, Any]) -> None:
        super().__init__(simulator, options, ["height_m"])
        height_m = options.get("height_m", AERIAL_HEIGHTS_M[-1])
        if isinstance(height_m, bool) or height_m not in (*AERIAL_HEIGHTS_M, "any"):
            raise ValueError(f"aerial's height_m must be 1.5, 30, 200 or any, not {height_m!r}.")
        self._heights_m = AERIAL_HEIGHTS_M if height_m == "any" else (float(height_m),)

    def read(self, index: int) -> RadioMap:
        number = self._number(index)
        height_m = self._heights_m[self._rng(number, 1).integers(len(self._heights_m))]
        simulate = resolve_name("uavradio_env.simulation.aerial:simulate")
        return simulate(self._rng(number), self._name(number), height_m)


class CityMaps(SimulatedMaps):
    """A layout may have several maps, which share its city. The first is that of the plain name."""

    def __init__(self, simulator: str, options: dict[str, Any]) -> None:
        kind = usual = resolve_name(CITY_SIMULATORS[simulator])
        if simulator == "urban" and options.get("physics") == "any":
            kind = resolve_name(ANY_URBAN)
        own = list(kind.__dataclass_fields__)
        if drawn := options.keys() & usual.__dataclass_fields__.keys() - set(own):
            raise ValueError(
                f"physics=any draws {', '.join(sorted(drawn))} for itself. To choose, name one "
                "physics, with constants=drawn."
            )
        super().__init__(simulator, options, ["maps_per_layout", *own])
        each = options.get("maps_per_layout", 1)
        self.maps_per_layout = checks.whole_number("maps_per_layout", each, 1, MAX_MAPS_PER_LAYOUT)
        self._simulator = kind(**{key: options[key] for key in own if key in options})
        self._cities: dict[int, Any] = {}  # by number, the latest used last

    def read(self, index: int) -> RadioMap:
        number, place = self._number(index), index % self.maps_per_layout
        layout = self._name(number)
        if self.maps_per_layout == 1:
            rng = self._rng(number)
            return self._simulator.radio_map(self._simulator.city(rng), rng, layout, layout)
        city, rng = self._shared_city(number)
        rng = self._rng(number, place) if place else copy.deepcopy(rng)
        radio_map = self._simulator.radio_map(city, rng, layout, f"{layout}-{place}")
        for name in SHARED_GRIDS:
            if getattr(radio_map, name) is not None and hasattr(city, name):
                getattr(city, name).flags.writeable = False
                setattr(radio_map, name, getattr(city, name))
        return radio_map

    def with_maps_per_layout(self, count: int) -> "CityMaps":
        chosen = copy.copy(self)
        chosen.maps_per_layout, chosen.description = (
            count,
            self.description.replace(" (", f",maps_per_layout={count} ("),
        )
        return chosen

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cities": {}}

    def _shared_city(self, number: int) -> tuple[Any, np.random.Generator]:
        """A layout's city, and its random generator as the city left it. The latest are kept."""
        if (kept := self._cities.pop(number, None)) is None:
            rng = self._rng(number)
            kept = self._simulator.city(rng), rng
        self._cities[number] = kept
        if len(self._cities) * getattr(kept[0], "blocked", kept[0]).size > KEPT_CITY_CELLS:
            self._cities.pop(list(self._cities)[0], None)  # noqa: RUF015  (threads may change it)
        return kept
