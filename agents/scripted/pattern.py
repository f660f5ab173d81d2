"""What the fixed patterns share: fitting a route to the range, and stacking it in a volume."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import gymnasium
import numpy as np

from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, evenly_along
from agents.routing.routes import Router
from uavradio_env.arguments import checks, naming
from uavradio_env.flight.survey import Survey
from uavradio_env.presets import PRESETS, VOLUME

OVERRUN = 1.15  # a design that is cut a little short beats one that leaves range unspent
CLIMBING = 0.2  # the most of its range that it spends on rising, unless it is told how high
MOST_PASSES = 4  # unless it is told
STACKING = {"layer": 0, "bottom": 0, "top": 0, "passes": 1}  # the least of each

Design = Iterable[np.ndarray]  # several lists of points, of which the cheapest is flown


class Pattern(RouteFollower):
    """Flies the shape that it is given, or else the one that was tuned for the task, or else the
    first design that the range nearly pays for. It goes as far along that as it can.

    In a volume it flies the shape `passes` times, to and fro, and rises evenly on the way from the
    layer `bottom` to the layer `top`. With `layer`, it measures in that one alone.
    """

    options: ClassVar[dict[str, tuple[float, float, float]]]  # the usual value, least and most
    tuned: ClassVar[dict[str, dict[str, float]]]  # by task

    def __init__(
        self, env: gymnasium.Env[Any, Any], rng: np.random.Generator, **shape: float
    ) -> None:
        super().__init__(env, rng)
        known = [*self.options, *(STACKING if env.get_wrapper_attr("task") == VOLUME else ())]
        self._given: dict[str, Any] = {
            name: checks.number(name, value, *self.options[name][1:])
            if checks.one_of("option", name, known) in self.options
            else checks.whole_number(name, value, STACKING[name], 64)
            for name, value in shape.items()
        }

    @abstractmethod
    def design(self, survey: Survey, router: Router, *arguments: Any, **shape: Any) -> Design: ...

    @abstractmethod
    def designs(self, survey: Survey, router: Router) -> Iterator[Design]:
        """From the longest to the shortest."""

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        router, settings = self.router(survey), self._tuned(survey) | self._given
        if settings.keys() & self.options.keys():
            shape = {name: settings.get(name, values[0]) for name, values in self.options.items()}
            designs = iter([self.design(survey, router, **shape)])
        else:
            designs = self.designs(survey, router)
        if survey.blocked.ndim == 3:
            designs = _stacked(designs, survey, router, settings)
        for design in designs:
            route = min(map(router.through, design), key=router.cost_m)
            if router.cost_m(route) <= OVERRUN * router.range_m:
                break
        route = router.homeward(router.affordable(route))
        return evenly_along(route, survey, layer=settings.get("layer"))

    def _tuned(self, survey: Survey) -> dict[str, Any]:
        """A shape that suits one map's size and one range would waste any other."""
        if (task := self.env.get_wrapper_attr("task")) not in self.tuned:
            return {}
        preset, rules = PRESETS[task], survey.rules
        size = naming.with_options(preset.settings["maps"])[1]["size"]
        flight = (*survey.site.shape, survey.range_m / survey.cell_m, rules.uavs, rules.return_home)
        return self.tuned[task] if flight == (size, size, preset.range_cells, 1, False) else {}


def _stacked(
    designs: Iterator[Design], survey: Survey, router: Router, settings: dict[str, Any]
) -> Iterator[Design]:
    """The longest design once in each layer, then fewer times, and then the shorter designs."""
    for name in settings.keys() & {"layer", "bottom", "top"}:
        checks.whole_number(name, settings[name], 0, len(survey.blocked) - 1)
    bottom = settings.get("layer", settings.get("bottom", survey.position[0]))
    rising_m = router.climbs[bottom:-1, 0].cumsum() * survey.cell_m
    top = bottom + np.count_nonzero(rising_m <= CLIMBING * router.range_m)
    top = settings.get("layer", settings.get("top", min(top, router.reachable[-1, 0])))
    most = min(abs(top - bottom) + 1, MOST_PASSES)
    for design in designs:
        for passes in [settings["passes"]] if "passes" in settings else range(most, 0, -1):
            yield [_rising(points, passes, bottom, top) for points in design]
        most = 1


def _rising(points: np.ndarray, passes: int, bottom: int, top: int) -> np.ndarray:
    """(n, 3) points. Each layer has as many, and is left straight up from its last."""
    points = np.concatenate([points[:: (-1) ** number] for number in range(passes)])
    steps = np.arange(len(points)) * (abs(top - bottom) + 1) // len(points)
    layers = bottom + np.sign(top - bottom) * steps
    at = np.flatnonzero(np.diff(layers)) + 1
    return np.column_stack(
        [np.insert(layers, at, layers[at]), np.insert(points, at, points[at - 1], 0)]
    )
