"""A window that shows frames and reports keys."""

import logging
import os
import sys
import time
from collections.abc import Iterable

import numpy as np
import pygame

from uavradio_env.rendering import FRAMES_PER_SECOND

INVISIBLE_DRIVERS = ("offscreen", "dummy")
DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")


def has_display() -> bool:
    """Return whether a window would be seen. With no screen, SDL opens one invisibly."""
    if sys.platform == "linux" and not any(map(os.environ.get, DISPLAY_VARIABLES)):
        return False  # asking SDL would make Wayland print an error
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in INVISIBLE_DRIVERS


class Window:
    """A window that opens with its first frame. Once the user closes it, it shows nothing more."""

    def __init__(self) -> None:
        self.is_open = True
        self._screen: pygame.Surface | None = None
        self._clock = pygame.time.Clock()
        if not has_display() and os.environ.get("SDL_VIDEODRIVER") not in INVISIBLE_DRIVERS:
            logging.getLogger(__name__).warning(
                "There is no display, so no window is shown. Use render_mode='rgb_array'."
            )
            self.close()

    def show(self, frame: np.ndarray, per_second: float) -> list[str]:
        """Show the frame for its share of a second, and return the names of the keys pressed."""
        if not self.is_open:
            return []
        if self._screen is None or not pygame.display.get_init():
            self._screen = pygame.display.set_mode(frame.shape[1::-1])
            pygame.display.set_caption("UAVRadioMap")
            pygame.key.set_repeat(250, 70)
        self._screen.blit(pygame.surfarray.make_surface(frame.swapaxes(0, 1)), (0, 0))
        pygame.display.flip()
        self._clock.tick(per_second)
        events = pygame.event.get()
        keys = [pygame.key.name(event.key) for event in events if event.type == pygame.KEYDOWN]
        if "escape" in keys or any(event.type == pygame.QUIT for event in events):
            self.close()
        return keys

    def close(self) -> None:
        if self.is_open:
            pygame.display.quit()
        self.is_open = False


def show_film(frames: Iterable[np.ndarray], linger_s: float) -> None:
    """Play the frames in a window, and hold the last for `linger_s`. Space pauses."""
    window = Window()
    for frame in frames:
        paused = "space" in window.show(frame, FRAMES_PER_SECOND)
        while paused and window.is_open:
            paused = "space" not in window.show(frame, FRAMES_PER_SECOND)
        if not window.is_open:
            return
    until = time.monotonic() + linger_s
    while window.is_open and time.monotonic() < until:
        window.show(frame, FRAMES_PER_SECOND)
    window.close()
