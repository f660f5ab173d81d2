"""`uavradio play`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agents.task import Task, make_env
from uavradio_env.arguments import checks
from uavradio_env.flight.actions import (
    CLIMB,
    DESCEND,
    DOWN,
    LEFT,
    LEG_LENGTHS,
    RIGHT,
    UP,
    encode_action,
)
from uavradio_env.rendering.dashboard import Dashboard
from uavradio_env.rendering.snapshot import Snapshot
from uavradio_env.rendering.window import Window, has_display

DIRECTIONS = {"up": UP, "down": DOWN, "left": LEFT, "right": RIGHT}
CLIMBS = {"w": CLIMB, "page up": CLIMB, "s": DESCEND, "page down": DESCEND}
LEG_KEYS = {str(k + 1): k for k in range(LEG_LENGTHS)}
HINT = "arrows fly  ·  1–6 leg length  ·  space sensor  ·  U uncertainty  ·  R new map  ·  Esc quit"
FRAMES_PER_SECOND = 60


@dataclass(frozen=True)
class Args:
    """Fly by keyboard. Arrows fly a leg, 1 to 6 set its length, and space switches the sensor.

    With --task 3d, W climbs a layer and S descends one.
    """

    task: Task = field(default_factory=Task)
    seed: int | None = None
    """The same seed gives the same maps and starts."""


class Game:
    """An environment, and the controls that the keys have set. Legs are 2**k cells long."""

    def __init__(self, args: Args) -> None:
        if args.task.continuous or args.task.uavs > 1:
            raise ValueError("The keyboard flies one UAV, in the discrete environment only.")
        arguments: dict[str, Any] = args.task.test_arguments() | {
            "observation": "vector",
            "actions": "legs",
        }
        self.env = make_env(**arguments)
        self.env.reset(
            seed=None if args.seed is None else checks.whole_number("seed", args.seed, 0)
        )
        self.dashboard, self.shows_uncertainty = Dashboard(), False
        can_climb = self.env.unwrapped.radio_map.ndim == 3
        self.directions = DIRECTIONS | (CLIMBS if can_climb else {})
        self.hint = "W, S climb and descend  ·  " * can_climb + HINT
        self.k, self.measures, self.over = 4, True, False

    def press(self, key: str) -> None:
        if key in self.directions and not self.over:
            self.over = self.env.step(encode_action(self.directions[key], self.measures, self.k))[2]
        elif key in LEG_KEYS:
            self.k = LEG_KEYS[key]
        elif key == "space":
            self.measures = not self.measures
        elif key == "u":
            self.shows_uncertainty ^= True
        elif key == "r":
            self.env.reset()
            self.over = False

    def frame(self) -> np.ndarray:
        controls = f"legs of {2**self.k}, sensor {'on' if self.measures else 'off'}"
        title = "landed: R for a new map" if self.over else controls
        snapshot = Snapshot.of(self.env.unwrapped.core)
        return self.dashboard.draw([snapshot], [title], self.shows_uncertainty, self.hint)


def run(args: Args) -> None:
    if not has_display():
        raise OSError("There is no display. `uavradio fly --save flight.gif` needs none.")
    game, window = Game(args), Window()
    frame = game.frame()
    while window.is_open:
        for key in window.show(frame, FRAMES_PER_SECOND):
            game.press(key)
            frame = game.frame()
